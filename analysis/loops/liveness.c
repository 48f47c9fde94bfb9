/* Whether the value that a loop leaves in a variable may be read. */
#include "analysis/loops/fates.h"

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
        if (km_c_is_loop(parent) && is_named_outside(variable, parent, loop))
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
             km_fate_of(usage, function, NULL, variable).is_read ||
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
    /* An expression or an opaque statement may be left in ways that the tree does not show. */
    for (const km_c_node *node = loop; node != function->value; node = node->parent)
        if (node->parent->kind < KM_C_EVALUATE)
            return true;
    km_fate fate = km_fate_of(usage, function, loop, variable);
    return fate.is_read || (global && fate.is_exposed && !km_is_scratch(usage, variable));
}
