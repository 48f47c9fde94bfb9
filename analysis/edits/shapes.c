/* Offers the best few arrangements of each hot innermost loop as edits, with the cuts that they
 * need. */
#include "analysis/edits/region.h"

#include "base/compare.h"

enum { MOST_ARRANGEMENTS = 3, MOST_VARIANTS = 3 };
/* Shares of the time as it is: under the first the model is for a change, over the second sure that
 * it loses. */
static const double clear_gain = 0.85, clear_loss = 1.3;
/* A loop with less of the program's time gets only what the model is for. */
static const double least_explored = 0.02;

bool km_is_permuted(const km_shape *shape) {
    for (int depth = 0; depth < KM_DEEPEST; depth++)
        if (shape->order[depth] != depth)
            return true;
    return false;
}

bool km_has_sizes(const unsigned *sizes) {
    return memcmp(sizes, (unsigned[KM_DEEPEST]){0}, KM_DEEPEST * sizeof *sizes) != 0;
}

bool km_shapes_clash(const km_shape *a, const km_shape *b) {
    if (a->first >= b->end || b->first >= a->end)
        return false;
    return a->band != b->band || memcmp(a->order, b->order, sizeof a->order) != 0 ||
           (km_has_sizes(a->tiles) && km_has_sizes(b->tiles)) || (a->holds && b->holds) ||
           (a->strip && b->strip);
}

static unsigned offer_shape(km_region *region, const char *kind, double prior, km_shape shape,
                            const char *description) {
    const km_c_node *weighed =
        (shape.band ? shape.band->loops[shape.band->last] : shape.loop)->node;
    return km_offer(region->all,
                    (km_edit){.kind = kind,
                              .prior = prior,
                              .weight = km_weight_of(region->all, weighed),
                              .uses_threads = shape.threads},
                    (km_action){.claim = KM_CLAIM_SHAPE,
                                .node = shape.loop->node,
                                .region = region->root->node,
                                .shape = g_memdup2(&shape, sizeof shape)},
                    "%s", description);
}

/* The edit that cuts a loop, which needs the cut of any inner loop at the same position. */
static unsigned cut_of(km_region *region, const km_part *loop, unsigned position) {
    km_candidates *all = region->all;
    for (unsigned i = 0; i < all->graph->count; i++) {
        const km_shape *shape = km_action_of(all, i)->shape;
        if (shape && !shape->band && shape->loop == loop && shape->first == position)
            return i;
    }
    const km_part *next = region->statements->pdata[position];
    while (next->outer != loop)
        next = next->outer;
    unsigned inner = next->first < position ? cut_of(region, next, position) : 0;
    while (next->first < position)
        for (unsigned i = next->parts->len; i-- > 0;)
            if (((const km_part *)next->parts->pdata[i])->first <= position) {
                next = next->parts->pdata[i];
                break;
            }
    g_autofree char *description = g_strdup_printf(
        "split the %s loop before line %u", loop->counted.counter->name, next->node->span.line);
    unsigned edit =
        offer_shape(region, "distribute", KM_IDLE,
                    (km_shape){.loop = loop, .first = position, .end = position}, description);
    if (next->outer != loop)
        km_edit_graph_need(all->graph, edit, inner);
    return edit;
}

/* An arrangement while its edits are offered. */
typedef struct {
    km_region *region;
    const km_arrangement *arrangement;
    bool is_favoured, explores;
    GArray *needs; /* of each of its edits */
    GArray *best;  /* the edits of its best variant */
} offer;

static void need_cuts(offer *state) {
    const km_shape *order = &state->arrangement->order;
    const km_band *band = order->band;
    for (int depth = band->top; depth < band->last; depth++)
        for (size_t side = 0; side < 2; side++) {
            const km_part *loop = band->loops[depth];
            unsigned position = side ? order->end : order->first;
            if (position == loop->first || position == loop->end)
                continue;
            unsigned cut = cut_of(state->region, loop, position);
            g_array_append_val(state->needs, cut);
        }
}

static void need_all(km_edit_graph *graph, unsigned edit, const GArray *needs) {
    for (unsigned i = 0; i < needs->len; i++)
        km_edit_graph_need(graph, edit, g_array_index(needs, unsigned, i));
}

/* Takes the description. */
static unsigned offer_part(offer *state, const char *kind, bool is_best, km_shape shape,
                           char *description) {
    double prior = !state->is_favoured ? KM_IDLE : is_best ? KM_LIKELY : 2 * KM_UNLIKELY;
    unsigned edit = offer_shape(state->region, kind, prior, shape, description);
    need_all(state->region->all->graph, edit, state->needs);
    if (is_best)
        g_array_append_val(state->best, edit);
    g_free(description);
    return edit;
}

