#include "formats/store/unknown.h"

#include "formats/store/keyed.h"
#include "formats/store/sink.h"

#include <math.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

char **km_unknown_enum_names(GPtrArray *holders, const km_table *table, const km_column *column,
                             GError **error) {
    g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(0, g_free, true);
    for (const char *const *name = column->names; *name; name++)
        g_ptr_array_add(names, g_strdup(*name));
    g_autofree char *path = g_strjoin("/", table->name, column->name, NULL);
    for (guint i = 0; i < holders->len; i++) {
        g_auto(km_h5) file = km_medium_open(&((km_source *)holders->pdata[i])->medium);
        g_auto(km_h5) dataset = H5Dopen2(file, path, H5P_DEFAULT);
        g_auto(km_h5) type = H5Dget_type(dataset);
        for (int member = 0, count = H5Tget_nmembers(type); member < count; member++) {
            char *name = H5Tget_member_name(type, (unsigned)member);
            if (name && !g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL))
                g_ptr_array_add(names, g_strdup(name));
            H5free_memory(name);
        }
    }
    if (names->len > UINT8_MAX) {
        km_fail(error, "/%s would have more than %d values", path, UINT8_MAX);
        return NULL;
    }
    return (char **)g_ptr_array_free(g_steal_pointer(&names), false);
}

static bool copy_member(hid_t from, const char *name, hid_t to, const char *new_name) {
    H5L_info_t link;
    if (H5Lget_info(from, name, &link, H5P_DEFAULT) < 0)
        return false;
    if (link.type == H5L_TYPE_HARD)
        return H5Ocopy(from, name, to, new_name, H5P_DEFAULT, H5P_DEFAULT) >= 0;
    g_autofree char *value = g_malloc0(link.u.val_size + 1);
    if (H5Lget_val(from, name, value, link.u.val_size, H5P_DEFAULT) < 0)
        return false;
    if (link.type == H5L_TYPE_SOFT)
        return H5Lcreate_soft(value, to, new_name, H5P_DEFAULT, H5P_DEFAULT) >= 0;
    return H5Lcreate_ud(to, new_name, link.type, value, link.u.val_size, H5P_DEFAULT,
                        H5P_DEFAULT) >= 0;
}

/* A hash of a new file that holds only this member, or none. Equal hashes mean equal contents. */
static km_id fingerprint(hid_t group, const char *name) {
    km_medium medium = {.fd = memfd_create("member", MFD_CLOEXEC)};
    hid_t file = km_medium_create(&medium);
    bool copied = copy_member(group, name, file, "member");
    g_autoptr(GMappedFile) bytes = km_sink_file_end(&medium, file, copied, name, NULL)
                                       ? g_mapped_file_new_from_fd(medium.fd, false, NULL)
                                       : NULL;
    close(medium.fd);
    return bytes ? km_id_of_bytes(g_mapped_file_get_contents(bytes), medium.size) : (km_id){0};
}

/* Keeps a member whose rows cannot be matched: as NAME, or if that holds something else, NAME.2. */
static bool carry_whole(hid_t from, const char *name, hid_t to) {
    km_id wanted = {0};
    for (unsigned number = 1;; number++) {
        g_autofree char *slot =
            number == 1 ? g_strdup(name) : g_strdup_printf("%s.%u", name, number);
        if (H5Lexists(to, slot, H5P_DEFAULT) <= 0)
            return copy_member(from, name, to, slot);
        if (number == 1)
            wanted = fingerprint(from, name);
        if (!km_id_is_none(wanted) && km_id_same(wanted, fingerprint(to, slot)))
            return true;
    }
}

/* The attributes of a member, and of a ragged column's two datasets. */
static bool carry_attributes(hid_t from, const char *name, hid_t to) {
    g_auto(km_h5) original = H5Oopen(from, name, H5P_DEFAULT);
    g_auto(km_h5) copy = H5Oopen(to, name, H5P_DEFAULT);
    return km_h5_copy_attributes(original, copy) &&
           (H5Iget_type(original) != H5I_GROUP || H5Iget_type(copy) != H5I_GROUP ||
            (carry_attributes(original, "data", copy) &&
             carry_attributes(original, "offsets", copy)));
}

typedef struct {
    km_id key;
    const void *items;
    size_t count;
} cell;

