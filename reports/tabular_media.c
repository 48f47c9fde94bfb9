/* Writes tables as plain text, Markdown, LaTeX and CSV. */
#include "formats/text/csv.h"
#include "reports/tabular_cells.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static size_t screen_width(const char *text) {
    size_t width = 0;
    for (; *text; text = g_utf8_next_char(text)) {
        gunichar c = g_utf8_get_char(text);
        width += g_unichar_iszerowidth(c) ? 0 : g_unichar_iswide(c) ? 2 : 1;
    }
    return width;
}

static void pad(GString *line, const char *text, size_t width, bool right) {
    int gap = (int)(width - screen_width(text));
    g_string_append_printf(line, "%*s%s%*s", right ? gap : 0, "", text, right ? 0 : gap, "");
}

/* The first line is the headings'. Values stand under the heading, and intervals after them. */
static void add_text_column(const km_tabular *table, size_t column, GString **lines) {
    const km_tabular_head *head = km_tabular_head_at(table, column);
    size_t rows = table->controls->len, width = screen_width(head->heading), interval_width = 0;
    for (size_t row = 0; row < rows; row++) {
        width = MAX(width, screen_width(km_tabular_at(table, row, column)->text));
        interval_width = MAX(interval_width, strlen(km_tabular_at(table, row, column)->interval));
    }
    for (size_t line = 0; line <= rows; line++) {
        const km_tabular_cell *cell = line ? km_tabular_at(table, line - 1, column) : NULL;
        g_string_append(lines[line], "  ");
        pad(lines[line], cell ? cell->text : head->heading, width, head->kind != KM_TABULAR_WORDS);
        if (interval_width)
            pad(g_string_append_c(lines[line], ' '), cell ? cell->interval : "", interval_width,
                false);
    }
}

static void write_text(const km_tabular *table, GString *into) {
    size_t count = table->controls->len + 1;
    g_autofree GString **lines = g_new(GString *, count);
    for (size_t line = 0; line < count; line++)
        lines[line] = g_string_new(NULL);
    for (size_t column = 0; column < table->heads->len; column++)
        add_text_column(table, column, lines);
    if (*table->title)
        g_string_append_printf(into, "%s\n\n", table->title);
    for (size_t line = 0; line < count; line++) {
        g_autofree char *text = g_string_free(lines[line], false);
        g_string_append_printf(into, "%s\n", g_strchomp(text));
    }
    for (guint i = 0; i < table->notes->len; i++)
        g_string_append_printf(into, "%s%s\n", i ? "" : "\n", (char *)table->notes->pdata[i]);
}

/* How a markup language joins cells, and keeps text from being read as markup. */
typedef struct {
    const char *before, *between, *after;
    void (*escape)(GString *into, const char *text);
} markup;

static void write_headings(const km_tabular *table, const markup *language, GString *into) {
    for (size_t column = 0; column < table->heads->len; column++) {
        g_string_append(into, column ? language->between : language->before);
        language->escape(into, km_tabular_head_at(table, column)->heading);
    }
    g_string_append(into, language->after);
}

static void write_row(const km_tabular *table, size_t row, const markup *language, GString *into) {
    for (size_t column = 0; column < table->heads->len; column++) {
        const km_tabular_cell *cell = km_tabular_at(table, row, column);
        g_string_append(into, column ? language->between : language->before);
        language->escape(into, cell->text);
        if (*cell->interval)
            g_string_append_printf(into, " %s", cell->interval);
    }
    g_string_append(into, language->after);
}

static void escape_markdown(GString *into, const char *text) {
    for (; *text; text++)
        g_string_append_printf(into, "%s%c", strchr("\\`*_[]<>|&~$#", *text) ? "\\" : "", *text);
}

static void write_markdown(const km_tabular *table, GString *into) {
    static const markup language = {"| ", " | ", " |\n", escape_markdown};
    if (*table->title) {
        escape_markdown(g_string_append(into, "### "), table->title);
        g_string_append(into, "\n\n");
    }
    write_headings(table, &language, into);
    for (size_t column = 0; column < table->heads->len; column++)
        g_string_append(into, km_tabular_head_at(table, column)->kind ? "|---:" : "|---");
    g_string_append(into, "|\n");
    for (size_t row = 0; row < table->controls->len; row++)
        write_row(table, row, &language, into);
    for (guint i = 0; i < table->notes->len; i++)
        escape_markdown(g_string_append_c(into, '\n'), table->notes->pdata[i]);
    g_string_append(into, table->notes->len ? "\n" : "");
}

