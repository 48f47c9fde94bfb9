/* Records edits, and the conflicts that follow from what they claim. */
#include "analysis/edits/region.h"

km_action *km_action_of(const km_candidates *all, unsigned edit) {
    return &g_array_index(all->actions, km_action, edit);
}

static void clear_patch(void *item) {
    g_free(((km_patch *)item)->text);
}

/* The outermost loop around a node, or else the node. */
static const km_c_node *site_of(const km_c_node *node) {
    const km_c_node *site = node;
    for (; node; node = node->parent)
        site = km_c_is_loop(node) ? node : site;
    return site;
}

unsigned km_offer(km_candidates *all, km_edit edit, km_action action, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    edit.description = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    edit.line = edit.line ? edit.line : action.node->span.line;
    edit.site = site_of(action.node)->order;
    edit.weight = edit.weight > 0 ? edit.weight : km_weight_of(all, action.node);
    action.patches = g_array_new(false, false, sizeof(km_patch));
    g_array_set_clear_func(action.patches, clear_patch);
    g_array_append_val(all->actions, action);
    return km_edit_graph_add(all->graph, edit);
}

void km_add_patch(km_candidates *all, unsigned edit, km_patch patch) {
    g_array_append_val(km_action_of(all, edit)->patches, patch);
}

const km_loop_plan *km_plan_of(const km_candidates *all, const km_c_node *loop) {
    for (unsigned i = 0; i < all->plan.loops->len; i++)
        if (((const km_loop_plan *)all->plan.loops->pdata[i])->loop == loop)
            return all->plan.loops->pdata[i];
    return NULL;
}

/* The first has the later kind of claim. */
static bool clash(const km_candidates *all, unsigned first, unsigned second) {
    const km_action *a = km_action_of(all, first), *b = km_action_of(all, second);
    bool holds = km_c_contains(a->node, b->node), is_held = km_c_contains(b->node, a->node);
    switch (b->claim) {
    case KM_CLAIM_VARIABLE:
        if (a->claim == KM_CLAIM_SHAPE)
            return km_c_contains(a->region, b->node);
        return a->claim != KM_CLAIM_VARIABLE && holds;
    case KM_CLAIM_HINT:
        return a->claim == KM_CLAIM_SHAPE ? holds : a->node == b->node;
    case KM_CLAIM_DIRECTIVE:
        return holds || (is_held && all->graph->edits[first].uses_threads);
    case KM_CLAIM_SHAPE:
        return a->region == b->region && km_shapes_clash(a->shape, b->shape);
    default:
        return false;
    }
}

/* Whether the model prefers a later kind of claim that conflicts with this one. */
static bool is_displaced(const km_candidates *all, unsigned edit) {
    const GArray *conflicts = all->graph->edits[edit].conflicts;
    for (unsigned i = 0; i < conflicts->len; i++) {
        unsigned other = g_array_index(conflicts, unsigned, i);
        if (all->graph->edits[other].prior > 0.5 &&
            km_action_of(all, other)->claim > km_action_of(all, edit)->claim)
            return true;
    }
    return false;
}

void km_relate_claims(km_candidates *all) {
    for (unsigned a = 0; a < all->graph->count; a++)
        for (unsigned b = 0; b < all->graph->count; b++)
            if (a != b && km_action_of(all, a)->claim >= km_action_of(all, b)->claim &&
                clash(all, a, b))
                km_edit_graph_conflict(all->graph, a, b);
    for (unsigned i = 0; i < all->graph->count; i++)
        if (is_displaced(all, i))
            all->graph->edits[i].prior = MIN(all->graph->edits[i].prior, KM_UNLIKELY);
}
