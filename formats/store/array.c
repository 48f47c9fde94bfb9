#include "formats/store/array.h"

#include <string.h>

enum { CHUNK_BYTES = 128 << 10 };

struct km_array {
    hid_t parent, type;
    char *name;
    km_extent extent; /* of what is stored */
    /* It is made at the first write, so that a short array can be one chunk of its own size. */
    hid_t dataset;
    size_t item_bytes, chunk_items, held;
    char *buffer;
    bool failed;
};

km_array *km_array_new(hid_t parent, const char *name, hid_t type, const km_extent *extent) {
    km_array *array = g_new0(km_array, 1);
    H5Iinc_ref(parent);
    array->parent = parent;
    array->type = H5Tcopy(type);
    array->name = g_strdup(name);
    array->extent = *extent;
    array->extent.size[0] = 0;
    array->dataset = H5I_INVALID_HID;
    array->item_bytes = MAX(km_h5_item_bytes(type, extent), 1);
    array->chunk_items = MAX(CHUNK_BYTES / array->item_bytes, 1);
    array->buffer = g_malloc_n(array->chunk_items, array->item_bytes);
    return array;
}

static hid_t create_dataset(const km_array *array, bool complete) {
    km_extent chunk = array->extent, limit = array->extent;
    /* h5repack cannot give a filter to an empty array unless it has chunks. */
    complete = complete && array->held > 0;
    chunk.size[0] = complete ? array->held : array->chunk_items;
    limit.size[0] = complete ? array->held : H5S_UNLIMITED;
    g_auto(km_h5) creation = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_obj_track_times(creation, false);
    H5T_class_t class = H5Tget_class(array->type);
    H5Pset_chunk(creation, chunk.rank, chunk.size);
    if ((class == H5T_INTEGER || class == H5T_FLOAT) && H5Tget_size(array->type) > 1)
        H5Pset_shuffle(creation);
    /* Measured numbers are mostly noise, on which more effort gains nothing. */
    H5Pset_deflate(creation, class == H5T_FLOAT ? 1 : 4);
    g_auto(km_h5) space = H5Screate_simple(chunk.rank, array->extent.size, limit.size);
    return H5Dcreate2(array->parent, array->name, array->type, space, H5P_DEFAULT, creation,
                      H5P_DEFAULT);
}

static void store_held(km_array *array, bool complete) {
    uint64_t first = array->extent.size[0];
    array->extent.size[0] += array->held;
    if (array->dataset < 0)
        array->dataset = create_dataset(array, complete);
    else if (array->held && H5Dset_extent(array->dataset, array->extent.size) < 0)
        array->failed = true;
    array->failed = array->failed || array->dataset < 0 ||
                    !km_h5_write(array->dataset, array->type, first, array->held, array->buffer);
    array->held = 0;
}

void km_array_append(km_array *array, const void *items, size_t count) {
    for (const char *next = items; count > 0;) {
        if (array->held == array->chunk_items)
            store_held(array, false);
        size_t taken = MIN(count, array->chunk_items - array->held);
        memcpy(array->buffer + array->held * array->item_bytes, next, taken * array->item_bytes);
        array->held += taken;
        next += taken * array->item_bytes;
        count -= taken;
    }
}

/* Whether the dataset can grow, and is stored as this array would store it. */
static bool can_adopt(const km_array *array, hid_t dataset) {
    g_auto(km_h5) type = H5Dget_type(dataset);
    g_auto(km_h5) space = H5Dget_space(dataset);
    g_auto(km_h5) creation = H5Dget_create_plist(dataset);
    hsize_t limit[H5S_MAX_RANK], chunk[H5S_MAX_RANK];
    return H5Tequal(type, array->type) > 0 && H5Sget_simple_extent_dims(space, NULL, limit) > 0 &&
           limit[0] == H5S_UNLIMITED && H5Pget_chunk(creation, H5S_MAX_RANK, chunk) > 0 &&
           chunk[0] == array->chunk_items &&
           H5Pget_filter_by_id2(creation, H5Z_FILTER_DEFLATE, NULL, NULL, NULL, 0, NULL, NULL) >= 0;
}

void km_array_start_from(km_array *array, hid_t dataset) {
    uint64_t length = km_h5_extent(dataset).size[0];
    if (can_adopt(array, dataset)) {
        array->failed =
            H5Ocopy(dataset, ".", array->parent, array->name, H5P_DEFAULT, H5P_DEFAULT) < 0;
        array->dataset = H5Dopen2(array->parent, array->name, H5P_DEFAULT);
        array->extent.size[0] = length;
        return;
    }
    for (uint64_t first = 0; first < length && !array->failed; first += array->held) {
        if (array->held)
            store_held(array, false);
        array->held = MIN(length - first, array->chunk_items);
        if (!km_h5_read(dataset, array->type, first, array->held, array->buffer))
            array->failed = true;
    }
}

uint64_t km_array_length(const km_array *array) {
    return array->extent.size[0] + array->held;
}

bool km_array_close(km_array *array) {
    store_held(array, true);
    bool written = H5Dclose(array->dataset) >= 0 && !array->failed;
    km_h5_close(array->type);
    km_h5_close(array->parent);
    g_free(array->buffer);
    g_free(array->name);
    g_free(array);
    return written;
}
