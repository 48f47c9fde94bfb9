/* Finds the elements and the dimensions of a C kernel's arrays, which its IR does not state, and
 * turns arrays of row pointers into plain ones. */
#include "analysis/ir/queries.h"
#include "analysis/trace/code.h"

#include <llvm-c/Target.h>

typedef struct {
    LLVMTargetDataRef layout;
    GHashTable *seen;
    km_c_array *array;
} walk;

static bool is_pointer(LLVMTypeRef type) {
    return LLVMGetTypeKind(type) == LLVMPointerTypeKind;
}

static void consider(const walk *w, LLVMTypeRef type) {
    LLVMTypeRef known = w->array->element;
    if (is_pointer(type) && w->array->extents)
        return;
    uint64_t size = LLVMABISizeOfType(w->layout, type);
    uint64_t most = known ? LLVMABISizeOfType(w->layout, known) : 0;
    /* An atomic update reads a real as an integer. */
    if (size > most || (size == most && LLVMGetTypeKind(known) == LLVMIntegerTypeKind))
        w->array->element = type;
}

/* The element is the largest type that the code steps over or accesses. */
static void follow(const walk *w, LLVMValueRef pointer) {
    if (!g_hash_table_add(w->seen, pointer))
        return;
    for (LLVMUseRef use = LLVMGetFirstUse(pointer); use; use = LLVMGetNextUse(use)) {
        LLVMValueRef user = LLVMGetUser(use);
        bool loads_row = LLVMIsALoadInst(user) && is_pointer(LLVMTypeOf(user)) && w->array->extents;
        w->array->row_pointers |= loads_row;
        if (LLVMIsAGetElementPtrInst(user))
            consider(w, LLVMGetGEPSourceElementType(user));
        else if (LLVMIsALoadInst(user))
            consider(w, LLVMTypeOf(user));
        else if (LLVMIsAStoreInst(user) && LLVMGetOperand(user, 1) == pointer)
            consider(w, LLVMTypeOf(LLVMGetOperand(user, 0)));
        if (loads_row || LLVMIsAGetElementPtrInst(user) || LLVMIsAPHINode(user) ||
            LLVMIsASelectInst(user))
            follow(w, user);
    }
}

typedef struct {
    LLVMBuilderRef builder;
    LLVMValueRef function;
    unsigned parameter;
    const km_c_array *array;
} flattening;

/* `table` points to row pointers with `depth` dimensions below them; `flat` takes its place. */
static bool flatten(const flattening *f, LLVMValueRef table, LLVMValueRef flat, unsigned depth) {
    if (depth == 0) {
        LLVMReplaceAllUsesWith(table, flat);
        return true;
    }
    g_autoptr(GPtrArray) users = g_ptr_array_new();
    for (LLVMUseRef use = LLVMGetFirstUse(table); use; use = LLVMGetNextUse(use))
        g_ptr_array_add(users, LLVMGetUser(use));
    for (guint i = 0; i < users->len; i++) {
        LLVMValueRef user = users->pdata[i], place = flat;
        bool steps = LLVMIsAGetElementPtrInst(user) && LLVMGetNumOperands(user) == 2 &&
                     is_pointer(LLVMGetGEPSourceElementType(user));
        if (!steps && !(LLVMIsALoadInst(user) && is_pointer(LLVMTypeOf(user))))
            return false;
        if (steps) {
            LLVMValueRef index = LLVMGetOperand(user, 1);
            LLVMPositionBuilderBefore(f->builder, user);
            for (unsigned d = 1; d <= depth; d++) {
                LLVMValueRef extent = LLVMGetParam(f->function, f->parameter - d);
                index = LLVMBuildSExt(f->builder, index, LLVMTypeOf(extent), "");
                index = LLVMBuildMul(f->builder, index, extent, "");
            }
            place = LLVMBuildGEP2(f->builder, f->array->element, flat, &index, 1, "");
        }
        if (!flatten(f, user, place, depth - !steps))
            return false;
        LLVMInstructionEraseFromParent(user);
    }
    return true;
}

static bool is_extent(LLVMValueRef function, unsigned index, const char *array) {
    LLVMValueRef value = LLVMGetParam(function, index);
    const char *name = km_ir_name(value);
    return LLVMTypeOf(value) == LLVMInt64TypeInContext(LLVMGetTypeContext(LLVMTypeOf(value))) &&
           g_str_has_prefix(name, array) && g_str_has_prefix(name + strlen(array), KM_EXTENT_MARK);
}

static bool read_array(km_traced_kernel *kernel, unsigned index, GError **error) {
    km_c_array *array = &kernel->arrays[index];
    LLVMValueRef value = LLVMGetParam(kernel->function, index);
    const char *name = km_ir_name(value);
    while (array->extents < index && is_extent(kernel->function, index - 1 - array->extents, name))
        array->extents++;
    if (array->extents > KM_MOST_EXTENTS)
        return km_fail(error, "%s has over %d dimensions of variable length", name,
                       KM_MOST_EXTENTS + 1);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    LLVMTargetDataRef layout = LLVMGetModuleDataLayout(kernel->module);
    follow(&(walk){layout, seen, array}, value);
    if (!array->element)
        array->element = LLVMInt8TypeInContext(kernel->context);
    array->element_bytes = LLVMABISizeOfType(layout, array->element);
    if (!array->row_pointers)
        return true;
    flattening f = {LLVMCreateBuilderInContext(kernel->context), kernel->function, index, array};
    bool flat = flatten(&f, value, value, array->extents);
    LLVMDisposeBuilder(f.builder);
    return flat ||
           km_fail(error, "it does more with the row pointers of %s than follow them", name);
}

bool km_trace_read_arrays(km_traced_kernel *kernel, GError **error) {
    unsigned count = LLVMCountParams(kernel->function);
    kernel->arrays = g_new0(km_c_array, count + 1);
    for (unsigned i = 0; i < count; i++)
        if (is_pointer(LLVMTypeOf(LLVMGetParam(kernel->function, i))) &&
            !read_array(kernel, i, error))
            return false;
    return true;
}
