#include "harvest/program/program.h"

#include "base/compare.h"
#include "base/diagnostics.h"
#include "base/pool.h"
#include "base/words.h"
#include "formats/launch/output.h"
#include "formats/text/text.h"

#include <string.h>

enum { DEADLINE_S = 60, MOST_MEBIBYTES = 64 };
#define CLANG_BYTES (UINT64_C(4) << 30)

typedef struct {
    const km_program_request *request;
    char *main;        /* every path here is absolute */
    GStrv words;       /* the options and further sources, as the user gave them */
    GPtrArray *paths;  /* of the files beside the main one, sorted */
    GPtrArray *passed; /* the folders that a file's path enters and leaves by ".." */
    char *root;        /* the deepest folder that holds them all */
} survey;

static void clear_survey(survey *found) {
    g_free(found->main);
    g_strfreev(found->words);
    g_ptr_array_unref(found->paths);
    g_ptr_array_unref(found->passed);
    g_free(found->root);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(survey, clear_survey)

static void add_each(GStrvBuilder *words, const char *option, char **values) {
    for (char **value = values; value && *value; value++) {
        bool is_path = !*option || strchr("IL", option[1]);
        g_autofree char *full = is_path ? g_canonicalize_filename(*value, NULL) : g_strdup(*value);
        g_autofree char *word = g_strconcat(option, full, NULL);
        g_strv_builder_add(words, word);
    }
}

/* Each of -D, -I and their like becomes one word, and each path absolute. */
static GStrv gather_words(const km_program_request *request, GError **error) {
    static const char *const joined[] = {"-D", "-U", "-I", "-L", "-l", NULL};
    g_auto(GStrv) others = km_words_split(request->options, error);
    if (!others)
        return NULL;
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    add_each(words, "-D", request->macros);
    add_each(words, "-I", request->includes);
    add_each(words, "", request->sources);
    for (char **word = others; *word; word++) {
        g_autofree char *option = g_strndup(*word, 2);
        if (g_strv_contains(joined, option) && ((*word)[2] || word[1]))
            add_each(words, option, (char *[]){(*word)[2] ? *word + 2 : *++word, NULL});
        else if (**word != '-' && g_file_test(*word, G_FILE_TEST_EXISTS))
            add_each(words, "", (char *[]){*word, NULL});
        else
            g_strv_builder_add(words, *word);
    }
    add_each(words, "-l", request->libraries);
    return g_strv_builder_end(words);
}

/* Appends a rule for make that names the files which each source reads. */
static bool ask_clang(const survey *found, const char *more, GString *rules, GError **error) {
    g_autofree char *own = km_words_join((const char *const *)found->words);
    g_autofree char *options = g_strjoin(" ", own, more, NULL);
    km_build build = {.options = options};
    g_auto(GStrv) arguments = km_program_arguments(&build, false, error);
    g_auto(GStrv) others = km_program_sources(&(km_kernel){0}, &build);
    if (!arguments)
        return false;
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, KM_CLANG, "-MM", "-MT", "", found->main, NULL);
    g_strv_builder_addv(builder, (const char **)others);
    g_strv_builder_addv(builder, (const char **)arguments);
    g_auto(GStrv) command = g_strv_builder_end(builder);
    g_autofree char *output = NULL, *log = NULL;
    int status;
    if (!g_spawn_sync(NULL, command, NULL, G_SPAWN_DEFAULT, NULL, NULL, &output, &log, &status,
                      error))
        return false;
    g_string_append(rules, output);
    g_autofree char *fault = km_first_error(log, false);
    return status == 0 || km_fail(error, "%s", fault ? fault : "Clang gave no reason");
}

static GBytes *make_rules(GBytes *request G_GNUC_UNUSED, void *data, GError **error) {
    const survey *found = data;
    g_autoptr(GString) rules = g_string_new(NULL);
    bool ok = ask_clang(found, NULL, rules, error);
    for (char **more = found->request->other_options; ok && more && *more; more++)
        ok = ask_clang(found, *more, rules, error);
    return ok ? g_bytes_new(rules->str, rules->len + 1) : NULL;
}

static void note_passed(survey *found, const char *path) {
    for (const char *up = path; (up = strstr(up, "/../")); up++) {
        g_autofree char *before = g_strndup(path, (size_t)(up - path) + 1);
        g_autofree char *folder = g_canonicalize_filename(before, NULL);
        if (!g_ptr_array_find_with_equal_func(found->passed, folder, g_str_equal, NULL))
            g_ptr_array_add(found->passed, g_steal_pointer(&folder));
    }
}

