#include "tests/fuzz/targets.h"

#include "base/system.h"

#include <stdlib.h>
#include <string.h>

const km_fuzz_target *km_fuzz_find(const char *name) {
    const km_fuzz_target *const tables[] = {km_fuzz_source_targets, km_fuzz_text_targets,
                                            km_fuzz_stored_targets, km_fuzz_column_targets};
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        for (const km_fuzz_target *target = tables[i]; target->name; target++)
            if (g_strcmp0(name, target->name) == 0)
                return target;
    return NULL;
}

void km_fuzz_run(const km_fuzz_target *target, km_bytes bytes) {
    /* GLib's complaints about its arguments are findings too. */
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
    g_autofree char *raw = bytes.size ? g_strndup(bytes.data, bytes.size) : g_strdup("");
    g_autofree char *text = g_utf8_make_valid(raw, -1);
    target->run((km_fuzz_input){bytes, text});
}

static char *folder;

static void remove_folder(void) {
    km_remove_tree(folder);
}

const char *km_fuzz_folder(void) {
    if (!folder) {
        g_autofree char *made = g_dir_make_tmp("kernelmill-fuzz-XXXXXX", NULL);
        folder = realpath(made, NULL);
        (void)atexit(remove_folder);
    }
    return folder;
}

char *km_fuzz_file(const char *name, const void *data, size_t size) {
    char *path = g_build_filename(km_fuzz_folder(), name, NULL);
    g_assert_true(g_file_set_contents_full(path, size ? data : "", (gssize)size,
                                           G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    return path;
}
