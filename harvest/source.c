#include "harvest/source.h"

#include "analysis/load.h"
#include "harvest/extract.h"
#include "harvest/options.h"

static void withdraw(GPtrArray *supplies, const char *name) {
    for (const km_supply *supply; (supply = km_supplies_find(supplies, name));)
        g_ptr_array_remove(supplies, (km_supply *)supply);
}

/* The conditions know only OpenCL C 1.2. */
static void supply_version(GPtrArray *supplies, const char *option) {
    if (strcmp(option, "-cl-std=CL2.0") != 0 && strcmp(option, "-cl-std=CL3.0") != 0)
        return;
    const char *version = strchr(option, '3') ? "300" : "200";
    km_supplies_add(supplies, "__OPENCL_VERSION__", version, "option");
    km_supplies_add(supplies, "__OPENCL_C_VERSION__", version, "option");
    km_supplies_add(supplies, "CL_VERSION_2_0", "200", "option");
}

static bool read_options(const km_source *source, km_tree *tree, GPtrArray *supplies, GString *kept,
                         GError **error) {
    g_auto(GStrv) words = km_words_split(source->options, error);
    if (!words)
        return false;
    for (char **word = words; *word; word++) {
        if (g_str_has_prefix(*word, "-D")) {
            km_supply_option(supplies, km_option_take(&word, "-D"), "option");
        } else if (g_str_has_prefix(*word, "-U")) {
            withdraw(supplies, km_option_take(&word, "-U"));
        } else if (g_str_has_prefix(*word, "-I")) {
            /* Drivers pass over a path that is not there. */
            g_autofree char *folder =
                g_canonicalize_filename(km_option_take(&word, "-I"), source->folder);
            km_tree_add_includes(tree, folder, NULL);
        } else if (g_str_has_prefix(*word, "-cl-") && !g_str_has_prefix(*word, "-cl-nv-") &&
                   !g_str_has_prefix(*word, "-cl-intel-")) {
            supply_version(supplies, *word);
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
    const km_lowering_table *lowering = frontend ? km_analysis_load("km_lowering", error) : NULL;
    if (!lowering || !read_options(source, tree, supplies, options, error))
        return false;
    g_autoptr(km_library) library = km_library_new(tree);
    g_autofree char *valid = g_utf8_make_valid(source->text, -1);
    g_autoptr(km_tokens) tokens = km_tokenize(valid, 1);
    km_extraction job = {
        .frontend = frontend,
        .lowering = lowering,
        .scope = &(km_scope){.library = library, .is_c = source->kind == KM_KIND_OPENMP},
        .supplies = supplies,
        .options = options->str,
        .entry = source->entry,
        .origin = source->origin,
        .into = into};
    km_extract(&job, &(km_text){.tokens = tokens});
    return true;
}
