#include "harvest/tree/tree.h"

#include "base/compare.h"
#include "formats/c/tokens.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

static void free_file(void *data) {
    km_file *file = data;
    g_free(file->path);
    g_free(file->folder);
    g_free(file);
}

static GHashTable *lists_new(void) {
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                 (GDestroyNotify)g_ptr_array_unref);
}

static void lists_add(GHashTable *lists, const char *key, void *value, GDestroyNotify release) {
    GPtrArray *list = g_hash_table_lookup(lists, key);
    if (!list)
        g_hash_table_insert(lists, g_strdup(key), list = g_ptr_array_new_with_free_func(release));
    g_ptr_array_add(list, value);
}

km_tree *km_tree_new(void) {
    km_tree *tree = g_new(km_tree, 1);
    *tree = (km_tree){.roots = g_ptr_array_new_with_free_func(g_free),
                      .include_folders = g_ptr_array_new_with_free_func(g_free),
                      .sources = g_ptr_array_new(),
                      .by_folder = lists_new(),
                      .notices = lists_new(),
                      .children = lists_new(),
                      .by_name = lists_new()};
    return tree;
}

void km_tree_free(km_tree *tree) {
    g_ptr_array_unref(tree->roots);
    g_ptr_array_unref(tree->include_folders);
    g_ptr_array_unref(tree->sources);
    g_hash_table_unref(tree->by_folder);
    g_hash_table_unref(tree->notices);
    g_hash_table_unref(tree->children);
    g_hash_table_unref(tree->by_name);
    g_free(tree);
}

km_file_kind km_file_kind_of(const char *name) {
    g_autofree char *lower = g_ascii_strdown(name, -1);
    const char *dot = strrchr(lower, '.');
    const char *ending = dot ? dot + 1 : "";
    if (km_word_in(ending, "cl opencl ocl"))
        return KM_FILE_KERNELS;
    if (km_word_in(ending, "h hh hpp hxx clh inc inl"))
        return KM_FILE_HEADER;
    if (km_word_in(ending, "c cc cpp cxx c++"))
        return KM_FILE_HOST;
    if (km_word_in(ending, "mk cmake sh") || g_str_has_prefix(lower, "makefile") ||
        km_word_in(lower, "cmakelists.txt meson.build"))
        return KM_FILE_BUILD;
    if (strcmp(lower, "kernelmill.ini") == 0)
        return KM_FILE_SETTINGS;
    bool is_licence = g_str_has_prefix(lower, "licen") || g_str_has_prefix(lower, "copying");
    return is_licence ? KM_FILE_LICENCE : KM_FILE_OTHER;
}

bool km_file_is_c(const km_file *file) {
    return file->kind == KM_FILE_HOST && g_str_has_suffix(file->name, ".c");
}

const char *km_path_below(const char *path, const char *folder) {
    size_t length = strcmp(folder, "/") == 0 ? 0 : strlen(folder);
    if (strncmp(path, folder, length) != 0 || (path[length] && path[length] != '/'))
        return NULL;
    return path + length + (path[length] == '/');
}

static bool lies_within(const GPtrArray *folders, const char *path) {
    for (guint i = 0; i < folders->len; i++) {
        const char *below = km_path_below(path, folders->pdata[i]);
        if (below && below[0] != '.' && !strstr(below, "/."))
            return true;
    }
    return false;
}

static GPtrArray *visible_names(const char *folder, GError **error) {
    g_autoptr(GDir) listing = g_dir_open(folder, 0, error);
    if (!listing)
        return NULL;
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    for (const char *name; (name = g_dir_read_name(listing));)
        if (name[0] != '.')
            g_ptr_array_add(names, g_strdup(name));
    g_ptr_array_sort(names, km_compare_strings);
    return names;
}

