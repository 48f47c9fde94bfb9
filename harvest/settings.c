#include "harvest/settings.h"

#include "harvest/extract.h"

static const char group[] = "harvest";

void km_settings_clear(km_settings *settings) {
    g_free(settings->suite);
    g_free(settings->program);
    g_free(settings->licence);
    g_clear_pointer(&settings->include_folders, g_ptr_array_unref);
    g_clear_pointer(&settings->supplies, g_ptr_array_unref);
}

static bool apply_listed(km_settings *settings, const char *folder, const char *key,
                         const char *value, GError **error) {
    if (strcmp(key, "include") == 0) {
        g_ptr_array_insert(settings->include_folders, 0, g_canonicalize_filename(value, folder));
        return true;
    }
    if (!km_supply_option(settings->supplies, value, "settings"))
        return km_fail(error, "'%s' is not NAME or NAME=VALUE", value);
    km_supply *supply = settings->supplies->pdata[settings->supplies->len - 1];
    supply->open = strcmp(key, "open") == 0;
    if (supply->open && !strchr(value, '='))
        g_clear_pointer(&supply->value, g_free);
    return true;
}

static bool apply(km_settings *settings, const char *folder, const char *key, char *value,
                  GError **error) {
    char **text = strcmp(key, "suite") == 0            ? &settings->suite
                  : strcmp(key, "program") == 0        ? &settings->program
                  : km_word_in(key, "licence license") ? &settings->licence
                                                       : NULL;
    if (text) {
        g_free(*text);
        *text = g_strdup(g_strstrip(value));
        return true;
    }
    if (!km_word_in(key, "define open include"))
        return km_fail(error, "there is no setting '%s'", key);
    g_auto(GStrv) items = g_strsplit(value, ";", -1);
    for (char **item = items; *item; item++)
        if (*g_strstrip(*item) && !apply_listed(settings, folder, key, *item, error))
            return false;
    return true;
}

/* GKeyFile keeps a comment that follows a value, and quotes around it. */
static char *read_value(GKeyFile *file, const char *key) {
    g_autofree char *written = g_key_file_get_value(file, group, key, NULL);
    g_autoptr(GRegex) extras =
        g_regex_new("^(?|\"([^\"]*)\"|(.*?))(\\s+#(?!#).*|\\s*)$", G_REGEX_RAW, 0, NULL);
    return g_regex_replace(extras, written, -1, 0, "\\1", 0, NULL);
}

static bool read_file(km_settings *settings, const km_tree *tree, const char *path,
                      GError **error) {
    g_autofree char *text = km_tree_read(tree, path, error);
    g_autofree char *folder = g_path_get_dirname(path);
    g_autoptr(GKeyFile) file = g_key_file_new();
    if (!text)
        return false;
    const char *start = g_utf8_get_char(text) == 0xfeff ? g_utf8_next_char(text) : text;
    if (!g_key_file_load_from_data(file, start, (gsize)-1, G_KEY_FILE_NONE, error))
        return false;
    g_auto(GStrv) keys = g_key_file_get_keys(file, group, NULL, error);
    for (char **key = keys; key && *key; key++) {
        g_autofree char *value = read_value(file, *key);
        g_autofree char *lower = g_ascii_strdown(*key, -1);
        if (!apply(settings, folder, lower, value, error))
            return false;
    }
    return keys != NULL;
}

bool km_settings_read(km_settings *settings, const km_tree *tree, const km_file *file,
                      GError **error) {
    *settings = (km_settings){.include_folders = g_ptr_array_new_with_free_func(g_free),
                              .supplies = km_supplies_new()};
    g_autoptr(GPtrArray) folders = km_tree_nearby(tree, file->folder, file->root);
    for (guint i = folders->len; i-- > 0;) {
        g_autofree char *path = g_build_filename(folders->pdata[i], "kernelmill.ini", NULL);
        if (km_path_below(file->path, folders->pdata[i]) && g_file_test(path, G_FILE_TEST_EXISTS) &&
            !read_file(settings, tree, path, error)) {
            g_prefix_error(error, "%s: ", km_path_below(path, file->root));
            return false;
        }
    }
    return true;
}
