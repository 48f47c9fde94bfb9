/* Rights that a process gives up, for itself and all that it starts. */
#ifndef KM_BASE_RESTRICT_H
#define KM_BASE_RESTRICT_H

#include <stdbool.h>

/* Through Landlock: no writes but below `scratch` and to `devices`. Either may be NULL. */
bool km_restrict_writes(const char *scratch, char *const *devices);

/* Through seccomp: no connections and no reaching into other processes. With `metadata`, also no
 * changes to modes, owners and times, which Landlock does not govern. */
bool km_restrict_calls(bool metadata);

#endif
