#include "analysis/ir/compile.h"
#include "analysis/ir/queries.h"
#include "analysis/ir/read.h"
#include "analysis/load.h"
#include "analysis/passes.h"
#include "analysis/passes/beyond.h"
#include "analysis/passes/copy.h"
#include "analysis/passes/slices.h"
#include "formats/program/bitcode.h"

#include <llvm-c/Support.h>
#include <llvm-c/Target.h>
#include <string.h>

static LLVMTargetMachineRef machine;

static bool make_machine(const char *triple, GError **error) {
    LLVMInitializeNativeTarget();
    LLVMInitializeNativeAsmParser();
    LLVMTargetRef target;
    char *message = NULL;
    if (LLVMGetTargetFromTriple(triple, &target, &message)) {
        LLVMDisposeMessage(message);
        return km_fail(error, "the IR is for '%s', not for this machine", triple);
    }
    /* Each function names its own processor. */
    machine = LLVMCreateTargetMachine(target, triple, "", "", LLVMCodeGenLevelAggressive,
                                      LLVMRelocPIC, LLVMCodeModelDefault);
    return true;
}

static km_module *open_module(km_bytes ir, GError **error) {
    LLVMContextRef context = LLVMContextCreate();
    LLVMModuleRef module = km_read_ir(context, ir, error);
    /* As Clang does. Text cannot be parsed without them. */
    LLVMContextSetDiscardValueNames(context, true);
    return module && make_machine(LLVMGetTarget(module), error) ? module : NULL;
}

static km_step *resolve(const char *text, GError **error) {
    g_autoptr(km_step) step = km_step_parse(text, error);
    return step && (step->slice < 0 || km_slice_resolve(step, error)) ? g_steal_pointer(&step)
                                                                      : NULL;
}

static bool run_step(LLVMModuleRef module, km_step *step, GError **error) {
    LLVMValueRef entry = LLVMGetNamedFunction(module, "main");
    if (step->needs_main && (!entry || LLVMIsDeclaration(entry)))
        return km_fail(error, "it needs a whole program, and there is no main");
    if (!step->options->len)
        return km_run_passes_for(machine, module, step->pipeline, error);
    g_ptr_array_insert(step->options, 0, g_strdup("kernelmill"));
    LLVMParseCommandLineOptions((int)step->options->len, (const char *const *)step->options->pdata,
                                "");
    bool ran = km_run_passes_for(machine, module, step->pipeline, error);
    km_llvm_reset_options();
    return ran;
}

static bool run(km_module *module, const char *sequence, GError **error) {
    g_auto(GStrv) steps = km_passes_split(sequence, error);
    if (!steps)
        return false;
    for (char **text = steps; *text; text++) {
        g_autoptr(km_step) step = resolve(*text, error);
        if (!step || !run_step(module, step, error)) {
            g_prefix_error(error, "%s: ", *text);
            return false;
        }
    }
    return true;
}

static km_module_size measure(km_module *module) {
    km_module_size size = {0};
    for (LLVMValueRef f = LLVMGetFirstFunction(module); f; f = LLVMGetNextFunction(f)) {
        for (LLVMBasicBlockRef b = LLVMGetFirstBasicBlock(f); b; b = LLVMGetNextBasicBlock(b)) {
            for (LLVMValueRef at = LLVMGetFirstInstruction(b); at;
                 at = LLVMGetNextInstruction(at)) {
                uint64_t word =
                    (uint64_t)LLVMGetNumOperands(at) << 8 | LLVMGetInstructionOpcode(at);
                size.shape = (size.shape ^ size.shape >> 32 ^ word) * 0x9E3779B97F4A7C15;
                size.instructions++;
            }
        }
    }
    return size;
}

static bool awaits_inlining(LLVMModuleRef module) {
    unsigned kind = km_attribute_kind("alwaysinline");
    for (LLVMValueRef f = LLVMGetFirstFunction(module); f; f = LLVMGetNextFunction(f))
        if (LLVMGetLinkage(f) == LLVMAvailableExternallyLinkage && LLVMGetFirstUse(f) &&
            LLVMGetEnumAttributeAtIndex(f, KM_WHOLE_FUNCTION, kind))
            return true;
    return false;
}

/* The code generator drops external bodies too; see KM_DROP_EXTERNAL_BODIES. */
static GBytes *bitcode(km_module *module, GError **error) {
    if (!km_verify_ir(module, error))
        return NULL;
    if (!awaits_inlining(module))
        return km_llvm_exact_bitcode(module, error);
    LLVMModuleRef copy = km_copy_module(module);
    GBytes *made = km_run_passes_for(machine, copy, "always-inline", error)
                       ? km_llvm_exact_bitcode(copy, error)
                       : NULL;
    LLVMDisposeModule(copy);
    return made;
}

/* A command for each step, since neither options nor cached analyses outlast one. */
static char *replay(const char *sequence, GError **error) {
    g_auto(GStrv) steps = km_passes_split(sequence, error);
    if (!steps)
        return NULL;
    g_autofree char *folder = g_path_get_dirname(KM_CLANG);
    g_autoptr(GString) line = g_string_new(*steps ? NULL : "cat");
    for (char **text = steps; *text; text++) {
        g_autoptr(km_step) step = resolve(*text, error);
        if (!step)
            return NULL;
        g_string_append_printf(line, "%s%s/opt -relocation-model=pic -passes='%s'",
                               line->len ? " | " : "", folder, step->pipeline);
        for (guint i = 0; i < step->options->len; i++)
            g_string_append_printf(line, " %s", (char *)step->options->pdata[i]);
    }
    return g_string_free(g_steal_pointer(&line), false);
}

KM_ANALYSIS_TABLE const km_passes_table km_passes = {
    open_module, km_copy_module, LLVMDisposeModule, run, measure, bitcode, replay};

static GBytes *compile(const char *main_file, char **arguments, const char *recipe,
                       GError **error) {
    g_autofree char *sequence = g_strdup(recipe + strcspn(recipe, " "));
    char *options = strstr(sequence, " --");
    if (options)
        *options = '\0';
    g_autoptr(GBytes) plain = km_bitcode_of_file(NULL, main_file, arguments, error);
    if (!plain)
        return NULL;
    km_module *module =
        open_module((km_bytes){g_bytes_get_data(plain, NULL), g_bytes_get_size(plain)}, error);
    return module && run(module, sequence, error) ? bitcode(module, error) : NULL;
}

KM_ANALYSIS_TABLE const km_pass_compiler_table km_pass_compiler = {compile};
