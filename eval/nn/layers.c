#include "eval/nn/layers.h"

#include "eval/nn/lanes.h"

KM_VECTORIZED static void activate(km_activation activation, float *values, size_t count) {
    if (activation == KM_RELU)
        for (size_t i = 0; i < count; i++)
            values[i] = values[i] < 0 ? 0 : values[i];
    else if (activation == KM_SIGMOID)
        for (size_t i = 0; i < count; i++)
            values[i] = km_sigmoid(values[i]);
    else if (activation == KM_TANH)
        for (size_t i = 0; i < count; i++)
            values[i] = km_tanh(values[i]);
}

/* Turns the gradients of what was activated into those of what it was before. */
KM_VECTORIZED static void deactivate(km_activation activation, const float *restrict values,
                                     float *restrict gradients, size_t count) {
    if (activation == KM_RELU)
        for (size_t i = 0; i < count; i++)
            gradients[i] = values[i] > 0 ? gradients[i] : 0;
    else if (activation == KM_SIGMOID)
        for (size_t i = 0; i < count; i++)
            gradients[i] *= values[i] * (1 - values[i]);
    else if (activation == KM_TANH)
        for (size_t i = 0; i < count; i++)
            gradients[i] *= 1 - values[i] * values[i];
}

km_dense km_dense_new(km_network *network, size_t inputs, size_t outputs,
                      km_activation activation) {
    km_dense layer = {.weights = km_learned_parameter(network, inputs, outputs),
                      .activation = activation};
    layer.bias = km_learned_parameter(network, 1, outputs);
    km_fill_glorot(network, km_values(layer.weights));
    return layer;
}

typedef struct {
    km_dense layer;
    const km_tensor *input, *output;
} dense_record;

static void dense_backward(km_network *network, const void *data) {
    (void)network;
    const dense_record *record = data;
    const km_dense *layer = &record->layer;
    km_matrix change = km_gradients(record->output);
    deactivate(layer->activation, record->output->values, change.values,
               km_tensor_size(record->output));
    if (layer->bias && layer->bias->gradients)
        km_matrix_add(km_gradients(layer->bias), change);
    if (layer->weights->gradients)
        km_multiply(km_gradients(layer->weights), km_values(record->input), change,
                    KM_ADD | KM_TRANSPOSE_LEFT);
    if (record->input->gradients)
        km_multiply(km_gradients(record->input), change, km_values(layer->weights),
                    KM_ADD | KM_TRANSPOSE_RIGHT);
}

km_tensor *km_dense_apply(km_network *network, const km_dense *layer, const km_tensor *input) {
    km_tensor *output = km_output(network, input->rows, layer->weights->columns);
    km_multiply(km_values(output), km_values(input), km_values(layer->weights), KM_OVERWRITE);
    if (layer->bias)
        km_matrix_add(km_values(output), km_values(layer->bias));
    activate(layer->activation, output->values, km_tensor_size(output));
    KM_RECORD(network, dense_backward, dense_record, *layer, input, output);
    return output;
}

typedef struct {
    const km_tensor *table, *output;
    const int32_t *rows;
} gather_record;

KM_VECTORIZED static void scatter(km_matrix table, const int32_t *rows, km_matrix changes) {
    for (size_t r = 0; r < changes.rows; r++)
        if (rows[r] != KM_NO_ROW)
            km_add_values(km_matrix_row(table, (size_t)rows[r]), km_matrix_row(changes, r),
                          table.columns);
}

static void gather_backward(km_network *network, const void *data) {
    (void)network;
    const gather_record *record = data;
    scatter(km_gradients(record->table), record->rows, km_gradients(record->output));
}

km_tensor *km_gather(km_network *network, const km_tensor *table, const int32_t *rows,
                     size_t count) {
    km_tensor *output =
        (table->gradients ? km_output : km_constant_tensor)(network, count, table->columns);
    size_t bytes = table->columns * sizeof(float);
    for (size_t r = 0; r < count; r++) {
        float *row = km_matrix_row(km_values(output), r);
        if (rows[r] == KM_NO_ROW)
            memset(row, 0, bytes);
        else
            memcpy(row, km_matrix_row(km_values(table), (size_t)rows[r]), bytes);
    }
    if (table->gradients)
        KM_RECORD(network, gather_backward, gather_record, table, output, rows);
    return output;
}

typedef struct {
    km_activation activation;
    const km_tensor *values;
} activation_record;

