/* inst2vec's pre-training: skip-gram with negative sampling, where a statement's context is its
 * neighbours in the contextual flow graph. Give it training rows only. */
#ifndef KM_EVAL_NN_SKIPGRAM_H
#define KM_EVAL_NN_SKIPGRAM_H

#include "formats/code/vocabulary.h"

typedef struct {
    size_t dimensions;
    size_t pairs; /* how many (statement, context) pairs are drawn and learned from */
    uint32_t seed;
} km_skipgram_settings;

/* A row of `dimensions` values, of length 1, for each id of the vocabulary; padding's is zero. The
 * rows are of the representation "inst2vec". They may be NULL, and equal ones count once.
 */
float *km_skipgram_fit(const km_vocabulary *vocabulary, const km_representation *const *rows,
                       size_t count, km_skipgram_settings settings);

#endif
