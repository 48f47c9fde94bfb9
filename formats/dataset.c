#include "formats/files.h"
#include "formats/store/parts.h"
#include "formats/store/snapshot.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

typedef struct {
    km_id key;
    km_source *source;
    uint64_t row;
} place;

/* Where each of a table's rows is, and a cursor on the source that was read last. */
typedef struct {
    GHashTable *places;
    km_source *source;
    km_cursor *cursor;
} row_index;

static void free_index(void *data) {
    row_index *index = data;
    km_cursor_close(index->cursor);
    g_hash_table_unref(index->places);
    g_free(index);
}

km_dataset *km_dataset_new(const char *path) {
    km_dataset *dataset = g_new(km_dataset, 1);
    dataset->file = km_resolve_links(path);
    dataset->sources = g_ptr_array_new_with_free_func((GDestroyNotify)km_source_free);
    dataset->indexes = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_index);
    return dataset;
}

void km_dataset_close(km_dataset *dataset) {
    if (!dataset)
        return;
    g_hash_table_unref(dataset->indexes);
    g_ptr_array_unref(dataset->sources);
    g_free(dataset->file);
    g_free(dataset);
}

void km_dataset_move_sources(km_dataset *to, km_dataset *from) {
    g_ptr_array_extend(to->sources, from->sources, NULL, NULL);
    g_free(g_ptr_array_steal(from->sources, NULL));
}

static bool take_parts(km_dataset *dataset, GError **error) {
    g_autoptr(GPtrArray) paths = km_parts_list(dataset->file, error);
    for (guint i = 0; paths && i < paths->len; i++) {
        int fd = open(paths->pdata[i], O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        if (fd < 0 && errno == ENOENT)
            continue;
        km_source *part = km_source_take(fd, paths->pdata[i], true, error);
        if (!part)
            return false;
        g_ptr_array_add(dataset->sources, part);
    }
    return paths != NULL;
}

km_dataset *km_dataset_open(const char *path, GError **error) {
    g_autoptr(km_dataset) dataset = km_dataset_new(path);
    /* The parts come first: a fold removes one only after the file has its rows, so any that is
     * gone by now is in the file that is opened next. */
    km_source *file = take_parts(dataset, error) ? km_source_open(path, error) : NULL;
    if (!file)
        return NULL;
    g_ptr_array_insert(dataset->sources, 0, file);
    for (guint i = dataset->sources->len - 1; i > 0; i--) {
        km_source *part = dataset->sources->pdata[i];
        if (!km_part_belongs(part->path, file->lineage)) {
            g_ptr_array_remove_index(dataset->sources, i);
        } else if (!km_source_inspect(part, error)) {
            g_prefix_error(error, "a part must be moved away before the other rows can be read: ");
            return NULL;
        }
    }
    return g_steal_pointer(&dataset);
}

static bool is_own_path(const km_dataset *dataset, const char *path) {
    g_autofree char *real = km_resolve_links(path), *parent = g_path_get_dirname(real);
    g_autofree char *parts = km_parts_folder(dataset->file);
    return strcmp(real, dataset->file) == 0 || strcmp(real, parts) == 0 ||
           strcmp(parent, parts) == 0;
}

bool km_dataset_check_output(const km_dataset *dataset, const char *path, GError **error) {
    if (is_own_path(dataset, path))
        return km_fail(error, "%s is the dataset itself; name another output", path);
    g_autoptr(km_source) other =
        g_file_test(path, G_FILE_TEST_IS_REGULAR)
            ? km_source_take(open(path, O_RDONLY | O_CLOEXEC), path, false, NULL)
            : NULL;
    return !other || !km_source_is_hdf5(other) ||
           km_fail(error,
                   "%s is a dataset or other HDF5 file, and would be lost; name another output",
                   path);
}

uint64_t km_dataset_stored_rows(const km_dataset *dataset, const km_table *table) {
    uint64_t rows = 0;
    for (guint i = 0; i < dataset->sources->len; i++) {
        const km_holding *holding = km_source_holding(dataset->sources->pdata[i], table);
        rows += holding ? holding->rows : 0;
    }
    return rows;
}

km_id *km_source_keys(km_source *source, const km_table *table, GError **error) {
    g_autoptr(km_cursor) cursor = km_cursor_open(source, table, km_key_columns(table), error);
    if (!cursor)
        return NULL;
    uint64_t rows = km_source_holding(source, table)->rows;
    g_autofree km_id *keys = g_new(km_id, rows);
    for (uint64_t i = 0; i < rows; i++) {
        const void *row = km_cursor_read(cursor, i, error);
        if (!row)
            return NULL;
        keys[i] = km_row_key(table, row);
    }
    return g_steal_pointer(&keys);
}

bool km_source_scan(km_source *source, const km_table *table, km_columns columns,
                    km_row_visitor visit, void *data, GError **error) {
    const km_holding *holding = km_source_holding(source, table);
    g_autoptr(km_cursor) cursor = km_cursor_open(source, table, columns, error);
    for (uint64_t i = 0; cursor && i < holding->rows; i++) {
        if (holding->skipped && holding->skipped[i])
            continue;
        const void *row = km_cursor_read(cursor, i, error);
        if (!row || !visit(row, data, error))
            return false;
    }
    return cursor != NULL;
}

typedef struct {
    const km_table *table;
    GHashTable *marks; /* from a key to the `skipped` mark of the first later row that has it */
} later_rows;

static bool mark_later_row(const void *row, void *data, GError **error G_GNUC_UNUSED) {
    const later_rows *later = data;
    km_id key = km_row_key(later->table, row);
    bool *repeated = g_hash_table_lookup(later->marks, &key);
    if (repeated)
        *repeated = true;
    return true;
}

/* The first holder is usually far the largest, so only the others' keys are held in memory. */
static bool mark_repeats(GPtrArray *holders, const km_table *table, GError **error) {
    g_autoptr(GPtrArray) all_keys = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) marks = g_hash_table_new(km_id_hash, km_id_equal);
    for (guint i = 1; i < holders->len; i++) {
        km_holding *holding = km_source_holding(holders->pdata[i], table);
        km_id *keys = km_source_keys(holders->pdata[i], table, error);
        if (!keys)
            return false;
        g_ptr_array_add(all_keys, keys);
        holding->skipped = g_new(bool, holding->rows);
        for (uint64_t row = 0; row < holding->rows; row++) {
            holding->skipped[row] = g_hash_table_contains(marks, &keys[row]);
            if (!holding->skipped[row])
                g_hash_table_insert(marks, &keys[row], &holding->skipped[row]);
        }
    }
    return km_source_scan(holders->pdata[0], table, km_key_columns(table), mark_later_row,
                          &(later_rows){table, marks}, error);
}

