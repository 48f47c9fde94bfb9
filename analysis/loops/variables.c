/* Scalars, which are followed by value. */
#include "analysis/loops/walker.h"

bool km_walk_is_local(const km_walker *walker, const km_c_symbol *variable) {
    const km_c_node *loop = walker->survey->loop;
    return !km_c_is_global(variable) &&
           (km_c_declared_in(variable, loop) || variable->owner != km_c_function_of(loop));
}

km_scalar_use *km_walk_scalar(km_walker *walker, const km_c_symbol *variable) {
    const void **slot = km_algebra_slot(walker->algebra, "scalar", variable, NULL);
    if (!*slot) {
        km_scalar_use *use = KM_WALK_NEW(walker, km_scalar_use);
        *use = (km_scalar_use){.variable = variable,
                               .slot = walker->survey->scalars->len,
                               .is_local = km_walk_is_local(walker, variable)};
        g_ptr_array_add(walker->survey->scalars, use);
        *slot = use;
    }
    return (km_scalar_use *)*slot;
}

km_symbolic *km_walk_slot(km_walker *walker, const km_c_symbol *variable) {
    unsigned slot = km_walk_scalar(walker, variable)->slot;
    if (slot >= walker->values->len)
        g_array_set_size(walker->values, slot + 1);
    return &g_array_index(walker->values, km_symbolic, slot);
}

km_symbolic km_walk_outside(km_walker *walker, const km_c_node *expression) {
    km_walker before = *walker;
    walker->outside = true;
    walker->condition = NULL;
    km_symbolic value = km_walk_value(walker, expression);
    walker->outside = before.outside;
    walker->condition = before.condition;
    return value;
}

/* A variable that counts a loop around this one lies within that loop's bounds. */
static const km_formula *enclosing_bounds(km_walker *walker, const km_c_symbol *variable,
                                          km_symbolic value) {
    const km_usage *usage = walker->survey->usage;
    km_c_counted counted;
    const km_c_node *loop = km_loop_counted_by(usage, variable, walker->survey->loop, &counted);
    if (!loop || km_use_of(usage, variable->owner)->has_labels || km_has_kind(loop, KM_C_CASE) ||
        variable->type->size < 4)
        return NULL;
    const km_formula *bounds = NULL;
    bool rises = counted.relation[0] == '<';
    if (counted.relation[0] != '!' && counted.step && rises == (counted.step > 0) &&
        variable->type->is_signed && km_is_steady(usage, counted.first, loop))
        bounds = km_walk_compare(walker, rises ? ">=" : "<=", value,
                                 km_walk_outside(walker, counted.first), variable->type);
    if (counted.limit->type->is_signed == variable->type->is_signed &&
        km_is_steady(usage, counted.limit, loop))
        bounds =
            km_both(walker->algebra, bounds,
                    km_walk_compare(walker, counted.relation, value,
                                    km_walk_outside(walker, counted.limit), counted.limit->type));
    return bounds;
}

static void define_integer(km_walker *walker, const km_c_symbol *variable, km_symbolic value) {
    km_atom *atom = (km_atom *)km_poly_atom(value.poly);
    atom->variable = variable;
    if (km_c_lookup(walker->survey->loop, variable->name) == variable)
        atom->text = variable->name;
    const km_formula *condition = walker->condition, *known = NULL;
    walker->condition = NULL;
    const km_c_node *definition = km_definition_of(walker->survey->usage, variable);
    km_symbolic equal = definition ? km_walk_outside(walker, definition) : value;
    if (!definition)
        known = enclosing_bounds(walker, variable, value);
    else if (equal.poly && (variable->type->is_signed || km_walk_proves(walker, equal.poly)))
        known = km_same(walker->algebra, value.poly, equal.poly);
    else
        atom->definition = NULL, atom->is_unsigned = false; /* it may stand for a negative number */
    atom->definition = km_both(walker->algebra, atom->definition, known);
    walker->condition = condition;
}

static km_symbolic pointer_before_loop(km_walker *walker, const km_c_symbol *variable) {
    const km_c_node *definition = km_definition_of(walker->survey->usage, variable);
    const km_place *place = definition ? km_walk_outside(walker, definition).place : NULL;
    if (place) {
        bool outside = walker->outside;
        walker->outside = true;
        place = km_walk_retype(walker, km_walk_loosen(walker, place), variable->type->element);
        walker->outside = outside;
    }
    if (!place || place->is_sealed || place->base->is_unknown)
        return km_walk_pointer(km_walk_start(walker, km_walk_base(walker, variable, true)));
    place->base->reached_otherwise = true;
    return km_walk_pointer(place);
}

km_symbolic km_walk_before_loop(km_walker *walker, const km_c_symbol *variable) {
    const void **slot = km_algebra_slot(walker->algebra, "before", variable, NULL);
    if (*slot)
        return *(const km_symbolic *)*slot;
    km_symbolic *value = KM_WALK_NEW(walker, km_symbolic);
    *value = variable->type->kind == KM_C_TYPE_POINTER
                 ? pointer_before_loop(walker, variable)
                 : km_walk_unknown(walker, variable->type, KM_INVARIANT);
    *slot = value;
    if (value->poly)
        define_integer(walker, variable, *value);
    return *value;
}

