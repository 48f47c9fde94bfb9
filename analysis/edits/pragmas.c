/* Edits that only put a pragma before a loop: OpenMP directives, and hints to the compiler. */
#include "analysis/edits/candidates.h"

#include "analysis/loops/patterns.h"

/* A hint gains little at best, so only loops with this share of the time get one. */
static const double least_hinted = 0.02;

static void offer_directive(km_candidates *all, const km_loop_plan *plan) {
    const char *counter = plan->verdict->survey.counted.counter->name;
    double prior = plan->is_chosen ? KM_LIKELY : KM_UNLIKELY;
    unsigned edit =
        km_offer(all, (km_edit){.kind = "parallel", .prior = prior, .uses_threads = true},
                 (km_action){.claim = KM_CLAIM_DIRECTIVE, .node = plan->loop, .plan = plan},
                 "run the %s loop on threads", counter);
    if (!plan->is_chosen)
        return;
    unsigned schedule =
        km_offer(all, (km_edit){.kind = "schedule", .prior = KM_UNLIKELY, .uses_threads = true},
                 (km_action){.node = plan->loop}, "deal the turns of the %s loop %s", counter,
                 plan->worth.chunk ? "in blocks" : "in rotation");
    km_edit_graph_need(all->graph, schedule, edit);
    km_action_of(all, edit)->schedule = schedule;
}

/* The text for one is C, and not C++. */
static bool has_workspace(const km_candidates *all, const km_loop_plan *plan) {
    const GArray *sharing = plan->verdict->sharing;
    for (unsigned i = 0; all->tree->is_cplusplus && i < sharing->len; i++)
        if (g_array_index(sharing, km_sharing, i).kind == KM_WORKSPACE)
            return true;
    return false;
}

void km_offer_directives(km_candidates *all) {
    for (unsigned i = 0; !all->one_thread && i < all->plan.loops->len; i++) {
        const km_loop_plan *plan = all->plan.loops->pdata[i];
        g_autofree char *obstacle = km_obstacle_to(&all->plan, plan);
        if (!obstacle && plan->worth.pays && !has_workspace(all, plan) &&
            km_is_hot(all, plan->loop))
            offer_directive(all, plan);
    }
}

static bool count_loops(const km_c_node *node, void *data) {
    *(unsigned *)data += km_c_is_loop(node);
    return true;
}

static bool find_reals(const km_c_node *node, void *data) {
    km_c_type_kind kind = node->type ? node->type->kind : KM_C_TYPE_VOID;
    /* An element of a vector is plain enough. */
    bool is_element = km_c_is(node, KM_C_OPAQUE, "CallExpr") && node->count == 3 &&
                      node->span.file && node->span.file->text[node->span.end - 1] == ']' &&
                      node->children[0]->type && node->children[0]->type->record &&
                      g_str_has_prefix(node->children[0]->type->name, "std::vector<");
    *(bool *)data |= kind == KM_C_TYPE_REAL || node->kind == KM_C_CALL ||
                     ((kind == KM_C_TYPE_OTHER || node->kind == KM_C_OPAQUE) && !is_element);
    if (is_element)
        km_c_walk(node->children[2], find_reals, data);
    return !is_element;
}

/* The hint lets Clang reorder any sum of reals that the loop carries, so it must carry none. */
static bool may_force_vectors(const km_loop_plan *plan) {
    if (plan->is_safe)
        return !plan->verdict->reorders_reals && !plan->verdict->needs_original;
    bool has_reals = false;
    km_c_walk(plan->loop, find_reals, &has_reals);
    return !has_reals && plan->loop->kind == KM_C_FOR;
}

static void offer_hint(km_candidates *all, const km_c_node *loop, const char *kind, double prior,
                       const char *hint) {
    unsigned edit = km_offer(all, (km_edit){.kind = kind, .prior = prior},
                             (km_action){.claim = KM_CLAIM_HINT, .node = loop},
                             "give the compiler the hint %s", hint);
    km_add_patch(all, edit,
                 (km_patch){KM_PATCH_LINES_BEFORE, loop->span.begin, loop->span.end,
                            g_strconcat("#pragma clang loop ", hint, NULL)});
}

void km_offer_hints(km_candidates *all) {
    for (unsigned i = 0; i < all->plan.loops->len; i++) {
        const km_loop_plan *plan = all->plan.loops->pdata[i];
        unsigned loops = 0;
        km_c_walk(plan->loop, count_loops, &loops);
        if (loops > 1 || km_weight_of(all, plan->loop) < least_hinted ||
            km_text_fault(&all->plan, plan->loop))
            continue;
        offer_hint(all, plan->loop, "unroll", KM_IDLE, "unroll_count(4)");
        if (!may_force_vectors(plan))
            continue;
        offer_hint(all, plan->loop, "vectorize", KM_UNLIKELY,
                   "vectorize(enable) interleave_count(2)");
        offer_hint(all, plan->loop, "vectorize", KM_IDLE,
                   "vectorize(enable) vectorize_predicate(enable)");
    }
}
