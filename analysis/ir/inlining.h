/* Only code inside the shared object calls this. */
#ifndef KM_ANALYSIS_IR_INLINING_H
#define KM_ANALYSIS_IR_INLINING_H

#include <llvm-c/Types.h>

/* Marks a module so that the passes always-inline and globaldce leave this function alone in it,
 * holding all that it calls. */
void km_inline_into(LLVMValueRef kept);

#endif
