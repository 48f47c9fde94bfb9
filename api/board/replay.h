/* Benchmarks whose entries are pass sequences. No cost is taken on trust: each sequence is built,
 * run and checked here. */
#ifndef KM_API_BOARD_REPLAY_H
#define KM_API_BOARD_REPLAY_H

#include "api/board/board.h"

/* Like km_standings, on the costs of a replay of all the entries (km_entry). One whose sequence
 * fails is left out, and gets a line in `faults`. */
json_t *km_replay_standings(const km_arena *arena, const GPtrArray *entries,
                            const km_progress *progress, GString *faults, GError **error);

/* Writes each case's program under FOLDER/programs, and lists them in FOLDER/programs.csv. */
bool km_replay_export(const km_arena *arena, const char *folder, GError **error);

#endif
