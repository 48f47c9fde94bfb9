#include "formats/code/graph.h"

#include <string.h>

G_STATIC_ASSERT(G_BYTE_ORDER == G_LITTLE_ENDIAN);

static const char magic[4] = {'K', 'M', 'G', '1'};

typedef struct {
    char magic[4];
    uint32_t nodes, edges, functions;
} header;

km_graph *km_graph_new(void) {
    km_graph *graph = g_new(km_graph, 1);
    *graph = (km_graph){.nodes = g_array_new(false, false, sizeof(km_vertex)),
                        .edges = g_array_new(false, false, sizeof(km_edge)),
                        .functions = g_array_new(false, false, sizeof(int32_t)),
                        .texts = g_ptr_array_new(),
                        .storage = g_string_chunk_new(4096),
                        .text_indices = g_hash_table_new(g_str_hash, g_str_equal)};
    km_graph_add_text(graph, "");
    return graph;
}

void km_graph_free(km_graph *graph) {
    if (!graph)
        return;
    g_array_unref(graph->nodes);
    g_array_unref(graph->edges);
    g_array_unref(graph->functions);
    g_ptr_array_unref(graph->texts);
    g_string_chunk_free(graph->storage);
    g_hash_table_unref(graph->text_indices);
    g_free(graph);
}

int32_t km_graph_add_text(km_graph *graph, const char *text) {
    void *index;
    if (g_hash_table_lookup_extended(graph->text_indices, text, NULL, &index))
        return GPOINTER_TO_INT(index);
    if (!g_utf8_validate(text, -1, NULL)) {
        g_autofree char *valid = g_utf8_make_valid(text, -1);
        return km_graph_add_text(graph, valid);
    }
    char *copy = g_string_chunk_insert(graph->storage, text);
    g_hash_table_insert(graph->text_indices, copy, GINT_TO_POINTER((int)graph->texts->len));
    g_ptr_array_add(graph->texts, copy);
    return (int32_t)graph->texts->len - 1;
}

int32_t km_graph_add_function(km_graph *graph, const char *name) {
    int32_t text = km_graph_add_text(graph, name);
    g_array_append_val(graph->functions, text);
    return (int32_t)graph->functions->len - 1;
}

int32_t km_graph_add_node(km_graph *graph, km_vertex node) {
    g_array_append_val(graph->nodes, node);
    return (int32_t)graph->nodes->len - 1;
}

void km_graph_add_edge(km_graph *graph, km_edge edge) {
    g_array_append_val(graph->edges, edge);
}

static void put_array(GByteArray *data, GArray *array) {
    g_byte_array_append(data, (const uint8_t *)array->data,
                        array->len * g_array_get_element_size(array));
}

void km_graph_pack(const km_graph *graph, GByteArray *data) {
    header head = {
        .nodes = graph->nodes->len, .edges = graph->edges->len, .functions = graph->functions->len};
    memcpy(head.magic, magic, sizeof magic);
    g_byte_array_append(data, (const uint8_t *)&head, sizeof head);
    put_array(data, graph->nodes);
    put_array(data, graph->edges);
    put_array(data, graph->functions);
    for (size_t i = 0; i < graph->texts->len; i++) {
        const char *text = graph->texts->pdata[i];
        g_byte_array_append(data, (const uint8_t *)text, (unsigned)strlen(text) + 1);
    }
}

/* These consume the front of `rest`, and say whether it held what they take. */
static bool take_array(km_bytes *rest, uint32_t count, GArray *array) {
    size_t size = (size_t)count * g_array_get_element_size(array);
    if (size > rest->size || count > INT32_MAX)
        return false;
    g_array_append_vals(array, rest->data, count);
    *rest = (km_bytes){(const char *)rest->data + size, rest->size - size};
    return true;
}

static bool take_texts(km_bytes rest, km_graph *graph) {
    const char *text = rest.data, *end = text + rest.size;
    if (!rest.size || end[-1])
        return false;
    for (int32_t index = 0; text < end; text += strlen(text) + 1, index++)
        if (km_graph_add_text(graph, text) != index ||
            strcmp(km_graph_text(graph, index), text) != 0)
            return false;
    return true;
}

static bool is_below(int32_t index, size_t count) {
    return index >= 0 && (size_t)index < count;
}

static bool node_is_valid(const km_graph *graph, const km_vertex *node) {
    return is_below(node->kind, KM_VERTEX_KIND_COUNT) && is_below(node->text, graph->texts->len) &&
           is_below(node->detail, graph->texts->len) && node->block >= KM_MISSING &&
           (node->function == KM_MISSING || is_below(node->function, graph->functions->len));
}

static bool edge_is_valid(const km_graph *graph, const km_edge *edge) {
    return is_below(edge->source, graph->nodes->len) && is_below(edge->target, graph->nodes->len) &&
           is_below(edge->flow, KM_FLOW_COUNT) && edge->position >= 0;
}

static bool fill(km_graph *graph, km_bytes bytes, GError **error) {
    header head;
    if (bytes.size < sizeof head || memcmp(bytes.data, magic, sizeof magic) != 0)
        return km_fail(error, "the data is not a graph");
    memcpy(&head, bytes.data, sizeof head);
    km_bytes rest = {(const char *)bytes.data + sizeof head, bytes.size - sizeof head};
    if (!take_array(&rest, head.nodes, graph->nodes) ||
        !take_array(&rest, head.edges, graph->edges) ||
        !take_array(&rest, head.functions, graph->functions))
        return km_fail(error, "the graph is cut short");
    if (!take_texts(rest, graph))
        return km_fail(error, "the graph's texts are damaged");
    for (size_t i = 0; i < head.functions; i++)
        if (!is_below(g_array_index(graph->functions, int32_t, i), graph->texts->len))
            return km_fail(error, "function %zu of the graph is damaged", i);
    for (size_t i = 0; i < head.nodes; i++)
        if (!node_is_valid(graph, km_graph_node(graph, i)))
            return km_fail(error, "node %zu of the graph is damaged", i);
    for (size_t i = 0; i < head.edges; i++)
        if (!edge_is_valid(graph, km_graph_edge(graph, i)))
            return km_fail(error, "edge %zu of the graph is damaged", i);
    return true;
}

km_graph *km_graph_unpack(km_bytes bytes, GError **error) {
    g_autoptr(km_graph) graph = km_graph_new();
    return fill(graph, bytes, error) ? g_steal_pointer(&graph) : NULL;
}
