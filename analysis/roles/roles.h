/* Follows a kernel's numbers to where they are used. Only code inside the shared object calls this.
 */
#ifndef KM_ANALYSIS_ROLES_ROLES_H
#define KM_ANALYSIS_ROLES_ROLES_H

#include "analysis/signature.h"

#include <llvm-c/Types.h>

/* Completes a signature whose parameters and members are laid out. */
void km_roles_find(LLVMValueRef function, km_signature *signature);

#endif
