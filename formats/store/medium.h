/* Where an HDF5 file's bytes are: behind a descriptor, or in memory. HDF5 never sees a path, so a
 * file can be opened again after it was renamed or removed. Nor does it see a failed write, after
 * which it cannot close a file without crashing; the failure is kept here instead. */
#ifndef KM_FORMATS_STORE_MEDIUM_H
#define KM_FORMATS_STORE_MEDIUM_H

#include "base/error.h"

#include <hdf5.h>

typedef struct {
    int fd;        /* unless there is an image */
    GBytes *image; /* read-only */
    uint64_t size;
    int failure; /* the first errno */
} km_medium;

/* Each gives an HDF5 file, negative on failure. The medium must outlive it. */
hid_t km_medium_open(km_medium *medium);
hid_t km_medium_create(km_medium *medium);

/* Bytes past the end read as zeros. */
bool km_medium_read(km_medium *medium, uint64_t at, size_t size, void *into);

#endif
