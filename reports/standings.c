#include "reports/standings.h"

#include <math.h>
#include <string.h>

typedef struct {
    const char *key, *heading;
    double factor;
    int decimals;
} metric_column;

/* The first two can rank. Each list ends with one that has no key. */
static const metric_column of_cases[] = {{"accuracy", "accuracy %", 100, 1},
                                         {"regret", "regret %", 100, 1},
                                         {"f1", "F1", 1, 3},
                                         {"mcc", "MCC", 1, 3},
                                         {"mean_speedup", "speedup", 1, 2},
                                         {"geometric_speedup", "geomean", 1, 2},
                                         {"oracle_share", "gain %", 100, 0},
                                         {0}};

static const metric_column of_nodes[] = {{"f1", "F1 %", 100, 1},
                                         {"accuracy", "all right %", 100, 1},
                                         {"precision", "precision %", 100, 1},
                                         {"recall", "recall %", 100, 1},
                                         {"mcc", "MCC", 1, 3},
                                         {0}};

/* Any sequence may be entered, so there are no classes. */
static const metric_column of_replays[] = {{"accuracy", "best or tied %", 100, 1},
                                           {"regret", "regret %", 100, 1},
                                           {"geometric_speedup", "geomean", 1, 3},
                                           {"oracle_share", "gain %", 100, 0},
                                           {0}};

static const metric_column *metrics_of(const json_t *standings) {
    if (json_object_get(standings, "replayed_with"))
        return of_replays;
    return json_object_get(standings, "nodes") ? of_nodes : of_cases;
}

static size_t ranking_column(const json_t *standings) {
    return strcmp(km_json_get_text(standings, "ranked_by"), metrics_of(standings)->key) != 0;
}

const char *km_second_metric(const json_t *standings) {
    return metrics_of(standings)[1 - ranking_column(standings)].key;
}

enum { RANKING_METRICS = 2 };

static double figure(const json_t *row, const char *key, const char *ending) {
    g_autofree char *whole = g_strconcat(key, ending, NULL);
    return km_json_get_real(row, whole);
}

static void add_interval(km_tabular *table, const json_t *row, const metric_column *metric) {
    km_tabular_interval(table, metric->factor * figure(row, metric->key, ""),
                        metric->factor * figure(row, metric->key, "_low"),
                        metric->factor * figure(row, metric->key, "_high"), metric->decimals);
}

/* The entries, and then the controls. */
static json_t *all_rows(const json_t *standings) {
    json_t *rows = json_array();
    json_array_extend(rows, json_object_get(standings, "entries"));
    json_array_extend(rows, json_object_get(standings, "controls"));
    return rows;
}

static bool is_control(const json_t *row) {
    return !json_object_get(row, "rank");
}

static void add_count(km_tabular *table, const json_t *row, const char *key) {
    if (json_object_get(row, key))
        km_tabular_number(table, km_json_get_real(row, key), 0);
    else
        km_tabular_text(table, "%s", "");
}

static void add_standing(km_tabular *table, const json_t *row, const metric_column *metrics,
                         size_t first) {
    bool data = *km_json_get_text(json_object_get(row, "manifest"), "outside_data");
    km_tabular_row(table, is_control(row));
    add_count(table, row, "rank");
    km_tabular_text(table, "%s", km_json_get_text(row, "name"));
    add_interval(table, row, &metrics[first]);
    add_interval(table, row, &metrics[1 - first]);
    km_tabular_number(table, 100 * figure(row, metrics[first].key, "_spread"), 1);
    add_count(table, row, "seeds");
    for (size_t m = RANKING_METRICS; metrics[m].key; m++)
        km_tabular_number(table, metrics[m].factor * figure(row, metrics[m].key, ""),
                          metrics[m].decimals);
    km_tabular_text(table, "%s%s", km_json_get_text(row, "run_by"), data ? " + data" : "");
}

static void note_blind(km_tabular *table, const json_t *entries, const char *unread) {
    g_autoptr(GString) names = g_string_new(NULL);
    bool compared = false;
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *row = json_array_get(entries, i),
                     *beats = json_object_get(row, "beats_blind");
        compared |= beats != NULL;
        if (json_is_true(beats))
            g_string_append_printf(names, "%s%s", names->len ? ", " : "",
                                   km_json_get_text(row, "name"));
    }
    if (compared)
        km_tabular_note(table, "Shown to beat blind, which reads no %s: %s.", unread,
                        names->len ? names->str : "none");
}

