#include "formats/batch.h"

#include "formats/schema.h"

#include <string.h>

/* One allocation: the key, the row, then each ragged cell, terminated and padded to 8 bytes. */
typedef struct {
    km_id key;
    size_t size;
    char row[];
} record;

typedef struct {
    const km_table *table;
    GPtrArray *records;
    GHashTable *by_key;
} shelf;

struct km_batch {
    GArray *shelves;
    size_t bytes;
};

static size_t padded(size_t size) {
    return (size + 7) & ~(size_t)7;
}

static void clear_shelf(void *data) {
    shelf *rows = data;
    g_hash_table_unref(rows->by_key);
    g_ptr_array_unref(rows->records);
}

km_batch *km_batch_new(void) {
    km_batch *batch = g_new0(km_batch, 1);
    batch->shelves = g_array_new(false, false, sizeof(shelf));
    g_array_set_clear_func(batch->shelves, clear_shelf);
    return batch;
}

void km_batch_free(km_batch *batch) {
    if (!batch)
        return;
    g_array_unref(batch->shelves);
    g_free(batch);
}

/* By name, because the analysis library has its own copy of each table. */
static shelf *find_shelf(const km_batch *batch, const km_table *table) {
    for (guint i = 0; i < batch->shelves->len; i++) {
        shelf *rows = &g_array_index(batch->shelves, shelf, i);
        if (rows->table == table || strcmp(rows->table->name, table->name) == 0)
            return rows;
    }
    return NULL;
}

static shelf *need_shelf(km_batch *batch, const km_table *table) {
    if (!find_shelf(batch, table)) {
        shelf rows = {table, g_ptr_array_new_with_free_func(g_free),
                      g_hash_table_new(km_id_hash, km_id_equal)};
        g_array_append_val(batch->shelves, rows);
    }
    return find_shelf(batch, table);
}

/* Points the row's text that is not UTF-8 to repaired copies, which the result owns. */
static GSList *repair_text(const km_table *table, void *row) {
    GSList *copies = NULL;
    for (size_t i = 0; i < table->column_count; i++) {
        const km_column *column = &table->columns[i];
        const char *text = column->type == KM_COLUMN_TEXT ? km_cell_get(column, row).data : "";
        if (g_utf8_validate(text, -1, NULL))
            continue;
        copies = g_slist_prepend(copies, g_utf8_make_valid(text, -1));
        km_cell_set(column, row, (km_bytes){copies->data, 0});
    }
    return copies;
}

static record *copy_row(const km_table *table, const void *row, km_id key) {
    size_t size = padded(table->row_size);
    for (size_t i = 0; i < table->column_count; i++)
        if (km_column_is_ragged(&table->columns[i]))
            size += padded(km_cell_get(&table->columns[i], row).size + 1);
    record *copy = g_malloc0(sizeof *copy + size);
    copy->key = key;
    copy->size = size;
    char *tail = copy->row + padded(table->row_size);
    for (size_t i = 0; i < table->column_count; i++) {
        const km_column *column = &table->columns[i];
        km_bytes cell = km_cell_get(column, row);
        if (km_column_is_ragged(column)) {
            cell.data = cell.size ? memcpy(tail, cell.data, cell.size) : tail;
            tail += padded(cell.size + 1);
        }
        km_cell_set(column, copy->row, cell);
    }
    return copy;
}

const void *km_batch_add(km_batch *batch, const km_table *table, const void *row) {
    shelf *rows = need_shelf(batch, table);
    void *valid = memcpy(g_alloca(table->row_size), row, table->row_size);
    GSList *repaired = repair_text(table, valid);
    km_id key = km_row_key(table, valid);
    record *held = g_hash_table_lookup(rows->by_key, &key);
    if (!held) {
        held = copy_row(table, valid, key);
        g_ptr_array_add(rows->records, held);
        g_hash_table_add(rows->by_key, held);
        batch->bytes += sizeof *held + held->size;
    }
    g_slist_free_full(repaired, g_free);
    return held->row;
}

