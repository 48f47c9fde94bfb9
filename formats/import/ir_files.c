#include "formats/import/ir_files.h"

#include "formats/text/text.h"

#include <string.h>

static const char folder_name[] = "kernels_ir", extension[] = ".ll";
enum { MOST_MEBIBYTES = 64 };

typedef struct {
    char *text;
    km_id id; /* of the text */
    bool used;
} ir_file;

struct km_ir_files {
    GHashTable *by_name; /* without the extension */
    size_t used;
};

static void free_file(void *data) {
    ir_file *file = data;
    g_free(file->text);
    g_free(file);
}

km_ir_files *km_ir_files_new(void) {
    km_ir_files *files = g_new0(km_ir_files, 1);
    files->by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_file);
    return files;
}

void km_ir_files_free(km_ir_files *files) {
    g_hash_table_unref(files->by_name);
    g_free(files);
}

static bool add(km_ir_files *files, const char *file_name, GBytes *contents, GError **error) {
    g_autofree char *text = km_plain_text(file_name, contents, error);
    if (!text)
        return false;
    if (!text[strspn(text, " \t\n")])
        return km_fail(error, "%s/%s is empty", folder_name, file_name);
    ir_file *file = g_new0(ir_file, 1);
    char *name = g_strndup(file_name, strlen(file_name) - strlen(extension));
    file->id = km_id_of(text, NULL);
    file->text = g_steal_pointer(&text);
    return g_hash_table_insert(files->by_name, name, file) ||
           km_fail(error, "%s has %s twice, in different letter case", folder_name, file_name);
}

bool km_ir_files_read(km_ir_files *files, const char *folder, GError **error) {
    g_autofree char *inner = g_build_filename(folder, folder_name, NULL);
    if (!g_file_test(inner, G_FILE_TEST_EXISTS))
        return true;
    g_autoptr(GDir) listing = g_dir_open(inner, 0, error);
    if (!listing)
        return false;
    for (const char *name; (name = g_dir_read_name(listing));) {
        g_autofree char *lower = g_ascii_strdown(name, -1);
        if (*name == '.' || !g_str_has_suffix(lower, extension))
            continue;
        g_autofree char *path = g_build_filename(inner, name, NULL);
        g_autoptr(GBytes) contents = km_read_file(path, MOST_MEBIBYTES, error);
        if (!contents || !add(files, name, contents, error))
            return false;
    }
    return km_ir_files_count(files) || km_fail(error, "%s holds no %s file", inner, extension);
}

static GStrv download_names(const char *url, const km_pinned_file *list, GError **error) {
    g_autoptr(GBytes) contents = km_download(url, list, error);
    g_autofree char *text = contents ? km_plain_text(list->name, contents, error) : NULL;
    if (!text)
        return NULL;
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    for (const char *at = text; (at = strstr(at, " ./"));) {
        at += strlen(" ./");
        g_autofree char *name = g_strndup(at, strcspn(at, "\n"));
        g_strv_builder_add(names, name);
    }
    return g_strv_builder_end(names);
}

bool km_ir_files_download(km_ir_files *files, const char *url, const km_pinned_ir *pinned,
                          const km_progress *progress, GError **error) {
    km_progress_note(progress, "downloading %s/ from %s", folder_name, url);
    g_auto(GStrv) names = download_names(url, &pinned->list, error);
    if (!names)
        return false;
    g_autoptr(GChecksum) all = g_checksum_new(G_CHECKSUM_SHA256);
    size_t total = 0;
    for (size_t i = 0, count = g_strv_length(names); i < count && total <= pinned->size; i++) {
        g_autofree char *path = g_strconcat(folder_name, "/", names[i], NULL);
        g_autoptr(GBytes) contents = km_download_unchecked(url, path, pinned->size, error);
        if (!contents || !add(files, names[i], contents, error))
            return false;
        total += g_bytes_get_size(contents);
        g_autofree char *hash = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, contents);
        g_checksum_update(all, (const guchar *)hash, -1);
        km_progress_step(progress, "downloading", i + 1, count);
    }
    return strcmp(g_checksum_get_string(all), pinned->sha256) == 0 ||
           km_fail(error,
                   "the files of %s at %s are not the published ones: their SHA-256 hash is "
                   "%s, not %s",
                   folder_name, url, g_checksum_get_string(all), pinned->sha256);
}

bool km_ir_files_take(km_ir_files *files, const char *name, km_build *build) {
    ir_file *file = g_hash_table_lookup(files->by_name, name);
    if (!file)
        return false;
    files->used += !file->used;
    file->used = true;
    build->ir = (km_bytes){file->text, strlen(file->text)};
    build->id = km_id_of("imported IR", km_hex(build->id).text, km_hex(file->id).text, NULL);
    return true;
}

size_t km_ir_files_count(const km_ir_files *files) {
    return g_hash_table_size(files->by_name);
}

size_t km_ir_files_used(const km_ir_files *files) {
    return files->used;
}
