#include "labeler/plan/search.h"

#include <math.h>

/* Budgets in traced instructions: in all, and for each unit of a valid rule's badness. */
#define MOST_EFFORT 4e8
#define POLISH_EFFORT 6e7

/* A rule's badness is below USABLE if it gives cases, and below GOOD if it ends the search. */
#define GOOD 0.3
#define FEW_SIZES 2.0
#define USABLE 3.0
#define DISTANCE_COST 0.12
#define SPARSE 0.25

/* Keeps a kernel from being made valid by switching its work off. */
#define LEAST_RELATIVE_COVERAGE 0.6

enum { MOST_ATTEMPTS = 4, MOST_TRIALS = 2000, MOST_CANDIDATES = 100000 };

typedef struct {
    GBytes *rule;
    double distance; /* from the first guess */
    double priority;
    guint order;
    guint parent_mark; /* of how its parent failed */
} candidate;

typedef struct {
    km_subject *subject;
    const km_space *space;
    GSequence *queue;
    GHashTable *tried;
    km_probe *first_failure;
    double most_coverage; /* of any launch so far, valid or not */
} search;

typedef struct {
    double badness;
    km_probe *obstacle; /* a copy of what stopped it, without the launch */
    guint mark;
    bool sparse; /* valid, but most of a payload goes untouched */
} verdict;

static int by_priority(const void *a, const void *b, void *data) {
    (void)data;
    const candidate *first = a, *second = b;
    if (first->priority != second->priority)
        return first->priority < second->priority ? -1 : 1;
    return (first->order > second->order) - (first->order < second->order);
}

static void candidate_free(void *pointer) {
    g_bytes_unref(((candidate *)pointer)->rule);
    g_free(pointer);
}

static double failure_badness(const km_probe *failure) {
    double progress = failure->coverage;
    switch (failure->outcome) {
    case KM_ABNORMAL_VALUES:
        return USABLE + 0.5;
    case KM_DEGENERATE:
        if (failure->active_share >= 0.5)
            return USABLE + 2.5 - progress;
        return USABLE + 3.5 - progress - 3 * failure->active_share;
    case KM_RACE:
    case KM_TOO_LARGE:
        return USABLE + 2.5 - 1.5 * progress;
    default:
        return USABLE + 3 - 1.5 * progress;
    }
}

static bool is_parallel(const km_signature *signature) {
    bool parallel = false;
    for (size_t d = 0; d < 3; d++)
        parallel |= km_axis_is_parallel(&signature->axes[d]);
    return parallel;
}

/* What makes a valid rule unlike the launches of a real program. */
static double flaws(const km_ladder *ladder, const km_probe *top, double density) {
    const km_probe *first = ladder->levels[ladder->start];
    double sum = 0.6 * (1 - MAX(first->coverage, top->coverage));
    sum += density < SPARSE ? 0.2 - 0.05 * log2(MAX(density, 1e-4)) : 0;
    sum += first->unused && top->unused ? 0.9 : 0;
    if (km_shape_items(top->launch->global) == km_shape_items(first->launch->global))
        sum += is_parallel(ladder->space->signature) ? 0.5 : 0;
    double overruled = 0;
    for (size_t i = 0; i < ladder->space->knobs->len; i++) {
        const km_knob *knob = km_space_knob(ladder->space, i);
        bool scales_alike = km_knob_setting(knob, ladder->rule[i])->low.power ==
                            km_knob_setting(knob, 0)->low.power;
        if (knob->firm && ladder->rule[i])
            overruled = MAX(overruled, scales_alike ? 0.25 : 0.7);
    }
    return sum + overruled;
}

