#include "eval/mill/terms.h"

#include <string.h>

enum { STEPS = 16, SWEEPS = 60, MOST_SAMPLES = 2500 };

/* An error in the logarithm counts linearly past `wide_error`. `kinship` holds a price near those
 * of its kind, `anchor` near its start, and `damping` keeps each step where the slopes hold. */
static const double wide_error = 0.3, kinship = 1;
static const double anchor = 0.003, damping = 0.05, longest_step = 1;

/* Where caches usually end. */
static const double near_cache = 1 << 20, far_cache = 16 << 20;

enum {
    LOOPED_ARITHMETIC = KM_OPERATION_COUNT,
    LOOPED_ACCESSES,
    LOOPED_CALLS,
    SYNCHRONIZED,
    ITEMS,
    GROUPS,
    NO_CODE,
    START,
    UPLOADS,
    DOWNLOADS,
    UPLOAD_BYTES,
    DOWNLOAD_BYTES,
    FAR_COPY_BYTES,
    BYTES,
    SECTORS,
    JUMPS,
    CONFLICTS,
    SCATTERED,
    REWRITES,
    DISTANT_LINES,
    DISTANT_JUMPS,
    FAR_LINES,
    SPAN,
    SPAN_ACCESSES,
    SPAN_CALLS,
    GROUP_WORK,
    ROOT_WORK,
    TERM_END
};
_Static_assert((int)TERM_END == (int)KM_TERM_COUNT, "the header counts the terms");

static km_cost_kind kind_of(size_t term) {
    return term < START          ? KM_COST_ARITHMETIC
           : term < UPLOAD_BYTES ? KM_COST_LAUNCH
           : term < BYTES        ? KM_COST_COPIES
           : term < SPAN         ? KM_COST_MEMORY
                                 : KM_COST_WAITING;
}

/* Within its kind; 1 where none is given. They are rough cycles on a present-day processor. */
static double usual_price(size_t term) {
    static const float prices[KM_TERM_COUNT] = {
        [KM_DO_INTEGER] = 0.3F,
        [KM_DO_REAL] = 0.3F,
        [KM_DO_SELECT] = 0.5F,
        [KM_DO_VECTOR] = 0.3F,
        [KM_DO_DOUBLE] = 0.3F,
        [KM_DO_INTEGER_DIVIDE] = 8,
        [KM_DO_REAL_DIVIDE] = 4,
        [KM_DO_SIMPLE_CALL] = 2,
        [KM_DO_ROOT] = 6,
        [KM_DO_EXPONENTIAL] = 25,
        [KM_DO_LOGARITHM] = 25,
        [KM_DO_TRIGONOMETRIC] = 40,
        [KM_DO_SPECIAL] = 80,
        [KM_DO_DATA_BRANCH] = 4,
        [KM_DO_CHAIN] = 0.3F,
        [KM_DO_IMAGE_ACCESS] = 60,
        [KM_DO_GLOBAL_ATOMIC] = 20,
        [KM_DO_LOCAL_ATOMIC] = 20,
        [KM_DO_BARRIER] = 2,
        [LOOPED_ARITHMETIC] = 0.3F,
        [LOOPED_ACCESSES] = 0.5F,
        [SYNCHRONIZED] = 0.2F,
        [GROUPS] = 30,
        [NO_CODE] = 10,
        [UPLOADS] = 0.2F,
        [DOWNLOADS] = 0.2F,
        [BYTES] = 0.05F,
        [SECTORS] = 0.3F,
        [CONFLICTS] = 2,
        [REWRITES] = 2,
        [DISTANT_LINES] = 3,
        [DISTANT_JUMPS] = 5,
        [FAR_LINES] = 5,
        [SPAN_ACCESSES] = 20,
        [SPAN_CALLS] = 10,
        [GROUP_WORK] = 0.02F,
        [ROOT_WORK] = 0.02F,
    };
    return prices[term] != 0 ? prices[term] : 1;
}

