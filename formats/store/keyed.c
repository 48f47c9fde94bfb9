#include "formats/store/keyed.h"

#include "formats/schema.h"
#include "formats/store/cursor.h"

#include <string.h>

enum { MOST_KEY_COLUMNS = 8 };

typedef struct {
    km_table table;
    km_column columns[MOST_KEY_COLUMNS];
} keyed_table;

bool km_is_known_table(const char *name) {
    for (const km_table *const *table = km_tables; *table; table++)
        if (strcmp((*table)->name, name) == 0)
            return true;
    return false;
}

/* Only a type that reading and writing would leave exactly as it is. */
static bool find_type(hid_t group, km_column *column, uint64_t rows) {
    g_auto(km_stored_column) stored = {0};
    if (!km_stored_column_open(&stored, group, column->name, rows))
        return false;
    const km_extent *extent = &stored.extent;
    bool ragged = stored.offsets >= 0;
    bool id = !ragged && extent->rank == 2 && extent->size[1] == sizeof(km_id);
    column->type = ragged ? KM_COLUMN_BYTES : id ? KM_COLUMN_ID : KM_COLUMN_INT;
    g_auto(km_h5) type = H5Dget_type(stored.data);
    return (id || extent->rank == 1) && H5Tequal(type, km_h5_number_type(column)) > 0;
}

static keyed_table *describe(hid_t file, const char *name) {
    H5L_info_t link;
    if (H5Lget_info(file, name, &link, H5P_DEFAULT) < 0 || link.type != H5L_TYPE_HARD)
        return NULL;
    g_auto(km_h5) group = H5Gopen2(file, name, H5P_DEFAULT);
    g_autofree char *key = km_h5_get_text(group, "key");
    g_auto(GStrv) names = g_strsplit(key ? key : "", " ", 0);
    size_t count = g_strv_length(names);
    if (count == 0 || count > MOST_KEY_COLUMNS)
        return NULL;
    g_auto(km_h5) first = H5Dopen2(group, names[0], H5P_DEFAULT);
    g_autofree keyed_table *made = g_new0(keyed_table, 1);
    made->table = (km_table){g_intern_string(name), count * sizeof(km_id), count, 0, made->columns};
    for (size_t i = 0; i < count; i++) {
        made->columns[i] =
            (km_column){.name = g_intern_string(names[i]), .offset = i * sizeof(km_id)};
        if (first < 0 || strchr(names[i], '/') || km_table_column(&made->table, names[i]) ||
            !find_type(group, &made->columns[i], km_h5_extent(first).size[0]))
            return NULL;
        made->table.column_count++;
    }
    return g_steal_pointer(&made);
}

static gboolean same_name(const void *a, const void *b) {
    return ((const km_table *)a)->name == ((const km_table *)b)->name;
}

static bool same_key(const km_table *a, const km_table *b) {
    for (size_t i = 0; i < MIN(a->column_count, b->column_count); i++)
        if (a->columns[i].name != b->columns[i].name || a->columns[i].type != b->columns[i].type)
            return false;
    return a->column_count == b->column_count;
}

GPtrArray *km_keyed_tables_find(GPtrArray *sources) {
    GPtrArray *tables = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < sources->len; i++) {
        km_source *source = sources->pdata[i];
        g_auto(km_h5) file = km_medium_open(&source->medium);
        g_autoptr(GPtrArray) names = km_h5_members(file);
        for (guint j = 0; names && j < names->len; j++) {
            g_autofree keyed_table *found =
                km_is_known_table(names->pdata[j]) ? NULL : describe(file, names->pdata[j]);
            guint index = tables->len;
            if (!found)
                continue;
            const km_table *table = &found->table;
            if (!g_ptr_array_find_with_equal_func(tables, table, same_name, &index))
                g_ptr_array_add(tables, g_steal_pointer(&found));
            if (same_key(table, tables->pdata[index]))
                km_source_count_rows(source, file, table, NULL);
        }
    }
    return tables;
}
