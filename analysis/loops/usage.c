#include "analysis/loops/usage.h"

enum { MOST_STEPS = 256 };

static bool is_passed_and_dropped(const km_c_node *pointer) {
    while (pointer->parent->kind == KM_C_CAST)
        pointer = pointer->parent;
    const km_c_node *call = pointer->parent;
    km_library_kind kind = call->kind == KM_C_CALL ? km_library_kind_of(call->symbol) : 0;
    return kind == KM_LIBRARY_STREAMS || kind == KM_LIBRARY_READS ||
           (kind == KM_LIBRARY_COPIES && call->parent->kind == KM_C_EVALUATE);
}

/* The variable that the node makes a pointer into, which might be kept; or NULL. */
static const km_c_symbol *leaked_by(const km_c_node *node) {
    km_c_kind use = node->parent ? node->parent->kind : KM_C_UNIT;
    if (node->kind == KM_C_ADDRESS) {
        /* A scalar is followed by value, so only input and output, which no parallel loop has, may
         * take its address unnoticed. */
        bool streamed =
            use == KM_C_CALL && km_library_kind_of(node->parent->symbol) == KM_LIBRARY_STREAMS;
        return streamed || node->is_implicit ? NULL : km_c_storage_of(node->children[0]);
    }
    if (use == KM_C_OPAQUE && node->type)
        return km_c_storage_of(node);
    bool decays = node->type && node->type->kind == KM_C_TYPE_ARRAY && use != KM_C_SUBSCRIPT &&
                  use != KM_C_DEREFERENCE && use != KM_C_MEMBER && use != KM_C_SIZEOF;
    return decays && !is_passed_and_dropped(node) ? km_c_storage_of(node) : NULL;
}

static bool note(const km_c_node *node, void *data) {
    km_usage *usage = data;
    const km_c_symbol *leaked = leaked_by(node), *changed = NULL;
    if (leaked)
        usage->uses[leaked->index].escapes = true;
    if (node->kind == KM_C_ASSIGN || node->kind == KM_C_STEP || node->kind == KM_C_ADDRESS)
        changed = km_c_storage_of(node->children[0]);
    else if (node->kind == KM_C_CALL)
        changed = node->symbol;
    if (changed)
        g_ptr_array_add(usage->uses[changed->index].writes, (void *)node);
    if (node->kind == KM_C_LABEL && km_c_function_of(node))
        usage->uses[km_c_function_of(node)->index].has_labels = true;
    return true;
}

km_usage *km_usage_new(const km_c_tree *tree) {
    km_usage *usage = g_new(km_usage, 1);
    const km_c_symbol *main_function = km_c_lookup(tree->unit, "main");
    *usage =
        (km_usage){tree, g_new0(km_use, tree->symbols->len), main_function && main_function->value};
    for (unsigned i = 0; i < tree->symbols->len; i++)
        usage->uses[i] =
            (km_use){.writes = g_ptr_array_new(),
                     .is_internal = ((const km_c_symbol *)tree->symbols->pdata[i])->is_static};
    km_c_walk(tree->unit, note, usage);
    /* C++ runs code that the tree does not show, such as destructors. */
    for (unsigned i = 0; tree->is_cplusplus && i < tree->symbols->len; i++) {
        const km_c_symbol *symbol = tree->symbols->pdata[i];
        usage->uses[i].escapes |= km_c_is_variable(symbol) && km_c_is_global(symbol) &&
                                  (!symbol->type->is_const || symbol->type->element);
        usage->uses[i].is_internal = false;
    }
    return usage;
}

void km_usage_free(km_usage *usage) {
    for (unsigned i = 0; usage && i < usage->tree->symbols->len; i++) {
        g_ptr_array_unref(usage->uses[i].writes);
        g_clear_pointer(&usage->uses[i].fates, g_hash_table_unref);
    }
    if (usage)
        g_free(usage->uses);
    g_free(usage);
}

bool km_is_plain_scalar(const km_usage *usage, const km_c_symbol *variable) {
    const km_c_type *type = variable->type;
    return (km_c_is_arithmetic(type) || type->kind == KM_C_TYPE_POINTER) && !type->is_volatile &&
           !variable->is_aliased && !km_use_of(usage, variable)->escapes;
}

bool km_is_assigned_in(const km_usage *usage, const km_c_symbol *variable, const km_c_node *scope) {
    const GPtrArray *writes = km_use_of(usage, variable)->writes;
    unsigned low = 0;
    for (unsigned high = writes->len; scope && low < high;) {
        unsigned middle = low + (high - low) / 2;
        if (((const km_c_node *)writes->pdata[middle])->order < scope->order)
            low = middle + 1;
        else
            high = middle;
    }
    return low < writes->len && (!scope || km_c_contains(scope, writes->pdata[low]));
}

static bool is_steady_variable(const km_usage *usage, const km_c_symbol *variable,
                               const km_c_node *scope) {
    if (!km_is_plain_scalar(usage, variable))
        return false;
    if (!km_c_is_global(variable))
        return !km_is_assigned_in(usage, variable, scope);
    return (km_use_of(usage, variable)->is_internal || variable->type->is_const) &&
           !km_is_assigned_in(usage, variable, NULL);
}

