/* Rows of any tables, held in memory with their text and bytes. */
#ifndef KM_FORMATS_BATCH_H
#define KM_FORMATS_BATCH_H

#include "formats/table.h"

typedef struct km_batch km_batch;

km_batch *km_batch_new(void);
void km_batch_free(km_batch *batch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_batch, km_batch_free)

/* Copies a row in, unless one with its key is there, and returns the row that is held. Rows keep
 * their order and their address for the life of the batch. */
const void *km_batch_add(km_batch *batch, const km_table *table, const void *row);

void km_batch_add_all(km_batch *batch, const km_batch *other);

/* The memory that its rows take; 0 if there are none. */
size_t km_batch_bytes(const km_batch *batch);

size_t km_batch_count(const km_batch *batch, const km_table *table);
const void *km_batch_row(const km_batch *batch, const km_table *table, size_t index);

/* The row with this km_row_key, or NULL. */
const void *km_batch_find(const km_batch *batch, const km_table *table, km_id key);

/* For handing rows from a pool's child to its parent; not a file format. Unpacking gives NULL for
 * bytes that are not a packed batch. */
GBytes *km_batch_pack(const km_batch *batch);
km_batch *km_batch_unpack(GBytes *packed);

#endif
