/* The IR that a traced kernel was decoded from, for other analyses inside the shared object.
 * Its helpers are inlined and its scalar variables are registers. The kernel owns it. */
#ifndef KM_ANALYSIS_TRACE_MODULE_H
#define KM_ANALYSIS_TRACE_MODULE_H

#include "analysis/tracer.h"

#include <llvm-c/Types.h>

/* The entry function; LLVMGetGlobalParent gives its module. */
LLVMValueRef km_traced_function(const km_traced_kernel *kernel);

#endif
