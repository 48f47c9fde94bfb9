/* The legal orders of the loops around an innermost one, each with its legal jams and tiles, by
 * cost. */
#include "analysis/edits/region.h"

#include "analysis/loops/patterns.h"
#include "base/compare.h"

#include <math.h>

enum {
    WIDEST_BAND = 4,
    OUTER_TILE = 48,
    LARGEST_TILE = 384,
    LEAST_BLOCKS = 3,
    LEAST_THREADED_CYCLES = 20000
};
/* What threads make of a time; and what it costs to take them from a loop that has more work. */
static const double threaded = 0.55, displacing = 8;

typedef struct {
    km_region *region;
    const km_part *core;
    km_pattern pattern;
    GPtrArray *found;
} search;

/* Whether every dependence still runs forwards when the loops from `free` on may be mixed at will.
 */
static bool keeps_dependences(const search *state, const km_shape *shape, int free) {
    const GArray *dependences = state->region->dependences;
    for (unsigned i = 0; i < dependences->len; i++) {
        const km_dependence *dependence = &g_array_index(dependences, km_dependence, i);
        if (!km_lies_in(dependence, state->core, shape->band->top))
            continue;
        for (int place = shape->band->top; place <= shape->band->last; place++) {
            int direction = dependence->directions[shape->order[place]];
            if (direction < 0)
                return false;
            if (direction > 0 && place < free)
                break;
        }
    }
    return true;
}

static bool may_thread(const search *state, const km_shape *shape, double cost) {
    const km_band *band = shape->band;
    int outermost = shape->order[band->top];
    const GArray *dependences = state->region->dependences;
    for (unsigned i = 0; !shape->strip && i < dependences->len; i++) {
        const km_dependence *dependence = &g_array_index(dependences, km_dependence, i);
        if (km_lies_in(dependence, state->core, band->top) && dependence->directions[outermost])
            return false;
    }
    for (int depth = band->top; depth <= state->core->depth; depth++)
        cost *= state->pattern.trips[depth];
    /* OpenMP would convert a signed limit to an unsigned counter's type. */
    const km_c_counted *counted = &band->loops[outermost]->counted;
    return !state->region->all->one_thread && band->is_linear[outermost] &&
           (counted->counter->type->is_signed || !counted->limit->type->is_signed) &&
           (shape->strip || km_has_private_scalars(state->region, state->core)) &&
           cost >= LEAST_THREADED_CYCLES;
}

static bool is_threaded_outside(const km_region *region, const km_part *loop) {
    bool found = !region->all->one_thread && km_plan_of(region->all, region->root->node)->within;
    for (; loop; loop = loop->outer)
        found |= loop->is_threaded;
    return found;
}

static void add_variant(GArray *variants, km_shape shape, double cost) {
    km_variant variant = {cost, shape};
    g_array_append_val(variants, variant);
}

static km_arrangement *new_arrangement(search *state, km_shape order) {
    km_arrangement *made = g_new(km_arrangement, 1);
    *made = (km_arrangement){.order = order,
                             .jams = g_array_new(false, false, sizeof(km_variant)),
                             .tiles = g_array_new(false, false, sizeof(km_variant)),
                             .best = order,
                             .cost = INFINITY};
    g_ptr_array_add(state->found, made);
    return made;
}

static void free_arrangement(void *item) {
    km_arrangement *arrangement = item;
    g_array_unref(arrangement->jams);
    g_array_unref(arrangement->tiles);
    g_free(arrangement);
}

/* Of equal costs, the smaller change wins. */
static void finish_arrangement(const search *state, km_arrangement *made) {
    const km_part *top = made->order.loop;
    g_array_sort(made->jams, km_compare_doubles);
    g_array_sort(made->tiles, km_compare_doubles);
    bool is_threaded = is_threaded_outside(state->region, top->outer);
    made->may_thread = may_thread(state, &made->best, made->cost);
    made->needs_threads = made->may_thread && !is_threaded;
    made->cost *=
        (is_threaded || made->may_thread ? threaded : 1) *
        (1 + 0.01 * (state->core->depth - top->depth) + 0.02 * km_is_permuted(&made->order));
    for (const km_part *loop = state->core; loop != top->outer; loop = loop->outer)
        made->cost *= loop->is_relied_on ? displacing : 1;
}

static bool depends_on(const km_range *range, int depth) {
    bool found = false;
    for (unsigned i = 0; i < range->lower.count + range->upper.count; i++)
        found |=
            (i < range->lower.count ? range->lower.at[i] : range->upper.at[i - range->lower.count])
                .of[depth] != 0;
    return found;
}

