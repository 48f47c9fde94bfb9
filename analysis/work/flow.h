/* A function's blocks in order, its loops, and what each of its values changes with. */
#ifndef KM_ANALYSIS_WORK_FLOW_H
#define KM_ANALYSIS_WORK_FLOW_H

#include "formats/code/work.h"

#include <llvm-c/Core.h>

#define KM_EACH_INSTRUCTION(at, block)                                                             \
    for (LLVMValueRef at = LLVMGetFirstInstruction(block); (at); (at) = LLVMGetNextInstruction(at))

typedef struct km_flow_block km_flow_block;

typedef struct km_flow_loop {
    km_flow_block *header;
    struct km_flow_loop *parent;
    unsigned depth; /* 1 for an outermost loop */
    /* Filled by km_values_trips: its trips, and the edge by which it normally ends, if any. */
    uint32_t trips;
    const km_flow_block *exit_from, *exit_to;
} km_flow_loop;

struct km_flow_block {
    LLVMBasicBlockRef block;
    uint32_t index;
    GPtrArray *predecessors;
    km_flow_loop *loop; /* the innermost, or NULL */
    size_t path_length; /* in instructions, of the longest way from here to the end */
};

typedef struct {
    GPtrArray *blocks; /* the reachable ones, each after all that lead to it but by a loop */
    GPtrArray *loops;
    GHashTable *by_block, *changes;
} km_flow;

km_flow *km_flow_new(LLVMValueRef function);
void km_flow_free(km_flow *flow);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_flow, km_flow_free)

/* NULL for a block that is never reached, and for a value that is no instruction. */
km_flow_block *km_flow_find(const km_flow *flow, LLVMBasicBlockRef block);
km_flow_block *km_flow_home(const km_flow *flow, LLVMValueRef value);

/* The block may be NULL. */
bool km_flow_contains(const km_flow_loop *loop, const km_flow_block *block);

/* KM_WITH_ bits. */
unsigned km_flow_changes(const km_flow *flow, LLVMValueRef value);

/* What a phi of a loop's header gets from inside the loop, or from outside. */
LLVMValueRef km_flow_incoming(const km_flow *flow, LLVMValueRef phi, bool from_inside);

/* As km_callee_name, but interned. */
const char *km_called(LLVMValueRef instruction);

#endif
