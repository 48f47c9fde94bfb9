/* Predictions that are kept for others to score again: a JSON array of a leaderboard's entries,
 * one for each model, preset, use of sizes, split and platform. */
#ifndef KM_EVAL_SCORES_KEPT_H
#define KM_EVAL_SCORES_KEPT_H

#include "eval/board/entry.h"
#include "eval/scores/record.h"

/* Puts an entry in the place of any that was kept for the same run. `facts` go into its manifest.
 */
bool km_kept_put(json_t *kept, const km_setup *setup, const km_candidate *candidate,
                 km_entry_run run, json_t *facts, GError **error);

/* Leaves `entry` NULL if there is none, and fails if it is not sound for the setup's task. */
bool km_kept_get(const json_t *kept, const km_setup *setup, const km_candidate *candidate,
                 km_entry **entry, GError **error);

#endif
