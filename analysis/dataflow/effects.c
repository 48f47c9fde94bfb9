#include "analysis/dataflow/effects.h"

#include "formats/c/tokens.h"

#include <llvm-c/Target.h>
#include <string.h>

bool km_is_call(LLVMValueRef instruction) {
    LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
    return opcode == LLVMCall || opcode == LLVMInvoke || opcode == LLVMCallBr;
}

/* A file may declare these names in any way, so the pointers are checked too. */
km_call_role km_role_of(LLVMValueRef call) {
    LLVMValueRef callee = LLVMIsAFunction(LLVMGetCalledValue(call));
    if (!callee || !LLVMIsDeclaration(callee))
        return KM_CALL_OTHER;
    const char *name = km_ir_name(callee);
    unsigned count = LLVMGetNumArgOperands(call);
    if (g_str_has_prefix(name, "llvm.lifetime."))
        return KM_CALL_MARKS;
    if (km_word_in(name, "malloc calloc aligned_alloc _Znwm _Znam") && km_ir_is_pointer(call))
        return KM_CALL_ALLOCATES;
    if (!count || !km_ir_is_pointer(LLVMGetOperand(call, 0)))
        return KM_CALL_OTHER;
    if (strcmp(name, "realloc") == 0 && km_ir_is_pointer(call))
        return KM_CALL_REALLOCATES;
    if (km_word_in(name, "free _ZdlPv _ZdaPv _ZdlPvm _ZdaPvm"))
        return KM_CALL_FREES;
    if (g_str_has_prefix(name, "llvm.memset.p"))
        return KM_CALL_FILLS;
    return g_str_has_prefix(name, "llvm.memcpy.p") || g_str_has_prefix(name, "llvm.memmove.p")
               ? KM_CALL_COPIES
               : KM_CALL_OTHER;
}

static km_effects effects_of_call(LLVMValueRef call) {
    km_call_role role = km_role_of(call);
    if (role == KM_CALL_MARKS)
        return (km_effects){.is_marker = true};
    if (role == KM_CALL_COPIES || role == KM_CALL_FILLS) {
        enum { IS_VOLATILE = 3 };
        return (km_effects){.through = {role == KM_CALL_COPIES ? LLVMGetOperand(call, 1) : NULL,
                                        LLVMGetOperand(call, 0)},
                            .must_stay = !LLVMIsNull(LLVMGetOperand(call, IS_VOLATILE))};
    }
    km_effects effects = {.anywhere = {km_call_may(call, KM_READS), km_call_may(call, KM_WRITES)}};
    if (role == KM_CALL_REALLOCATES)
        effects.through[KM_READS] = LLVMGetOperand(call, 0);
    if (role == KM_CALL_REALLOCATES || role == KM_CALL_ALLOCATES)
        effects.through[KM_WRITES] = call;
    effects.must_stay = effects.anywhere[KM_WRITES] || !km_call_promises(call, "nounwind") ||
                        !km_call_promises(call, "willreturn");
    return effects;
}

uint64_t km_stored_size(LLVMModuleRef module, LLVMTypeRef type) {
    LLVMTypeKind kind = LLVMGetTypeKind(type);
    LLVMTypeRef part = kind == LLVMStructTypeKind && LLVMCountStructElementTypes(type)
                           ? LLVMStructGetTypeAtIndex(type, 0)
                           : type;
    while (LLVMGetTypeKind(part) == LLVMArrayTypeKind)
        part = LLVMGetElementType(part);
    kind = LLVMGetTypeKind(part);
    return LLVMTypeIsSized(type) && kind != LLVMScalableVectorTypeKind &&
                   kind != LLVMTargetExtTypeKind
               ? LLVMStoreSizeOfType(LLVMGetModuleDataLayout(module), type)
               : 0;
}

/* An atomic access may make other threads' writes visible, and a volatile one may see anything. */
static km_effects effects_of_access(LLVMModuleRef module, LLVMValueRef access, bool writes) {
    LLVMValueRef pointer = LLVMGetOperand(access, writes);
    bool is_atomic = LLVMGetOrdering(access) != LLVMAtomicOrderingNotAtomic;
    if (is_atomic || LLVMGetVolatile(access))
        return (km_effects){{pointer, pointer}, {is_atomic, is_atomic}, .must_stay = true};
    km_effects effects = {
        .size = km_stored_size(module, LLVMTypeOf(writes ? LLVMGetOperand(access, 0) : access))};
    effects.through[writes ? KM_WRITES : KM_READS] = pointer;
    return effects;
}

km_effects km_effects_of(LLVMModuleRef module, LLVMValueRef instruction) {
    LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
    switch (opcode) {
    case LLVMLoad:
    case LLVMStore:
        return effects_of_access(module, instruction, opcode == LLVMStore);
    case LLVMAtomicRMW:
    case LLVMAtomicCmpXchg:
    case LLVMVAArg: {
        LLVMValueRef pointer = LLVMGetOperand(instruction, 0);
        return (km_effects){{pointer, pointer}, {true, true}, .must_stay = true};
    }
    case LLVMFence:
    case LLVMCatchPad:
    case LLVMCatchRet:
        return (km_effects){.anywhere = {true, true}, .must_stay = true};
    case LLVMLandingPad:
    case LLVMCleanupPad:
        return (km_effects){.must_stay = true};
    default:
        return km_is_call(instruction) ? effects_of_call(instruction) : (km_effects){0};
    }
}
