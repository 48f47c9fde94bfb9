/* Searches for generated kernels by their `ir-counts`: near those of a dataset, or far from them.
 */
#ifndef KM_API_SYNTHESIZE_H
#define KM_API_SYNTHESIZE_H

#include "synth/synth.h"

typedef struct {
    km_synth_request synth;
    const char *dataset;
    bool away;    /* toward what the dataset covers worst, not toward its kernels */
    size_t tries; /* candidates for each kernel that is kept */
} km_search_request;

/* `made` falls short of the count only if too few candidates differ. */
bool km_synth_search(const km_search_request *request, size_t *made, GError **error);

#endif
