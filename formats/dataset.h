/* Reading a dataset: the HDF5 file and its unfolded parts, as they were when it was opened. Each
 * key appears once, and rows come in the order they were first written. `columns` is a list of
 * names with spaces between, or NULL for all; columns not asked for, or absent, read as missing. */
#ifndef KM_FORMATS_DATASET_H
#define KM_FORMATS_DATASET_H

#include "formats/batch.h"
#include "formats/schema.h"

typedef struct km_dataset km_dataset;

km_dataset *km_dataset_open(const char *path, GError **error);
void km_dataset_close(km_dataset *dataset);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_dataset, km_dataset_close)

/* Refuses an output that would overwrite this dataset or another, or land among its parts. */
bool km_dataset_check_output(const km_dataset *dataset, const char *path, GError **error);

/* How many rows are stored. Those that unfolded parts repeat are counted each time. */
uint64_t km_dataset_stored_rows(const km_dataset *dataset, const km_table *table);

/* The row is valid during the call only. Returning false, with the error set, stops the scan. */
typedef bool (*km_row_visitor)(const void *row, void *data, GError **error);

/* Visits every row, in bounded memory. */
bool km_dataset_scan(km_dataset *dataset, const km_table *table, const char *columns,
                     km_row_visitor visit, void *data, GError **error);

/* Adds every row to a batch. The key columns are always read. */
bool km_dataset_load(km_dataset *dataset, const km_table *table, const char *columns,
                     km_batch *into, GError **error);

/* Adds one whole row to a batch and returns it, without reading the other rows' contents. A key
 * that is not there is an error. */
const void *km_dataset_fetch(km_dataset *dataset, const km_table *table, km_id key, km_batch *into,
                             GError **error);

#endif
