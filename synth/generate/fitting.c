#include "synth/generate/fitting.h"

#include <math.h>

enum { MOST_MOVES = 400 };

/* A move must gain this much, since the effects are estimates. */
#define LEAST_GAIN 0.01

double km_feature_gap(const km_feature_space *space, const double *place, const double *target,
                      double shortfall) {
    double sum = 0;
    for (size_t f = 0; f < space->feature_count; f++) {
        double step = (place[f] - target[f]) * space->scales[f];
        sum += step * step * (step < 0 ? shortfall : 1);
    }
    return sum;
}

static double gain_of(const km_feature_space *space, const double *counts, const double *target,
                      size_t touch, int step) {
    const double *effect = space->effects + touch * space->feature_count;
    double gain = 0;
    for (size_t f = 0; f < space->feature_count; f++) {
        if (effect[f] == 0)
            continue;
        double before = log1p(fmax(counts[f], 0)) - target[f];
        double after = log1p(fmax(counts[f] + step * effect[f], 0)) - target[f];
        gain += (before * before - after * after) * space->scales[f] * space->scales[f];
    }
    return gain;
}

/* Again and again, makes the one change of a count that gains most. */
void km_fit_touches(const km_feature_space *space, const double *place, const double *target,
                    const km_touches *allowed, double share, GRand *random, km_touches *touches) {
    static const int steps[] = {1, -1, 3, -3, 12, -12, 48, -48};
    g_autofree double *counts = g_new(double, space->feature_count);
    for (size_t f = 0; f < space->feature_count; f++)
        counts[f] = expm1(place[f]);
    bool open[KM_TOUCH_COUNT];
    for (size_t t = 0; t < KM_TOUCH_COUNT; t++) {
        touches->counts[t] = MIN(touches->counts[t], allowed->counts[t]);
        open[t] = g_rand_double(random) < share;
    }
    for (int move = 0; move < MOST_MOVES; move++) {
        double best_gain = LEAST_GAIN;
        size_t best = 0;
        int best_step = 0;
        for (size_t t = 0; t < KM_TOUCH_COUNT; t++)
            for (size_t s = 0; open[t] && s < G_N_ELEMENTS(steps); s++) {
                int count = touches->counts[t] + steps[s];
                double gain = count < 0 || count > allowed->counts[t]
                                  ? 0
                                  : gain_of(space, counts, target, t, steps[s]);
                if (gain > best_gain) {
                    best_gain = gain;
                    best = t;
                    best_step = steps[s];
                }
            }
        if (!best_step)
            return;
        touches->counts[best] = (uint16_t)(touches->counts[best] + best_step);
        for (size_t f = 0; f < space->feature_count; f++)
            counts[f] += best_step * space->effects[best * space->feature_count + f];
    }
}
