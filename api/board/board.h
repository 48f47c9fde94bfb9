/* The leaderboard: folders of benchmarks with their entries, joined to datasets. */
#ifndef KM_API_BOARD_BOARD_H
#define KM_API_BOARD_BOARD_H

#include "api/evaluate.h"
#include "eval/board/benchmark.h"
#include "eval/board/entry.h"

/* The user's folder lies over the one that came with the program, and takes all that is written. */
typedef struct {
    char *own, *released;
    bool named;            /* whether the user named it */
    GPtrArray *benchmarks; /* km_benchmark, by name and version */
} km_board;

/* NULL stands for datasets/leaderboard in the working folder. It need not exist. */
km_board *km_board_open(const char *folder, GError **error);
void km_board_free(km_board *board);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_board, km_board_free)

/* By NAME-vVERSION, or the latest version of NAME. */
const km_benchmark *km_board_find(const km_board *board, const char *title, GError **error);

/* The path of `given`; or if that is NULL, of a copy of the benchmark's released dataset in the
 * user's cache, where features and folds can be stored. */
char *km_benchmark_file_for(const km_benchmark *benchmark, const char *given, GError **error);

/* A benchmark, with the data that it pins. */
typedef struct {
    const km_benchmark *benchmark;
    km_evidence *evidence;
    char *path; /* the dataset's */
    const km_platform *platform;
    km_task *task;
    km_roster *roster;
    size_t *folds;
    km_split_method method; /* these two are for km_arena_ask */
    km_id_hex machine;
} km_arena;

/* Refuses a dataset with other data. */
km_arena *km_arena_open(const km_benchmark *benchmark, const char *path, GError **error);

void km_arena_free(km_arena *arena);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_arena, km_arena_free)

/* Gives a request the benchmark's question, platform, folds and seed. */
void km_arena_ask(km_arena *arena, km_evaluate_request *request);

/* Every valid km_entry. `faults` gets a line for each of the others. */
GPtrArray *km_board_entries(const km_board *board, const km_arena *arena, GString *faults);

/* Refuses a name that is not valid, that is taken unless `replace` allows that, or that cannot be
 * written. */
bool km_board_check_name(const km_board *board, const km_benchmark *benchmark, const char *name,
                         bool replace, GError **error);

/* Adds the benchmark's title and hashes to the entry's manifest, and writes the entry. */
bool km_board_store(const km_board *board, const km_benchmark *benchmark, const km_roster *roster,
                    const km_entry *entry, const km_progress *progress, GError **error);

/* The standings of the stored entries, and of `newcomers` (km_entry, or NULL), which replace their
 * namesakes. Only a replay can fail; it takes a while, so newcomers are replayed alone. */
json_t *km_board_standings(const km_board *board, const km_arena *arena, const GPtrArray *newcomers,
                           const km_progress *progress, GString *faults, GError **error);

typedef struct {
    char *const *datasets; /* ends with NULL; if empty, those released with the benchmarks */
    const char *benchmark; /* NULL for all */
    const km_progress *progress;
} km_board_query;

/* An array with the standings of each benchmark whose data is at hand. One that is replayed has
 * to be named. */
json_t *km_board_survey(const km_board *board, const km_board_query *query, GString *faults,
                        GError **error);

#endif
