#include "formats/text/sheet.h"

#include "formats/text/text.h"

#include <csv.h>
#include <math.h>
#include <string.h>

enum { ABSENT = -1, MOST_ROWS_ABOVE_HEADER = 50, SHOWN_CHARACTERS = 40 };

typedef struct {
    guint first, width; /* its cells */
    size_t line;        /* where it starts */
} record;

/* Cells share a few large allocations, for a sheet may have millions. */
typedef struct {
    GArray *records;
    GPtrArray *cells;
    GStringChunk *texts;
    bool has_comma; /* in any cell */
} grid;

struct km_sheet {
    const char *name;
    const km_sheet_column *columns;
    size_t column_count;
    grid *rows;
    int *places;         /* each column's index in a record */
    char decimal_mark;   /* 0 where no number shows it */
    GHashTable *by_name; /* of `columns` */
    GRegex *grouped, *typeset;
};

static void free_grid(grid *rows) {
    g_array_unref(rows->records);
    g_ptr_array_unref(rows->cells);
    g_string_chunk_free(rows->texts);
    g_free(rows);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(grid, free_grid)

static record *record_at(const grid *rows, size_t index) {
    return &g_array_index(rows->records, record, index);
}

static record *last_record(const grid *rows) {
    return record_at(rows, rows->records->len - 1);
}

static const char *cell_of(const grid *rows, const record *row, guint index) {
    return index < row->width ? rows->cells->pdata[row->first + index] : "";
}

static void add_cell(void *text, size_t size, void *data) {
    grid *rows = data;
    rows->has_comma |= size && memchr(text, ',', size);
    g_ptr_array_add(rows->cells,
                    size ? g_string_chunk_insert_len(rows->texts, text, (gssize)size) : "");
    last_record(rows)->width++;
}

static void start_record(grid *rows) {
    record next = {rows->cells->len, 0, 0};
    g_array_append_val(rows->records, next);
}

static bool is_blank(const grid *rows, const record *row) {
    for (guint i = 0; i < row->width; i++) {
        const char *text = cell_of(rows, row, i);
        if (text[strspn(text, " \t\n")])
            return false;
    }
    return true;
}

static void end_record(int terminator, void *data) {
    (void)terminator;
    grid *rows = data;
    if (is_blank(rows, last_record(rows))) {
        g_ptr_array_set_size(rows->cells, (gint)last_record(rows)->first);
        g_array_remove_index(rows->records, rows->records->len - 1);
    }
    start_record(rows);
}

static int is_padding(unsigned char c) {
    return c == ' ';
}

/* Up to `limit` records that are not blank. `open_line` gets the line of a record whose quote is
 * never closed, or 0. */
static grid *split_records(const char *text, char separator, size_t limit, size_t *open_line) {
    grid *rows = g_new(grid, 1);
    *rows = (grid){g_array_new(false, false, sizeof(record)), g_ptr_array_new(),
                   g_string_chunk_new(1 << 16), false};
    start_record(rows);
    struct csv_parser parser;
    csv_init(&parser, CSV_STRICT_FINI);
    csv_set_delim(&parser, (unsigned char)separator);
    csv_set_space_func(&parser, is_padding);
    csv_set_blk_size(&parser, 1 << 16);
    for (size_t line = 1; *text && rows->records->len <= limit; line++) {
        record *current = last_record(rows);
        size_t length = strcspn(text, "\n");
        if (!current->line && strspn(text, " ") < length)
            current->line = line;
        length += text[length] == '\n';
        csv_parse(&parser, text, length, add_cell, end_record, rows);
        text += length;
    }
    /* Every line ends with a newline, so a record that has begun is inside a quote. */
    *open_line = last_record(rows)->line;
    csv_free(&parser);
    g_array_remove_index(rows->records, rows->records->len - 1);
    return rows;
}

/* The index of the column that a heading names, or ABSENT. */
static int column_named(const km_sheet *sheet, const char *heading) {
    if (!*heading)
        return ABSENT;
    g_autofree char *name = g_ascii_strdown(heading, -1);
    const km_sheet_column *column =
        g_hash_table_lookup(sheet->by_name, g_strdelimit(g_strstrip(name), " -", '_'));
    return column ? (int)(column - sheet->columns) : ABSENT;
}

/* Fills `places` as if the record were the header, and counts the columns that it names. `twice`
 * gets one that it names again, or ABSENT. */
static size_t place_by(km_sheet *sheet, const grid *rows, guint header, int *twice) {
    size_t named = 0;
    *twice = ABSENT;
    for (size_t c = 0; c < sheet->column_count; c++)
        sheet->places[c] = ABSENT;
    for (guint i = 0; i < record_at(rows, header)->width; i++) {
        int column = column_named(sheet, cell_of(rows, record_at(rows, header), i));
        if (column == ABSENT)
            continue;
        if (sheet->places[column] == ABSENT)
            named++;
        else
            *twice = column;
        sheet->places[column] = (int)i;
    }
    return named;
}

/* The header is the early record that names the most columns, under any separator. */
static bool find_header(km_sheet *sheet, const char *text, char *separator, guint *header) {
    size_t most = 0, open_line;
    for (const char *candidate = ",;\t|"; *candidate; candidate++) {
        g_autoptr(grid) rows =
            split_records(text, *candidate, MOST_ROWS_ABOVE_HEADER + 1, &open_line);
        for (guint i = 0; i < rows->records->len; i++) {
            int twice;
            size_t named = place_by(sheet, rows, i, &twice);
            if (named > most) {
                most = named;
                *separator = *candidate;
                *header = i;
            }
        }
    }
    return most > 0;
}

static bool place_columns(km_sheet *sheet, guint header, GError **error) {
    int twice;
    place_by(sheet, sheet->rows, header, &twice);
    if (twice != ABSENT)
        return km_fail(error, "%s has two columns called '%s'", sheet->name,
                       sheet->columns[twice].name);
    for (size_t c = 0; c < sheet->column_count; c++)
        if (sheet->places[c] == ABSENT && !sheet->columns[c].optional)
            return km_fail(error, "%s has no column '%s'", sheet->name, sheet->columns[c].name);
    return true;
}

static bool is_same(const grid *rows, const record *a, const record *b) {
    for (guint i = 0; i < MAX(a->width, b->width); i++)
        if (strcmp(cell_of(rows, a, i), cell_of(rows, b, i)) != 0)
            return false;
    return true;
}

/* Files that were joined end to end repeat their header. */
static void drop_headers(grid *rows, guint header) {
    const record heading = *record_at(rows, header);
    guint kept = 0;
    for (guint i = header + 1; i < rows->records->len; i++)
        if (!is_same(rows, record_at(rows, i), &heading))
            *record_at(rows, kept++) = *record_at(rows, i);
    g_array_set_size(rows->records, kept);
}

/* Spreadsheets in many languages write a true minus sign, and spaces between thousands. */
static void respell_numbers(km_sheet *sheet, guint place) {
    static const char *const spellings[][2] = {
        {"\u2212", "-"}, {"\u00a0", ""}, {"\u202f", ""}, {" ", ""}};
    const grid *rows = sheet->rows;
    for (guint row = 0; row < rows->records->len; row++) {
        const char *text = cell_of(rows, record_at(rows, row), place);
        if (!strpbrk(text, " \xc2\xe2") || !g_regex_match(sheet->typeset, text, 0, NULL))
            continue;
        g_autoptr(GString) plain = g_string_new(text);
        for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++)
            g_string_replace(plain, spellings[i][0], spellings[i][1], 0);
        rows->cells->pdata[record_at(rows, row)->first + place] =
            g_string_chunk_insert(rows->texts, plain->str);
    }
}

