#include "eval/nn/node_batch.h"

#include "eval/nn/graph_words.h"

#include <string.h>

typedef struct {
    int32_t sender, receiver, type;
} arrival;

typedef struct {
    int32_t kind, word;
    int32_t result; /* the word of an instruction's result, or KM_MISSING */
    bool is_entry;
} node_features;

typedef struct {
    GArray *nodes;    /* node_features */
    GArray *arrivals; /* arrival */
} known_graph;

struct km_node_reader {
    km_vocabulary *vocabulary;
    GHashTable *graphs; /* a representation's known_graph */
};

static void free_known(void *item) {
    known_graph *known = item;
    g_array_unref(known->nodes);
    g_array_unref(known->arrivals);
    g_free(known);
}

km_node_reader *km_node_reader_new(const km_training *training, size_t least_count,
                                   GError **error) {
    km_vocabulary *vocabulary = km_graph_vocabulary(training, false, least_count, error);
    if (!vocabulary)
        return NULL;
    km_node_reader *reader = g_new(km_node_reader, 1);
    *reader = (km_node_reader){vocabulary, g_hash_table_new_full(NULL, NULL, NULL, free_known)};
    return reader;
}

void km_node_reader_free(km_node_reader *reader) {
    km_vocabulary_free(reader->vocabulary);
    g_hash_table_unref(reader->graphs);
    g_free(reader);
}

size_t km_node_reader_features(const km_node_reader *reader) {
    return KM_FIRST_WORD_FEATURE + km_vocabulary_size(reader->vocabulary);
}

static int32_t link_of(const km_graph *graph, const km_edge *edge) {
    if (edge->flow != KM_FLOW_DATA)
        return edge->flow == KM_FLOW_INCOMING ? KM_LINK_INCOMING : KM_LINK_CONTROL;
    if (km_graph_node(graph, (size_t)edge->source)->kind == KM_VERTEX_INSTRUCTION)
        return KM_LINK_RESULT;
    return KM_LINK_OPERAND + CLAMP(edge->position, 0, KM_LINK_COUNT - KM_LINK_OPERAND - 1);
}

static known_graph *digest(const km_graph *graph, const GArray *words) {
    known_graph *known = g_new(known_graph, 1);
    *known = (known_graph){g_array_sized_new(false, false, sizeof(node_features), words->len),
                           g_array_sized_new(false, false, sizeof(arrival), 2 * graph->edges->len)};
    bool entered = false;
    for (guint i = 0; i < words->len; i++) {
        node_features node = {km_graph_node(graph, i)->kind,
                              KM_FIRST_WORD_FEATURE + (int32_t)g_array_index(words, uint32_t, i),
                              KM_MISSING,
                              !entered && km_graph_node(graph, i)->kind == KM_VERTEX_INSTRUCTION};
        entered |= node.is_entry;
        g_array_append_val(known->nodes, node);
    }
    for (guint i = 0; i < graph->edges->len; i++) {
        const km_edge *edge = km_graph_edge(graph, i);
        int32_t along = 2 * link_of(graph, edge);
        node_features *nodes = (void *)known->nodes->data;
        if (along == 2 * KM_LINK_RESULT)
            nodes[edge->source].result = nodes[edge->target].word;
        const arrival both[] = {{edge->source, edge->target, along},
                                {edge->target, edge->source, along + 1}};
        g_array_append_vals(known->arrivals, both, 2);
    }
    return known;
}

bool km_node_reader_add(km_node_reader *reader, const km_model_input *inputs, size_t count,
                        GError **error) {
    for (const km_model_input *input = inputs; input < inputs + count; input++) {
        if (g_hash_table_contains(reader->graphs, input->code[0]))
            continue;
        g_autoptr(GArray) words = NULL;
        g_autoptr(km_graph) graph = km_graph_read(input, false, reader->vocabulary, &words, error);
        if (!graph)
            return false;
        g_hash_table_insert(reader->graphs, (void *)input->code[0], digest(graph, words));
    }
    return true;
}

static km_sparse list_features(km_network *network, const known_graph *const *graphs,
                               const km_model_input *inputs, size_t count, size_t nodes) {
    size_t *starts = km_scratch(network, nodes + 1, sizeof *starts), *start = starts, used = 0;
    km_term *terms = km_scratch(network, 3 * nodes + 2 * count, sizeof *terms);
    for (size_t g = 0; g < count; g++) {
        for (guint i = 0; i < graphs[g]->nodes->len; i++) {
            node_features node = g_array_index(graphs[g]->nodes, node_features, i);
            *start++ = used;
            terms[used++] = (km_term){node.kind, 1};
            terms[used++] = (km_term){node.word, 1};
            if (node.result != KM_MISSING)
                terms[used++] = (km_term){node.result, 1};
            if (i == inputs[g].root)
                terms[used++] = (km_term){KM_ROOT_FEATURE, 1};
            if (node.is_entry)
                terms[used++] = (km_term){KM_ENTRY_FEATURE, 1};
        }
    }
    *start = used;
    return (km_sparse){nodes, starts, terms};
}

static size_t *zeroed_counts(km_network *network, size_t count) {
    return memset(km_scratch(network, count, sizeof(size_t)), 0, count * sizeof(size_t));
}

