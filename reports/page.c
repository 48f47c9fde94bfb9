#include "reports/page.h"

#include "reports/html.h"
#include "reports/scores.h"
#include "reports/style.h"

#include <string.h>

static void write_head(GString *page, const km_page *report) {
    km_html(page,
            "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
            "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
            "<meta http-equiv=\"Content-Security-Policy\" "
            "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
            "<title>%s: kernelmill report</title>\n<style>\n",
            report->title);
    g_string_append(page, km_page_style);
    km_html(page,
            "</style>\n</head>\n<body>\n<header><p class=\"soft\">kernelmill report</p><h1>%s</h1>"
            "</header>\n<main>\n",
            report->title);
}

static void write_counts(GString *page, const json_t *summary) {
    static const char *const keys[] = {"kernels", "labelled", "cases", "measurements"};
    km_html(page, "<dl>\n");
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        km_html(page, "<div><dt>%s</dt><dd>%" G_GINT64_FORMAT "</dd></div>\n", keys[i],
                km_json_get_int(summary, keys[i]));
    km_html(page, "<div><dt>suites</dt><dd>%zu</dd></div>\n</dl>\n",
            json_array_size(json_object_get(summary, "suites")));
}

/* Adds one fact to a list of them, unless it is missing. */
static void add_text(GString *facts, const char *text, const char *noun) {
    if (*text)
        g_string_append_printf(facts, "%s%s%s", facts->len ? " · " : "", text, noun);
}

static void add_number(GString *facts, int64_t number, const char *noun) {
    g_autofree char *text = g_strdup_printf("%" G_GINT64_FORMAT, number);
    add_text(facts, number > 0 ? text : "", noun);
}

static void add_memory(GString *facts, int64_t bytes) {
    g_autofree char *text = g_format_size_full((guint64)bytes, G_FORMAT_SIZE_IEC_UNITS);
    add_text(facts, bytes > 0 ? text : "", "");
}

static void write_machine(GString *page, const km_page_platform *platform) {
    const km_machine *machine = platform->machine;
    g_autoptr(GString) facts = g_string_new(NULL);
    add_text(facts, machine->processor, "");
    add_text(facts, machine->architecture, "");
    add_number(facts, machine->cores, machine->cores == 1 ? " core" : " cores");
    add_memory(facts, machine->memory_bytes);
    add_text(facts, machine->governor, " governor");
    km_html(page, "<h2>Platform %s</h2>\n<p class=\"soft\">%s</p>\n", platform->name, facts->str);
}

static void write_devices(GString *page, const GPtrArray *devices) {
    km_html(page, "<h3>Devices</h3>\n<table>\n");
    for (guint i = 0; i < devices->len; i++) {
        const km_device *device = devices->pdata[i];
        g_autoptr(GString) facts = g_string_new(NULL);
        add_number(facts, device->compute_units,
                   device->compute_units == 1 ? " compute unit" : " compute units");
        add_number(facts, device->clock_mhz, " MHz");
        add_memory(facts, device->memory_bytes);
        add_text(facts, device->driver, "");
        km_html(page,
                "<tr><th scope=\"row\">%s</th><td class=\"type\">%s</td><td class=\"soft\">%s</td>"
                "</tr>\n",
                device->name, km_device_type_names[device->type], facts->str);
    }
    km_html(page, "</table>\n");
}

static void write_bar(GString *page, const char *colour, double share) {
    km_html(page, "<span class=\"bar\"><i class=\"%s\" style=\"width:%.1f%%\"></i></span>", colour,
            100 * share);
}

static void write_scores(GString *page, const km_score_table *table) {
    km_html(page, "<h4>%s</h4>\n<div class=\"scroll\"><table class=\"scores\">\n<thead><tr>",
            table->title);
    for (size_t c = 0; c < KM_SCORE_COLUMNS; c++)
        km_html(page, "<th scope=\"col\">%s</th>", km_score_headings[c]);
    km_html(page, "</tr></thead>\n<tbody>\n");
    for (guint i = 0; i < table->rows->len; i++) {
        const km_score_row *row = &g_array_index(table->rows, km_score_row, i);
        km_html(page, "<tr class=\"%s\"><th scope=\"row\">%s</th>",
                row->control ? "control" : "model", row->cells[0]);
        for (size_t c = 1; c < KM_SCORE_COLUMNS; c++) {
            km_html(page, "<td>");
            if (c == KM_SCORE_ACCURACY_COLUMN)
                write_bar(page, "share", row->accuracy);
            km_html(page, "%s</td>", row->cells[c]);
        }
        km_html(page, "</tr>\n");
    }
    km_html(page, "</tbody>\n</table></div>\n<p class=\"soft notes\">%s</p>\n", table->notes);
}

