/* Liveness of a C function's scalar variables, by the solver that the IR's analyses use. */
#ifndef KM_ANALYSIS_LOOPS_FATES_H
#define KM_ANALYSIS_LOOPS_FATES_H

#include "analysis/loops/usage.h"

/* What some path may do with a variable's value before it assigns another. */
typedef struct {
    bool is_read;
    bool is_exposed; /* of a global: the function returns, or calls one that might read it */
} km_fate;

/* From the end of a loop, or from the function's start if that is NULL. The function has no labels.
 * It is solved once, for all its loops and variables. */
km_fate km_fate_of(const km_usage *usage, const km_c_symbol *function, const km_c_node *loop,
                   const km_c_symbol *variable);

#endif
