#include "harvest/unit/library.h"

#include "harvest/literals.h"

enum { MOST_KEPT_TOKENS = 1000000, MOST_NAMESAKES = 64 };

struct km_library {
    const km_tree *tree;
    GHashTable *texts; /* path -> km_text */
    size_t tokens;
};

static void free_text(void *data) {
    km_tokens_free(((km_text *)data)->tokens);
    g_free(data);
}

km_library *km_library_new(const km_tree *tree) {
    km_library *library = g_new0(km_library, 1);
    library->tree = tree;
    library->texts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_text);
    return library;
}

void km_library_free(km_library *library) {
    if (!library)
        return;
    g_hash_table_unref(library->texts);
    g_free(library);
}

void km_library_trim(km_library *library) {
    if (library->tokens < MOST_KEPT_TOKENS)
        return;
    g_hash_table_remove_all(library->texts);
    library->tokens = 0;
}

const km_text *km_library_text(km_library *library, const char *path, GError **error) {
    km_text *text = g_hash_table_lookup(library->texts, path);
    if (text)
        return text;
    g_autofree char *contents = km_tree_read(library->tree, path, error);
    if (!contents)
        return NULL;
    g_autoptr(km_tokens) tokens = km_tokenize(contents, 1);
    km_tokens *inner = km_unwrap(tokens);
    char *key = g_strdup(path);
    text = g_new(km_text, 1);
    *text = (km_text){key, inner ? inner : g_steal_pointer(&tokens)};
    g_hash_table_insert(library->texts, key, text);
    /* Small files cost more than their tokens. */
    library->tokens += text->tokens->count + 200;
    return text;
}

const km_tree *km_scope_tree(const km_scope *scope) {
    return scope->library->tree;
}

/* The first refusal is kept, and reported if no other folder has the file. */
static char *look_in(const km_scope *scope, const char *folder, const char *name,
                     GError **refusal) {
    g_autofree char *path =
        g_path_is_absolute(name) ? g_strdup(name) : g_build_filename(folder, name, NULL);
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        return NULL;
    return km_tree_resolve(km_scope_tree(scope), path, *refusal ? NULL : refusal);
}

static char *look_in_all(const km_scope *scope, const GPtrArray *folders, const char *name,
                         GError **refusal) {
    char *found = NULL;
    for (guint i = 0; folders && i < folders->len && !found; i++)
        found = look_in(scope, folders->pdata[i], name, refusal);
    return found;
}

/* A file anywhere in the program, or the only one in the suite, whose path ends with the name.
 * Another program's file of a common name would give wrong values in silence. */
static char *look_by_name(const km_scope *scope, const char *name) {
    g_autofree char *last = g_path_get_basename(name);
    while (g_str_has_prefix(name, "../") || g_str_has_prefix(name, "./"))
        name = strchr(name, '/') + 1;
    g_autofree char *ending = g_strconcat(name[0] == '/' ? "" : "/", name, NULL);
    const GPtrArray *files = g_hash_table_lookup(km_scope_tree(scope)->by_name, last);
    const char *found = NULL;
    unsigned in_suite = 0;
    for (guint i = 0; files && files->len <= MOST_NAMESAKES && i < files->len; i++) {
        const char *path = ((km_file *)files->pdata[i])->path;
        if (!g_str_has_suffix(path, ending))
            continue;
        if (scope->program_folder && km_path_below(path, scope->program_folder))
            return km_tree_resolve(km_scope_tree(scope), path, NULL);
        if (scope->suite_folder && km_path_below(path, scope->suite_folder) && !in_suite++)
            found = path;
    }
    return in_suite == 1 ? km_tree_resolve(km_scope_tree(scope), found, NULL) : NULL;
}

static const km_text *find_include(const char *name, const km_text *from, void *data,
                                   GError **error) {
    const km_scope *scope = data;
    g_autoptr(GError) refusal = NULL;
    g_autofree char *beside = from->path ? g_path_get_dirname(from->path) : NULL;
    g_autofree char *path = beside ? look_in(scope, beside, name, &refusal) : NULL;
    if (!path)
        path = look_in_all(scope, scope->first_folders, name, &refusal);
    if (!path)
        path = look_in_all(scope, km_scope_tree(scope)->include_folders, name, &refusal);
    if (!path && !refusal)
        path = look_in_all(scope, scope->nearby, name, &refusal);
    if (!path && !refusal)
        path = look_by_name(scope, name);
    if (path)
        g_clear_error(&refusal);
    const km_text *text = path ? km_library_text(scope->library, path, &refusal) : NULL;
    if (refusal) {
        g_autofree char *last = g_path_get_basename(name);
        km_fail(error, "the included file %s %s", last, refusal->message);
    }
    return text;
}

km_unit *km_scope_unit(const km_scope *scope, const km_text *text, const GPtrArray *supplies) {
    return km_unit_new(&(km_unit_input){text, supplies, find_include, (km_scope *)scope, false,
                                        scope->is_c, scope->lists_serial});
}
