#include "cli/board.h"

#include "base/named.h"
#include "cli/command.h"
#include "cli/grid.h"
#include "formats/files.h"
#include "reports/standings.h"

#include <string.h>

km_board_options km_board_given;

bool km_read_split(km_evaluate_request *request, km_split_method *own, GError **error) {
    const km_board_options *given = &km_board_given;
    *own = km_given_split;
    if (given->split && given->folds)
        return km_fail_usage(error, "give either --split or --folds");
    if (given->split)
        return (request->split = km_named_find(km_split_methods, "split", given->split, error));
    if (!given->folds)
        return true;
    request->split = own;
    return (own->given = km_folds_read(given->folds, error));
}

bool km_refuse_question(GError **error) {
    const km_study_options *given = &km_given;
    return !(given->task || given->objective || given->platform || given->device ||
             given->work_group || given->deadline || given->launches || given->analysis ||
             given->steps || km_board_given.split || km_board_given.folds) ||
           km_fail_usage(error, "a benchmark fixes its own task, objective, platform and split");
}

static bool check_options(GError **error) {
    const km_board_options *given = &km_board_given;
    if (!given->command && (given->inputs || given->allowed || given->unconfined || given->name))
        return km_fail_usage(error, "--inputs, --allow, --unconfined and --name go with --command");
    if (!given->benchmark && (given->seeds || given->submit || given->stored_only || given->folder))
        return km_fail_usage(error,
                             "--seeds, --submit, --stored-only and --board go with --benchmark");
    if (given->replace && !given->submit)
        return km_fail_usage(error, "--replace goes with --submit");
    if (given->command && (km_given.models || km_given.settings || km_given.preset ||
                           km_given.jobs || given->stored_only))
        return km_fail_usage(
            error, "--model, --set, --preset, --jobs and --stored-only are not for --command");
    if (!km_sharding_read(error))
        return false;
    return !(km_sharding.shards || km_sharding.slurm) || !(given->command || given->submit) ||
           km_fail_usage(error, "--command and --submit run in one process, and take no shards");
}

const km_benchmark *km_read_benchmark(km_board **board, GError **error) {
    *board = km_refuse_question(error) ? km_board_open(km_board_given.folder, error) : NULL;
    return *board ? km_board_find(*board, km_board_given.benchmark, error) : NULL;
}

const km_axis *km_read_axis(const km_evaluate_request *request, GError **error) {
    if (!km_board_given.benchmark)
        return request->question.axis;
    g_autoptr(km_board) board = NULL;
    const km_benchmark *benchmark = km_read_benchmark(&board, error);
    return benchmark ? benchmark->question.axis : NULL;
}

bool km_read_inputs(const km_axis *axis, const char **inputs, GError **error) {
    *inputs = km_board_given.inputs;
    if (!axis->labels_nodes)
        return true;
    *inputs = "graph";
    return !km_board_given.inputs || strcmp(km_board_given.inputs, *inputs) == 0 ||
           km_fail_usage(error, "the only input of the %s task is its graph", axis->name);
}

bool km_read_outside(const char *dataset, const km_axis *axis, km_outside **outside,
                     GError **error) {
    const km_board_options *given = &km_board_given;
    *outside = NULL;
    if (!check_options(error))
        return false;
    if (!given->command)
        return true;
    km_outside_request request = {{given->command, dataset, given->allowed},
                                  given->name,
                                  NULL,
                                  given->unconfined,
                                  &km_terminal};
    if (!km_read_inputs(axis, &request.inputs, error))
        return false;
    *outside = km_outside_new(&request, &(km_config){.without_sizes = km_given.no_sizes}, error);
    return *outside && km_check_own_name((*outside)->model.name, error);
}

bool km_enter_standings(const km_board *board, const km_arena *arena, const GPtrArray *newcomers,
                        bool store, bool as_json, GError **error) {
    g_autoptr(GString) faults = g_string_new(NULL);
    g_autoptr(json_t) standings =
        km_board_standings(board, arena, newcomers, &km_terminal, faults, error);
    if (!standings)
        return false;
    if (arena->task->replayed && faults->len)
        return km_fail(error, "%s", faults->str);
    for (guint i = 0; store && i < newcomers->len; i++)
        if (!km_board_store(board, arena->benchmark, arena->roster, newcomers->pdata[i],
                            &km_terminal, error))
            return false;
    if (faults->len)
        km_progress_note(&km_terminal, "%s", faults->str);
    if (as_json)
        km_print_json(g_steal_pointer(&standings));
    else
        km_print_table(km_standings_table(standings, true), &km_text_medium);
    return true;
}

static bool read_contest(km_contest *contest, const km_board *board, GError **error) {
    enum { MOST_SEEDS = 100 };
    guint64 count = 1;
    if (km_board_given.seeds &&
        !g_ascii_string_to_unsigned(km_board_given.seeds, 10, 1, MOST_SEEDS, &count, NULL))
        return km_fail_usage(error, "--seeds takes a number from 1 to %d", MOST_SEEDS);
    contest->seed_count = (uint32_t)count;
    for (const km_candidate *const *each = contest->candidates; km_board_given.submit && *each;
         each++) {
        g_autofree char *name = km_candidate_label(*each);
        if (!km_board_check_name(board, contest->arena->benchmark, name, km_board_given.replace,
                                 error))
            return false;
    }
    return true;
}

/* A released file must keep the checksum on its card. */
static bool is_released(const km_benchmark *benchmark, const char *path) {
    g_autofree char *released = km_benchmark_dataset(benchmark);
    g_autofree char *first = released ? km_resolve_links(released) : NULL,
                    *second = km_resolve_links(path);
    return g_strcmp0(first, second) == 0;
}

static bool conclude(const km_board *board, const km_contest *contest, bool as_json,
                     GError **error) {
    const km_arena *arena = contest->arena;
    g_autoptr(GPtrArray) entries = km_contest_entries(contest);
    if (km_sharding.shard)
        return true;
    if (!entries->len)
        return km_fail(error, "none of these models has all its folds stored");
    if (!km_enter_standings(board, arena, entries, km_board_given.submit, as_json, error))
        return false;
    if (!km_board_given.submit)
        km_progress_note(&km_terminal, "no entry was written; --submit does that");
    return true;
}

bool km_run_contest(km_study_command command, const km_evaluate_request *request,
                    const km_outside *outside, bool as_json, GError **error) {
    const km_scope *scope = &request->scope;
    if (scope->test_suites || scope->train_suites || scope->thinned_suites)
        return km_fail_usage(error, "a benchmark takes every suite");
    g_autoptr(km_board) board = NULL;
    const km_benchmark *benchmark = km_read_benchmark(&board, error);
    g_autoptr(km_arena) arena = benchmark ? km_arena_open(benchmark, request->path, error) : NULL;
    if (!arena)
        return false;
    g_auto(km_contest) contest = {.arena = arena,
                                  .candidates = request->candidates,
                                  .outside = outside,
                                  .first_seed = km_given.seed ? request->seed : benchmark->seed,
                                  .curve = scope->train_kernels,
                                  .progress = &km_terminal};
    command.fill = km_contest_fill;
    command.data = &contest;
    command.stored_only = km_board_given.stored_only;
    command.read_only = is_released(benchmark, request->path);
    g_autoptr(km_study) study =
        read_contest(&contest, board, error) ? km_run_study(&command, error) : NULL;
    return study && conclude(board, &contest, as_json, error);
}
