/* How sure a score is. Cases of one program are not independent, so intervals resample whole
 * programs, and tests flip the signs of whole programs. The same inputs give the same figures. */
#ifndef KM_EVAL_SCORES_STATISTICS_H
#define KM_EVAL_SCORES_STATISTICS_H

#include "eval/scores/metrics.h"

/* One model's picks under one or more seeds. */
typedef struct {
    const size_t *const *picks;
    size_t count;
} km_runs_of_model;

typedef struct {
    double mean;      /* over the seeds */
    double spread;    /* their standard deviation; NaN for one seed */
    double low, high; /* the mean's 95% interval; NaN for one program */
} km_estimate;

/* Fills an estimate for each km_metric. Speedups are over the picks in `baseline`, or over
 * those of km_picks_baseline if that is NULL. */
void km_estimate_metrics(const km_task *task, km_runs_of_model runs, const size_t *baseline,
                         km_estimate estimates[KM_METRIC_COUNT]);

/* A square matrix of two-sided p-values, for each pair of models being equal in accuracy, in
 * regret, or in the F1 of positive nodes. */
double *km_paired_tests(const km_task *task, const km_runs_of_model *models, size_t count,
                        km_metric metric);

#endif