static verdict assess_climb(km_ladder *ladder) {
    g_autoptr(GArray) rungs = km_ladder_climb(ladder, NULL);
    unsigned found = 0, top = ladder->start;
    double density = 1;
    for (unsigned i = 0; i < rungs->len; i++) {
        const km_rung *rung = &g_array_index(rungs, km_rung, i);
        found += rung->probe != NULL;
        top = MAX(top, rung->level);
        density = rung->probe ? MIN(density, rung->probe->density) : density;
    }
    const km_probe *highest = ladder->levels[top];
    const km_rung *last = &g_array_index(rungs, km_rung, rungs->len - 1);
    verdict result = {flaws(ladder, highest, density), km_ladder_excuse(ladder, last), 0,
                      density < SPARSE};
    bool capped = result.obstacle->outcome == KM_TOO_LARGE &&
                  highest->steps > ladder->subject->most_steps / 16;
    if (!last->probe && !capped)
        result.badness += MIN(log2((double)last->size / highest->payload) / 12, 1);
    if (last->probe || capped)
        km_probe_fail(result.obstacle, KM_OK, highest->conditions, "valid, with %u sizes", found);
    if (km_shape_items(highest->launch->global) == 1 && is_parallel(ladder->space->signature)) {
        km_probe_fail(result.obstacle, KM_DEGENERATE, ~(km_sources)0, "it has one %s",
                      highest->launch->is_loop ? "iteration" : "work-item");
        result.badness = USABLE + 3;
    } else if (found < 2) {
        km_probe_fail(result.obstacle, KM_DEGENERATE, ~(km_sources)0,
                      "its payload does not grow with its work");
        result.badness = USABLE + 1;
    } else if (found < KM_LEAST_RUNGS) {
        result.badness = FEW_SIZES + result.badness / 4;
    } else {
        result.badness = MIN(result.badness, FEW_SIZES - 0.1);
    }
    result.mark = (guint)fmod(highest->steps + highest->payload, G_MAXUINT);
    return result;
}

static verdict assess(search *s, km_ladder *ladder) {
    const km_probe *failure = km_ladder_begin(ladder);
    km_probe *second = ladder->levels[ladder->start + 1];
    s->most_coverage = MAX(s->most_coverage, (failure ? failure : second)->coverage);
    if (!failure && second->coverage < LEAST_RELATIVE_COVERAGE * s->most_coverage) {
        km_probe_fail(second, KM_DEGENERATE, second->conditions,
                      "it skips much of the code that other launches run");
        failure = second;
    }
    if (!failure)
        return assess_climb(ladder);
    return (verdict){failure_badness(failure), km_probe_summary(failure),
                     g_str_hash(failure->reason) + (guint)fmod(failure->steps, G_MAXUINT), false};
}

/* How unlikely it is that turning a knob removes an obstacle. */
static double doubt(const search *s, const km_knob *knob, const verdict *result) {
    const km_probe *obstacle = result->obstacle;
    bool suspect = knob->sources & obstacle->suspects,
         steers = knob->sources & obstacle->conditions;
    bool abnormal = obstacle->outcome == KM_ABNORMAL_VALUES || obstacle->outcome == KM_WRONG_OUTPUT;
    bool within_group =
        obstacle->fault.memory == KM_MEMORY_LOCAL || obstacle->fault.kind == KM_FAULT_DIVERGENCE;
    switch (knob->kind) {
    case KM_KNOB_START:
        return obstacle->outcome == KM_TIMEOUT || obstacle->outcome == KM_TOO_LARGE ||
                       obstacle->fault.inner
                   ? -0.5
                   : 0.75;
    case KM_KNOB_MACRO:
        if (result->sparse)
            return -0.75;
        return abnormal                                                      ? 3
               : obstacle->fault.inner || obstacle->outcome == KM_DEGENERATE ? 0.5
                                                                             : 1.25;
    case KM_KNOB_GROUP:
        return abnormal ? 2 : within_group ? -0.5 : 0.5;
    case KM_KNOB_AXIS:
        return abnormal ? 2 : within_group ? 1.5 : 0.25;
    case KM_KNOB_IMAGE:
        return obstacle->outcome == KM_OUT_OF_BOUNDS || obstacle->outcome == KM_UNDEFINED ? 0 : 2;
    case KM_KNOB_MEMBER:
        break;
    }
    const km_member *member = km_signature_member(s->space->signature, knob->target);
    if (km_scalar_is_real(member->type))
        return abnormal ? (suspect ? 0 : 1) : suspect ? 0.75 : steers ? 1.5 : INFINITY;
    /* Indices choose the values, although no value is computed from them. */
    if (abnormal && member->roles & KM_ROLE_VARYING && member->roles & KM_ROLE_OFFSET)
        return 0.5;
    /* The tracer blames a whole struct, of which only members with a role can move an access. */
    bool misplaced = obstacle->outcome == KM_RACE || obstacle->outcome == KM_OUT_OF_BOUNDS;
    if (misplaced && !(member->roles & ~(unsigned)KM_ROLE_VARYING) &&
        s->space->signature->parameters[member->parameter].is_struct)
        return 2.5;
    return suspect ? (abnormal ? 0.5 : 0) : steers ? 0.5 : 2.5;
}