/* Jams the two loops around the innermost; a size may be 0. */
static void try_jam(const search *state, km_arrangement *made, const km_range *ranges,
                    unsigned outer, unsigned inner) {
    km_shape shape = made->order;
    const km_band *band = shape.band;
    int innermost = shape.order[band->last], first = band->last - (outer ? 2 : 1);
    if (first < band->top || !keeps_dependences(state, &shape, first))
        return;
    for (int place = first; place < band->last; place++) {
        int depth = shape.order[place];
        shape.jams[depth] = place + 1 < band->last ? outer : inner;
        if (!km_is_tileable(band, depth) || depends_on(&ranges[innermost], depth) ||
            state->pattern.trips[depth] < LEAST_BLOCKS * shape.jams[depth])
            return;
    }
    shape.holds = true;
    add_variant(made->jams, shape, km_cost_of(&state->pattern, &shape));
}

static void find_jams(const search *state, km_arrangement *made, const km_range *ranges) {
    const km_part *core = state->core;
    const km_c_node *body = core->node->children[KM_C_FOR_BODY];
    if (made->order.band->top == core->depth || km_has_kind(body, KM_C_FOR) ||
        km_has_kind(body, KM_C_WHILE))
        return;
    static const unsigned sizes[][2] = {{0, 2}, {0, 3}, {0, 4}, {0, 8},
                                        {2, 4}, {3, 3}, {4, 2}, {4, 4}};
    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++)
        try_jam(state, made, ranges, sizes[i][0], sizes[i][1]);
    /* Where the innermost loop cannot use vectors, the jam may. */
    unsigned lanes = km_lanes_along(&state->pattern, made->order.order[core->depth - 1]);
    for (unsigned vectors = 2; lanes > 1 && vectors <= 4; vectors *= 2)
        for (unsigned outer = 0;
             outer <= 4 && state->pattern.carries[made->order.order[core->depth]]; outer += 4)
            try_jam(state, made, ranges, outer, vectors * lanes);
}

static bool set_tiles(const search *state, km_shape *shape, unsigned size) {
    const km_band *band = shape->band;
    bool has_inner = false;
    for (int place = band->top; place <= band->last; place++) {
        int depth = shape->order[place];
        bool is_streamed = place == band->last && km_lanes_along(&state->pattern, depth) > 1;
        unsigned own = place == band->top ? (shape->packs ? 2 : 1) * OUTER_TILE
                       : is_streamed      ? 4 * size
                                          : size;
        g_autofree km_range *extent = g_new(km_range, 1);
        bool fits = km_is_tileable(band, depth) && state->pattern.trips[depth] > own * 1.25 &&
                    km_band_extent(band, depth, extent);
        shape->tiles[depth] = fits ? own : 0;
        has_inner |= fits && place > band->top;
    }
    /* With a loop over each one's tiles, none is empty where the copies are made. */
    for (int depth = band->top; shape->packs && depth <= band->last; depth++)
        has_inner &= shape->tiles[depth] != 0;
    return has_inner && shape->tiles[shape->order[band->top]];
}

static void consider(km_arrangement *made, km_shape shape, double cost) {
    if (cost < made->cost)
        made->best = shape, made->cost = cost;
}

/* The cheapest of some tiles with each jam and with none. Each edit must gain a little. */
static double best_with_jams(const search *state, km_arrangement *made, const km_shape *tiled) {
    double least = INFINITY;
    for (unsigned i = 0; i <= made->jams->len; i++) {
        km_shape shape = i ? g_array_index(made->jams, km_variant, i - 1).shape : made->order;
        memcpy(shape.tiles, tiled->tiles, sizeof shape.tiles);
        shape.packs = tiled->packs;
        double cost = km_cost_of(&state->pattern, &shape) * (i ? 1.04 : 1) *
                      (km_has_sizes(shape.tiles) ? 1.04 : 1);
        consider(made, shape, cost);
        least = fmin(least, cost);
    }
    return least;
}

/* The largest tile that leaves the copies of these many elements small enough for a thread's stack.
 */
static unsigned largest_tile(const GPtrArray *packed) {
    int64_t bytes = 0;
    for (unsigned i = 0; i < packed->len; i++)
        bytes += ((const km_c_node *)packed->pdata[i])->type->size;
    return bytes ? (unsigned)sqrt((double)KM_LARGEST_COPY / (double)bytes) : LARGEST_TILE;
}

/* `plain` may pack, and then its variants all have tiles. */
static void try_order(search *state, const km_shape *plain) {
    g_autoptr(GPtrArray) packed = km_find_packed(plain);
    km_shape unpacked = *plain, *order = &unpacked;
    unpacked.packs = false;
    const km_band *band = order->band;
    g_autofree km_range *ranges = g_new0(km_range, KM_DEEPEST);
    if (!keeps_dependences(state, order, KM_DEEPEST) || !km_band_ranges(band, order->order, ranges))
        return;
    km_arrangement *made = new_arrangement(state, *order);
    find_jams(state, made, ranges);
    if (!packed->len)
        best_with_jams(state, made, order);
    for (unsigned size = OUTER_TILE;
         size <= largest_tile(packed) && keeps_dependences(state, order, band->top); size *= 2) {
        km_shape tiled = *plain;
        if (set_tiles(state, &tiled, size))
            add_variant(made->tiles, tiled, best_with_jams(state, made, &tiled));
    }
    /* The jams are ranked within the best tiles. */
    for (unsigned i = 0; i < made->jams->len; i++) {
        km_variant *jam = &g_array_index(made->jams, km_variant, i);
        km_shape shape = jam->shape;
        memcpy(shape.tiles, made->best.tiles, sizeof shape.tiles);
        jam->cost = km_cost_of(&state->pattern, &shape);
    }
    finish_arrangement(state, made);
}