/* "i, k, j"; or, with sizes, "i by 4, j by 16". */
static char *list_loops(const char *verb, const km_shape *shape, const unsigned *sizes) {
    GString *text = g_string_new(verb);
    for (int place = shape->band->top; place <= shape->band->last; place++) {
        int depth = shape->order[place];
        if (!sizes || sizes[depth])
            g_string_append_printf(text, "%s %s", text->len > strlen(verb) ? "," : "",
                                   shape->band->names[depth]);
        if (sizes && sizes[depth])
            g_string_append_printf(text, " by %u", sizes[depth]);
    }
    return g_string_free(text, false);
}

static void offer_variants(offer *state, const GArray *variants) {
    const km_shape *best = &state->arrangement->best;
    for (unsigned i = 0; i < MIN(variants->len, MOST_VARIANTS); i++) {
        km_shape shape = g_array_index(variants, km_variant, i).shape;
        bool is_tile = km_has_sizes(shape.tiles);
        bool is_best = is_tile ? !memcmp(shape.tiles, best->tiles, sizeof shape.tiles)
                               : !memcmp(shape.jams, best->jams, sizeof shape.jams) &&
                                     shape.strip == best->strip;
        if (!is_best && (!state->explores || (i && !state->is_favoured)))
            continue;
        if (shape.strip)
            offer_part(state, "expand", is_best, shape,
                       g_strdup_printf(
                           "run %u turns of the %s loop side by side, each with its own scalars",
                           shape.strip, shape.loop->counted.counter->name));
        else if (is_tile)
            offer_part(state, shape.packs ? "pack" : "tile", is_best, shape,
                       list_loops(shape.packs ? "copy scattered operands in tiles of" : "tile",
                                  &shape, shape.tiles));
        else
            offer_part(state, "jam", is_best, shape,
                       list_loops("unroll and jam", &shape, shape.jams));
    }
}

static void offer_accumulators(offer *state) {
    km_shape shape = state->arrangement->order;
    shape.holds = !state->arrangement->best.strip && !state->region->all->is_c89;
    g_autoptr(GArray) held = km_find_held(&shape);
    if (held->len && state->explores && !km_has_sizes(state->arrangement->best.jams))
        offer_part(state, "accumulate", true, shape,
                   g_strdup_printf("keep what the %s loop accumulates in a variable",
                                   shape.band->names[shape.order[shape.band->last]]));
}

static void offer_threads(offer *state) {
    km_shape shape = state->arrangement->order;
    const char *counter = shape.band->names[shape.order[shape.band->top]];
    shape.threads = true;
    unsigned edit =
        offer_part(state, "parallel", true, shape,
                   g_strdup_printf("run the %s loop on threads, in its new shape", counter));
    if (!shape.band->is_triangular)
        return;
    shape.rotates = true;
    g_array_append_val(state->needs, edit);
    offer_part(state, "schedule", true, shape,
               g_strdup_printf("deal the turns of the %s loop in rotation", counter));
}

/* A rival of the model's choice wins only as a whole, so one bit draws all of its best variant. */
static void offer_whole(const offer *state, double prior) {
    km_candidates *all = state->region->all;
    unsigned last = g_array_index(state->best, unsigned, state->best->len - 1);
    if (state->best->len == 1) {
        all->graph->edits[last].prior = prior;
        return;
    }
    g_autoptr(GString) description = g_string_new(NULL);
    km_edit edit = {
        .kind = "combination", .prior = prior, .weight = all->graph->edits[last].weight};
    for (unsigned i = 0; i < state->best->len; i++) {
        const km_edit *part = &all->graph->edits[g_array_index(state->best, unsigned, i)];
        g_string_append_printf(description, "%s%s", i ? "; " : "", part->description);
        edit.uses_threads |= part->uses_threads;
    }
    need_all(all->graph,
             km_offer(all, edit, (km_action){.node = km_action_of(all, last)->node}, "%s",
                      description->str),
             state->best);
}

static void offer_arrangement(offer *state, double prior) {
    const km_arrangement *arrangement = state->arrangement;
    g_autoptr(GArray) needs = state->needs = g_array_new(false, false, sizeof(unsigned));
    g_autoptr(GArray) best = state->best = g_array_new(false, false, sizeof(unsigned));
    need_cuts(state);
    if (km_is_permuted(&arrangement->order)) {
        unsigned edit =
            offer_part(state, "interchange", true, arrangement->order,
                       list_loops("put the loops in the order", &arrangement->order, NULL));
        g_array_append_val(needs, edit);
    }
    offer_variants(state, arrangement->jams);
    offer_variants(state, arrangement->tiles);
    offer_accumulators(state);
    if (arrangement->needs_threads && (best->len || needs->len))
        offer_threads(state);
    if (best->len && !state->is_favoured)
        offer_whole(state, prior);
}