/* Senders by type, and then by receiver. Those of slot type x nodes + receiver begin at its start.
 */
typedef struct {
    size_t nodes, *starts;
    int32_t *senders;
} slots;

static slots sort_arrivals(km_network *network, const known_graph *const *graphs, size_t count,
                           size_t nodes) {
    size_t slot_count = KM_LINK_TYPES * nodes, *starts = zeroed_counts(network, slot_count + 1);
    for (size_t g = 0, offset = 0; g < count; offset += graphs[g++]->nodes->len) {
        const arrival *all = (void *)graphs[g]->arrivals->data;
        for (guint i = 0; i < graphs[g]->arrivals->len; i++)
            starts[(size_t)all[i].type * nodes + offset + (size_t)all[i].receiver]++;
    }
    for (size_t slot = 0; slot < slot_count; slot++)
        starts[slot + 1] += starts[slot];
    int32_t *senders = km_scratch(network, starts[slot_count], sizeof *senders);
    for (size_t g = 0, offset = 0; g < count; offset += graphs[g++]->nodes->len) {
        const arrival *all = (void *)graphs[g]->arrivals->data;
        for (guint i = 0; i < graphs[g]->arrivals->len; i++)
            senders[--starts[(size_t)all[i].type * nodes + offset + (size_t)all[i].receiver]] =
                (int32_t)offset + all[i].sender;
    }
    return (slots){nodes, starts, senders};
}

static size_t messages_in(const slots *sorted, size_t slot, bool pools) {
    size_t senders = sorted->starts[slot + 1] - sorted->starts[slot];
    return pools ? senders > 0 : senders;
}

static km_routes route(km_network *network, const slots *sorted, bool pools) {
    size_t nodes = sorted->nodes, arrivals = sorted->starts[KM_LINK_TYPES * nodes];
    size_t *inboxes = zeroed_counts(network, nodes + 1), *filled = zeroed_counts(network, nodes);
    for (size_t node = 0; node < nodes; node++) {
        inboxes[node + 1] = inboxes[node];
        for (size_t type = 0; type < KM_LINK_TYPES; type++)
            inboxes[node + 1] += messages_in(sorted, type * nodes + node, pools);
    }
    km_term *terms = km_scratch(network, inboxes[nodes], sizeof *terms);
    size_t *pool_starts = km_scratch(network, inboxes[nodes] + 1, sizeof *pool_starts), made = 0;
    km_routes routes = {.senders = sorted->senders,
                        .pool_starts = pools ? pool_starts : NULL,
                        .inboxes = {nodes, inboxes, terms}};
    for (size_t type = 0; type < KM_LINK_TYPES; type++) {
        for (size_t node = 0; node < nodes; node++) {
            for (size_t left = messages_in(sorted, type * nodes + node, pools); left; left--) {
                float weight = pools ? 1 : 1 / (float)(inboxes[node + 1] - inboxes[node]);
                terms[inboxes[node] + filled[node]++] = (km_term){(int32_t)made, weight};
                pool_starts[made++] = sorted->starts[type * nodes + node];
            }
        }
        routes.type_starts[type + 1] = made;
    }
    pool_starts[made] = arrivals;
    return routes;
}

static void list_channels(km_network *network, const slots *sorted, km_node_batch *batch) {
    size_t nodes = sorted->nodes, count = 0;
    km_channel *channels =
        km_scratch(network, sorted->starts[KM_LINK_TYPES * nodes], sizeof *channels);
    for (size_t type = 0; type < KM_LINK_TYPES; type++) {
        const size_t *starts = sorted->starts + type * nodes;
        int32_t group = 2 * (type / 2 != KM_LINK_CONTROL) + (int32_t)type % 2;
        for (size_t node = 0; type / 2 != KM_LINK_INCOMING && node < nodes; node++)
            for (size_t s = starts[node]; s < starts[node + 1]; s++)
                channels[count++] = (km_channel){sorted->senders[s], (int32_t)node, group};
    }
    batch->channels = channels;
    batch->channel_count = count;
}

static const int32_t *list_roots(km_network *network, const km_model_input *inputs, size_t count,
                                 size_t nodes) {
    int32_t *roots = km_scratch(network, nodes, sizeof *roots);
    for (size_t g = 0, first = 0; g < count; first += inputs[g++].node_count)
        for (size_t i = 0; i < inputs[g].node_count; i++)
            roots[first + i] = (int32_t)(first + inputs[g].root);
    return roots;
}

km_node_batch km_node_batch_of(const km_node_reader *reader, km_network *network,
                               const km_model_input *inputs, size_t count, bool pools) {
    const known_graph **graphs = (const known_graph **)km_scratch(network, count, sizeof(void *));
    size_t nodes = 0;
    for (size_t g = 0; g < count; g++) {
        graphs[g] = g_hash_table_lookup(reader->graphs, inputs[g].code[0]);
        nodes += inputs[g].node_count;
    }
    slots sorted = sort_arrivals(network, graphs, count, nodes);
    km_node_batch batch = {.features = list_features(network, graphs, inputs, count, nodes),
                           .roots = list_roots(network, inputs, count, nodes),
                           .routes = route(network, &sorted, pools)};
    list_channels(network, &sorted, &batch);
    return batch;
}
