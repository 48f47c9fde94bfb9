#include "formats/export/node_link.h"

static void put_value(GString *out, const char *before, const json_t *value) {
    g_autofree char *text = km_json_text(value);
    g_string_append(g_string_append(out, before), text);
}

static void put_header(GString *out, const km_graph *graph, const char *module, json_t *features) {
    json_t *functions = json_array();
    for (size_t i = 0; i < graph->functions->len; i++) {
        const char *name = km_graph_text(graph, g_array_index(graph->functions, int32_t, i));
        json_array_append_new(functions, json_pack("{sssi}", "name", name, "module", 0));
    }
    g_autoptr(json_t) header = json_pack("{sos[{so}]sO*}", "function", functions, "module", "name",
                                         km_json_string(module), "features", features);
    put_value(out, "{\"directed\":true,\"multigraph\":true,\"graph\":", header);
}

/* A graph has thousands of items, and to make a value of each or to format it takes longer than
 * building the graph. The number is not negative. */
static inline void put_number(GString *out, const char *before, int64_t number) {
    char digits[24], *start = digits + sizeof digits;
    do
        *--start = (char)('0' + number % 10);
    while (number /= 10);
    g_string_append_len(g_string_append(out, before), start, digits + sizeof digits - start);
}

/* Most texts need no escapes. */
static char *quote(const char *text) {
    const char *at = text;
    while ((unsigned char)*at >= ' ' && *at != '"' && *at != '\\')
        at++;
    g_autoptr(json_t) value = *at ? json_string(text) : NULL;
    return value ? km_json_text(value) : g_strconcat("\"", text, "\"", NULL);
}

/* ProGraML has no missing values, and gives 0 for them. */
static void put_nodes(GString *out, const km_graph *graph) {
    g_autoptr(GPtrArray) quoted = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < graph->texts->len; i++)
        g_ptr_array_add(quoted, quote(graph->texts->pdata[i]));
    g_string_append(out, ",\"nodes\":[");
    for (size_t i = 0; i < graph->nodes->len; i++) {
        const km_vertex *node = km_graph_node(graph, i);
        put_number(i ? g_string_append_c(out, ',') : out, "{\"id\":", (int64_t)i);
        put_number(out, ",\"type\":", node->kind);
        put_number(out, ",\"function\":", MAX(node->function, 0));
        put_number(out, ",\"block\":", MAX(node->block, 0));
        g_string_append(g_string_append(out, ",\"text\":"), quoted->pdata[node->text]);
        g_string_append(out, ",\"features\":{\"full_text\":[");
        g_string_append(g_string_append(out, quoted->pdata[node->detail]), "]}}");
    }
    g_string_append_c(out, ']');
}

/* networkx merges edges that have the same ends and key, so keys count the parallel ones. */
static void put_links(GString *out, const km_graph *graph) {
    g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL);
    g_string_append_c(out, '[');
    for (size_t i = 0; i < graph->edges->len; i++) {
        const km_edge *edge = km_graph_edge(graph, i);
        void *ends =
            GSIZE_TO_POINTER((size_t)edge->source * graph->nodes->len + (size_t)edge->target);
        int key = GPOINTER_TO_INT(g_hash_table_lookup(counts, ends));
        g_hash_table_insert(counts, ends, GINT_TO_POINTER(key + 1));
        put_number(i ? g_string_append_c(out, ',') : out, "{\"source\":", edge->source);
        put_number(out, ",\"target\":", edge->target);
        put_number(out, ",\"flow\":", edge->flow);
        put_number(out, ",\"position\":", edge->position);
        put_number(out, ",\"key\":", key);
        g_string_append_c(out, '}');
    }
    g_string_append_c(out, ']');
}

/* All but the links' second name, and the closing brace. Returns where the links start. */
static size_t put_graph(GString *out, const km_graph *graph, const char *module, json_t *features) {
    put_header(out, graph, module, features);
    put_nodes(out, graph);
    size_t links = g_string_append(out, ",\"links\":")->len;
    put_links(out, graph);
    return links;
}

GString *km_node_link_text(const km_graph *graph, const char *module, json_t *features) {
    GString *out = g_string_new(NULL);
    size_t links = put_graph(out, graph, module, features), length = out->len - links;
    /* networkx looks for the first name up to version 3.5, and for the second from 3.6 on. */
    g_string_append(out, ",\"edges\":");
    g_string_append_len(out, out->str + links, (gssize)length);
    return g_string_append_c(out, '}');
}

json_t *km_graph_describe(km_bytes data, GError **error) {
    g_autoptr(km_graph) graph = km_graph_unpack(data, error);
    if (!graph)
        return NULL;
    g_autoptr(GString) text = g_string_new(NULL);
    put_graph(text, graph, "", NULL);
    return json_loads(g_string_append_c(text, '}')->str, 0, NULL);
}
