#include "harvest/tree/layout.h"

#include "formats/c/tokens.h"
#include "formats/traits.h"

/* Words that say what a folder or file holds, or which variant, and not which program it is. */
static const char general_words[] =
    "src source sources code codes kernel kernels opencl ocl cl cuda omp openmp gpu cpu device "
    "host include inc common shared lib libs util utils bench benchmark benchmarks sample samples "
    "example examples app apps test tests main impl version versions variant variants base "
    "baseline naive opt optimized optimised tuned reference ref original old new copy backup "
    "c cpp cxx python py java solution solutions "
    "nvidia amd intel level part v x res resources data assets shaders build bin debug release";

struct km_layout {
    GKeyFile *catalogue;
    char **suites;
    GHashTable *recognised; /* folder -> its suite in `suites`, or NULL */
};

km_layout *km_layout_new(const char *catalogue, GError **error) {
    g_autoptr(GKeyFile) keys = g_key_file_new();
    if (!g_key_file_load_from_file(keys, catalogue, G_KEY_FILE_NONE, error)) {
        g_prefix_error(error, "cannot read %s: ", catalogue);
        return NULL;
    }
    km_layout *layout = g_new(km_layout, 1);
    layout->suites = g_key_file_get_groups(keys, NULL);
    layout->catalogue = g_steal_pointer(&keys);
    layout->recognised = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return layout;
}

void km_layout_free(km_layout *layout) {
    if (!layout)
        return;
    g_key_file_unref(layout->catalogue);
    g_strfreev(layout->suites);
    g_hash_table_unref(layout->recognised);
    g_free(layout);
}

void km_place_clear(km_place *place) {
    g_free(place->suite);
    g_free(place->program);
    g_free(place->suite_folder);
    g_free(place->program_folder);
    g_free(place->licence);
}

static bool has(const char *folder, const char *name) {
    g_autofree char *path = g_build_filename(folder, name, NULL);
    return g_file_test(path, G_FILE_TEST_EXISTS);
}

static const char *recognise(km_layout *layout, const char *folder) {
    void *found = NULL;
    if (g_hash_table_lookup_extended(layout->recognised, folder, NULL, &found))
        return found;
    for (char **suite = layout->suites; *suite && !found; suite++) {
        g_auto(GStrv) marks =
            g_key_file_get_string_list(layout->catalogue, *suite, "marks", NULL, NULL);
        char **mark = marks;
        while (mark && *mark && has(folder, *mark))
            mark++;
        found = mark > marks && !*mark ? *suite : NULL;
    }
    g_hash_table_insert(layout->recognised, g_strdup(folder), found);
    return found;
}

/* The folder and those above it, up to the top. */
static GPtrArray *ancestors_of(const char *folder) {
    GPtrArray *folders = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(folders, g_strdup(folder));
    while (strcmp(folders->pdata[folders->len - 1], "/") != 0)
        g_ptr_array_add(folders, g_path_get_dirname(folders->pdata[folders->len - 1]));
    return folders;
}

static const char *last_part(const char *path) {
    return strrchr(path, '/') + 1;
}

static bool is_general(const char *name) {
    g_autofree char *lower = g_ascii_strdown(name, -1);
    g_auto(GStrv) words = g_strsplit_set(lower, "0123456789_-. ()", -1);
    for (char **word = words; *word; word++)
        if (**word && !km_word_in(*word, general_words))
            return false;
    return true;
}

