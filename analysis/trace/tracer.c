#include "analysis/load.h"
#include "analysis/trace/code.h"

#include <llvm-c/Core.h>

static void clear_variable(void *element) {
    km_variable *variable = element;
    g_free(variable->name);
    g_free(variable->contents);
}

static void unload(km_traced_kernel *kernel) {
    if (!kernel)
        return;
    g_array_unref(kernel->code);
    g_array_unref(kernel->registers);
    g_array_unref(kernel->variables);
    g_array_unref(kernel->parameters);
    g_array_unref(kernel->live);
    g_ptr_array_unref(kernel->chunks);
    LLVMContextDispose(kernel->context);
    g_free(kernel);
}

static km_traced_kernel *load(const char *source, const char *options, const char *entry,
                              km_outcome *outcome, GError **error) {
    km_traced_kernel *kernel = g_new(km_traced_kernel, 1);
    *kernel = (km_traced_kernel){
        .context = LLVMContextCreate(),
        .code = g_array_new(false, true, sizeof(km_instruction)),
        .registers = g_array_new(false, true, sizeof(km_value)),
        .variables = g_array_new(false, true, sizeof(km_variable)),
        .parameters = g_array_new(false, true, sizeof(km_traced_parameter)),
        .live = g_array_new(false, true, sizeof(km_register)),
        .chunks = g_ptr_array_new_with_free_func(g_free),
    };
    g_array_set_clear_func(kernel->variables, clear_variable);
    if (!km_trace_prepare(kernel, source, options, entry, error))
        *outcome = KM_BUILD_FAILED;
    else
        *outcome = km_trace_decode(kernel, error) ? KM_OK : KM_UNSUPPORTED;
    if (*outcome == KM_OK)
        return kernel;
    unload(kernel);
    return NULL;
}

static void release(km_trace *trace) {
    if (!trace)
        return;
    g_free(trace->reason);
    g_free(trace->allocations);
    g_free(trace->local_extents);
    g_bytes_unref(trace->digest);
    g_free(trace);
}

LLVMValueRef km_traced_function(const km_traced_kernel *kernel) {
    return kernel->function;
}

KM_ANALYSIS_TABLE const km_tracer km_tracer_table = {load, unload, km_trace_run, release};