static void escape_latex(GString *into, const char *text) {
    static const char *const named[128] = {
        ['\\'] = "textbackslash", ['~'] = "textasciitilde", ['^'] = "textasciicircum",
        ['<'] = "textless",       ['>'] = "textgreater",    ['|'] = "textbar",
        ['`'] = "textasciigrave"};
    for (; *text; text++) {
        unsigned char c = (unsigned char)*text;
        if (c < G_N_ELEMENTS(named) && named[c])
            g_string_append_printf(into, "\\%s{}", named[c]);
        else if (strchr("{}$&#_%", c))
            g_string_append_printf(into, "\\%c", c);
        /* After \\ these would begin its arguments. */
        else if (c == '[' || c == '*')
            g_string_append_printf(into, "{%c}", c);
        else
            g_string_append_printf(into, "%c%s", c, c == '-' && text[1] == '-' ? "{}" : "");
    }
}

static void write_latex(const km_tabular *table, GString *into) {
    static const markup language = {"", " & ", " \\\\\n", escape_latex};
    g_string_append(into, "\\begin{table}\n\\centering\\footnotesize\n");
    if (*table->title) {
        escape_latex(g_string_append(into, "\\caption{"), table->title);
        g_string_append(into, "}\n");
    }
    g_string_append(into, "\\begin{tabular}{");
    for (size_t column = 0; column < table->heads->len; column++)
        g_string_append_c(into, km_tabular_head_at(table, column)->kind ? 'r' : 'l');
    g_string_append(into, "}\n\\hline\n");
    write_headings(table, &language, into);
    for (size_t row = 0; row < table->controls->len; row++) {
        if (!row || km_tabular_is_control(table, row) != km_tabular_is_control(table, row - 1))
            g_string_append(into, "\\hline\n");
        write_row(table, row, &language, into);
    }
    g_string_append(into, "\\hline\n\\end{tabular}\n");
    for (guint i = 0; i < table->notes->len; i++) {
        escape_latex(g_string_append(into, i ? "" : "\\par\\smallskip\n"), table->notes->pdata[i]);
        g_string_append_c(into, '\n');
    }
    g_string_append(into, "\\end{table}\n");
}

static void write_csv_headings(const km_tabular *table, km_csv *csv) {
    for (size_t column = 0; column < table->heads->len; column++) {
        const km_tabular_head *head = km_tabular_head_at(table, column);
        km_csv_text(csv, head->heading);
        for (size_t end = 0; head->has_intervals && end < 2; end++) {
            g_autofree char *heading = g_strconcat(head->heading, end ? " high" : " low", NULL);
            km_csv_text(csv, heading);
        }
    }
    km_csv_end_row(csv);
}

static void write_csv_row(const km_tabular *table, size_t row, km_csv *csv) {
    for (size_t column = 0; column < table->heads->len; column++) {
        const km_tabular_cell *cell = km_tabular_at(table, row, column);
        if (isnan(cell->value) && strcmp(cell->text, "-") != 0)
            km_csv_text(csv, cell->text);
        else
            km_csv_real(csv, cell->value);
        for (size_t end = 0; km_tabular_head_at(table, column)->has_intervals && end < 2; end++)
            km_csv_real(csv, end ? cell->high : cell->low);
    }
    km_csv_end_row(csv);
}

static void write_csv(const km_tabular *table, GString *into) {
    char *text;
    size_t size;
    km_csv csv = {.stream = open_memstream(&text, &size)};
    if (!csv.stream)
        g_error("out of memory");
    write_csv_headings(table, &csv);
    for (size_t row = 0; row < table->controls->len; row++)
        write_csv_row(table, row, &csv);
    (void)fclose(csv.stream);
    g_string_append_len(into, text, (gssize)size);
    free(text);
}

const km_medium km_text_medium = {"text", write_text};
const km_medium km_markdown_medium = {"markdown", write_markdown};
const km_medium km_latex_medium = {"latex", write_latex};
const km_medium km_csv_medium = {"csv", write_csv};
