/* The text of LLVM's instructions. Only code inside the shared object calls this. */
#ifndef KM_ANALYSIS_IR_LISTING_H
#define KM_ANALYSIS_IR_LISTING_H

#include <glib.h>
#include <llvm-c/Types.h>

/* As the IR spells it, such as "getelementptr". */
const char *km_opcode_name(LLVMValueRef instruction);

/* Likewise of an LLVMOpcode; NULL for a number that is none. */
const char *km_name_of_opcode(size_t opcode);

/* The text of each instruction and global variable (LLVMValueRef -> char *), with no indentation.
 * The module is printed once: to print them one by one goes through the function or the module each
 * time. */
GHashTable *km_listing_new(LLVMModuleRef module);

#endif
