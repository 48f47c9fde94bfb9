#include "base/scratch.h"

#include "base/system.h"

km_scratch *km_scratch_new(GError **error) {
    return g_dir_make_tmp("kernelmill-XXXXXX", error);
}

void km_scratch_free(km_scratch *folder) {
    if (folder)
        km_remove_tree(folder);
    g_free(folder);
}
