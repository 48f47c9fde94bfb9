/* Writes random OpenCL kernels that are valid by construction. */
#ifndef KM_SYNTH_GENERATE_H
#define KM_SYNTH_GENERATE_H

#include "base/error.h"

/* Ends with NULL. A set of families has a bit for each; the empty set stands for all. */
extern const char *const km_family_names[];

typedef struct {
    char *entry, *source;
    const char *family;
} km_generated;

/* The kernel depends on these three numbers and nothing else. */
km_generated km_generate(uint64_t seed, uint64_t index, unsigned families);
void km_generated_clear(km_generated *kernel);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(km_generated, km_generated_clear)

#endif