static void enqueue(search *s, const candidate *parent, const verdict *result, const uint8_t *rule,
                    double cost) {
    g_autoptr(GBytes) key = g_bytes_new(rule, s->space->knobs->len);
    guint order = (guint)g_sequence_get_length(s->queue) + g_hash_table_size(s->tried);
    if (order >= MOST_CANDIDATES || g_hash_table_contains(s->tried, key))
        return;
    double distance = parent->distance + 0.5 + MAX(cost, 0) / 2;
    candidate next = {g_steal_pointer(&key), distance,
                      result->badness + cost + 0.6 * parent->distance, order, result->mark};
    g_sequence_insert_sorted(s->queue, g_memdup2(&next, sizeof next), by_priority, NULL);
}

/* Gives every knob of the first one's family the setting too; false unless it is the first of two
 * or more, so that each family is turned once. */
static bool turn_family(const km_space *space, size_t first, const km_setting *setting,
                        uint8_t *rule) {
    const char *family = km_space_knob(space, first)->family;
    unsigned turned = 0;
    for (size_t i = 0; family && i < space->knobs->len; i++) {
        const km_knob *knob = km_space_knob(space, i);
        int index = knob->family == family ? km_knob_find(knob, setting) : -1;
        if (index < 0)
            continue;
        if (i < first)
            return false;
        rule[i] = (uint8_t)index;
        turned++;
    }
    return turned > 1;
}

/* Too much work is cured by a number that grows more slowly, and never by a larger one. */
static double work_bias(const verdict *result, const km_knob *knob, const km_setting *from,
                        const km_setting *to) {
    km_outcome outcome = result->obstacle->outcome;
    if (knob->kind != KM_KNOB_MEMBER || result->badness < USABLE || !from->low.power ||
        (outcome != KM_TOO_LARGE && outcome != KM_TIMEOUT))
        return 0;
    return to->low.power < from->low.power ? -0.5 : 1;
}

static void expand(search *s, const candidate *parent, const verdict *result) {
    km_rule rule = g_bytes_get_data(parent->rule, NULL);
    size_t count = s->space->knobs->len;
    for (size_t i = 0; i < count; i++) {
        const km_knob *knob = km_space_knob(s->space, i);
        double base = doubt(s, knob, result) + (rule[i] ? 0.5 : 0);
        for (unsigned j = 0; j < knob->settings->len && isfinite(base); j++) {
            const km_setting *setting = km_knob_setting(knob, j);
            double bias = work_bias(result, knob, km_knob_setting(knob, rule[i]), setting);
            double rank = 0.5 * log2(MAX(j, 1)) + bias, cost = base + rank;
            g_autofree uint8_t *next = g_memdup2(rule, count);
            next[i] = (uint8_t)j;
            g_autofree uint8_t *together = g_memdup2(next, count);
            if (base < 2.5 && turn_family(s->space, i, setting, together))
                enqueue(s, parent, result, together, MIN(cost, 0.5 + rank));
            enqueue(s, parent, result, next, cost + 0.1);
        }
    }
}

