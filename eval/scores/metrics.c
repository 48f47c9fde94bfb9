#include "eval/scores/metrics.h"

const char *const km_metric_names[] = {
    "accuracy",     "precision",         "recall",       "f1", "mcc", "regret",
    "mean_speedup", "geometric_speedup", "oracle_share", NULL};

const double km_tolerances[KM_TOLERANCE_COUNT] = {0.01, 0.02, 0.05, 0.1};

double km_task_charge(const km_task *task, size_t sample, size_t choice) {
    const km_cell *row = km_task_row(task, sample);
    double least = row[task->samples[sample].best].cost.value;
    return row[choice].cost.value < least ? least : row[choice].cost.value;
}

size_t km_tally_size(const km_task *task) {
    return km_tally_part(task->choice_count, KM_HITS);
}

static void count_pick(double *tally, size_t pick, size_t truth, double times) {
    tally[km_tally_part(pick, KM_HITS)] += pick == truth ? times : 0;
    tally[km_tally_part(pick, KM_PICKED)] += times;
    tally[km_tally_part(truth, KM_TRUTHS)] += times;
}

static void tally_nodes(const km_example *example, const size_t *picks, double *tally) {
    size_t times[KM_NODE_CHOICES][KM_NODE_CHOICES] = {0};
    for (size_t node = 0; node < example->node_count; node++)
        times[picks[node]][example->positive[node]]++;
    for (size_t pick = 0; pick < KM_NODE_CHOICES; pick++)
        for (size_t truth = 0; truth < KM_NODE_CHOICES; truth++)
            count_pick(tally, pick, truth, (double)times[pick][truth]);
    tally[KM_TALLY_RIGHT] += !times[0][1] && !times[1][0];
}

void km_tally_add(const km_task *task, size_t sample, const size_t *picks, const size_t *baseline,
                  double *tally) {
    tally[KM_TALLY_CASES]++;
    if (km_task_labels_nodes(task)) {
        tally_nodes(task->samples[sample].example, picks + km_task_first_pick(task, sample), tally);
        return;
    }
    size_t best = task->samples[sample].best, pick = picks[sample];
    bool right = km_task_is_right(task, sample, pick);
    double cost = km_task_charge(task, sample, pick), least = km_task_charge(task, sample, best);
    double fixed = km_task_charge(task, sample, baseline[sample]);
    tally[KM_TALLY_RIGHT] += right;
    tally[KM_TALLY_LOG_REGRET] += log(cost / least);
    tally[KM_TALLY_SPEEDUP] += fixed / cost;
    tally[KM_TALLY_LOG_SPEEDUP] += log(fixed / cost);
    tally[KM_TALLY_LOG_ORACLE] += log(fixed / least);
    count_pick(tally, pick, right ? pick : best, 1);
}

static void add_class_means(const km_task *task, const double *tally, double *metrics) {
    double precision = 0, recall = 0, f1 = 0, classes = 0;
    for (size_t c = km_task_labels_nodes(task); c < task->choice_count; c++) {
        const double *counts = tally + km_tally_part(c, KM_HITS);
        classes += counts[KM_PICKED] + counts[KM_TRUTHS] > 0;
        if (counts[KM_HITS] == 0)
            continue;
        precision += counts[KM_HITS] / counts[KM_PICKED];
        recall += counts[KM_HITS] / counts[KM_TRUTHS];
        f1 += 2 * counts[KM_HITS] / (counts[KM_PICKED] + counts[KM_TRUTHS]);
    }
    metrics[KM_METRIC_PRECISION] = precision / classes;
    metrics[KM_METRIC_RECALL] = recall / classes;
    metrics[KM_METRIC_F1] = f1 / classes;
}

/* Gorodkin's for any number of classes, and 0 where either side has only one. */
static double correlation(const km_task *task, const double *tally) {
    double picks = 0, hits = 0, agreement = 0, picked_squares = 0, true_squares = 0;
    for (size_t c = 0; c < task->choice_count; c++) {
        const double *counts = tally + km_tally_part(c, KM_HITS);
        picks += counts[KM_PICKED];
        hits += counts[KM_HITS];
        agreement += counts[KM_PICKED] * counts[KM_TRUTHS];
        picked_squares += counts[KM_PICKED] * counts[KM_PICKED];
        true_squares += counts[KM_TRUTHS] * counts[KM_TRUTHS];
    }
    double scale = sqrt((picks * picks - picked_squares) * (picks * picks - true_squares));
    return scale > 0 ? (picks * hits - agreement) / scale : 0;
}

