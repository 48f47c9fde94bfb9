/* The loop under study, and the loops inside it. */
#include "analysis/loops/walker.h"

#include "formats/c/tokens.h"

bool km_refuse_loop(km_survey *survey, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (!survey->refusal)
        survey->refusal = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return false;
}

const char *km_walk_format(km_walker *walker, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return km_algebra_keep(walker->algebra, text);
}

km_nest *km_walk_enter(km_walker *walker, const km_c_node *node) {
    if (walker->nest)
        km_walk_count(walker, KM_WORK_ENTRY, 1);
    km_nest *nest = KM_WALK_NEW(walker, km_nest);
    *nest = (km_nest){.outer = walker->nest,
                      .node = node,
                      .depth = walker->nest ? walker->nest->depth + 1 : 0,
                      .step = 1,
                      .rises = true,
                      .stride = km_poly_constant(walker->algebra, 1)};
    g_ptr_array_add(walker->survey->nests, nest);
    return walker->nest = nest;
}

const km_poly *km_walk_counter(km_walker *walker, const km_poly *first, const km_poly *last) {
    km_algebra *algebra = walker->algebra;
    km_nest *nest = walker->nest;
    km_atom *counter = km_atom_new(algebra, KM_ATOM_COUNTER, nest->depth);
    counter->low = nest->rises ? first : last;
    counter->high = nest->rises ? last : first;
    nest->counter = counter;
    const km_poly *value = km_poly_of(algebra, counter);
    km_walk_assume(walker, km_at_least(algebra, value, counter->low, 0));
    km_walk_assume(walker, km_at_least(algebra, counter->high, value, 0));
    if (!last || !nest->step)
        km_walk_assume(walker, km_walk_unknown_truth(walker, nest->depth));
    if (!nest->step)
        return NULL;
    const km_poly *distance =
        km_poly_affine(algebra, nest->rises ? 1 : -1, km_poly_add(algebra, value, -1, first), 0);
    const km_poly *turns = km_poly_floor(algebra, distance, ABS(nest->step));
    km_walk_assume(walker,
                   km_same(algebra, distance, km_poly_affine(algebra, ABS(nest->step), turns, 0)));
    return turns;
}

/* Why OpenMP could not count it as C does, or NULL. */
static const char *counting_fault(const km_walker *walker, const km_c_node *loop,
                                  km_c_counted *counted) {
    if (!km_c_counted_loop(loop, counted))
        return "it is not of the form for (i = a; i < b; i += c)";
    const km_c_type *type = counted->counter->type;
    if (!km_is_plain_scalar(walker->survey->usage, counted->counter))
        return "its counter is volatile, or its address is taken";
    if (km_is_assigned_in(walker->survey->usage, counted->counter, loop->children[KM_C_FOR_BODY]))
        return "its body changes its counter";
    if (km_has_kind(counted->limit, KM_C_ASSIGN) || km_has_kind(counted->limit, KM_C_STEP) ||
        km_has_effects(counted->step_node) || km_c_mentions(counted->step_node, counted->counter))
        return "its head changes more than its counter";
    bool unequal = counted->relation[0] == '!';
    if (unequal ? ABS(counted->step) != 1 || (type->kind == KM_C_TYPE_INTEGER && type->size < 4)
                : (counted->relation[0] == '<') !=
                      (counted->step ? counted->step > 0 : !counted->subtracts))
        return "its step does not lead to its limit";
    int64_t limit = 0;
    if (type->size < 4 &&
        !(km_c_fold(counted->limit, NULL, &limit) && limit > 0 && counted->step > 0 &&
          limit + counted->step < (int64_t)1 << (8 * type->size - type->is_signed)))
        return "its counter may wrap around";
    return ABS(counted->step) > INT32_MAX / 2 ? "its counter may wrap around" : NULL;
}

static const km_poly *position_of(km_symbolic value) {
    const km_place *place = value.place;
    if (!place)
        return value.poly;
    return place->count && !place->is_sealed && !place->at[place->count - 1].field
               ? place->at[place->count - 1].index
               : NULL;
}

