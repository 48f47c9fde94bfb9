/* Works out how each kernel of a dataset can be launched validly, and stores that as cases. */
#ifndef KM_LABELER_PLAN_PLAN_H
#define KM_LABELER_PLAN_PLAN_H

#include "base/progress.h"

/* Zeros and NULLs give the defaults. */
typedef struct {
    /* Payload sizes in bytes, of int64_t. NULL: the default ladder, and kernels that have any row
     * in `plans` are left alone. */
    const GArray *sizes;
    const char *const *kernels; /* only those with one of these names or id prefixes */
    double most_steps;          /* the cap on one launch's work, in IR instructions */
    double
        deadline; /* on km_now's clock; after it no kernel is begun, and the rest stay unplanned */
    bool scale_captured; /* with no sizes, kernels with captured cases get the default ones too */
    bool unconfined;
    bool verbose; /* notes why each hypothesis failed */
    const km_progress *progress;
} km_plan_options;

/* Plans each kernel and size that has no row in `plans`. With nothing to plan, it loads neither
 * LLVM nor a driver. The caller must not have started threads. */
bool km_plan_dataset(const char *path, const km_plan_options *options, GError **error);

/* A list such as "16K,1M,64M", as ascending int64_t. A bad one is a KM_ERROR_USAGE. */
GArray *km_plan_parse_sizes(const char *list, GError **error);

#endif
