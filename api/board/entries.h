/* The ways onto the board: defining a benchmark, running models on it, and submitting predictions
 * that were made elsewhere. */
#ifndef KM_API_BOARD_ENTRIES_H
#define KM_API_BOARD_ENTRIES_H

#include "api/board/board.h"
#include "eval/outside/outside.h"

typedef struct {
    const char *title, *description;
    km_metric ranked_by;
    km_evaluate_request request; /* its dataset, question, platform, split and seed */
} km_definition;

/* Writes the benchmark, and the code-blind control's entry. An existing one is never changed. */
bool km_board_define(const km_board *board, const km_definition *definition, GError **error);

/* Refuses the names of built-in models, which stand for those models alone. */
bool km_check_own_name(const char *name, GError **error);

/* Models on a benchmark's folds. */
typedef struct {
    km_arena *arena;
    const km_candidate *const *candidates; /* ends with NULL */
    const km_outside *outside;             /* whose candidate is the only one; may be NULL */
    uint32_t first_seed, seed_count;
    const char *curve; /* shares of the training kernels, such as "10%,30%"; may be NULL */
    const km_progress *progress;
    GArray *asked; /* starts as NULL */
} km_contest;

void km_contest_clear(km_contest *contest);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(km_contest, km_contest_clear)

/* Adds the contest's requests to a study; `contest` is a km_contest. */
bool km_contest_fill(km_study *study, void *contest, GError **error);

/* After the study has run: a km_entry for each candidate that has all its folds. */
GPtrArray *km_contest_entries(const km_contest *contest);

/* A self-reported entry. `paths` ends with NULL. */
km_entry *km_entry_from_predictions(const km_arena *arena, json_t *manifest,
                                    const char *const *paths, const km_progress *progress,
                                    GError **error);

/* The reverse, as CSV. */
void km_entry_write_predictions(const km_arena *arena, const km_entry *entry, FILE *stream);

/* Writes each fold's files with the cases' own ids, and a manifest to fill in, to a new folder. */
bool km_arena_export(km_arena *arena, const char *inputs, const char *folder,
                     const km_progress *progress, GError **error);

#endif
