#include "reports/scores.h"

#include <math.h>
#include <string.h>

static void add_percentage(km_tabular *table, const char *prefix, double share) {
    if (isnan(share))
        km_tabular_text(table, "-");
    else
        km_tabular_text(table, "%s%.1f%%", prefix, 100 * share);
}

static void add_interval(km_tabular *table, const json_t *scores, const char *metric) {
    const json_t *ends = json_object_get(json_object_get(scores, "intervals"), metric);
    if (json_is_number(json_array_get(ends, 0)))
        km_tabular_text(table, "[%.1f, %.1f]", 100 * json_number_value(json_array_get(ends, 0)),
                        100 * json_number_value(json_array_get(ends, 1)));
    else
        km_tabular_text(table, "-");
}

static void add_row(km_tabular *table, const char *name, const json_t *scores, bool control) {
    km_tabular_row(table, control);
    km_tabular_text(table, "%s", name);
    add_percentage(table, "", km_json_get_real(scores, "accuracy"));
    add_interval(table, scores, "accuracy");
    add_percentage(table, km_json_get_int(scores, "timeouts") ? ">" : "",
                   km_json_get_real(scores, "regret"));
    add_interval(table, scores, "regret");
    km_tabular_number(table, km_json_get_real(scores, "mean_speedup"), 4);
    km_tabular_number(table, km_json_get_real(scores, "geometric_speedup"), 4);
    km_tabular_number(table, km_json_get_real(scores, "correct"), 0);
    add_percentage(table, "", km_json_get_real(scores, "decided_accuracy"));
    add_percentage(table, "", km_json_get_real(json_object_get(scores, "within"), "5%"));
}

/* Adds "TEXT: COUNT.", unless the count is 0. */
static void note_count(km_tabular *table, const json_t *evaluation, const char *key,
                       const char *text) {
    int64_t count = km_json_get_int(evaluation, key);
    if (count)
        km_tabular_note(table, "%s: %" G_GINT64_FORMAT ".", text, count);
}

static void describe_cases(km_tabular *table, const json_t *evaluation) {
    km_tabular_note(
        table,
        "%" G_GINT64_FORMAT " cases, %.1f%% of them tied; %zu choices; %" G_GINT64_FORMAT
        " folds; seed %" G_GINT64_FORMAT ".",
        km_json_get_int(evaluation, "samples"), 100 * km_json_get_real(evaluation, "tie_share"),
        json_array_size(json_object_get(evaluation, "choices")),
        km_json_get_int(evaluation, "folds"), km_json_get_int(evaluation, "seed"));
    const char *baseline = km_json_get_text(evaluation, "baseline");
    km_tabular_note(table, "Speedups are over %s%s %s.", baseline,
                    *baseline ? "; the best fixed choice is" : "the best fixed choice,",
                    km_json_get_text(json_object_get(evaluation, "best_fixed"), "choice"));
    note_count(table, evaluation, "left_out", "Cases left out for want of two choices to compare");
}

static void add_node_row(km_tabular *table, const char *name, const json_t *scores, bool control) {
    km_tabular_row(table, control);
    km_tabular_text(table, "%s", name);
    add_percentage(table, "", km_json_get_real(scores, "f1"));
    add_interval(table, scores, "f1");
    add_percentage(table, "", km_json_get_real(scores, "precision"));
    add_percentage(table, "", km_json_get_real(scores, "recall"));
    add_percentage(table, "", km_json_get_real(scores, "accuracy"));
}

static void describe_examples(km_tabular *table, const json_t *evaluation) {
    km_tabular_note(table,
                    "%" G_GINT64_FORMAT " examples with %" G_GINT64_FORMAT
                    " nodes; %" G_GINT64_FORMAT " folds; seed %" G_GINT64_FORMAT
                    ". Scores are of the positive nodes.",
                    km_json_get_int(evaluation, "samples"), km_json_get_int(evaluation, "nodes"),
                    km_json_get_int(evaluation, "folds"), km_json_get_int(evaluation, "seed"));
    km_tabular_note(table,
                    "Examples left out for needing more steps: %" G_GINT64_FORMAT " (%.1f%%).",
                    km_json_get_int(evaluation, "left_out"),
                    100 * km_json_get_real(evaluation, "left_out_share"));
    note_count(table, evaluation, "repeated", "Examples left out as repeats of a function");
    note_count(table, evaluation, "without_graph", "Builds that gave no graph");
}

typedef struct {
    const char *const *headings; /* ends with NULL */
    void (*describe)(km_tabular *table, const json_t *evaluation);
    void (*add_row)(km_tabular *table, const char *name, const json_t *scores, bool control);
    const char *fixed, *blind; /* the controls' names */
} layout;

static const layout of_cases = {(const char *const[]){"model", "accuracy", "95% interval", "regret",
                                                      "95% interval", "speedup", "geomean",
                                                      "correct", "on decided", "within 5%", NULL},
                                describe_cases, add_row, "best fixed", "blind (no code)"};

static const layout of_nodes = {
    (const char *const[]){"model", "F1", "95% interval", "precision", "recall", "all right", NULL},
    describe_examples, add_node_row, "all positive", "blind (no edges)"};

static km_tabular *make_table(const json_t *evaluations, const json_t *first) {
    const layout *form = json_object_get(first, "nodes") ? &of_nodes : &of_cases;
    g_autofree char *title = g_strconcat(km_json_get_text(first, "platform"), ": ",
                                         km_json_get_text(first, "description"), NULL);
    km_tabular *table = km_tabular_new(title);
    for (size_t c = 0; form->headings[c]; c++)
        km_tabular_column(table, form->headings[c], c ? KM_TABULAR_NUMBERS : KM_TABULAR_WORDS);
    form->describe(table, first);
    note_count(table, first, "dropped",
               "Training rows dropped as relatives of a test fold, over all folds");
    for (size_t i = 0; i < json_array_size(evaluations); i++) {
        const json_t *evaluation = json_array_get(evaluations, i);
        const char *label = km_json_get_text(evaluation, "label");
        if (strcmp(km_json_get_text(evaluation, "setup"), km_json_get_text(first, "setup")) != 0 ||
            strcmp(label, "blind") == 0)
            continue;
        form->add_row(table, label, evaluation, false);
        g_autofree char *text = g_strdup_printf("Cases whose code %s could not read", label);
        note_count(table, evaluation, "without_features", text);
    }
    form->add_row(table, form->fixed, json_object_get(first, "best_fixed"), true);
    form->add_row(table, form->blind, json_object_get(first, "blind"), true);
    form->add_row(table, "oracle", json_object_get(first, "oracle"), true);
    return table;
}

GPtrArray *km_score_tables(const json_t *evaluations) {
    GPtrArray *tables = g_ptr_array_new_with_free_func((GDestroyNotify)km_tabular_free);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < json_array_size(evaluations); i++) {
        const json_t *evaluation = json_array_get(evaluations, i);
        if (g_hash_table_add(seen, (void *)km_json_get_text(evaluation, "setup")))
            g_ptr_array_add(tables, make_table(evaluations, evaluation));
    }
    return tables;
}
