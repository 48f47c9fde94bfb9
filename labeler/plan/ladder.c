#include "labeler/plan/ladder.h"

#include <math.h>

/* Traced instructions for a launch at the start and for a larger one, and for two groups of the
 * first before it counts as endless. */
#define START_EFFORT 1e6
#define SAMPLE_EFFORT 2e5
#define START_PATIENCE 4e6

#define LEAST_GROWTH 1.3 /* of the payload, between two cases */
#define LEAST_WORK_GROWTH 1.2
#define CLOSE_MISS 1.25
#define MOST_MISS 3.0 /* the factor by which a payload may differ from the size asked for */

enum { LONGEST_JUMP = 5, LEAST_LEVEL = 2 };

GArray *km_default_sizes(void) {
    static const int64_t sizes[] = {16 << 10, 64 << 10, 256 << 10, 2 << 20, 16 << 20};
    return g_array_append_vals(g_array_new(false, false, sizeof *sizes), sizes,
                               G_N_ELEMENTS(sizes));
}

km_ladder *km_ladder_new(km_subject *subject, const km_space *space, km_rule rule) {
    km_ladder *ladder = g_new0(km_ladder, 1);
    ladder->subject = subject;
    ladder->space = space;
    ladder->rule = g_memdup2(rule, space->knobs->len);
    ladder->start = MIN(g_bit_storage(km_rule_start(space, rule)) - 1, KM_LEVELS - 2);
    return ladder;
}

void km_ladder_free(km_ladder *ladder) {
    if (!ladder)
        return;
    for (size_t i = 0; i < KM_LEVELS; i++) {
        km_probe_free(ladder->levels[i]);
        km_probe_free(ladder->halves[i]);
    }
    g_free(ladder->rule);
    g_free(ladder);
}

static bool same_parameters(const km_signature *a, const km_signature *b) {
    bool same = a->parameter_count == b->parameter_count && b->dimensions <= a->dimensions;
    for (size_t i = 0; same && i < a->parameter_count; i++)
        same = a->parameters[i].kind == b->parameters[i].kind &&
               a->parameters[i].size == b->parameters[i].size;
    return same;
}

static bool holds(const km_ladder *ladder, unsigned level) {
    return ladder->levels[level] && ladder->levels[level]->outcome == KM_OK;
}

/* The nearest valid level below, or 0. */
static unsigned below(const km_ladder *ladder, unsigned level) {
    do
        level--;
    while (level > 0 && !holds(ladder, level));
    return level;
}

/* The likeliest rule is worth waiting longer for. */
static double start_patience(const km_ladder *ladder) {
    for (size_t i = KM_KNOB_START + 1; i < ladder->space->knobs->len; i++)
        if (ladder->rule[i])
            return START_PATIENCE;
    return 5 * START_PATIENCE;
}

/* `lower` is a valid probe at a smaller n, or NULL. */
static km_probe *probe_at(km_ladder *ladder, uint64_t n, const km_probe *lower) {
    km_subject *subject = ladder->subject;
    g_autofree char *options =
        km_rule_options(ladder->space, ladder->rule, n, subject->build->options);
    const km_variant *variant = km_subject_variant(subject, options);
    if (!variant->signature)
        return km_probe_failure(variant->outcome, "%s", variant->reason);
    if (!same_parameters(ladder->space->signature, variant->signature))
        return km_probe_failure(KM_UNSUPPORTED, "other macros give it other parameters");
    km_launch *launch = km_rule_launch(ladder->space, ladder->rule, n, variant->signature);
    if (!launch)
        return km_probe_failure(KM_TOO_LARGE, "a size does not fit its type or an image");
    if (!lower)
        return km_probe_run(subject, variant, launch, START_EFFORT, start_patience(ladder));
    /* A sample of the groups can miss the one that uses a buffer. */
    for (size_t i = 0; i < launch->allocation_count; i++) {
        launch->allocations[i].read = lower->launch->allocations[i].read;
        launch->allocations[i].written = lower->launch->allocations[i].written;
    }
    double patience = MAX(subject->most_steps / 4, 8 * START_PATIENCE);
    km_probe *probe =
        km_probe_run(subject, variant, launch,
                     n <= UINT64_C(2) << ladder->start ? START_EFFORT : SAMPLE_EFFORT, patience);
    if (probe->outcome == KM_TIMEOUT)
        km_probe_fail(probe, KM_TOO_LARGE, probe->suspects,
                      "its work-groups take over %.2g steps each", patience / 2);
    else if (probe->outcome == KM_OK && probe->steps < LEAST_WORK_GROWTH * lower->steps)
        km_probe_fail(probe, KM_DEGENERATE, ~(km_sources)0, "its work does not grow with its size");
    return probe;
}

static km_probe *level_of(km_ladder *ladder, unsigned level) {
    if (!ladder->levels[level])
        ladder->levels[level] =
            probe_at(ladder, UINT64_C(1) << level, ladder->levels[below(ladder, level)]);
    return ladder->levels[level];
}

/* The launch halfway above a valid level, or NULL if it is not valid. */
static km_probe *half_above(km_ladder *ladder, unsigned level) {
    if (!ladder->halves[level])
        ladder->halves[level] = probe_at(ladder, UINT64_C(3) << level >> 1, ladder->levels[level]);
    return ladder->halves[level]->outcome == KM_OK ? ladder->halves[level] : NULL;
}

const km_probe *km_ladder_begin(km_ladder *ladder) {
    for (unsigned level = ladder->start; level < ladder->start + 2; level++)
        if (level_of(ladder, level)->outcome != KM_OK)
            return ladder->levels[level];
    return NULL;
}

