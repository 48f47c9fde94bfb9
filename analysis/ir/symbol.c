#include "analysis/ir/symbol.h"

#include <glib.h>
#include <llvm-c/Core.h>
#include <stdbool.h>
#include <string.h>

char *km_plain_name(LLVMValueRef function, const char **parameters) {
    size_t size;
    const char *symbol = LLVMGetValueName2(function, &size);
    char *name = NULL;
    size_t length = g_str_has_prefix(symbol, "_Z") ? strtoul(symbol + 2, &name, 10) : 0;
    bool mangled = length && length <= strlen(name);
    if (parameters)
        *parameters = mangled ? name + length : "";
    return mangled ? g_strndup(name, length) : g_strndup(symbol, size);
}

char *km_callee_name(LLVMValueRef instruction) {
    if (!LLVMIsACallInst(instruction))
        return g_strdup("");
    return km_plain_name(LLVMGetCalledValue(instruction), NULL);
}
