/* Whether two accesses to one base can meet. */
#include "analysis/loops/verdict.h"

enum { DEEPEST_SPLIT = 3, MOST_PAIRS = 1 << 20 };

static bool stays_in_row(km_survey *survey, const km_access *access, const km_selector *selector) {
    km_algebra *algebra = &survey->algebra;
    const km_poly *index = selector->index,
                  *last = km_poly_affine(algebra, 1, selector->extent, -1);
    g_autoptr(GPtrArray) needs = g_ptr_array_copy(survey->needs, NULL, NULL);
    const km_poly *slack[] = {index, km_poly_add(algebra, last, -1, index)};
    for (size_t side = 0; side < 2; side++) {
        const km_formula *inside =
            km_at_least(algebra, slack[side], km_poly_constant(algebra, 0), 0);
        if (!slack[side] && !selector->is_loose)
            continue;
        const km_poly *least = km_bound(survey, slack[side], false, access->condition, needs);
        int64_t value = 0;
        if (km_poly_is_constant(least, &value) && value >= 0 && needs->len == survey->needs->len)
            continue;
        if (selector->is_loose) {
            if (!slack[side] || (!km_follows(survey->solver, algebra, access->condition, inside) &&
                                 !km_need(survey, least, access->condition, needs)))
                return false;
        } else if (km_is_surely_negative(survey, least) &&
                   !km_follows(survey->solver, algebra, access->condition, inside)) {
            return false;
        }
    }
    for (unsigned i = survey->needs->len; selector->is_loose && i < needs->len; i++)
        g_ptr_array_add(survey->needs, needs->pdata[i]);
    return true;
}

/* C lets no subscript leave its dimension, and that is relied on unless the bounds say otherwise.
 */
void km_settle(km_survey *survey, km_base *base) {
    for (unsigned i = 0; !base->is_settled && i < base->accesses->len; i++) {
        km_access *access = base->accesses->pdata[i];
        for (size_t k = 1; k < access->place.count; k++) {
            const km_selector *selector = &access->place.at[k];
            if (!selector->field && !selector->is_row && !stays_in_row(survey, access, selector))
                access->place =
                    (km_place){.base = base, .layout = access->place.layout, .is_sealed = true};
        }
    }
    base->is_settled = true;
}

/* The invariant that multiplies something varying, as a row's length does; the simplest such. */
static const km_poly *find_stride(km_algebra *algebra, const km_poly *value) {
    const km_poly *best = NULL, *rest = NULL;
    for (unsigned i = 0; value && i < value->count && value->terms[i].factors[1]; i++)
        for (size_t k = 0; k < KM_MOST_FACTORS && value->terms[i].factors[k]; k++) {
            const km_atom *atom = value->terms[i].factors[k];
            const km_poly *factor =
                atom->depth == KM_INVARIANT
                    ? NULL
                    : km_poly_divide(algebra, value, km_poly_of(algebra, atom), &rest);
            if (factor && factor->depth == KM_INVARIANT)
                best =
                    km_poly_affine(algebra, factor->terms[0].coefficient < 0 ? -1 : 1, factor, 0);
        }
    return best;
}

/* Linear consequences of value = 0. With value = stride * rows - rest, each number of rows puts the
 * rest at a known distance. */
static const km_formula *vanishes(km_algebra *algebra, const km_poly *value, unsigned depth) {
    const km_poly *zero = km_poly_constant(algebra, 0), *rest = NULL;
    const km_poly *stride = depth < DEEPEST_SPLIT ? find_stride(algebra, value) : NULL;
    const km_poly *rows = stride ? km_poly_divide(algebra, value, stride, &rest) : NULL;
    if (!rows)
        return km_same(algebra, value, zero);
    const km_formula *cases = km_at_least(algebra, zero, stride, 0);
    for (int64_t count = -2; count <= 2; count++) {
        const km_poly *more = km_poly_affine(algebra, 1, rows, -count);
        const km_poly *left = km_poly_add(algebra, rest, count, stride);
        const km_formula *then = count == 2 ? km_both(algebra, km_at_least(algebra, more, zero, 0),
                                                      km_at_least(algebra, zero, left, 0))
                                 : count == -2
                                     ? km_both(algebra, km_at_least(algebra, zero, more, 0),
                                               km_at_least(algebra, left, zero, 0))
                                     : km_both(algebra, vanishes(algebra, more, depth + 1),
                                               vanishes(algebra, left, depth + 1));
        cases = km_either(algebra, then, cases);
    }
    return cases;
}

typedef struct {
    km_survey *survey;
    const km_access *a, *b;
    GPtrArray *needs; /* may be NULL */
} pair;

/* That p, in a's turn, passes q, in b's, by less than the stride. */
static bool need_room(const pair *two, const km_poly *stride, const km_poly *p, const km_access *a,
                      const km_poly *q, const km_access *b) {
    km_algebra *algebra = &two->survey->algebra;
    const km_poly *reach =
        km_poly_add(algebra, km_bound(two->survey, p, true, a->condition, two->needs), -1,
                    km_bound(two->survey, q, false, b->condition, two->needs));
    return km_need(
        two->survey, km_poly_affine(algebra, 1, km_poly_add(algebra, stride, -1, reach), -1),
        km_both(algebra, a->condition, km_formula_twin(algebra, b->condition, 0)), two->needs);
}

