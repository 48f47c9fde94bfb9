#include "formats/store/objects.h"

#include <string.h>

void km_h5_close(hid_t handle) {
    if (handle > 0)
        H5Idec_ref(handle);
}

hid_t km_h5_compact(hid_t property_class) {
    hid_t properties = H5Pcreate(property_class);
    H5Pset_obj_track_times(properties, false);
    H5Pset_link_phase_change(properties, 64, 48);
    return properties;
}

hid_t km_h5_create_group(hid_t parent, const char *name) {
    g_auto(km_h5) creation = km_h5_compact(H5P_GROUP_CREATE);
    return H5Gcreate2(parent, name, H5P_DEFAULT, creation, H5P_DEFAULT);
}

static herr_t add_member(hid_t group G_GNUC_UNUSED, const char *name,
                         const H5L_info_t *link G_GNUC_UNUSED, void *names) {
    g_ptr_array_add(names, g_strdup(name));
    return 0;
}

GPtrArray *km_h5_members(hid_t group) {
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    if (H5Literate(group, H5_INDEX_NAME, H5_ITER_INC, NULL, add_member, names) < 0)
        return NULL;
    return g_steal_pointer(&names);
}

char *km_h5_get_text(hid_t object, const char *name) {
    g_auto(km_h5) attribute = H5Aopen(object, name, H5P_DEFAULT);
    g_auto(km_h5) type = H5Aget_type(attribute);
    g_auto(km_h5) space = H5Aget_space(attribute);
    if (H5Tget_class(type) != H5T_STRING || H5Sget_simple_extent_npoints(space) != 1)
        return NULL;
    if (H5Tis_variable_str(type) > 0) {
        char *text = NULL;
        char *copy = H5Aread(attribute, type, &text) < 0 ? NULL : g_strdup(text);
        H5free_memory(text);
        return copy;
    }
    g_autofree char *text = g_malloc0(H5Tget_size(type) + 1);
    return H5Aread(attribute, type, text) < 0 ? NULL : g_steal_pointer(&text);
}

/* Of fixed length: a file's first variable-length string costs a heap of 4 KiB, with no checksum.
 */
bool km_h5_set_text(hid_t object, const char *name, const char *text) {
    if (H5Aexists(object, name) > 0)
        return true;
    g_auto(km_h5) type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, strlen(text) + 1);
    H5Tset_cset(type, H5T_CSET_UTF8);
    g_auto(km_h5) space = H5Screate(H5S_SCALAR);
    g_auto(km_h5) attribute = H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    return H5Awrite(attribute, type, text) >= 0;
}

static herr_t copy_attribute(hid_t from, const char *name, const H5A_info_t *about G_GNUC_UNUSED,
                             void *data) {
    hid_t to = *(hid_t *)data;
    if (H5Aexists(to, name) > 0)
        return 0;
    g_auto(km_h5) original = H5Aopen(from, name, H5P_DEFAULT);
    g_auto(km_h5) stored_type = H5Aget_type(original);
    g_auto(km_h5) type = H5Tcopy(stored_type);
    g_auto(km_h5) space = H5Aget_space(original);
    hssize_t count = H5Sget_simple_extent_npoints(space);
    g_autofree void *value = g_try_malloc0_n((size_t)count + 1, H5Tget_size(type));
    if (!value || H5Aread(original, type, value) < 0)
        return -1;
    g_auto(km_h5) copy = H5Acreate2(to, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    herr_t status = H5Awrite(copy, type, value);
    H5Dvlen_reclaim(type, space, H5P_DEFAULT, value);
    return status;
}

bool km_h5_copy_attributes(hid_t from, hid_t to) {
    return H5Aiterate2(from, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, copy_attribute, &to) >= 0;
}

km_extent km_h5_extent(hid_t dataset) {
    g_auto(km_h5) space = H5Dget_space(dataset);
    km_extent extent = {0};
    extent.rank = H5Sget_simple_extent_dims(space, extent.size, NULL);
    return extent;
}

size_t km_h5_item_bytes(hid_t type, const km_extent *extent) {
    size_t bytes = H5Tget_size(type);
    for (int i = 1; i < extent->rank; i++)
        bytes *= extent->size[i];
    return bytes;
}

/* Gives the items' place in the file, and through `memory` their shape in a buffer. */
static hid_t select_items(hid_t dataset, uint64_t first, uint64_t count, hid_t *memory) {
    hid_t space = H5Dget_space(dataset);
    hsize_t start[H5S_MAX_RANK] = {first}, size[H5S_MAX_RANK];
    int rank = H5Sget_simple_extent_dims(space, size, NULL);
    size[0] = count;
    H5Sselect_hyperslab(space, H5S_SELECT_SET, start, NULL, size, NULL);
    *memory = H5Screate_simple(rank, size, NULL);
    return space;
}

bool km_h5_transfer(hid_t dataset, hid_t type, hid_t transfer, uint64_t first, uint64_t count,
                    void *into) {
    g_auto(km_h5) memory = H5I_INVALID_HID;
    g_auto(km_h5) place = select_items(dataset, first, count, &memory);
    return count == 0 || H5Dread(dataset, type, memory, place, transfer, into) >= 0;
}

bool km_h5_read(hid_t dataset, hid_t type, uint64_t first, uint64_t count, void *into) {
    return km_h5_transfer(dataset, type, H5P_DEFAULT, first, count, into);
}

GPtrArray *km_h5_read_strings(hid_t dataset, uint64_t first, uint64_t count) {
    g_auto(km_h5) stored = H5Dget_type(dataset);
    g_auto(km_h5) type = H5Tcopy(stored);
    bool varies = H5Tis_variable_str(type) > 0;
    if (!varies)
        H5Tset_strpad(type, H5T_STR_NULLPAD);
    size_t width = H5Tget_size(type);
    g_autofree void *items = g_try_malloc0_n(count, width);
    if (!items || !km_h5_read(dataset, type, first, count, items))
        return NULL;
    GPtrArray *strings = g_ptr_array_new_full((guint)count, g_free);
    for (uint64_t i = 0; i < count; i++) {
        char *item = varies ? ((char **)items)[i] : (char *)items + i * width;
        g_ptr_array_add(strings, varies ? g_strdup(item ? item : "") : g_strndup(item, width));
        if (varies)
            H5free_memory(item);
    }
    return strings;
}

bool km_h5_write(hid_t dataset, hid_t type, uint64_t first, uint64_t count, const void *from) {
    g_auto(km_h5) memory = H5I_INVALID_HID;
    g_auto(km_h5) place = select_items(dataset, first, count, &memory);
    return count == 0 || H5Dwrite(dataset, type, memory, place, H5P_DEFAULT, from) >= 0;
}

hid_t km_h5_number_type(const km_column *column) {
    if (column->type == KM_COLUMN_INT)
        return H5T_NATIVE_INT64;
    if (column->type == KM_COLUMN_REAL || column->type == KM_COLUMN_REALS)
        return H5T_NATIVE_DOUBLE;
    return H5T_NATIVE_UINT8;
}
