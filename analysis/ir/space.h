/* Which memory a pointer leads to. Only code inside the shared object calls this. */
#ifndef KM_ANALYSIS_IR_SPACE_H
#define KM_ANALYSIS_IR_SPACE_H

#include <llvm-c/Types.h>

/* As SPIR numbers them. */
typedef enum { KM_SPACE_PRIVATE, KM_SPACE_GLOBAL, KM_SPACE_CONSTANT, KM_SPACE_LOCAL } km_space;

/* `pointer` is an operand of `user`. IR for a host has no address spaces, so there the pointer is
 * followed back to a variable, or to a parameter and its kernel's metadata. What remains unknown is
 * taken to be global, as all of C's memory is that is not on the stack. */
km_space km_space_of(LLVMValueRef user, LLVMValueRef pointer);

#endif
