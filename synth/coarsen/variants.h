/* Adds coarsened variants of a dataset's planned kernels, for the labeler to measure. */
#ifndef KM_SYNTH_COARSEN_VARIANTS_H
#define KM_SYNTH_COARSEN_VARIANTS_H

#include "base/progress.h"

typedef struct {
    const char *path;
    const char *const *kernels; /* as km_kernels_named takes them */
    const GArray *factors;      /* of unsigned */
    const km_progress *progress;
} km_coarsen_request;

typedef struct {
    size_t kernels, variants;
} km_coarsen_summary;

bool km_coarsen_dataset(const km_coarsen_request *request, km_coarsen_summary *summary,
                        GError **error);

#endif
