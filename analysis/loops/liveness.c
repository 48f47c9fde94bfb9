/* Looks ahead from the end of a loop for the first thing that happens to a variable. */
#include "analysis/loops/usage.h"

typedef enum {
    UNTOUCHED, /* on some path, and read first on none */
    DEAD,      /* on every path */
    READ
} fate;

typedef struct {
    const km_c_symbol *variable;
    bool outlives; /* the function */
    bool jumped;   /* a break or a continue was passed, so what follows may be skipped */
} scan;

static fate fate_in(scan *state, const km_c_node *node);

static fate maybe(scan *state, const km_c_node *node) {
    return fate_in(state, node) == READ ? READ : UNTOUCHED;
}

static fate in_sequence(scan *state, const km_c_node *node, size_t first) {
    bool outer = state->jumped;
    fate found = UNTOUCHED;
    state->jumped = false;
    for (size_t i = first; i < node->count && found == UNTOUCHED; i++)
        found = fate_in(state, node->children[i]);
    found = found == DEAD && state->jumped ? UNTOUCHED : found;
    state->jumped |= outer;
    return found;
}

/* Any part may come next, and all may be skipped. */
static fate in_any(scan *state, const km_c_node *node, size_t first) {
    for (size_t i = first; i < node->count; i++)
        if (maybe(state, node->children[i]) == READ)
            return READ;
    return UNTOUCHED;
}

static fate in_loop(scan *state, const km_c_node *loop) {
    bool outer = state->jumped;
    fate found = in_any(state, loop, loop->kind == KM_C_FOR);
    state->jumped = outer;
    return found;
}

static fate in_branches(scan *state, const km_c_node *node) {
    fate test = fate_in(state, node->children[0]);
    if (test != UNTOUCHED)
        return test;
    fate yes = fate_in(state, node->children[1]), no = fate_in(state, node->children[2]);
    return yes == READ || no == READ ? READ : MIN(yes, no);
}

static fate fate_in(scan *state, const km_c_node *node) {
    if (!node)
        return UNTOUCHED;
    fate first = UNTOUCHED;
    switch (node->kind) {
    case KM_C_NAME:
        return node->symbol == state->variable ? READ : UNTOUCHED;
    case KM_C_ASSIGN:
        if (km_c_is(node, KM_C_ASSIGN, "=") && km_c_variable(node->children[0]) == state->variable)
            return maybe(state, node->children[1]) == READ ? READ : DEAD;
        break;
    case KM_C_CALL:
        if (state->outlives && !km_library_kind_of(node->symbol))
            return READ;
        break;
    case KM_C_BINARY:
        if (km_c_is(node, KM_C_BINARY, ","))
            return in_sequence(state, node, 0);
        break;
    case KM_C_EVALUATE:
    case KM_C_DECLARATIONS:
    case KM_C_BLOCK:
        return in_sequence(state, node, 0);
    case KM_C_IF:
        return in_branches(state, node);
    case KM_C_FOR:
        first = fate_in(state, node->children[KM_C_FOR_START]);
        return first == UNTOUCHED ? in_loop(state, node) : first;
    case KM_C_WHILE:
    case KM_C_DO:
        return in_loop(state, node);
    case KM_C_SWITCH:
        if (km_c_mentions(node, state->variable) || state->outlives)
            return READ;
        break;
    case KM_C_RETURN:
        return state->outlives || maybe(state, node->children[0]) == READ ? READ : DEAD;
    case KM_C_BREAK:
    case KM_C_CONTINUE:
        state->jumped = true;
        break;
    default:
        break;
    }
    return in_any(state, node, 0);
}

static bool is_named_outside(const km_c_symbol *variable, const km_c_node *body,
                             const km_c_node *loop) {
    g_autoptr(GPtrArray) names = km_c_find(body, KM_C_NAME);
    for (unsigned i = 0; i < names->len; i++)
        if (km_c_variable(names->pdata[i]) == variable && !km_c_contains(loop, names->pdata[i]))
            return true;
    return false;
}

