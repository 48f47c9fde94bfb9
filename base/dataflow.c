#include "base/dataflow.h"

#include <string.h>

/* A slice is about this large, which the caches hold. */
enum { SLICE_WORDS = 1 << 19 };

km_bit_sets *km_bit_sets_new(size_t node_count, size_t bit_count) {
    size_t stride = (bit_count + 63) / 64;
    km_bit_sets *sets = g_malloc0(sizeof *sets + node_count * stride * sizeof *sets->words);
    sets->node_count = node_count;
    sets->bit_count = bit_count;
    sets->stride = stride;
    return sets;
}

static void set_range(uint64_t *words, size_t first, size_t end, bool value) {
    for (size_t count; first < end; first += count) {
        count = MIN(64 - first % 64, end - first);
        uint64_t mask = UINT64_MAX >> (64 - count) << first % 64;
        words[first / 64] = value ? words[first / 64] | mask : words[first / 64] & ~mask;
    }
}

void km_bits_add_range(km_bit_sets *sets, size_t node, size_t first, size_t end) {
    set_range(sets->words + node * sets->stride, first, end, true);
}

size_t km_bits_next(const km_bit_sets *sets, size_t node, size_t first, size_t end) {
    for (; first < end; first += 64 - first % 64) {
        uint64_t rest = sets->words[node * sets->stride + first / 64] >> first % 64;
        if (rest)
            return MIN(first + (size_t)__builtin_ctzll(rest), end);
    }
    return end;
}

void km_add_range(GArray *ranges, uint32_t node, uint32_t first, uint32_t end) {
    km_bit_range *last = ranges->len ? &g_array_index(ranges, km_bit_range, ranges->len - 1) : NULL;
    if (last && last->node == node && last->first <= first && first <= last->end)
        last->end = MAX(last->end, end);
    else if (first < end)
        g_array_append_vals(ranges, &(km_bit_range){node, first, end}, 1);
}

static km_arc along(km_arc arc, km_direction direction) {
    return direction == KM_FORWARD ? arc : (km_arc){arc.to, arc.from};
}

km_neighbours *km_neighbours_new(km_digraph graph, km_direction direction) {
    km_neighbours *next =
        g_malloc0(sizeof *next + (graph.node_count + 1 + graph.arc_count) * sizeof(uint32_t));
    next->nodes = next->first + graph.node_count + 1;
    for (size_t i = 0; i < graph.arc_count; i++)
        next->first[along(graph.arcs[i], direction).from]++;
    for (size_t node = 0; node < graph.node_count; node++)
        next->first[node + 1] += next->first[node];
    for (size_t i = graph.arc_count; i-- > 0;) {
        km_arc arc = along(graph.arcs[i], direction);
        next->nodes[--next->first[arc.from]] = arc.to;
    }
    return next;
}

/* Searches start at the end from which the flow is likely to come. */
static uint32_t *order_nodes(const km_neighbours *next, size_t count, km_direction direction) {
    uint32_t *order = g_new(uint32_t, count);
    g_autofree uint32_t *path = g_new(uint32_t, count);
    g_autofree uint32_t *tried = g_new0(uint32_t, count); /* 1 + its arcs so far, once it is seen */
    for (size_t i = 0, left = count; i < count; i++) {
        path[0] = (uint32_t)(direction == KM_FORWARD ? i : count - 1 - i);
        size_t depth = !tried[path[0]];
        for (tried[path[0]] = 1; depth;) {
            uint32_t node = path[depth - 1], arc = next->first[node] + tried[node]++ - 1;
            if (arc == next->first[node + 1]) {
                order[--left] = node;
                depth--;
            } else if (!tried[next->nodes[arc]]) {
                tried[path[depth++] = next->nodes[arc]] = 1;
            }
        }
    }
    return order;
}

uint32_t *km_reverse_postorder(km_digraph graph) {
    g_autofree km_neighbours *next = km_neighbours_new(graph, KM_FORWARD);
    return order_nodes(next, graph.node_count, KM_FORWARD);
}

/* The nodes that wait for a visit. They are swept in reverse postorder until none is left. */
typedef struct {
    km_neighbours *next;
    uint32_t *order, *places;
    km_bit_sets *pending; /* one set, by place in the order */
    size_t sweep;
} agenda;

