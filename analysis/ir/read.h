/* Reads LLVM IR, old or new. Only code inside the shared object calls this. */
#ifndef KM_ANALYSIS_IR_READ_H
#define KM_ANALYSIS_IR_READ_H

#include "formats/table.h"

#include <llvm-c/Types.h>

/* Of what is known to be valid, such as the bitcode that Clang has just made. */
LLVMModuleRef km_parse_ir(LLVMContextRef context, km_bytes ir, GError **error);

/* Of anyone's text or bitcode. Old syntax is brought up to date, and the module is verified. */
LLVMModuleRef km_read_ir(LLVMContextRef context, km_bytes ir, GError **error);

bool km_verify_ir(LLVMModuleRef module, GError **error);

#endif
