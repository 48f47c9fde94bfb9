/* Statements, other than loops. */
#include "analysis/loops/walker.h"

void km_walk_assume(km_walker *walker, const km_formula *formula) {
    walker->condition = km_both(walker->algebra, walker->condition, formula);
}

static km_symbolic merged(km_walker *walker, const km_formula *test, km_symbolic a, km_symbolic b,
                          const km_c_type *type) {
    if (!a.is_set || !b.is_set)
        return (km_symbolic){0};
    if (a.poly && b.poly) {
        const km_poly *either = km_poly_choice(walker->algebra, test, a.poly, b.poly);
        if (either)
            return km_walk_integer(either);
    }
    if (a.place && a.place == b.place)
        return a;
    if (a.place && b.place && a.place->base == b.place->base)
        return km_walk_pointer(km_walk_anywhere(walker, a.place));
    for (size_t side = 0; side < 2 && a.place && b.place; side++)
        (side ? a : b).place->base->reached_otherwise = true;
    int depth = MAX(test->depth, MAX(a.depth, b.depth));
    return km_walk_unknown(walker, type, MIN(depth, km_walk_depth(walker)));
}

typedef struct {
    GArray *values;
    km_symbolic result;
    bool has_left;
} outcome;

static outcome run_arm(km_walker *walker, const km_formula *test, const km_c_node *arm,
                       const km_c_type *type, double share) {
    km_walker before = *walker;
    outcome end = {.values = walker->values = g_array_copy(before.values), .result.is_set = true};
    km_walk_assume(walker, test);
    walker->weight *= share;
    walker->branches++;
    if (arm && type)
        end.result = km_walk_value_as(walker, arm, type);
    else if (arm)
        km_walk_statement(walker, arm);
    end.has_left = walker->has_left;
    before.jumps = walker->jumps;
    before.steps = walker->steps;
    *walker = before;
    return end;
}

static km_symbolic value_in(const GArray *values, unsigned slot) {
    return slot < values->len ? g_array_index(values, km_symbolic, slot) : (km_symbolic){0};
}

km_symbolic km_walk_branch(km_walker *walker, const km_formula *test, const km_c_node *yes,
                           const km_c_node *no, const km_c_type *type) {
    const km_formula *opposite = km_not(walker->algebra, test);
    bool decided = !test || km_is_false(test);
    if (!decided && test->depth >= km_walk_depth(walker))
        km_walk_count(walker, KM_WORK_BRANCH, 1);
    /* An arm that never runs is still walked, because the clauses must cover what it names. */
    bool skips = decided && type && !km_has_effects(test ? yes : no);
    outcome a = run_arm(walker, test, skips && test ? NULL : yes, type, decided ? !test : 0.5);
    outcome b =
        run_arm(walker, opposite, skips && !test ? NULL : no, type, decided ? !opposite : 0.5);
    bool only_b = decided ? test != NULL : a.has_left, only_a = decided ? !test : b.has_left;
    g_array_set_size(walker->values, walker->survey->scalars->len);
    for (unsigned i = 0; i < walker->values->len; i++) {
        const km_scalar_use *use = walker->survey->scalars->pdata[i];
        km_symbolic left = value_in(a.values, i), right = value_in(b.values, i);
        bool same = left.poly == right.poly && left.place == right.place &&
                    left.depth == right.depth && left.is_set == right.is_set;
        bool is_real = use->variable->type->kind == KM_C_TYPE_REAL;
        g_array_index(walker->values, km_symbolic, i) =
            only_a   ? left
            : only_b ? right
            : same && (!is_real || left.depth >= test->depth)
                ? left
                : merged(walker, test, left, right, use->variable->type);
    }
    g_array_unref(a.values);
    g_array_unref(b.values);
    walker->has_left = only_a ? a.has_left : only_b && b.has_left;
    if (only_a != only_b)
        km_walk_assume(walker, only_a ? test : opposite);
    if (only_a || only_b || !type)
        return only_a ? a.result : b.result;
    return merged(walker, test, a.result, b.result, type);
}

static void walk_block(km_walker *walker, const km_c_node *block) {
    const km_formula *condition = walker->condition;
    unsigned branches = walker->branches;
    for (size_t i = 0; i < block->count; i++) {
        unsigned jumps = walker->jumps;
        km_walk_statement(walker, block->children[i]);
        if (walker->jumps != jumps) {
            km_walk_assume(walker, km_walk_unknown_truth(walker, km_walk_depth(walker)));
            walker->branches++;
        }
    }
    walker->condition = condition;
    walker->branches = branches;
}

/* Each case may be the first to run, or follow the one before. */
static void walk_switch(km_walker *walker, const km_c_node *node) {
    km_walk_value(walker, node->children[0]);
    km_walk_count(walker, KM_WORK_BRANCH, 1);
    const km_c_node *body = node->children[1];
    km_walker before = *walker;
    size_t count = body->kind == KM_C_BLOCK ? body->count : 1;
    walker->values = g_array_copy(before.values);
    walker->breakables++;
    walker->branches++;
    walker->weight /= 2;
    for (size_t i = 0; i < count; i++) {
        const km_c_node *statement = body->kind == KM_C_BLOCK ? body->children[i] : body;
        if (statement->kind == KM_C_CASE) {
            g_array_unref(walker->values);
            walker->values = g_array_copy(before.values);
            walker->has_left = before.has_left;
            walker->condition = before.condition;
            km_walk_forget(walker, body);
        }
        while (statement->kind == KM_C_CASE)
            statement = statement->children[2];
        km_walk_assume(walker, km_walk_unknown_truth(walker, km_walk_depth(walker)));
        km_walk_statement(walker, statement);
    }
    g_array_unref(walker->values);
    before.jumps += km_has_kind(body, KM_C_CONTINUE) || km_has_kind(body, KM_C_RETURN);
    before.steps = walker->steps;
    *walker = before;
    km_walk_forget(walker, body);
}