/* How many levels above a valid one the size should lie, short of the cap on work. */
static unsigned jump_from(km_ladder *ladder, unsigned level, double size) {
    unsigned lower = below(ladder, level);
    const km_probe *here = ladder->levels[level], *before = ladder->levels[lower];
    if (lower == 0)
        return 1;
    double payload_rate = log2(here->payload / before->payload) / (level - lower);
    double work_rate = log2(here->steps / before->steps) / (level - lower);
    double wanted = round(log2(size / here->payload) / MAX(payload_rate, 0.01));
    double allowed = floor(log2(ladder->subject->most_steps / here->steps) / work_rate);
    if (wanted > 0 && allowed < 1 && !ladder->levels[level + 1])
        ladder->levels[level + 1] = km_probe_failure(
            KM_TOO_LARGE, "it would take over the cap of %.2g steps", ladder->subject->most_steps);
    return (unsigned)CLAMP(MIN(wanted, allowed), 0, LONGEST_JUMP);
}

static double miss(const km_probe *probe, double size) {
    return MAX(probe->payload / size, size / probe->payload);
}

static km_rung find_rung(km_ladder *ladder, int64_t wanted) {
    double size = (double)wanted;
    unsigned low = ladder->start, high = KM_LEVELS - 1;
    for (;;) {
        for (unsigned level = low + 1; level < high; level++)
            if (holds(ladder, level) && ladder->levels[level]->payload <= size)
                low = level;
            else if (ladder->levels[level])
                high = level;
        unsigned next = low + jump_from(ladder, low, size);
        if (next == low || high == low + 1)
            break;
        level_of(ladder, next < high ? next : (low + high) / 2);
    }
    bool above =
        holds(ladder, high) && miss(ladder->levels[high], size) < miss(ladder->levels[low], size);
    unsigned level = above ? high : low;
    return (km_rung){wanted, level, ladder->levels[level]};
}

/* Moves a rung to the half level on the side of its size, where that is nearer. Many kernels need
 * a power of two, so the smallest half level, which is traced most fully, must hold too. */
static void refine(km_ladder *ladder, km_rung *rung) {
    double size = (double)rung->size;
    bool down = rung->probe->payload > size;
    if (miss(rung->probe, size) < CLOSE_MISS || (down && rung->level == ladder->start) ||
        !half_above(ladder, ladder->start))
        return;
    unsigned level = rung->level - down;
    km_probe *half = level_of(ladder, level)->outcome == KM_OK ? half_above(ladder, level) : NULL;
    if (half && miss(half, size) < miss(rung->probe, size))
        rung->probe = half;
}

static bool is_distinct(const GArray *rungs, const km_probe *probe) {
    for (unsigned i = 0; i < rungs->len; i++) {
        const km_probe *taken = g_array_index(rungs, km_rung, i).probe;
        if (taken && miss(taken, probe->payload) < LEAST_GROWTH)
            return false;
    }
    return true;
}

static int by_size(const void *a, const void *b) {
    int64_t first = ((const km_rung *)a)->size, second = ((const km_rung *)b)->size;
    return (first > second) - (first < second);
}

static unsigned add_rung(GArray *rungs, unsigned level, km_probe *probe) {
    if (!probe || probe->outcome != KM_OK || !is_distinct(rungs, probe))
        return 0;
    km_rung rung = {(int64_t)probe->payload, level, probe};
    g_array_append_val(rungs, rung);
    return 1;
}

/* Adds rungs at payloads of their own: the levels from the largest valid one down, then halves. */
static void add_rungs(km_ladder *ladder, GArray *rungs, unsigned found) {
    unsigned top = g_array_index(rungs, km_rung, rungs->len - 1).level, level = top + 1;
    if (miss(ladder->levels[ladder->start], ladder->levels[MAX(top, ladder->start + 1)]->payload) <
        LEAST_GROWTH)
        return;
    while (found < KM_LEAST_RUNGS && level > LEAST_LEVEL &&
           level_of(ladder, level - 1)->outcome == KM_OK) {
        level--;
        found += add_rung(rungs, level, ladder->levels[level]);
    }
    for (; found < KM_LEAST_RUNGS && level <= top; level++)
        found += add_rung(rungs, level, half_above(ladder, level));
    g_array_sort(rungs, by_size);
}

GArray *km_ladder_climb(km_ladder *ladder, const GArray *sizes) {
    g_autoptr(GArray) defaults = sizes ? NULL : km_default_sizes();
    const GArray *wanted = sizes ? sizes : defaults;
    GArray *rungs = g_array_new(false, false, sizeof(km_rung));
    unsigned found = 0;
    for (unsigned i = 0; i < wanted->len; i++) {
        km_rung rung = find_rung(ladder, g_array_index(wanted, int64_t, i));
        if (sizes)
            refine(ladder, &rung);
        if (miss(rung.probe, (double)rung.size) > MOST_MISS || !is_distinct(rungs, rung.probe))
            rung.probe = NULL;
        found += rung.probe != NULL;
        g_array_append_val(rungs, rung);
    }
    if (!sizes)
        add_rungs(ladder, rungs, found);
    return rungs;
}

km_probe *km_ladder_excuse(const km_ladder *ladder, const km_rung *rung) {
    const km_probe *nearest = ladder->levels[rung->level], *next = ladder->levels[rung->level + 1];
    if (miss(nearest, (double)rung->size) <= MOST_MISS)
        return km_probe_failure(KM_DEGENERATE, "a smaller size has the nearest launch already");
    if (nearest->payload > (double)rung->size || !next || next->outcome == KM_OK)
        return km_probe_failure(KM_DEGENERATE, "no launch has a payload near this size");
    return km_probe_summary(next);
}
