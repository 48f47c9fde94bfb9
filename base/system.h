/* Small facts and services of the running process. */
#ifndef KM_BASE_SYSTEM_H
#define KM_BASE_SYSTEM_H

#include "base/error.h"

/* Seconds on the monotonic clock. */
double km_now(void);

/* Seconds of processor time of this process, and of the children that it has waited for. */
double km_processor_time(void);

/* How many processors this process may run on. */
unsigned km_processor_count(void);

/* The path of a file that is installed beside the program: the worker, the suites. */
char *km_resource_path(const char *name);

/* A path in the user's cache folder for kernelmill, which is made if need be. */
char *km_cache_path(const char *name, GError **error);

/* The trimmed contents of a small file such as a sysfs attribute, or NULL with errno set. */
char *km_read_attribute(const char *folder, const char *name);

/* Removes a folder and all it holds, without following links. */
void km_remove_tree(const char *path);

#endif