static void walk_declaration(km_walker *walker, const km_c_node *node) {
    const km_c_symbol *variable = node->symbol;
    for (size_t i = 1; i < node->count; i++)
        km_walk_value(walker, node->children[i]);
    if (variable->kind != KM_C_SYMBOL_VARIABLE || km_c_is_global(variable))
        return;
    if (variable->is_aliased)
        km_refuse_loop(walker->survey, "%s has a clean-up function", variable->name);
    bool followed = km_is_plain_scalar(walker->survey->usage, variable);
    if (followed)
        km_walk_declare(walker, variable,
                        km_walk_unknown(walker, variable->type, km_walk_depth(walker)));
    if (!node->children[0])
        return;
    if (followed) {
        km_walk_declare(walker, variable,
                        km_walk_value_as(walker, node->children[0], variable->type));
        return;
    }
    const km_place *stored = km_walk_value(walker, node->children[0]).place;
    if (stored)
        stored->base->reached_otherwise = true;
}

/* A thread does not know that an earlier turn has decided the result, and so does not skip it. */
void km_walk_risk(km_walker *walker) {
    if (walker->lazy)
        km_refuse_loop(walker->survey,
                       "line %u has an operand that may be invalid once && or || has its result",
                       walker->lazy->span.line);
}

static bool walk_accumulation(km_walker *walker, const km_c_node *statement) {
    km_accumulation found;
    if (!km_accumulation_of(walker->survey->usage, statement, &found))
        return false;
    const km_c_symbol *variable = km_c_variable(found.target);
    bool is_real = found.target->type->kind == KM_C_TYPE_REAL;
    const km_place *place = NULL;
    if (!variable || !km_is_plain_scalar(walker->survey->usage, variable)) {
        place = km_walk_place(walker, found.target);
        km_access *access = km_walk_access(walker, place, found.target, true);
        access->reads = true;
        access->reduction = found.operation;
    }
    if (is_real && (!place || km_place_depth(place) < km_walk_depth(walker)))
        km_walk_count(walker, KM_WORK_CHAINED, 1);
    if (!place && !km_walk_reduce(walker, found.target, found.operation))
        return false;
    km_walk_count(walker, KM_WORK_ARITHMETIC, is_real ? (double)found.count : 0);
    bool lazy = km_is_lazy(found.operation);
    walker->branches += lazy;
    for (size_t i = 0; i < found.count; i++) {
        walker->lazy = lazy && found.is_skippable[i] ? statement : NULL;
        km_walk_value(walker, found.operands[i]);
    }
    walker->branches -= lazy;
    walker->lazy = NULL;
    return true;
}

void km_walk_end_turn(km_walker *walker) {
    for (unsigned i = 0; !walker->has_left && i < walker->survey->scalars->len; i++)
        ((km_scalar_use *)walker->survey->scalars->pdata[i])->sometimes_unset |=
            !value_in(walker->values, i).is_set;
}

static void walk_jump(km_walker *walker, const km_c_node *node) {
    if (node->kind == KM_C_RETURN && walker->frame) {
        km_frame *frame = walker->frame;
        if (node->children[0])
            frame->result =
                km_walk_value_as(walker, node->children[0], frame->function->type->element);
        if (frame->result.place && frame->returns)
            frame->result.place->base->reached_otherwise = true;
        frame->returns += node->parent == frame->function->value ? 1 : 2;
    } else if (node->kind == KM_C_RETURN || (node->kind == KM_C_BREAK && !walker->breakables)) {
        walker->survey->is_ordered = true;
        km_refuse_loop(walker->survey, "line %u leaves it early", node->span.line);
    } else if (node->kind == KM_C_CONTINUE && !km_walk_depth(walker)) {
        km_walk_end_turn(walker);
    }
    walker->has_left = true;
    walker->jumps++;
}

void km_walk_statement(km_walker *walker, const km_c_node *node) {
    const km_c_node *const *child = node->children;
    for (size_t i = 0; i < node->pragma_count; i++)
        if (node->pragmas[i]->directive && !g_str_equal(node->pragmas[i]->directive, "simd"))
            km_refuse_loop(walker->survey, "it has an OpenMP directive inside, at line %u",
                           node->pragmas[i]->span.line);
    if (walker->survey->refusal || walk_accumulation(walker, node))
        return;
    switch (node->kind) {
    case KM_C_EVALUATE:
        km_walk_value(walker, child[0]);
        break;
    case KM_C_DECLARATIONS:
        for (size_t i = 0; i < node->count; i++)
            walk_declaration(walker, child[i]);
        break;
    case KM_C_BLOCK:
        walk_block(walker, node);
        break;
    case KM_C_IF:
        km_walk_branch(walker, km_walk_test(walker, child[0]), child[1], child[2], NULL);
        break;
    case KM_C_FOR:
    case KM_C_WHILE:
    case KM_C_DO:
        km_walk_loop(walker, node);
        break;
    case KM_C_SWITCH:
        walk_switch(walker, node);
        break;
    case KM_C_BREAK:
    case KM_C_CONTINUE:
    case KM_C_RETURN:
        walk_jump(walker, node);
        break;
    case KM_C_EMPTY:
        break;
    default:
        km_refuse_loop(walker->survey, "line %u has a label or a goto", node->span.line);
    }
}
