/* A table is a list of columns, each tied to a member of a row struct. That one declaration drives
 * reading, writing and copying. Rows never change; two rows with the same key are the same row. */
#ifndef KM_FORMATS_TABLE_H
#define KM_FORMATS_TABLE_H

#include "base/id.h"

typedef struct {
    const void *data;
    size_t size;
} km_bytes;

typedef struct {
    const double *values;
    size_t count;
} km_reals;

enum { KM_MISSING = -1 };

/* Beside each type stand its member's C type and its missing value. */
typedef enum {
    KM_COLUMN_ID,    /* km_id: none */
    KM_COLUMN_ENUM,  /* an enum: 0 */
    KM_COLUMN_INT,   /* int64_t: KM_MISSING */
    KM_COLUMN_REAL,  /* double: NaN */
    KM_COLUMN_TEXT,  /* const char *, UTF-8: "" (NULL may be written, and is never read) */
    KM_COLUMN_BYTES, /* km_bytes: empty */
    KM_COLUMN_REALS  /* km_reals: empty */
} km_column_type;

typedef struct {
    const char *name;
    km_column_type type;
    size_t offset;
    const char *unit;         /* or NULL */
    const char *const *names; /* an enum's, ending with NULL */
    const char *meaning;
} km_column;

typedef struct {
    const char *name;
    size_t row_size;
    size_t key_columns; /* the key is this many leading columns */
    size_t column_count;
    const km_column *columns;
} km_table;

/* Sets every member to missing. Start each new row with it: a zero would be an invented value. */
void km_row_clear(const km_table *table, void *row);

/* The row's id where that is its whole key, else a hash of its key columns. It is for finding rows
 * in memory, and must not be stored. */
km_id km_row_key(const km_table *table, const void *row);

/* The column with this name, or NULL. */
const km_column *km_table_column(const km_table *table, const char *name);

/* Text, bytes and reals vary in length, and lie outside the row. */
bool km_column_is_ragged(const km_column *column);

/* The bytes of one cell's value; text comes without its terminator. */
km_bytes km_cell_get(const km_column *column, const void *row);

/* The reverse. A ragged cell only points to the bytes, and text must be terminated. */
void km_cell_set(const km_column *column, void *row, km_bytes value);

#endif