/* Where a pointer's limit lies along its last subscript. */
static const km_poly *pointer_limit(km_walker *walker, const km_place *first, km_symbolic limit) {
    const km_place *end = limit.place;
    if (!position_of(limit) || end->count != first->count || end->view != first->view)
        return NULL;
    for (size_t i = 0; i + 1 < end->count; i++)
        if (end->at[i].index != first->at[i].index)
            return NULL;
    if (end->base == first->base)
        return position_of(limit);
    if (end->count > 1 || end->view || !end->base->variable || !first->base->variable ||
        !end->base->text || !first->base->text)
        return NULL;
    km_atom *gap = km_atom_new(walker->algebra, KM_ATOM_UNKNOWN, KM_INVARIANT);
    gap->text = km_walk_format(walker, "(%s - %s)", end->base->text, first->base->text);
    return km_poly_add(walker->algebra, position_of(limit), 1, km_poly_of(walker->algebra, gap));
}

typedef struct {
    km_symbolic first, limit;
    const km_poly *turns; /* how many came before this one; NULL if that is not known */
    bool is_steady;       /* the limit and the step */
} head;

/* Evaluates the limit and the step, and gives the counter its value in some turn. */
static void start_turn(km_walker *walker, const km_c_counted *counted, head *loop) {
    km_algebra *algebra = walker->algebra;
    km_nest *nest = walker->nest;
    const km_c_type *type = counted->counter->type;
    nest->step = counted->step;
    nest->rises = counted->step ? counted->step > 0 : !counted->subtracts;
    nest->stride = counted->step ? km_poly_constant(algebra, ABS(counted->step))
                                 : km_walk_value(walker, counted->step_node).poly;
    loop->limit = km_walk_value(walker, counted->limit);
    loop->is_steady =
        loop->limit.depth < nest->depth && nest->stride && nest->stride->depth < nest->depth;
    const km_poly *first = position_of(loop->first), *limit = NULL;
    if (first && loop->first.poly)
        first = km_walk_exact(walker, loop->first, type);
    if (first && loop->limit.depth < nest->depth)
        limit = loop->first.place  ? pointer_limit(walker, loop->first.place, loop->limit)
                : loop->limit.poly ? km_walk_exact(walker, loop->limit, counted->limit->type)
                                   : NULL;
    if (!first) {
        km_walk_assume(walker, km_walk_unknown_truth(walker, nest->depth));
        km_walk_declare(walker, counted->counter, km_walk_unknown(walker, type, nest->depth));
        return;
    }
    int64_t short_of = km_word_in(counted->relation, "<= >=") ? 0 : nest->rises ? -1 : 1;
    loop->turns = km_walk_counter(walker, first, km_poly_affine(algebra, 1, limit, short_of));
    const km_poly *value = km_poly_of(algebra, nest->counter);
    km_walk_declare(walker, counted->counter,
                    loop->first.place
                        ? km_walk_pointer(km_walk_offset(walker, loop->first.place,
                                                         km_poly_add(algebra, value, -1, first)))
                        : km_walk_integer(value));
}

static km_symbolic advanced(km_walker *walker, const km_c_symbol *variable, km_symbolic start,
                            int64_t step, const km_poly *turns) {
    const km_poly *offset = km_poly_affine(walker->algebra, step, turns, 0);
    if (start.place)
        return km_walk_pointer(
            km_walk_offset(walker, start.place, variable->type->element->size ? offset : NULL));
    const km_poly *value = km_poly_add(walker->algebra, start.poly, 1, offset);
    return value ? km_walk_integer(value)
                 : km_walk_unknown(walker, variable->type, km_walk_depth(walker));
}

static void advance_inner(km_walker *walker, const km_c_node *loop, const GArray *at_entry,
                          const km_poly *turns) {
    g_autoptr(GPtrArray) variables = km_walk_assigned(walker, loop->children[KM_C_FOR_BODY]);
    for (unsigned i = 0; turns && i < variables->len; i++) {
        const km_c_symbol *variable = variables->pdata[i];
        unsigned slot = km_walk_scalar(walker, variable)->slot;
        int64_t step = km_induction_step(walker->survey->usage, variable, loop);
        if (step && slot < at_entry->len && g_array_index(at_entry, km_symbolic, slot).is_set)
            km_walk_declare(walker, variable,
                            advanced(walker, variable, g_array_index(at_entry, km_symbolic, slot),
                                     step, turns));
    }
}

/* A signed counter that is compared as unsigned must not be negative. */
static bool is_compared_as_unsigned(const km_c_counted *counted) {
    return counted->counter->type->is_signed && !counted->limit->type->is_signed &&
           counted->limit->type->kind == KM_C_TYPE_INTEGER;
}

