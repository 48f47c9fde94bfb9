/* A function's integers and addresses as expressions in the launch, and from those its trip counts
 * and the chances of its branches. What cannot be expressed is opaque. */
#ifndef KM_ANALYSIS_WORK_VALUES_H
#define KM_ANALYSIS_WORK_VALUES_H

#include "analysis/work/flow.h"
#include "analysis/work/nodes.h"

#include <llvm-c/Target.h>

typedef struct {
    km_flow *flow;
    km_nodes *nodes;
    LLVMTargetDataRef layout;
    GHashTable *known; /* from a value to its node, plus 1 */
    /* While a loop's exit is examined, its values are those of one given turn. */
    const km_flow_loop *examined;
    int64_t turn;
    GHashTable *known_at_turn;
    unsigned depth;
} km_values;

/* A pointer is its offset in bytes from its root. */
uint32_t km_values_of(km_values *values, LLVMValueRef value);

uint32_t km_values_opaque(km_values *values, LLVMValueRef value);

/* Of reals.c: a constant or an operation that makes or reads a real; anything else is opaque. */
uint32_t km_values_real(km_values *values, LLVMValueRef value);

/* The same as km_values_of, in one turn of a loop. */
uint32_t km_values_at_turn(km_values *values, LLVMValueRef value, const km_flow_loop *loop,
                           int64_t turn);

/* The parameter, variable or other value that a pointer is derived from. */
LLVMValueRef km_pointer_root(const km_flow *flow, LLVMValueRef pointer);

/* Whether a phi of a loop's header moves by a step, or by a ratio, that is fixed in the loop. */
bool km_values_is_counter(km_values *values, LLVMValueRef phi);

/* Of trips.c. How often the loop's body runs for each entry; this also finds its usual exit. */
uint32_t km_values_trips(km_values *values, km_flow_loop *loop);

/* The chance that a condition holds, and the chance against a chance. */
uint32_t km_values_chance(km_values *values, LLVMValueRef condition);
uint32_t km_values_against(km_values *values, uint32_t chance);

#endif
