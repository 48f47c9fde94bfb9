#include "eval/nn/graph_encoder.h"

#include "eval/nn/graph_words.h"
#include "eval/nn/reader.h"
#include "eval/nn/skipgram.h"

enum { ENTRY_WIDTH = 128 };

typedef struct {
    const km_encoder_shape *shape;
    const km_graph_details *details;
    km_vocabulary *vocabulary;
    km_palette *palette;
    km_tensor *table; /* a row for each label, from which `entry` makes its first state */
    km_perceptron entry;
    km_messages messages[KM_MOST_WEIGHT_SETS];
    km_gru cells[KM_MOST_WEIGHT_SETS];
    km_readout readout;
    km_perceptron last;
} graph_network;

static GVariant *survey(const km_encoder_shape *shape, const km_training *training,
                        GError **error) {
    const km_graph_details *details = shape->details;
    g_autoptr(km_vocabulary) vocabulary =
        km_graph_vocabulary(training, details->skipgram_pairs, details->least_count, error);
    return vocabulary ? km_survey_of_vocabulary(vocabulary) : NULL;
}

/* A perceptron's first matrix over one-hot labels is a table. What is left of that layer is its
 * bias and its ReLU, which come after an identity matrix here. */
static void build_perceptron(graph_network *built, km_network *network, size_t labels) {
    built->table = km_learned_parameter(network, labels, ENTRY_WIDTH);
    km_fill_glorot(network, km_values(built->table));
    km_dense *first = built->entry.layers;
    first->weights = km_fixed_parameter(network, ENTRY_WIDTH, ENTRY_WIDTH);
    for (size_t i = 0; i < ENTRY_WIDTH; i++)
        km_matrix_row(km_values(first->weights), i)[i] = 1;
    first->bias = km_learned_parameter(network, 1, ENTRY_WIDTH);
    first->activation = KM_RELU;
    first[1] = km_dense_new(network, ENTRY_WIDTH, ENTRY_WIDTH, KM_RELU);
    first[2] = km_dense_new(network, ENTRY_WIDTH, built->shape->width, KM_LINEAR);
    built->entry.count = 3;
}

static void build_entry(graph_network *built, km_network *network, size_t labels) {
    size_t width = built->shape->width;
    if (built->details->skipgram_pairs) {
        built->table = km_fixed_parameter(network, labels, width);
    } else if (built->details->deep_entry) {
        build_perceptron(built, network, labels);
    } else {
        built->table = km_learned_parameter(network, labels, width);
        km_fill_uniform(network, km_values(built->table), 1);
    }
}

static void *build(km_network *network, const km_encoder_shape *shape, GVariant *surveyed,
                   size_t choice_count, size_t *outputs, GError **error) {
    km_vocabulary *vocabulary = km_vocabulary_of_survey(surveyed, error);
    if (!vocabulary)
        return NULL;
    const km_graph_details *details = shape->details;
    size_t labels = km_vocabulary_size(vocabulary), width = shape->width;
    graph_network *built = g_new(graph_network, 1);
    *built = (graph_network){
        .shape = shape,
        .details = details,
        .vocabulary = vocabulary,
        .palette = km_palette_new(&details->wiring, labels, shape->depth, details->averages)};
    build_entry(built, network, labels);
    for (size_t set = 0; set < MIN(details->weight_sets, shape->depth); set++) {
        built->messages[set] =
            km_messages_new(network, width, km_wiring_types(&details->wiring), details->averages);
        built->cells[set] = km_gru_new(network, width, width);
    }
    *outputs = details->gives_logits ? choice_count : 2 * width;
    built->readout = km_readout_new(network, width, details->gives_logits ? width : labels,
                                    details->readout_layers, 2 * width, *outputs);
    if (!details->gives_logits)
        built->last =
            km_perceptron_new(network, *outputs, details->readout_layers, 2 * width, *outputs);
    return built;
}

static bool pretrain(void *encoder, const km_training *training, G_GNUC_UNUSED GError **error) {
    const graph_network *built = encoder;
    if (!built->details->skipgram_pairs)
        return true;
    size_t count = training->task->sample_count;
    g_autofree const km_representation **rows = g_new(const km_representation *, count);
    for (size_t i = 0; i < count; i++)
        rows[i] = training->inputs[i].code[1];
    km_matrix table = km_values(built->table);
    km_skipgram_settings settings = {table.columns, built->details->skipgram_pairs, training->seed};
    g_autofree float *vectors = km_skipgram_fit(built->vocabulary, rows, count, settings);
    km_matrix_copy(table, km_matrix_of(vectors, table.rows, table.columns));
    return true;
}

static GBytes *prepare(const void *encoder, const km_model_input *input, GError **error) {
    const graph_network *built = encoder;
    g_autoptr(GArray) labels = NULL;
    g_autoptr(km_graph) graph =
        km_graph_read(input, built->details->skipgram_pairs, built->vocabulary, &labels, error);
    return graph ? km_palette_paint(built->palette, graph, (const uint32_t *)labels->data) : NULL;
}

static km_tensor *encode(const void *encoder, km_network *network, GBytes *const *prepared,
                         size_t count) {
    const graph_network *built = encoder;
    const km_graph_details *details = built->details;
    km_propagation plan =
        km_palette_plan(built->palette, network, prepared, count, details->sum_scale);
    const km_tensor *first = km_perceptron_apply(network, &built->entry, 0, built->table);
    const km_tensor *states = first;
    for (size_t round = 0; round < built->shape->depth; round++) {
        size_t set = round % details->weight_sets;
        const km_tensor *received =
            km_messages_apply(network, &built->messages[set], states, &plan.rounds[round].routes,
                              details->weight_dropout);
        states = km_gru_apply(network, &built->cells[set], received, states,
                              plan.rounds[round].previous);
        states = km_dropout(network, states, details->state_dropout);
    }
    km_tensor *sums =
        km_readout_apply(network, &built->readout, states, details->gives_logits ? first : NULL,
                         plan.labels, plan.members);
    return (km_tensor *)km_perceptron_apply(network, &built->last, 0, sums);
}

static void release(void *encoder) {
    graph_network *built = encoder;
    km_vocabulary_free(built->vocabulary);
    km_palette_free(built->palette);
    g_free(built);
}

const km_encoder km_graph_encoder = {survey, build, pretrain, prepare, NULL, encode, release};

const km_encoder km_graph_encoder_by_nodes = {survey, build,  pretrain, prepare, km_painting_nodes,
                                              encode, release};

/* A step costs in proportion to its nodes, so the limit on steps bounds the time on any dataset. */
void km_graph_quicken(km_design *design) {
    design->encoder = &km_graph_encoder_by_nodes;
    design->shape.width = 16;
    design->shape.depth = 2;
    design->head.momentum = 0.9F;
    design->bundle = 16;
    design->schedule = (km_schedule){.epochs = 200,
                                     .batch = 20000,
                                     .most_steps = 2200,
                                     .adam = {.rate = 1e-2F, .clip = 1},
                                     .anneals = true};
}
