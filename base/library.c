#include "base/library.h"

#include <dlfcn.h>
#include <string.h>

bool km_library_load(const char *soname, const char *purpose, const km_symbol *symbols,
                     size_t count, GError **error) {
    void *library = dlopen(soname, RTLD_LAZY | RTLD_LOCAL);
    for (size_t i = 0; i < count; i++) {
        void *found = library ? dlsym(library, symbols[i].name) : NULL;
        if (!found)
            return km_fail(error, "%s needs %s, which did not load: %s", purpose, soname,
                           dlerror());
        memcpy(symbols[i].address, (const void *)&found, sizeof found);
    }
    return true;
}
