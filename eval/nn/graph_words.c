#include "eval/nn/graph_words.h"

#include "formats/code/sequence.h"

/* A variable and a constant of one type have the same text, and so may an opcode and a function. */
static const char *const prefixes[KM_VERTEX_KIND_COUNT] = {[KM_VERTEX_INSTRUCTION] = "",
                                                           [KM_VERTEX_VARIABLE] = "%",
                                                           [KM_VERTEX_CONSTANT] = "#",
                                                           [KM_VERTEX_CALLEE] = "@",
                                                           [KM_VERTEX_SYNTAX] = ""};

static void add_texts(km_sequence_builder *words, const km_graph *graph) {
    g_autoptr(GString) word = g_string_new(NULL);
    for (size_t i = 0; i < graph->nodes->len; i++) {
        const km_vertex *node = km_graph_node(graph, i);
        g_string_assign(word, prefixes[node->kind]);
        km_sequence_add(words, g_string_append(word, km_graph_text(graph, node->text))->str);
    }
}

/* Skips global variables and the lines that open functions. NULL at the end. */
static const char *next_statement(const km_sequence *statements, size_t *place) {
    while (*place < statements->length) {
        const char *statement = statements->words[statements->items[(*place)++]];
        if (!g_str_has_prefix(statement, "define ") && !g_str_has_prefix(statement, "<@ID> = "))
            return statement;
    }
    return NULL;
}

/* Both list the module's instructions in order. */
static bool add_statements(km_sequence_builder *words, const km_graph *graph,
                           const km_sequence *statements) {
    size_t place = 0;
    for (size_t i = 0; i < graph->nodes->len; i++) {
        const km_vertex *node = km_graph_node(graph, i);
        const char *word = node->kind != KM_VERTEX_INSTRUCTION ? prefixes[node->kind]
                           : node->block == KM_MISSING         ? km_graph_text(graph, node->text)
                                                               : next_statement(statements, &place);
        if (!word)
            return false;
        km_sequence_add(words, word);
    }
    return !next_statement(statements, &place);
}

GByteArray *km_graph_words(const km_graph *graph, const km_representation *statements,
                           GError **error) {
    g_autoptr(km_sequence_builder) words = km_sequence_builder_new();
    if (statements) {
        g_autoptr(km_sequence) sequence = km_sequence_read(statements->data, error);
        if (!sequence)
            return NULL;
        if (!add_statements(words, graph, sequence)) {
            km_fail(error, "a graph and its inst2vec statements are not of the same code");
            return NULL;
        }
    } else {
        add_texts(words, graph);
    }
    GByteArray *data = g_byte_array_new();
    km_sequence_write(words, data);
    return data;
}

/* The input's graph, and in `words` a sequence with a word for each of its nodes. */
static km_graph *read_input(const km_model_input *input, bool statements, GByteArray **words,
                            GError **error) {
    g_autoptr(km_graph) graph = km_graph_unpack(input->code[0]->data, error);
    if (graph)
        *words = km_graph_words(graph, statements ? input->code[1] : NULL, error);
    return graph && *words ? g_steal_pointer(&graph) : NULL;
}

km_vocabulary *km_graph_vocabulary(const km_training *training, bool statements, size_t least_count,
                                   GError **error) {
    g_autoptr(km_batch) made = km_batch_new();
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < training->task->sample_count; i++) {
        const km_model_input *input = &training->inputs[i];
        if (!input->code[0] || !g_hash_table_add(seen, (void *)input->code[0]))
            continue;
        g_autoptr(GByteArray) words = NULL;
        g_autoptr(km_graph) graph = read_input(input, statements, &words, error);
        if (!graph)
            return NULL;
        km_representation row = *input->code[0];
        row.data = (km_bytes){words->data, words->len};
        g_ptr_array_add(rows, (void *)km_batch_add(made, &km_representations, &row));
    }
    return km_vocabulary_fit((const km_representation *const *)rows->pdata, rows->len,
                             (km_vocabulary_settings){.least_count = least_count});
}

km_graph *km_graph_read(const km_model_input *input, bool statements,
                        const km_vocabulary *vocabulary, GArray **ids, GError **error) {
    g_autoptr(GByteArray) words = NULL;
    g_autoptr(km_graph) graph = read_input(input, statements, &words, error);
    if (!graph)
        return NULL;
    *ids =
        km_vocabulary_encode(vocabulary, &(km_representation){.data = {words->data, words->len}});
    if ((*ids)->len == graph->nodes->len)
        return g_steal_pointer(&graph);
    km_fail(error, "the model's vocabulary does not give every node a label");
    return NULL;
}
