/* The control for labels on nodes: it sees a node's text and kind, and whether it is the root, but
 * no edge. Of the classes that these make, it calls positive those that give the best F1. */
#include "eval/model.h"
#include "formats/code/graph.h"

typedef struct {
    double nodes, positives;
} node_class;

typedef struct {
    GHashTable *classes; /* by key_of */
    double least_share;  /* of positives, in a class that is called positive */
} table;

static void release(void *fitted) {
    g_hash_table_unref(((table *)fitted)->classes);
    g_free(fitted);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(table, release)

/* Examples of one function are neighbours, so the last graph's classes are kept. */
typedef struct {
    const km_representation *code;
    node_class **of; /* for each node: its class when it is not the root, and when it is */
} sorting;

static void clear_sorting(sorting *last) {
    g_free((void *)last->of);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(sorting, clear_sorting)

static node_class *class_of(GHashTable *classes, const km_graph *graph, size_t node, bool is_root) {
    const km_vertex *own = km_graph_node(graph, node);
    const char mark[] = {(char)('a' + 2 * own->kind + is_root), '\0'};
    g_autofree char *key = g_strconcat(mark, km_graph_text(graph, own->text), NULL);
    node_class *found = g_hash_table_lookup(classes, key);
    if (!found) {
        found = g_new0(node_class, 1);
        g_hash_table_insert(classes, g_steal_pointer(&key), found);
    }
    return found;
}

static bool sort_nodes(GHashTable *classes, const km_model_input *input, sorting *last,
                       GError **error) {
    if (last->of && last->code == input->code[0])
        return true;
    g_autoptr(km_graph) graph = km_graph_unpack(input->code[0]->data, error);
    if (!graph)
        return false;
    clear_sorting(last);
    *last = (sorting){input->code[0], g_new0(node_class *, 2 * input->node_count + 1)};
    for (size_t i = 0; i < 2 * input->node_count; i++)
        last->of[i] = class_of(classes, graph, i / 2, i % 2);
    return true;
}

static double share_of(const node_class *class) {
    return class->nodes > 0 ? class->positives / class->nodes : 0;
}

static int purer_first(const void *a, const void *b) {
    return (share_of(a) < share_of(b)) - (share_of(a) > share_of(b));
}

/* Within classes of one share F1 moves one way, so their order does not matter. */
static double best_threshold(GHashTable *classes, double all_positives) {
    g_autoptr(GList) sorted = g_list_sort(g_hash_table_get_values(classes), purer_first);
    double hits = 0, called = 0, best = 0, threshold = 1;
    for (const GList *link = sorted; link; link = link->next) {
        const node_class *class = link->data;
        hits += class->positives;
        called += class->nodes;
        if (2 * hits > best * (called + all_positives) && class->positives > 0) {
            best = 2 * hits / (called + all_positives);
            threshold = share_of(class);
        }
    }
    return threshold;
}

static void *fit(const km_training *training, GError **error) {
    g_autoptr(table) counted = g_new(table, 1);
    counted->classes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_auto(sorting) last = {0};
    double positives = 0;
    for (size_t i = 0; i < training->task->sample_count; i++) {
        const km_model_input *input = &training->inputs[i];
        const bool *positive = training->task->samples[i].example->positive;
        if (!sort_nodes(counted->classes, input, &last, error))
            return NULL;
        for (size_t node = 0; node < input->node_count; node++) {
            node_class *class = last.of[2 * node + (node == input->root)];
            class->nodes++;
            class->positives += positive[node];
            positives += positive[node];
        }
    }
    counted->least_share = best_threshold(counted->classes, positives);
    return g_steal_pointer(&counted);
}

static bool predict(const void *fitted, const km_model_input *inputs, size_t count, double *scores,
                    GError **error) {
    const table *counted = fitted;
    g_auto(sorting) last = {0};
    for (const km_model_input *input = inputs; input < inputs + count; input++) {
        if (!sort_nodes(counted->classes, input, &last, error))
            return false;
        for (size_t node = 0; node < input->node_count; node++, scores += KM_NODE_CHOICES)
            scores[share_of(last.of[2 * node + (node == input->root)]) >= counted->least_share] = 1;
    }
    return true;
}

static bool plan(G_GNUC_UNUSED const km_config *config, km_model_plan *made,
                 G_GNUC_UNUSED GError **error) {
    made->representations[0] = KM_EXAMPLE_GRAPH;
    made->one_preset = true;
    return true;
}

const km_model km_node_blind_model = {.name = "blind",
                                      .version = 1,
                                      .subject = KM_ABOUT_NODES,
                                      .plan = plan,
                                      .fit = fit,
                                      .predict = predict,
                                      .release = release};