static void write_platform(GString *page, const km_page_platform *platform) {
    km_html(page, "<section>\n");
    write_machine(page, platform);
    write_devices(page, platform->wins.devices);
    km_html(page, "<h3>Where each device wins</h3>\n");
    if (platform->wins.cases->len)
        km_wins_draw(page, &platform->wins);
    else
        km_html(page, "<p class=\"soft\">No case has been measured on two devices.</p>\n");
    km_html(page, "<h3>Results</h3>\n");
    g_autoptr(GPtrArray) tables = km_score_tables(platform->evaluations);
    for (guint i = 0; i < tables->len; i++)
        write_scores(page, tables->pdata[i]);
    if (platform->unscored)
        km_html(page, "<p class=\"soft\">None: %s.</p>\n", platform->unscored);
    km_html(page, "</section>\n");
}

static void write_outcome(GString *page, const json_t *outcome, int64_t total) {
    const char *name = km_json_get_text(outcome, "outcome");
    int64_t count = km_json_get_int(outcome, "count"), unlisted = count;
    bool untried = strcmp(name, km_outcome_names[KM_UNKNOWN]) == 0;
    bool good = strcmp(name, km_outcome_names[KM_OK]) == 0;
    km_html(page, "<div class=\"outcome\"><b>%s</b>", untried ? "not tried" : name);
    write_bar(page, untried ? "share" : good ? "good" : "bad", (double)count / (double)total);
    km_html(page, "<span class=\"number\">%" G_GINT64_FORMAT "</span></div>\n", count);
    const json_t *reasons = json_object_get(outcome, "reasons");
    if (!json_array_size(reasons))
        return;
    km_html(page, "<ul class=\"reasons soft\">\n");
    for (size_t i = 0; i < json_array_size(reasons); i++) {
        const json_t *reason = json_array_get(reasons, i);
        unlisted -= km_json_get_int(reason, "count");
        km_html(page, "<li>%" G_GINT64_FORMAT " × %s</li>\n", km_json_get_int(reason, "count"),
                km_json_get_text(reason, "reason"));
    }
    if (unlisted)
        km_html(page, "<li>%" G_GINT64_FORMAT " for other reasons</li>\n", unlisted);
    km_html(page, "</ul>\n");
}

static void write_outcomes(GString *page, const json_t *stages) {
    static const char *const titles[][2] = {
        {"harvest", "kernels"}, {"plan", "kernels at each size"}, {"label", "measurements"}};
    km_html(page, "<section>\n<h2>Outcomes</h2>\n<p class=\"soft\">Every attempt at each stage, "
                  "with the commonest reasons for those that failed.</p>\n");
    for (size_t s = 0; s < G_N_ELEMENTS(titles); s++) {
        const json_t *outcomes = json_object_get(stages, titles[s][0]);
        int64_t total = 0;
        for (size_t i = 0; i < json_array_size(outcomes); i++)
            total += km_json_get_int(json_array_get(outcomes, i), "count");
        km_html(page, "<h3>%s: %s</h3>\n", titles[s][0], titles[s][1]);
        if (!total)
            km_html(page, "<p class=\"soft\">Not run.</p>\n");
        for (size_t i = 0; total && i < json_array_size(outcomes); i++)
            write_outcome(page, json_array_get(outcomes, i), total);
    }
    km_html(page, "</section>\n");
}

GString *km_page_render(const km_page *report) {
    GString *page = g_string_new(NULL);
    write_head(page, report);
    write_counts(page, report->summary);
    for (size_t i = 0; i < report->platform_count; i++)
        write_platform(page, &report->platforms[i]);
    write_outcomes(page, json_object_get(report->summary, "stages"));
    km_html(page,
            "</main>\n<footer>A choice is correct if it is the best or tied with it; a case is "
            "decided if it has no tie. Regret is the geometric mean of chosen cost over best cost, "
            "minus one. Speedup is the arithmetic mean over the cases, and geomean the geometric "
            "one. The best fixed choice is picked in hindsight. A model that does not beat "
            "<b>blind</b>, which sees sizes alone, shows no gain from the code. Made by "
            "kernelmill %s.</footer>\n</body>\n</html>\n",
            KM_VERSION);
    return page;
}