km_tabular *km_standings_table(const json_t *standings, bool named) {
    const char *ranked_by = km_json_get_text(standings, "ranked_by");
    g_autofree char *title =
        g_strconcat(named ? km_json_get_text(standings, "benchmark") : "", named ? ": " : "",
                    km_json_get_text(standings, "question"), NULL);
    const metric_column *metrics = metrics_of(standings);
    size_t first = ranking_column(standings);
    km_tabular *table = km_tabular_new(title);
    km_tabular_column(table, "rank", KM_TABULAR_NUMBERS);
    km_tabular_column(table, "entry", KM_TABULAR_WORDS);
    km_tabular_column(table, metrics[first].heading, KM_TABULAR_BARS);
    km_tabular_column(table, metrics[1 - first].heading, KM_TABULAR_NUMBERS);
    km_tabular_column(table, "sd", KM_TABULAR_NUMBERS);
    km_tabular_column(table, "seeds", KM_TABULAR_NUMBERS);
    for (size_t m = RANKING_METRICS; metrics[m].key; m++)
        km_tabular_column(table, metrics[m].heading, KM_TABULAR_NUMBERS);
    km_tabular_column(table, "run by", KM_TABULAR_WORDS);
    g_autoptr(json_t) rows = all_rows(standings);
    for (size_t i = 0; i < json_array_size(rows); i++)
        add_standing(table, json_array_get(rows, i), metrics, first);
    km_tabular_note(table,
                    "%" G_GINT64_FORMAT " cases of %" G_GINT64_FORMAT
                    " programs; brackets hold 95%% intervals over programs.",
                    km_json_get_int(standings, "cases"), km_json_get_int(standings, "programs"));
    km_tabular_note(
        table,
        "Entries share a rank where a paired test cannot tell their %s apart; sd is its "
        "spread over seeds.",
        ranked_by);
    if (metrics == of_replays)
        km_tabular_note(table,
                        "Each sequence was built with %s, run and checked just now. Speedups are "
                        "over %s, and the oracle takes each case's best entry.",
                        km_json_get_text(standings, "replayed_with"),
                        km_json_get_text(standings, "baseline"));
    else if (json_object_get(standings, "baseline"))
        km_tabular_note(table, "Speedups and the share of the oracle's gain are over %s.",
                        km_json_get_text(standings, "baseline"));
    else if (metrics == of_cases)
        km_tabular_note(
            table,
            "Speedups and the share of the oracle's gain are over the best fixed choice, %s.",
            km_json_get_text(standings, "best_fixed"));
    note_blind(table, json_object_get(standings, "entries"),
               metrics == of_nodes ? "edges" : "code");
    return table;
}

km_tabular *km_suites_table(const json_t *standings, const char *metric) {
    g_autofree char *title = g_strdup_printf("%s by suite, in percent", metric);
    g_autoptr(json_t) rows = all_rows(standings);
    km_tabular *table = km_tabular_new(title);
    km_tabular_column(table, "entry", KM_TABULAR_WORDS);
    const json_t *suites =
        json_object_get(json_array_get(rows, json_array_size(rows) - 1), "suites");
    for (size_t s = 0; s < json_array_size(suites); s++) {
        const json_t *suite = json_array_get(suites, s);
        g_autofree char *heading =
            g_strdup_printf("%s (%" G_GINT64_FORMAT ")", km_json_get_text(suite, "suite"),
                            km_json_get_int(suite, "cases"));
        km_tabular_column(table, heading, KM_TABULAR_NUMBERS);
    }
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i), *own = json_object_get(row, "suites");
        if (!own)
            continue;
        km_tabular_row(table, is_control(row));
        km_tabular_text(table, "%s", km_json_get_text(row, "name"));
        for (size_t s = 0; s < json_array_size(suites); s++)
            km_tabular_number(table, 100 * km_json_get_real(json_array_get(own, s), metric), 1);
    }
    return table;
}

static void add_sheet_row(km_tabular *table, const json_t *standings, const json_t *row) {
    enum { DECIMALS = 6 };
    const metric_column *metrics = of_cases;
    km_tabular_row(table, is_control(row));
    km_tabular_text(table, "%s", km_json_get_text(standings, "benchmark"));
    km_tabular_text(table, "%s", km_json_get_text(row, "name"));
    km_tabular_text(table, "%s", km_json_get_text(row, "run_by"));
    km_tabular_text(table, "%s",
                    km_json_get_text(json_object_get(row, "manifest"), "outside_data"));
    add_count(table, row, "rank");
    add_count(table, row, "seeds");
    for (size_t m = 0; metrics[m].key; m++) {
        add_interval(table, row, &(metric_column){metrics[m].key, NULL, 1, DECIMALS});
        km_tabular_number(table, figure(row, metrics[m].key, "_spread"), DECIMALS);
    }
}

