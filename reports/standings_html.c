/* What a page shows of standings beyond their table. */
#include "reports/html.h"
#include "reports/plot.h"
#include "reports/standings.h"

#include <string.h>

static void draw_table(km_tabular *table, GString *page) {
    km_html_medium.write(table, page);
    km_tabular_free(table);
}

static char *format_percent(double value) {
    return g_strdup_printf("%.6g%%", 100 * value);
}

static void draw_curve(const json_t *standings, const char *metric, GString *page) {
    const json_t *curves = json_object_get(standings, "curves");
    g_autoptr(km_plot) plot =
        km_plot_new((km_scale){km_json_get_text(standings, "curve_unit"), 10, NULL},
                    (km_scale){metric, 0, format_percent});
    for (size_t c = 0; c < json_array_size(curves); c++) {
        const json_t *points = json_object_get(json_array_get(curves, c), "points");
        km_plot_line(plot, km_json_get_text(json_array_get(curves, c), "name"));
        for (size_t i = 0; i < json_array_size(points); i++)
            km_plot_point(plot, km_json_get_real(json_array_get(points, i), "training"),
                          km_json_get_real(json_array_get(points, i), metric));
    }
    km_plot_draw(plot, "", page);
}

static km_tabular *tabulate_tests(const json_t *entries) {
    km_tabular *table = km_tabular_new(NULL);
    size_t count = json_array_size(entries);
    km_tabular_column(table, "entry", KM_TABULAR_WORDS);
    for (size_t i = 0; i < count; i++)
        km_tabular_column(table, km_json_get_text(json_array_get(entries, i), "name"),
                          KM_TABULAR_NUMBERS);
    for (size_t i = 0; i < count; i++) {
        const json_t *row = json_array_get(entries, i), *against = json_object_get(row, "p_values");
        km_tabular_row(table, false);
        km_tabular_text(table, "%s", km_json_get_text(row, "name"));
        for (size_t j = 0; j < count; j++)
            km_tabular_number(
                table,
                km_json_get_real(against, km_json_get_text(json_array_get(entries, j), "name")), 4);
    }
    km_tabular_note(table,
                    "Two-sided p-values from flipping the signs of whole programs' differences, "
                    "not corrected for their number.");
    return table;
}

static void draw_manifest(const json_t *row, GString *page) {
    json_t *manifest = json_object_get(row, "manifest");
    km_html(page, "<h4 class=\"name\">%s</h4>\n<table class=\"facts\">\n",
            km_json_get_text(row, "name"));
    for (void *at = json_object_iter(manifest); at; at = json_object_iter_next(manifest, at)) {
        const char *key = json_object_iter_key(at);
        const json_t *value = json_object_iter_value(at);
        g_autofree char *text =
            json_is_string(value) ? g_strdup(json_string_value(value)) : km_json_text(value);
        if (*text &&
            !g_strv_contains(
                (const char *[]){"name", "benchmark", "dataset_hash", "folds_hash", NULL}, key))
            km_html(page, "<tr><th scope=\"row\">%s</th><td>%s</td></tr>\n", key, text);
    }
    km_html(page, "</table>\n");
}

void km_standings_draw(const json_t *standings, GString *page) {
    const json_t *entries = json_object_get(standings, "entries");
    const char *first = km_json_get_text(standings, "ranked_by");
    const char *second = km_second_metric(standings);
    draw_table(km_standings_table(standings, false), page);
    if (json_array_size(json_object_get(standings, "curves"))) {
        km_html(page, "<details open><summary>Learning curves</summary>\n<div class=\"pair\">\n");
        draw_curve(standings, first, page);
        draw_curve(standings, second, page);
        km_html(page, "</div></details>\n");
    }
    km_html(page, "<details><summary>Each suite</summary>\n");
    draw_table(km_suites_table(standings, first), page);
    draw_table(km_suites_table(standings, second), page);
    km_html(page, "</details>\n");
    if (json_array_size(entries) > 1) {
        km_html(page, "<details><summary>Paired tests of %s</summary>\n", first);
        draw_table(tabulate_tests(entries), page);
        km_html(page, "</details>\n");
    }
    km_html(page, "<details><summary>About the entries</summary>\n");
    for (size_t i = 0; i < json_array_size(entries); i++)
        draw_manifest(json_array_get(entries, i), page);
    km_html(page, "</details>\n");
}
