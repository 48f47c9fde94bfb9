/* Teaches a node network the labels of the training examples. */
#ifndef KM_EVAL_NN_NODE_LESSON_H
#define KM_EVAL_NN_NODE_LESSON_H

#include "eval/nn/node_network.h"
#include "eval/nn/train.h"

typedef struct {
    km_network *network;
    km_node_reader *reader;
    km_node_network layers;
    size_t rounds; /* that it runs to answer */
} km_node_learner;

typedef struct {
    size_t most_nodes; /* larger functions are left out, unless under a quarter would remain */
    /* Small functions come first, a batch runs for about as many rounds as its examples need, and
     * examples that go wrong come again. Otherwise every batch runs all the rounds. */
    bool coached;
} km_node_teaching;

/* The reader must have the training inputs. A batch is measured in nodes. */
bool km_node_teach(const km_node_learner *learner, const km_training *training,
                   const km_schedule *schedule, km_node_teaching teaching, GError **error);

#endif