static bool counts_plainly(km_walker *walker, const km_c_node *loop, bool leaves_early,
                           km_c_counted *counted) {
    if (counting_fault(walker, loop, counted) || km_has_effects(counted->limit))
        return false;
    /* With no other way out, a counter that wrapped or turned back would overflow or never stop. */
    bool sure = counted->step && counted->relation[0] != '!' &&
                (counted->step > 0 || counted->counter->type->is_signed);
    if (is_compared_as_unsigned(counted))
        return sure && counted->step > 0;
    return sure || !leaves_early;
}

static void run_uncounted(km_walker *walker, const km_c_node *loop) {
    bool is_for = loop->kind == KM_C_FOR;
    const km_c_node *test = km_c_loop_test(loop), *body = km_c_loop_body(loop);
    const km_c_node *after = is_for                  ? loop->children[KM_C_FOR_STEP]
                             : loop->kind == KM_C_DO ? test
                                                     : NULL;
    km_walk_assume(walker, km_walk_unknown_truth(walker, km_walk_depth(walker)));
    walker->branches++;
    if (test && loop->kind != KM_C_DO)
        km_walk_assume(walker, km_walk_test(walker, test));
    g_autoptr(GArray) at_head = g_array_copy(walker->values);
    const km_formula *condition = walker->condition;
    km_walk_statement(walker, body);
    if (km_has_kind(body, KM_C_CONTINUE) || walker->has_left) {
        g_array_set_size(walker->values, 0);
        g_array_append_vals(walker->values, at_head->data, at_head->len);
        km_walk_forget(walker, body);
    }
    walker->condition = condition;
    if (after)
        km_walk_value(walker, after);
}

void km_walk_loop(km_walker *walker, const km_c_node *loop) {
    const km_c_node *start = loop->kind == KM_C_FOR ? loop->children[KM_C_FOR_START] : NULL;
    if (start && start->kind == KM_C_DECLARATIONS)
        km_walk_statement(walker, start);
    else if (start)
        km_walk_value(walker, start);
    bool returns = km_has_kind(loop, KM_C_RETURN),
         leaves_early = returns || km_has_kind(loop, KM_C_BREAK);
    km_c_counted counted;
    bool counts = !walker->survey->refusal && counts_plainly(walker, loop, leaves_early, &counted);
    head turn = {.first = counts ? *km_walk_slot(walker, counted.counter) : (km_symbolic){0}};
    km_walker before = *walker;
    g_autoptr(GArray) inside = walker->values = g_array_copy(before.values);
    const km_nest *nest = km_walk_enter(walker, loop);
    walker->breakables++;
    km_walk_forget(walker, loop);
    if (counts) {
        start_turn(walker, &counted, &turn);
        advance_inner(walker, loop, before.values, turn.turns);
        if (leaves_early || is_compared_as_unsigned(&counted))
            km_walk_assume(walker, km_walk_unknown_truth(walker, nest->depth));
        km_walk_statement(walker, loop->children[KM_C_FOR_BODY]);
    } else {
        run_uncounted(walker, loop);
    }
    before.jumps += returns;
    before.steps = walker->steps;
    *walker = before;
    /* What the body always sets is set afterwards, if it is sure to run. */
    g_autoptr(GPtrArray) variables = km_walk_assigned(walker, loop);
    bool unset = false;
    for (unsigned i = 0; i < variables->len; i++)
        unset |= !km_walk_slot(walker, variables->pdata[i])->is_set &&
                 !km_c_declared_in(variables->pdata[i], loop);
    if (unset && nest->counter && !leaves_early && !km_has_kind(loop, KM_C_CONTINUE) &&
        !is_compared_as_unsigned(&counted) &&
        km_walk_proves(walker,
                       km_poly_add(walker->algebra, nest->counter->high, -1, nest->counter->low)))
        for (unsigned i = 0; i < MIN(inside->len, walker->values->len); i++)
            if (!g_array_index(walker->values, km_symbolic, i).is_set)
                g_array_index(walker->values, km_symbolic, i) =
                    g_array_index(inside, km_symbolic, i);
    for (unsigned i = 0; i < variables->len; i++) {
        km_symbolic *value = km_walk_slot(walker, variables->pdata[i]);
        const km_c_symbol *variable = variables->pdata[i];
        if (value->place)
            value->place->base->reached_otherwise |= !value->place->base->is_pointer;
        if (value->is_set)
            *value = km_walk_unknown(walker, variable->type, km_walk_depth(walker));
    }
}

static size_t count_mentions(const km_c_node *node, const km_c_symbol *variable) {
    size_t count = node && node->kind == KM_C_NAME && node->symbol == variable;
    for (size_t i = 0; node && i < node->count; i++)
        count += count_mentions(node->children[i], variable);
    return count;
}

