#include "formats/program/program.h"

#include "base/words.h"
#include "formats/program/passes.h"
#include "formats/variant.h"

#include <string.h>

#define OPTIONS_MARK " -- "

/* Old C and C++ are let through. None of these changes the code that is made. */
#define LENIENCY                                                                                   \
    "-w -Wno-implicit-int -Wno-implicit-function-declaration -Wno-int-conversion "                 \
    "-Wno-incompatible-pointer-types -Wno-return-mismatch -Wno-register -fno-crash-diagnostics"

km_program *km_program_new(const km_kernel *kernel, const km_build *build) {
    km_program *program = g_new(km_program, 1);
    program->rows = km_batch_new();
    program->kernel = km_batch_add(program->rows, &km_kernels, kernel);
    program->build = km_batch_add(program->rows, &km_builds, build);
    return program;
}

void km_program_free(km_program *program) {
    if (!program)
        return;
    km_batch_free(program->rows);
    g_free(program);
}

static const km_build *add_build(km_program *program, km_build build) {
    build.kernel = program->kernel->id;
    build.id = km_build_id(&build);
    return km_batch_add(program->rows, &km_builds, &build);
}

static bool is_converted(const km_kernel *kernel) {
    const char *name = km_program_main_file(kernel);
    return name && strlen(name) + 1 < kernel->files.size && name[strlen(name) + 1];
}

char *km_program_text(const km_kernel *kernel, const km_build *build) {
    const char *source = km_build_source(build, kernel);
    char *bytes = is_converted(kernel)
                      ? g_convert(source, -1, KM_ANY_BYTES, "UTF-8", NULL, NULL, NULL)
                      : NULL;
    return bytes ? bytes : g_strdup(source);
}

const km_build *km_program_variant(km_program *program, const char *recipe, const char *source,
                                   km_bytes object) {
    g_autofree char *converted =
        source && is_converted(program->kernel)
            ? g_convert(source, -1, "UTF-8", KM_ANY_BYTES, NULL, NULL, NULL)
            : NULL;
    return add_build(program, (km_build){.recipe = recipe,
                                         .options = program->build->options,
                                         .source = converted ? converted : source,
                                         .binary = object});
}

const km_build *km_program_with_options(km_program *program, const km_build *build,
                                        const char *options) {
    g_autofree char *all = g_strjoin(" ", build->options, options, NULL);
    km_build other = *build;
    other.options = g_strstrip(all);
    other.binary = (km_bytes){0};
    return add_build(program, other);
}

void km_program_files_add(GByteArray *files, const char *name, const char *text) {
    g_byte_array_append(files, (const guint8 *)name, (guint)strlen(name) + 1);
    g_byte_array_append(files, (const guint8 *)text, (guint)strlen(text) + 1);
}

const char *km_program_main_file(const km_kernel *kernel) {
    const char *files = kernel->files.data;
    return kernel->files.size && !files[kernel->files.size - 1] ? files : NULL;
}

static bool is_inner_path(const char *name) {
    g_autofree char *framed = g_strconcat("/", name, "/", NULL);
    return !strstr(framed, "//") && !strstr(framed, "/../");
}

bool km_write_inner_file(const char *folder, const char *name, km_bytes contents, GError **error) {
    if (!is_inner_path(name))
        return km_fail(error, "the file name '%s' leads out of the program's folder", name);
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autofree char *parent = g_path_get_dirname(path);
    g_mkdir_with_parents(parent, 0700);
    return g_file_set_contents_full(path, contents.size ? contents.data : "", (gssize)contents.size,
                                    G_FILE_SET_CONTENTS_NONE, 0600, error);
}

bool km_is_cxx_source(const char *path) {
    static const char *const endings[] = {".cc", ".cpp", ".cxx", ".c++", ".C", NULL};
    const char *ending = strrchr(path, '.');
    return ending && g_strv_contains(endings, ending);
}

bool km_is_source(const char *path) {
    return g_str_has_suffix(path, ".c") || km_is_cxx_source(path);
}

bool km_program_unpack(const km_kernel *kernel, const km_build *build, const char *folder,
                       GError **error) {
    const char *first = km_program_main_file(kernel);
    if (!first)
        return km_fail(error, "the kernel is no whole program");
    g_autofree char *own = km_program_text(kernel, build);
    for (const char *name = first, *end = first + kernel->files.size; name < end;) {
        const char *stored = name + strlen(name) + 1;
        if (stored == end)
            return km_fail(error, "the program's file %s has no text", name);
        const char *text = name == first ? own : stored;
        if (!km_write_inner_file(folder, name, (km_bytes){text, strlen(text)}, error))
            return false;
        name = stored + strlen(stored) + 1;
    }
    return true;
}