/* Cells past the header's width mean that a separator inside a value has shifted the others. */
static bool check_widths(const km_sheet *sheet, guint header, GError **error) {
    guint width = record_at(sheet->rows, header)->width;
    for (guint i = header + 1; i < sheet->rows->records->len; i++) {
        const record *row = record_at(sheet->rows, i);
        for (guint c = width; c < row->width; c++)
            if (*cell_of(sheet->rows, row, c))
                return km_fail(error, "%s, line %zu: the row has %u cells but the header has %u",
                               sheet->name, row->line, row->width, width);
    }
    return true;
}

/* A decimal number with at most one mark, of either kind; NaN for anything else. */
static double plain_number(const char *text) {
    if (text[strspn(text, " +-0123456789.,eE")])
        return NAN;
    g_autofree char *pointed = strchr(text, ',') ? g_strdelimit(g_strdup(text), ",", '.') : NULL;
    const char *number = pointed ? pointed : text;
    char *end;
    double value = g_ascii_strtod(number, &end);
    return end > number && !end[strspn(end, " ")] ? value : NAN;
}

/* 1,234 and 1.234 can be read two ways; any other number with a mark shows which is decimal. */
static char decimal_mark_shown(const km_sheet *sheet, const char *number) {
    const char *point = strrchr(number, '.'), *comma = strrchr(number, ',');
    if (point && comma)
        return point > comma ? '.' : ',';
    const char *mark = point ? point : comma;
    if (!mark || isnan(plain_number(number)) ||
        (strspn(mark + 1, "0123456789") == 3 && g_regex_match(sheet->grouped, number, 0, NULL)))
        return 0;
    return *mark;
}

