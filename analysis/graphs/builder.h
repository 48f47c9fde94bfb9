/* What the graphs' builders share. Only code inside the shared object calls this. */
#ifndef KM_ANALYSIS_GRAPHS_BUILDER_H
#define KM_ANALYSIS_GRAPHS_BUILDER_H

#include "analysis/extractor.h"
#include "formats/code/graph.h"

#include <llvm-c/Types.h>

/* A graph, with the way back from LLVM's values to its nodes. */
typedef struct {
    km_graph *graph;
    GHashTable *nodes;               /* by value */
    GHashTable *values;              /* by value: a node of the variable or the constant */
    GHashTable *listing;             /* see analysis/ir/listing.h */
    int32_t opcode_texts[UINT8_MAX]; /* by LLVMOpcode, once they are known */
    int32_t blocks;                  /* so far */
    bool keeps_dead_branches;        /* the edges out of blocks that cannot be reached */
} km_ir_graph;

km_ir_graph *km_ir_graph_new(LLVMModuleRef module);
void km_ir_graph_free(km_ir_graph *work);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_ir_graph, km_ir_graph_free)

/* Adds the node that stands for a value. */
int32_t km_ir_graph_add(km_ir_graph *work, LLVMValueRef value, km_vertex node);

/* KM_MISSING if it has none. */
int32_t km_value_node(const km_ir_graph *work, LLVMValueRef value);
int32_t km_ir_graph_node(const km_ir_graph *work, LLVMValueRef value);

/* Adds a defined function: a node for each instruction that `keeps` (which may be NULL, and must
 * keep terminators), and the control edges within blocks and from the blocks that can be reached.
 * The function's value then gives its first node. Returns its instructions that have nodes;
 * `exits`, unless it is NULL, receives the node (int32_t) of each reached terminator with no
 * successor. */
GPtrArray *km_ir_graph_add_function(km_ir_graph *work, LLVMValueRef function,
                                    bool (*keeps)(LLVMValueRef instruction), GArray *exits);

/* Of edges with the same ends and flow, keeps the one with the lowest position. */
void km_graph_drop_repeats(km_graph *graph);

#endif
