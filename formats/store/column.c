#include "formats/store/column.h"

enum { MOST_DEFLATION = 1032, USUAL_CACHE_BYTES = 1 << 20 };

bool km_claims_too_much(hid_t dataset, uint64_t stored) {
    g_auto(km_h5) type = H5Dget_type(dataset);
    km_extent extent = km_h5_extent(dataset);
    double bytes = (double)H5Tget_size(type);
    for (int i = 0; i < extent.rank; i++)
        bytes *= (double)extent.size[i];
    return bytes > (double)stored * MOST_DEFLATION;
}

/* The bytes of the chunks that one row lies in; 0 if there are none. */
static double chunk_row_bytes(hid_t dataset, hid_t creation) {
    hsize_t chunk[H5S_MAX_RANK];
    if (H5Pget_layout(creation) != H5D_CHUNKED || H5Pget_chunk(creation, H5S_MAX_RANK, chunk) < 1)
        return 0;
    g_auto(km_h5) type = H5Dget_type(dataset);
    km_extent extent = km_h5_extent(dataset);
    double bytes = (double)chunk[0] * (double)H5Tget_size(type);
    for (int i = 1; i < extent.rank; i++)
        bytes *= (double)(extent.size[i] + chunk[i] - 1);
    return bytes;
}

/* Reading goes by small windows, and a chunk that the cache cannot hold would be unpacked for each
 * of them. */
static hid_t open_array(km_stored_column *column, hid_t group, const char *name) {
    g_auto(km_h5) dataset = H5Dopen2(group, name, H5P_DEFAULT);
    g_auto(km_h5) creation = H5Dget_create_plist(dataset);
    g_auto(km_h5) file = H5Iget_file_id(group);
    hsize_t file_bytes;
    if (creation < 0 || H5Fget_filesize(file, &file_bytes) < 0)
        return H5I_INVALID_HID;
    if (H5Pget_layout(creation) == H5D_VIRTUAL || H5Pget_external_count(creation) > 0)
        column->fault = "keeps its values in other files";
    else if (km_claims_too_much(dataset, file_bytes))
        column->fault = "claims more values than the file can hold";
    if (column->fault)
        return H5I_INVALID_HID;
    double needed = 2 * chunk_row_bytes(dataset, creation);
    if (needed <= USUAL_CACHE_BYTES || H5Pget_nfilters(creation) == 0)
        return H5Iinc_ref(dataset) < 0 ? H5I_INVALID_HID : dataset;
    g_auto(km_h5) access = H5Pcreate(H5P_DATASET_ACCESS);
    H5Pset_chunk_cache(access, H5D_CHUNK_CACHE_NSLOTS_DEFAULT, (size_t)MIN(needed, 0x1p40), 1);
    km_h5_close(dataset);
    dataset = H5I_INVALID_HID;
    return H5Dopen2(group, name, access);
}

static bool refuse(km_stored_column *column, const char *fault) {
    column->fault = fault;
    return false;
}

static bool check_offsets(km_stored_column *column, uint64_t rows) {
    km_extent offsets = km_h5_extent(column->offsets);
    uint64_t first, last;
    if (offsets.rank != 1 || offsets.size[0] != rows + 1)
        return refuse(column, "does not have one offset more than its table has rows");
    return km_h5_read(column->offsets, H5T_NATIVE_UINT64, rows, 1, &last) &&
           km_h5_read(column->offsets, H5T_NATIVE_UINT64, 0, 1, &first) &&
           ((first == 0 && last == column->extent.size[0]) ||
            refuse(column, "has offsets that do not run from 0 to the length of its data"));
}

bool km_stored_column_open(km_stored_column *column, hid_t table, const char *name, uint64_t rows) {
    *column = (km_stored_column){.data = H5I_INVALID_HID, .offsets = H5I_INVALID_HID};
    if (H5Lexists(table, name, H5P_DEFAULT) == 0)
        return refuse(column, "is missing");
    g_auto(km_h5) group = H5Gopen2(table, name, H5P_DEFAULT);
    bool ragged = group >= 0;
    column->data = ragged ? open_array(column, group, "data") : open_array(column, table, name);
    if (ragged)
        column->offsets = open_array(column, group, "offsets");
    if (column->data < 0 || (ragged && column->offsets < 0))
        return false;
    column->extent = km_h5_extent(column->data);
    if (column->extent.rank < 1)
        return refuse(column, "is not an array");
    if (ragged)
        return check_offsets(column, rows);
    return column->extent.size[0] == rows ||
           refuse(column, "has another number of rows than its table's first column");
}

void km_stored_column_close(km_stored_column *column) {
    km_h5_close(column->data);
    km_h5_close(column->offsets);
}

static char *lacking_in(hid_t group, const char *name) {
    g_auto(km_h5) dataset = H5Dopen2(group, name, H5P_DEFAULT);
    g_auto(km_h5) creation = H5Dget_create_plist(dataset);
    for (int i = 0; i < H5Pget_nfilters(creation); i++) {
        char title[32] = "";
        H5Z_filter_t filter =
            H5Pget_filter2(creation, (unsigned)i, NULL, NULL, NULL, sizeof title - 1, title, NULL);
        if (filter > 0 && H5Zfilter_avail(filter) <= 0)
            return *title ? g_utf8_make_valid(title, -1) : g_strdup_printf("number %d", filter);
    }
    return NULL;
}

char *km_lacking_filter(hid_t file, const char *path) {
    g_auto(km_h5) group = H5Gopen2(file, path, H5P_DEFAULT);
    if (group < 0)
        return lacking_in(file, path);
    char *filter = lacking_in(group, "data");
    return filter ? filter : lacking_in(group, "offsets");
}
