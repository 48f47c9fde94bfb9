/* JSON files that people keep, edit and review. */
#ifndef KM_FORMATS_TEXT_JSON_FILE_H
#define KM_FORMATS_TEXT_JSON_FILE_H

#include "base/json.h"

/* An object or an array. A byte-order mark is skipped, and a repeated key is refused. */
json_t *km_json_read_file(const char *path, GError **error);

/* Indented, and written whole or not at all. */
bool km_json_write_file(const char *path, const json_t *value, GError **error);

#endif
