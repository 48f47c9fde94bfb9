/* Adds to a dataset's whole programs a variant for each family of source edits. A family means the
 * same in every program, so that a model can learn to choose among them. */
#ifndef KM_SYNTH_EDITS_TRANSFORMS_H
#define KM_SYNTH_EDITS_TRANSFORMS_H

#include "base/progress.h"

typedef struct {
    size_t programs, variants;
    size_t unchanged; /* of the variants: those whose family has no edit in their program */
} km_transform_summary;

/* `names` is as km_kernels_named takes them. */
bool km_transform_dataset(const char *path, const char *const *names, const km_progress *progress,
                          km_transform_summary *summary, GError **error);

#endif
