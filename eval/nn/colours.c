#include "eval/nn/colours.h"

#include "formats/launch/contents.h"

#include <string.h>

/* Its column is the sender's colour times TYPES plus the type. */
typedef km_term message;

typedef struct {
    uint64_t hash; /* of what it means, and so the same in any palette */
    int32_t index, previous, label;
    uint32_t message_count;
    message messages[];
} colour;

typedef struct {
    GPtrArray *colours;
    GHashTable *by_hash;
    /* While a batch is planned, the row of each colour and of each message, plus 1; else 0. */
    GArray *rows, *message_rows;
} shelf;

struct km_palette {
    km_wiring wiring;
    size_t rounds;
    bool averages;
    shelf shelves[]; /* from round 0 to the last */
};

enum { TYPES = 8 };

size_t km_wiring_types(const km_wiring *wiring) {
    size_t count = 0;
    for (size_t flow = 0; flow < KM_FLOW_COUNT; flow++)
        count = MAX(count, MAX(wiring->along[flow], wiring->against[flow]));
    return count;
}

/* The offset keeps 0 from mixing to 0. */
static uint64_t mix(uint64_t x) {
    return km_mix(x + 0x9e3779b97f4a7c15U);
}

static colour *colour_at(const shelf *round, int32_t index) {
    return round->colours->pdata[index];
}

static colour *add_colour(shelf *round, uint64_t hash, size_t message_count) {
    colour *made = g_malloc(sizeof *made + message_count * sizeof(message));
    *made = (colour){.hash = hash, .index = (int32_t)round->colours->len};
    g_ptr_array_add(round->colours, made);
    g_hash_table_add(round->by_hash, made);
    return made;
}

km_palette *km_palette_new(const km_wiring *wiring, size_t label_count, size_t rounds,
                           bool averages) {
    g_assert(km_wiring_types(wiring) <= TYPES);
    km_palette *palette = g_malloc(sizeof *palette + (rounds + 1) * sizeof(shelf));
    *palette = (km_palette){*wiring, rounds, averages};
    for (size_t round = 0; round <= rounds; round++)
        palette->shelves[round] = (shelf){
            g_ptr_array_new_with_free_func(g_free), g_hash_table_new(g_int64_hash, g_int64_equal),
            g_array_new(false, true, sizeof(int32_t)), g_array_new(false, true, sizeof(int32_t))};
    for (size_t label = 0; label < label_count; label++)
        add_colour(palette->shelves, mix(label), 0)->label = (int32_t)label;
    return palette;
}

void km_palette_free(km_palette *palette) {
    if (!palette)
        return;
    for (shelf *round = palette->shelves; round <= palette->shelves + palette->rounds; round++) {
        g_hash_table_unref(round->by_hash);
        g_ptr_array_unref(round->colours);
        g_array_unref(round->rows);
        g_array_unref(round->message_rows);
    }
    g_free(palette);
}

typedef struct {
    int32_t sender, type;
} arrival;

/* What each node gets: node i the arrivals from starts[i] to starts[i + 1]. */
typedef struct {
    size_t *starts;
    arrival *arrivals;
} mail;

static mail mail_of(const km_graph *graph, const km_wiring *wiring) {
    size_t count = graph->nodes->len, *starts = g_new0(size_t, count + 1);
    for (size_t i = 0; i < graph->edges->len; i++) {
        const km_edge *edge = km_graph_edge(graph, i);
        starts[edge->target] += wiring->along[edge->flow] != 0;
        starts[edge->source] += wiring->against[edge->flow] != 0;
    }
    for (size_t node = 0; node < count; node++)
        starts[node + 1] += starts[node];
    arrival *arrivals = g_new(arrival, starts[count] + 1);
    for (size_t i = 0; i < graph->edges->len; i++) {
        const km_edge *edge = km_graph_edge(graph, i);
        if (wiring->along[edge->flow])
            arrivals[--starts[edge->target]] =
                (arrival){edge->source, wiring->along[edge->flow] - 1};
        if (wiring->against[edge->flow])
            arrivals[--starts[edge->source]] =
                (arrival){edge->target, wiring->against[edge->flow] - 1};
    }
    return (mail){starts, arrivals};
}

/* A term, with a key that orders it alike in any palette. */
typedef struct {
    uint64_t key;
    int32_t column;
} ranked;

