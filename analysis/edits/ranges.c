/* The bounds of a band's loops in another order, by Fourier-Motzkin elimination over the user's own
 * expressions, so that macros stay as they were written. */
#include "analysis/edits/region.h"

#include "analysis/loops/patterns.h"
#include "formats/c/tokens.h"

#include <inttypes.h>

enum { LARGEST_CONSTANT = 1 << 30 };

static bool mentions_counter(const km_band *band, const km_c_node *node) {
    for (int depth = band->top; depth <= band->last; depth++)
        if (km_c_mentions(node, band->loops[depth]->counted.counter))
            return true;
    return false;
}

static bool keeps_value(const km_c_node *cast) {
    const km_c_type *from = cast->children[0]->type, *to = cast->type;
    int64_t before = 0, after = 0;
    if (km_c_fold(cast->children[0], NULL, &before) && km_c_fold(cast, NULL, &after))
        return before == after;
    return from->kind == KM_C_TYPE_INTEGER &&
           (from->is_signed == to->is_signed ? to->size >= from->size
                                             : to->is_signed && to->size > from->size);
}

static bool add_steady(km_band *band, const km_c_node *node, int64_t scale, km_sum *sum) {
    g_autofree char *operand = km_operand_text(node);
    g_autofree char *text = node->kind == KM_C_CAST && node->is_implicit
                                ? g_strdup_printf("(%s)%s", node->type->name, operand)
                                : g_steal_pointer(&operand);
    size_t term = KM_STEADY_TERMS;
    while (term < KM_TERMS && band->names[term] && !g_str_equal(band->names[term], text))
        term++;
    if (term == KM_TERMS || mentions_counter(band, node))
        return false;
    band->names[term] = band->names[term] ? band->names[term] : g_steal_pointer(&text);
    sum->of[term] += scale;
    return true;
}

static bool add_node(km_band *band, const km_c_node *node, int64_t scale, km_sum *sum) {
    if (node->kind == KM_C_CAST && node->is_implicit && keeps_value(node))
        return add_node(band, node->children[0], scale, sum);
    for (int depth = band->top; node->kind == KM_C_NAME && depth <= band->last; depth++)
        if (node->symbol == band->loops[depth]->counted.counter)
            return sum->of[depth] += scale, true;
    if (node->kind == KM_C_INTEGER && !node->span.begins_in_macro && node->integer >= 0 &&
        node->integer < LARGEST_CONSTANT && (node->type->size == 4 || node->integer < 2))
        return sum->constant += scale * node->integer, true;
    /* A narrow operand that was widened first must not be added up in its own type. */
    bool splits = km_c_is(node, KM_C_BINARY, node->type->is_signed ? "+ -" : "+") &&
                  km_has_spelled_operator(node) &&
                  (mentions_counter(band, node) || node->type->size == 4);
    if (!splits)
        return add_steady(band, node, scale, sum);
    return add_node(band, node->children[0], scale, sum) &&
           add_node(band, node->children[1], *node->text == '-' ? -scale : scale, sum);
}

static bool read_bounds(km_band *band, int depth) {
    const km_c_counted *counted = &band->loops[depth]->counted;
    bool rises = counted->step > 0, is_signed = counted->counter->type->is_signed;
    int64_t first = -1;
    if (ABS(counted->step) != 1 || counted->relation[0] == '!' || !km_is_spelled(counted->first) ||
        !km_is_spelled(counted->limit))
        return false;
    if (!is_signed || !counted->limit->type->is_signed) {
        band->has_unsigned = true;
        if (!rises || (is_signed && (!km_c_fold(counted->first, NULL, &first) || first < 0)))
            return false;
    }
    bool is_inclusive = km_word_in(counted->relation, "<= >=");
    band->lower[depth].constant = !rises && !is_inclusive;
    band->upper[depth].constant = !rises || is_inclusive;
    return add_node(band, rises ? counted->first : counted->limit, 1, &band->lower[depth]) &&
           add_node(band, rises ? counted->limit : counted->first, 1, &band->upper[depth]);
}

typedef struct {
    km_band *band;
    int depth;
    bool is_usable;
} head_check;

