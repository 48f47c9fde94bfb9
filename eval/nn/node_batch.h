/* Rooted graphs as a network that labels nodes reads them: side by side, as one graph. */
#ifndef KM_EVAL_NN_NODE_BATCH_H
#define KM_EVAL_NN_NODE_BATCH_H

#include "eval/model.h"
#include "eval/nn/flood.h"
#include "eval/nn/graph_layers.h"
#include "formats/code/graph.h"
#include "formats/code/vocabulary.h"

/* Each kind of edge sends a type of message along itself, 2 x kind, and the next type against
 * itself. Operands are told apart by their position, and the last kind takes all further ones. */
typedef enum {
    KM_LINK_CONTROL,
    KM_LINK_RESULT,
    KM_LINK_INCOMING,
    KM_LINK_OPERAND,
    KM_LINK_COUNT = KM_LINK_OPERAND + 4
} km_link_kind;

enum { KM_LINK_TYPES = 2 * KM_LINK_COUNT, KM_FLOOD_GROUPS = 4 };

/* A node's features are its kind, its word, its result's word, being the root, and being the
 * function's first instruction. The last stands for the call edge that marks it in a whole module's
 * graph. */
enum { KM_ROOT_FEATURE = KM_VERTEX_KIND_COUNT, KM_ENTRY_FEATURE, KM_FIRST_WORD_FEATURE };

/* The graphs that have been read, with their nodes' words numbered. */
typedef struct km_node_reader km_node_reader;

/* The vocabulary is that of the training graphs. */
km_node_reader *km_node_reader_new(const km_training *training, size_t least_count, GError **error);
void km_node_reader_free(km_node_reader *reader);

size_t km_node_reader_features(const km_node_reader *reader);

/* Reads the graphs that it has not met yet. */
bool km_node_reader_add(km_node_reader *reader, const km_model_input *inputs, size_t count,
                        GError **error);

typedef struct {
    km_sparse features;   /* a row for each node */
    const int32_t *roots; /* each node's */
    km_routes routes;
    const km_channel *channels; /* in KM_FLOOD_GROUPS: along and against control, and data */
    size_t channel_count;
} km_node_batch;

/* Of inputs that have been added; it lasts for the current pass. With `pools`, a node gets one
 * message of each type, made from the greatest of its senders' states, and their sum. Otherwise it
 * gets the mean of a message for each edge. */
km_node_batch km_node_batch_of(const km_node_reader *reader, km_network *network,
                               const km_model_input *inputs, size_t count, bool pools);

#endif
