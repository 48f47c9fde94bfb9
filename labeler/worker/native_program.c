#include "labeler/worker/native_program.h"

#include "base/diagnostics.h"
#include "base/scratch.h"
#include "base/system.h"
#include "base/words.h"
#include "formats/c/dialect.h"
#include "labeler/native.h"

#include <dlfcn.h>
#include <math.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct {
    km_id id;
    GBytes *binary;
    double compile_s;
    int file; /* stays open, since the loader knows a library by its path */
    void *library;
} program;

static program kept[KM_WORKER_PROGRAMS];
static size_t oldest;

/* OpenMP's functions are left to the library that the worker has loaded. */
static GStrv compiler_command(const km_code *code, const char *input, const char *output) {
    g_autofree char *line = g_strdup_printf(
        KM_CLANG " " KM_C_OPTIONS " -fopenmp -O3 -march=%s -fgnu89-inline -fPIC -shared"
                 " -nostdlib -Wl,-Bsymbolic,-s,-z,noseparate-code -fno-crash-diagnostics %s %s -o "
                 "%s -lm -lc",
        km_native_target(), code->options, input, output);
    return km_words_split(line, NULL);
}

static GBytes *run_compiler(const km_code *code, const char *folder, GError **error) {
    g_autofree char *input = g_build_filename(folder, "kernel.c", NULL);
    g_autofree char *output = g_build_filename(folder, "kernel.so", NULL);
    g_auto(GStrv) command = compiler_command(code, "kernel.c", "kernel.so");
    g_autofree char *log = NULL;
    char *binary;
    size_t size;
    int status = -1;
    if (!g_file_set_contents_full(input, code->source, -1, G_FILE_SET_CONTENTS_NONE, 0600, error) ||
        (command && !g_spawn_sync(folder, command, NULL, G_SPAWN_STDOUT_TO_DEV_NULL, NULL, NULL,
                                  NULL, &log, &status, error)))
        return NULL;
    if (status == 0 && g_file_get_contents(output, &binary, &size, NULL))
        return g_bytes_new_take(binary, size);
    g_autofree char *first = km_first_error(log, false);
    (void)km_fail_as(error, KM_BUILD_FAILED, "%s", first ? first : "Clang gave no reason");
    return NULL;
}

static GBytes *compile(const km_code *code, GError **error) {
    g_autoptr(km_scratch) folder = km_scratch_new(error);
    return folder ? run_compiler(code, folder, error) : NULL;
}

static void forget(program *old) {
    if (!old->binary)
        return;
    if (old->library)
        dlclose(old->library);
    close(old->file);
    g_bytes_unref(old->binary);
    *old = (program){0};
}

static bool load(const km_code *code, program *made, GError **error) {
    double began = km_now();
    made->binary = code->binary ? g_bytes_ref(code->binary) : compile(code, error);
    made->compile_s = code->binary ? NAN : km_now() - began;
    if (!made->binary)
        return false;
    size_t size;
    const void *bytes = g_bytes_get_data(made->binary, &size);
    made->file = memfd_create("kernel", MFD_CLOEXEC);
    if (write(made->file, bytes, size) != (ssize_t)size)
        return km_fail_errno(error, "cannot hand the code to the loader");
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", made->file);
    made->library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (made->library)
        return true;
    const char *reason = dlerror();
    return km_fail_as(error, KM_BUILD_FAILED, "%s",
                      reason + (g_str_has_prefix(reason, path) ? strlen(path) + strlen(": ") : 0));
}

km_native_entry km_native_load(const km_code *code, km_prepared *prepared, GError **error) {
    program wanted = {.id = km_id_of(code->source, code->options, NULL)};
    for (size_t i = 0; i < KM_WORKER_PROGRAMS; i++)
        if (km_id_same(kept[i].id, wanted.id))
            wanted = kept[i];
    if (!wanted.library) {
        if (!load(code, &wanted, error)) {
            forget(&wanted);
            return NULL;
        }
        forget(&kept[oldest]);
        kept[oldest] = wanted;
        oldest = (oldest + 1) % KM_WORKER_PROGRAMS;
    }
    *prepared =
        (km_prepared){.compile_s = wanted.compile_s, .binary = code->binary ? NULL : wanted.binary};
    km_native_entry entry = (km_native_entry)dlsym(wanted.library, code->entry);
    if (!entry)
        (void)km_fail_as(error, KM_BUILD_FAILED, "the code has no function %s", code->entry);
    return entry;
}
