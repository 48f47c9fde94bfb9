#include "harvest/source.h"

#include "analysis/load.h"
#include "harvest/extract.h"

/* The value of an option that is given as -Xvalue or as -X value, or NULL for another option. */
static const char *take_value(char ***word, const char *option) {
    if (!g_str_has_prefix(**word, option))
        return NULL;
    return (**word)[2] || !(*word)[1] ? **word + 2 : *++*word;
}

static bool read_options(const km_source *source, km_tree *tree, GPtrArray *supplies, GString *kept,
                         GError **error) {
    g_auto(GStrv) words = NULL;
    const char *options = source->options ? source->options : "";
    if (options[strspn(options, " \t\r\n")] && !g_shell_parse_argv(options, NULL, &words, error))
        return false;
    for (char **word = words; word && *word; word++) {
        const char *value;
        if ((value = take_value(&word, "-D"))) {
            km_supply_option(supplies, value, "option");
        } else if ((value = take_value(&word, "-I"))) {
            /* Drivers pass over a path that is not there. */
            g_autofree char *folder = g_canonicalize_filename(value, source->folder);
            km_tree_add_includes(tree, folder, NULL);
        } else if (g_str_has_prefix(*word, "-cl-") && !g_str_has_prefix(*word, "-cl-nv-") &&
                   !g_str_has_prefix(*word, "-cl-intel-")) {
            g_string_append_printf(kept, "%s%s", kept->len ? " " : "", *word);
        }
    }
    return true;
}

bool km_harvest_source(const km_source *source, km_batch *into, GError **error) {
    const km_frontend_table *frontend = km_analysis_load("km_frontend", error);
    g_autoptr(km_tree) tree = km_tree_new();
    g_autoptr(GPtrArray) supplies = km_supplies_new();
    g_autoptr(GString) options = g_string_new(NULL);
    if (source->folder)
        km_tree_add_includes(tree, source->folder, NULL);
    if (!frontend || !read_options(source, tree, supplies, options, error))
        return false;
    g_autoptr(km_library) library = km_library_new(tree);
    g_autofree char *valid = g_utf8_make_valid(source->text, -1);
    g_autoptr(km_tokens) tokens = km_tokenize(valid, 1);
    km_extraction job = {.frontend = frontend,
                         .scope = &(km_scope){.library = library},
                         .supplies = supplies,
                         .options = options->str,
                         .entry = source->entry,
                         .origin = source->origin,
                         .into = into};
    km_extract(&job, &(km_text){.tokens = tokens});
    return true;
}
