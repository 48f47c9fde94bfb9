/* Two things that LLVM's C API lacks, reached through the C++ functions that libLLVM exports. */
#ifndef KM_ANALYSIS_PASSES_BEYOND_H
#define KM_ANALYSIS_PASSES_BEYOND_H

#include "base/error.h"

#include <llvm-c/Types.h>

/* The C API can set an option but not unset it, and passes ask whether theirs were set at all. */
void km_llvm_reset_options(void) __asm__("_ZN4llvm2cl25ResetAllOptionOccurrencesEv");

/* Bitcode that keeps the order of each value's uses. The code generator depends on that order, so
 * from the C API's bitcode it makes other code than Clang makes in one run. */
GBytes *km_llvm_exact_bitcode(LLVMModuleRef module, GError **error);

#endif
