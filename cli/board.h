/* What the commands of the leaderboard share. */
#ifndef KM_CLI_BOARD_H
#define KM_CLI_BOARD_H

#include "api/board/entries.h"
#include "cli/study.h"

typedef struct {
    char *folder, *benchmark, *command, *inputs, *name, *seeds, *split, *folds;
    char **allowed;
    gboolean unconfined, submit, replace, stored_only;
} km_board_options;

extern km_board_options km_board_given;

/* clang-format off */
#define KM_BOARD_OPTION \
    {"board", 0, 0, G_OPTION_ARG_FILENAME, &km_board_given.folder, \
     "The leaderboard's folder (default: datasets/leaderboard)", "DIR"}

#define KM_REPLACE_OPTION \
    {"replace", 0, 0, G_OPTION_ARG_NONE, &km_board_given.replace, \
     "Replace an entry of the same name", NULL}

#define KM_INPUTS_OPTION \
    {"inputs", 0, 0, G_OPTION_ARG_STRING, &km_board_given.inputs, \
     "An outside model's: features (default), tokens, graph, any representation, or none", \
     "REPRESENTATION[,..]"}

#define KM_SPLIT_OPTIONS(split_help) \
    {"split", 0, 0, G_OPTION_ARG_STRING, &km_board_given.split, split_help, "SPLIT"}, \
    {"folds", 0, 0, G_OPTION_ARG_FILENAME, &km_board_given.folds, \
     "Your own split: a CSV file with the columns id and fold", "CSV"}

#define KM_CONTEST_OPTIONS \
    {"command", 0, 0, G_OPTION_ARG_FILENAME, &km_board_given.command, \
     "Run this shell command as the model, confined, once for each fold", "PROGRAM"}, \
    KM_INPUTS_OPTION, \
    {"allow", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &km_board_given.allowed, \
     "Let it read this file or folder, which is declared as outside data", "PATH"}, \
    {"unconfined", 0, 0, G_OPTION_ARG_NONE, &km_board_given.unconfined, \
     "Run it unconfined; it then counts as self-reported", NULL}, \
    {"name", 0, 0, G_OPTION_ARG_STRING, &km_board_given.name, \
     "What to call it (default: after its script)", "NAME"}, \
    {"benchmark", 0, 0, G_OPTION_ARG_STRING, &km_board_given.benchmark, \
     "Take a benchmark's question and folds, and show its leaderboard", "BENCHMARK"}, \
    {"seeds", 0, 0, G_OPTION_ARG_STRING, &km_board_given.seeds, \
     "On a benchmark: run N seeds, from --seed on (default: 1)", "N"}, \
    {"submit", 0, 0, G_OPTION_ARG_NONE, &km_board_given.submit, \
     "On a benchmark: write an entry for each model", NULL}, \
    KM_REPLACE_OPTION, \
    {"stored-only", 0, 0, G_OPTION_ARG_NONE, &km_board_given.stored_only, \
     "On a benchmark: train nothing, and take only models whose folds are stored", NULL}, \
    KM_BOARD_OPTION
/* clang-format on */

/* Sets the request's split from --split or --folds, if either was given. The folds go to `own`. */
bool km_read_split(km_evaluate_request *request, km_split_method *own, GError **error);

/* Refuses what a benchmark decides itself, if it was given. */
bool km_refuse_question(GError **error);

/* The benchmark that --benchmark names, which must fix the question alone. It lies on `board`. */
const km_benchmark *km_read_benchmark(km_board **board, GError **error);

/* The task of the benchmark that was given, or else the request's. */
const km_axis *km_read_axis(const km_evaluate_request *request, GError **error);

/* What an outside model gets of the code; NULL for the default. */
bool km_read_inputs(const km_axis *axis, const char **inputs, GError **error);

/* Checks the options of KM_CONTEST_OPTIONS. `outside` gets NULL unless there is a --command. */
bool km_read_outside(const char *dataset, const km_axis *axis, km_outside **outside,
                     GError **error);

/* Runs the request's candidates on the benchmark that was given, and prints its standings. */
bool km_run_contest(km_study_command command, const km_evaluate_request *request,
                    const km_outside *outside, bool as_json, GError **error);

/* Prints one benchmark's standings with the newcomers (km_entry), and notes refused entries. With
 * `store`, it first writes the newcomers. One that fails its replay is an error. */
bool km_enter_standings(const km_board *board, const km_arena *arena, const GPtrArray *newcomers,
                        bool store, bool as_json, GError **error);

#endif
