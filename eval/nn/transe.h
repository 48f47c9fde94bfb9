/* IR2Vec's pre-training: TransE (Bordes et al., NIPS 2013) learns vectors for which
 * head + relation is near tail. Give it training rows only. */
#ifndef KM_EVAL_NN_TRANSE_H
#define KM_EVAL_NN_TRANSE_H

#include "formats/code/embedding.h"

typedef struct {
    size_t dimensions, epochs;
    float rate;
    uint32_t seed;
} km_transe_settings;

/* IR2Vec's authors' settings, with the seed 0. */
extern const km_transe_settings km_transe_published;

/* A vector for each entity of the rows' distinct triples. The rows are of the representation
 * "ir2vec" or "ir2vec-symbolic", and may be NULL. */
km_embedding *km_transe_fit(const km_representation *const *rows, size_t count,
                            km_transe_settings settings);

#endif