static bool list_files(survey *found, GError **error) {
    g_autoptr(km_aide) aide = km_aide_new("reading its headers", make_rules, found, CLANG_BYTES);
    g_autoptr(GBytes) rules = km_aide_ask(aide, NULL, 0, DEADLINE_S, error);
    if (!rules)
        return false;
    g_autoptr(GRegex) name = g_regex_new("(?:\\\\[ #]|[^\\s\\\\])+", G_REGEX_RAW, 0, NULL);
    g_autoptr(GRegex) escape = g_regex_new("\\\\(?=[ #])|\\$(?=\\$)", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_regex_match(name, g_bytes_get_data(rules, NULL), 0, &match);
    for (; g_match_info_matches(match); g_match_info_next(match, NULL)) {
        g_autofree char *word = g_match_info_fetch(match, 0);
        g_autofree char *plain = g_regex_replace_literal(escape, word, -1, 0, "", 0, NULL);
        g_autofree char *path = g_canonicalize_filename(plain, NULL);
        note_passed(found, plain);
        if (strcmp(word, ":") != 0 && strcmp(path, found->main) != 0 &&
            !g_ptr_array_find_with_equal_func(found->paths, path, g_str_equal, NULL))
            g_ptr_array_add(found->paths, g_steal_pointer(&path));
    }
    g_ptr_array_sort(found->paths, km_compare_strings);
    return true;
}

static void widen_root(survey *found, const char *path) {
    while (!km_path_below(path, found->root)) {
        g_autofree char *deeper = found->root;
        found->root = g_path_get_dirname(deeper);
    }
}

static bool holds_a_file(const survey *found, const char *folder) {
    for (guint i = 0; i < found->paths->len; i++)
        if (km_path_below(found->paths->pdata[i], folder))
            return true;
    return false;
}

static void find_root(survey *found) {
    found->root = g_path_get_dirname(found->main);
    for (guint i = 0; i < found->paths->len; i++)
        widen_root(found, found->paths->pdata[i]);
    for (guint i = 0; i < found->passed->len; i++) {
        g_autofree char *above = g_path_get_dirname(found->passed->pdata[i]);
        widen_root(found, above);
    }
    for (char **word = found->words; *word; word++)
        if (g_str_has_prefix(*word, "-I/") && holds_a_file(found, *word + 2))
            widen_root(found, *word + 2);
}

/* With paths below the root, and without the folders outside it, which give it nothing. */
static char *options_of(const survey *found) {
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (char **word = found->words; *word; word++) {
        bool is_folder = g_str_has_prefix(*word, "-I/");
        const char *below = km_path_below(*word + (is_folder ? 2 : 0), found->root);
        if (!is_folder &&
            !g_ptr_array_find_with_equal_func(found->paths, *word, g_str_equal, NULL)) {
            g_strv_builder_add(builder, *word);
        } else if (below) {
            g_autofree char *inner = g_strconcat(is_folder ? "-I./" : "./", below, NULL);
            g_strv_builder_add(builder, inner);
        }
    }
    g_auto(GStrv) words = g_strv_builder_end(builder);
    return km_words_join((const char *const *)words);
}

/* The bytes as they are, for a string need not be UTF-8. */
static char *read_text(const survey *found, const char *path, GError **error) {
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *allowed =
        found->request->fence ? km_tree_resolve(found->request->fence, path, NULL) : g_strdup(path);
    if (!allowed) {
        km_fail(error, "%s is hidden or lies outside the given trees and include paths", name);
        return NULL;
    }
    g_autoptr(GBytes) contents = km_read_file(path, KM_LARGEST_SOURCE >> 20, error);
    km_bytes bytes = contents ? km_bytes_view(contents) : (km_bytes){0};
    if (bytes.size && memchr(bytes.data, 0, bytes.size)) {
        km_fail(error, "%s holds NUL bytes: it is binary, or text in UTF-16 and not UTF-8", name);
        return NULL;
    }
    return contents ? g_strndup(bytes.size ? bytes.data : "", bytes.size) : NULL;
}

static bool read_files(const survey *found, GByteArray *files, GError **error) {
    for (guint i = 0; i < found->paths->len; i++) {
        g_autofree char *text = read_text(found, found->paths->pdata[i], error);
        if (!text)
            return false;
        km_program_files_add(files, km_path_below(found->paths->pdata[i], found->root), text);
        if (files->len >> 20 >= MOST_MEBIBYTES)
            return km_fail(error, "its files take more than %d MiB", MOST_MEBIBYTES);
    }
    return true;
}

/* Only files are stored, so a folder that must exist and has none gets an empty one. */
static void keep_passed(const survey *found, GByteArray *files) {
    for (guint i = 0; i < found->passed->len; i++) {
        const char *folder = found->passed->pdata[i];
        g_autofree char *path = g_build_filename(folder, ".keep", NULL);
        if (!holds_a_file(found, folder) && !km_path_below(found->main, folder))
            km_program_files_add(files, km_path_below(path, found->root), "");
    }
}

static bool check_names(const km_program_request *request, GError **error) {
    const char *odd = km_is_source(request->path) ? NULL : request->path;
    for (char **source = request->sources; !odd && source && *source; source++)
        odd = km_is_source(*source) ? NULL : *source;
    return !odd ||
           km_fail_usage(error, "%s is named neither as C (.c) nor as C++ (.cpp, .cc)", odd);
}

km_program *km_program_read(const km_program_request *request, GError **error) {
    g_auto(survey) found = {.request = request,
                            .main = g_canonicalize_filename(request->path, NULL),
                            .paths = g_ptr_array_new_with_free_func(g_free),
                            .passed = g_ptr_array_new_with_free_func(g_free)};
    g_autofree char *source =
        check_names(request, error) ? read_text(&found, request->path, error) : NULL;
    found.words = source ? gather_words(request, error) : NULL;
    if (!found.words || !list_files(&found, error))
        return NULL;
    find_root(&found);
    g_autoptr(GByteArray) files = g_byte_array_new();
    g_autofree char *converted =
        g_utf8_validate(source, -1, NULL)
            ? NULL
            : g_convert(source, -1, "UTF-8", KM_ANY_BYTES, NULL, NULL, NULL);
    km_program_files_add(files, km_path_below(found.main, found.root),
                         converted ? KM_ANY_BYTES : "");
    if (!read_files(&found, files, error))
        return NULL;
    keep_passed(&found, files);
    km_kernel kernel = {.kind = KM_KIND_PROGRAM,
                        .entry = "main",
                        .source = converted ? converted : source,
                        .outcome = KM_OK,
                        .files = {files->data, files->len}};
    kernel.id = km_kernel_id(&kernel);
    g_autofree char *options = options_of(&found);
    km_build build = {.kernel = kernel.id, .options = options};
    build.id = km_build_id(&build);
    return km_program_new(&kernel, &build);
}
