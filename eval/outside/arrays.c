#include "eval/outside/arrays.h"

#include "formats/code/graph.h"
#include "formats/code/sequence.h"
#include "formats/code/vocabulary.h"
#include "formats/npy.h"

/* Rows of numbers from every code, and where each code's begin. */
typedef struct {
    GArray *values, *offsets;
    size_t columns; /* 0 for one dimension */
} ragged;

static void clear_ragged(ragged *array) {
    g_array_unref(array->values);
    g_array_unref(array->offsets);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ragged, clear_ragged)

static void end_code(ragged *array) {
    int64_t offset = (int64_t)(array->values->len / MAX(array->columns, 1));
    g_array_append_val(array->offsets, offset);
}

static ragged new_ragged(size_t columns) {
    ragged array = {g_array_new(false, false, sizeof(int64_t)),
                    g_array_new(false, false, sizeof(int64_t)), columns};
    end_code(&array);
    return array;
}

static void add_row(ragged *array, const int64_t *row) {
    g_array_append_vals(array->values, row, (guint)MAX(array->columns, 1));
}

static bool write_ragged(const ragged *array, const char *stem, const char *name, GError **error) {
    g_autofree char *values = g_strdup_printf("%s.%ss.npy", stem, name);
    g_autofree char *offsets = g_strdup_printf("%s.%s_offsets.npy", stem, name);
    return km_npy_write(values, array->values, array->columns, error) &&
           km_npy_write(offsets, array->offsets, 0, error);
}

static json_t *list_words(const km_vocabulary *vocabulary) {
    json_t *words = json_array();
    for (uint32_t id = 0; id < km_vocabulary_size(vocabulary); id++)
        json_array_append_new(words, km_json_string(km_vocabulary_word(vocabulary, id)));
    return words;
}

static json_t *write_sequences(const km_representation *const *rows, size_t count,
                               size_t training_count, const char *stem, GError **error) {
    g_autoptr(km_vocabulary) vocabulary =
        km_vocabulary_fit(rows, training_count, (km_vocabulary_settings){0});
    g_auto(ragged) words = new_ragged(0);
    for (size_t code = 0; code < count; code++) {
        g_autoptr(GArray) ids = km_vocabulary_encode(vocabulary, rows[code]);
        for (guint i = 0; i < ids->len; i++)
            add_row(&words, &(int64_t){g_array_index(ids, uint32_t, i)});
        end_code(&words);
    }
    return write_ragged(&words, stem, "word", error) ? list_words(vocabulary) : NULL;
}

static km_graph *graph_of(const km_representation *row) {
    km_graph *graph = row ? km_graph_unpack(row->data, NULL) : NULL;
    return graph ? graph : km_graph_new();
}

static km_vocabulary *fit_labels(const km_representation *const *rows, size_t count) {
    g_autoptr(GHashTable) labels = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t code = 0; code < count; code++) {
        g_autoptr(km_graph) graph = graph_of(rows[code]);
        for (guint i = 0; i < graph->nodes->len; i++)
            g_hash_table_add(labels, g_strdup(km_graph_text(graph, km_graph_node(graph, i)->text)));
    }
    guint size;
    g_autofree const char **words = (const char **)g_hash_table_get_keys_as_array(labels, &size);
    return km_vocabulary_of_words(words, size);
}

/* A node's own code and its function's name are left out, for they would name the kernel. */
static json_t *write_graphs(const km_representation *const *rows, size_t count,
                            size_t training_count, const char *stem, GError **error) {
    g_autoptr(km_vocabulary) vocabulary = fit_labels(rows, training_count);
    g_auto(ragged) nodes = new_ragged(2);
    g_auto(ragged) edges = new_ragged(4);
    for (size_t code = 0; code < count; code++) {
        g_autoptr(km_graph) graph = graph_of(rows[code]);
        for (guint i = 0; i < graph->nodes->len; i++) {
            const km_vertex *node = km_graph_node(graph, i);
            add_row(&nodes,
                    (int64_t[]){km_vocabulary_id(vocabulary, km_graph_text(graph, node->text)),
                                node->kind});
        }
        for (guint i = 0; i < graph->edges->len; i++) {
            const km_edge *edge = km_graph_edge(graph, i);
            add_row(&edges, (int64_t[]){edge->source, edge->target, edge->flow, edge->position});
        }
        end_code(&nodes);
        end_code(&edges);
    }
    return write_ragged(&nodes, stem, "node", error) && write_ragged(&edges, stem, "edge", error)
               ? list_words(vocabulary)
               : NULL;
}

json_t *km_arrays_write(const km_representation *const *rows, size_t count, size_t training_count,
                        const char *stem, GError **error) {
    for (size_t code = 0; code < count; code++) {
        if (!rows[code])
            continue;
        g_autoptr(km_graph) graph = km_graph_unpack(rows[code]->data, NULL);
        if (graph)
            return write_graphs(rows, count, training_count, stem, error);
        g_autoptr(km_sequence) sequence = km_sequence_read(rows[code]->data, NULL);
        if (sequence)
            return write_sequences(rows, count, training_count, stem, error);
    }
    g_autofree char *name = g_path_get_basename(stem);
    km_fail(error, "the input '%s' is no vector, sequence or graph, and has no form as a file",
            name);
    return NULL;
}