/* Of an array or a record, whose parts are assigned one at a time. */
static bool is_named_later(const km_c_symbol *variable, const km_c_node *loop) {
    for (const km_c_node *node = loop; node->parent->kind != KM_C_DECLARE; node = node->parent) {
        const km_c_node *parent = node->parent;
        bool repeats =
            parent->kind == KM_C_FOR || parent->kind == KM_C_WHILE || parent->kind == KM_C_DO;
        if (repeats && is_named_outside(variable, parent, loop))
            return true;
        for (size_t i = 0; i < parent->count; i++)
            if (parent->children[i] && parent->children[i]->order > node->last &&
                km_c_mentions(parent->children[i], variable))
                return true;
    }
    return false;
}

/* Whether a call in the subtree might run code that names the variable. */
static bool calls_reach(const km_c_node *node, const km_c_symbol *variable, GPtrArray *visited) {
    g_autoptr(GPtrArray) calls = km_c_find(node, KM_C_CALL);
    for (unsigned i = 0; i < calls->len; i++) {
        const km_c_symbol *callee = ((const km_c_node *)calls->pdata[i])->symbol;
        if (km_library_kind_of(callee) || g_ptr_array_find(visited, callee, NULL))
            continue;
        g_ptr_array_add(visited, (void *)callee);
        if (!callee || !callee->value || km_c_mentions(callee->value, variable) ||
            calls_reach(callee->value, variable, visited))
            return true;
    }
    return false;
}

/* Old programs keep their temporaries in static variables, which each function sets before use. */
bool km_is_scratch(const km_usage *usage, const km_c_symbol *variable) {
    km_use *use = &usage->uses[variable->index];
    if (use->scratch_is_known || !use->is_internal)
        return use->is_scratch;
    use->scratch_is_known = true;
    g_autoptr(GPtrArray) visited = g_ptr_array_new();
    for (unsigned i = 0; i < usage->tree->symbols->len; i++) {
        const km_c_symbol *function = usage->tree->symbols->pdata[i];
        if (function->kind == KM_C_SYMBOL_FUNCTION &&
            km_c_mentions(function->declaration, variable) &&
            (km_use_of(usage, function)->has_labels ||
             fate_in(&(scan){.variable = variable}, function->declaration) == READ ||
             calls_reach(function->value, variable, visited)))
            return false;
    }
    return use->is_scratch = true;
}

bool km_is_live_after(const km_usage *usage, const km_c_symbol *variable, const km_c_node *loop) {
    const km_c_symbol *function = km_c_function_of(loop);
    bool global = km_c_is_global(variable);
    if (km_use_of(usage, variable)->escapes)
        return true;
    if (km_use_of(usage, function)->has_labels)
        return global || is_named_outside(variable, function->value, loop);
    if (!km_is_plain_scalar(usage, variable))
        return global || is_named_later(variable, loop);
    scan state = {.variable = variable, .outlives = global && !km_is_scratch(usage, variable)};
    for (const km_c_node *node = loop; node != function->value; node = node->parent) {
        const km_c_node *parent = node->parent;
        size_t place = 0;
        while (parent->children[place] != node)
            place++;
        fate next = UNTOUCHED;
        if (parent->kind == KM_C_BLOCK)
            next = in_sequence(&state, parent, place + 1);
        else if (parent->kind == KM_C_FOR || parent->kind == KM_C_WHILE || parent->kind == KM_C_DO)
            next = in_loop(&state, parent);
        else if (parent->kind < KM_C_EVALUATE)
            next = READ;
        if (next == READ || (next == DEAD && !state.jumped))
            return next == READ;
        if (parent->kind == KM_C_FOR || parent->kind == KM_C_WHILE || parent->kind == KM_C_DO)
            state.jumped = false;
    }
    return state.outlives;
}
