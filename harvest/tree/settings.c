#include "harvest/tree/settings.h"

#include "formats/text/text.h"
#include "harvest/extract.h"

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
        g_autofree char *path = g_strdelimit(g_strdup(value), "\\", '/');
        g_ptr_array_insert(settings->include_folders, 0, g_canonicalize_filename(path, folder));
        return true;
    }
    if (g_regex_match_simple("=[^()\"']*[,\\s](-D)?[A-Za-z_]\\w*=(?!=)", value, G_REGEX_RAW, 0))
        return km_fail(error, "'%s' looks like several macros; put semicolons between them", value);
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
    if (strstr(value, "\ufffd"))
        return km_fail(error, "the value of '%s' is not UTF-8 text", key);
    if (text) {
        g_free(*text);
        *text = *g_strstrip(value) ? g_strdup(value) : NULL;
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
static char *read_value(GKeyFile *file, const char *group, const char *key) {
    g_autofree char *written = g_key_file_get_value(file, group, key, NULL);
    g_autoptr(GRegex) extras =
        g_regex_new("^(?|\"([^\"]*)\"|(.*?))(\\s+#(?!#).*|\\s*)$", G_REGEX_RAW, 0, NULL);
    return g_regex_replace(extras, written, -1, 0, "\\1", 0, NULL);
}

/* GKeyFile would keep only the last value of a key that is given twice. */
static bool read_group(km_settings *settings, GKeyFile *file, const char *group, const char *folder,
                       GError **error) {
    g_autofree char *title = g_strstrip(g_ascii_strdown(group, -1));
    if (strcmp(title, "harvest") != 0)
        return km_fail(error, "there is no section [%s]; settings go under [harvest]", group);
    g_auto(GStrv) keys = g_key_file_get_keys(file, group, NULL, NULL);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (char **key = keys; *key; key++) {
        g_autofree char *value = read_value(file, group, *key);
        char *lower = g_ascii_strdown(*key, -1);
        if (!g_hash_table_add(seen, lower))
            return km_fail(error, "'%s' is given twice; a list has semicolons between its items",
                           *key);
        if (!apply(settings, folder, lower, value, error))
            return false;
    }
    return true;
}

/* GKeyFile takes neither comments that start with a semicolon, nor no-break spaces for spaces. */
static char *as_key_file(const char *text) {
    g_autofree char *lines = km_plain_lines(text, strlen(text));
    g_autoptr(GRegex) unread = g_regex_new("^\\h*;.*|\\xa0", G_REGEX_MULTILINE, 0, NULL);
    return g_regex_replace_literal(unread, lines, -1, 0, " ", 0, NULL);
}

static bool read_file(km_settings *settings, const km_tree *tree, const km_file *ini,
                      GError **error) {
    g_autofree char *written = km_tree_read(tree, ini->path, error);
    g_autofree char *text = written ? as_key_file(written) : NULL;
    g_autoptr(GKeyFile) file = g_key_file_new();
    g_autoptr(GError) fault = NULL;
    if (!text)
        return false;
    if (!g_key_file_load_from_data(file, text, (gsize)-1, G_KEY_FILE_NONE, &fault))
        return km_fail(error, "%s",
                       fault->code == G_KEY_FILE_ERROR_GROUP_NOT_FOUND
                           ? "its settings must follow a line [harvest]"
                           : fault->message);
    g_auto(GStrv) groups = g_key_file_get_groups(file, NULL);
    for (char **group = groups; *group; group++)
        if (!read_group(settings, file, *group, ini->folder, error))
            return false;
    return true;
}

static bool read_folder(km_settings *settings, const km_tree *tree, const char *folder,
                        const char *root, GError **error) {
    const GPtrArray *files = km_tree_notices(tree, folder);
    for (guint i = 0; i < files->len; i++) {
        const km_file *ini = files->pdata[i];
        if (ini->kind == KM_FILE_SETTINGS && !read_file(settings, tree, ini, error)) {
            g_prefix_error(error, "%s: ", km_path_below(ini->path, root));
            return false;
        }
    }
    return true;
}

bool km_settings_read(km_settings *settings, const km_tree *tree, const km_file *file,
                      GError **error) {
    *settings = (km_settings){.include_folders = g_ptr_array_new_with_free_func(g_free),
                              .supplies = km_supplies_new()};
    g_autoptr(GPtrArray) folders = km_tree_nearby(tree, file->folder, file->root);
    for (guint i = folders->len; i-- > 0;)
        if (km_path_below(file->path, folders->pdata[i]) &&
            !read_folder(settings, tree, folders->pdata[i], file->root, error))
            return false;
    return true;
}
