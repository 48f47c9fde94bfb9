/* Edits a kernel's formulas. Its indices, loops and barriers stay as they are, so a mutant nearly
 * always has its parent's launches. */
#ifndef KM_SYNTH_MUTATE_MUTATE_H
#define KM_SYNTH_MUTATE_MUTATE_H

#include "analysis/formulas.h"

typedef struct {
    const char *source;
    const GArray *terms; /* of km_term */
} km_parent;

/* The new source, which may not compile; NULL if the kernel has no formula. `crossed` tells whether
 * it took a formula of `mate`, which may be NULL. */
char *km_mutate(const km_parent *host, const km_parent *mate, uint64_t seed, bool *crossed);

#endif
