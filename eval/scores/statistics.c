#include "eval/scores/statistics.h"

#include "base/compare.h"

#include <stdlib.h>

/* Past MOST_BLOCKS, programs are pooled at random into that many blocks, which are as independent
 * as programs are. Up to MOST_EXACT blocks, a test tries every pattern of signs. */
enum { MOST_BLOCKS = 1000, RESAMPLES = 2000, FLIPS = 9999, MOST_EXACT = 13, SEED = 204 };

/* Past this many seeds, their tallies are pooled for resampling, which bounds its cost. */
enum { MOST_SEED_POOLS = 10 };

/* Rows are padded to this many values, so that adding them takes vector instructions. */
enum { LANES = 4 };

typedef struct {
    size_t count;
    size_t *of; /* each sample's */
} blocks;

static void clear_blocks(blocks *pooled) {
    g_free(pooled->of);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(blocks, clear_blocks)

static int lower_id_first(const void *a, const void *b) {
    return km_compare_ids(&(*(const km_sample *const *)a)->case_id,
                          &(*(const km_sample *const *)b)->case_id);
}

/* Programs go in the order of their lowest case ids, which the order of the rows cannot change. */
static blocks find_blocks(const km_task *task) {
    size_t numbers = 0;
    for (size_t i = 0; i < task->sample_count; i++)
        numbers = MAX(numbers, task->samples[i].groups.program + 1);
    g_autofree const km_sample **lowest = g_new0(const km_sample *, numbers);
    for (const km_sample *sample = task->samples; sample < task->samples + task->sample_count;
         sample++) {
        const km_sample **held = &lowest[sample->groups.program];
        *held = !*held || lower_id_first(&sample, held) < 0 ? sample : *held;
    }
    size_t programs = 0;
    for (size_t number = 0; number < numbers; number++)
        if (lowest[number])
            lowest[programs++] = lowest[number];
    qsort(lowest, programs, sizeof *lowest, lower_id_first);
    g_autofree size_t *block_of = g_new(size_t, numbers);
    for (size_t place = 0; place < programs; place++)
        block_of[lowest[place]->groups.program] = place % MOST_BLOCKS;
    blocks pooled = {MIN(programs, MOST_BLOCKS), g_new(size_t, task->sample_count)};
    for (size_t i = 0; i < task->sample_count; i++)
        pooled.of[i] = block_of[task->samples[i].groups.program];
    return pooled;
}

static size_t padded(size_t width) {
    return (width + LANES - 1) / LANES * LANES;
}

static void weigh_rows(const double *restrict rows, size_t width, const double *weights,
                       size_t count, double *restrict sum) {
    memset(sum, 0, width * sizeof *sum);
    for (size_t row = 0; row < count; row++) {
        double weight = weights[row];
        for (size_t i = 0; i < width; i += LANES)
            for (size_t lane = 0; lane < LANES; lane++)
                sum[i + lane] += weight * rows[row * width + i + lane];
    }
}

/* A row for each block, which holds a tally for each pool of seeds. */
typedef struct {
    const km_task *task;
    size_t seeds, width;
    double *rows;
} tallies;

/* `totals` gets each seed's tally over all blocks; it may be NULL. */
static tallies tally_blocks(const km_task *task, const blocks *pooled, km_runs_of_model runs,
                            const size_t *baseline, double *totals) {
    size_t size = km_tally_size(task), pools = MIN(runs.count, MOST_SEED_POOLS),
           width = padded(size * pools);
    double *rows = g_malloc0_n(pooled->count, width * sizeof *rows);
    g_autofree double *own = g_malloc_n(pooled->count, size * sizeof *own);
    for (size_t seed = 0; seed < runs.count; seed++) {
        memset(own, 0, pooled->count * size * sizeof *own);
        for (size_t i = 0; i < task->sample_count; i++)
            km_tally_add(task, i, runs.picks[seed], baseline, own + pooled->of[i] * size);
        for (size_t block = 0; block < pooled->count; block++) {
            for (size_t part = 0; part < size; part++) {
                rows[block * width + seed % pools * size + part] += own[block * size + part];
                if (totals)
                    totals[seed * size + part] += own[block * size + part];
            }
        }
    }
    return (tallies){task, pools, width, rows};
}

/* Welford's updates, which give seeds that agree a spread of exactly 0. */
static void summarize_seeds(const tallies *counted, const double *sum, km_estimate *estimates) {
    double means[KM_METRIC_COUNT] = {0}, squares[KM_METRIC_COUNT] = {0}, own[KM_METRIC_COUNT];
    for (size_t seed = 0; seed < counted->seeds; seed++) {
        km_tally_metrics(counted->task, sum + seed * km_tally_size(counted->task), own);
        for (size_t m = 0; m < KM_METRIC_COUNT; m++) {
            double step = own[m] - means[m];
            means[m] += step / (double)(seed + 1);
            squares[m] += step * (own[m] - means[m]);
        }
    }
    for (size_t m = 0; m < KM_METRIC_COUNT; m++) {
        double spread = counted->seeds > 1 ? sqrt(squares[m] / (double)(counted->seeds - 1)) : NAN;
        estimates[m] = (km_estimate){means[m], spread, NAN, NAN};
    }
}

static double quantile(const double *sorted, size_t count, double share) {
    if (!count)
        return NAN;
    double place = share * (double)(count - 1);
    size_t below = (size_t)place, above = MIN(below + 1, count - 1);
    return sorted[below] + (place - (double)below) * (sorted[above] - sorted[below]);
}

static void add_intervals(const tallies *counted, size_t block_count, km_estimate *estimates) {
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    g_autofree double *weights = g_new(double, block_count), *sum = g_new(double, counted->width);
    g_autofree double *drawn = g_new(double, (size_t)RESAMPLES *KM_METRIC_COUNT);
    size_t defined[KM_METRIC_COUNT] = {0};
    for (size_t resample = 0; resample < RESAMPLES; resample++) {
        memset(weights, 0, block_count * sizeof *weights);
        for (size_t i = 0; i < block_count; i++)
            weights[g_rand_int_range(random, 0, (int32_t)block_count)]++;
        weigh_rows(counted->rows, counted->width, weights, block_count, sum);
        km_estimate again[KM_METRIC_COUNT];
        summarize_seeds(counted, sum, again);
        for (size_t m = 0; m < KM_METRIC_COUNT; m++)
            if (!isnan(again[m].mean))
                drawn[m * RESAMPLES + defined[m]++] = again[m].mean;
    }
    for (size_t m = 0; m < KM_METRIC_COUNT; m++) {
        double *values = drawn + m * RESAMPLES;
        qsort(values, defined[m], sizeof *values, km_compare_doubles);
        estimates[m].low = quantile(values, defined[m], 0.025);
        estimates[m].high = quantile(values, defined[m], 0.975);
    }
}

static double *all_ones(size_t count) {
    double *ones = g_new(double, count);
    for (size_t i = 0; i < count; i++)
        ones[i] = 1;
    return ones;
}

void km_estimate_metrics(const km_task *task, km_runs_of_model runs, const size_t *baseline,
                         km_estimate estimates[KM_METRIC_COUNT]) {
    g_auto(blocks) pooled = find_blocks(task);
    size_t fixed_choice;
    g_autofree size_t *fixed = baseline ? NULL : km_picks_baseline(task, &fixed_choice);
    g_autofree double *totals = g_malloc0_n(runs.count, km_tally_size(task) * sizeof *totals);
    tallies counted = tally_blocks(task, &pooled, runs, baseline ? baseline : fixed, totals);
    summarize_seeds(&(tallies){.task = task, .seeds = runs.count}, totals, estimates);

    km_estimate resampled[KM_METRIC_COUNT];
    g_autofree double *ones = all_ones(pooled.count), *sum = g_new(double, counted.width);
    weigh_rows(counted.rows, counted.width, ones, pooled.count, sum);
    summarize_seeds(&counted, sum, resampled);
    if (pooled.count > 1)
        add_intervals(&counted, pooled.count, resampled);
    /* The mean of pools differs a little from that of seeds, in the metrics that are not linear. */
    for (size_t m = 0; m < KM_METRIC_COUNT; m++) {
        double shift = estimates[m].mean - resampled[m].mean;
        estimates[m].low = resampled[m].low + shift;
        estimates[m].high = resampled[m].high + shift;
    }
    g_free(counted.rows);
}

/* What a test sums. F1 is a ratio of two sums; the other metrics rise or fall with one. */
enum { AMOUNT, DIVISOR, SUMS };

static void add_sums(const double *tally, km_metric metric, double weight, double *sums) {
    if (metric == KM_METRIC_F1) {
        sums[AMOUNT] += weight * 2 * tally[km_tally_part(1, KM_HITS)];
        sums[DIVISOR] +=
            weight * (tally[km_tally_part(1, KM_PICKED)] + tally[km_tally_part(1, KM_TRUTHS)]);
    } else {
        sums[AMOUNT] +=
            weight * tally[metric == KM_METRIC_ACCURACY ? KM_TALLY_RIGHT : KM_TALLY_LOG_REGRET];
    }
}

static size_t sums_for(km_metric metric) {
    return metric == KM_METRIC_F1 ? SUMS : 1;
}

/* A row for each block, with each model's sums, as means over seeds. */
static double *sum_blocks(const km_task *task, const blocks *pooled, const km_runs_of_model *models,
                          size_t count, km_metric metric) {
    size_t width = padded(sums_for(metric) * count), size = km_tally_size(task);
    double *rows = g_malloc0_n(pooled->count, width * sizeof *rows);
    for (size_t model = 0; model < count; model++) {
        /* No sum depends on the baseline. */
        tallies counted = tally_blocks(task, pooled, models[model], models[model].picks[0], NULL);
        for (size_t block = 0; block < pooled->count; block++)
            for (size_t seed = 0; seed < counted.seeds; seed++)
                add_sums(counted.rows + block * counted.width + seed * size, metric,
                         1 / (double)models[model].count,
                         rows + block * width + sums_for(metric) * model);
        g_free(counted.rows);
    }
    return rows;
}

/* How far apart two models are, once they have swapped the blocks whose signs are flipped. */
static double gap(const double *seen, const double *flipped, size_t a, size_t b, km_metric metric) {
    if (metric != KM_METRIC_F1)
        return fabs(flipped[a] - flipped[b]);
    double first[SUMS], second[SUMS];
    for (size_t i = 0; i < SUMS; i++) {
        double both = seen[SUMS * a + i] + seen[SUMS * b + i];
        double apart = flipped[SUMS * a + i] - flipped[SUMS * b + i];
        first[i] = both + apart;
        second[i] = both - apart;
    }
    return fabs(first[AMOUNT] / fmax(first[DIVISOR], 1) -
                second[AMOUNT] / fmax(second[DIVISOR], 1));
}

/* Pattern 0 flips nothing. */
static void draw_signs(double *signs, size_t count, size_t pattern, GRand *random) {
    uint32_t bits = (uint32_t)pattern;
    for (size_t i = 0; i < count; i++, bits >>= 1) {
        if (count > MOST_EXACT && pattern && i % 32 == 0)
            bits = g_rand_int(random);
        signs[i] = bits & 1 ? -1 : 1;
    }
}

double *km_paired_tests(const km_task *task, const km_runs_of_model *models, size_t count,
                        km_metric metric) {
    g_auto(blocks) pooled = find_blocks(task);
    size_t width = padded(sums_for(metric) * count);
    size_t patterns = pooled.count > MOST_EXACT ? FLIPS + 1 : (size_t)1 << pooled.count;
    g_autofree double *rows = sum_blocks(task, &pooled, models, count, metric);
    g_autofree double *signs = all_ones(pooled.count);
    g_autofree double *seen = g_new(double, width), *flipped = g_new(double, width);
    weigh_rows(rows, width, signs, pooled.count, seen);

    double *p_values = g_malloc0_n(count, count * sizeof *p_values);
    g_autoptr(GRand) random = g_rand_new_with_seed(SEED);
    for (size_t pattern = 0; pattern < patterns; pattern++) {
        draw_signs(signs, pooled.count, pattern, random);
        weigh_rows(rows, width, signs, pooled.count, flipped);
        for (size_t a = 0; a < count; a++) {
            for (size_t b = 0; b < count; b++) {
                /* Differences that are equal but for rounding count as equal. */
                double slack = 1e-11 * (metric == KM_METRIC_F1 ? 1 : seen[a] + seen[b]);
                p_values[a * count + b] +=
                    gap(seen, flipped, a, b, metric) >= gap(seen, seen, a, b, metric) - slack;
            }
        }
    }
    for (size_t i = 0; i < count * count; i++)
        p_values[i] /= (double)patterns;
    return p_values;
}
