#include "analysis/ir/subject.h"

#include "analysis/ir/compile.h"
#include "analysis/ir/queries.h"
#include "analysis/ir/read.h"
#include "analysis/load.h"

static const char *const passes[KM_IR_LEVEL_COUNT] = {
    [KM_IR_SSA] = "function(mem2reg)",
    /* Loops stay rolled and scalars scalar, since each driver does those its own way. */
    [KM_IR_OPTIMIZED] =
        "function(sroa,early-cse,simplifycfg),cgscc(inline),function(sroa,early-cse,"
        "instcombine<no-verify-fixpoint>,simplifycfg,reassociate,loop-mssa(licm),gvn,dse,adce,"
        "instcombine<no-verify-fixpoint>,simplifycfg)"};

struct km_subject {
    const km_code *code;
    GBytes *bitcode; /* if it was compiled with others */
    /* A context for each, or the second module's types would be renamed. */
    LLVMContextRef contexts[KM_IR_LEVEL_COUNT];
    LLVMModuleRef modules[KM_IR_LEVEL_COUNT];
    GError *failure;
};

const km_code *km_subject_code(const km_subject *subject) {
    return subject->code;
}

static LLVMValueRef named_entry(LLVMModuleRef module, const km_code *code) {
    LLVMValueRef named = code->entry ? LLVMGetNamedFunction(module, code->entry) : NULL;
    return named && !LLVMIsDeclaration(named) ? named : NULL;
}

/* Deletes the functions that the entry has no use for, such as a file's other kernels. */
static bool keep_entry(LLVMModuleRef module, const km_code *code, GError **error) {
    LLVMValueRef entry = named_entry(module, code);
    /* Imported IR may have other names than the source that came with it. */
    if (!entry)
        return !code->entry || (code->ir.size && *code->source) ||
               km_fail(error, "there is no function %s", code->entry);
    for (bool again = true, shrunk = false; again;) {
        again = false;
        for (LLVMValueRef f = LLVMGetFirstFunction(module), next; f; f = next) {
            next = LLVMGetNextFunction(f);
            if (f != entry && !LLVMGetFirstUse(f) && (shrunk || !LLVMIsDeclaration(f))) {
                LLVMDeleteFunction(f);
                again = shrunk = true;
            }
        }
    }
    return true;
}

static LLVMModuleRef make_module(km_subject *subject, km_ir_level level, GError **error) {
    LLVMContextRef context = subject->contexts[level] = LLVMContextCreate();
    km_bytes bitcode = {0};
    if (subject->bitcode)
        bitcode.data = g_bytes_get_data(subject->bitcode, &bitcode.size);
    LLVMModuleRef module = bitcode.size ? km_parse_ir(context, bitcode, error)
                                        : km_compile_module(context, subject->code, error);
    if (module && !keep_entry(module, subject->code, error))
        return NULL;
    return !module || !passes[level] || km_run_passes(module, passes[level], error) ? module : NULL;
}

LLVMModuleRef km_subject_module(km_subject *subject, km_ir_level level, GError **error) {
    if (subject->code->module)
        return subject->code->module;
    if (subject->code->ir.size)
        level = KM_IR_PLAIN;
    if (!subject->modules[level] && !subject->failure)
        subject->modules[level] = make_module(subject, level, &subject->failure);
    if (!subject->modules[level])
        g_propagate_error(error, g_error_copy(subject->failure));
    return subject->modules[level];
}

static bool is_kernel(LLVMValueRef function) {
    return LLVMGetFunctionCallConv(function) == LLVMSPIRKERNELCallConv;
}

static bool is_uncalled(LLVMValueRef function) {
    for (LLVMUseRef use = LLVMGetFirstUse(function); use; use = LLVMGetNextUse(use)) {
        LLVMValueRef call = LLVMGetUser(use);
        if (km_direct_callee(call) == function && km_ir_function_of(call) != function)
            return false;
    }
    return true;
}

static bool is_any(G_GNUC_UNUSED LLVMValueRef function) {
    return true;
}

GPtrArray *km_subject_entries(km_subject *subject, km_ir_level level, GError **error) {
    static bool (*const tests[])(LLVMValueRef) = {is_kernel, is_uncalled, is_any};
    LLVMModuleRef module = km_subject_module(subject, level, error);
    if (!module)
        return NULL;
    g_autoptr(GPtrArray) entries = g_ptr_array_new();
    if (named_entry(module, subject->code))
        g_ptr_array_add(entries, named_entry(module, subject->code));
    for (size_t i = 0; !entries->len && i < G_N_ELEMENTS(tests); i++)
        for (LLVMValueRef f = LLVMGetFirstFunction(module); f; f = LLVMGetNextFunction(f))
            if (!LLVMIsDeclaration(f) && tests[i](f))
                g_ptr_array_add(entries, f);
    if (entries->len)
        return g_steal_pointer(&entries);
    km_fail(error, "there is no function with a body");
    return NULL;
}

static void free_subject(void *data) {
    km_subject *subject = data;
    for (size_t i = 0; i < KM_IR_LEVEL_COUNT; i++)
        if (subject->contexts[i])
            LLVMContextDispose(subject->contexts[i]);
    g_bytes_unref(subject->bitcode);
    g_clear_error(&subject->failure);
    g_free(subject);
}

static GPtrArray *open_subjects(const km_code *codes, size_t count, bool compile) {
    g_autofree GBytes **bitcodes = g_new0(GBytes *, count);
    if (compile)
        km_compile_together(codes, count, bitcodes);
    GPtrArray *subjects = g_ptr_array_new_with_free_func(free_subject);
    for (size_t i = 0; i < count; i++)
        g_ptr_array_add(subjects,
                        g_memdup2(&(km_subject){.code = &codes[i], .bitcode = bitcodes[i]},
                                  sizeof(km_subject)));
    return subjects;
}

KM_ANALYSIS_TABLE const km_subjects_table km_subjects = {open_subjects};