static double sum_of(const double *counts, km_operation first, km_operation last) {
    double sum = 0;
    for (km_operation o = first; o <= last; o++)
        sum += counts[o];
    return sum;
}

km_terms km_terms_of(const km_workload *work) {
    const double *traffic = work->traffic, *operations = work->operations;
    double distant = work->payload / (work->payload + near_cache);
    double far = work->payload / (work->payload + far_cache);
    double longest = work->span / MAX(work->total, 1e-3);
    double amounts[KM_TERM_COUNT] = {
        [LOOPED_ARITHMETIC] = sum_of(work->looped, KM_DO_INTEGER, KM_DO_CONVERT),
        [LOOPED_ACCESSES] = sum_of(work->looped, KM_DO_GLOBAL_LOAD, KM_DO_PRIVATE_ACCESS),
        [LOOPED_CALLS] = sum_of(work->looped, KM_DO_INTEGER_DIVIDE, KM_DO_SPECIAL),
        [SYNCHRONIZED] = work->written[KM_DO_BARRIER] > 0 ? work->total : 0,
        [ITEMS] = 1,
        [GROUPS] = 1 / work->group_items,
        [NO_CODE] = !work->has_code,
        [START] = 1,
        [UPLOADS] = work->uploads,
        [DOWNLOADS] = work->downloads,
        [UPLOAD_BYTES] = work->upload_bytes,
        [DOWNLOAD_BYTES] = work->download_bytes,
        [FAR_COPY_BYTES] = (work->upload_bytes + work->download_bytes) * far,
        [BYTES] = traffic[KM_TRAFFIC_BYTES_READ] + traffic[KM_TRAFFIC_BYTES_WRITTEN],
        [SECTORS] = traffic[KM_TRAFFIC_SECTORS],
        [JUMPS] = traffic[KM_TRAFFIC_JUMPS],
        [CONFLICTS] = traffic[KM_TRAFFIC_CONFLICTS],
        [SCATTERED] = traffic[KM_TRAFFIC_SCATTERED],
        [REWRITES] = traffic[KM_TRAFFIC_REWRITES],
        [DISTANT_LINES] = traffic[KM_TRAFFIC_LINES] * distant,
        [DISTANT_JUMPS] = traffic[KM_TRAFFIC_JUMPS] * distant,
        [FAR_LINES] = traffic[KM_TRAFFIC_LINES] * far,
        [SPAN] = work->span,
        [SPAN_ACCESSES] = longest * sum_of(operations, KM_DO_GLOBAL_LOAD, KM_DO_GLOBAL_STORE),
        [SPAN_CALLS] = longest * sum_of(operations, KM_DO_INTEGER_DIVIDE, KM_DO_SPECIAL),
        [GROUP_WORK] = work->total * work->group_items,
        [ROOT_WORK] = work->total * sqrt(work->items),
    };
    memcpy(amounts, operations, sizeof work->operations);
    km_terms terms;
    for (size_t t = 0; t < KM_TERM_COUNT; t++) {
        bool for_each_item = kind_of(t) == KM_COST_ARITHMETIC || kind_of(t) == KM_COST_MEMORY;
        double amount = amounts[t] * (for_each_item ? work->items : 1);
        terms.at[t] = amount > 0 ? (float)MIN(amount, 1e30) : 0;
    }
    return terms;
}

double km_terms_cost(const km_terms *terms, const double *prices, double *parts) {
    double cost = 0;
    for (size_t t = 0; t < KM_TERM_COUNT; t++)
        cost += terms->at[t] * prices[t];
    for (size_t t = 0; parts && t < KM_TERM_COUNT; t++)
        parts[kind_of(t)] += terms->at[t] * prices[t];
    return cost;
}

