/* Finds the built-in function that a call names. */
#include "analysis/trace/builtins.h"

#include "analysis/ir/symbol.h"

#include <stdlib.h>

km_scalar km_mangled_type(const char *parameter, unsigned *lanes) {
    static const char letters[] = "chstijlm.fd"; /* in the order of km_scalar */
    char *end;
    *lanes = 1;
    parameter += strspn(parameter, "P");
    if (g_str_has_prefix(parameter, "U3AS") && parameter[4])
        parameter += strlen("U3AS1");
    parameter += strspn(parameter, "VK");
    if (g_str_has_prefix(parameter, "Dv")) {
        *lanes = (unsigned)strtoul(parameter + 2, &end, 10);
        parameter = end + strspn(end, "_");
    }
    if (g_str_has_prefix(parameter, "Dh"))
        return KM_F16;
    const char *letter = *parameter ? strchr(letters, *parameter) : NULL;
    return letter ? (km_scalar)(letter - letters) : KM_I32;
}

km_rounding km_call_rounding(const km_call *call, km_rounding otherwise) {
    static const char *const endings[] = {"_rte", "_rtz", "_rtp", "_rtn"};
    for (unsigned i = 0; i < G_N_ELEMENTS(endings); i++)
        if (g_str_has_suffix(call->name, endings[i]))
            return (km_rounding)i;
    return otherwise;
}

static bool is_ignored(const char *name) {
    static const char *const names[] = {
        "printf",          "prefetch",    "mem_fence", "read_mem_fence",
        "write_mem_fence", "llvm.assume", NULL};
    return g_strv_contains(names, name) || g_str_has_prefix(name, "llvm.lifetime.") ||
           g_str_has_prefix(name, "llvm.experimental.noalias.");
}

static void read_arguments(km_call *call) {
    unsigned lanes;
    km_scalar first = km_mangled_type(call->parameters, &lanes);
    bool is_signed = km_scalar_is_real(first) || km_integer_is_signed(first);
    for (unsigned i = 0; i < call->count; i++) {
        LLVMValueRef argument = LLVMGetOperand(call->instruction, i);
        call->arguments[i] = km_lanes_of(call->decoder, argument);
        call->types[i] = km_scalar_of(call->decoder, LLVMTypeOf(argument), is_signed);
    }
    if (call->result.count)
        call->result_type = km_scalar_of(call->decoder, LLVMTypeOf(call->instruction), is_signed);
}

static bool decode_from(const km_builtin *table, km_call *call) {
    for (call->builtin = table; call->builtin->name; call->builtin++) {
        const char *name = call->builtin->name;
        size_t length = strcspn(name, "*");
        if (strncmp(name, call->name, name[length] ? length : length + 1) != 0)
            continue;
        call->suffix = call->name + length;
        return call->builtin->decode(call);
    }
    return false;
}

/* C's library has one function for each type, and OpenCL C has one of the same name for all. */
static void decode_c_call(km_call *call, char *name, bool is_plain) {
    if (call->count <= KM_MOST_ARGUMENTS)
        read_arguments(call);
    if (call->decoder->refusal || decode_from(km_c_builtins, call))
        return;
    bool is_math = call->count && km_scalar_is_real(call->types[0]);
    if (is_plain && call->types[0] == KM_F32 && g_str_has_suffix(name, "f"))
        name[strlen(name) - 1] = '\0';
    if (!(is_plain
              ? is_math && decode_from(km_arithmetic_builtins, call)
              : decode_from(km_memory_builtins, call) || decode_from(km_arithmetic_builtins, call)))
        km_refuse(call->decoder, "it calls %s, which the tracer cannot follow", name);
}

km_lanes km_decode_call(km_decoder *decoder, LLVMValueRef instruction) {
    km_call call = {decoder, instruction, .count = LLVMGetNumArgOperands(instruction),
                    .result.count = km_layout_of(decoder, LLVMTypeOf(instruction)).count};
    LLVMValueRef callee = LLVMGetCalledValue(instruction);
    if (!LLVMIsAFunction(callee)) {
        km_refuse(decoder, "inline assembly and calls through pointers are not supported");
        return call.result;
    }
    g_autofree char *name = km_plain_name(callee, &call.parameters);
    call.name = name;
    if (!LLVMIsDeclaration(callee)) {
        km_refuse(decoder, "%s is recursive, or is called with the wrong types", name);
        return call.result;
    }
    if (is_ignored(name))
        return call.result;
    if (decoder->kernel->arrays) {
        decode_c_call(&call, name, !*call.parameters && !LLVMGetIntrinsicID(callee));
        return call.result;
    }
    bool known = call.count <= KM_MOST_ARGUMENTS &&
                 (*call.parameters || LLVMGetIntrinsicID(callee) || g_str_has_prefix(name, "__"));
    if (known)
        read_arguments(&call);
    if (!known || (!decoder->refusal && !decode_from(km_memory_builtins, &call) &&
                   !decode_from(km_arithmetic_builtins, &call)))
        km_refuse(decoder, "the function %s is neither defined nor part of OpenCL C 1.2", name);
    return call.result;
}
