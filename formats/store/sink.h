/* Writes new HDF5 files: arrays that grow, and tables made of them. A failure is remembered, and is
 * reported when the thing is closed. */
#ifndef KM_FORMATS_STORE_SINK_H
#define KM_FORMATS_STORE_SINK_H

#include "formats/batch.h"
#include "formats/store/cursor.h"

/* Makes a dataset's file with its root attributes; negative on failure. */
hid_t km_sink_file_begin(km_medium *medium, const char *lineage);

/* Closes it. The result is `written`, unless a write failed; that error then replaces any other,
 * which it will have caused. If there is neither success nor an error, one is set. */
bool km_sink_file_end(km_medium *medium, hid_t file, bool written, const char *path,
                      GError **error);

/* A whole file that holds a batch's rows. */
bool km_sink_write_batch(int fd, const km_batch *batch, const char *path, GError **error);

/* One column. Its items have the type, and the shape of `extent` past the first dimension. */
typedef struct km_column_sink km_column_sink;
km_column_sink *km_column_sink_new(hid_t table, const char *name, hid_t type,
                                   const km_extent *extent, bool ragged);

/* Adds a row: one item, or any number if the column is ragged. */
void km_column_sink_add(km_column_sink *sink, const void *items, size_t count);
bool km_column_sink_close(km_column_sink *sink);

typedef struct km_table_sink km_table_sink;
km_table_sink *km_table_sink_new(hid_t file, const km_table *table);

/* Starts an empty sink with the rows of a stored table, copying compressed chunks as they are where
 * it can. It returns the columns that it left out, to which those rows must be added next. */
km_columns km_table_sink_start_from(km_table_sink *sink, hid_t group, uint64_t rows);

void km_table_sink_add(km_table_sink *sink, km_columns columns, const void *row);
bool km_table_sink_close(km_table_sink *sink);

#endif
