/* Sets of objects, and the least solution of constraints that one includes another. */
#ifndef KM_ANALYSIS_DATAFLOW_INCLUSIONS_H
#define KM_ANALYSIS_DATAFLOW_INCLUSIONS_H

#include "base/error.h"

typedef struct km_inclusions km_inclusions;
typedef struct km_target_set km_target_set;

km_inclusions *km_inclusions_new(void);
void km_inclusions_free(km_inclusions *system);

/* An empty set, which the system owns. */
km_target_set *km_target_set_new(km_inclusions *system);

/* These two may be called while solving too. `part` may be NULL. */
void km_include_object(km_inclusions *system, km_target_set *set, uint32_t object);
void km_include_set(km_inclusions *system, km_target_set *set, km_target_set *part);

/* Before solving: `watcher` is called once for each object that the set comes to hold. */
typedef void km_watcher(void *context, void *data, uint32_t object);
void km_watch_set(km_target_set *set, km_watcher *watcher, void *data);

/* Fails rather than take more than some seconds, or more than about half a gigabyte. */
bool km_inclusions_solve(km_inclusions *system, void *context, GError **error);

/* Appends the objects (uint32_t) in rising order. `set` may be NULL. */
void km_list_targets(const km_target_set *set, GArray *into);

#endif