void km_batch_add_all(km_batch *batch, const km_batch *other) {
    for (guint i = 0; i < other->shelves->len; i++) {
        const shelf *rows = &g_array_index(other->shelves, shelf, i);
        for (guint j = 0; j < rows->records->len; j++)
            km_batch_add(batch, rows->table, ((const record *)rows->records->pdata[j])->row);
    }
}

size_t km_batch_bytes(const km_batch *batch) {
    return batch->bytes;
}

size_t km_batch_count(const km_batch *batch, const km_table *table) {
    const shelf *rows = find_shelf(batch, table);
    return rows ? rows->records->len : 0;
}

const void *km_batch_row(const km_batch *batch, const km_table *table, size_t index) {
    const shelf *rows = find_shelf(batch, table);
    g_assert(rows && index < rows->records->len);
    return ((const record *)rows->records->pdata[index])->row;
}

const void *km_batch_find(const km_batch *batch, const km_table *table, km_id key) {
    const shelf *rows = find_shelf(batch, table);
    const record *held = rows ? g_hash_table_lookup(rows->by_key, &key) : NULL;
    return held ? held->row : NULL;
}

/* Packed, each table of km_tables is its row count and then its cells, each after its size. */
static void pack_number(GString *packed, uint64_t number) {
    g_string_append_len(packed, (const char *)&number, sizeof number);
}

static void pack_cell(GString *packed, km_bytes cell) {
    static const char zeros[8];
    pack_number(packed, cell.size);
    if (cell.size)
        g_string_append_len(packed, cell.data, (gssize)cell.size);
    g_string_append_len(packed, zeros, (gssize)(padded(cell.size + 1) - cell.size));
}

GBytes *km_batch_pack(const km_batch *batch) {
    GString *packed = g_string_sized_new(batch->bytes);
    for (const km_table *const *table = km_tables; *table; table++) {
        size_t count = km_batch_count(batch, *table);
        pack_number(packed, count);
        for (size_t i = 0; i < count; i++) {
            const void *row = km_batch_row(batch, *table, i);
            for (size_t j = 0; j < (*table)->column_count; j++)
                pack_cell(packed, km_cell_get(&(*table)->columns[j], row));
        }
    }
    return g_string_free_to_bytes(packed);
}

static const char *take(km_bytes *rest, size_t size) {
    if (size > rest->size)
        return NULL;
    const char *taken = rest->data;
    *rest = (km_bytes){taken + size, rest->size - size};
    return taken;
}

static bool unpack_number(km_bytes *rest, uint64_t *number) {
    const char *bytes = take(rest, sizeof *number);
    return bytes && memcpy(number, bytes, sizeof *number);
}

static bool unpack_row(km_bytes *rest, const km_table *table, void *row) {
    for (size_t i = 0; i < table->column_count; i++) {
        const km_column *column = &table->columns[i];
        uint64_t size;
        if (!unpack_number(rest, &size) || size >= rest->size)
            return false;
        const char *cell = take(rest, padded(size + 1));
        if (!cell || cell[size] ||
            (!km_column_is_ragged(column) && size != km_cell_get(column, row).size))
            return false;
        km_cell_set(column, row, (km_bytes){cell, size});
    }
    return true;
}

km_batch *km_batch_unpack(GBytes *packed) {
    g_autoptr(km_batch) batch = km_batch_new();
    km_bytes rest;
    rest.data = g_bytes_get_data(packed, &rest.size);
    for (const km_table *const *table = km_tables; *table; table++) {
        g_autofree void *row = g_malloc0((*table)->row_size);
        uint64_t count;
        if (!unpack_number(&rest, &count))
            return NULL;
        for (; count; count--) {
            if (!unpack_row(&rest, *table, row))
                return NULL;
            km_batch_add(batch, *table, row);
        }
    }
    return g_steal_pointer(&batch);
}
