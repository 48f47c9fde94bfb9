/* OpenCL C to LLVM IR, for the 64-bit SPIR target. Only code inside the shared object calls this.
 */
#ifndef KM_ANALYSIS_COMPILE_H
#define KM_ANALYSIS_COMPILE_H

#include "base/error.h"

#include <llvm-c/Types.h>

/* The Clang arguments that every parse and compilation of a kernel shares, followed by those of a
 * build's `options` that affect the language: -D, -U and -cl-. The array frees its strings. */
GPtrArray *km_clang_arguments(const char *options, GError **error);

/* Compiles self-contained source with no pass run, then runs `passes` (in opt's syntax, or NULL).
 * The error holds Clang's first diagnostic. */
LLVMModuleRef km_compile_module(LLVMContextRef context, const char *source, const char *options,
                                const char *passes, GError **error);

#endif
