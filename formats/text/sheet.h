/* Reads a table from CSV as programs and spreadsheets save it: UTF-8, with any common separator,
 * line ending and decimal mark, a title above the header, empty rows, a repeated header, and
 * columns in any order. */
#ifndef KM_FORMATS_TEXT_SHEET_H
#define KM_FORMATS_TEXT_SHEET_H

#include "base/error.h"

enum { KM_MOST_SHEET_MEBIBYTES = 1024 };

typedef struct {
    const char *name; /* in lower case */
    bool numeric, optional;
} km_sheet_column;

typedef struct km_sheet km_sheet;

/* `name` stands in messages. It and `columns` must outlive the sheet. */
km_sheet *km_sheet_parse(const char *name, GBytes *contents, const km_sheet_column *columns,
                         size_t column_count, GError **error);
void km_sheet_free(km_sheet *sheet);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_sheet, km_sheet_free)

size_t km_sheet_row_count(const km_sheet *sheet);

/* `column` indexes the columns asked for. One that is absent reads as "", and so does NA or NaN in
 * a numeric one, which is how R and NumPy write an empty cell. */
const char *km_sheet_text(const km_sheet *sheet, size_t row, size_t column);

/* A finite number, or NaN for an empty cell. */
bool km_sheet_number(const km_sheet *sheet, size_t row, size_t column, double *value,
                     GError **error);

/* A whole number from 0 to UINT32_MAX, which may be written as 3.0. An empty cell leaves `value`.
 */
bool km_sheet_whole(const km_sheet *sheet, size_t row, size_t column, size_t *value,
                    GError **error);

/* Fails with a message that names the cell and its value, followed by `problem`. */
bool km_sheet_refuse(const km_sheet *sheet, size_t row, size_t column, const char *problem,
                     GError **error);

#endif