static void add_file(km_tree *tree, const char *root, const char *folder, const char *name) {
    km_file *file = g_new(km_file, 1);
    *file = (km_file){.path = g_build_filename(folder, name, NULL),
                      .folder = g_strdup(folder),
                      .root = root,
                      .kind = km_file_kind_of(name)};
    file->name = strrchr(file->path, '/') + 1;
    lists_add(tree->by_folder, folder, file, free_file);
    lists_add(tree->by_name, name, file, NULL);
    if (file->kind == KM_FILE_LICENCE || file->kind == KM_FILE_SETTINGS)
        lists_add(tree->notices, folder, file, NULL);
}

typedef struct {
    km_tree *tree;
    const char *root;
    const km_progress *progress;
} walker;

/* Links to folders are not followed: what they lead to is either walked anyway or out of bounds. */
static bool list_folder(const walker *walk, const char *folder, GError **error) {
    if (g_hash_table_contains(walk->tree->children, folder))
        return true;
    g_autoptr(GPtrArray) names = visible_names(folder, error);
    if (!names)
        return false;
    GPtrArray *children = g_ptr_array_new_with_free_func(g_free);
    g_hash_table_insert(walk->tree->children, g_strdup(folder), children);
    for (guint i = 0; i < names->len; i++) {
        g_autofree char *path = g_build_filename(folder, names->pdata[i], NULL);
        struct stat status;
        if (lstat(path, &status) != 0)
            continue;
        if (S_ISDIR(status.st_mode)) {
            g_ptr_array_add(children, g_steal_pointer(&path));
        } else if (S_ISLNK(status.st_mode) && g_file_test(path, G_FILE_TEST_IS_DIR)) {
            g_autofree char *target = realpath(path, NULL);
            if (target && !km_path_below(target, walk->root))
                km_progress_note(walk->progress, "%s links out of the tree and is left out", path);
        } else if (km_file_kind_of(names->pdata[i]) != KM_FILE_OTHER) {
            add_file(walk->tree, walk->root, folder, names->pdata[i]);
        }
    }
    return true;
}

static bool add_folder(const walker *walk, const char *folder, GError **error) {
    if (!list_folder(walk, folder, error))
        return false;
    const GPtrArray *files = km_tree_files(walk->tree, folder);
    for (guint i = 0; i < files->len; i++)
        if (((km_file *)files->pdata[i])->kind <= KM_FILE_HOST)
            g_ptr_array_add(walk->tree->sources, files->pdata[i]);
    const GPtrArray *children = g_hash_table_lookup(walk->tree->children, folder);
    for (guint i = 0; i < children->len; i++) {
        g_autoptr(GError) refusal = NULL;
        if (!add_folder(walk, children->pdata[i], &refusal))
            km_progress_note(walk->progress, "%s", refusal->message);
    }
    return true;
}

/* A file that was asked for by name is taken for OpenCL C unless it is named as host code. */
static bool add_named_file(const walker *walk, const char *path, GError **error) {
    if (!list_folder(walk, walk->root, error))
        return false;
    const char *name = strrchr(path, '/') + 1;
    const GPtrArray *alike = g_hash_table_lookup(walk->tree->by_name, name);
    km_file *file = NULL;
    for (guint i = 0; alike && i < alike->len; i++)
        if (strcmp(((km_file *)alike->pdata[i])->path, path) == 0)
            file = alike->pdata[i];
    if (!file) {
        add_file(walk->tree, walk->root, walk->root, name);
        const GPtrArray *files = km_tree_files(walk->tree, walk->root);
        file = files->pdata[files->len - 1];
    }
    file->kind = file->kind == KM_FILE_HOST ? KM_FILE_HOST : KM_FILE_KERNELS;
    g_ptr_array_add(walk->tree->sources, file);
    return true;
}