/* What one holder has of an unknown column. */
typedef struct {
    hid_t type, space;
    char *items;
    cell *cells;
} piece;

/* An unknown column. Its values follow their rows by key, from the first holder that has one. */
typedef struct {
    const km_table *table;
    const char *name;
    GArray *pieces;
    GHashTable *cells;
    km_extent extent;
    bool ragged;
    void *missing;
    km_column_sink *sink;
} gathering;

static void clear_piece(void *data) {
    piece *part = data;
    if (part->items)
        H5Dvlen_reclaim(part->type, part->space, H5P_DEFAULT, part->items);
    km_h5_close(part->type);
    km_h5_close(part->space);
    g_free(part->items);
    g_free(part->cells);
}

/* NaN for reals, -1 for signed integers, and zero bytes for all else. */
static void *missing_item(hid_t type, size_t item_bytes) {
    size_t width = H5Tget_size(type);
    char *item = g_malloc0(item_bytes + 1);
    if (H5Tget_class(type) == H5T_INTEGER && H5Tget_sign(type) == H5T_SGN_2)
        memset(item, 0xff, item_bytes);
    if (H5Tget_class(type) == H5T_FLOAT) {
        g_autofree double *value = g_malloc0(width + sizeof *value);
        *value = NAN;
        H5Tconvert(H5T_NATIVE_DOUBLE, type, 1, value, NULL, H5P_DEFAULT);
        for (size_t at = 0; at < item_bytes; at += width)
            memcpy(item + at, value, width);
    }
    return item;
}

static bool is_missing(const gathering *column, const cell *value, size_t item_bytes) {
    return column->ragged ? value->count == 0
                          : memcmp(value->items, column->missing, item_bytes) == 0;
}

static bool read_piece(gathering *column, piece *part, const km_stored_column *stored,
                       const km_id *keys, uint64_t rows) {
    size_t item_bytes = km_h5_item_bytes(part->type, &stored->extent);
    uint64_t items = stored->extent.size[0];
    g_autofree uint64_t *offsets = column->ragged ? g_new(uint64_t, rows + 1) : NULL;
    part->items = g_try_malloc0_n(items + 1, item_bytes);
    if (!part->items || !km_h5_read(stored->data, part->type, 0, items, part->items) ||
        (offsets && !km_h5_read(stored->offsets, H5T_NATIVE_UINT64, 0, rows + 1, offsets)))
        return false;
    if (!column->missing)
        column->missing = missing_item(part->type, item_bytes);
    part->cells = g_new(cell, rows);
    for (uint64_t i = 0; i < rows; i++) {
        uint64_t first = offsets ? offsets[i] : i, end = offsets ? offsets[i + 1] : i + 1;
        if (first > end || end > items)
            return false;
        part->cells[i] = (cell){keys[i], part->items + first * item_bytes, end - first};
        if (!is_missing(column, &part->cells[i], item_bytes) &&
            !g_hash_table_contains(column->cells, &keys[i]))
            g_hash_table_add(column->cells, &part->cells[i]);
    }
    return true;
}

static bool gather(gathering *column, km_source *source, GError **error) {
    const char *table = column->table->name;
    uint64_t rows = km_source_holding(source, column->table)->rows;
    g_auto(km_h5) file = km_medium_open(&source->medium);
    g_auto(km_h5) group = H5Gopen2(file, table, H5P_DEFAULT);
    g_auto(km_stored_column) stored = {0};
    if (!km_stored_column_open(&stored, group, column->name, rows))
        return true;
    g_auto(km_h5) type = H5Dget_type(stored.data);
    piece part = {.type = H5Tcopy(type), .space = H5Dget_space(stored.data)};
    g_array_append_val(column->pieces, part);
    piece *pieces = (piece *)column->pieces->data;
    if (column->pieces->len == 1) {
        column->extent = stored.extent;
        column->ragged = stored.offsets >= 0;
    }
    column->extent.size[0] = stored.extent.size[0];
    if (H5Tequal(pieces[0].type, part.type) <= 0 || column->ragged != (stored.offsets >= 0) ||
        column->extent.rank != stored.extent.rank ||
        memcmp(column->extent.size, stored.extent.size, sizeof stored.extent.size) != 0)
        return km_fail(error, "/%s/%s has another type in %s than in the files before it", table,
                       column->name, source->path);
    g_autofree km_id *keys = km_source_keys(source, column->table, error);
    return keys && (read_piece(column, &pieces[column->pieces->len - 1], &stored, keys, rows) ||
                    km_source_damaged(source, table, column->name, error));
}

