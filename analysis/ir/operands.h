/* An instruction's operands, numbered alike in every LLVM. Those of a switch are its condition, its
 * default, and a value and a block for each case; from 22 on, LLVM's own list lacks the values. */
#ifndef KM_ANALYSIS_IR_OPERANDS_H
#define KM_ANALYSIS_IR_OPERANDS_H

#include <llvm-c/Core.h>
#include <llvm/Config/llvm-config.h>

static inline unsigned km_ir_operand_count(LLVMValueRef user) {
    return LLVMIsASwitchInst(user) ? 2 * LLVMGetNumSuccessors(user)
                                   : (unsigned)LLVMGetNumOperands(user);
}

static inline LLVMValueRef km_ir_operand(LLVMValueRef user, unsigned index) {
#if LLVM_VERSION_MAJOR >= 22
    if (index > 0 && LLVMIsASwitchInst(user))
        return index % 2 ? LLVMBasicBlockAsValue(LLVMGetSuccessor(user, index / 2))
                         : LLVMGetSwitchCaseValue(user, index / 2);
#endif
    return LLVMGetOperand(user, index);
}

#endif
