#include "cli/board.h"
#include "cli/command.h"
#include "formats/text/json_file.h"

static gboolean as_json, trial;

static const GOptionEntry options[] = {
    {"dry-run", 0, 0, G_OPTION_ARG_NONE, &trial, "Score and rank it, but write no entry", NULL},
    KM_REPLACE_OPTION,
    KM_BOARD_OPTION,
    {"json", 0, 0, G_OPTION_ARG_NONE, &as_json, "Print the standings as an object", NULL},
    G_OPTION_ENTRY_NULL,
};

static const km_benchmark *check_manifest(const km_board *board, const json_t *manifest,
                                          GError **error) {
    const char *name = km_json_get_text(manifest, "name");
    if (!km_manifest_check(manifest, error) || !km_check_own_name(name, error))
        return NULL;
    const km_benchmark *benchmark =
        km_board_find(board, km_json_get_text(manifest, "benchmark"), error);
    return benchmark && (trial ||
                         km_board_check_name(board, benchmark, name, km_board_given.replace, error))
               ? benchmark
               : NULL;
}

static bool run(char **operands, GError **error) {
    bool has_file = !g_regex_match_simple("\\.json$", *operands, G_REGEX_CASELESS | G_REGEX_RAW, 0);
    const char *file = has_file ? *operands++ : NULL;
    if (!operands[1])
        return km_fail_usage(error, "name a MANIFEST that ends in .json, and then the predictions");
    g_autoptr(km_board) board = km_board_open(km_board_given.folder, error);
    g_autoptr(json_t) manifest = board ? km_json_read_file(*operands, error) : NULL;
    if (!manifest)
        return false;
    const km_benchmark *benchmark = check_manifest(board, manifest, error);
    if (!benchmark)
        g_prefix_error(error, "%s: ", *operands);
    g_autofree char *path = benchmark ? km_benchmark_file_for(benchmark, file, error) : NULL;
    g_autoptr(km_arena) arena = path ? km_arena_open(benchmark, path, error) : NULL;
    g_autoptr(km_entry) entry =
        arena ? km_entry_from_predictions(arena, manifest, (const char *const *)operands + 1,
                                          &km_terminal, error)
              : NULL;
    if (!entry)
        return false;
    g_autoptr(GPtrArray) newcomers = g_ptr_array_new();
    g_ptr_array_add(newcomers, entry);
    return km_enter_standings(board, arena, newcomers, !trial, as_json, error);
}

const km_command km_submit_command = {
    .name = "submit",
    .operands = "[FILE] MANIFEST PREDICTIONS...",
    .summary = "Score predictions that were made elsewhere, and put them on the leaderboard",
    .details =
        "MANIFEST is JSON with a name, a benchmark, its dataset_hash and the seeds; 'kernelmill\n"
        "benchmark export' writes one to fill in. PREDICTIONS are CSV files with the columns id\n"
        "and choice, and seed if there are several. The entry is marked as self-reported. On a\n"
        "benchmark of passes, a column sequence stands for choice, and is built, run and checked.",
    .options = options,
    .least_operands = 2,
    .most_operands = G_MAXUINT,
    .run = run,
};
