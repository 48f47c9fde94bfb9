/* A gated graph network that rates each node of a rooted graph. All rounds share their weights, so
 * it can run any number of them. */
#ifndef KM_EVAL_NN_NODE_NETWORK_H
#define KM_EVAL_NN_NODE_NETWORK_H

#include "eval/nn/node_batch.h"

typedef struct {
    bool pools; /* see km_node_batch_of */
    /* In every round a node gets more than its messages: a vector for its own features, one for how
     * they compare with the root's, and one for the flood that has reached it. All are learned. */
    bool aided;
    float state_dropout;
} km_node_details;

/* Its tables have a row for each feature. */
typedef struct {
    km_tensor *reminders, *keys;
    km_dense likeness;          /* from a node's key times its root's */
    km_tensor *sources, *gates; /* the flood's, as logits */
    km_dense gauge;             /* from the flood's levels */
} km_node_aids;

typedef struct {
    km_node_details details;
    km_tensor *first; /* a row for each feature */
    /* A row for each type of message. Those of the first operand are added to the other operands',
     * so that what holds for any operand is learned once. */
    km_tensor *weights, *biases;
    km_gru cell;
    km_readout readout;
    km_node_aids aids;
} km_node_network;

km_node_network km_node_network_new(km_network *network, size_t features, size_t width,
                                    km_node_details details);

/* The network at work on some inputs, which the reader has. It lasts for the current pass. */
typedef struct km_node_pass km_node_pass;

km_node_pass *km_node_pass_begin(km_network *network, const km_node_network *layers,
                                 const km_node_reader *reader, const km_model_input *inputs,
                                 size_t count);

/* Passes messages until so many rounds are done in all. Gives each node's logits of being negative
 * and of being positive. */
km_tensor *km_node_pass_rate(km_node_pass *pass, size_t rounds);

#endif
