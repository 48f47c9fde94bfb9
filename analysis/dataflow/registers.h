/* The analyses that need to know nothing of memory. docs/dataflow.md has the definitions. */
#ifndef KM_ANALYSIS_DATAFLOW_REGISTERS_H
#define KM_ANALYSIS_DATAFLOW_REGISTERS_H

#include "analysis/dataflow/flat.h"

/* Bit i arrives at the nodes that some path, or every path from the entry, reaches through node
 * roots[i]. For every path, give only the arcs that can be reached. */
void km_spread_roots(km_digraph graph, km_direction direction, km_meet meet, const uint32_t *roots,
                     size_t root_count, km_slice_reader *read, void *data);

/* By block; KM_NO_INDEX for the entry, and for those that cannot be reached. */
uint32_t *km_immediate_dominators(const km_flat_function *function);

/* A value's bit arrives at the points after which it is live. */
void km_solve_liveness(const km_flat_function *function, km_slice_reader *read, void *data);

/* The arcs from each value to the instructions that use it. */
GArray *km_use_arcs(const km_flat_function *function);

/* For each instruction that is `wanted`, the first such with the same operation, type and operands;
 * KM_NO_INDEX for the others. NULL wants the expressions. */
uint32_t *km_find_twins(const km_flat_function *function, const bool *wanted);

#endif
