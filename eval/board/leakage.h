/* What a split's test cases share with the cases that train their models. */
#ifndef KM_EVAL_BOARD_LEAKAGE_H
#define KM_EVAL_BOARD_LEAKAGE_H

#include "base/json.h"
#include "eval/splits/split.h"

/* An object with the counts that docs/leaderboard.md lists under the audit. */
json_t *km_leakage(const km_task *task, const km_split *split);

#endif