static agenda agenda_of(km_digraph graph, km_direction direction) {
    agenda work = {.next = km_neighbours_new(graph, direction),
                   .places = g_new(uint32_t, graph.node_count),
                   .pending = km_bit_sets_new(1, graph.node_count)};
    work.order = order_nodes(work.next, graph.node_count, direction);
    for (uint32_t place = 0; place < graph.node_count; place++)
        work.places[work.order[place]] = place;
    return work;
}

static void clear_agenda(agenda *work) {
    g_free(work->next);
    g_free(work->order);
    g_free(work->places);
    g_free(work->pending);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(agenda, clear_agenda)

static void wake(agenda *work, uint32_t node) {
    km_bits_add(work->pending, 0, work->places[node]);
}

static bool take_next(agenda *work, uint32_t *node) {
    size_t count = work->pending->bit_count;
    size_t place = km_bits_next(work->pending, 0, work->sweep, count);
    if (place == count)
        place = km_bits_next(work->pending, 0, 0, count);
    work->sweep = place + 1;
    if (place == count)
        return false;
    set_range(work->pending->words, place, place + 1, false);
    *node = work->order[place];
    return true;
}

void km_dataflow_iterate(km_digraph graph, bool (*update)(uint32_t node, void *data), void *data) {
    g_auto(agenda) work = agenda_of(graph, KM_FORWARD);
    km_bits_add_range(work.pending, 0, 0, graph.node_count);
    for (uint32_t node; take_next(&work, &node);)
        if (update(node, data))
            for (uint32_t i = work.next->first[node]; i < work.next->first[node + 1]; i++)
                wake(&work, work.next->nodes[i]);
}

/* What a node does to some bits of a slice. A node's effects are a linked list, kills first. */
typedef struct {
    km_bit_range bits;
    uint32_t next; /* 1 + an index, or 0 */
    bool generates;
} effect;

static void deal_effects(GPtrArray *slices, size_t width, const GArray *ranges, bool generates) {
    for (size_t i = 0; ranges && i < ranges->len; i++) {
        km_bit_range range = g_array_index(ranges, km_bit_range, i);
        for (size_t offset = range.first - range.first % width; offset < range.end;
             offset += width) {
            effect part = {.bits = {range.node, (uint32_t)(MAX(range.first, offset) - offset),
                                    (uint32_t)MIN(range.end - offset, width)},
                           .generates = generates};
            g_array_append_val(slices->pdata[offset / width], part);
        }
    }
}

/* Sets only grow under a union and only shrink under an intersection, so no meet is ever undone. */
static bool meet_into(uint64_t *restrict set, const uint64_t *restrict leaving, size_t count,
                      km_meet meet) {
    uint64_t changes = 0, flip = meet == KM_MEET_UNION ? 0 : UINT64_MAX;
    for (size_t i = 0; i < count; i++) {
        uint64_t changed = (set[i] ^ leaving[i]) & (leaving[i] ^ flip);
        set[i] ^= changed;
        changes |= changed;
    }
    return changes != 0;
}

static void start_intersection(agenda *work, km_bit_sets *arriving) {
    g_autofree km_bit_sets *all = km_bit_sets_new(1, arriving->bit_count);
    km_bits_add_range(all, 0, 0, all->bit_count);
    for (uint32_t i = 0; i < work->next->first[arriving->node_count]; i++)
        memcpy(arriving->words + work->next->nodes[i] * arriving->stride, all->words,
               all->stride * sizeof *all->words);
    km_bits_add_range(work->pending, 0, 0, arriving->node_count);
}

/* `arriving` is empty at first, and stays so at the nodes that are not `visited`. */
static void solve_slice(agenda *work, km_meet meet, GArray *list, km_bit_sets *arriving,
                        km_bit_sets *visited) {
    size_t stride = arriving->stride;
    effect *effects = (effect *)list->data;
    g_autofree uint32_t *first = g_new0(uint32_t, arriving->node_count);
    g_autofree uint64_t *leaving = g_new(uint64_t, stride);
    for (uint32_t i = 0; i < list->len; i++) {
        effects[i].next = first[effects[i].bits.node];
        first[effects[i].bits.node] = i + 1;
        if (effects[i].generates)
            wake(work, effects[i].bits.node);
    }
    if (meet == KM_MEET_INTERSECTION)
        start_intersection(work, arriving);
    for (uint32_t node; take_next(work, &node);) {
        km_bits_add(visited, 0, node);
        memcpy(leaving, arriving->words + node * stride, stride * sizeof *leaving);
        for (uint32_t i = first[node]; i--; i = effects[i].next)
            set_range(leaving, effects[i].bits.first, effects[i].bits.end, effects[i].generates);
        for (uint32_t i = work->next->first[node]; i < work->next->first[node + 1]; i++)
            if (meet_into(arriving->words + work->next->nodes[i] * stride, leaving, stride, meet))
                wake(work, work->next->nodes[i]);
    }
}

/* Most bits go a short way, so that a slice leaves most of the sets empty. */
static void empty_visited(km_bit_sets *arriving, km_bit_sets *visited) {
    size_t count = visited->bit_count;
    for (size_t node = 0; (node = km_bits_next(visited, 0, node, count)) < count; node++)
        memset(arriving->words + node * arriving->stride, 0, arriving->stride * sizeof(uint64_t));
    set_range(visited->words, 0, count, false);
}

/* Returns the last slice. `read` may be NULL. */
static km_bit_sets *solve(const km_dataflow *problem, size_t width, km_slice_reader *read,
                          void *data) {
    km_bit_sets *arriving = km_bit_sets_new(problem->graph.node_count, width);
    if (!width)
        return arriving;
    g_autoptr(GPtrArray) slices = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    for (size_t offset = 0; offset < problem->bit_count; offset += width)
        g_ptr_array_add(slices, g_array_new(false, false, sizeof(effect)));
    deal_effects(slices, width, problem->gen, true);
    deal_effects(slices, width, problem->kill, false);
    g_auto(agenda) work = agenda_of(problem->graph, problem->direction);
    g_autofree km_bit_sets *visited = km_bit_sets_new(1, arriving->node_count);
    for (size_t i = 0; i < slices->len; i++) {
        empty_visited(arriving, visited);
        arriving->bit_count = MIN(width, problem->bit_count - i * width);
        arriving->stride = (arriving->bit_count + 63) / 64;
        solve_slice(&work, problem->meet, slices->pdata[i], arriving, visited);
        if (read)
            read(arriving, i * width, data);
    }
    return arriving;
}

km_bit_sets *km_dataflow_solve(const km_dataflow *problem) {
    return solve(problem, problem->bit_count, NULL, NULL);
}

void km_dataflow_solve_in_slices(const km_dataflow *problem, km_slice_reader *read, void *data) {
    enum { LEAST_STRIDE = 32 }; /* below it, following the arcs costs more than the sets do */
    size_t stride = MAX(SLICE_WORDS / (problem->graph.node_count + 1), LEAST_STRIDE);
    g_free(solve(problem, MIN(64 * stride, problem->bit_count), read, data));
}

bool *km_dataflow_reach(km_digraph graph, km_direction direction, const uint32_t *roots,
                        size_t root_count) {
    g_autoptr(GArray) gen = g_array_new(false, false, sizeof(km_bit_range));
    bool *reached = g_new0(bool, graph.node_count);
    for (size_t i = 0; i < root_count; i++) {
        km_add_range(gen, roots[i], 0, 1);
        reached[roots[i]] = true;
    }
    g_autofree km_bit_sets *arriving =
        km_dataflow_solve(&(km_dataflow){graph, 1, direction, KM_MEET_UNION, gen, NULL});
    for (size_t node = 0; node < graph.node_count; node++)
        reached[node] |= km_bits_have(arriving, node, 0);
    return reached;
}

GArray *km_arcs_from_entry(km_digraph graph) {
    g_autofree bool *reached = km_dataflow_reach(graph, KM_FORWARD, &(uint32_t){0}, 1);
    GArray *kept = g_array_sized_new(false, false, sizeof(km_arc), (unsigned)graph.arc_count);
    for (size_t i = 0; i < graph.arc_count; i++)
        if (reached[graph.arcs[i].from])
            g_array_append_val(kept, graph.arcs[i]);
    return kept;
}