static bool matches(const char *pattern, const char *name) {
    return g_regex_match_simple(pattern, name, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

/* "DCT_Kernels", "dct-opencl" and "DCT (copy)" are all the program DCT. */
static char *program_name(const char *name) {
    g_autoptr(GRegex) trimmings =
        g_regex_new("^(?:opencl|ocl)[_-]|(?:[_ -]+\\(?(?:opencl|ocl|cl|copy|kernels?)[0-9]*\\)?)+$",
                    G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    g_autofree char *trimmed = g_regex_replace_literal(trimmings, name, -1, 0, "", 0, NULL);
    g_autofree char *plain = km_without_variant(trimmed);
    return g_utf8_make_valid(*plain ? plain : name, -1);
}

static bool stands_alone(const km_tree *tree, const char *folder) {
    const GPtrArray *files = km_tree_notices(tree, folder);
    for (guint i = 0; i < files->len; i++)
        if (((km_file *)files->pdata[i])->kind == KM_FILE_LICENCE)
            return true;
    return has(folder, ".git");
}

/* A tree holds several suites if it is no project itself while the folders in it are. */
static void name_suite(km_place *place, const km_tree *tree, const GPtrArray *folders, guint root) {
    guint own = root;
    const char *child = root ? folders->pdata[root - 1] : NULL;
    if (child && !stands_alone(tree, folders->pdata[root]) &&
        ((stands_alone(tree, child) && !is_general(last_part(child))) ||
         matches("[a-z][_-]v?[0-9]+(\\.[0-9]+)+$", child)))
        own--;
    place->suite_folder = g_strdup(folders->pdata[own]);
    guint named = own;
    while (own == root && named < own + 2 && named + 3 < folders->len &&
           is_general(last_part(folders->pdata[named])))
        named++;
    named = is_general(last_part(folders->pdata[named])) ? own : named;
    const char *name = last_part(folders->pdata[named]);
    place->suite = g_utf8_make_valid(*name ? name : "root", -1);
}

/* Files that share one host program are one program, though they lie at the top of a tree. */
static bool shares_host(const km_tree *tree, const km_file *file, const char *stem) {
    enum { MOST_FILES = 64 };
    const GPtrArray *files = km_tree_files(tree, file->folder);
    g_autofree char *own = program_name(stem);
    unsigned hosts = 0;
    for (guint i = 0; files->len <= MOST_FILES && i < files->len; i++) {
        const km_file *other = files->pdata[i];
        if (other->kind == KM_FILE_HOST && !g_ascii_strncasecmp(other->name, own, strlen(own)))
            return false;
        hosts += other->kind == KM_FILE_HOST;
    }
    return hosts > 0;
}

/* The nearest folder with a name of its own; "opencl_base" has none if a folder above it has. */
static void name_program(km_place *place, const km_tree *tree, const km_file *file,
                         const GPtrArray *folders) {
    const char *variant = NULL;
    for (guint i = 0; !place->program_folder && strcmp(folders->pdata[i], place->suite_folder) != 0;
         i++) {
        const char *name = last_part(folders->pdata[i]);
        if (is_general(name))
            continue;
        if (matches("^(opencl|ocl)[_-]", name))
            variant = folders->pdata[i];
        else
            place->program_folder = g_strdup(folders->pdata[i]);
    }
    if (!place->program_folder)
        place->program_folder = g_strdup(variant);
    g_autofree char *stem = g_strndup(file->name, strcspn(file->name, "."));
    if (place->program_folder)
        place->program = program_name(last_part(place->program_folder));
    else
        place->program = is_general(stem) || shares_host(tree, file, stem) ? g_strdup(place->suite)
                                                                           : program_name(stem);
}

static void apply_program_rule(km_place *place, const km_layout *layout, const km_file *file) {
    g_autofree char *pattern =
        g_key_file_get_value(layout->catalogue, place->suite, "program", NULL);
    g_autoptr(GRegex) rule = pattern ? g_regex_new(pattern, G_REGEX_RAW, 0, NULL) : NULL;
    g_autoptr(GMatchInfo) match = NULL;
    if (!rule || !g_regex_match(rule, km_path_below(file->path, place->suite_folder), 0, &match))
        return;
    g_autofree char *name = g_match_info_fetch(match, 1);
    g_free(place->program);
    place->program = g_utf8_make_valid(name ? name : "", -1);
    if (place->program_folder &&
        !strstr(km_path_below(place->program_folder, place->suite_folder), place->program))
        g_clear_pointer(&place->program_folder, g_free);
}

km_place km_layout_place(km_layout *layout, const km_tree *tree, const km_file *file) {
    km_place place = {0};
    g_autoptr(GPtrArray) folders = ancestors_of(file->folder);
    for (guint i = 0; i < folders->len && !place.suite; i++) {
        place.suite = g_strdup(recognise(layout, folders->pdata[i]));
        place.suite_folder = place.suite ? g_strdup(folders->pdata[i]) : NULL;
    }
    bool is_catalogued = place.suite != NULL;
    guint root = 0;
    g_ptr_array_find_with_equal_func(folders, file->root, g_str_equal, &root);
    if (!is_catalogued)
        name_suite(&place, tree, folders, root);
    name_program(&place, tree, file, folders);
    if (is_catalogued) {
        apply_program_rule(&place, layout, file);
        place.licence = g_key_file_get_string(layout->catalogue, place.suite, "licence", NULL);
    }
    return place;
}
