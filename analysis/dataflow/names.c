#include "analysis/dataflow/names.h"

#include <string.h>

static bool needs_quotes(const char *name, size_t length) {
    return g_ascii_isdigit(*name) ||
           strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-._") < length;
}

/* What has no name takes the next number. */
static void add_name(GHashTable *names, LLVMValueRef value, char sign, unsigned *unnamed) {
    size_t length;
    const char *name = LLVMGetValueName2(value, &length);
    GString *text = g_string_append_c(g_string_sized_new(length + 1), sign);
    if (!length) {
        g_string_append_printf(text, "%u", (*unnamed)++);
    } else if (!needs_quotes(name, length)) {
        g_string_append(text, name);
    } else {
        g_string_append_c(text, '"');
        for (const char *at = name; at < name + length; at++)
            if (g_ascii_isprint(*at) && *at != '"' && *at != '\\')
                g_string_append_c(text, *at);
            else if (*at == '\\')
                g_string_append(text, "\\\\");
            else
                g_string_append_printf(text, "\\%02X", (unsigned char)*at);
        g_string_append_c(text, '"');
    }
    g_hash_table_insert(names, value, g_string_free(text, false));
}

static void add_function(GHashTable *names, const km_flat_function *function) {
    unsigned unnamed = 0;
    for (uint32_t i = function->instruction_count; i < function->value_count; i++) {
        const km_flat_value *value = &function->values[i];
        if (value->is_variable) {
            add_name(names, value->source, '%', &unnamed);
        } else if (!value->is_literal && !g_hash_table_contains(names, value->source)) {
            char *text = LLVMPrintValueToString(value->source);
            g_hash_table_insert(names, value->source, g_strdup(text));
            LLVMDisposeMessage(text);
        }
    }
    for (const km_flat_block *block = function->blocks;
         block < function->blocks + function->block_count; block++) {
        add_name(names, LLVMBasicBlockAsValue(block->source), '%', &unnamed);
        for (uint32_t i = block->first; i < block->end; i++)
            if (function->values[i].is_variable)
                add_name(names, function->values[i].source, '%', &unnamed);
    }
}

GHashTable *km_names_new(const km_flat_module *flat) {
    GHashTable *names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    LLVMModuleRef module = flat->source;
    unsigned unnamed = 0;
    for (LLVMValueRef at = LLVMGetFirstGlobal(module); at; at = LLVMGetNextGlobal(at))
        add_name(names, at, '@', &unnamed);
    for (LLVMValueRef at = LLVMGetFirstGlobalAlias(module); at; at = LLVMGetNextGlobalAlias(at))
        add_name(names, at, '@', &unnamed);
    for (LLVMValueRef at = LLVMGetFirstGlobalIFunc(module); at; at = LLVMGetNextGlobalIFunc(at))
        add_name(names, at, '@', &unnamed);
    for (LLVMValueRef at = LLVMGetFirstFunction(module); at; at = LLVMGetNextFunction(at))
        add_name(names, at, '@', &unnamed);
    for (size_t i = 0; i < flat->function_count; i++)
        add_function(names, &flat->functions[i]);
    return names;
}
