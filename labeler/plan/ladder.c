#include "labeler/plan/ladder.h"

#include <math.h>

/* Traced instructions for a launch at the start and for a larger one, and for two groups of the
 * first before it counts as endless. */
#define START_EFFORT 1e6
#define SAMPLE_EFFORT 2e5
#define START_PATIENCE 4e6

#define LEAST_GROWTH 1.3 /* of payload and work, between two cases */
#define MOST_MISS 3.0    /* the factor by which a payload may differ from the size asked for */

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
    for (size_t i = 0; i < KM_LEVELS; i++)
        km_probe_free(ladder->levels[i]);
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

static km_probe *probe_level(km_ladder *ladder, unsigned level) {
    km_subject *subject = ladder->subject;
    uint64_t n = UINT64_C(1) << level;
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
    const km_probe *lower = ladder->levels[below(ladder, level)];
    if (!lower || lower->outcome != KM_OK)
        return km_probe_run(subject, variant, launch, START_EFFORT, START_PATIENCE);
    /* A sample of the groups can miss the one that uses a buffer. */
    for (size_t i = 0; i < launch->allocation_count; i++) {
        launch->allocations[i].read = lower->launch->allocations[i].read;
        launch->allocations[i].written = lower->launch->allocations[i].written;
    }
    double patience = MAX(subject->most_steps / 4, 8 * START_PATIENCE);
    km_probe *probe =
        km_probe_run(subject, variant, launch,
                     level == ladder->start + 1 ? START_EFFORT : SAMPLE_EFFORT, patience);
    if (probe->outcome == KM_TIMEOUT)
        km_probe_fail(probe, KM_TOO_LARGE, probe->suspects,
                      "its work-groups take over %.2g steps each", patience / 2);
    else if (probe->outcome == KM_OK && probe->steps < LEAST_GROWTH * lower->steps)
        km_probe_fail(probe, KM_DEGENERATE, ~(km_sources)0, "its work does not grow with its size");
    return probe;
}

static const km_probe *level_of(km_ladder *ladder, unsigned level) {
    if (!ladder->levels[level])
        ladder->levels[level] = probe_level(ladder, level);
    return ladder->levels[level];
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
    return (km_rung){wanted, level, miss(ladder->levels[level], size) <= MOST_MISS};
}

static bool is_distinct(const km_ladder *ladder, const GArray *rungs, unsigned level) {
    for (unsigned i = 0; i < rungs->len; i++) {
        const km_rung *rung = &g_array_index(rungs, km_rung, i);
        if (rung->found &&
            miss(ladder->levels[rung->level], ladder->levels[level]->payload) < LEAST_GROWTH)
            return false;
    }
    return true;
}

static int by_size(const void *a, const void *b) {
    int64_t first = ((const km_rung *)a)->size, second = ((const km_rung *)b)->size;
    return (first > second) - (first < second);
}

/* Adds rungs at payloads of their own, from the largest valid level down. */
static void add_rungs(km_ladder *ladder, GArray *rungs, unsigned found) {
    unsigned top = ladder->start;
    for (unsigned i = 0; i < rungs->len; i++)
        top = MAX(top, g_array_index(rungs, km_rung, i).level);
    for (unsigned level = top; level >= LEAST_LEVEL && found < KM_LEAST_RUNGS; level--) {
        bool flat = level >= ladder->start && miss(ladder->levels[ladder->start],
                                                   ladder->levels[top]->payload) < LEAST_GROWTH;
        if (flat && level != top)
            break;
        if (level_of(ladder, level)->outcome != KM_OK)
            break;
        if (!is_distinct(ladder, rungs, level))
            continue;
        km_rung rung = {(int64_t)ladder->levels[level]->payload, level, true};
        g_array_append_val(rungs, rung);
        found++;
    }
    g_array_sort(rungs, by_size);
}

GArray *km_ladder_climb(km_ladder *ladder, const GArray *sizes) {
    g_autoptr(GArray) defaults = sizes ? NULL : km_default_sizes();
    const GArray *wanted = sizes ? sizes : defaults;
    GArray *rungs = g_array_new(false, false, sizeof(km_rung));
    unsigned found = 0;
    for (unsigned i = 0; i < wanted->len; i++) {
        km_rung rung = find_rung(ladder, g_array_index(wanted, int64_t, i));
        rung.found = rung.found && is_distinct(ladder, rungs, rung.level);
        found += rung.found;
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
    km_probe *excuse = km_probe_failure(next->outcome, "%s", next->reason);
    excuse->suspects = next->suspects;
    excuse->conditions = next->conditions;
    excuse->fault = next->fault;
    return excuse;
}