/* The commoner one, so that it is the odd cell that is refused. */
static char find_decimal_mark(const km_sheet *sheet) {
    size_t points = 0, commas = 0;
    for (size_t row = 0; row < sheet->rows->records->len; row++) {
        for (size_t c = 0; c < sheet->column_count; c++) {
            if (!sheet->columns[c].numeric)
                continue;
            char mark = decimal_mark_shown(sheet, km_sheet_text(sheet, row, c));
            points += mark == '.';
            commas += mark == ',';
        }
    }
    return (char)(commas > points ? ',' : points ? '.' : 0);
}

static size_t line_at(const char *text, const char *place) {
    size_t line = 1;
    for (; text < place; text++)
        line += *text == '\n';
    return line;
}

static bool read_rows(km_sheet *sheet, GBytes *contents, GError **error) {
    size_t size, open_line;
    const char *data = g_bytes_get_data(contents, &size);
    g_autofree char *text = km_plain_lines(data, size);
    const char *end;
    if (!g_utf8_validate(text, -1, &end) || (size && memchr(data, 0, size)))
        return km_fail(
            error, "%s, line %zu: this is not UTF-8 text; save it as CSV with the UTF-8 encoding",
            sheet->name, line_at(text, end));
    char separator = ',';
    guint header = 0;
    if (!find_header(sheet, text, &separator, &header))
        return km_fail(error, "%s has no header row with columns such as '%s'", sheet->name,
                       sheet->columns[0].name);
    sheet->rows = split_records(text, separator, SIZE_MAX, &open_line);
    if (open_line)
        return km_fail(error, "%s, line %zu: a quote is never closed; the file may be cut short",
                       sheet->name, open_line);
    if (!place_columns(sheet, header, error) || !check_widths(sheet, header, error))
        return false;
    drop_headers(sheet->rows, header);
    for (size_t c = 0; c < sheet->column_count; c++)
        if (sheet->columns[c].numeric && sheet->places[c] != ABSENT)
            respell_numbers(sheet, (guint)sheet->places[c]);
    sheet->decimal_mark = (char)(sheet->rows->has_comma ? find_decimal_mark(sheet) : '.');
    return true;
}

