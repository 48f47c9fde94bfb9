/* Reads rows of one table in one source, through a small window on each column. */
#ifndef KM_FORMATS_STORE_CURSOR_H
#define KM_FORMATS_STORE_CURSOR_H

#include "formats/store/column.h"
#include "formats/store/source.h"

/* A set of a table's columns, with a bit for each. */
typedef uint64_t km_columns;
#define KM_ALL_COLUMNS UINT64_MAX

static inline km_columns km_key_columns(const km_table *table) {
    return ((km_columns)1 << table->key_columns) - 1;
}

typedef struct km_cursor km_cursor;

/* The source must have rows of the table. */
km_cursor *km_cursor_open(km_source *source, const km_table *table, km_columns columns,
                          GError **error);
void km_cursor_close(km_cursor *cursor);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_cursor, km_cursor_close)

/* The row, valid until the next call. Any order works; ascending is fastest. */
const void *km_cursor_read(km_cursor *cursor, uint64_t index, GError **error);

/* Reads all of a source's known tables, so that every chunk's checksum is tested. */
bool km_source_verify(km_source *source, GError **error);

#endif
