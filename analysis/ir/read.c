#include "analysis/ir/read.h"

#include "analysis/ir/lexeme.h"
#include "analysis/ir/queries.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/IRReader.h>
#include <string.h>

/* A parameter or an argument, as far as it has been read. */
typedef struct {
    const char *start, *pointee_end;
} parameter;

static bool lacks_type(km_lexeme attribute) {
    return (km_lexeme_is(attribute, "byval") || km_lexeme_is(attribute, "sret") ||
            km_lexeme_is(attribute, "inalloca")) &&
           !km_lexeme_is(km_lexeme_next(attribute), "(");
}

/* Up to LLVM 12 some attributes took their type from the pointer, as in `T* byval`. LLVM upgrades
 * that in bitcode only, so this writes `T* byval(T)`. */
static GString *upgrade(const char *text) {
    GString *result = g_string_new(NULL);
    g_autoptr(GArray) outer = g_array_new(false, false, sizeof(parameter));
    parameter current = {0};
    const char *copied = text, *space = NULL;
    for (km_lexeme at = km_lexeme_first(text); at.kind; at = km_lexeme_next(at)) {
        const char *end = at.text + at.length;
        int nesting = km_lexeme_nesting(at);
        if (nesting > 0)
            g_array_append_val(outer, current);
        if (nesting > 0 || km_lexeme_is(at, ",")) {
            current = (parameter){.start = end + strspn(end, " ")};
        } else if (nesting < 0 && outer->len) {
            current = g_array_index(outer, parameter, outer->len - 1);
            g_array_set_size(outer, outer->len - 1);
        } else if (km_lexeme_is(at, "addrspace")) {
            space = at.text;
        } else if (km_lexeme_is(at, "*")) {
            current.pointee_end = space ? space : at.text;
            space = NULL;
        } else if (current.start && current.pointee_end > current.start && lacks_type(at)) {
            g_string_append_printf(result, "%.*s(%.*s)", (int)(end - copied), copied,
                                   (int)(current.pointee_end - current.start), current.start);
            copied = end;
            current.pointee_end = NULL;
        } else if (at.kind != KM_LEXEME_INTEGER) {
            space = NULL;
        }
    }
    return g_string_append(result, copied);
}

static bool fail_with(char *message, const char *opening, GError **error) {
    km_fail(error, "%s%.*s", opening, (int)MIN(strcspn(message, "\n"), 400), message);
    LLVMDisposeMessage(message);
    return false;
}

static void set_convention_of_kernel_calls(LLVMModuleRef module, LLVMCallConv convention) {
    for (LLVMValueRef f = LLVMGetFirstFunction(module); f; f = LLVMGetNextFunction(f)) {
        if (LLVMGetFunctionCallConv(f) != LLVMSPIRKERNELCallConv)
            continue;
        for (LLVMUseRef use = LLVMGetFirstUse(f); use; use = LLVMGetNextUse(use)) {
            LLVMValueRef call = LLVMGetUser(use);
            if (km_direct_callee(call) == f)
                LLVMSetInstructionCallConv(call, convention);
        }
    }
}

/* Later Clangs put a kernel's code in a function of its own, which the kernel only calls. That
 * function becomes the kernel, so that the IR has the source's functions whatever made it. */
static void unwrap_kernels(LLVMModuleRef module) {
    static const char prefix[] = "__clang_ocl_kern_imp_";
    const unsigned always = km_attribute_kind("alwaysinline");
    for (LLVMValueRef f = LLVMGetFirstFunction(module); f; f = LLVMGetNextFunction(f)) {
        const char *own = km_ir_name(f);
        g_autofree char *name =
            g_str_has_prefix(own, prefix) ? g_strdup(own + strlen(prefix)) : NULL;
        LLVMValueRef wrapper = name ? LLVMGetNamedFunction(module, name) : NULL;
        if (!wrapper || LLVMGetFunctionCallConv(wrapper) != LLVMSPIRKERNELCallConv ||
            LLVMIsDeclaration(f) || LLVMGlobalGetValueType(wrapper) != LLVMGlobalGetValueType(f))
            continue;
        LLVMReplaceAllUsesWith(wrapper, f);
        LLVMDeleteFunction(wrapper);
        LLVMSetValueName2(f, name, strlen(name));
        LLVMRemoveEnumAttributeAtIndex(f, KM_WHOLE_FUNCTION, always);
        LLVMSetFunctionCallConv(f, LLVMSPIRKERNELCallConv);
    }
    set_convention_of_kernel_calls(module, LLVMSPIRKERNELCallConv);
}

LLVMModuleRef km_parse_ir(LLVMContextRef context, km_bytes ir, GError **error) {
    LLVMMemoryBufferRef buffer =
        LLVMCreateMemoryBufferWithMemoryRangeCopy(ir.data, ir.size, "<stdin>");
    LLVMModuleRef module = NULL;
    char *message = NULL;
    if (LLVMParseIRInContext(context, buffer, &module, &message))
        fail_with(message, "", error);
    else
        unwrap_kernels(module);
    return module;
}

bool km_verify_ir(LLVMModuleRef module, GError **error) {
    char *message = NULL;
    /* OpenCL lets a kernel call a kernel, and the verifier of later LLVMs does not. */
    set_convention_of_kernel_calls(module, LLVMSPIRFUNCCallConv);
    bool broken = LLVMVerifyModule(module, LLVMReturnStatusAction, &message);
    set_convention_of_kernel_calls(module, LLVMSPIRKERNELCallConv);
    if (broken)
        return fail_with(message, "the IR is not valid: ", error);
    LLVMDisposeMessage(message);
    return true;
}

LLVMModuleRef km_read_ir(LLVMContextRef context, km_bytes ir, GError **error) {
    g_autoptr(GError) refusal = NULL;
    LLVMModuleRef module = km_parse_ir(context, ir, &refusal);
    if (!module && memchr(ir.data, 0, ir.size)) {
        g_propagate_error(error, g_steal_pointer(&refusal));
    } else if (!module) {
        g_autofree char *text = g_strndup(ir.data, ir.size);
        g_autoptr(GString) upgraded = upgrade(text);
        module = km_parse_ir(context, (km_bytes){upgraded->str, upgraded->len}, error);
    }
    if (module && !km_verify_ir(module, error)) {
        LLVMDisposeModule(module);
        return NULL;
    }
    return module;
}