km_sheet *km_sheet_parse(const char *name, GBytes *contents, const km_sheet_column *columns,
                         size_t column_count, GError **error) {
    g_autoptr(km_sheet) sheet = g_new(km_sheet, 1);
    *sheet = (km_sheet){
        .name = name,
        .columns = columns,
        .column_count = column_count,
        .places = g_new(int, column_count),
        .grouped = g_regex_new("^ *[-+]?[1-9]\\d{0,2}([.,])\\d{3}(\\1\\d{3})*((?!\\1)[.,]\\d+)? *$",
                               0, 0, NULL),
        .typeset = g_regex_new(
            "^\\h*[-+\\x{2212}]?(\\d*|\\d{1,3}(\\h\\d{3})+)([.,]\\d+)?([eE][-+]?\\d+)?\\h*$", 0, 0,
            NULL),
        .by_name = g_hash_table_new(g_str_hash, g_str_equal),
    };
    for (size_t c = 0; c < column_count; c++)
        g_hash_table_insert(sheet->by_name, (char *)columns[c].name,
                            (km_sheet_column *)&columns[c]);
    return read_rows(sheet, contents, error) ? g_steal_pointer(&sheet) : NULL;
}

void km_sheet_free(km_sheet *sheet) {
    g_clear_pointer(&sheet->rows, free_grid);
    g_regex_unref(sheet->grouped);
    g_regex_unref(sheet->typeset);
    g_hash_table_unref(sheet->by_name);
    g_free(sheet->places);
    g_free(sheet);
}

size_t km_sheet_row_count(const km_sheet *sheet) {
    return sheet->rows->records->len;
}

static const char *as_written(const km_sheet *sheet, size_t row, size_t column) {
    int place = sheet->places[column];
    return place == ABSENT ? "" : cell_of(sheet->rows, record_at(sheet->rows, row), (guint)place);
}

const char *km_sheet_text(const km_sheet *sheet, size_t row, size_t column) {
    const char *text = as_written(sheet, row, column);
    bool is_empty = sheet->columns[column].numeric && g_ascii_isalpha(*text) &&
                    (strcmp(text, "NA") == 0 || g_ascii_strcasecmp(text, "NaN") == 0);
    return is_empty ? "" : text;
}

bool km_sheet_number(const km_sheet *sheet, size_t row, size_t column, double *value,
                     GError **error) {
    const char *text = km_sheet_text(sheet, row, column);
    *value = NAN;
    if (!text[strspn(text, " ")])
        return true;
    const char *thousands = sheet->decimal_mark == ',' ? "." : ",";
    g_autoptr(GString) ungrouped = NULL;
    if (strstr(text, thousands)) {
        char shown = decimal_mark_shown(sheet, text);
        if (!sheet->decimal_mark || shown == *thousands ||
            !g_regex_match(sheet->grouped, text, 0, NULL))
            return km_sheet_refuse(sheet, row, column,
                                   "is not clearly a number; use one decimal mark throughout, and "
                                   "no thousands separators",
                                   error);
        ungrouped = g_string_new(text);
        g_string_replace(ungrouped, thousands, "", 0);
    }
    *value = plain_number(ungrouped ? ungrouped->str : text);
    return isfinite(*value) || km_sheet_refuse(sheet, row, column, "is not a number", error);
}

bool km_sheet_whole(const km_sheet *sheet, size_t row, size_t column, size_t *value,
                    GError **error) {
    double number;
    if (!km_sheet_number(sheet, row, column, &number, error))
        return false;
    if (number < 0 || number > UINT32_MAX || number > floor(number))
        return km_sheet_refuse(sheet, row, column, "is not a whole number from 0", error);
    *value = isnan(number) ? *value : (size_t)number;
    return true;
}

bool km_sheet_refuse(const km_sheet *sheet, size_t row, size_t column, const char *problem,
                     GError **error) {
    const char *text = as_written(sheet, row, column);
    g_autofree char *shown =
        g_utf8_substring(text, 0, MIN(g_utf8_strlen(text, -1), SHOWN_CHARACTERS));
    return km_fail(error, "%s, line %zu, column %s: '%s' %s", sheet->name,
                   record_at(sheet->rows, row)->line, sheet->columns[column].name, shown, problem);
}