km_base *km_base_behind(km_survey *survey, const km_c_symbol *variable) {
    const km_symbolic *value = *km_algebra_slot(&survey->algebra, "before", variable, NULL);
    if (value && value->place)
        return value->place->base;
    km_base *object = (km_base *)*km_algebra_slot(&survey->algebra, "object", variable, NULL);
    return variable->type->kind == KM_C_TYPE_POINTER ? NULL : object;
}

/* Another file may have made a pointer to a global. */
static void note_global(km_walker *walker, const km_c_node *name, bool writes) {
    const km_c_symbol *variable = name->symbol;
    if (variable->owner || km_use_of(walker->survey->usage, variable)->is_internal ||
        variable->type->is_const)
        return;
    km_base *base = km_walk_base(walker, variable, false);
    base->is_ghost = true;
    km_walk_access(walker, km_walk_start(walker, base), name, writes);
}

static bool is_changed(km_walker *walker, const km_c_symbol *variable) {
    return km_walk_is_local(walker, variable) ||
           km_is_assigned_in(walker->survey->usage, variable, walker->survey->loop);
}

/* A function would see the original, and not a thread's copy. */
static void refuse_in_call(km_walker *walker, const km_c_symbol *variable, const char *how) {
    if (walker->frame && km_c_is_global(variable))
        km_refuse_loop(walker->survey, "it calls %s, which %s %s", walker->frame->function->name,
                       how, variable->name);
}

km_symbolic km_walk_get(km_walker *walker, const km_c_node *name) {
    const km_c_symbol *variable = name->symbol;
    if (!walker->outside)
        note_global(walker, name, false);
    if (walker->outside || !is_changed(walker, variable))
        return km_walk_before_loop(walker, variable);
    refuse_in_call(walker, variable, "reads what the loop writes to");
    km_symbolic value = *km_walk_slot(walker, variable);
    if (value.is_set)
        return value;
    km_scalar_use *use = km_walk_scalar(walker, variable);
    use->exposed = use->exposed ? use->exposed : name;
    return km_walk_unknown(walker, variable->type, km_walk_depth(walker));
}

void km_walk_set(km_walker *walker, const km_c_node *name, km_symbolic value) {
    note_global(walker, name, true);
    refuse_in_call(walker, name->symbol, "writes");
    km_scalar_use *use = km_walk_scalar(walker, name->symbol);
    use->is_assigned = true;
    if (value.place && !use->is_local && !value.place->base->is_pointer)
        value.place->base->reached_otherwise = true;
    km_walk_declare(walker, name->symbol, value);
}

bool km_walk_reduce(km_walker *walker, const km_c_node *name, const char *operation) {
    km_scalar_use *use = km_walk_scalar(walker, name->symbol);
    if (use->is_local || km_walk_slot(walker, name->symbol)->is_set)
        return false;
    note_global(walker, name, true);
    refuse_in_call(walker, name->symbol, "writes");
    if (use->reduction && use->reduction != operation)
        use->exposed = name;
    use->reduction = operation;
    return true;
}

void km_walk_declare(km_walker *walker, const km_c_symbol *variable, km_symbolic value) {
    if (value.place)
        value = km_walk_pointer(km_walk_loosen(walker, value.place));
    *km_walk_slot(walker, variable) = value;
}

typedef struct {
    const km_usage *usage;
    GPtrArray *found;
} assigned_search;

static bool note_assigned(const km_c_node *node, void *data) {
    assigned_search *search = data;
    const km_c_symbol *variable = km_c_is_written(node) ? km_c_variable(node) : NULL;
    if (variable && km_is_plain_scalar(search->usage, variable) &&
        !g_ptr_array_find(search->found, variable, NULL))
        g_ptr_array_add(search->found, (void *)variable);
    return true;
}

GPtrArray *km_walk_assigned(const km_walker *walker, const km_c_node *statement) {
    assigned_search search = {walker->survey->usage, g_ptr_array_new()};
    km_c_walk(statement, note_assigned, &search);
    return search.found;
}

static bool only_moves(const km_walker *walker, const km_c_symbol *pointer,
                       const km_c_node *scope) {
    const GPtrArray *writes = km_use_of(walker->survey->usage, pointer)->writes;
    for (unsigned i = 0; i < writes->len; i++)
        if (km_c_contains(scope, writes->pdata[i]) && km_c_is(writes->pdata[i], KM_C_ASSIGN, "="))
            return false;
    return true;
}

void km_walk_forget(km_walker *walker, const km_c_node *statement) {
    g_autoptr(GPtrArray) variables = km_walk_assigned(walker, statement);
    for (unsigned i = 0; i < variables->len; i++) {
        const km_c_symbol *variable = variables->pdata[i];
        km_symbolic value = *km_walk_slot(walker, variable);
        if (!value.is_set)
            continue;
        if (value.place && only_moves(walker, variable, statement)) {
            km_atom *moved = km_atom_new(walker->algebra, KM_ATOM_UNKNOWN, km_walk_depth(walker));
            value = km_walk_pointer(
                km_walk_offset(walker, value.place, km_poly_of(walker->algebra, moved)));
        } else {
            value = km_walk_unknown(walker, variable->type, km_walk_depth(walker));
        }
        *km_walk_slot(walker, variable) = value;
    }
}
