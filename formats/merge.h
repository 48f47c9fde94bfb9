/* Joins datasets. Where several have a key, the first one's row is kept. */
#ifndef KM_FORMATS_MERGE_H
#define KM_FORMATS_MERGE_H

#include "base/error.h"

/* Adds the inputs, which end with NULL, to `output`, creating it if need be. All arrive or none.
 * `slim` leaves out samples and cached representations, and needs an output that does not exist. */
bool km_merge(const char *const *inputs, const char *output, bool slim, GError **error);

#endif
