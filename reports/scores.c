#include "reports/scores.h"

#include <math.h>
#include <string.h>

const char *const km_score_headings[] = {"model",   "accuracy", "regret",    "speedup",
                                         "geomean", "correct",  "on decided"};

static void clear_row(void *item) {
    for (size_t c = 0; c < KM_SCORE_COLUMNS; c++)
        g_free(((km_score_row *)item)->cells[c]);
}

static void free_table(void *item) {
    km_score_table *table = item;
    g_free(table->platform);
    g_free(table->title);
    g_free(table->notes);
    g_array_unref(table->rows);
    g_free(table);
}

static char *percentage(const char *prefix, double share) {
    return isnan(share) ? g_strdup("-") : g_strdup_printf("%s%.1f%%", prefix, 100 * share);
}

static void add_row(km_score_table *table, const char *name, const json_t *scores, bool control) {
    double accuracy = km_json_get_real(scores, "accuracy");
    km_score_row row = {
        .cells = {g_strdup(name), percentage("", accuracy),
                  percentage(km_json_get_int(scores, "timeouts") ? ">" : "",
                             km_json_get_real(scores, "regret")),
                  g_strdup_printf("%.4f", km_json_get_real(scores, "mean_speedup")),
                  g_strdup_printf("%.4f", km_json_get_real(scores, "geometric_speedup")),
                  g_strdup_printf("%" G_GINT64_FORMAT, km_json_get_int(scores, "correct")),
                  percentage("", km_json_get_real(scores, "decided_accuracy"))},
        .accuracy = accuracy,
        .control = control,
    };
    g_array_append_val(table->rows, row);
}

/* Adds "TEXT: COUNT." as a line, unless the count is 0. */
static void note_count(GString *notes, const json_t *evaluation, const char *key,
                       const char *text) {
    int64_t count = km_json_get_int(evaluation, key);
    if (count)
        g_string_append_printf(notes, "%s: %" G_GINT64_FORMAT ".\n", text, count);
}

static GString *describe_cases(const json_t *evaluation) {
    GString *notes = g_string_new(NULL);
    g_string_append_printf(
        notes,
        "%" G_GINT64_FORMAT " cases, %.1f%% of them tied; %zu choices; %" G_GINT64_FORMAT
        " folds; seed %" G_GINT64_FORMAT ".\nSpeedups are over the best fixed choice, %s.\n",
        km_json_get_int(evaluation, "samples"), 100 * km_json_get_real(evaluation, "tie_share"),
        json_array_size(json_object_get(evaluation, "choices")),
        km_json_get_int(evaluation, "folds"), km_json_get_int(evaluation, "seed"),
        km_json_get_text(json_object_get(evaluation, "best_fixed"), "choice"));
    note_count(notes, evaluation, "left_out", "Cases left out for want of two choices to compare");
    note_count(notes, evaluation, "dropped",
               "Training rows dropped as relatives of a test fold, over all folds");
    return notes;
}

static km_score_table *make_table(const json_t *evaluations, const json_t *first) {
    km_score_table *table = g_new(km_score_table, 1);
    table->platform = g_strdup(km_json_get_text(first, "platform"));
    table->title = g_strdup(km_json_get_text(first, "description"));
    table->rows = g_array_new(false, false, sizeof(km_score_row));
    g_array_set_clear_func(table->rows, clear_row);
    GString *notes = describe_cases(first);
    for (size_t i = 0; i < json_array_size(evaluations); i++) {
        const json_t *evaluation = json_array_get(evaluations, i);
        const char *model = km_json_get_text(evaluation, "model");
        if (strcmp(km_json_get_text(evaluation, "setup"), km_json_get_text(first, "setup")) != 0 ||
            strcmp(model, "blind") == 0)
            continue;
        add_row(table, model, evaluation, false);
        g_autofree char *text = g_strdup_printf("Cases whose code %s could not read", model);
        note_count(notes, evaluation, "without_features", text);
    }
    add_row(table, "best fixed", json_object_get(first, "best_fixed"), true);
    add_row(table, "blind (no code)", json_object_get(first, "blind"), true);
    add_row(table, "oracle", json_object_get(first, "oracle"), true);
    table->notes = g_string_free(notes, false);
    return table;
}

GPtrArray *km_score_tables(const json_t *evaluations) {
    GPtrArray *tables = g_ptr_array_new_with_free_func(free_table);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < json_array_size(evaluations); i++) {
        const json_t *evaluation = json_array_get(evaluations, i);
        if (g_hash_table_add(seen, (void *)km_json_get_text(evaluation, "setup")))
            g_ptr_array_add(tables, make_table(evaluations, evaluation));
    }
    return tables;
}
