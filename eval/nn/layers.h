/* The layers that all models share. A tensor has a row for each item of the batch. Layers are small
 * values that point into the network's parameters, and need no freeing. Arrays of indices must last
 * until the pass ends. */
#ifndef KM_EVAL_NN_LAYERS_H
#define KM_EVAL_NN_LAYERS_H

#include "eval/nn/network.h"

typedef enum { KM_LINEAR, KM_RELU, KM_SIGMOID, KM_TANH } km_activation;

/* activation(input x weights + bias). The bias may be NULL. */
typedef struct {
    km_tensor *weights, *bias;
    km_activation activation;
} km_dense;

/* With Glorot-uniform weights and a bias of zeros. */
km_dense km_dense_new(km_network *network, size_t inputs, size_t outputs, km_activation activation);
km_tensor *km_dense_apply(km_network *network, const km_dense *layer, const km_tensor *input);

/* The given rows of a table, which is an embedding if the table is a parameter. A dense layer over
 * an embedding is cheaper the other way round: apply it to the table, and gather from that. */
enum { KM_NO_ROW = -1 }; /* gives zeros */
km_tensor *km_gather(km_network *network, const km_tensor *table, const int32_t *rows,
                     size_t count);

/* In place, on the same terms as km_add_to. */
void km_activate(km_network *network, km_activation activation, km_tensor *values);

/* In place, so `sums` must come from an operation that does not read its result on the way back. */
void km_add_to(km_network *network, km_tensor *sums, const km_tensor *addend);

/* Value by value. Both must have gradients in training. */
km_tensor *km_product(km_network *network, const km_tensor *left, const km_tensor *right);

/* Side by side. */
km_tensor *km_join(km_network *network, const km_tensor *left, const km_tensor *right);

/* In training, zeroes that share of the values and scales up the rest. */
const km_tensor *km_dropout(km_network *network, const km_tensor *input, float rate);

/* As in Keras: epsilon is 0.001, and the running variance is that of the batches, uncorrected. */
typedef struct {
    km_tensor *scale, *shift, *mean, *variance;
    float momentum; /* the share of the running statistics that a batch leaves */
} km_batch_norm;

km_batch_norm km_batch_norm_new(km_network *network, size_t width, float momentum);
km_tensor *km_batch_norm_apply(km_network *network, const km_batch_norm *layer,
                               const km_tensor *input);

#endif
