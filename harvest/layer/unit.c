/* Copies a compilation's source and includes at the moment of the build: programs generate headers,
 * rewrite them between builds and remove them before they exit. */
#include "harvest/layer/layer.h"

#include "harvest/options.h"

typedef struct {
    GPtrArray *search; /* the folders in which the driver looks */
    GPtrArray *files;  /* paths in the unit's folder and their texts, in turn */
    GRegex *directive;
} unit;

static void add_file(unit *found, const char *area, const char *name, const char *text) {
    g_ptr_array_add(found->files, g_build_filename(area, name, NULL));
    g_ptr_array_add(found->files, g_strdup(text));
}

static GPtrArray *search_path(const char *options, const char *folder) {
    GPtrArray *search = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(search, g_strdup(folder));
    g_auto(GStrv) words = km_words_split(options, NULL);
    for (char **word = words; word && *word; word++) {
        const char *path = km_option_take(&word, "-I");
        if (path)
            g_ptr_array_add(search, g_canonicalize_filename(path, folder));
    }
    return search;
}

static void copy_includes(unit *found, const char *text, const char *beside);

static void copy_file(unit *found, const char *name, const char *folder) {
    g_autofree char *path = g_canonicalize_filename(name, folder);
    g_autofree char *copy = g_build_filename("tree", path, NULL);
    g_autofree char *text = NULL;
    if (g_ptr_array_find_with_equal_func(found->files, copy, g_str_equal, NULL) ||
        !g_file_test(path, G_FILE_TEST_IS_REGULAR) || !g_file_get_contents(path, &text, NULL, NULL))
        return;
    add_file(found, "tree", path, text);
    g_autofree char *beside = g_path_get_dirname(path);
    copy_includes(found, text, beside);
}

/* Every file that a directive could mean is copied. Clang chooses among them later. */
static void copy_includes(unit *found, const char *text, const char *beside) {
    g_autoptr(GMatchInfo) match = NULL;
    g_regex_match(found->directive, text, 0, &match);
    for (; g_match_info_matches(match); g_match_info_next(match, NULL)) {
        g_autofree char *name = g_match_info_fetch(match, 1);
        copy_file(found, name, beside);
        for (guint i = 0; i < found->search->len; i++)
            copy_file(found, name, found->search->pdata[i]);
    }
}

static km_id identify(const GPtrArray *files) {
    km_id id = {0};
    for (guint i = 0; i < files->len; i++)
        id = km_id_of(km_hex(id).text, files->pdata[i], NULL);
    return id;
}

static bool write_files(const GPtrArray *files, const char *id) {
    bool written = true;
    for (guint i = 0; written && i < files->len; i += 2) {
        g_autofree char *path =
            g_strconcat(km_layer_spool, "/unit-", id, "/", files->pdata[i], NULL);
        g_autofree char *folder = g_path_get_dirname(path);
        written = g_file_test(path, G_FILE_TEST_EXISTS) ||
                  (g_mkdir_with_parents(folder, 0700) == 0 &&
                   g_file_set_contents(path, files->pdata[i + 1], -1, NULL));
    }
    return written;
}

char *km_unit_spool(const char *text, const char *options, const GPtrArray *headers) {
    g_autofree char *folder = g_get_current_dir();
    g_autoptr(GPtrArray) search = search_path(options, folder);
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GRegex) directive =
        g_regex_new("#[ \\t]*include[ \\t]*[\"<]([^\">\\n]+)[\">]", G_REGEX_RAW, 0, NULL);
    unit found = {search, files, directive};

    add_file(&found, ".", "text", text);
    add_file(&found, ".", "options", options);
    add_file(&found, ".", "folder", folder);
    copy_includes(&found, text, folder);
    for (guint i = 0; i < headers->len; i += 2) {
        /* Rooting the name keeps one such as "../x.h" inside the spool. */
        g_autofree char *name = g_canonicalize_filename(headers->pdata[i], "/");
        add_file(&found, "headers", name, headers->pdata[i + 1]);
        copy_includes(&found, headers->pdata[i + 1], folder);
    }
    km_id_hex id = km_hex(identify(files));
    return g_strdup(write_files(files, id.text) ? id.text : "");
}