/* The next rule that has not been tried, or false. */
static bool dequeue(search *s, candidate *next) {
    while (!g_sequence_is_empty(s->queue)) {
        GSequenceIter *first = g_sequence_get_begin_iter(s->queue);
        *next = *(candidate *)g_sequence_get(first);
        bool fresh = !g_hash_table_contains(s->tried, next->rule);
        if (fresh)
            g_hash_table_add(s->tried, g_bytes_ref(next->rule));
        g_sequence_remove(first);
        if (fresh)
            return true;
    }
    return false;
}

static void log_trial(const search *s, const km_ladder *ladder, const verdict *result) {
    if (!s->subject->log)
        return;
    g_autofree char *rule = km_rule_describe(s->space, ladder->rule);
    km_subject_log(s->subject, "%s: %s%s", rule,
                   result->badness < USABLE && result->obstacle->outcome != KM_OK ? "valid until "
                                                                                  : "",
                   result->obstacle->reason);
}

/* Many loops in real programs do race, and an address that no argument has a part in is seldom
 * moved by another rule. */
static bool races_by_itself(const search *s) {
    km_sources arguments = ((km_sources)2 << KM_SOURCE_LAST_ARGUMENT) - 1;
    return s->space->signature->is_loop && s->first_failure->outcome == KM_RACE &&
           !(s->first_failure->suspects & arguments);
}

/* The best valid rule among those that `effort` pays for, or NULL; and its candidate. */
static km_ladder *find_best(search *s, double effort, candidate *chosen) {
    km_subject *subject = s->subject;
    km_ladder *best = NULL;
    double least_cost = INFINITY,
           budget = subject->effort +
                    MIN(effort, subject->most_effort > 0 ? subject->most_effort : effort);
    candidate next;
    while (subject->effort < budget && g_hash_table_size(s->tried) < MOST_TRIALS &&
           dequeue(s, &next)) {
        g_autoptr(km_ladder) ladder =
            km_ladder_new(subject, s->space, g_bytes_get_data(next.rule, NULL));
        verdict result = assess(s, ladder);
        g_autoptr(km_probe) obstacle = result.obstacle;
        log_trial(s, ladder, &result);
        /* A change that made no difference leads nowhere that its parent does not. */
        if (result.mark != next.parent_mark && result.badness >= GOOD &&
            obstacle->outcome != KM_BUILD_FAILED)
            expand(s, &next, &result);
        double cost = result.badness + DISTANCE_COST * next.distance;
        if (result.badness < USABLE && cost < least_cost) {
            least_cost = cost;
            *chosen = next;
            km_ladder_free(best);
            best = g_steal_pointer(&ladder);
            if (result.badness < FEW_SIZES)
                budget = MIN(budget, subject->effort +
                                         POLISH_EFFORT * CLAMP(result.badness - GOOD, 0, 0.5));
        }
        if (g_hash_table_size(s->tried) == 1 && result.badness >= USABLE) {
            s->first_failure = g_steal_pointer(&obstacle);
            if (races_by_itself(s))
                budget = subject->effort + effort / 16;
        }
    }
    return best;
}

km_probe *km_search(km_subject *subject, const km_space *space, km_rule_user use, void *data) {
    g_autoptr(GSequence) queue = g_sequence_new(candidate_free);
    g_autoptr(GHashTable) tried =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    search s = {.subject = subject, .space = space, .queue = queue, .tried = tried};
    g_autofree uint8_t *first_guess = g_malloc0(space->knobs->len);
    enqueue(&s, &(candidate){.distance = -0.5}, &(verdict){0}, first_guess, 0);
    for (unsigned attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
        candidate chosen;
        g_autoptr(km_ladder) best = find_best(&s, attempt ? MOST_EFFORT / 8 : MOST_EFFORT, &chosen);

        g_autoptr(km_probe) objection = best ? use(best, data) : NULL;
        if (!objection)
            break;
        /* The rules near this one were ranked by how valid it seemed. */
        g_sequence_remove_range(g_sequence_get_begin_iter(queue), g_sequence_get_end_iter(queue));
        expand(&s, &chosen, &(verdict){.badness = USABLE, .obstacle = objection});
    }
    return s.first_failure;
}
