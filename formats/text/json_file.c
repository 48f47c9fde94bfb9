#include "formats/text/json_file.h"

#include "formats/files.h"
#include "formats/text/text.h"

enum { MOST_MEBIBYTES = 256 };

json_t *km_json_read_file(const char *path, GError **error) {
    g_autoptr(GBytes) bytes = km_read_file(path, MOST_MEBIBYTES, error);
    g_autofree char *text = bytes ? km_plain_text(path, bytes, error) : NULL;
    if (!text)
        return NULL;
    json_error_t why;
    json_t *value = json_loads(text, JSON_REJECT_DUPLICATES, &why);
    if (!value)
        km_fail(error, "%s, line %d: not JSON in UTF-8: %s", path, why.line, why.text);
    return value;
}

static bool dump(FILE *stream, void *value, G_GNUC_UNUSED GError **error) {
    json_dumpf(value, stream, JSON_INDENT(1) | JSON_REAL_PRECISION(15));
    (void)putc('\n', stream);
    return true;
}

bool km_json_write_file(const char *path, const json_t *value, GError **error) {
    return km_file_write(path, dump, (void *)value, error);
}
