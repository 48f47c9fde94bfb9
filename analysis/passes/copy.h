#ifndef KM_ANALYSIS_PASSES_COPY_H
#define KM_ANALYSIS_PASSES_COPY_H

#include <llvm-c/Types.h>

/* A clone whose values list their uses in the same order. Passes walk those lists, so after a plain
 * clone a sequence may give other code than it does when it is replayed. */
LLVMModuleRef km_copy_module(LLVMModuleRef module);

#endif