bool km_tree_add(km_tree *tree, const char *path, const km_progress *progress, GError **error) {
    g_autofree char *real = realpath(path, NULL);
    if (!real)
        return km_fail_errno(error, "cannot read %s", path);
    bool is_folder = g_file_test(real, G_FILE_TEST_IS_DIR);
    g_autofree char *root = is_folder ? g_strdup(real) : g_path_get_dirname(real);
    guint index = tree->roots->len;
    if (!g_ptr_array_find_with_equal_func(tree->roots, root, g_str_equal, &index))
        g_ptr_array_add(tree->roots, g_steal_pointer(&root));
    walker walk = {tree, tree->roots->pdata[index], progress};
    return is_folder ? add_folder(&walk, real, error) : add_named_file(&walk, real, error);
}

bool km_tree_add_includes(km_tree *tree, const char *folder, GError **error) {
    char *real = realpath(folder, NULL);
    if (!real)
        return km_fail_errno(error, "cannot use the include path %s", folder);
    g_ptr_array_add(tree->include_folders, real);
    return true;
}

static const GPtrArray *lists_find(GHashTable *lists, const char *key) {
    static const GPtrArray none;
    const GPtrArray *list = g_hash_table_lookup(lists, key);
    return list ? list : &none;
}

const GPtrArray *km_tree_files(const km_tree *tree, const char *folder) {
    return lists_find(tree->by_folder, folder);
}

const GPtrArray *km_tree_notices(const km_tree *tree, const char *folder) {
    return lists_find(tree->notices, folder);
}

GPtrArray *km_tree_nearby(const km_tree *tree, const char *folder, const char *root) {
    static const char *const shared[] = {"include", "inc",    "src",     "source", "host",
                                         "common",  "shared", "headers", "utils",  "util"};
    GPtrArray *folders = g_ptr_array_new_with_free_func(g_free);
    for (g_autofree char *at = g_strdup(folder); km_path_below(at, root);) {
        g_ptr_array_add(folders, g_strdup(at));
        for (size_t i = 0; i < G_N_ELEMENTS(shared); i++) {
            g_autofree char *child = g_build_filename(at, shared[i], NULL);
            if (g_hash_table_contains(tree->children, child) && !km_path_below(folder, child))
                g_ptr_array_add(folders, g_steal_pointer(&child));
        }
        if (strcmp(at, root) == 0)
            break;
        char *above = g_path_get_dirname(at);
        g_free(at);
        at = above;
    }
    return folders;
}

char *km_tree_resolve(const km_tree *tree, const char *path, GError **error) {
    g_autofree char *real = realpath(path, NULL);
    if (!real)
        return NULL;
    if (lies_within(tree->roots, real) || lies_within(tree->include_folders, real))
        return g_steal_pointer(&real);
    km_fail(error, "is hidden or lies outside the given trees and include paths");
    return NULL;
}

static bool check_readable(const char *path, GError **error) {
    struct stat status;
    if (stat(path, &status) != 0)
        return km_fail_errno(error, "cannot be read");
    if (!S_ISREG(status.st_mode))
        return km_fail(error, "is not a regular file");
    return status.st_size <= KM_LARGEST_SOURCE ||
           km_fail(error, "is larger than %d MiB", KM_LARGEST_SOURCE >> 20);
}

char *km_tree_read(const km_tree *tree, const char *path, GError **error) {
    if (!g_file_test(path, G_FILE_TEST_EXISTS)) {
        km_fail(error, "is a link that leads to no file");
        return NULL;
    }
    g_autofree char *real = km_tree_resolve(tree, path, error);
    if (!real || !check_readable(real, error))
        return NULL;
    g_autofree char *bytes = NULL;
    gsize size;
    if (!g_file_get_contents(real, &bytes, &size, NULL)) {
        km_fail_errno(error, "cannot be read");
        return NULL;
    }
    while (size && !bytes[size - 1])
        size--;
    if (strlen(bytes) < size) {
        km_fail(error, "holds NUL bytes: it is binary, or text in UTF-16 and not UTF-8");
        return NULL;
    }
    return g_utf8_make_valid(bytes, (gssize)size);
}
