#include "api/library/library.h"

#include <dlfcn.h>
#include <stdlib.h>

void *km_hand_over(const GError *failure, char **error) {
    if (error)
        *error = g_strdup(failure->message);
    return NULL;
}

char *km_library_folder(void) {
    static const char landmark = 0;
    Dl_info library = {0};
    dladdr(&landmark, &library);
    g_autofree char *file = library.dli_fname ? realpath(library.dli_fname, NULL) : NULL;
    return g_path_get_dirname(file ? file : "");
}