GStrv km_program_unpack_headers(const km_kernel *kernel, const char *options, const char *folder) {
    if (!km_program_unpack(kernel, &(km_build){.source = ""}, folder, NULL))
        return NULL;
    g_autoptr(GStrvBuilder) folders = g_strv_builder_new();
    g_autofree char *beside = g_path_get_dirname(km_program_main_file(kernel));
    g_autofree char *first = g_build_filename(folder, beside, NULL);
    g_strv_builder_add(folders, first);
    g_auto(GStrv) words = km_words_split(options, NULL);
    for (char **word = words; word && *word; word++) {
        if (!g_str_has_prefix(*word, "-I./") || strstr(*word, "/.."))
            continue;
        g_autofree char *inner = g_build_filename(folder, *word + strlen("-I"), NULL);
        g_strv_builder_add(folders, inner);
    }
    return g_strv_builder_end(folders);
}

static bool is_source_word(char **word, char **first) {
    return **word != '-' && km_is_source(*word) &&
           (word == first || strcmp(word[-1], "-include") != 0);
}

static bool is_for_linker(const char *word) {
    return g_regex_match_simple("^(-[lL]|-Wl,|-static|[^-].*\\.(a|o|so[.0-9]*)$)", word,
                                G_REGEX_RAW, 0);
}

GStrv km_program_arguments(const km_build *build, bool linking, GError **error) {
    const char *own = build->recipe ? strstr(build->recipe, OPTIONS_MARK) : NULL;
    g_autofree char *line = g_strjoin(" ", KM_PROGRAM_OPTIONS " " LENIENCY, build->options,
                                      own ? own + strlen(OPTIONS_MARK) : NULL, NULL);
    g_auto(GStrv) words = km_words_split(line, error);
    if (!words)
        return NULL;
    g_autoptr(GStrvBuilder) kept = g_strv_builder_new();
    for (char **word = words; *word; word++)
        if (!is_source_word(word, words) && (linking || !is_for_linker(*word)))
            g_strv_builder_add(kept, *word);
    return g_strv_builder_end(kept);
}

unsigned km_harmless_words(char *const *words) {
    if (g_regex_match_simple("^-([DUI]|i(nclude|quote|system))$", *words, G_REGEX_RAW, 0))
        return words[1] && *words[1] != '@' ? 2 : 0;
    return (unsigned)g_regex_match_simple(
        "^-([DUIO].*|std=.*|ansi|g[0-3]?|w|W[\\w=+-]+|pthread|m(?!llvm)[\\w=.+-]+|f[a-z0-9-]+|"
        "ffp-contract=\\w+)$",
        *words, G_REGEX_RAW | G_REGEX_DOTALL, 0);
}

GStrv km_program_sources(const km_kernel *kernel, const km_build *build) {
    g_autoptr(GStrvBuilder) sources = g_strv_builder_new();
    const char *first = km_program_main_file(kernel);
    if (first) {
        g_autofree char *no_option = g_strconcat(strchr("-@", *first) ? "./" : "", first, NULL);
        g_strv_builder_add(sources, no_option);
    }
    g_auto(GStrv) words = km_words_split(build->options, NULL);
    for (char **word = words; word && *word; word++)
        if (is_source_word(word, words))
            g_strv_builder_add(sources, *word);
    return g_strv_builder_end(sources);
}

km_id km_program_work(const km_build *build) {
    const char *recipe = build->recipe ? build->recipe : "";
    const char *steps =
        g_str_has_prefix(recipe, KM_PASSES_RECIPE " ") ? recipe : strstr(recipe, OPTIONS_MARK);
    return km_id_of(km_hex(km_build_stem(build)).text, build->source ? build->source : "",
                    steps ? steps : "",
                    km_hex(km_id_of_bytes(build->binary.data, build->binary.size)).text, NULL);
}

bool km_program_uses_threads(const km_build *build) {
    g_auto(GStrv) words = km_program_arguments(build, true, NULL);
    for (char **word = words; word && *word; word++)
        if (strcmp(*word, "-fopenmp") == 0 || g_str_has_prefix(*word, "-fopenmp=") ||
            strcmp(*word, "-lgomp") == 0 || strcmp(*word, "-lomp") == 0)
            return true;
    return false;
}

bool km_device_runs_programs(const km_device *device) {
    return device->driver && g_str_has_prefix(device->driver, KM_PROGRAM_DRIVER " ");
}

char *km_recipe_name(const char *recipe) {
    const char *mark = strstr(recipe, OPTIONS_MARK);
    return mark ? g_strndup(recipe, (size_t)(mark - recipe)) : g_strdup(recipe);
}