static bool write_cell(const void *row, void *data, GError **error G_GNUC_UNUSED) {
    gathering *column = data;
    km_id key = km_row_key(column->table, row);
    const cell *value = g_hash_table_lookup(column->cells, &key);
    if (value)
        km_column_sink_add(column->sink, value->items, value->count);
    else
        km_column_sink_add(column->sink, column->missing, !column->ragged);
    return true;
}

static bool carry_column(GPtrArray *holders, const km_table *table, const char *name, hid_t to,
                         GError **error) {
    g_autoptr(GArray) pieces = g_array_new(false, false, sizeof(piece));
    g_array_set_clear_func(pieces, clear_piece);
    g_autoptr(GHashTable) cells = g_hash_table_new(km_id_hash, km_id_equal);
    gathering column = {.table = table, .name = name, .pieces = pieces, .cells = cells};
    bool carried = true;
    for (guint i = 0; carried && i < holders->len; i++)
        carried = gather(&column, holders->pdata[i], error);
    if (carried) {
        column.sink = km_column_sink_new(to, name, g_array_index(pieces, piece, 0).type,
                                         &column.extent, column.ragged);
        for (guint i = 0; carried && i < holders->len; i++)
            carried = km_source_scan(holders->pdata[i], table, km_key_columns(table), write_cell,
                                     &column, error);
        carried = km_column_sink_close(column.sink) && carried;
    }
    g_free(column.missing);
    return carried;
}

typedef struct {
    GPtrArray *holders;
    const km_table *table;
    hid_t to;
    GHashTable *carried; /* the names of the unknown columns that are written */
} carrying;

static bool carry_table_member(carrying *carry, km_source *source, hid_t from, const char *name,
                               GError **error) {
    const km_table *table = carry->table;
    bool whole = false;
    if (!km_table_column(table, name)) {
        g_auto(km_stored_column) stored = {0};
        whole = !km_stored_column_open(&stored, from, name, km_source_holding(source, table)->rows);
        if (!whole && g_hash_table_add(carry->carried, g_strdup(name)) &&
            !carry_column(carry->holders, table, name, carry->to, error))
            return false;
    } else if (H5Lexists(carry->to, name, H5P_DEFAULT) == 0) {
        return true;
    }
    return (whole ? carry_whole : carry_attributes)(from, name, carry->to) ||
           km_source_damaged(source, table->name, name, error);
}

bool km_unknown_carry_columns(GPtrArray *holders, const km_table *table, hid_t file,
                              GError **error) {
    g_auto(km_h5) to = H5Gopen2(file, table->name, H5P_DEFAULT);
    g_autoptr(GHashTable) carried = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    carrying carry = {holders, table, to, carried};
    for (guint i = 0; i < holders->len; i++) {
        km_source *source = holders->pdata[i];
        g_auto(km_h5) original = km_medium_open(&source->medium);
        g_auto(km_h5) from = H5Gopen2(original, table->name, H5P_DEFAULT);
        g_autoptr(GPtrArray) names = km_h5_members(from);
        if (!names || !km_h5_copy_attributes(from, to))
            return km_source_damaged(source, table->name, NULL, error);
        for (guint j = 0; j < names->len; j++)
            if (!carry_table_member(&carry, source, from, names->pdata[j], error))
                return false;
        km_source_rest(source);
    }
    return true;
}

bool km_unknown_carry_root(GPtrArray *sources, hid_t file, GError **error) {
    for (guint i = 0; i < sources->len; i++) {
        km_source *source = sources->pdata[i];
        g_auto(km_h5) from = km_medium_open(&source->medium);
        g_autoptr(GPtrArray) names = km_h5_members(from);
        if (!names || !km_h5_copy_attributes(from, file))
            return km_source_damaged(source, "", NULL, error);
        for (guint j = 0; j < names->len; j++)
            if (!km_is_known_table(names->pdata[j]) &&
                !g_hash_table_contains(source->holdings, names->pdata[j]) &&
                !carry_whole(from, names->pdata[j], file))
                return km_source_damaged(source, names->pdata[j], NULL, error);
        km_source_rest(source);
    }
    return true;
}
