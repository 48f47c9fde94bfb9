/* Prints JSON objects as aligned columns. */
#ifndef KM_CLI_GRID_H
#define KM_CLI_GRID_H

#include "base/json.h"
#include "reports/tabular.h"
#include "reports/units.h"

typedef struct {
    const char *heading, *key;
    /* Turns a value that is a number into text; NULL prints an integer. */
    char *(*format)(double value);
} km_grid_column;

/* A line for each object. `columns` ends with one that has no key. Numbers go to the right, and a
 * column with no values is left out. */
void km_print_grid(const json_t *objects, const km_grid_column *columns, int indent);

/* Prints a table, and releases it. */
void km_print_table(km_tabular *table, const km_medium *medium);

/* The same for an array of them, with empty lines between. */
void km_print_tables(GPtrArray *tables, const km_medium *medium);

#endif
