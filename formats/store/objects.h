/* Small services over HDF5's groups, datasets and attributes. */
#ifndef KM_FORMATS_STORE_OBJECTS_H
#define KM_FORMATS_STORE_OBJECTS_H

#include "formats/table.h"

#include <hdf5.h>

/* Any HDF5 handle, or a negative number. Calls that are given a negative one fail in turn. */
typedef hid_t km_h5;
void km_h5_close(hid_t handle);
G_DEFINE_AUTO_CLEANUP_FREE_FUNC(km_h5, km_h5_close, H5I_INVALID_HID)

/* Creation properties that keep a group or a file small. */
hid_t km_h5_compact(hid_t property_class);
hid_t km_h5_create_group(hid_t parent, const char *name);

/* The names in a group, in order; NULL if it is damaged. */
GPtrArray *km_h5_members(hid_t group);

/* A text attribute, of fixed or variable length; NULL if there is none. */
char *km_h5_get_text(hid_t object, const char *name);
bool km_h5_set_text(hid_t object, const char *name, const char *text);

/* Copies the attributes that `to` lacks. */
bool km_h5_copy_attributes(hid_t from, hid_t to);

/* A dataset as a list of items along its first dimension. */
typedef struct {
    int rank;
    hsize_t size[H5S_MAX_RANK];
} km_extent;

/* The rank is below 1 for anything but a dataset with dimensions. */
km_extent km_h5_extent(hid_t dataset);
size_t km_h5_item_bytes(hid_t type, const km_extent *extent);
bool km_h5_read(hid_t dataset, hid_t type, uint64_t first, uint64_t count, void *into);
/* The same, with properties for the transfer. */
bool km_h5_transfer(hid_t dataset, hid_t type, hid_t transfer, uint64_t first, uint64_t count,
                    void *into);
/* Items of a list of strings, of fixed or variable length, without their padding; or NULL. */
GPtrArray *km_h5_read_strings(hid_t dataset, uint64_t first, uint64_t count);
bool km_h5_write(hid_t dataset, hid_t type, uint64_t first, uint64_t count, const void *from);

/* The type of a column's stored numbers in memory. It needs no closing. */
hid_t km_h5_number_type(const km_column *column);

#endif
