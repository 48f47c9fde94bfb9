/* Source to LLVM IR: OpenCL C for the 64-bit SPIR target, and C for this machine. Only code inside
 * the shared object calls this. */
#ifndef KM_ANALYSIS_IR_COMPILE_H
#define KM_ANALYSIS_IR_COMPILE_H

#include "analysis/frontend.h"

#include <llvm-c/TargetMachine.h>

/* The Clang arguments that every parse and compilation of a kind of code shares, followed by those
 * of its options that affect the language: -D, -U, -std= and -cl-. The array frees its strings. */
GPtrArray *km_clang_arguments(const km_code *code, GError **error);

/* Compiles the source with no pass run, or reads the imported IR if there is any. The error holds
 * the first diagnostic. Asking for the same code twice in a row runs Clang once. */
LLVMModuleRef km_compile_module(LLVMContextRef context, const km_code *code, GError **error);

/* Starting Clang costs more than compiling a kernel, so this compiles those of the codes that can
 * share a run. The others, and those that fail, keep NULL in `bitcodes`. */
void km_compile_together(const km_code *codes, size_t count, GBytes **bitcodes);

/* `passes` is in opt's syntax. */
bool km_run_passes(LLVMModuleRef module, const char *passes, GError **error);

/* The same, with a machine's costs to guide the passes. */
bool km_run_passes_for(LLVMTargetMachineRef machine, LLVMModuleRef module, const char *passes,
                       GError **error);

#endif
