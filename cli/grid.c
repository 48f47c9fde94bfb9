#include "cli/grid.h"

#include "cli/command.h"

#include <stdio.h>

static char *cell_text(const json_t *value, const km_grid_column *column) {
    if (json_is_string(value))
        return g_strdelimit(km_printable(json_string_value(value)), "\n\t", ' ');
    if (!json_is_number(value))
        return g_strdup(json_is_true(value) ? "yes" : "");
    return column->format ? column->format(json_number_value(value))
                          : g_strdup_printf("%" JSON_INTEGER_FORMAT, json_integer_value(value));
}

/* The first of the lines is the heading's. */
static void add_column(GPtrArray *lines, const json_t *objects, const km_grid_column *column) {
    g_autoptr(GPtrArray) cells = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(cells, g_strdup(column->heading));
    bool numbers = false;
    long width = 0;
    for (guint i = 1; i < lines->len; i++) {
        const json_t *value = json_object_get(json_array_get(objects, i - 1), column->key);
        numbers = numbers || json_is_number(value);
        g_ptr_array_add(cells, cell_text(value, column));
        width = MAX(width, g_utf8_strlen(cells->pdata[i], -1));
    }
    if (width == 0)
        return;
    width = MAX(width, g_utf8_strlen(column->heading, -1));
    for (guint i = 0; i < lines->len; i++) {
        int gap = (int)(width - g_utf8_strlen(cells->pdata[i], -1));
        g_string_append_printf(lines->pdata[i], "%*s%s%*s  ", numbers ? gap : 0, "",
                               (char *)cells->pdata[i], numbers ? 0 : gap, "");
    }
}

void km_print_grid(const json_t *objects, const km_grid_column *columns, int indent) {
    if (json_array_size(objects) == 0)
        return;
    g_autoptr(GPtrArray) lines = g_ptr_array_new();
    for (size_t i = 0; i <= json_array_size(objects); i++)
        g_ptr_array_add(lines, g_string_new(NULL));
    for (; columns->key; columns++)
        add_column(lines, objects, columns);
    for (guint i = 0; i < lines->len; i++) {
        g_autofree char *line = g_string_free(lines->pdata[i], false);
        printf("%*s%s\n", indent, "", g_strchomp(line));
    }
}

void km_print_table(km_tabular *table, const km_medium *medium) {
    g_autoptr(GString) text = g_string_new(NULL);
    medium->write(table, text);
    (void)fputs(text->str, stdout);
    km_tabular_free(table);
}

void km_print_tables(GPtrArray *tables, const km_medium *medium) {
    while (tables->len) {
        km_print_table(g_ptr_array_steal_index(tables, 0), medium);
        printf("%s", tables->len ? "\n" : "");
    }
    g_ptr_array_unref(tables);
}
