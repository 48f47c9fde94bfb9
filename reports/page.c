#include "reports/page.h"

#include "reports/html.h"
#include "reports/standings.h"
#include "reports/style.h"

#include <string.h>

/* The policy lets the page's own script run, and nothing else run or load. */
static char *script_hash(void) {
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    uint8_t digest[32];
    gsize size = sizeof digest;
    g_checksum_update(sum, (const guchar *)km_page_script, -1);
    g_checksum_get_digest(sum, digest, &size);
    return g_base64_encode(digest, size);
}

static void write_head(GString *page, const km_page *report) {
    g_autofree char *hash = script_hash();
    km_html(page,
            "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
            "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
            "<meta http-equiv=\"Content-Security-Policy\" "
            "content=\"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-%s'\">\n"
            "<title>%s: kernelmill</title>\n<style>\n",
            hash, report->title);
    for (const char *const *style = km_page_styles; *style; style++)
        g_string_append(page, *style);
    km_html(page,
            "</style>\n</head>\n<body>\n<header><div><p "
            "class=\"soft\">kernelmill</p><h1>%s</h1></div>\n",
            report->title);
    if (report->summary)
        km_html(page, "<nav><a href=\"#\">Overview</a><a href=\"#kernels\">Kernels</a></nav>");
    km_html(page, "</header>\n<main>\n");
}

static void write_boards(GString *page, const json_t *boards) {
    size_t count = json_array_size(boards);
    for (size_t i = 0; count > 2 && i < count; i++) {
        g_string_append(page, i ? "" : "<nav>");
        km_html(page, "<a href=\"#b-%zu\">%s</a>", i,
                km_json_get_text(json_array_get(boards, i), "benchmark"));
        g_string_append(page, i + 1 < count ? "" : "</nav>\n");
    }
    for (size_t i = 0; i < count; i++) {
        const json_t *board = json_array_get(boards, i);
        km_html(page, "<section id=\"b-%zu\">\n<h2>%s</h2>\n<p class=\"soft\">%s</p>\n", i,
                km_json_get_text(board, "benchmark"), km_json_get_text(board, "description"));
        km_standings_draw(board, page);
        km_html(page, "</section>\n");
    }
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

static void write_platform(GString *page, const km_page_platform *platform) {
    km_html(page, "<section>\n");
    write_machine(page, platform);
    write_devices(page, platform->wins.devices);
    km_html(page, "<h3>Where each device wins</h3>\n");
    if (platform->wins.cases->len)
        km_wins_draw(page, &platform->wins);
    else
        km_html(page, "<p class=\"soft\">No case has been measured on two devices.</p>\n");
    if (json_array_size(platform->results) || platform->unscored)
        km_html(page, "<h3>Stored results</h3>\n");
    for (size_t i = 0; i < json_array_size(platform->results); i++)
        km_standings_draw(json_array_get(platform->results, i), page);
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

static void write_analyses(GString *page, const json_t *analyses) {
    const char *name;
    const json_t *results;
    json_object_foreach((json_t *)analyses, name, results) {
        km_html(page, "<section>\n<h2>Dataflow: %s</h2>\n", name);
        for (size_t i = 0; i < json_array_size(results); i++)
            km_standings_draw(json_array_get(results, i), page);
        km_html(page, "</section>\n");
    }
}

GString *km_page_render(const km_page *report) {
    GString *page = g_string_new(NULL);
    write_head(page, report);
    if (report->summary)
        write_counts(page, report->summary);
    write_boards(page, report->boards);
    for (size_t i = 0; i < report->platform_count; i++)
        write_platform(page, &report->platforms[i]);
    write_analyses(page, report->analyses);
    if (report->summary)
        write_outcomes(page, json_object_get(report->summary, "stages"));
    km_html(
        page,
        "<footer>A choice is correct if it is the best or tied with it. Regret is the geometric "
        "mean of chosen cost over best cost, minus one. Speedup is the arithmetic mean over the "
        "cases, and geomean the geometric one. The best fixed choice is picked in hindsight. A "
        "model that does not beat <b>blind</b>, which sees sizes alone, shows no gain from the "
        "code. Made by kernelmill %s.</footer>\n</main>\n",
        KM_VERSION);
    if (report->summary)
        km_kernels_draw(&report->kernels, page);
    g_string_append_printf(page, "<script>%s</script>\n</body>\n</html>\n", km_page_script);
    return page;
}
