/* ProGraML's graph of a module, in the schema of its release 0.3.2. */
#ifndef KM_ANALYSIS_GRAPHS_PROGRAML_H
#define KM_ANALYSIS_GRAPHS_PROGRAML_H

#include "analysis/graphs/builder.h"

/* That graph, changed so that it decides the textbook's analyses: docs/dataflow.md says how. A
 * function's instructions have consecutive nodes, and each of its variables has one. */
km_ir_graph *km_dataflow_graph(LLVMModuleRef module);

#endif
