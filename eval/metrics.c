#include "eval/metrics.h"

/* A timeout's deadline may lie below the best time, but it is never credited with less. */
static double charged(const km_task *task, size_t sample, size_t choice) {
    const km_cell *row = km_task_row(task, sample);
    return fmax(row[choice].cost.value, row[task->samples[sample].best].cost.value);
}

km_scores km_score(const km_task *task, const size_t *picks, const size_t *baseline) {
    km_scores scores = {0};
    double log_regret = 0, log_speedup = 0, speedup = 0;
    for (size_t i = 0; i < task->sample_count; i++) {
        bool right = km_task_is_right(task, i, picks[i]), decided = !km_task_is_tied(task, i);
        scores.correct += right;
        scores.decided += decided;
        scores.decided_correct += decided && right;
        scores.timeouts += isinf(km_task_row(task, i)[picks[i]].cost.high) != 0;
        double cost = charged(task, i, picks[i]), gain = charged(task, i, baseline[i]) / cost;
        log_regret += log(cost / charged(task, i, task->samples[i].best));
        log_speedup += log(gain);
        speedup += gain;
    }
    double count = (double)task->sample_count;
    scores.regret = expm1(log_regret / count);
    scores.mean_speedup = speedup / count;
    scores.geometric_speedup = exp(log_speedup / count);
    return scores;
}

double *km_times_right(const km_task *task) {
    double *right = g_new0(double, task->choice_count);
    for (size_t i = 0; i < task->sample_count; i++)
        for (size_t c = 0; c < task->choice_count; c++)
            right[c] += km_task_is_right(task, i, c);
    return right;
}

size_t *km_picks_best_fixed(const km_task *task, size_t *choice) {
    g_autofree double *right = km_times_right(task);
    *choice = 0;
    for (size_t c = 1; c < task->choice_count; c++)
        *choice = right[c] > right[*choice] ? c : *choice;
    size_t *picks = g_new(size_t, task->sample_count);
    for (size_t i = 0; i < task->sample_count; i++)
        picks[i] = km_task_pick(task, i, right);
    return picks;
}
