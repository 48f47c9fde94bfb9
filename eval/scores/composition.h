/* What a task holds, suite by suite. */
#ifndef KM_EVAL_SCORES_COMPOSITION_H
#define KM_EVAL_SCORES_COMPOSITION_H

#include "base/json.h"
#include "eval/scores/published.h"
#include "eval/task.h"

/* An object for each suite, the published ones first, as docs/reproduce.md describes. Wins are
 * counted in each task, and the rest in the first. */
json_t *km_composition(const km_task *const *tasks, size_t count,
                       const km_published_suite *published);

#endif
