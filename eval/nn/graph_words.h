/* The words that a graph network's nodes start from: each node's text. With `statements`, an
 * input's second representation is the inst2vec sequence of the same module; an instruction's word
 * is then its statement, and that of another node no more than its kind. */
#ifndef KM_EVAL_NN_GRAPH_WORDS_H
#define KM_EVAL_NN_GRAPH_WORDS_H

#include "eval/model.h"
#include "formats/code/graph.h"
#include "formats/code/vocabulary.h"

/* A sequence with a word for each node. `statements` may be NULL. */
GByteArray *km_graph_words(const km_graph *graph, const km_representation *statements,
                           GError **error);

/* Of the training graphs' words, without those that occur less often than `least_count`. */
km_vocabulary *km_graph_vocabulary(const km_training *training, bool statements, size_t least_count,
                                   GError **error);

/* The input's graph, and in `ids` each node's word (uint32_t). */
km_graph *km_graph_read(const km_model_input *input, bool statements,
                        const km_vocabulary *vocabulary, GArray **ids, GError **error);

#endif
