/* A network owns parameters, and runs in passes. In a pass each operation computes its result at
 * once and, when training, records how to carry gradients back; km_backward replays the records in
 * reverse. So a model writes only its forward computation. */
#ifndef KM_EVAL_NN_NETWORK_H
#define KM_EVAL_NN_NETWORK_H

#include "eval/nn/matrix.h"

typedef struct {
    size_t rows, columns;
    float *values;
    float *gradients; /* NULL for a constant, and for a result outside training */
} km_tensor;

static inline km_matrix km_values(const km_tensor *tensor) {
    return km_matrix_of(tensor->values, tensor->rows, tensor->columns);
}

static inline km_matrix km_gradients(const km_tensor *tensor) {
    return km_matrix_of(tensor->gradients, tensor->rows, tensor->columns);
}

static inline size_t km_tensor_size(const km_tensor *tensor) {
    return tensor->rows * tensor->columns;
}

typedef struct {
    GPtrArray *parameters; /* of km_tensor, in the order made; the fixed ones have no gradients */
    GRand *random;
    bool training; /* in the current pass */
    struct km_pass *pass;
} km_network;

/* Fails only if OpenBLAS cannot be loaded. */
km_network *km_network_new(uint32_t seed, GError **error);
void km_network_free(km_network *network);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_network, km_network_free)

/* Parameters. Both start as zeros, and last as long as the network. A fixed one is saved with the
 * others but not learned: frozen vectors, running statistics. */
km_tensor *km_learned_parameter(km_network *network, size_t rows, size_t columns);
km_tensor *km_fixed_parameter(km_network *network, size_t rows, size_t columns);

/* Initializers. A weight matrix has a row for each input and a column for each output. */
void km_matrix_fill(km_matrix matrix, float value);
void km_fill_uniform(km_network *network, km_matrix matrix, float limit);
void km_fill_glorot(km_network *network, km_matrix matrix);
/* Orthonormal rows; it needs at least as many columns. */
void km_fill_orthogonal(km_network *network, km_matrix matrix);

/* The values of all parameters, as a floating value of type `aad`. */
GVariant *km_network_save(const km_network *network);
/* Into a network that was built in the same way; anything else is refused. */
bool km_network_load(km_network *network, GVariant *saved, GError **error);

/* Starts a pass, which ends the life of the last one's results and scratch memory. */
void km_pass_begin(km_network *network, bool training);

/* Carries the gradients that the losses left back to the parameters, adding to what they hold. */
void km_backward(km_network *network);

/* The rest is for writing operations. All of it lasts until the next pass; nothing is freed. */

/* Not cleared; aligned to 64 bytes. */
void *km_scratch(km_network *network, size_t count, size_t size);
km_matrix km_scratch_matrix(km_network *network, size_t rows, size_t columns);

/* Outside training, rewinding gives back all that was taken since the mark. */
typedef struct {
    size_t bytes;
    guint apart;
} km_scratch_mark;

km_scratch_mark km_scratch_here(const km_network *network);
void km_scratch_rewind(km_network *network, km_scratch_mark mark);

/* Values are not cleared. When training, a result's gradients are zeros; a constant has none. */
km_tensor *km_output(km_network *network, size_t rows, size_t columns);
km_tensor *km_constant_tensor(km_network *network, size_t rows, size_t columns);

/* When training, has km_backward call `step` with a copy of the record. A step adds to the
 * gradients of those inputs that have any, and may overwrite those of its own result. */
typedef void km_backward_step(km_network *network, const void *record);
void km_record(km_network *network, km_backward_step *step, const void *record, size_t size);
#define KM_RECORD(network, step, type, ...)                                                        \
    km_record(network, step, &(type){__VA_ARGS__}, sizeof(type))

#endif