void km_tally_metrics(const km_task *task, const double *tally, double metrics[KM_METRIC_COUNT]) {
    double oracle = tally[KM_TALLY_LOG_ORACLE];
    double costed = km_task_labels_nodes(task) ? NAN : tally[KM_TALLY_CASES];
    metrics[KM_METRIC_ACCURACY] = tally[KM_TALLY_RIGHT] / tally[KM_TALLY_CASES];
    metrics[KM_METRIC_REGRET] = expm1(tally[KM_TALLY_LOG_REGRET] / costed);
    metrics[KM_METRIC_MEAN_SPEEDUP] = tally[KM_TALLY_SPEEDUP] / costed;
    metrics[KM_METRIC_GEOMETRIC_SPEEDUP] = exp(tally[KM_TALLY_LOG_SPEEDUP] / costed);
    metrics[KM_METRIC_ORACLE_SHARE] = oracle > 0 ? tally[KM_TALLY_LOG_SPEEDUP] / oracle : NAN;
    metrics[KM_METRIC_MCC] = correlation(task, tally);
    add_class_means(task, tally, metrics);
}

static void score_choice(const km_task *task, size_t sample, size_t pick, km_scores *scores) {
    bool right = km_task_is_right(task, sample, pick), decided = !km_task_is_tied(task, sample);
    scores->decided += decided;
    scores->decided_correct += decided && right;
    const km_cell *row = km_task_row(task, sample);
    bool finished = isfinite(row[pick].cost.high);
    double excess = row[pick].cost.value / row[task->samples[sample].best].cost.value - 1;
    scores->timeouts += !finished;
    for (size_t t = 0; t < KM_TOLERANCE_COUNT; t++)
        scores->within[t] += finished && (right || excess <= km_tolerances[t]);
}

km_scores km_score(const km_task *task, const size_t *picks, const size_t *baseline) {
    km_scores scores = {0};
    g_autofree double *tally = g_new0(double, km_tally_size(task));
    for (size_t i = 0; i < task->sample_count; i++) {
        if (!km_task_labels_nodes(task))
            score_choice(task, i, picks[i], &scores);
        km_tally_add(task, i, picks, baseline, tally);
    }
    double metrics[KM_METRIC_COUNT];
    km_tally_metrics(task, tally, metrics);
    scores.correct = (size_t)tally[KM_TALLY_RIGHT];
    scores.regret = metrics[KM_METRIC_REGRET];
    scores.mean_speedup = metrics[KM_METRIC_MEAN_SPEEDUP];
    scores.geometric_speedup = metrics[KM_METRIC_GEOMETRIC_SPEEDUP];
    scores.precision = metrics[KM_METRIC_PRECISION];
    scores.recall = metrics[KM_METRIC_RECALL];
    scores.f1 = metrics[KM_METRIC_F1];
    scores.mcc = metrics[KM_METRIC_MCC];
    scores.oracle_share = metrics[KM_METRIC_ORACLE_SHARE];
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
    if (km_task_labels_nodes(task))
        right[1] = INFINITY;
    *choice = 0;
    for (size_t c = 1; c < task->choice_count; c++)
        *choice = right[c] > right[*choice] ? c : *choice;
    size_t *picks = g_new(size_t, km_task_pick_count(task));
    for (size_t i = 0, next = 0; i < task->sample_count; i++)
        for (size_t pick = km_task_pick(task, i, right); next < km_task_first_pick(task, i + 1);)
            picks[next++] = pick;
    return picks;
}

size_t *km_picks_baseline(const km_task *task, size_t *choice) {
    size_t *picks = km_picks_best_fixed(task, choice);
    for (size_t c = 0; task->baseline && c < task->choice_count; c++)
        *choice = g_str_equal(task->choice_names[c], task->baseline) ? c : *choice;
    for (size_t i = 0; task->baseline && i < task->sample_count; i++)
        picks[i] = km_cell_is_legal(&km_task_row(task, i)[*choice]) ? *choice : picks[i];
    return picks;
}
