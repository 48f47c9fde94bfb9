#include "formats/store/sink.h"

#include "formats/schema.h"
#include "formats/store/array.h"

struct km_column_sink {
    km_array *data, *offsets; /* `offsets` is NULL unless the column is ragged */
};

struct km_table_sink {
    const km_table *table;
    hid_t group;
    km_column_sink *columns[];
};

km_column_sink *km_column_sink_new(hid_t table, const char *name, hid_t type,
                                   const km_extent *extent, bool ragged) {
    km_column_sink *sink = g_new0(km_column_sink, 1);
    if (!ragged) {
        sink->data = km_array_new(table, name, type, extent);
        return sink;
    }
    g_auto(km_h5) group = km_h5_create_group(table, name);
    sink->data = km_array_new(group, "data", type, extent);
    sink->offsets = km_array_new(group, "offsets", H5T_NATIVE_INT64, &(km_extent){.rank = 1});
    return sink;
}

static void add_offset(km_column_sink *sink) {
    km_array_append(sink->offsets, &(uint64_t){km_array_length(sink->data)}, 1);
}

/* Not at the start, when they may yet be copied from a stored column. */
static void begin_offsets(km_column_sink *sink) {
    if (sink->offsets && km_array_length(sink->offsets) == 0)
        add_offset(sink);
}

void km_column_sink_add(km_column_sink *sink, const void *items, size_t count) {
    begin_offsets(sink);
    km_array_append(sink->data, items, count);
    if (sink->offsets)
        add_offset(sink);
}

bool km_column_sink_close(km_column_sink *sink) {
    begin_offsets(sink);
    bool written = km_array_close(sink->data);
    if (sink->offsets && !km_array_close(sink->offsets))
        written = false;
    g_free(sink);
    return written;
}

static km_extent item_extent(const km_column *column) {
    return column->type == KM_COLUMN_ID ? (km_extent){2, {0, sizeof(km_id)}} : (km_extent){1, {0}};
}

static hid_t stored_type(const km_column *column) {
    if (column->type != KM_COLUMN_ENUM)
        return H5Tcopy(km_h5_number_type(column));
    hid_t type = H5Tenum_create(H5T_NATIVE_UINT8);
    for (uint8_t value = 0; column->names[value]; value++)
        H5Tenum_insert(type, column->names[value], &value);
    return type;
}

km_table_sink *km_table_sink_new(hid_t file, const km_table *table) {
    km_table_sink *sink = g_malloc(sizeof *sink + table->column_count * sizeof *sink->columns);
    sink->table = table;
    sink->group = km_h5_create_group(file, table->name);
    for (size_t i = 0; i < table->column_count; i++) {
        const km_column *column = &table->columns[i];
        g_auto(km_h5) type = stored_type(column);
        km_extent extent = item_extent(column);
        sink->columns[i] = km_column_sink_new(sink->group, column->name, type, &extent,
                                              km_column_is_ragged(column));
    }
    return sink;
}

static bool start_column_from(km_column_sink *sink, const km_column *column, hid_t group,
                              uint64_t rows) {
    g_auto(km_stored_column) stored = {0};
    km_extent wanted = item_extent(column);
    /* An enum's numbers may differ between files, so its cells go by name. */
    if (column->type == KM_COLUMN_ENUM ||
        !km_stored_column_open(&stored, group, column->name, rows) ||
        (stored.offsets >= 0) != km_column_is_ragged(column) || stored.extent.rank != wanted.rank ||
        stored.extent.size[1] != wanted.size[1])
        return false;
    /* Other types go through a cursor, which knows what they mean. */
    g_auto(km_h5) type = H5Dget_type(stored.data);
    if (H5Tequal(type, km_h5_number_type(column)) <= 0)
        return false;
    km_array_start_from(sink->data, stored.data);
    if (sink->offsets)
        km_array_start_from(sink->offsets, stored.offsets);
    return true;
}

km_columns km_table_sink_start_from(km_table_sink *sink, hid_t group, uint64_t rows) {
    km_columns left = 0;
    for (size_t i = 0; i < sink->table->column_count; i++)
        if (!start_column_from(sink->columns[i], &sink->table->columns[i], group, rows))
            left |= (km_columns)1 << i;
    return left;
}

