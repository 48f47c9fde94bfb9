#include "cli/board.h"
#include "cli/command.h"
#include "cli/grid.h"
#include "reports/scores.h"

#include <stdio.h>

static char *test_suites, *train_suites, *train_kernels, *thinned_suites;
static gboolean as_json;

static const GOptionEntry options[] = {
    KM_MODEL_OPTIONS(
        "Models, with commas between (default: static, blind, grewe, boosted; for dataflow, ggnn)"),
    KM_NO_SIZES_OPTION,
    KM_QUESTION_OPTIONS,
    KM_SPLIT_OPTIONS("How to make the folds (default: program)"),
    {"test-suites", 0, 0, G_OPTION_ARG_STRING, &test_suites,
     "Score only these suites: names, patterns with *, or not:NAME", "LIST"},
    {"train-suites", 0, 0, G_OPTION_ARG_STRING, &train_suites, "Train only on these suites",
     "LIST"},
    {"train-kernels", 0, 0, G_OPTION_ARG_STRING, &train_kernels,
     "Train on so many kernels, drawn by the seed; several give a learning curve", "N|P%[,..]"},
    {"thinned-suites", 0, 0, G_OPTION_ARG_STRING, &thinned_suites,
     "Apply --train-kernels to these suites, and keep the others whole", "LIST"},
    KM_CONTEST_OPTIONS,
    KM_FOLD_OPTIONS,
    {"json", 0, 0, G_OPTION_ARG_NONE, &as_json, "Print an object for each platform and model",
     NULL},
    G_OPTION_ENTRY_NULL,
};

static bool fill(km_study *study, void *data, GError **error) {
    km_evaluate_request request = *(const km_evaluate_request *)data;
    if (!train_kernels || !*train_kernels)
        return km_study_add(study, &request, error);
    g_auto(GStrv) amounts = g_strsplit(train_kernels, ",", -1);
    for (char **amount = amounts; *amount; amount++) {
        request.scope.train_kernels = g_strstrip(*amount);
        if (!km_study_add(study, &request, error))
            return false;
    }
    return true;
}

static GPtrArray *read_candidates(const km_axis *axis, GError **error) {
    g_autoptr(GString) names = g_string_new(NULL);
    for (const km_model *const *model = axis->labels_nodes ? km_node_models : km_default_models;
         *model; model++)
        g_string_append_printf(names, "%s%s", names->len ? "," : "", (*model)->name);
    return km_read_candidates(names->str, error);
}

static void print_scores(json_t *results) {
    if (as_json) {
        km_print_json(results);
        return;
    }
    km_print_tables(km_score_tables(results), &km_text_medium);
    json_decref(results);
}

static bool evaluate(km_evaluate_request *request, const km_outside *outside, GError **error) {
    g_autofree char *absolute = g_canonicalize_filename(request->path, NULL);
    km_study_command command = {.path = request->path,
                                .words = (const char *[]){"eval", absolute, NULL},
                                .options = options,
                                .fill = fill,
                                .data = request};
    if (km_board_given.benchmark)
        return km_run_contest(command, request, outside, as_json, error);
    g_autoptr(km_study) study = km_run_study(&command, error);
    if (study)
        print_scores(km_study_scores(study));
    return study;
}

static char *dataset_path(const char *given, GError **error) {
    if (given)
        return g_strdup(given);
    if (!km_board_given.benchmark) {
        km_fail_usage(error, "name a FILE, or a --benchmark whose data is released");
        return NULL;
    }
    g_autoptr(km_board) board = NULL;
    const km_benchmark *benchmark = km_read_benchmark(&board, error);
    return benchmark ? km_benchmark_file_for(benchmark, NULL, error) : NULL;
}

static bool run(char **operands, GError **error) {
    g_autofree char *path = dataset_path(operands[0], error);
    if (!path)
        return false;
    km_evaluate_request request = km_evaluate_defaults(path, &km_terminal);
    if (thinned_suites && !train_kernels)
        return km_fail_usage(error, "--thinned-suites goes with --train-kernels");
    g_auto(km_split_method) own = {0};
    g_autoptr(km_outside) outside = NULL;
    if (!km_read_split(&request, &own, error) || !km_read_request(&request, error))
        return false;
    const km_axis *axis = km_read_axis(&request, error);
    if (!axis || !km_read_outside(request.path, axis, &outside, error))
        return false;
    g_autoptr(GPtrArray) candidates = outside ? NULL : read_candidates(axis, error);
    if (!outside && !candidates)
        return false;
    const km_candidate *only[] = {outside ? outside->candidate : NULL, NULL};
    request.candidates = outside ? only : (const km_candidate *const *)candidates->pdata;
    request.scope = (km_scope){test_suites, train_suites, train_kernels, thinned_suites};
    return evaluate(&request, outside, error);
}

const km_command km_eval_command = {
    .name = "eval",
    .operands = "[FILE]",
    .summary = "Cross-validate models, beside the best fixed choice and a code-blind control",
    .details =
        "Platforms are never mixed. Each fold is kept in FILE, if it can be written, and is\n"
        "never trained again; an interrupted command is simply repeated. A benchmark whose\n"
        "data is released needs no FILE.",
    .options = options,
    .most_operands = 1,
    .run = run,
};
