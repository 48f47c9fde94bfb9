/* Colour refinement. A node's colour in round 0 is its label. In the next round it is its own
 * colour together with the types and the senders' colours of the messages that it gets. Nodes of
 * one colour have the same state in any graph network, whichever graphs they are in, so a batch
 * needs a state for each colour only. Colours are told apart by a hash of 64 bits. */
#ifndef KM_EVAL_NN_COLOURS_H
#define KM_EVAL_NN_COLOURS_H

#include "eval/nn/graph_layers.h"
#include "formats/code/graph.h"

/* For each flow, the type of message that goes along its edges and against them. Types count from 1
 * here, and 0 sends nothing. */
typedef struct {
    uint8_t along[KM_FLOW_COUNT], against[KM_FLOW_COUNT];
} km_wiring;

size_t km_wiring_types(const km_wiring *wiring);

/* The colours that have been met. */
typedef struct km_palette km_palette;

/* With `averages`, a node gets the mean of its messages, and otherwise their sum. */
km_palette *km_palette_new(const km_wiring *wiring, size_t label_count, size_t rounds,
                           bool averages);
void km_palette_free(km_palette *palette);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_palette, km_palette_free)

/* How many nodes have each colour of the last round: all that a network can tell of the graph. It
 * means something to this palette only. `labels` has one for each node. */
GBytes *km_palette_paint(km_palette *palette, const km_graph *graph, const uint32_t *labels);

size_t km_painting_nodes(GBytes *painting);

/* From the states of one round to those of the next. */
typedef struct {
    km_routes routes;
    const int32_t *previous; /* for each new state, the row of the old one */
} km_round;

/* The first states are the labels', all of them and in their order. */
typedef struct {
    const km_round *rounds;
    const int32_t *labels; /* of each last state */
    km_sparse members;     /* for each graph, how many nodes have each last state, times `scale` */
} km_propagation;

/* It lasts for the current pass, and does not depend on what else the palette has met. */
km_propagation km_palette_plan(km_palette *palette, km_network *network, GBytes *const *paintings,
                               size_t count, float scale);

#endif