static void add_cell(km_column_sink *sink, const km_column *column, const void *row) {
    km_bytes cell = km_cell_get(column, row);
    if (column->type == KM_COLUMN_ENUM)
        km_column_sink_add(sink, &(uint8_t){(uint8_t)*(const int *)cell.data}, 1);
    else if (column->type == KM_COLUMN_REALS)
        km_column_sink_add(sink, cell.data, cell.size / sizeof(double));
    else
        km_column_sink_add(sink, cell.data, km_column_is_ragged(column) ? cell.size : 1);
}

void km_table_sink_add(km_table_sink *sink, km_columns columns, const void *row) {
    for (size_t i = 0; i < sink->table->column_count; i++)
        if (columns >> i & 1)
            add_cell(sink->columns[i], &sink->table->columns[i], row);
}

static bool describe_column(hid_t group, const km_column *column) {
    static const char *const type_names[] = {
        [KM_COLUMN_ID] = "id",       [KM_COLUMN_ENUM] = "enum", [KM_COLUMN_INT] = "int",
        [KM_COLUMN_REAL] = "real",   [KM_COLUMN_TEXT] = "text", [KM_COLUMN_BYTES] = "bytes",
        [KM_COLUMN_REALS] = "reals",
    };
    /* A column that this version does not know keeps its own description. */
    if (!column->meaning)
        return true;
    g_auto(km_h5) object = H5Oopen(group, column->name, H5P_DEFAULT);
    return km_h5_set_text(object, "type", type_names[column->type]) &&
           km_h5_set_text(object, "unit", column->unit ? column->unit : "") &&
           km_h5_set_text(object, "meaning", column->meaning);
}

bool km_table_sink_close(km_table_sink *sink) {
    const km_table *table = sink->table;
    g_autoptr(GString) key = g_string_new(NULL);
    for (size_t i = 0; i < table->key_columns; i++)
        g_string_append_printf(key, "%s%s", i ? " " : "", table->columns[i].name);
    bool written = km_h5_set_text(sink->group, "key", key->str);
    for (size_t i = 0; i < table->column_count; i++)
        if (!km_column_sink_close(sink->columns[i]) ||
            !describe_column(sink->group, &table->columns[i]))
            written = false;
    km_h5_close(sink->group);
    g_free(sink);
    return written;
}

hid_t km_sink_file_begin(km_medium *medium, const char *lineage) {
    hid_t file = km_medium_create(medium);
    g_auto(km_h5) space = H5Screate(H5S_SCALAR);
    g_auto(km_h5) version =
        H5Acreate2(file, "format_version", H5T_NATIVE_INT, space, H5P_DEFAULT, H5P_DEFAULT);
    if (H5Awrite(version, H5T_NATIVE_INT, &(int){KM_FORMAT_VERSION}) >= 0 &&
        km_h5_set_text(file, "format", KM_FORMAT_NAME) &&
        (!lineage || km_h5_set_text(file, "lineage", lineage)))
        return file;
    km_h5_close(file);
    return H5I_INVALID_HID;
}

bool km_sink_file_end(km_medium *medium, hid_t file, bool written, const char *path,
                      GError **error) {
    if (H5Fclose(file) >= 0 && written && !medium->failure)
        return true;
    if (medium->failure)
        g_clear_error(error);
    if (error && !*error)
        km_fail(error, "cannot write %s: %s", path,
                medium->failure ? g_strerror(medium->failure) : "HDF5 failed");
    return false;
}

bool km_sink_write_batch(int fd, const km_batch *batch, const char *path, GError **error) {
    km_medium medium = {.fd = fd};
    hid_t file = km_sink_file_begin(&medium, NULL);
    bool written = file >= 0;
    for (const km_table *const *table = km_tables; written && *table; table++) {
        size_t count = km_batch_count(batch, *table);
        if (count == 0)
            continue;
        km_table_sink *sink = km_table_sink_new(file, *table);
        for (size_t i = 0; i < count; i++)
            km_table_sink_add(sink, KM_ALL_COLUMNS, km_batch_row(batch, *table, i));
        written = km_table_sink_close(sink);
    }
    return km_sink_file_end(&medium, file, written, path, error);
}
