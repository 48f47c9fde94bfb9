/* OpenCL's functions are overloaded, so their symbols are "_Z", a length, a name and the types. */
#ifndef KM_ANALYSIS_IR_SYMBOL_H
#define KM_ANALYSIS_IR_SYMBOL_H

#include <llvm-c/Types.h>

/* A copy of a function's name without that mangling. `parameters`, unless it is NULL, receives the
 * mangled types, or "". */
char *km_plain_name(LLVMValueRef function, const char **parameters);

/* The OpenCL C name of the function that an instruction calls; "" if it is not a call. */
char *km_callee_name(LLVMValueRef instruction);

#endif
