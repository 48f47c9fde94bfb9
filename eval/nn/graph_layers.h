/* The layers of gated graph networks (Li et al., ICLR 2016). A row of states may stand for many
 * nodes: see colours.h. Arrays of indices must last until the pass ends. */
#ifndef KM_EVAL_NN_GRAPH_LAYERS_H
#define KM_EVAL_NN_GRAPH_LAYERS_H

#include "eval/nn/layers.h"

typedef struct {
    int32_t column;
    float weight;
} km_term;

/* A sparse matrix. Row i has the terms from starts[i] to starts[i + 1]. */
typedef struct {
    size_t rows;
    const size_t *starts;
    const km_term *terms;
} km_sparse;

/* sparse x input. */
km_tensor *km_sparse_apply(km_network *network, km_sparse sparse, const km_tensor *input);

enum { KM_MOST_MESSAGE_TYPES = 14 };

/* A message is a state times its type's matrix, plus that type's bias. */
typedef struct {
    size_t type_count;
    km_tensor *weights; /* the types' matrices, one below the other */
    km_tensor *biases;  /* a row for each type; may be NULL */
} km_messages;

/* A message is made once, however many receive it. */
typedef struct {
    const int32_t *senders; /* for each message, a row of the states */
    /* If set, message i has the senders from pool_starts[i] to pool_starts[i + 1] instead, and is
     * made from the greatest value that each column has among them. */
    const size_t *pool_starts;
    size_t
        type_starts[KM_MOST_MESSAGE_TYPES + 1]; /* the messages are in the order of their types */
    km_sparse inboxes; /* a row for each receiver, and a column for each message */
} km_routes;

km_messages km_messages_new(km_network *network, size_t width, size_t type_count, bool biased);

/* What each receiver gets. In training, `dropout` is the share of the weights that are dropped. */
km_tensor *km_messages_apply(km_network *network, const km_messages *layer, const km_tensor *states,
                             const km_routes *routes, float dropout);

/* PyTorch's GRUCell. The columns of both parts are the reset gate, the update gate and the
 * candidate.
 */
typedef struct {
    km_dense entry, recurrent;
} km_gru;

km_gru km_gru_new(km_network *network, size_t inputs, size_t width);

/* A new state for each input, from the row of `states` that `rows` gives for it. */
km_tensor *km_gru_apply(km_network *network, const km_gru *cell, const km_tensor *inputs,
                        const km_tensor *states, const int32_t *rows);

enum { KM_MOST_HIDDEN_LAYERS = 2 };

/* Dense layers, all with ReLU but the last. */
typedef struct {
    size_t count;
    km_dense layers[KM_MOST_HIDDEN_LAYERS + 1];
} km_perceptron;

km_perceptron km_perceptron_new(km_network *network, size_t inputs, size_t hidden_layers,
                                size_t hidden_width, size_t outputs);

/* Applies the layers from `first` on. */
const km_tensor *km_perceptron_apply(km_network *network, const km_perceptron *perceptron,
                                     size_t first, const km_tensor *input);

/* The sum over a graph's nodes of value(state) x sigmoid(gate([state, features of its label])). */
typedef struct {
    km_perceptron value, gate;
    km_tensor *label_weights; /* the rest of the gate's first matrix, a row for each feature */
} km_readout;

km_readout km_readout_new(km_network *network, size_t width, size_t features, size_t hidden_layers,
                          size_t hidden_width, size_t outputs);

/* The terms of that sum, a row for each state. `features` has a row for each label, or is NULL if
 * they are one-hot. `labels` has one for each state. */
km_tensor *km_readout_each(km_network *network, const km_readout *readout, const km_tensor *states,
                           const km_tensor *features, const int32_t *labels);

/* `members` has a row for each graph, and a column for each state. */
km_tensor *km_readout_apply(km_network *network, const km_readout *readout, const km_tensor *states,
                            const km_tensor *features, const int32_t *labels, km_sparse members);

#endif