/* Gives each kind an equal share of the typical sample's cost. */
static void start_prices(const km_priced *samples, size_t count, double *prices) {
    for (size_t t = 0; t < KM_TERM_COUNT; t++)
        prices[t] = usual_price(t);
    double sums[KM_COST_KIND_COUNT] = {0}, weights[KM_COST_KIND_COUNT] = {0};
    for (size_t i = 0; i < count; i++) {
        double parts[KM_COST_KIND_COUNT] = {0};
        km_terms_cost(samples[i].terms, prices, parts);
        for (size_t k = 0; k < KM_COST_KIND_COUNT; k++)
            if (parts[k] > 0) {
                sums[k] += samples[i].weight * (samples[i].log_cost - log(parts[k]));
                weights[k] += samples[i].weight;
            }
    }
    for (size_t t = 0; t < KM_TERM_COUNT; t++) {
        km_cost_kind kind = kind_of(t);
        prices[t] *= weights[kind] > 0 ? exp(sums[kind] / weights[kind]) / KM_COST_KIND_COUNT
                                       : (kind == KM_COST_LAUNCH);
    }
}

/* The normal equations of one Gauss-Newton step in the logarithms of the prices. */
typedef struct {
    double matrix[KM_TERM_COUNT][KM_TERM_COUNT], right[KM_TERM_COUNT];
} equations;

static void add_sample(equations *step, const km_priced *sample, double weight,
                       const double *prices) {
    double cost = km_terms_cost(sample->terms, prices, NULL), miss = sample->log_cost - log(cost);
    if (sample->at_least && miss < 0)
        return;
    weight *= wide_error / MAX(fabs(miss), wide_error);
    size_t terms[KM_TERM_COUNT], count = 0;
    double shares[KM_TERM_COUNT];
    for (size_t t = 0; t < KM_TERM_COUNT; t++) {
        terms[count] = t;
        shares[count] = sample->terms->at[t] * prices[t] / cost;
        count += shares[count] > 1e-3;
    }
    for (size_t a = 0; a < count; a++) {
        step->right[terms[a]] += weight * shares[a] * miss;
        for (size_t b = 0; b <= a; b++)
            step->matrix[terms[a]][terms[b]] += weight * shares[a] * shares[b];
    }
}

static void add_priors(equations *step, const double *moved) {
    double members[KM_COST_KIND_COUNT] = {0};
    for (size_t t = 0; t < KM_TERM_COUNT; t++)
        members[kind_of(t)]++;
    for (size_t a = 0; a < KM_TERM_COUNT; a++) {
        for (size_t b = 0; b < KM_TERM_COUNT; b++) {
            double pull = (a == b ? kinship + anchor : 0) -
                          (kind_of(a) == kind_of(b) ? kinship / members[kind_of(a)] : 0);
            step->right[a] -= pull * moved[b];
            if (b <= a)
                step->matrix[b][a] = step->matrix[a][b] += pull;
        }
        step->matrix[a][a] *= 1 + damping;
    }
}

/* By Gauss and Seidel, which lets each change be bounded on the way. */
static void solve(const equations *step, double *change) {
    for (int sweep = 0; sweep < SWEEPS; sweep++)
        for (size_t a = 0; a < KM_TERM_COUNT; a++) {
            double rest = step->right[a];
            for (size_t b = 0; b < KM_TERM_COUNT; b++)
                rest -= step->matrix[a][b] * change[b];
            change[a] = CLAMP(change[a] + rest / step->matrix[a][a], -longest_step, longest_step);
        }
}

void km_terms_fit(const km_priced *samples, size_t count, double *prices) {
    start_prices(samples, count, prices);
    double moved[KM_TERM_COUNT] = {0};
    /* Each step sees another part of a large set. */
    size_t every = count / MOST_SAMPLES + 1;
    for (size_t s = 0; s < STEPS; s++) {
        equations step = {0};
        for (size_t i = s % every; i < count; i += every)
            add_sample(&step, &samples[i], samples[i].weight * (double)every, prices);
        add_priors(&step, moved);
        double change[KM_TERM_COUNT] = {0};
        solve(&step, change);
        for (size_t t = 0; t < KM_TERM_COUNT; t++) {
            moved[t] += change[t];
            prices[t] *= exp(change[t]);
        }
    }
}