static int by_key(const void *left, const void *right) {
    const ranked *a = left, *b = right;
    return (a->key > b->key) - (a->key < b->key);
}

/* Sorts them, and writes a term for each distinct one, weighing `unit` for each time that it
 * occurs.
 */
static uint32_t tally(ranked *items, size_t count, float unit, km_term *terms) {
    qsort(items, count, sizeof *items, by_key);
    uint32_t distinct = 0;
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && items[end].column == items[first].column)
            end++;
        terms[distinct++] = (km_term){items[first].column, unit * (float)(end - first)};
    }
    return distinct;
}

/* `old` holds the nodes' colours of the round before. `buffer` has room for any node's arrivals. */
static const colour *refine(const km_palette *palette, shelf *round, const colour *const *old,
                            const mail *post, size_t node, ranked *buffer) {
    const arrival *arrivals = post->arrivals + post->starts[node];
    size_t count = post->starts[node + 1] - post->starts[node];
    uint64_t hash = mix(old[node]->hash + TYPES);
    for (size_t i = 0; i < count; i++) {
        const colour *sender = old[arrivals[i].sender];
        buffer[i] = (ranked){mix(sender->hash + (uint64_t)arrivals[i].type),
                             sender->index * TYPES + arrivals[i].type};
        hash += buffer[i].key;
    }
    hash = mix(hash);
    colour *found = g_hash_table_lookup(round->by_hash, &hash);
    if (found)
        return found;
    found = add_colour(round, hash, count);
    found->previous = old[node]->index;
    found->label = old[node]->label;
    float unit = palette->averages && count ? 1 / (float)count : 1;
    found->message_count = tally(buffer, count, unit, found->messages);
    return found;
}

GBytes *km_palette_paint(km_palette *palette, const km_graph *graph, const uint32_t *labels) {
    size_t count = graph->nodes->len;
    mail post = mail_of(graph, &palette->wiring);
    g_autofree ranked *buffer = g_new(ranked, post.starts[count] + count + 1);
    g_autofree const colour **now = g_new(const colour *, count);
    g_autofree const colour **old = g_new(const colour *, count);
    for (size_t node = 0; node < count; node++)
        now[node] = colour_at(palette->shelves, (int32_t)labels[node]);
    for (size_t round = 1; round <= palette->rounds; round++) {
        const colour **spare = old;
        old = now;
        now = spare;
        for (size_t node = 0; node < count; node++)
            now[node] = refine(palette, &palette->shelves[round], old, &post, node, buffer);
    }
    g_free(post.starts);
    g_free(post.arrivals);
    for (size_t node = 0; node < count; node++)
        buffer[node] = (ranked){now[node]->hash, now[node]->index};
    g_autofree km_term *terms = g_new(km_term, count);
    return g_bytes_new(terms, tally(buffer, count, 1, terms) * sizeof *terms);
}

static const km_term *terms_of(GBytes *painting, size_t *count) {
    *count = g_bytes_get_size(painting) / sizeof(km_term);
    return g_bytes_get_data(painting, NULL);
}

size_t km_painting_nodes(GBytes *painting) {
    size_t count, nodes = 0;
    const km_term *terms = terms_of(painting, &count);
    for (size_t i = 0; i < count; i++)
        nodes += (size_t)terms[i].weight;
    return nodes;
}

/* The colours of one round that a batch needs, each with a row in the order of first need. */
typedef struct {
    shelf *round;
    int32_t *rows;
    const colour **colours;
    size_t count, message_count;
} needs;

static needs needs_begin(km_network *network, shelf *round, size_t most) {
    g_array_set_size(round->rows, round->colours->len);
    most = MIN(most, round->colours->len);
    return (needs){.round = round,
                   .rows = (int32_t *)round->rows->data,
                   .colours = (const colour **)km_scratch(network, most, sizeof(colour *))};
}

static inline int32_t need(needs *list, int32_t index) {
    if (!list->rows[index]) {
        const colour *wanted = list->colours[list->count] = colour_at(list->round, index);
        list->rows[index] = (int32_t)++list->count;
        list->message_count += wanted->message_count;
    }
    return list->rows[index] - 1;
}

