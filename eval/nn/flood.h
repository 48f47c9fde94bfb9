/* Values that spread along a graph's edges, one edge in a round, without passing through weights. A
 * GRU's states fade or saturate over many rounds, and their gradients with them. These do not, so
 * what a distant node should contribute can be learned directly. */
#ifndef KM_EVAL_NN_FLOOD_H
#define KM_EVAL_NN_FLOOD_H

#include "eval/nn/network.h"

/* The columns come in groups of this many, and an edge carries one group. */
enum { KM_FLOOD_GROUP = 4 };

typedef struct {
    int32_t sender, receiver, group;
} km_channel;

typedef struct {
    const km_channel *channels; /* they must last until the pass ends */
    size_t channel_count;
    const km_tensor *sources, *gates; /* from 0 to 1, with a row for each node */
} km_flood;

/* For each node and column: the greatest of its senders' levels times its gate, or its source if
 * that is more. */
km_tensor *km_flood_apply(km_network *network, const km_flood *flood, const km_tensor *levels);

#endif