static void activation_backward(G_GNUC_UNUSED km_network *network, const void *data) {
    const activation_record *record = data;
    deactivate(record->activation, record->values->values, record->values->gradients,
               km_tensor_size(record->values));
}

void km_activate(km_network *network, km_activation activation, km_tensor *values) {
    activate(activation, values->values, km_tensor_size(values));
    KM_RECORD(network, activation_backward, activation_record, activation, values);
}

typedef struct {
    const km_tensor *sums, *addend;
} sum_record;

static void sum_backward(G_GNUC_UNUSED km_network *network, const void *data) {
    const sum_record *record = data;
    if (record->addend->gradients)
        km_matrix_add(km_gradients(record->addend), km_gradients(record->sums));
}

void km_add_to(km_network *network, km_tensor *sums, const km_tensor *addend) {
    km_matrix_add(km_values(sums), km_values(addend));
    KM_RECORD(network, sum_backward, sum_record, sums, addend);
}

typedef struct {
    const km_tensor *left, *right, *output;
} pair_record;

KM_VECTORIZED static void add_products(float *sums, const float *left, const float *right,
                                       size_t count) {
    for (size_t i = 0; i < count; i++)
        sums[i] += left[i] * right[i];
}

static void product_backward(G_GNUC_UNUSED km_network *network, const void *data) {
    const pair_record *record = data;
    const km_tensor *left = record->left, *right = record->right, *output = record->output;
    add_products(left->gradients, output->gradients, right->values, km_tensor_size(output));
    add_products(right->gradients, output->gradients, left->values, km_tensor_size(output));
}

km_tensor *km_product(km_network *network, const km_tensor *left, const km_tensor *right) {
    km_tensor *output = km_output(network, left->rows, left->columns);
    memset(output->values, 0, km_tensor_size(output) * sizeof(float));
    add_products(output->values, left->values, right->values, km_tensor_size(output));
    KM_RECORD(network, product_backward, pair_record, left, right, output);
    return output;
}

static void join_backward(km_network *network, const void *data) {
    (void)network;
    const pair_record *record = data;
    km_matrix change = km_gradients(record->output);
    size_t split = record->left->columns;
    if (record->left->gradients)
        km_matrix_add(km_gradients(record->left), km_matrix_columns(change, 0, split));
    if (record->right->gradients)
        km_matrix_add(km_gradients(record->right),
                      km_matrix_columns(change, split, record->right->columns));
}

km_tensor *km_join(km_network *network, const km_tensor *left, const km_tensor *right) {
    g_assert(left->rows == right->rows);
    km_tensor *output = km_output(network, left->rows, left->columns + right->columns);
    km_matrix both = km_values(output);
    km_matrix_copy(km_matrix_columns(both, 0, left->columns), km_values(left));
    km_matrix_copy(km_matrix_columns(both, left->columns, right->columns), km_values(right));
    KM_RECORD(network, join_backward, pair_record, left, right, output);
    return output;
}

typedef struct {
    const km_tensor *input, *output;
    uint32_t key;
    float rate;
} dropout_record;

/* Adds the values that are kept. Which they are follows from a hash of the key and their place, so
 * that no mask is stored and a vector of them is drawn at once. */
KM_VECTORIZED static void add_kept(const dropout_record *record, float *restrict sums,
                                   const float *restrict values) {
    uint32_t threshold = (uint32_t)(record->rate * 0x1p32), key = record->key;
    float scale = 1 / (1 - record->rate);
    size_t count = km_tensor_size(record->input);
    for (size_t i = 0; i < count; i++) {
        uint32_t hash = key + (uint32_t)i * 0x9e3779b9U;
        hash = (hash ^ hash >> 16) * 0x85ebca6bU;
        hash = (hash ^ hash >> 13) * 0xc2b2ae35U;
        sums[i] += values[i] * (hash < threshold ? 0 : scale);
    }
}

static void dropout_backward(km_network *network, const void *data) {
    (void)network;
    const dropout_record *record = data;
    if (record->input->gradients)
        add_kept(record, record->input->gradients, record->output->gradients);
}

const km_tensor *km_dropout(km_network *network, const km_tensor *input, float rate) {
    if (!network->training || rate == 0)
        return input;
    km_tensor *output = km_output(network, input->rows, input->columns);
    dropout_record record = {input, output, g_rand_int(network->random), rate};
    memset(output->values, 0, km_tensor_size(output) * sizeof(float));
    add_kept(&record, output->values, input->values);
    km_record(network, dropout_backward, &record, sizeof record);
    return output;
}
