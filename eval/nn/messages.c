#include "eval/nn/graph_layers.h"
#include "eval/nn/lanes.h"

enum { LANES = 16 };

/* Up to LANES columns of one row. A constant count keeps the sums in registers. */
KM_LANE void sum_terms(float *restrict out, const km_term *term, const km_term *end, km_matrix in,
                       size_t count) {
    float sums[LANES] = {0};
    for (; term < end; term++) {
        const float *row = km_matrix_row(in, (size_t)term->column);
#pragma omp simd
        for (size_t i = 0; i < count; i++)
            sums[i] += term->weight * row[i];
    }
    memcpy(out, sums, count * sizeof *out);
}

KM_LANE void spread_terms(const float *restrict change, const km_term *term, const km_term *end,
                          km_matrix in, size_t count) {
    for (; term < end; term++) {
        float *restrict row = km_matrix_row(in, (size_t)term->column), weight = term->weight;
#pragma omp simd
        for (size_t i = 0; i < count; i++)
            row[i] += weight * change[i];
    }
}

/* Forwards out = sparse x in; backwards in += transposed sparse x out. */
KM_VECTORIZED static void multiply_sparse(km_matrix out, km_sparse sparse, km_matrix in,
                                          bool backwards) {
    for (size_t r = 0; r < sparse.rows; r++) {
        const km_term *first = sparse.terms + sparse.starts[r];
        const km_term *end = sparse.terms + sparse.starts[r + 1];
        for (size_t c = 0; c < in.columns; c += LANES) {
            float *row = km_matrix_row(out, r) + c;
            size_t count = MIN(LANES, in.columns - c);
            km_matrix part = km_matrix_columns(in, c, count);
            if (backwards && count == LANES)
                spread_terms(row, first, end, part, LANES);
            else if (backwards)
                spread_terms(row, first, end, part, count);
            else if (count == LANES)
                sum_terms(row, first, end, part, LANES);
            else
                sum_terms(row, first, end, part, count);
        }
    }
}

typedef struct {
    km_sparse sparse;
    const km_tensor *input, *output;
} sparse_record;

static void sparse_backward(G_GNUC_UNUSED km_network *network, const void *data) {
    const sparse_record *record = data;
    if (record->input->gradients)
        multiply_sparse(km_gradients(record->output), record->sparse, km_gradients(record->input),
                        true);
}

km_tensor *km_sparse_apply(km_network *network, km_sparse sparse, const km_tensor *input) {
    km_tensor *output = km_output(network, sparse.rows, input->columns);
    multiply_sparse(km_values(output), sparse, km_values(input), false);
    KM_RECORD(network, sparse_backward, sparse_record, sparse, input, output);
    return output;
}

km_messages km_messages_new(km_network *network, size_t width, size_t type_count, bool biased) {
    g_assert(type_count <= KM_MOST_MESSAGE_TYPES);
    km_messages layer = {type_count, km_learned_parameter(network, type_count * width, width),
                         NULL};
    km_fill_glorot(network, km_values(layer.weights));
    if (biased)
        layer.biases = km_learned_parameter(network, type_count, width);
    return layer;
}

typedef struct {
    const km_tensor *weights, *biases, *states, *messages;
    const km_routes *routes;
    size_t type_count;
} messages_record;

/* Senders' states are gathered this many at a time, so that they stay in the cache. */
enum { BLOCK = 256 };

/* Copies the rows out of `table`, or adds to them. */
KM_VECTORIZED static void move_rows(km_matrix block, km_matrix table, const int32_t *rows,
                                    bool backwards) {
    for (size_t r = 0; r < block.rows; r++) {
        float *restrict own = km_matrix_row(block, r);
        float *restrict shared = km_matrix_row(table, (size_t)rows[r]);
        if (backwards)
            km_add_values(shared, own, block.columns);
        else
            memcpy(own, shared, block.columns * sizeof(float));
    }
}

KM_VECTORIZED static void pool_rows(km_matrix block, km_matrix states, const int32_t *senders,
                                    const size_t *starts) {
    for (size_t r = 0; r < block.rows; r++) {
        float *restrict greatest = km_matrix_row(block, r);
        memcpy(greatest, km_matrix_row(states, (size_t)senders[starts[r]]),
               block.columns * sizeof(float));
        for (size_t s = starts[r] + 1; s < starts[r + 1]; s++) {
            const float *restrict state = km_matrix_row(states, (size_t)senders[s]);
#pragma omp simd
            for (size_t i = 0; i < block.columns; i++)
                greatest[i] = state[i] > greatest[i] ? state[i] : greatest[i];
        }
    }
}

