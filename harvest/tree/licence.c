#include "harvest/tree/licence.h"

#include <string.h>

enum { OPENING_BYTES = 6000 };

/* Phrases in lower case, with only letters and digits. The first row with both wins. */
static const char *const phrases[][3] = {
    {"gnulessergeneralpubliclicense", "version21", "LGPL-2.1"},
    {"gnulessergeneralpubliclicense", "version3", "LGPL-3.0"},
    {"gnuafferogeneralpubliclicense", "version3", "AGPL-3.0"},
    {"gnugeneralpubliclicense", "version2", "GPL-2.0"},
    {"gnugeneralpubliclicense", "version3", "GPL-3.0"},
    {"apachelicense", "version20", "Apache-2.0"},
    {"mozillapubliclicense", "20", "MPL-2.0"},
    {"boostsoftwarelicense", "version10", "BSL-1.0"},
    {"permissionisherebygrantedfreeofcharge", "dealwiththesoftware", "NCSA"},
    {"permissionisherebygrantedfreeofcharge", "dealinthesoftware", "MIT"},
    {"redistributionanduseinsourceandbinaryforms", "alladvertisingmaterials", "BSD-4-Clause"},
    {"redistributionanduseinsourceandbinaryforms", "endorseorpromote", "BSD-3-Clause"},
    {"redistributionanduseinsourceandbinaryforms", "redistributionsinbinaryform", "BSD-2-Clause"},
    {"freeandunencumberedsoftware", "publicdomain", "Unlicense"},
};

static char *recognise(const char *text) {
    static const char tag[] = "SPDX-License-Identifier:";
    const char *tagged = g_strstr_len(text, OPENING_BYTES, tag);
    if (tagged) {
        tagged += strlen(tag);
        return g_strstrip(g_strndup(tagged, strcspn(tagged, "\r\n*")));
    }
    char letters[OPENING_BYTES + 1];
    size_t count = 0;
    for (size_t i = 0; i < OPENING_BYTES && text[i]; i++)
        if (g_ascii_isalnum(text[i]))
            letters[count++] = g_ascii_tolower(text[i]);
    letters[count] = '\0';
    /* The GNU licences mention each other, so the one that is named first counts. */
    const char *earliest = NULL, *id = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(phrases); i++) {
        const char *at = strstr(letters, phrases[i][0]);
        if (at && (!earliest || at < earliest) && strstr(at, phrases[i][1])) {
            earliest = at;
            id = phrases[i][2];
        }
    }
    return g_strdup(id);
}

static char *describe_file(const km_tree *tree, const km_file *file) {
    g_autofree char *text = km_tree_read(tree, file->path, NULL);
    char *id = text ? recognise(text) : NULL;
    g_autofree char *path = g_utf8_make_valid(km_path_below(file->path, file->root), -1);
    return id ? id : g_strconcat("see ", path, NULL);
}

/* All the licences of a folder, since it does not say which file each one covers. */
static const char *describe_folder(const km_tree *tree, const char *folder, GHashTable *known) {
    const char *found = g_hash_table_lookup(known, folder);
    if (found)
        return found;
    GString *all = g_string_new(NULL);
    const GPtrArray *files = km_tree_notices(tree, folder);
    for (guint i = 0; i < files->len; i++) {
        if (((km_file *)files->pdata[i])->kind != KM_FILE_LICENCE)
            continue;
        g_autofree char *one = describe_file(tree, files->pdata[i]);
        if (strcmp(all->str, one) != 0)
            g_string_append_printf(all, "%s%s", all->len ? "; " : "", one);
    }
    found = g_string_free(all, false);
    g_hash_table_insert(known, g_strdup(folder), (char *)found);
    return found;
}

char *km_licence_find(const km_tree *tree, const km_file *file, const char *contents,
                      GHashTable *known) {
    char *own = contents ? recognise(contents) : NULL;
    if (own)
        return own;
    g_autoptr(GPtrArray) folders = km_tree_nearby(tree, file->folder, file->root);
    for (guint i = 0; i < folders->len; i++) {
        const char *found = km_path_below(file->path, folders->pdata[i])
                                ? describe_folder(tree, folders->pdata[i], known)
                                : "";
        if (*found)
            return g_strdup(found);
    }
    return NULL;
}
