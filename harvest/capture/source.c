/* Puts a program's source together from the units that the layer copied. */
#include "harvest/source.h"
#include "harvest/capture/rows.h"
#include "harvest/options.h"

#include <string.h>

typedef struct {
    GString *text, *options;
    char *folder;
    bool linked;
} program_source;

static char *read_part(const char *unit, const char *name, GError **error) {
    g_autofree char *path = g_build_filename(unit, name, NULL);
    char *text = NULL;
    g_file_get_contents(path, &text, NULL, error);
    return text;
}

static void add_option(program_source *source, const char *flag, const char *value) {
    g_autofree char *word = g_strconcat(flag, value, NULL);
    g_autofree char *quoted = g_shell_quote(word);
    g_string_append_printf(source->options, " %s", strpbrk(word, " \t\n'\"\\#") ? quoted : word);
}

static void add_copy_of(program_source *source, const char *unit, const char *path) {
    g_autofree char *copy = g_build_filename(unit, "tree", path, NULL);
    g_mkdir_with_parents(copy, 0700);
    add_option(source, "-I", copy);
}

/* Linked units become one text, so each has its options' macros written above it. */
static void add_macro(program_source *source, const char *definition) {
    if (!source->linked) {
        add_option(source, "-D", definition);
        return;
    }
    g_auto(GStrv) sides = g_strsplit(definition, "=", 2);
    if (sides[0])
        g_string_append_printf(source->text, "#define %s %s\n", sides[0],
                               sides[1] ? sides[1] : "1");
}

static void add_options(program_source *source, const char *unit, char **words,
                        const char *folder) {
    g_autofree char *headers = g_build_filename(unit, "headers", NULL);
    if (g_file_test(headers, G_FILE_TEST_IS_DIR))
        add_option(source, "-I", headers);

    g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(g_free);
    for (char **word = words; *word; word++) {
        const char *path = km_option_take(&word, "-I");
        const char *macro = path ? NULL : km_option_take(&word, "-D");
        if (path)
            g_ptr_array_add(folders, g_canonicalize_filename(path, folder));
        else if (macro)
            add_macro(source, macro);
        else
            add_option(source, "", *word);
    }
    g_ptr_array_add(folders, g_strdup(folder));
    /* The copies made at the build come first. The folders serve includes that a macro names. */
    for (guint i = 0; i < folders->len; i++)
        add_copy_of(source, unit, folders->pdata[i]);
    for (guint i = 0; i < folders->len; i++)
        add_option(source, "-I", folders->pdata[i]);
    /* Lets "../x.h" reach any copy. */
    add_copy_of(source, unit, "/");
}

/* Keeps the macros of the text from `start` on out of the next unit. */
static void undefine_macros(GString *text, size_t start) {
    g_autoptr(GRegex) directive = g_regex_new("^[ \\t]*#[ \\t]*define[ \\t]+(\\w+)",
                                              G_REGEX_RAW | G_REGEX_MULTILINE, 0, NULL);
    g_autofree char *unit = g_strdup(text->str + start);
    g_autoptr(GMatchInfo) match = NULL;
    g_string_append_c(text, '\n');
    for (g_regex_match(directive, unit, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *name = g_match_info_fetch(match, 1);
        g_string_append_printf(text, "#undef %s\n", name);
    }
}

static bool add_unit(program_source *source, const char *unit, GError **error) {
    g_autofree char *text = read_part(unit, "text", error);
    g_autofree char *options = text ? read_part(unit, "options", error) : NULL;
    g_auto(GStrv) words = options ? km_words_split(options, error) : NULL;
    g_autofree char *folder = words ? read_part(unit, "folder", error) : NULL;
    if (!folder)
        return false;
    size_t start = source->text->len;
    add_options(source, unit, words, folder);
    g_string_append(source->text, text);
    if (source->linked)
        undefine_macros(source->text, start);
    if (!source->folder)
        source->folder = g_build_filename(unit, "tree", folder, NULL);
    return true;
}

bool km_capture_harvest(const char *spool, const km_capture_record *record, const km_origin *origin,
                        km_batch *into, GError **error) {
    g_auto(GStrv) units = g_strsplit(record->units, " ", -1);
    if (!units[0])
        return km_fail(error, "it came from a binary or an intermediate form whose source this run "
                              "did not build; if the program caches binaries, clear its cache");
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GString) options = g_string_new(NULL);
    program_source source = {text, options, NULL, units[1] != NULL};
    bool ok = true;
    for (char **id = units; ok && *id; id++) {
        g_autofree char *unit = g_strconcat(spool, "/unit-", *id, NULL);
        ok = add_unit(&source, unit, error);
    }
    g_autofree char *folder = source.folder;
    return ok && km_harvest_source(&(km_source){text->str, options->str, folder, record->entry,
                                                *origin, KM_KIND_OPENCL},
                                   into, error);
}
