/* Adds mutants of a dataset's kernels, each in its parents' family and under their licence. */
#ifndef KM_SYNTH_MUTATE_MUTANTS_H
#define KM_SYNTH_MUTATE_MUTANTS_H

#include "synth/synth.h"

/* `made` falls short of the count only if the kernels yield no more. It forks. */
bool km_synth_mutants(const km_synth_request *request, const char *parents, size_t *made,
                      GError **error);

#endif
