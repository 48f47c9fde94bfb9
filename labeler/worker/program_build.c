#include "labeler/worker/program_build.h"

#include "analysis/load.h"
#include "analysis/passes.h"
#include "base/diagnostics.h"
#include "base/pool.h"
#include "base/scratch.h"
#include "base/system.h"
#include "formats/launch/output.h"
#include "formats/program/program.h"
#include "formats/text/text.h"
#include "labeler/worker/process.h"

#include <string.h>
#include <unistd.h>

enum { MOST_RESULT_MEBIBYTES = 64 };

/* A name that no program's own file is likely to begin with. */
#define OWN ".kernelmill-"

typedef struct {
    km_kernel kernel;
    km_build build;
    GStrv sources;
    const char *folder;
    double deadline;
    GBytes *bitcode; /* that a sequence of passes made */
} job;

/* The last program's further sources, which are the same for all its variants. */
static struct {
    km_id program;
    GPtrArray *objects;
} kept;

static bool fail_from_log(GBytes *log, GError **error) {
    km_bytes bytes = km_bytes_view(log);
    g_autofree char *text = g_strndup(bytes.size ? bytes.data : "", bytes.size);
    g_autofree char *line = km_first_error(text, true);
    return km_fail_as(error, KM_BUILD_FAILED, "%s", line ? line : "Clang gave no reason");
}

static GBytes *read_result(const char *folder, GError **error) {
    g_autofree char *path = g_build_filename(folder, OWN "result", NULL);
    g_autoptr(GError) why = NULL;
    GBytes *result = km_read_file(path, MOST_RESULT_MEBIBYTES, &why);
    if (!result)
        (void)km_fail_as(error, KM_BUILD_FAILED, "Clang made no file of at most %d MiB",
                         MOST_RESULT_MEBIBYTES);
    return result;
}

/* What Clang makes of `words`, with a build's arguments. */
static GBytes *run_clang(const job *work, const km_build *build, const char **words, bool linking,
                         GError **error) {
    g_auto(GStrv) arguments = km_program_arguments(build, linking, NULL);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, KM_CLANG, "-o", OWN "result", NULL);
    g_strv_builder_addv(builder, words);
    g_strv_builder_addv(builder, (const char **)arguments);
    for (char **source = work->sources; linking && *source; source++)
        if (km_is_cxx_source(*source))
            g_strv_builder_add(builder, "-lstdc++");
    g_strv_builder_add(builder, linking ? "-lm" : "-c");
    g_auto(GStrv) command = g_strv_builder_end(builder);
    /* __DATE__ and __TIME__ would make every build another program. */
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "SOURCE_DATE_EPOCH", "0", true);
    environment = g_environ_setenv(environment, "TMPDIR", work->folder, true);
    km_process clang = {KM_CLANG,    work->folder, command,
                        environment, STDIN_FILENO, work->deadline - km_now()};
    g_auto(km_process_end) end = {0};
    return km_process_run(&clang, &end, error) &&
                   (end.status == 0 || fail_from_log(end.errors, error))
               ? read_result(work->folder, error)
               : NULL;
}

static bool compile_others(const job *work, GError **error) {
    km_bytes files = work->kernel.files;
    km_id program =
        km_id_of(km_hex(km_id_of_bytes(files.data, files.size)).text, work->build.options, NULL);
    if (km_id_same(program, kept.program))
        return true;
    g_autoptr(GPtrArray) objects = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    for (char **source = work->sources + 1; *source; source++) {
        GBytes *object = run_clang(work, &(km_build){.options = work->build.options},
                                   (const char *[]){*source, NULL}, false, error);
        if (!object)
            return false;
        g_ptr_array_add(objects, object);
    }
    g_clear_pointer(&kept.objects, g_ptr_array_unref);
    kept.objects = g_steal_pointer(&objects);
    kept.program = program;
    return true;
}

static GBytes *run_passes(GBytes *request G_GNUC_UNUSED, void *data, GError **error) {
    const job *work = data;
    g_auto(GStrv) arguments = km_program_arguments(&work->build, false, NULL);
    g_autofree char *recipe = km_recipe_name(work->build.recipe);
    const km_pass_compiler_table *passes =
        chdir(work->folder) == 0 || km_fail_errno(error, "the program's folder is gone")
            ? km_analysis_load("km_pass_compiler", error)
            : NULL;
    return passes ? passes->object(*work->sources, arguments, recipe, error) : NULL;
}

/* LLVM is loaded in a child, which a pass may take down. */
static bool follow_recipe(job *work, GError **error) {
    if (work->build.binary.size || !g_str_has_prefix(work->build.recipe, KM_PASSES_RECIPE " "))
        return true;
    g_autoptr(km_aide) aide = km_aide_new("the passes", run_passes, work, 0);
    g_autoptr(GError) why = NULL;
    work->bitcode = km_aide_ask(aide, NULL, 0, work->deadline - km_now(), &why);
    if (!work->bitcode)
        return km_fail_as(error, KM_BUILD_FAILED, "%s", why->message);
    work->build.binary = km_bytes_view(work->bitcode);
    return true;
}

static bool add_file(const job *work, GStrvBuilder *words, const char *name, km_bytes contents,
                     GError **error) {
    g_strv_builder_add(words, name);
    return km_write_inner_file(work->folder, name, contents, error);
}

/* The executable has neither symbols nor an id, so that names and line numbers leave no trace. */
static GBytes *link_program(const job *work, GError **error) {
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add(builder, "-Wl,-s,--build-id=none");
    km_bytes code = work->build.binary;
    bool is_bitcode = code.size >= 2 && memcmp(code.data, "BC", 2) == 0;
    if (is_bitcode)
        g_strv_builder_add_many(builder, "-Xclang", "-disable-llvm-passes", NULL);
    if (!code.size)
        g_strv_builder_add(builder, *work->sources);
    else if (!add_file(work, builder, is_bitcode ? OWN "main.bc" : OWN "main.o", code, error))
        return NULL;
    for (guint i = 0; i < kept.objects->len; i++) {
        g_autofree char *name = g_strdup_printf(OWN "%u.o", i);
        if (!add_file(work, builder, name, km_bytes_view(kept.objects->pdata[i]), error))
            return NULL;
    }
    g_auto(GStrv) words = g_strv_builder_end(builder);
    return run_clang(work, &work->build, (const char **)words, true, error);
}

static bool unpack(const job *work, GError **error) {
    g_autoptr(GError) why = NULL;
    g_auto(GStrv) arguments = km_program_arguments(&work->build, true, &why);
    return (arguments && km_program_unpack(&work->kernel, &work->build, work->folder, &why)) ||
           km_fail_as(error, KM_BUILD_FAILED, "%s", why->message);
}

GBytes *km_program_build(const km_code *code, double limit_s, GError **error) {
    g_autoptr(km_scratch) folder = km_scratch_new(error);
    if (!folder)
        return NULL;
    job work = {.kernel = {.source = code->source, .files = km_bytes_view(code->files)},
                .build = {.recipe = code->recipe,
                          .options = code->options,
                          .binary = code->binary ? km_bytes_view(code->binary) : (km_bytes){0}},
                .folder = folder,
                .deadline = km_now() + limit_s};
    g_auto(GStrv) sources = work.sources = km_program_sources(&work.kernel, &work.build);
    GBytes *executable =
        unpack(&work, error) && compile_others(&work, error) && follow_recipe(&work, error)
            ? link_program(&work, error)
            : NULL;
    g_bytes_unref(work.bitcode);
    return executable;
}