/* Looks for what may trap, and for names that a counter would hide or that tie a fixed head. */
static bool check_head(const km_c_node *node, void *data) {
    head_check *state = data;
    km_band *band = state->band;
    if (node->kind == KM_C_SUBSCRIPT || node->kind == KM_C_DEREFERENCE ||
        km_c_is(node, KM_C_MEMBER, "->") || km_c_is_risky_division(node))
        band->deepest_risk = state->depth;
    for (int depth = band->top; node->kind == KM_C_NAME && depth <= band->last; depth++) {
        const km_c_symbol *counter = band->loops[depth]->counted.counter;
        bool ties = node->symbol == counter && depth != state->depth;
        band->is_triangular |= ties;
        state->is_usable &=
            node->symbol == counter || !g_str_equal(node->symbol->name, counter->name);
        state->is_usable &= !ties || (band->is_linear[depth] && band->is_linear[state->depth]);
    }
    return true;
}

static bool has_usable_heads(km_band *band) {
    head_check state = {band, 0, true};
    bool all_unsigned = true;
    for (state.depth = band->top; state.depth <= band->last; state.depth++) {
        const km_part *loop = band->loops[state.depth];
        bool was_triangular = band->is_triangular;
        for (size_t i = 0; i < KM_C_FOR_BODY; i++)
            km_c_walk(loop->node->children[i], check_head, &state);
        all_unsigned &= !loop->counted.counter->type->is_signed;
        for (int outer = band->top; band->deepest_risk == state.depth && outer < state.depth;
             outer++)
            state.is_usable &= band->is_linear[outer] && !was_triangular;
    }
    return state.is_usable && (!band->is_triangular || !band->has_unsigned || all_unsigned);
}

const km_band *km_band_new(km_region *region, const km_part *top, const km_part *last) {
    km_band *band = g_new(km_band, 1);
    *band = (km_band){.region = region, .top = top->depth, .last = last->depth};
    g_ptr_array_add(region->bands, band);
    for (const km_part *loop = last; loop; loop = loop->outer) {
        const char *name = loop->counted.counter->name;
        band->loops[loop->depth] = loop;
        band->names[loop->depth] = g_strdup(name);
        band->names[KM_TILE_TERMS + loop->depth] = km_fresh_name(region->all, name, "tile");
        band->names[KM_BLOCK_TERMS + loop->depth] = km_fresh_name(region->all, name, "block");
    }
    for (int depth = band->top; depth <= band->last; depth++)
        band->is_linear[depth] = read_bounds(band, depth);
    return has_usable_heads(band) ? band : NULL;
}

bool km_is_tileable(const km_band *band, int depth) {
    return depth >= band->top && band->is_linear[depth] && band->loops[depth]->counted.step > 0 &&
           !band->region->all->is_c89;
}

void km_add_sum(km_sums *sums, km_sum sum) {
    for (unsigned i = 0; i < MIN(sums->count, KM_MOST_SUMS); i++)
        if (!memcmp(&sums->at[i], &sum, sizeof sum))
            return;
    if (sums->count < KM_MOST_SUMS)
        sums->at[sums->count] = sum;
    sums->count++;
}

/* a + scale * b + offset */
static km_sum combined(km_sum a, int64_t scale, const km_sum *b, int64_t offset) {
    for (size_t term = 0; term < KM_TERMS; term++)
        a.of[term] += scale * b->of[term];
    a.constant += scale * b->constant + offset;
    return a;
}

/* What is not negative where a bound holds; and back. */
static km_sum slack_of(const km_sum *bound, int depth, bool is_upper) {
    km_sum slack = combined((km_sum){0}, is_upper ? 1 : -1, bound, -is_upper);
    slack.of[depth] += is_upper ? -1 : 1;
    return slack;
}

static km_sum bound_of(km_sum slack, int depth) {
    bool is_upper = slack.of[depth] < 0;
    slack.of[depth] = 0;
    return combined((km_sum){0}, is_upper ? 1 : -1, &slack, is_upper);
}

/* Takes a counter's bounds out of the slacks, and leaves what they imply for the others. */
static bool eliminate(km_sums *slacks, int depth, km_range *range) {
    km_sums rest = {0};
    *range = (km_range){0};
    for (unsigned i = 0; i < slacks->count; i++) {
        int64_t factor = slacks->at[i].of[depth];
        if (ABS(factor) > 1)
            return false;
        km_add_sum(!factor      ? &rest
                   : factor > 0 ? &range->lower
                                : &range->upper,
                   factor ? bound_of(slacks->at[i], depth) : slacks->at[i]);
    }
    for (unsigned low = 0; low < range->lower.count; low++)
        for (unsigned high = 0; high < range->upper.count; high++)
            km_add_sum(&rest, combined(range->upper.at[high], -1, &range->lower.at[low], -1));
    *slacks = rest;
    return rest.count <= KM_MOST_SUMS && range->lower.count && range->upper.count &&
           range->lower.count + range->upper.count < KM_MOST_SUMS / 2;
}