/* Whether an lvalue's address is steady. */
static bool is_steady_place(const km_usage *usage, const km_c_node *node, const km_c_node *scope) {
    if (node->kind == KM_C_NAME)
        return km_c_is_variable(node->symbol);
    return (node->kind == KM_C_SUBSCRIPT || node->kind == KM_C_DEREFERENCE) &&
           km_is_steady(usage, node->children[0], scope) &&
           (node->count == 1 || km_is_steady(usage, node->children[1], scope));
}

bool km_is_steady(const km_usage *usage, const km_c_node *expression, const km_c_node *scope) {
    if (expression->type->kind == KM_C_TYPE_ARRAY)
        return is_steady_place(usage, expression, scope);
    switch (expression->kind) {
    case KM_C_NAME:
        return expression->symbol->kind == KM_C_SYMBOL_ENUMERATOR ||
               is_steady_variable(usage, expression->symbol, scope);
    case KM_C_ADDRESS:
        return is_steady_place(usage, expression->children[0], scope);
    case KM_C_SIZEOF:
        return expression->integer >= 0;
    case KM_C_INTEGER:
    case KM_C_REAL:
    case KM_C_UNARY:
    case KM_C_BINARY:
    case KM_C_CHOICE:
    case KM_C_CAST:
        for (size_t i = 0; i < expression->count; i++)
            if (!km_is_steady(usage, expression->children[i], scope))
                return false;
        return true;
    default:
        return false;
    }
}

const km_c_node *km_definition_of(const km_usage *usage, const km_c_symbol *variable) {
    const km_c_node *value = variable->value;
    bool defined = value && !km_c_mentions(value, variable) &&
                   !(variable->owner && km_use_of(usage, variable->owner)->has_labels) &&
                   is_steady_variable(usage, variable, NULL) && km_is_steady(usage, value, NULL);
    return defined ? value : NULL;
}

const km_c_node *km_loop_counted_by(const km_usage *usage, const km_c_symbol *variable,
                                    const km_c_node *node, km_c_counted *counted) {
    for (; node->parent; node = node->parent) {
        const km_c_node *loop = node->parent;
        if (km_c_counted_loop(loop, counted) && counted->counter == variable &&
            loop->children[KM_C_FOR_BODY] == node)
            return is_steady_variable(usage, variable, node) ? loop : NULL;
    }
    return NULL;
}

size_t km_parameter_position(const km_c_symbol *parameter) {
    size_t position = 0;
    while (position < parameter->owner->member_count &&
           parameter->owner->members[position] != parameter)
        position++;
    return position;
}

typedef struct {
    const km_usage *usage;
    const km_c_node *node;
    unsigned *steps_left;
} guess;

static bool guess_variable(const km_c_symbol *variable, void *data, int64_t *value);

static bool guess_node(const guess *outer, const km_c_node *node, int64_t *value) {
    guess inner = {outer->usage, node, outer->steps_left};
    return km_c_fold(node, &(km_c_values){guess_variable, &inner}, value);
}

/* The largest that any call passes. */
static bool guess_parameter(const guess *state, const km_c_symbol *parameter, int64_t *value) {
    const km_c_symbol *function = parameter->owner;
    const GPtrArray *calls = km_use_of(state->usage, function)->writes;
    size_t argument = 1 + km_parameter_position(parameter);
    *value = INT64_MIN;
    for (unsigned i = 0; i < calls->len; i++) {
        const km_c_node *call = calls->pdata[i];
        int64_t passed = 0;
        if (argument >= call->count || !guess_node(state, call->children[argument], &passed))
            return false;
        *value = MAX(*value, passed);
    }
    return calls->len && !function->address_taken &&
           (function->is_static || state->usage->has_main);
}

static bool guess_variable(const km_c_symbol *variable, void *data, int64_t *value) {
    const guess *state = data;
    if (!*state->steps_left)
        return false;
    --*state->steps_left;
    km_c_counted counted;
    int64_t first = 0, limit = 0;
    if (km_loop_counted_by(state->usage, variable, state->node, &counted))
        return guess_node(state, counted.first, &first) &&
               guess_node(state, counted.limit, &limit) && (*value = first / 2 + limit / 2, true);
    const km_use *use = km_use_of(state->usage, variable);
    if (use->escapes || (!variable->owner && !variable->is_static && !variable->type->is_const &&
                         !state->usage->has_main))
        return false;
    if (variable->kind == KM_C_SYMBOL_PARAMETER)
        return variable->owner && !use->writes->len && guess_parameter(state, variable, value);
    if (variable->value)
        return !use->writes->len && guess_node(state, variable->value, value);
    const km_c_node *only = use->writes->len == 1 ? use->writes->pdata[0] : NULL;
    return only && km_c_is(only, KM_C_ASSIGN, "=") && guess_node(state, only->children[1], value);
}

bool km_typical_value(const km_usage *usage, const km_c_symbol *variable, const km_c_node *node,
                      int64_t *value) {
    return guess_variable(variable, &(guess){usage, node, &(unsigned){MOST_STEPS}}, value);
}

bool km_typical_trips(const km_usage *usage, const km_c_node *loop, int64_t *trips) {
    km_c_counted counted;
    guess state = {usage, loop, &(unsigned){MOST_STEPS}};
    return km_c_counted_loop(loop, &counted) &&
           km_c_trip_count(&counted, &(km_c_values){guess_variable, &state}, trips);
}