/* One that nothing else uses is a reduction instead. */
static bool is_used_as_it_counts(const km_walker *walker, const km_c_symbol *variable) {
    const km_c_node *loop = walker->survey->loop;
    const GPtrArray *writes = km_use_of(walker->survey->usage, variable)->writes;
    for (unsigned i = 0; i < writes->len; i++) {
        const km_c_node *write = writes->pdata[i];
        if (km_c_contains(loop, write))
            return write->parent->kind != KM_C_EVALUATE ||
                   variable->type->kind == KM_C_TYPE_POINTER ||
                   count_mentions(loop, variable) > count_mentions(write, variable);
    }
    return false;
}

static void start_inductions(km_walker *walker, const km_poly *turns) {
    const km_c_node *loop = walker->survey->loop;
    g_autoptr(GPtrArray) variables = km_walk_assigned(walker, loop->children[KM_C_FOR_BODY]);
    for (unsigned i = 0; i < variables->len; i++) {
        const km_c_symbol *variable = variables->pdata[i];
        km_scalar_use *use = km_walk_scalar(walker, variable);
        if (turns && is_used_as_it_counts(walker, variable))
            use->induction = km_induction_step(walker->survey->usage, variable, loop);
        if (use->induction)
            km_walk_declare(walker, variable,
                            advanced(walker, variable, km_walk_before_loop(walker, variable),
                                     use->induction, turns));
    }
}

static void require(km_walker *walker, const km_poly *at_least_zero) {
    if (!km_need(walker->survey, at_least_zero, NULL, walker->survey->needs))
        km_refuse_loop(walker->survey, "its counter may wrap around or turn back");
}

static void walk_own_loop(km_walker *walker) {
    km_survey *survey = walker->survey;
    km_c_counted *counted = &survey->counted;
    const km_nest *nest = km_walk_enter(walker, survey->loop);
    const char *fault = counting_fault(walker, survey->loop, counted);
    if (fault) {
        km_refuse_loop(survey, "%s", fault);
        return;
    }
    walker->in_head = true;
    head turn = {.first = km_walk_value_as(walker, counted->first, counted->counter->type)};
    start_turn(walker, counted, &turn);
    walker->in_head = false;
    if (!turn.is_steady || turn.first.depth != KM_INVARIANT || !nest->counter ||
        km_has_kind(counted->first, KM_C_ASSIGN) || km_has_kind(counted->first, KM_C_STEP)) {
        km_refuse_loop(survey, "its bounds may change while it runs");
        return;
    }
    if (!counted->step)
        require(walker, km_poly_affine(walker->algebra, 1, nest->stride, -1));
    if (is_compared_as_unsigned(counted))
        require(walker, nest->counter->low);
    /* OpenMP converts the limit to the counter's type. */
    if (!counted->counter->type->is_signed && counted->limit->type->is_signed)
        require(walker, turn.limit.poly);
    survey->runs = walker->condition;
    const km_c_node *start = survey->loop->children[KM_C_FOR_START];
    if (start->kind == KM_C_ASSIGN)
        km_walk_set(walker, start->children[0], *km_walk_slot(walker, counted->counter));
    start_inductions(walker, turn.turns);
    km_walk_statement(walker, survey->loop->children[KM_C_FOR_BODY]);
    km_walk_end_turn(walker);
}

void km_survey_run(km_survey *survey) {
    km_algebra_init(&survey->algebra);
    survey->refusal = NULL;
    survey->runs = NULL;
    survey->needs = g_ptr_array_new();
    survey->bases = g_ptr_array_new();
    survey->scalars = g_ptr_array_new();
    survey->nests = g_ptr_array_new();
    g_autoptr(GArray) values = g_array_new(false, true, sizeof(km_symbolic));
    walk_own_loop(
        &(km_walker){.survey = survey, .algebra = &survey->algebra, .values = values, .weight = 1});
}

void km_survey_clear(km_survey *survey) {
    for (unsigned i = 0; i < survey->bases->len; i++)
        g_ptr_array_unref(((km_base *)survey->bases->pdata[i])->accesses);
    g_ptr_array_unref(survey->needs);
    g_ptr_array_unref(survey->bases);
    g_ptr_array_unref(survey->scalars);
    g_ptr_array_unref(survey->nests);
    g_free(survey->refusal);
    km_algebra_clear(&survey->algebra);
}
