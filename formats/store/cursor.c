#include "formats/store/cursor.h"

#include "formats/schema.h"

#include <string.h>

enum { WINDOW_ROWS = 8192, WINDOW_BYTES = 128 << 10 };

typedef struct {
    const km_column *column;
    km_stored_column stored;
    hid_t type;   /* of the data, in memory */
    size_t width; /* of one item of it */
    /* For the rows in the window: their values, or their offsets and the next row's. */
    char *cells;
    /* Ragged: items [data_first, data_end) of the data, and the current text. */
    char *data;
    uint64_t data_first, data_end;
    GString *text;
    /* Enum: the file's values, `width` bytes each, and the column's value of the same name. */
    char *codes;
    int *values, code_count;
} reader;

struct km_cursor {
    km_source *source;
    const km_table *table;
    hid_t file;
    uint64_t rows, first, end; /* rows [first, end) are in the window */
    void *row;
    size_t reader_count;
    reader readers[];
};

bool km_stored_column_open(km_stored_column *column, hid_t table, const char *name, uint64_t rows) {
    *column = (km_stored_column){H5Oopen(table, name, H5P_DEFAULT), H5I_INVALID_HID, {0}};
    bool ragged = H5Iget_type(column->data) == H5I_GROUP;
    if (ragged) {
        g_auto(km_h5) group = column->data;
        column->data = H5Dopen2(group, "data", H5P_DEFAULT);
        column->offsets = H5Dopen2(group, "offsets", H5P_DEFAULT);
    }
    column->extent = km_h5_extent(column->data);
    if (column->extent.rank < 1)
        return false;
    if (!ragged)
        return column->extent.size[0] == rows;
    km_extent offsets = km_h5_extent(column->offsets);
    uint64_t first, last;
    return offsets.rank == 1 && offsets.size[0] == rows + 1 &&
           km_h5_read(column->offsets, H5T_NATIVE_UINT64, rows, 1, &last) &&
           km_h5_read(column->offsets, H5T_NATIVE_UINT64, 0, 1, &first) && first == 0 &&
           last == column->extent.size[0];
}

void km_stored_column_close(km_stored_column *column) {
    km_h5_close(column->data);
    km_h5_close(column->offsets);
}

static bool match_names(reader *in) {
    in->code_count = H5Tget_nmembers(in->type);
    if (H5Tget_class(in->type) != H5T_ENUM || in->code_count < 1)
        return false;
    in->codes = g_malloc_n((size_t)in->code_count, in->width);
    in->values = g_new0(int, (size_t)in->code_count);
    for (unsigned i = 0; i < (unsigned)in->code_count; i++) {
        char *name = H5Tget_member_name(in->type, i);
        H5Tget_member_value(in->type, i, in->codes + i * in->width);
        for (int value = 0; in->column->names[value]; value++)
            if (g_strcmp0(name, in->column->names[value]) == 0)
                in->values[i] = value;
        H5free_memory(name);
    }
    return true;
}

static bool open_reader(reader *in, hid_t group, uint64_t rows) {
    const km_column *column = in->column;
    if (!km_stored_column_open(&in->stored, group, column->name, rows))
        return false;
    bool ragged = km_column_is_ragged(column), id = column->type == KM_COLUMN_ID;
    const km_extent *extent = &in->stored.extent;
    if (ragged != (in->stored.offsets >= 0) || extent->rank != 1 + id ||
        (id && extent->size[1] != sizeof(km_id)))
        return false;
    in->type = column->type == KM_COLUMN_ENUM ? H5Dget_type(in->stored.data)
                                              : H5Tcopy(km_h5_number_type(column));
    in->width = km_h5_item_bytes(in->type, extent);
    if (column->type == KM_COLUMN_ENUM && !match_names(in))
        return false;
    in->cells = g_malloc_n(MIN(rows, WINDOW_ROWS) + 1, ragged ? sizeof(uint64_t) : in->width);
    in->text = g_string_new(NULL);
    return true;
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
        in->column = column;
        if (!open_reader(in, group, cursor->rows)) {
            km_source_damaged(source, table->name, column->name, error);
            return NULL;
        }
    }
    return g_steal_pointer(&cursor);
}

