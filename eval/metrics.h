/* Scores choices against a task's costs. `picks` holds one legal choice for each sample. */
#ifndef KM_EVAL_METRICS_H
#define KM_EVAL_METRICS_H

#include "eval/task.h"

typedef struct {
    size_t correct;
    size_t decided, decided_correct; /* of the samples with one right choice */
    size_t timeouts; /* picks charged only their deadline, which flatters regret and speedup */
    double regret;   /* the geometric mean of chosen cost over best cost, minus 1 */
    double mean_speedup, geometric_speedup;
} km_scores;

/* Speedups are over the picks in `baseline`. */
km_scores km_score(const km_task *task, const size_t *picks, const size_t *baseline);

/* For each choice, on how many samples it is right. */
double *km_times_right(const km_task *task);

/* The choice that is right most often, in hindsight; where it is illegal, the next such. */
size_t *km_picks_best_fixed(const km_task *task, size_t *choice);

#endif