/* Each change goes to the first sender that has the greatest value. It uses `changes` up. */
KM_VECTORIZED static void unpool_rows(km_matrix changes, km_matrix pooled, const km_tensor *states,
                                      const int32_t *senders, const size_t *starts) {
    for (size_t r = 0; r < changes.rows; r++) {
        const float *restrict greatest = km_matrix_row(pooled, r);
        float *restrict change = km_matrix_row(changes, r);
        for (size_t s = starts[r]; s < starts[r + 1]; s++) {
            const float *restrict state = km_matrix_row(km_values(states), (size_t)senders[s]);
            float *restrict sum = km_matrix_row(km_gradients(states), (size_t)senders[s]);
#pragma omp simd
            for (size_t i = 0; i < changes.columns; i++) {
                float taken = state[i] < greatest[i] ? 0 : change[i];
                sum[i] += taken;
                change[i] -= taken;
            }
        }
    }
}

/* What the messages from `first` on are made of. */
static void gather_senders(const messages_record *record, size_t first, km_matrix block) {
    const km_routes *routes = record->routes;
    if (routes->pool_starts)
        pool_rows(block, km_values(record->states), routes->senders, routes->pool_starts + first);
    else
        move_rows(block, km_values(record->states), routes->senders + first, false);
}

static void return_changes(const messages_record *record, size_t first, km_matrix gathered,
                           km_matrix changes) {
    const km_routes *routes = record->routes;
    if (routes->pool_starts)
        unpool_rows(changes, gathered, record->states, routes->senders,
                    routes->pool_starts + first);
    else
        move_rows(changes, km_gradients(record->states), routes->senders + first, true);
}

static void send_forth(const messages_record *record, size_t type, km_matrix buffer) {
    size_t width = buffer.columns, end = record->routes->type_starts[type + 1];
    km_matrix weights = km_matrix_rows(km_values(record->weights), type * width, width);
    for (size_t first = record->routes->type_starts[type]; first < end; first += BLOCK) {
        km_matrix block = km_matrix_rows(buffer, 0, MIN(BLOCK, end - first));
        km_matrix out = km_matrix_rows(km_values(record->messages), first, block.rows);
        gather_senders(record, first, block);
        km_multiply(out, block, weights, KM_OVERWRITE);
        if (record->biases)
            km_matrix_add(out, km_matrix_rows(km_values(record->biases), type, 1));
    }
}

static void send_back(const messages_record *record, size_t type, km_matrix buffer,
                      km_matrix turned) {
    size_t width = buffer.columns, end = record->routes->type_starts[type + 1];
    km_matrix_transpose(turned, km_matrix_rows(km_values(record->weights), type * width, width));
    for (size_t first = record->routes->type_starts[type]; first < end; first += BLOCK) {
        km_matrix block = km_matrix_rows(buffer, 0, MIN(BLOCK, end - first));
        km_matrix change = km_matrix_rows(km_gradients(record->messages), first, block.rows);
        gather_senders(record, first, block);
        km_multiply(km_matrix_rows(km_gradients(record->weights), type * width, width), block,
                    change, KM_ADD | KM_TRANSPOSE_LEFT);
        if (record->biases)
            km_matrix_add(km_matrix_rows(km_gradients(record->biases), type, 1), change);
        if (record->states->gradients) {
            km_matrix back = km_matrix_rows(buffer, BLOCK, block.rows);
            km_multiply(back, change, turned, KM_OVERWRITE);
            return_changes(record, first, block, back);
        }
    }
}

static void messages_backward(km_network *network, const void *data) {
    const messages_record *record = data;
    size_t width = record->states->columns;
    km_matrix buffer = km_scratch_matrix(network, (size_t)2 * BLOCK, width);
    km_matrix turned = km_scratch_matrix(network, width, width);
    for (size_t type = 0; type < record->type_count; type++)
        send_back(record, type, buffer, turned);
}

km_tensor *km_messages_apply(km_network *network, const km_messages *layer, const km_tensor *states,
                             const km_routes *routes, float dropout) {
    size_t count = routes->type_starts[layer->type_count];
    messages_record record = {.weights = km_dropout(network, layer->weights, dropout),
                              .biases = layer->biases,
                              .states = states,
                              .messages = km_output(network, count, states->columns),
                              .routes = routes,
                              .type_count = layer->type_count};
    km_matrix buffer = km_scratch_matrix(network, BLOCK, states->columns);
    for (size_t type = 0; type < layer->type_count; type++)
        send_forth(&record, type, buffer);
    km_record(network, messages_backward, &record, sizeof record);
    return km_sparse_apply(network, routes->inboxes, record.messages);
}
