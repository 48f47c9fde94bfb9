#include "base/named.h"
#include "cli/board.h"
#include "cli/command.h"
#include "cli/grid.h"

static char *output, *description, *ranked_by;
static gboolean as_json;

static const GOptionEntry options[] = {
    KM_QUESTION_OPTIONS,
    KM_SPLIT_OPTIONS("How to make the folds (default: program)"),
    {"seed", 0, 0, G_OPTION_ARG_STRING, &km_given.seed, "Seeds the split (default: 204)", "N"},
    {"rank-by", 0, 0, G_OPTION_ARG_STRING, &ranked_by,
     "The deciding metric (default: regret; for dataflow, f1)", "regret|accuracy|f1"},
    {"description", 0, 0, G_OPTION_ARG_STRING, &description, "What it is, and where its data is",
     "TEXT"},
    {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output, "The new folder that export writes", "DIR"},
    KM_INPUTS_OPTION,
    KM_BOARD_OPTION,
    {"json", 0, 0, G_OPTION_ARG_NONE, &as_json, "List them as objects", NULL},
    G_OPTION_ENTRY_NULL,
};

static bool list(const km_board *board, G_GNUC_UNUSED char **operands,
                 G_GNUC_UNUSED GError **error) {
    static const km_grid_column columns[] = {{"benchmark", "benchmark", NULL},
                                             {"task", "task", NULL},
                                             {"objective", "objective", NULL},
                                             {"split", "split", NULL},
                                             {"cases", "cases", NULL},
                                             {"ranked by", "ranked_by", NULL},
                                             {"dataset hash", "dataset_hash", NULL},
                                             {0}};
    g_autoptr(json_t) all = json_array();
    for (guint i = 0; i < board->benchmarks->len; i++) {
        const km_benchmark *benchmark = board->benchmarks->pdata[i];
        json_t *shown = json_pack("{ss}", "benchmark", benchmark->title);
        json_object_update(shown, benchmark->definition);
        json_object_del(shown, "folds");
        json_array_append_new(all, shown);
    }
    if (as_json)
        km_print_json(g_steal_pointer(&all));
    else
        km_print_grid(all, columns, 0);
    return true;
}

static bool define(const km_board *board, char **operands, GError **error) {
    km_definition definition = {operands[1], description, KM_METRIC_REGRET,
                                km_evaluate_defaults(operands[0], &km_terminal)};
    g_auto(km_split_method) own = {0};
    return km_read_split(&definition.request, &own, error) &&
           km_read_request(&definition.request, error) &&
           km_ranking_metric_find(definition.request.question.axis, ranked_by,
                                  &definition.ranked_by, error) &&
           km_board_define(board, &definition, error);
}

static km_arena *open_arena(const km_board *board, char **operands, GError **error) {
    const km_benchmark *benchmark =
        km_refuse_question(error) ? km_board_find(board, operands[1], error) : NULL;
    g_autofree char *path = benchmark ? km_benchmark_file_for(benchmark, operands[0], error) : NULL;
    return path ? km_arena_open(benchmark, path, error) : NULL;
}

static bool export(const km_board *board, char **operands, GError **error) {
    if (!output)
        return km_fail_usage(error, "export needs -o DIR");
    g_autoptr(km_arena) arena = open_arena(board, operands, error);
    const char *inputs;
    if (!arena || !km_read_inputs(arena->benchmark->question.axis, &inputs, error) ||
        !km_arena_export(arena, inputs, output, &km_terminal, error))
        return false;
    km_progress_note(&km_terminal, "wrote the folds and manifest.json to %s", output);
    return true;
}

static bool print_predictions(const km_board *board, char **operands, GError **error) {
    g_autoptr(km_arena) arena = open_arena(board, operands, error);
    if (!arena)
        return false;
    g_autoptr(GString) faults = g_string_new(NULL);
    g_autoptr(GPtrArray) entries = km_board_entries(board, arena, faults);
    const km_entry *entry = km_entry_find(entries, operands[2]);
    if (entry)
        km_entry_write_predictions(arena, entry, stdout);
    return entry || km_fail(error, "%s has no entry '%s'%s%s", arena->benchmark->title, operands[2],
                            faults->len ? "\n" : "", faults->str);
}

typedef struct {
    const char *name, *operands;
    unsigned operand_count;
    bool needs_file; /* or else the first operand may be NULL */
    bool (*run)(const km_board *board, char **operands, GError **error);
} action;

static const action *const actions[] = {
    &(const action){"list", "", 0, true, list},
    &(const action){"define", "FILE NAME[-vN]", 2, true, define},
    &(const action){"export", "[FILE] NAME -o DIR", 2, false, export},
    &(const action){"predictions", "[FILE] NAME ENTRY", 3, false, print_predictions},
    NULL,
};

static bool run(char **operands, GError **error) {
    const action *wanted =
        *operands ? km_named_find(actions, "action", *operands++, error) : *actions;
    if (!wanted)
        return false;
    unsigned count = g_strv_length(operands);
    bool lacks_file = !wanted->needs_file && count + 1 == wanted->operand_count;
    if (count != wanted->operand_count && !lacks_file)
        return km_fail_usage(error, "usage: kernelmill benchmark %s %s", wanted->name,
                             wanted->operands);
    g_autoptr(km_board) board = km_board_open(km_board_given.folder, error);
    char *padded[] = {NULL, lacks_file ? operands[0] : NULL, lacks_file ? operands[1] : NULL};
    return board && wanted->run(board, lacks_file ? padded : operands, error);
}

const km_command km_benchmark_command = {
    .name = "benchmark",
    .operands = "[list|define|export|predictions ...]",
    .summary = "List, define or export the leaderboard's benchmarks",
    .details = "Actions:\n"
               "  list                            the default\n"
               "  define FILE NAME[-vN]           pin a question, the data's hash and a split\n"
               "  export [FILE] NAME -o DIR       write each fold's files, for training elsewhere\n"
               "  predictions [FILE] NAME ENTRY   print an entry's predictions as CSV",
    .options = options,
    .most_operands = 4,
    .run = run,
};
