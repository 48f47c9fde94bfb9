/* Scores entries from their picks, and ranks them. */
#ifndef KM_EVAL_BOARD_STANDINGS_H
#define KM_EVAL_BOARD_STANDINGS_H

#include "eval/board/entry.h"
#include "eval/scores/metrics.h"

/* The object that docs/leaderboard.md describes, but for its title. `entries` holds km_entry. */
json_t *km_standings(const km_task *task, const GPtrArray *entries, km_metric ranked_by);

/* An object with each metric of one set of picks, and its interval. */
json_t *km_standing_of(const km_task *task, const size_t *picks);

#endif