km_tabular *km_standings_sheet(const json_t *all) {
    static const char *const headings[] = {"benchmark",    "entry", "run_by",
                                           "outside_data", "rank",  "seeds"};
    const metric_column *metrics = of_cases;
    km_tabular *table = km_tabular_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(headings); i++)
        km_tabular_column(table, headings[i], KM_TABULAR_WORDS);
    for (size_t m = 0; metrics[m].key; m++) {
        g_autofree char *spread = g_strconcat(metrics[m].key, "_spread", NULL);
        km_tabular_column(table, metrics[m].key, KM_TABULAR_NUMBERS);
        km_tabular_column(table, spread, KM_TABULAR_NUMBERS);
    }
    for (size_t b = 0; b < json_array_size(all); b++) {
        g_autoptr(json_t) rows = all_rows(json_array_get(all, b));
        for (size_t i = 0; i < json_array_size(rows); i++)
            add_sheet_row(table, json_array_get(all, b), json_array_get(rows, i));
    }
    return table;
}

static const char *const shared_kinds[] = {"kernel", "family", "program", "suite", "payload"};

static void add_audit(km_tabular *table, const json_t *audit) {
    double cases = km_json_get_real(audit, "samples");
    km_tabular_row(table, false);
    km_tabular_text(table, "%s", km_json_get_text(audit, "platform"));
    km_tabular_text(table, "%s", km_json_get_text(audit, "split"));
    for (size_t k = 0; k < G_N_ELEMENTS(shared_kinds); k++)
        km_tabular_number(table, 100 * figure(audit, "shared_", shared_kinds[k]) / cases, 1);
    km_tabular_number(table,
                      100 * km_json_get_real(audit, "right_by_payload") /
                          km_json_get_real(audit, "shared_payload"),
                      1);
    add_interval(table, json_object_get(audit, "blind"), &of_cases[0]);
    km_tabular_number(table,
                      100 * km_json_get_real(json_object_get(audit, "best_fixed"), "accuracy"), 1);
    km_tabular_text(table, "%s",
                    km_json_get_int(audit, "shared_family")    ? "leaks kernels"
                    : km_json_get_int(audit, "shared_program") ? "leaks programs"
                                                               : "clean");
}

static void note_audit(km_tabular *table, const json_t *audit, bool alone) {
    const json_t *examples = json_object_get(audit, "examples");
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; alone && i < json_array_size(examples); i++)
        g_string_append_printf(names, "%s%s", i ? ", " : "",
                               json_string_value(json_array_get(examples, i)));
    if (names->len)
        km_tabular_note(table, "Among the kernels that leak: %s.", names->str);
    if (km_json_get_int(audit, "untested"))
        km_tabular_note(table, "Cases of %s that the %s split never tests: %" G_GINT64_FORMAT ".",
                        km_json_get_text(audit, "platform"), km_json_get_text(audit, "split"),
                        km_json_get_int(audit, "untested"));
}

km_tabular *km_audit_table(const json_t *audits) {
    km_tabular *table =
        km_tabular_new("Percent of the test cases that share something with their training cases");
    km_tabular_column(table, "platform", KM_TABULAR_WORDS);
    km_tabular_column(table, "split", KM_TABULAR_WORDS);
    for (size_t k = 0; k < G_N_ELEMENTS(shared_kinds); k++)
        km_tabular_column(table, shared_kinds[k], KM_TABULAR_NUMBERS);
    km_tabular_column(table, "lookup", KM_TABULAR_NUMBERS);
    km_tabular_column(table, "blind", KM_TABULAR_BARS);
    km_tabular_column(table, "best fixed", KM_TABULAR_NUMBERS);
    km_tabular_column(table, "verdict", KM_TABULAR_WORDS);
    km_tabular_note(
        table,
        "lookup: where the payload size is shared, the accuracy of copying its commonest answer.");
    km_tabular_note(
        table,
        "blind: the accuracy of a model that reads no code, with its 95%% interval over programs.");
    for (size_t i = 0; i < json_array_size(audits); i++) {
        add_audit(table, json_array_get(audits, i));
        note_audit(table, json_array_get(audits, i), json_array_size(audits) == 1);
    }
    return table;
}