static void needs_end(const needs *list) {
    for (size_t i = 0; i < list->count; i++)
        list->rows[list->colours[i]->index] = 0;
}

/* Numbers the distinct messages by type, and makes the terms' columns those numbers. */
static void route(km_network *network, km_term *terms, size_t count, needs *senders,
                  km_routes *routes) {
    GArray *table = senders->round->message_rows;
    int32_t *rows = (int32_t *)g_array_set_size(table, senders->round->colours->len * TYPES)->data;
    int32_t *distinct = km_scratch(network, count + 1, sizeof *distinct);
    size_t distinct_count = 0, *starts = routes->type_starts;
    for (size_t i = 0; i < count; i++) {
        distinct[distinct_count] = terms[i].column;
        distinct_count += !rows[terms[i].column];
        rows[terms[i].column] = 1;
    }
    size_t next[TYPES] = {0};
    for (size_t i = 0; i < distinct_count; i++)
        next[(uint32_t)distinct[i] % TYPES]++;
    starts[0] = 0;
    for (size_t type = 0; type < TYPES; type++) {
        starts[type + 1] = starts[type] + next[type];
        next[type] = starts[type];
    }
    int32_t *sender_rows = km_scratch(network, distinct_count, sizeof *sender_rows);
    for (size_t i = 0; i < distinct_count; i++) {
        size_t row = next[(uint32_t)distinct[i] % TYPES]++;
        rows[distinct[i]] = (int32_t)row;
        sender_rows[row] = need(senders, distinct[i] / TYPES);
    }
    for (size_t i = 0; i < count; i++)
        terms[i].column = rows[terms[i].column];
    for (size_t i = 0; i < distinct_count; i++)
        rows[distinct[i]] = 0;
    routes->senders = sender_rows;
    routes->pool_starts = NULL;
}

/* Returns what is needed of the round before. */
static needs plan_round(km_network *network, const needs *later, bool is_first, km_round *round) {
    needs earlier = needs_begin(network, later->round - 1,
                                is_first ? SIZE_MAX : later->count + later->message_count);
    for (int32_t label = 0; is_first && (size_t)label < earlier.round->colours->len; label++)
        need(&earlier, label);
    int32_t *previous = km_scratch(network, later->count, sizeof *previous);
    size_t *starts = km_scratch(network, later->count + 1, sizeof *starts);
    km_term *terms = km_scratch(network, later->message_count, sizeof *terms);
    starts[0] = 0;
    for (size_t i = 0; i < later->count; i++) {
        const colour *receiver = later->colours[i];
        previous[i] = need(&earlier, receiver->previous);
        memcpy(terms + starts[i], receiver->messages, receiver->message_count * sizeof *terms);
        starts[i + 1] = starts[i] + receiver->message_count;
    }
    route(network, terms, later->message_count, &earlier, &round->routes);
    round->routes.inboxes = (km_sparse){later->count, starts, terms};
    round->previous = previous;
    needs_end(&earlier);
    return earlier;
}

km_propagation km_palette_plan(km_palette *palette, km_network *network, GBytes *const *paintings,
                               size_t count, float scale) {
    size_t *starts = km_scratch(network, count + 1, sizeof *starts);
    starts[0] = 0;
    for (size_t i = 0; i < count; i++)
        starts[i + 1] = starts[i] + g_bytes_get_size(paintings[i]) / sizeof(km_term);
    km_term *terms = km_scratch(network, starts[count], sizeof *terms);
    needs list = needs_begin(network, &palette->shelves[palette->rounds], starts[count]);
    for (size_t i = 0; i < count; i++) {
        size_t size;
        const km_term *own = terms_of(paintings[i], &size);
        for (size_t k = 0; k < size; k++)
            terms[starts[i] + k] = (km_term){need(&list, own[k].column), own[k].weight * scale};
    }
    needs_end(&list);
    int32_t *labels = km_scratch(network, list.count, sizeof *labels);
    for (size_t i = 0; i < list.count; i++)
        labels[i] = list.colours[i]->label;
    km_round *rounds = km_scratch(network, palette->rounds, sizeof *rounds);
    for (size_t round = palette->rounds; round-- > 0;)
        list = plan_round(network, &list, round == 0, &rounds[round]);
    return (km_propagation){rounds, labels, {count, starts, terms}};
}
