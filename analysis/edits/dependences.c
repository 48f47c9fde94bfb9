/* The direction vectors of a region's accesses, and where they let a loop be cut in two. */
#include "analysis/edits/region.h"

enum { MOST_QUESTIONS = 4000 };

typedef struct {
    km_region *region;
    const km_access *a, *b;
    const km_part *from, *to;
    const km_part *loops[KM_DEEPEST]; /* around both */
    int count;
    int directions[KM_DEEPEST];
    unsigned questions;
} search;

static int leading(const int *directions) {
    int depth = 0;
    while (depth < KM_DEEPEST && !directions[depth])
        depth++;
    return depth;
}

int km_carrier_of(const km_dependence *dependence) {
    return leading(dependence->directions);
}

bool km_lies_in(const km_dependence *dependence, const km_part *loop, int depth) {
    return MIN(dependence->from, dependence->to) >= loop->first &&
           MAX(dependence->from, dependence->to) < loop->end && km_carrier_of(dependence) >= depth;
}

static void record(const search *state) {
    int carrier = leading(state->directions);
    bool backwards = carrier < KM_DEEPEST && state->directions[carrier] < 0;
    km_dependence found = {.earlier = backwards ? state->b : state->a,
                           .later = backwards ? state->a : state->b,
                           .from = (backwards ? state->to : state->from)->first,
                           .to = (backwards ? state->from : state->to)->first};
    for (int depth = 0; depth < KM_DEEPEST; depth++)
        found.directions[depth] = backwards ? -state->directions[depth] : state->directions[depth];
    g_array_append_val(state->region->dependences, found);
}

/* That the second access is in a later turn of a loop, the same, or an earlier one. */
static const km_formula *turns_apart(km_algebra *algebra, const km_nest *nest, int direction) {
    const km_poly *here = km_poly_of(algebra, nest->counter),
                  *there = km_poly_twin(algebra, here, 0);
    if (!direction)
        return km_same(algebra, here, there);
    return (direction > 0) == nest->rises ? km_at_least(algebra, there, here, 1)
                                          : km_at_least(algebra, here, there, 1);
}

/* Whether a subscript of both is one loop's counter, give or take the same invariant. */
static bool share_turn(const search *state, int depth) {
    const km_place *a = &state->a->place, *b = &state->b->place;
    km_algebra *algebra = &state->region->verdict->survey.algebra;
    const km_poly *counter = km_poly_of(algebra, state->loops[depth]->nest->counter);
    for (size_t i = 0; km_layouts_match(a->view, b->view) && i < MIN(a->count, b->count); i++) {
        const km_poly *rest = km_poly_add(algebra, a->at[i].index, -1, counter);
        if (a->at[i].index == b->at[i].index && rest && rest->depth == KM_INVARIANT)
            return true;
    }
    return false;
}

static void refine(search *state, int depth, const km_formula *turns) {
    km_survey *survey = &state->region->verdict->survey;
    bool is_carried = leading(state->directions) < KM_DEEPEST;
    bool only_same = depth < state->count && share_turn(state, depth);
    if (!only_same) {
        km_solver_refill(survey->solver);
        if (++state->questions > MOST_QUESTIONS ||
            !km_may_meet_when(survey, state->a, state->b, turns))
            return;
    }
    if (depth == state->count || (is_carried && state->from->outer != state->to->outer)) {
        record(state);
        return;
    }
    int least = only_same || (state->a == state->b && !is_carried) ? 0 : -1;
    for (int direction = least; direction <= !only_same; direction++) {
        state->directions[depth] = direction;
        refine(state, depth + 1,
               km_both(&survey->algebra, turns,
                       turns_apart(&survey->algebra, state->loops[depth]->nest, direction)));
    }
    state->directions[depth] = 0;
}

/* A head only reads what the region never writes. */
static void relate(search *state) {
    state->from = km_part_at(state->region, state->a->site);
    state->to = km_part_at(state->region, state->b->site);
    if (!state->from || !state->to || state->from->parts || state->to->parts)
        return;
    const km_part *common = state->from->outer;
    while (!km_c_contains(common->node, state->to->node))
        common = common->outer;
    for (state->count = common->depth + 1; common; common = common->outer)
        state->loops[common->depth] = common;
    refine(state, 0, NULL);
}

bool km_find_dependences(km_region *region) {
    km_survey *survey = &region->verdict->survey;
    search state = {.region = region};
    for (unsigned i = 0; i < survey->bases->len; i++) {
        km_base *base = survey->bases->pdata[i];
        if (!base->is_written || base->is_ghost)
            continue;
        km_settle(survey, base);
        for (unsigned a = 0; a < base->accesses->len && state.questions <= MOST_QUESTIONS; a++)
            for (unsigned b = a; b < base->accesses->len; b++) {
                state.a = base->accesses->pdata[a];
                state.b = base->accesses->pdata[b];
                if (state.a->writes || state.b->writes)
                    relate(&state);
            }
    }
    km_solver_refill(survey->solver);
    return state.questions <= MOST_QUESTIONS;
}

typedef struct {
    const km_region *region;
    const km_part *loop;
    unsigned position;
    GHashTable *sides[2]; /* the variables that are named before the position, and after it */
} sides;

static bool note_side(const km_c_node *node, void *data) {
    sides *state = data;
    const km_c_symbol *variable = node->symbol;
    if ((node->kind != KM_C_NAME && node->kind != KM_C_DECLARE) || !km_c_is_variable(variable))
        return true;
    const km_usage *usage = state->region->all->plan.usage;
    const km_part *part = km_part_at(state->region, node);
    bool is_shared = km_c_declared_in(variable, state->loop->node) ||
                     (km_is_plain_scalar(usage, variable) &&
                      km_is_assigned_in(usage, variable, state->loop->node));
    bool is_before = part->first < state->position;
    bool is_after = part->end > state->position;
    for (const km_part *loop = part; loop; loop = loop->outer)
        is_shared &= !loop->parts || loop->counted.counter != variable;
    if (is_shared && is_before)
        g_hash_table_add(state->sides[0], (void *)variable);
    if (is_shared && is_after)
        g_hash_table_add(state->sides[1], (void *)variable);
    return true;
}

bool km_may_cut(const km_region *region, const km_part *loop, unsigned position) {
    for (unsigned i = 0; i < region->dependences->len; i++) {
        const km_dependence *dependence = &g_array_index(region->dependences, km_dependence, i);
        if (km_lies_in(dependence, loop, 0) && km_carrier_of(dependence) == loop->depth &&
            dependence->from >= position && dependence->to < position)
            return false;
    }
    g_autoptr(GHashTable) before = g_hash_table_new(NULL, NULL),
                          after = g_hash_table_new(NULL, NULL);
    km_c_walk(loop->node, note_side, &(sides){region, loop, position, {before, after}});
    return !g_hash_table_find(before, km_is_among, after);
}
