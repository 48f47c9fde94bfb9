#include "eval/agents/shortlist.h"

#include "eval/scores/metrics.h"

float *km_gains_over(const km_task *task, size_t baseline) {
    float *gains = g_new0(float, (task->sample_count * task->choice_count));
    for (size_t i = 0; i < task->sample_count; i++) {
        double usual = km_task_charge(task, i, baseline);
        for (size_t c = 0; !isnan(usual) && c < task->choice_count; c++) {
            double gain = log(usual / km_task_charge(task, i, c));
            gains[i * task->choice_count + c] = (float)(isnan(gain) ? -G_LN2 : fmin(gain, G_LN2));
        }
    }
    return gains;
}

/* The sum of what a choice gains beyond `reached`, where it does; with NULL, of all its gains. */
static double added_by(const float *gains, size_t sample_count, size_t choice_count, size_t choice,
                       const float *reached) {
    double sum = 0;
    for (size_t i = 0; i < sample_count; i++) {
        float gain = gains[i * choice_count + choice];
        sum += reached ? fmaxf(gain - reached[i], 0) : gain;
    }
    return sum;
}

static bool find_best(const float *gains, size_t sample_count, size_t choice_count,
                      const float *reached, uint32_t *best) {
    double most = 0;
    for (uint32_t c = 0; c < choice_count; c++) {
        double added = added_by(gains, sample_count, choice_count, c, reached);
        *best = added > most ? c : *best;
        most = fmax(most, added);
    }
    return most > 0;
}

GArray *km_shortlist(const float *gains, size_t sample_count, size_t choice_count, size_t most) {
    GArray *list = g_array_new(false, false, sizeof(uint32_t));
    g_autofree float *reached = g_new0(float, sample_count);
    uint32_t next = 0;
    while (list->len < most &&
           ((!list->len && find_best(gains, sample_count, choice_count, NULL, &next)) ||
            find_best(gains, sample_count, choice_count, reached, &next))) {
        g_array_append_val(list, next);
        for (size_t i = 0; i < sample_count; i++)
            reached[i] = fmaxf(reached[i], gains[i * choice_count + next]);
    }
    return list;
}
