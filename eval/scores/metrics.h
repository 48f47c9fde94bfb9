/* Scores choices against a task's costs. `picks` are legal, and laid out as task.h says. */
#ifndef KM_EVAL_SCORES_METRICS_H
#define KM_EVAL_SCORES_METRICS_H

#include "eval/task.h"

/* A choice's cost; NaN if it is illegal. A timeout's deadline may lie below the best cost, but it
 * is never credited with less. */
double km_task_charge(const km_task *task, size_t sample, size_t choice);

typedef enum {
    KM_METRIC_ACCURACY, /* the share of the samples whose picks are all right */
    /* These three are means over the choices that are ever true or picked. In a task that labels
     * nodes they are those of the positive nodes, and the metrics of cost are NaN. */
    KM_METRIC_PRECISION,
    KM_METRIC_RECALL,
    KM_METRIC_F1,
    KM_METRIC_MCC, /* for all four, a sample's true choice is the pick if that is right, else the
                    * best
                    */
    KM_METRIC_REGRET,
    KM_METRIC_MEAN_SPEEDUP,
    KM_METRIC_GEOMETRIC_SPEEDUP,
    KM_METRIC_ORACLE_SHARE, /* of the logarithm of the oracle's speedup; NaN if it has none */
    KM_METRIC_COUNT
} km_metric;

/* Their keys in JSON. Ends with NULL. */
extern const char *const km_metric_names[];

/* A tally is an array of sums over samples from which every metric follows, so tallies add up.
 * After these come three counts for each choice. */
enum {
    KM_TALLY_CASES,
    KM_TALLY_RIGHT,
    KM_TALLY_LOG_REGRET,
    KM_TALLY_SPEEDUP,
    KM_TALLY_LOG_SPEEDUP,
    KM_TALLY_LOG_ORACLE,
    KM_TALLY_CHOICES
};

size_t km_tally_size(const km_task *task);

/* Speedups are over the picks in `baseline`. */
void km_tally_add(const km_task *task, size_t sample, const size_t *picks, const size_t *baseline,
                  double *tally);

void km_tally_metrics(const km_task *task, const double *tally, double metrics[KM_METRIC_COUNT]);

/* The parts of a tally that count a choice: its right picks, its picks, and where it is true. */
typedef enum { KM_HITS, KM_PICKED, KM_TRUTHS, KM_COUNTS_PER_CHOICE } km_choice_count;

static inline size_t km_tally_part(size_t choice, km_choice_count count) {
    return KM_TALLY_CHOICES + KM_COUNTS_PER_CHOICE * choice + count;
}

enum { KM_TOLERANCE_COUNT = 4 };
extern const double km_tolerances[KM_TOLERANCE_COUNT];

typedef struct {
    size_t correct;
    size_t
        within[KM_TOLERANCE_COUNT];  /* picks that finished, and are right or cost that much more */
    size_t decided, decided_correct; /* of the samples with one right choice */
    size_t timeouts; /* picks charged only their deadline, which flatters regret and speedup */
    double regret;   /* the geometric mean of chosen cost over best cost, minus 1 */
    double mean_speedup, geometric_speedup;
    double precision, recall, f1, mcc, oracle_share;
} km_scores;

/* Speedups are over the picks in `baseline`. */
km_scores km_score(const km_task *task, const size_t *picks, const size_t *baseline);

/* For each choice, on how many samples it is right. */
double *km_times_right(const km_task *task);

/* The choice that is right most often, in hindsight; where it is illegal, the next such. For nodes
 * it is "positive", since the other has an F1 of 0. */
size_t *km_picks_best_fixed(const km_task *task, size_t *choice);

/* What speedups are over: the task's baseline if it has one, and otherwise the same as above. */
size_t *km_picks_baseline(const km_task *task, size_t *choice);

#endif
