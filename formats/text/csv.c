#include "formats/text/csv.h"

#include "formats/table.h"

#include <csv.h>
#include <errno.h>
#include <math.h>
#include <string.h>

static void begin_cell(km_csv *csv) {
    if (csv->in_row)
        (void)putc(',', csv->stream);
    csv->in_row = true;
}

void km_csv_text(km_csv *csv, const char *text) {
    begin_cell(csv);
    char first = text[strspn(text, " \n")];
    g_autofree char *guarded =
        first && strchr("=+-@\t\r", first) ? g_strconcat("'", text, NULL) : NULL;
    const char *cell = guarded ? guarded : text;
    /* Some spreadsheets split at semicolons and tabs too. */
    if (strpbrk(cell, ",;\t\"\r\n"))
        csv_fwrite(csv->stream, cell, strlen(cell));
    else
        (void)fputs(cell, csv->stream);
}

void km_csv_int(km_csv *csv, int64_t value) {
    begin_cell(csv);
    if (value != KM_MISSING)
        (void)fprintf(csv->stream, "%" G_GINT64_FORMAT, value);
}

void km_csv_real(km_csv *csv, double value) {
    begin_cell(csv);
    if (isnan(value))
        return;
    int earlier_failure = errno; /* which parsing would clear */
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    if (g_ascii_strtod(g_ascii_formatd(text, sizeof text, "%.15g", value), NULL) != value)
        g_ascii_dtostr(text, sizeof text, value);
    errno = earlier_failure;
    (void)fputs(text, csv->stream);
}

void km_csv_end_row(km_csv *csv) {
    (void)putc('\n', csv->stream);
    csv->in_row = false;
}
