/* Reads one column's cells through a small window, and converts those that were stored in another
 * type if no value changes by that. */
#ifndef KM_FORMATS_STORE_CELLS_H
#define KM_FORMATS_STORE_CELLS_H

#include "formats/store/column.h"

typedef struct km_cells km_cells;

km_cells *km_cells_new(const km_column *column);
void km_cells_free(km_cells *in);

bool km_cells_open(km_cells *in, hid_t table, uint64_t rows);

/* Sets the column's member of the row. What it points to is valid until the next call. */
bool km_cells_read(km_cells *in, uint64_t index, void *row);

/* After a failure: what is wrong with the column, to follow its name; NULL if HDF5 failed. */
const char *km_cells_fault(const km_cells *in);

#endif