/* Where the innermost loop is a chain, the loop around it can use vectors once the operands that
 * lie apart along it are copied. */
static void try_packing(const search *state, km_shape shape) {
    const km_band *band = shape.band;
    if (band->last - band->top != 2 || !state->pattern.carries[shape.order[band->last]])
        return;
    shape.packs = true;
    g_autoptr(GPtrArray) packed = km_find_packed(&shape);
    g_autofree km_range *ranges = g_new0(km_range, KM_DEEPEST);
    km_shape face = km_face_first(&shape);
    if (!packed->len || !km_band_ranges(band, face.order, ranges))
        return;
    search packing = *state;
    packing.pattern = km_pattern_of(state->region, state->core, &shape);
    try_order(&packing, &shape);
    km_pattern_clear(&packing.pattern);
}

static void try_orders(search *state, km_shape shape, int place) {
    if (place == shape.band->last) {
        try_order(state, &shape);
        try_packing(state, shape);
    }
    for (int other = place; place < shape.band->last && other <= shape.band->last; other++) {
        km_shape swapped = shape;
        swapped.order[place] = shape.order[other];
        swapped.order[other] = shape.order[place];
        try_orders(state, swapped, place + 1);
    }
}

static km_shape as_written(const km_part *top, const km_part *last, const km_band *band) {
    km_shape shape = {.loop = top, .first = last->first, .end = last->end, .band = band};
    for (int depth = 0; depth < KM_DEEPEST; depth++)
        shape.order[depth] = depth;
    return shape;
}

/* A short strip costs what a jam does, and a long one what a tile with the loop innermost does. */
static double cost_of_strip(const search *state, const km_shape *strip) {
    km_shape like = *strip;
    bool is_short = strip->strip <= KM_LONGEST_UNROLLED;
    int depth = strip->loop->depth, place = state->core->depth - is_short;
    memmove(&like.order[depth], &like.order[depth + 1],
            (size_t)(place - depth) * sizeof *like.order);
    like.order[place] = depth;
    (is_short ? like.jams : like.tiles)[depth] = strip->strip;
    return 1.1 * km_cost_of(&state->pattern, &like);
}

static void try_strips(search *state, const km_part *loop) {
    g_autoptr(GPtrArray) scalars = km_strip_scalars(state->region, loop);
    const km_band *band = scalars ? km_band_new(state->region, loop, loop) : NULL;
    if (!band || !km_is_tileable(band, loop->depth) ||
        state->pattern.trips[loop->depth] < 4 * LEAST_BLOCKS)
        return;
    km_arrangement *made = new_arrangement(state, as_written(loop, loop, band));
    static const unsigned sizes[] = {3, 8, KM_LONGEST_UNROLLED, 256};
    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++) {
        km_shape shape = made->order;
        shape.strip = sizes[i];
        add_variant(made->jams, shape, cost_of_strip(state, &shape));
        consider(made, shape, cost_of_strip(state, &shape));
    }
    finish_arrangement(state, made);
}

static bool may_isolate(const km_region *region, const km_part *loop, const km_part *core) {
    return (core->first == loop->first || km_may_cut(region, loop, core->first)) &&
           (core->end == loop->end || km_may_cut(region, loop, core->end));
}

static int cheapest_first(const void *a, const void *b) {
    return km_compare_doubles(&(*(km_arrangement *const *)a)->cost,
                              &(*(km_arrangement *const *)b)->cost);
}

GPtrArray *km_arrangements_of(km_region *region, const km_part *core, double *unchanged) {
    search state = {region, core, km_pattern_of(region, core, NULL),
                    g_ptr_array_new_with_free_func(free_arrangement)};
    km_shape same = as_written(core, core, NULL);
    *unchanged =
        km_cost_of(&state.pattern, &same) * (is_threaded_outside(region, core) ? threaded : 1);
    int widest = km_has_private_scalars(region, core) ? WIDEST_BAND : 1;
    for (const km_part *top = core; may_isolate(region, top, core); top = top->outer) {
        const km_band *band = km_band_new(region, top, core);
        if (band)
            try_orders(&state, as_written(top, core, band), top->depth);
        if (!top->outer || core->depth - top->depth + 1 == widest)
            break;
    }
    for (const km_part *loop = core->outer; loop; loop = loop->outer)
        try_strips(&state, loop);
    g_ptr_array_sort(state.found, cheapest_first);
    km_pattern_clear(&state.pattern);
    return state.found;
}
