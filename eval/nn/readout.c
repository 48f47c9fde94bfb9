#include "eval/nn/graph_layers.h"
#include "eval/nn/lanes.h"

km_perceptron km_perceptron_new(km_network *network, size_t inputs, size_t hidden_layers,
                                size_t hidden_width, size_t outputs) {
    g_assert(hidden_layers <= KM_MOST_HIDDEN_LAYERS);
    km_perceptron made = {.count = hidden_layers + 1};
    for (size_t i = 0; i < hidden_layers; i++, inputs = hidden_width)
        made.layers[i] = km_dense_new(network, inputs, hidden_width, KM_RELU);
    made.layers[hidden_layers] = km_dense_new(network, inputs, outputs, KM_LINEAR);
    return made;
}

const km_tensor *km_perceptron_apply(km_network *network, const km_perceptron *perceptron,
                                     size_t first, const km_tensor *input) {
    for (size_t i = first; i < perceptron->count; i++)
        input = km_dense_apply(network, &perceptron->layers[i], input);
    return input;
}

km_readout km_readout_new(km_network *network, size_t width, size_t features, size_t hidden_layers,
                          size_t hidden_width, size_t outputs) {
    km_readout made = {.value =
                           km_perceptron_new(network, width, hidden_layers, hidden_width, outputs)};
    made.gate = km_perceptron_new(network, width, hidden_layers, hidden_width, outputs);
    made.label_weights =
        km_learned_parameter(network, features, made.gate.layers[0].weights->columns);
    km_fill_glorot(network, km_values(made.label_weights));
    return made;
}

typedef struct {
    const km_tensor *sums, *table;
    const int32_t *labels;
    bool rectifies;
} label_record;

KM_VECTORIZED static void add_labels(const label_record *record) {
    size_t width = record->sums->columns;
    float least = record->rectifies ? 0 : -INFINITY;
    for (size_t r = 0; r < record->sums->rows; r++) {
        float *restrict sum = km_matrix_row(km_values(record->sums), r);
        const float *restrict row =
            km_matrix_row(km_values(record->table), (size_t)record->labels[r]);
        for (size_t i = 0; i < width; i++)
            sum[i] = sum[i] + row[i] < least ? least : sum[i] + row[i];
    }
}

KM_VECTORIZED static void take_labels(const label_record *record) {
    size_t width = record->sums->columns;
    float least = record->rectifies ? 0 : -INFINITY;
    for (size_t r = 0; r < record->sums->rows; r++) {
        const float *restrict sum = km_matrix_row(km_values(record->sums), r);
        float *restrict change = km_matrix_row(km_gradients(record->sums), r);
        float *restrict row = km_matrix_row(km_gradients(record->table), (size_t)record->labels[r]);
        for (size_t i = 0; i < width; i++) {
            change[i] = sum[i] > least ? change[i] : 0;
            row[i] += change[i];
        }
    }
}

static void labels_backward(G_GNUC_UNUSED km_network *network, const void *record) {
    take_labels(record);
}

/* The labels' part of the first layer is a table. It is added in place, which is safe because a
 * linear layer does not look at its own result on the way back. */
static const km_tensor *gates_of(km_network *network, const km_readout *readout,
                                 const km_tensor *states, const km_tensor *features,
                                 const int32_t *labels) {
    km_dense first = readout->gate.layers[0];
    label_record record = {.table = readout->label_weights,
                           .labels = labels,
                           .rectifies = first.activation == KM_RELU};
    if (features)
        record.table =
            km_dense_apply(network, &(km_dense){.weights = readout->label_weights}, features);
    first.activation = KM_LINEAR;
    record.sums = km_dense_apply(network, &first, states);
    add_labels(&record);
    km_record(network, labels_backward, &record, sizeof record);
    return km_perceptron_apply(network, &readout->gate, 1, record.sums);
}

typedef struct {
    const km_tensor *values, *gates, *output;
} gate_record;

/* It leaves the sigmoids in the gates, which likewise come from a linear layer. */
KM_VECTORIZED static void pass_gates(const gate_record *record) {
    const float *restrict values = record->values->values;
    float *restrict gates = record->gates->values, *restrict out = record->output->values;
    for (size_t i = 0, count = km_tensor_size(record->output); i < count; i++) {
        gates[i] = km_sigmoid(gates[i]);
        out[i] = values[i] * gates[i];
    }
}

KM_VECTORIZED static void pass_gates_back(const gate_record *record) {
    const float *restrict gates = record->gates->values, *restrict out = record->output->values;
    const float *restrict change = record->output->gradients;
    float *restrict to_values = record->values->gradients;
    float *restrict to_gates = record->gates->gradients;
#pragma omp simd
    for (size_t i = 0; i < km_tensor_size(record->output); i++) {
        to_values[i] = km_flush(change[i] * gates[i]);
        to_gates[i] = km_flush(change[i] * out[i] * (1 - gates[i]));
    }
}

static void gates_backward(G_GNUC_UNUSED km_network *network, const void *record) {
    pass_gates_back(record);
}

km_tensor *km_readout_each(km_network *network, const km_readout *readout, const km_tensor *states,
                           const km_tensor *features, const int32_t *labels) {
    gate_record record = {.values = km_perceptron_apply(network, &readout->value, 0, states)};
    record.gates = gates_of(network, readout, states, features, labels);
    km_tensor *output = km_output(network, states->rows, record.values->columns);
    record.output = output;
    pass_gates(&record);
    km_record(network, gates_backward, &record, sizeof record);
    return output;
}

km_tensor *km_readout_apply(km_network *network, const km_readout *readout, const km_tensor *states,
                            const km_tensor *features, const int32_t *labels, km_sparse members) {
    return km_sparse_apply(network, members,
                           km_readout_each(network, readout, states, features, labels));
}
