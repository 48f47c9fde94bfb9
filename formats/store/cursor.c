#include "formats/store/cursor.h"

#include "formats/schema.h"
#include "formats/store/cells.h"

typedef struct {
    const km_column *column;
    km_cells *cells;
} reader;

struct km_cursor {
    km_source *source;
    const km_table *table;
    hid_t file;
    uint64_t rows;
    void *row;
    size_t reader_count;
    reader readers[];
};

static void *refuse(const km_cursor *cursor, const reader *in, GError **error) {
    km_source_refuse(cursor->source, cursor->table->name, in->column->name,
                     km_cells_fault(in->cells), error);
    return NULL;
}

km_cursor *km_cursor_open(km_source *source, const km_table *table, km_columns columns,
                          GError **error) {
    g_autoptr(km_cursor) cursor = g_malloc0(sizeof *cursor + table->column_count * sizeof(reader));
    cursor->source = source;
    cursor->table = table;
    cursor->file = km_medium_open(&source->medium);
    cursor->rows = km_source_holding(source, table)->rows;
    cursor->row = g_malloc(table->row_size);
    km_row_clear(table, cursor->row);
    g_auto(km_h5) group = H5Gopen2(cursor->file, table->name, H5P_DEFAULT);
    for (size_t i = 0; i < table->column_count; i++) {
        const km_column *column = &table->columns[i];
        if (!(columns >> i & 1) ||
            (i >= table->key_columns && H5Lexists(group, column->name, H5P_DEFAULT) == 0))
            continue;
        reader *in = &cursor->readers[cursor->reader_count++];
        *in = (reader){column, km_cells_new(column)};
        if (!km_cells_open(in->cells, group, cursor->rows))
            return refuse(cursor, in, error);
    }
    return g_steal_pointer(&cursor);
}

void km_cursor_close(km_cursor *cursor) {
    if (!cursor)
        return;
    for (size_t i = 0; i < cursor->reader_count; i++)
        km_cells_free(cursor->readers[i].cells);
    km_h5_close(cursor->file);
    km_source_rest(cursor->source);
    g_free(cursor->row);
    g_free(cursor);
}

const void *km_cursor_read(km_cursor *cursor, uint64_t index, GError **error) {
    for (reader *in = cursor->readers; in < cursor->readers + cursor->reader_count; in++)
        if (!km_cells_read(in->cells, index, cursor->row))
            return refuse(cursor, in, error);
    return cursor->row;
}

static bool verify_table(km_source *source, const km_table *table, GError **error) {
    g_autoptr(km_cursor) cursor = km_cursor_open(source, table, KM_ALL_COLUMNS, error);
    for (uint64_t i = 0; cursor && i < cursor->rows; i++)
        if (!km_cursor_read(cursor, i, error))
            return false;
    return cursor != NULL;
}

bool km_source_verify(km_source *source, GError **error) {
    for (const km_table *const *table = km_tables; *table; table++)
        if (km_source_holding(source, *table) && !verify_table(source, *table, error))
            return false;
    return true;
}
