#include "eval/mill/pricing.h"

#include "eval/scores/metrics.h"
#include "eval/splits/split.h"

enum { INNER_FOLDS = 3 };

/* A choice that training never saw costs this much more than the prices say. */
static const double unseen_penalty = 1e20;

double km_pricing_costs(const km_pricing *pricing, const km_terms *terms, float *costs) {
    double mean = 0;
    for (size_t c = 0; c < pricing->choice_count; c++) {
        costs[c] = (float)log(km_terms_cost(terms, pricing->prices + c * KM_TERM_COUNT, NULL));
        mean += costs[c] / (double)pricing->choice_count;
    }
    for (size_t c = 0; c < pricing->choice_count; c++)
        costs[c] = (float)((costs[c] - mean) * pricing->trust / pricing->unit);
    return mean;
}

static double log_cost(const km_task *task, size_t sample, size_t choice) {
    double cost = km_task_charge(task, sample, choice);
    return isfinite(cost) ? log(MAX(cost, 1e-30)) : NAN;
}

/* Takes the mean of the legal choices from each. */
static void centre(float *costs, const float *legal, size_t count) {
    float sum = 0, members = 0;
    for (size_t c = 0; c < count; c++)
        if (!isnan(legal[c])) {
            sum += costs[c];
            members++;
        }
    for (size_t c = 0; c < count; c++)
        costs[c] -= sum / members;
}

void km_pricing_truth(const km_pricing *pricing, const km_task *task, size_t sample, float *costs) {
    for (size_t c = 0; c < task->choice_count; c++)
        costs[c] = (float)(log_cost(task, sample, c) / pricing->unit);
    centre(costs, costs, task->choice_count);
}

/* Samples of no weight are left out. Its unit and trust are 1. */
static km_pricing fit_prices(const km_pricing_problem *problem) {
    const km_task *task = problem->task;
    km_pricing pricing = {task->choice_count, g_new(double, (task->choice_count * KM_TERM_COUNT)),
                          1, 1};
    g_autofree km_priced *samples = g_new(km_priced, task->sample_count);
    for (size_t c = 0; c < task->choice_count; c++) {
        size_t count = 0;
        for (size_t i = 0; i < task->sample_count; i++) {
            samples[count] =
                (km_priced){&problem->terms[i], log_cost(task, i, c), problem->weights[i],
                            isinf(km_task_row(task, i)[c].cost.high)};
            if (!isnan(samples[count].log_cost) && problem->weights[i] > 0)
                count++;
        }
        double *prices = pricing.prices + c * KM_TERM_COUNT;
        km_terms_fit(samples, count, prices);
        for (size_t t = 0; !count && t < KM_TERM_COUNT; t++)
            prices[t] *= unseen_penalty;
    }
    return pricing;
}

/* Sums over legal cells, of relative log costs as estimated and as measured. */
typedef struct {
    double cells, distance, product, estimated_square, true_square;
} moments;

static void compare(const km_pricing *pricing, const km_pricing_problem *problem, size_t sample,
                    moments *sums) {
    size_t choices = pricing->choice_count;
    g_autofree float *costs = g_new(float, 2 * choices);
    float *truth = costs + choices;
    km_pricing_costs(pricing, &problem->terms[sample], costs);
    km_pricing_truth(pricing, problem->task, sample, truth);
    centre(costs, truth, choices);
    for (size_t c = 0; c < choices; c++)
        if (!isnan(truth[c])) {
            sums->cells++;
            sums->distance += fabsf(truth[c]);
            sums->product += (double)truth[c] * costs[c];
            sums->estimated_square += (double)costs[c] * costs[c];
            sums->true_square += (double)truth[c] * truth[c];
        }
}

km_pricing km_pricing_fit(const km_pricing_problem *problem) {
    km_pricing pricing = fit_prices(problem);
    moments sums = {0};
    for (size_t i = 0; i < problem->task->sample_count; i++)
        compare(&pricing, problem, i, &sums);
    pricing.unit = fmax(sums.distance / sums.cells, 1e-3);
    if (sums.estimated_square > 0)
        pricing.trust = CLAMP(sums.product / sums.estimated_square, 0.01, 1);
    return pricing;
}

double km_pricing_skill(const km_pricing_problem *problem, uint32_t seed) {
    const km_task *task = problem->task;
    g_autofree size_t *folds = g_new(size_t, task->sample_count);
    for (size_t i = 0; i < task->sample_count; i++)
        folds[i] = task->samples[i].groups.program;
    if (km_deal_groups(folds, task->sample_count, INNER_FOLDS, seed) < 2)
        return NAN;
    g_autofree double *weights = g_new(double, task->sample_count);
    moments sums = {0};
    for (size_t fold = 0; fold < INNER_FOLDS; fold++) {
        for (size_t i = 0; i < task->sample_count; i++)
            weights[i] = folds[i] == fold ? 0 : problem->weights[i];
        km_pricing pricing = fit_prices(&(km_pricing_problem){task, problem->terms, weights});
        for (size_t i = 0; i < task->sample_count; i++)
            if (folds[i] == fold)
                compare(&pricing, problem, i, &sums);
        g_free(pricing.prices);
    }
    return (2 * sums.product - sums.estimated_square) / sums.true_square;
}
