/* Reading the files that users hand in. */
#ifndef KM_FORMATS_TEXT_TEXT_H
#define KM_FORMATS_TEXT_TEXT_H

#include "base/error.h"

/* A file's bytes, or a pipe's. A file past the limit is refused before it is read. */
GBytes *km_read_file(const char *path, unsigned most_mebibytes, GError **error);

/* The text without a byte-order mark, with every line, the last too, ending in a newline alone. */
char *km_plain_lines(const char *data, size_t size);

/* Likewise, but the last line stays as it is, and contents with a zero byte are refused by `name`.
 */
char *km_plain_text(const char *name, GBytes *contents, GError **error);

#endif
