/* Where pointers come from, over all the assignments of a function and the calls of a static one.
 */
#include "analysis/loops/usage.h"

enum { DEEPEST_CALLER = 3 };

/* An object, the value that a parameter starts with, or what a call allocates. With none of them
 * set, anything. */
typedef struct {
    const km_c_symbol *object, *parameter;
    const km_c_node *allocation;
} origin;

typedef struct {
    const km_usage *usage;
    GArray *origins;
    GPtrArray *followed;
} search;

static void add(search *state, origin found) {
    g_array_append_val(state->origins, found);
}

static void follow(search *state, const km_c_node *pointer);

static void follow_variable(search *state, const km_c_symbol *variable) {
    if (g_ptr_array_find(state->followed, variable, NULL))
        return;
    g_ptr_array_add(state->followed, (void *)variable);
    if (km_c_is_global(variable) || !km_is_plain_scalar(state->usage, variable)) {
        add(state, (origin){0});
        return;
    }
    if (variable->kind == KM_C_SYMBOL_PARAMETER)
        add(state, (origin){.parameter = variable});
    else if (variable->value)
        follow(state, variable->value);
    const GPtrArray *writes = km_use_of(state->usage, variable)->writes;
    for (unsigned i = 0; i < writes->len; i++) {
        const km_c_node *write = writes->pdata[i];
        if (km_c_is(write, KM_C_ASSIGN, "="))
            follow(state, write->children[1]);
        else if (write->kind == KM_C_ADDRESS)
            add(state, (origin){0});
    }
}

static void follow_place(search *state, const km_c_node *lvalue) {
    if (lvalue->kind == KM_C_NAME)
        add(state, (origin){.object = lvalue->symbol->is_aliased ? NULL : lvalue->symbol});
    else if (km_c_is(lvalue, KM_C_MEMBER, "."))
        follow_place(state, lvalue->children[0]);
    else if (lvalue->kind == KM_C_SUBSCRIPT || lvalue->kind == KM_C_DEREFERENCE ||
             lvalue->kind == KM_C_MEMBER)
        follow(state, lvalue->children[0]);
    else
        add(state, (origin){0});
}

static void follow(search *state, const km_c_node *pointer) {
    const km_c_node *const *child = pointer->children;
    int64_t constant = 0;
    if (pointer->type->kind == KM_C_TYPE_ARRAY)
        follow_place(state, pointer);
    else if (pointer->type->kind != KM_C_TYPE_POINTER) {
        if (!km_c_fold(pointer, NULL, &constant) || constant)
            add(state, (origin){0});
    } else if (pointer->kind == KM_C_NAME)
        follow_variable(state, pointer->symbol);
    else if (pointer->kind == KM_C_ADDRESS)
        follow_place(state, child[0]);
    else if (pointer->kind == KM_C_CAST || pointer->kind == KM_C_STEP ||
             pointer->kind == KM_C_ASSIGN)
        follow(state, child[0]);
    else if (km_c_is(pointer, KM_C_BINARY, "+ -"))
        follow(state, child[child[0]->type->kind == KM_C_TYPE_INTEGER]);
    else if (pointer->kind == KM_C_CHOICE) {
        follow(state, child[1]);
        follow(state, child[2]);
    } else {
        bool allocates = pointer->kind == KM_C_CALL &&
                         km_library_kind_of(pointer->symbol) == KM_LIBRARY_ALLOCATES;
        add(state, (origin){.allocation = allocates ? pointer : NULL});
    }
}

/* Of the expression if there is one, else of the holder. */
static GArray *origins_of(const km_usage *usage, const km_c_node *pointer, km_holder holder) {
    g_autoptr(GPtrArray) followed = g_ptr_array_new();
    search state = {usage, g_array_new(false, false, sizeof(origin)), followed};
    if (pointer)
        follow(&state, pointer);
    else if (holder.variable && holder.is_pointer)
        follow_variable(&state, holder.variable);
    else
        add(&state,
            (origin){.object =
                         holder.variable && !holder.variable->is_aliased ? holder.variable : NULL});
    return state.origins;
}

static km_aliasing compare_all(const km_usage *usage, const GArray *a, const GArray *b,
                               unsigned depth);

static GArray *passed_as(const km_usage *usage, const km_c_node *call, origin from) {
    size_t argument = from.parameter ? 1 + km_parameter_position(from.parameter) : call->count;
    return origins_of(usage, argument < call->count ? call->children[argument] : NULL,
                      (km_holder){from.object, false});
}

static km_aliasing compare_in_callers(const km_usage *usage, origin a, origin b, unsigned depth) {
    const km_c_symbol *function = a.parameter->owner;
    const GPtrArray *calls = km_use_of(usage, function)->writes;
    if (!km_use_of(usage, function)->is_internal || function->address_taken || !calls->len ||
        depth == DEEPEST_CALLER)
        return KM_MAY_MEET;
    km_aliasing worst = KM_APART;
    for (unsigned i = 0; i < calls->len && worst == KM_APART; i++) {
        g_autoptr(GArray) first = passed_as(usage, calls->pdata[i], a);
        g_autoptr(GArray) second = passed_as(usage, calls->pdata[i], b);
        worst = compare_all(usage, first, second, depth + 1);
    }
    return worst;
}

static bool is_hidden(const km_usage *usage, const km_c_symbol *object) {
    return object && (object->owner || km_use_of(usage, object)->is_internal) &&
           !km_use_of(usage, object)->escapes;
}

static km_aliasing compare(const km_usage *usage, origin a, origin b, unsigned depth) {
    if (!a.parameter && b.parameter)
        return compare(usage, b, a, depth);
    bool known =
        (a.object || a.parameter || a.allocation) && (b.object || b.parameter || b.allocation);
    if (known && a.object == b.object && a.parameter == b.parameter && a.allocation == b.allocation)
        return KM_SAME_OBJECT;
    if (!known)
        return is_hidden(usage, a.object) || is_hidden(usage, b.object) ? KM_APART : KM_MAY_MEET;
    /* What a parameter starts with is older than anything that this call of the function makes. */
    if (!a.parameter || b.allocation || is_hidden(usage, b.object) ||
        (b.object && !km_c_is_global(b.object)))
        return KM_APART;
    if (a.parameter->type->is_restrict || (b.parameter && b.parameter->type->is_restrict))
        return KM_APART;
    return compare_in_callers(usage, a, b, depth);
}

static km_aliasing compare_all(const km_usage *usage, const GArray *a, const GArray *b,
                               unsigned depth) {
    km_aliasing worst = a->len && b->len ? KM_APART : KM_MAY_MEET;
    for (unsigned i = 0; i < a->len; i++)
        for (unsigned k = 0; k < b->len; k++) {
            km_aliasing pair =
                compare(usage, g_array_index(a, origin, i), g_array_index(b, origin, k), depth);
            worst = MAX(worst, pair);
        }
    return worst;
}

static bool is_restricted(km_holder holder) {
    return holder.is_pointer && holder.variable && holder.variable->type->is_restrict;
}

km_aliasing km_aliasing_of(const km_usage *usage, km_holder a, km_holder b) {
    g_autoptr(GArray) first = origins_of(usage, NULL, a), second = origins_of(usage, NULL, b);
    km_aliasing found = compare_all(usage, first, second, 0);
    return found == KM_MAY_MEET && is_restricted(a) && is_restricted(b) ? KM_APART : found;
}