static const km_formula *coincide(const pair *two, const km_poly *p, const km_poly *q,
                                  unsigned depth) {
    km_algebra *algebra = &two->survey->algebra;
    const km_poly *stride = two->needs && depth < DEEPEST_SPLIT ? find_stride(algebra, p) : NULL;
    const km_poly *p_rest = NULL, *q_rest = NULL;
    const km_poly *p_rows = stride ? km_poly_divide(algebra, p, stride, &p_rest) : NULL;
    const km_poly *q_rows = p_rows ? km_poly_divide(algebra, q, stride, &q_rest) : NULL;
    if (q_rows && need_room(two, stride, p_rest, two->a, q_rest, two->b) &&
        need_room(two, stride, q_rest, two->b, p_rest, two->a))
        return km_both(algebra, coincide(two, p_rows, q_rows, depth + 1),
                       coincide(two, p_rest, q_rest, depth + 1));
    return vanishes(algebra, km_poly_add(algebra, p, -1, km_poly_twin(algebra, q, 0)), 0);
}

static size_t comparable_selectors(const km_place *a, const km_place *b) {
    return km_layouts_match(a->view, b->view) ? MIN(a->count, b->count) : 0;
}

static bool may_meet(const pair *two, const km_formula *turns) {
    km_algebra *algebra = &two->survey->algebra;
    const km_place *a = &two->a->place, *b = &two->b->place;
    const km_formula *all = NULL;
    for (size_t i = 0, count = comparable_selectors(a, b); i < count; i++)
        all = km_both(algebra, all, coincide(two, a->at[i].index, b->at[i].index, 0));
    all = km_both(algebra, km_both(algebra, all, turns), two->a->condition);
    return km_may_hold(two->survey->solver,
                       km_both(algebra, all, km_formula_twin(algebra, two->b->condition, 0)));
}

bool km_may_meet_when(km_survey *survey, const km_access *a, const km_access *b,
                      const km_formula *turns) {
    bool has_rows = false;
    for (size_t i = 0; i < a->place.count; i++)
        has_rows |= find_stride(&survey->algebra, a->place.at[i].index) != NULL;
    return may_meet(&(pair){survey, a, b, NULL}, turns) &&
           (!has_rows || may_meet(&(pair){survey, a, b, survey->needs}, turns));
}

/* Most pairs share a subscript that is the counter, give or take an invariant. */
static bool is_plainly_apart(const km_survey *survey, const km_place *a, const km_place *b) {
    const km_atom *counter = km_own_nest(survey)->counter;
    for (size_t i = 0, count = comparable_selectors(a, b); i < count; i++) {
        const km_poly *index = a->at[i].index;
        bool only_counter = index == b->at[i].index && index->depth == 0;
        for (unsigned k = 0; only_counter && k < index->count; k++) {
            const km_term *term = &index->terms[k];
            only_counter =
                km_term_depth(term) < 0 || (term->factors[0] == counter && !term->factors[1]);
        }
        if (only_counter)
            return true;
    }
    return false;
}

static bool crosses_turns(km_survey *survey, const km_access *a, const km_access *b,
                          GPtrArray *needs) {
    km_algebra *algebra = &survey->algebra;
    if (is_plainly_apart(survey, &a->place, &b->place))
        return false;
    const km_nest *own = km_own_nest(survey);
    const km_poly *here = km_poly_of(algebra, own->counter),
                  *there = km_poly_twin(algebra, here, 0);
    const km_poly *gap = km_poly_add(algebra, there, -1, here);
    const km_formula *turns = km_at_least(algebra, gap, own->stride, 0);
    if (a != b)
        turns =
            km_either(algebra, turns,
                      km_at_least(algebra, km_poly_affine(algebra, -1, gap, 0), own->stride, 0));
    turns =
        km_both(algebra, turns, km_at_least(algebra, own->stride, km_poly_constant(algebra, 1), 0));
    return may_meet(&(pair){survey, a, b, NULL}, turns) &&
           (!needs || may_meet(&(pair){survey, a, b, needs}, turns));
}

/* One access for each place and condition; a write, if there is one. */
static GPtrArray *distinct_accesses(km_algebra *algebra, const km_base *base) {
    GPtrArray *distinct = g_ptr_array_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (int writes = 1; writes >= 0; writes--)
        for (unsigned i = 0; i < base->accesses->len; i++) {
            km_access *access = base->accesses->pdata[i];
            const void *key =
                km_algebra_slot(algebra, "access", access->condition, access->place.view);
            for (size_t k = 0; k < access->place.count; k++)
                key = km_algebra_slot(algebra, "at", key, access->place.at[k].index);
            if (access->writes == writes && g_hash_table_add(seen, (void *)key))
                g_ptr_array_add(distinct, access);
        }
    return distinct;
}

bool km_find_conflict(km_survey *survey, const km_base *base, GPtrArray *needs,
                      km_conflict *found) {
    g_autoptr(GPtrArray) all = distinct_accesses(&survey->algebra, base);
    size_t pairs = 0;
    for (unsigned i = 0; i < all->len && ((km_access *)all->pdata[i])->writes; i++)
        for (unsigned k = i; k < all->len; k++) {
            *found = (km_conflict){all->pdata[i], all->pdata[k]};
            survey->solver->gave_up |= ++pairs > MOST_PAIRS;
            if (pairs > MOST_PAIRS || crosses_turns(survey, found->write, found->other, needs))
                return true;
        }
    return false;
}

bool km_is_ever_written(km_survey *survey, const km_access *read) {
    const GPtrArray *accesses = read->place.base->accesses;
    for (unsigned i = 0; i < accesses->len; i++) {
        const km_access *write = accesses->pdata[i];
        if (write->writes && may_meet(&(pair){survey, read, write, NULL}, NULL))
            return true;
    }
    return false;
}