void km_cursor_close(km_cursor *cursor) {
    if (!cursor)
        return;
    for (reader *in = cursor->readers; in < cursor->readers + cursor->reader_count; in++) {
        km_stored_column_close(&in->stored);
        km_h5_close(in->type);
        g_free(in->cells);
        g_free(in->data);
        g_free(in->codes);
        g_free(in->values);
        if (in->text)
            g_string_free(in->text, true);
    }
    km_h5_close(cursor->file);
    km_source_rest(cursor->source);
    g_free(cursor->row);
    g_free(cursor);
}

static bool load_cells(reader *in, uint64_t first, uint64_t count) {
    if (in->stored.offsets < 0)
        return km_h5_read(in->stored.data, in->type, first, count, in->cells);
    const uint64_t *offsets = (const uint64_t *)in->cells;
    if (!km_h5_read(in->stored.offsets, H5T_NATIVE_UINT64, first, count + 1, in->cells))
        return false;
    for (uint64_t i = 0; i < count; i++)
        if (offsets[i] > offsets[i + 1])
            return false;
    return offsets[count] <= in->stored.extent.size[0];
}

static bool load_data(reader *in, uint64_t first, uint64_t end) {
    end = MIN(MAX(end, first + WINDOW_BYTES / in->width), in->stored.extent.size[0]);
    g_free(in->data);
    in->data = g_try_malloc_n(end - first, in->width);
    in->data_first = in->data_end = first;
    if (!in->data || !km_h5_read(in->stored.data, in->type, first, end - first, in->data))
        return false;
    in->data_end = end;
    return true;
}

static bool read_ragged(reader *in, size_t slot, void *row) {
    const uint64_t *offsets = (const uint64_t *)in->cells + slot;
    km_bytes value = {"", 0};
    if (offsets[0] < offsets[1]) {
        if ((offsets[0] < in->data_first || offsets[1] > in->data_end) &&
            !load_data(in, offsets[0], offsets[1]))
            return false;
        value = (km_bytes){in->data + (offsets[0] - in->data_first) * in->width,
                           (offsets[1] - offsets[0]) * in->width};
    }
    if (value.size && in->column->type == KM_COLUMN_TEXT) {
        if (!g_utf8_validate_len(value.data, value.size, NULL))
            return false;
        g_string_append_len(g_string_truncate(in->text, 0), value.data, (gssize)value.size);
        value.data = in->text->str;
    } else if (!value.size && in->column->type != KM_COLUMN_TEXT) {
        value.data = NULL;
    }
    km_cell_set(in->column, row, value);
    return true;
}

static bool read_enum(const reader *in, const char *stored, int *value) {
    for (int i = 0; i < in->code_count; i++) {
        const char *code = in->codes + (size_t)i * in->width;
        if (code[0] == stored[0] && (in->width == 1 || memcmp(code, stored, in->width) == 0)) {
            *value = in->values[i];
            return true;
        }
    }
    return false;
}

static bool read_cell(reader *in, size_t slot, void *row) {
    void *cell = (char *)row + in->column->offset;
    switch (in->column->type) {
    case KM_COLUMN_ID:
        return memcpy(cell, in->cells + slot * sizeof(km_id), sizeof(km_id));
    case KM_COLUMN_INT:
    case KM_COLUMN_REAL:
        return memcpy(cell, in->cells + slot * sizeof(int64_t), sizeof(int64_t));
    case KM_COLUMN_ENUM:
        return read_enum(in, in->cells + slot * in->width, cell);
    default:
        return read_ragged(in, slot, row);
    }
}

const void *km_cursor_read(km_cursor *cursor, uint64_t index, GError **error) {
    bool moved = index < cursor->first || index >= cursor->end;
    if (moved) {
        cursor->first = index - index % WINDOW_ROWS;
        cursor->end = MIN(cursor->first + WINDOW_ROWS, cursor->rows);
    }
    for (reader *in = cursor->readers; in < cursor->readers + cursor->reader_count; in++) {
        if ((moved && !load_cells(in, cursor->first, cursor->end - cursor->first)) ||
            !read_cell(in, index - cursor->first, cursor->row)) {
            cursor->end = cursor->first;
            km_source_damaged(cursor->source, cursor->table->name, in->column->name, error);
            return NULL;
        }
    }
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
