/* A new, chunked, compressed HDF5 dataset that grows at its end. A failure is remembered, and is
 * reported when the array is closed. */
#ifndef KM_FORMATS_STORE_ARRAY_H
#define KM_FORMATS_STORE_ARRAY_H

#include "formats/store/objects.h"

typedef struct km_array km_array;

/* Its items have the type, and the shape of `extent` past the first dimension. */
km_array *km_array_new(hid_t parent, const char *name, hid_t type, const km_extent *extent);

/* Starts an empty array with a dataset's items, without recompressing them if they are many. */
void km_array_start_from(km_array *array, hid_t dataset);

void km_array_append(km_array *array, const void *items, size_t count);
uint64_t km_array_length(const km_array *array);
bool km_array_close(km_array *array);

#endif
