#include "analysis/passes/copy.h"

#include "analysis/ir/queries.h"

#include <glib.h>
#include <llvm-c/BitReader.h>
#include <llvm-c/BitWriter.h>

typedef struct {
    GHashTable *twins; /* from each instruction to its clone */
    GPtrArray *shared; /* the original's values that have several uses */
    GPtrArray *uses;
} pairing;

static void note_value(pairing *pairs, LLVMValueRef value) {
    LLVMUseRef first = LLVMGetFirstUse(value);
    if (first && LLVMGetNextUse(first))
        g_ptr_array_add(pairs->shared, value);
}

static void pair_function(pairing *pairs, LLVMValueRef function, LLVMValueRef clone) {
    note_value(pairs, function);
    for (LLVMValueRef at = LLVMGetFirstParam(function); at; at = LLVMGetNextParam(at))
        note_value(pairs, at);
    LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function),
                      other = LLVMGetFirstBasicBlock(clone);
    for (; block; block = LLVMGetNextBasicBlock(block), other = LLVMGetNextBasicBlock(other)) {
        note_value(pairs, LLVMBasicBlockAsValue(block));
        LLVMValueRef at = LLVMGetFirstInstruction(block), twin = LLVMGetFirstInstruction(other);
        for (; at; at = LLVMGetNextInstruction(at), twin = LLVMGetNextInstruction(twin)) {
            note_value(pairs, at);
            g_hash_table_insert(pairs->twins, at, twin);
        }
    }
}

/* Setting an operand, even to what it is, moves that use to the front of its value's list. */
static void order_uses(pairing *pairs, LLVMValueRef value) {
    for (LLVMUseRef use = LLVMGetFirstUse(value); use; use = LLVMGetNextUse(use))
        g_ptr_array_add(pairs->uses, use);
    while (pairs->uses->len) {
        LLVMUseRef use = g_ptr_array_steal_index_fast(pairs->uses, pairs->uses->len - 1);
        LLVMValueRef twin = g_hash_table_lookup(pairs->twins, LLVMGetUser(use));
        if (!twin)
            continue;
        unsigned operand = km_operand_index(use);
        LLVMSetOperand(twin, operand, LLVMGetOperand(twin, operand));
    }
}

static bool jumps_through_pointers(LLVMModuleRef module) {
    for (LLVMValueRef at = LLVMGetFirstFunction(module); at; at = LLVMGetNextFunction(at))
        for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(at); block;
             block = LLVMGetNextBasicBlock(block))
            if (LLVMIsAIndirectBrInst(LLVMGetBasicBlockTerminator(block)))
                return true;
    return false;
}

/* LLVM's clone leaves a table of labels pointing at the original's blocks. */
static LLVMModuleRef clone_module(LLVMModuleRef module) {
    if (!jumps_through_pointers(module))
        return LLVMCloneModule(module);
    LLVMMemoryBufferRef bitcode = LLVMWriteBitcodeToMemoryBuffer(module);
    LLVMModuleRef copy;
    if (LLVMParseBitcodeInContext2(LLVMGetModuleContext(module), bitcode, &copy))
        g_error("LLVM cannot read the bitcode that it wrote");
    LLVMDisposeMemoryBuffer(bitcode);
    return copy;
}

LLVMModuleRef km_copy_module(LLVMModuleRef module) {
    LLVMModuleRef copy = clone_module(module);
    g_autoptr(GHashTable) twins = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) shared = g_ptr_array_new(), uses = g_ptr_array_new();
    pairing pairs = {twins, shared, uses};
    for (LLVMValueRef at = LLVMGetFirstGlobal(module); at; at = LLVMGetNextGlobal(at))
        note_value(&pairs, at);
    LLVMValueRef function = LLVMGetFirstFunction(module), clone = LLVMGetFirstFunction(copy);
    for (; function; function = LLVMGetNextFunction(function), clone = LLVMGetNextFunction(clone))
        pair_function(&pairs, function, clone);
    for (guint i = 0; i < shared->len; i++)
        order_uses(&pairs, shared->pdata[i]);
    return copy;
}
