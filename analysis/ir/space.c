#include "analysis/ir/space.h"

#include "analysis/ir/queries.h"

/* Bounds the walk, which a cycle of phis would not end. */
enum { MOST_STEPS = 256 };

static km_space numbered(unsigned long long space) {
    return space <= KM_SPACE_LOCAL ? (km_space)space : KM_SPACE_GLOBAL;
}

static km_space parameter_space(LLVMValueRef parameter) {
    LLVMValueRef space = km_kernel_metadata(LLVMGetParamParent(parameter), "kernel_arg_addr_space",
                                            km_parameter_index(parameter));
    return LLVMIsAConstantInt(space) ? numbered(LLVMConstIntGetZExtValue(space)) : KM_SPACE_GLOBAL;
}

static km_space variable_space(LLVMValueRef variable) {
    if (LLVMIsGlobalConstant(variable))
        return KM_SPACE_CONSTANT;
    /* Local memory alone starts with no value. */
    LLVMValueRef initial = LLVMGetInitializer(variable);
    return initial && LLVMIsUndef(initial) ? KM_SPACE_LOCAL : KM_SPACE_GLOBAL;
}

/* The pointer that this one is made from, or NULL. A phi's inputs are tried in turn. */
static LLVMValueRef made_from(LLVMValueRef pointer, GHashTable *visits) {
    if (LLVMIsAPHINode(pointer)) {
        unsigned turn = GPOINTER_TO_UINT(g_hash_table_lookup(visits, pointer));
        g_hash_table_insert(visits, pointer, GUINT_TO_POINTER(turn + 1));
        return turn < LLVMCountIncoming(pointer) ? LLVMGetIncomingValue(pointer, turn) : NULL;
    }
    if (LLVMIsASelectInst(pointer))
        return LLVMGetOperand(pointer, 1);
    bool derived = LLVMIsAGetElementPtrInst(pointer) || LLVMIsABitCastInst(pointer) ||
                   LLVMIsAAddrSpaceCastInst(pointer) || LLVMIsAConstantExpr(pointer);
    return derived ? LLVMGetOperand(pointer, 0) : NULL;
}

km_space km_space_of(LLVMValueRef user, LLVMValueRef pointer) {
    LLVMValueRef function = km_ir_function_of(user);
    unsigned space = LLVMGetPointerAddressSpace(LLVMTypeOf(pointer));
    if (space || g_str_has_prefix(LLVMGetTarget(LLVMGetGlobalParent(function)), "spir"))
        return numbered(space);
    g_autoptr(GHashTable) visits = g_hash_table_new(NULL, NULL);
    for (int step = 0; pointer && step < MOST_STEPS; step++) {
        if (LLVMIsAAllocaInst(pointer))
            return KM_SPACE_PRIVATE;
        if (LLVMIsAArgument(pointer))
            return parameter_space(pointer);
        if (LLVMIsAGlobalVariable(pointer))
            return variable_space(pointer);
        pointer = made_from(pointer, visits);
    }
    return KM_SPACE_GLOBAL;
}
