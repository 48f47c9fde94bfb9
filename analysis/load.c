#include "analysis/load.h"

#include "base/system.h"

#include <dlfcn.h>

const void *km_analysis_load(const char *table, GError **error) {
    g_autofree char *path = km_resource_path("libkernelmill-analysis.so");
    void *library = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
    const void *found = library ? dlsym(library, table) : NULL;
    if (!found)
        km_fail(error, "this step needs Clang and LLVM, which did not load: %s", dlerror());
    return found;
}
