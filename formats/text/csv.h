/* Writes CSV, a cell at a time. Errors stay on the stream, for whoever flushes it. */
#ifndef KM_FORMATS_TEXT_CSV_H
#define KM_FORMATS_TEXT_CSV_H

#include "base/error.h"

#include <stdio.h>

/* Begin with {.stream = stream}. */
typedef struct {
    FILE *stream;
    bool in_row;
} km_csv;

/* Text that a spreadsheet would take for a formula gets an apostrophe in front. */
void km_csv_text(km_csv *csv, const char *text);

/* KM_MISSING and NaN give empty cells. A real reads back as the same double. */
void km_csv_int(km_csv *csv, int64_t value);
void km_csv_real(km_csv *csv, double value);

void km_csv_end_row(km_csv *csv);

#endif