GPtrArray *km_dataset_holders(km_dataset *dataset, const km_table *table, GError **error) {
    g_autoptr(GPtrArray) holders = g_ptr_array_new();
    for (guint i = 0; i < dataset->sources->len; i++)
        if (km_source_holding(dataset->sources->pdata[i], table))
            g_ptr_array_add(holders, dataset->sources->pdata[i]);
    if (holders->len < 2 || km_source_holding(holders->pdata[1], table)->skipped ||
        mark_repeats(holders, table, error))
        return g_steal_pointer(&holders);
    for (guint i = 1; i < holders->len; i++)
        g_clear_pointer(&km_source_holding(holders->pdata[i], table)->skipped, g_free);
    return NULL;
}

static km_columns parse_columns(const km_table *table, const char *columns) {
    if (!columns)
        return KM_ALL_COLUMNS;
    km_columns set = 0;
    g_auto(GStrv) names = g_strsplit(columns, " ", 0);
    for (char **name = names; *name; name++) {
        const km_column *column = km_table_column(table, *name);
        if (column)
            set |= (km_columns)1 << (column - table->columns);
        else if (**name)
            g_error("the table %s has no column '%s'", table->name, *name);
    }
    return set;
}

static bool scan(km_dataset *dataset, const km_table *table, km_columns columns,
                 km_row_visitor visit, void *data, GError **error) {
    g_autoptr(GPtrArray) holders = km_dataset_holders(dataset, table, error);
    for (guint i = 0; holders && i < holders->len; i++)
        if (!km_source_scan(holders->pdata[i], table, columns, visit, data, error))
            return false;
    return holders != NULL;
}

bool km_dataset_scan(km_dataset *dataset, const km_table *table, const char *columns,
                     km_row_visitor visit, void *data, GError **error) {
    return scan(dataset, table, parse_columns(table, columns), visit, data, error);
}

typedef struct {
    const km_table *table;
    km_batch *batch;
} loading;

static bool load_row(const void *row, void *data, GError **error G_GNUC_UNUSED) {
    const loading *load = data;
    km_batch_add(load->batch, load->table, row);
    return true;
}

bool km_dataset_load(km_dataset *dataset, const km_table *table, const char *columns,
                     km_batch *into, GError **error) {
    return scan(dataset, table, parse_columns(table, columns) | km_key_columns(table), load_row,
                &(loading){table, into}, error);
}

static row_index *need_index(km_dataset *dataset, const km_table *table, GError **error) {
    row_index *index = g_hash_table_lookup(dataset->indexes, table->name);
    if (index)
        return index;
    g_autoptr(GHashTable) places = g_hash_table_new_full(km_id_hash, km_id_equal, g_free, NULL);
    for (guint i = 0; i < dataset->sources->len; i++) {
        km_source *source = dataset->sources->pdata[i];
        const km_holding *holding = km_source_holding(source, table);
        if (!holding)
            continue;
        g_autofree km_id *keys = km_source_keys(source, table, error);
        if (!keys)
            return NULL;
        for (uint64_t row = 0; row < holding->rows; row++)
            if (!g_hash_table_contains(places, &keys[row]))
                g_hash_table_add(places,
                                 g_memdup2(&(place){keys[row], source, row}, sizeof(place)));
    }
    index = g_new0(row_index, 1);
    index->places = g_steal_pointer(&places);
    g_hash_table_insert(dataset->indexes, (char *)table->name, index);
    return index;
}

const void *km_dataset_fetch(km_dataset *dataset, const km_table *table, km_id key, km_batch *into,
                             GError **error) {
    row_index *index = need_index(dataset, table, error);
    if (!index)
        return NULL;
    const place *found = g_hash_table_lookup(index->places, &key);
    if (!found) {
        km_fail(error, "%s has no row %s in its %s", dataset->file, km_hex(key).text, table->name);
        return NULL;
    }
    if (!index->cursor || index->source != found->source) {
        km_cursor_close(index->cursor);
        index->source = found->source;
        index->cursor = km_cursor_open(found->source, table, KM_ALL_COLUMNS, error);
    }
    const void *row = index->cursor ? km_cursor_read(index->cursor, found->row, error) : NULL;
    return row ? km_batch_add(into, table, row) : NULL;
}
