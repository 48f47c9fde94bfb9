/* A module as plain arrays. LLVM's objects belong to one thread, and even reading some of them
 * changes their context; so the analyses read this copy, and several functions at once. */
#ifndef KM_ANALYSIS_DATAFLOW_FLAT_H
#define KM_ANALYSIS_DATAFLOW_FLAT_H

#include "base/dataflow.h"

#include <llvm-c/Core.h>

#define KM_NO_INDEX UINT32_MAX

typedef struct {
    uint32_t value;
    uint32_t block; /* where a phi's operand comes from, or where a switch's case leads */
} km_flat_operand;

/* Values that can be computed with; other types have no width. */
typedef struct {
    uint8_t width; /* in bits, up to 64 */
    bool is_real;
} km_number_type;

typedef struct {
    LLVMValueRef source; /* these two only tell values and types apart, outside the first thread */
    LLVMTypeRef type;
    LLVMOpcode opcode; /* 0 for an argument or a constant */
    int predicate;     /* of a comparison */
    uint32_t block;    /* of an instruction */
    uint32_t operand_count;
    km_flat_operand *operands;
    km_number_type number;
    bool is_variable;   /* an argument, or an instruction with a result */
    bool is_expression; /* its result depends on its operands alone */
    bool is_literal;    /* a constant number, whose `bits` are known */
    uint64_t bits;
} km_flat_value;

typedef struct {
    LLVMBasicBlockRef source;
    uint32_t first, end; /* its instructions */
    bool is_reachable;
} km_flat_block;

typedef struct {
    LLVMValueRef source;
    /* The instructions in the order of the text, then the arguments, then the constants. */
    km_flat_value *values;
    uint32_t instruction_count, value_count;
    km_flat_block *blocks; /* the first is the entry */
    uint32_t block_count;
    GArray *branches;          /* km_arc between blocks, once for each successor of a terminator */
    km_neighbours *successors; /* of blocks */
    km_flat_operand *operands; /* of all */
} km_flat_function;

typedef struct {
    LLVMModuleRef source;
    km_flat_function *functions; /* those with a body */
    size_t function_count, instruction_count;
} km_flat_module;

km_flat_module *km_flat_module_new(LLVMModuleRef module);
void km_flat_module_free(km_flat_module *flat);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_flat_module, km_flat_module_free)

/* Calls `work` with each function's index, in threads where that pays. None outlives the call. */
void km_flat_each_function(const km_flat_module *flat, void (*work)(size_t index, void *data),
                           void *data);

/* Facts are found at a function's points: its instructions, and the start and the end of each
 * block. They are numbered in the order of the text. */
static inline uint32_t km_point_count(const km_flat_function *function) {
    return function->instruction_count + 2 * function->block_count;
}

static inline uint32_t km_point_of(const km_flat_function *function, uint32_t instruction) {
    return instruction + 2 * function->values[instruction].block + 1;
}

static inline uint32_t km_start_of(const km_flat_function *function, uint32_t block) {
    return function->blocks[block].first + 2 * block;
}

static inline uint32_t km_end_of(const km_flat_function *function, uint32_t block) {
    return function->blocks[block].end + 2 * block + 1;
}

/* The arcs between the points, where control follows `branches`. */
GArray *km_point_arcs(const km_flat_function *function, const GArray *branches);

/* Those of them that the entry leads to. */
GArray *km_entered_arcs(const km_flat_function *function, const GArray *branches);

#endif
