/* A column as a file holds it: as kernelmill wrote it, or as h5py or h5repack left it. */
#ifndef KM_FORMATS_STORE_COLUMN_H
#define KM_FORMATS_STORE_COLUMN_H

#include "formats/store/objects.h"

/* One dataset, or a group of `data` and `offsets`. */
typedef struct {
    hid_t data, offsets; /* `offsets` is negative unless the column is ragged */
    km_extent extent;    /* of the data */
    const char *fault;   /* why it could not be opened, if that is known; it follows the name */
} km_stored_column;

/* False if the member is not a column with this many rows. It needs closing either way. */
bool km_stored_column_open(km_stored_column *column, hid_t table, const char *name, uint64_t rows);
void km_stored_column_close(km_stored_column *column);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(km_stored_column, km_stored_column_close)

/* Whether a dataset claims more bytes than deflate could have packed into `stored` bytes. */
bool km_claims_too_much(hid_t dataset, uint64_t stored);

/* The name of a filter that the member needs and this HDF5 lacks, or NULL. */
char *km_lacking_filter(hid_t file, const char *path);

#endif