/* Whether it comes to the same loops as one before it, or to the same strips as another core's. */
static bool is_repeated(const km_region *region, const GPtrArray *arrangements, unsigned index) {
    const km_arrangement *own = arrangements->pdata[index];
    for (unsigned i = 0; i < index; i++) {
        const km_arrangement *other = arrangements->pdata[i];
        if (!memcmp(own->best.order, other->best.order, sizeof own->best.order) &&
            !memcmp(own->best.jams, other->best.jams, sizeof own->best.jams) &&
            km_has_sizes(own->best.tiles) == km_has_sizes(other->best.tiles) &&
            own->best.packs == other->best.packs && !own->best.strip == !other->best.strip)
            return true;
    }
    for (unsigned i = 0; own->best.strip && i < region->all->graph->count; i++) {
        const km_shape *shape = km_action_of(region->all, i)->shape;
        if (shape && shape->strip && shape->loop == own->best.loop)
            return true;
    }
    return false;
}

static bool clashes_with_favoured(const km_region *region, const km_shape *shape) {
    const km_candidates *all = region->all;
    for (unsigned i = 0; i < all->graph->count; i++) {
        const km_action *action = km_action_of(all, i);
        if (action->region == region->root->node && all->graph->edits[i].prior > 0.5 &&
            km_shapes_clash(action->shape, shape))
            return true;
    }
    return false;
}

/* Notes which directives the model's choice for this core keeps, for the cores with less work. */
static void settle_directives(km_region *region, km_part *core, const km_part *rewritten) {
    for (unsigned i = 0; rewritten && i < region->loops->len; i++) {
        km_part *loop = region->loops->pdata[i];
        loop->is_threaded &= !km_c_contains(rewritten->node, loop->node);
    }
    for (km_part *loop = core; loop; loop = loop->outer)
        loop->is_relied_on |= loop->is_threaded;
}

static void offer_core(km_region *region, km_part *core) {
    double unchanged = 0;
    g_autoptr(GPtrArray) arrangements = km_arrangements_of(region, core, &unchanged);
    bool explores = km_weight_of(region->all, core->node) >= least_explored;
    const km_part *rewritten = NULL;
    for (unsigned i = 0, offered = 0; i < arrangements->len && offered < MOST_ARRANGEMENTS; i++) {
        const km_arrangement *arrangement = arrangements->pdata[i];
        offer state = {.region = region, .arrangement = arrangement, .explores = explores};
        state.is_favoured = !i && arrangement->cost < clear_gain * unchanged &&
                            !clashes_with_favoured(region, &arrangement->best);
        if (arrangement->cost > clear_loss * unchanged || (!explores && !state.is_favoured))
            break;
        if (is_repeated(region, arrangements, i))
            continue;
        unsigned before = region->all->graph->count;
        offer_arrangement(&state, offered > 1 ? 2 * KM_UNLIKELY : KM_POSSIBLE);
        offered += region->all->graph->count > before;
        rewritten = state.is_favoured ? arrangement->order.loop : rewritten;
    }
    settle_directives(region, core, rewritten);
    /* Statements that wait on the turn before keep the others from using vectors. */
    for (unsigned position = core->first + 1;
         explores && position < MIN(core->end, core->first + 4); position++)
        if (km_may_cut(region, core, position))
            cut_of(region, core, position);
}

typedef struct {
    double lightness;
    km_part *loop;
} ranked;

static void offer_region(km_region *region) {
    g_autoptr(GArray) cores = g_array_new(false, false, sizeof(ranked));
    for (unsigned i = 0; i < region->loops->len; i++) {
        km_part *loop = region->loops->pdata[i];
        bool has_inner = i + 1 < region->loops->len &&
                         ((const km_part *)region->loops->pdata[i + 1])->depth > loop->depth;
        ranked core = {-km_weight_of(region->all, loop->node), loop};
        if (!has_inner && km_is_hot(region->all, loop->node))
            g_array_append_val(cores, core);
    }
    g_array_sort(cores, km_compare_doubles);
    for (unsigned i = 0; i < cores->len; i++)
        offer_core(region, g_array_index(cores, ranked, i).loop);
}

void km_offer_shapes(km_candidates *all) {
    const km_c_node *taken = NULL;
    for (unsigned i = 0; i < all->plan.loops->len; i++) {
        const km_c_node *loop = ((const km_loop_plan *)all->plan.loops->pdata[i])->loop;
        bool is_free = km_is_hot(all, loop) && !(taken && km_c_contains(taken, loop));
        km_region *region = is_free ? km_region_new(all, loop) : NULL;
        unsigned before = all->graph->count;
        if (!region)
            continue;
        g_ptr_array_add(all->regions, region);
        offer_region(region);
        taken = all->graph->count > before ? loop : taken;
    }
}