typedef struct {
    km_solver *solver;
    km_algebra algebra;
    const km_poly *terms[KM_TERMS];
} prover;

static const km_formula *holds(prover *state, const km_sum *bound, int depth, bool is_upper) {
    km_algebra *algebra = &state->algebra;
    km_sum slack = slack_of(bound, depth, is_upper);
    const km_poly *poly = km_poly_constant(algebra, slack.constant);
    for (size_t term = 0; term < KM_TERMS; term++) {
        if (slack.of[term] && !state->terms[term])
            state->terms[term] =
                km_poly_of(algebra, km_atom_new(algebra, KM_ATOM_UNKNOWN, KM_INVARIANT));
        if (slack.of[term])
            poly = km_poly_add(algebra, poly, slack.of[term], state->terms[term]);
    }
    return km_at_least(algebra, poly, km_poly_constant(algebra, 0), 0);
}

/* Drops the bounds that follow from the others on that side and from those of the outer loops. */
static const km_formula *prune(prover *state, const km_formula *known, km_sums *bounds, int depth,
                               bool is_upper) {
    for (unsigned i = 0; bounds->count > 1 && i < bounds->count;) {
        const km_formula *others = known, *claim = holds(state, &bounds->at[i], depth, is_upper);
        for (unsigned k = 0; k < bounds->count; k++)
            if (k != i)
                others =
                    km_both(&state->algebra, others, holds(state, &bounds->at[k], depth, is_upper));
        if (claim && km_follows(state->solver, &state->algebra, others, claim))
            bounds->at[i] = bounds->at[--bounds->count];
        else
            i++;
    }
    for (unsigned i = 0; i < bounds->count; i++)
        known = km_both(&state->algebra, known, holds(state, &bounds->at[i], depth, is_upper));
    return known;
}

static bool subtracts(const km_sums *sums) {
    bool found = false;
    for (unsigned i = 0; i < sums->count; i++)
        for (size_t term = 0; term < KM_TERMS; term++)
            found |= sums->at[i].of[term] < 0 || sums->at[i].constant < 0;
    return found;
}

bool km_band_ranges(const km_band *band, const int *order, km_range *ranges) {
    km_sums slacks = {0};
    for (int depth = band->top; depth <= band->last; depth++)
        if (band->is_linear[depth]) {
            km_add_sum(&slacks, slack_of(&band->lower[depth], depth, false));
            km_add_sum(&slacks, slack_of(&band->upper[depth], depth, true));
        }
    for (int place = band->last; place >= band->top; place--)
        if (band->is_linear[order[place]] &&
            !eliminate(&slacks, order[place], &ranges[order[place]]))
            return false;
    prover state = {.solver = &band->region->all->plan.solver};
    km_algebra_init(&state.algebra);
    km_solver_refill(state.solver);
    const km_formula *known = NULL;
    bool may_wrap = false;
    for (int place = band->top; band->is_triangular && place <= band->last; place++) {
        km_range *range = &ranges[order[place]];
        if (!band->is_linear[order[place]])
            continue;
        known = prune(&state, known, &range->lower, order[place], false);
        known = prune(&state, known, &range->upper, order[place], true);
        may_wrap |= band->has_unsigned && (subtracts(&range->lower) || subtracts(&range->upper));
    }
    km_algebra_clear(&state.algebra);
    return !may_wrap;
}

bool km_band_extent(const km_band *band, int depth, km_range *extent) {
    int order[KM_DEEPEST];
    for (int place = 0; place <= band->last; place++)
        order[place] = place == band->top                    ? depth
                       : place > band->top && place <= depth ? place - 1
                                                             : place;
    g_autofree km_range *ranges = g_new0(km_range, KM_DEEPEST);
    bool found = km_band_ranges(band, order, ranges);
    *extent = ranges[depth];
    return found;
}

static void append_term(GString *text, int64_t factor, const char *name) {
    g_string_append(text, factor < 0 ? (text->len ? " - " : "-") : text->len ? " + " : "");
    if (!name || ABS(factor) != 1)
        g_string_append_printf(text, "%" PRId64 "%s", ABS(factor), name ? " * " : "");
    g_string_append(text, name ? name : "");
}

char *km_sum_text(const km_band *band, const km_sum *sum) {
    GString *text = g_string_new(NULL);
    for (int sign = 1; sign >= -1; sign -= 2)
        for (size_t term = 0; term < KM_TERMS; term++)
            if (sign * sum->of[term] > 0)
                append_term(text, sum->of[term], band->names[term]);
    if (sum->constant || !text->len)
        append_term(text, sum->constant, NULL);
    return g_string_free(text, false);
}
