#include "analysis/ir/queries.h"

#include <string.h>

unsigned km_parameter_index(LLVMValueRef parameter) {
    unsigned index = 0;
    while ((parameter = LLVMGetPreviousParam(parameter)))
        index++;
    return index;
}

unsigned km_operand_index(LLVMUseRef use) {
    unsigned index = 0;
    while (LLVMGetOperandUse(LLVMGetUser(use), index) != use)
        index++;
    return index;
}

LLVMValueRef km_implied_operand(LLVMValueRef instruction) {
    LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
    if (opcode == LLVMGetElementPtr)
        return LLVMGetPoison(LLVMGetGEPSourceElementType(instruction));
    if (opcode != LLVMShuffleVector && opcode != LLVMExtractValue && opcode != LLVMInsertValue)
        return NULL;
    bool shuffles = opcode == LLVMShuffleVector;
    LLVMTypeRef type = LLVMInt32TypeInContext(LLVMGetTypeContext(LLVMTypeOf(instruction)));
    unsigned count =
        shuffles ? LLVMGetNumMaskElements(instruction) : LLVMGetNumIndices(instruction);
    g_autofree LLVMValueRef *lanes = g_new(LLVMValueRef, count);
    for (unsigned i = 0; i < count; i++) {
        int lane =
            shuffles ? LLVMGetMaskValue(instruction, i) : (int)LLVMGetIndices(instruction)[i];
        lanes[i] = lane < 0 ? LLVMGetUndef(type) : LLVMConstInt(type, (unsigned)lane, false);
    }
    return LLVMConstVector(lanes, count);
}

unsigned km_attribute_kind(const char *name) {
    return LLVMGetEnumAttributeKindForName(name, strlen(name));
}

LLVMAttributeRef km_parameter_attribute(LLVMValueRef parameter, const char *name) {
    return LLVMGetEnumAttributeAtIndex(LLVMGetParamParent(parameter),
                                       km_parameter_index(parameter) + 1, km_attribute_kind(name));
}

LLVMTypeRef km_type_passed_by_value(LLVMValueRef parameter) {
    LLVMAttributeRef attribute = km_parameter_attribute(parameter, "byval");
    return attribute ? LLVMGetTypeAttributeValue(attribute) : NULL;
}

static LLVMAttributeRef call_attribute(LLVMValueRef call, const char *name) {
    return LLVMGetCallSiteEnumAttribute(call, KM_WHOLE_FUNCTION, km_attribute_kind(name));
}

static LLVMAttributeRef callee_attribute(LLVMValueRef call, const char *name) {
    LLVMValueRef callee = LLVMIsAFunction(LLVMGetCalledValue(call));
    return callee ? LLVMGetEnumAttributeAtIndex(callee, KM_WHOLE_FUNCTION, km_attribute_kind(name))
                  : NULL;
}

bool km_call_promises(LLVMValueRef call, const char *name) {
    return call_attribute(call, name) || callee_attribute(call, name);
}

/* The attribute has a bit for reading and one for writing, for each kind of location. */
static bool allows(LLVMAttributeRef memory, km_access_kind access) {
    return !memory || (LLVMGetEnumAttributeValue(memory) & UINT64_C(0x5555555555555555) << access);
}

bool km_call_may(LLVMValueRef call, km_access_kind access) {
    return allows(call_attribute(call, "memory"), access) &&
           allows(callee_attribute(call, "memory"), access);
}

LLVMValueRef km_kernel_metadata(LLVMValueRef kernel, const char *list, unsigned index) {
    LLVMContextRef context = LLVMGetTypeContext(LLVMTypeOf(kernel));
    unsigned kind = LLVMGetMDKindIDInContext(context, list, (unsigned)strlen(list));
    size_t count;
    LLVMValueMetadataEntry *entries = LLVMGlobalCopyAllMetadata(kernel, &count);
    LLVMValueRef node = NULL;
    for (unsigned i = 0; i < count; i++)
        if (LLVMValueMetadataEntriesGetKind(entries, i) == kind)
            node = LLVMMetadataAsValue(context, LLVMValueMetadataEntriesGetMetadata(entries, i));
    LLVMDisposeValueMetadataEntries(entries);
    return node && index < LLVMGetMDNodeNumOperands(node) ? LLVMGetOperand(node, index) : NULL;
}

uint64_t km_kernel_number(LLVMValueRef kernel, const char *list, unsigned index) {
    LLVMValueRef number = LLVMIsAConstantInt(km_kernel_metadata(kernel, list, index));
    return number ? LLVMConstIntGetZExtValue(number) : 0;
}

GPtrArray *km_blocks_in_order(LLVMValueRef function, km_branch_order order) {
    g_autoptr(GPtrArray) path = g_ptr_array_new(), finished = g_ptr_array_new();
    g_autoptr(GHashTable) followed = g_hash_table_new(NULL, NULL); /* successors, by block */
    g_ptr_array_add(path, LLVMGetEntryBasicBlock(function));
    while (path->len) {
        LLVMBasicBlockRef block = path->pdata[path->len - 1];
        LLVMValueRef last = LLVMGetBasicBlockTerminator(block);
        unsigned done = GPOINTER_TO_UINT(g_hash_table_lookup(followed, block)),
                 count = LLVMGetNumSuccessors(last);
        g_hash_table_insert(followed, block, GUINT_TO_POINTER(done + 1));
        if (done == count) {
            g_ptr_array_add(finished, g_ptr_array_steal_index(path, path->len - 1));
            continue;
        }
        LLVMBasicBlockRef next =
            LLVMGetSuccessor(last, order == KM_FIRST_SUCCESSOR_LAST ? done : count - 1 - done);
        if (!g_hash_table_contains(followed, next))
            g_ptr_array_add(path, next);
    }
    GPtrArray *blocks = g_ptr_array_sized_new(finished->len);
    for (guint i = finished->len; i--;)
        g_ptr_array_add(blocks, finished->pdata[i]);
    return blocks;
}
