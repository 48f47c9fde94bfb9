/* What the IR's text calls a module's values and blocks, for threads that cannot ask LLVM. */
#ifndef KM_ANALYSIS_DATAFLOW_NAMES_H
#define KM_ANALYSIS_DATAFLOW_NAMES_H

#include "analysis/dataflow/flat.h"

/* From each global, argument, result and block (as a value) to its name, such as "%x" or "@f", and
 * from each other constant but a number to its text. All are printable ASCII. */
GHashTable *km_names_new(const km_flat_module *flat);

#endif
