/* Numbers for the words of sequences (formats/code/sequence.h). Fit it on training rows only. */
#ifndef KM_FORMATS_CODE_VOCABULARY_H
#define KM_FORMATS_CODE_VOCABULARY_H

#include "formats/code/sequence.h"

/* The words follow these two ids, in bytewise order. */
enum { KM_WORD_PADDING, KM_WORD_UNKNOWN, KM_FIRST_WORD };

/* With all zero, every word is kept. Rows with the same sequence count once. */
typedef struct {
    size_t least_count; /* words that occur less often are unknown */
    /* A word is dropped from a sequence where it scores less. The score is its count there times
     * ln((1 + rows) / (1 + rows that have it)) + 1, over the Euclidean norm of the sequence's
     * scores.
     */
    double least_tf_idf;
} km_vocabulary_settings;

typedef struct km_vocabulary km_vocabulary;

/* Here and below, a row that is NULL or holds no sequence counts as an empty one. */
km_vocabulary *km_vocabulary_fit(const km_representation *const *rows, size_t count,
                                 km_vocabulary_settings settings);
/* Of the given words, which may repeat. */
km_vocabulary *km_vocabulary_of_words(const char *const *words, size_t count);
void km_vocabulary_free(km_vocabulary *vocabulary);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_vocabulary, km_vocabulary_free)

/* One more than the highest id. */
size_t km_vocabulary_size(const km_vocabulary *vocabulary);

/* "<pad>" and "<unknown>" for the first two. */
const char *km_vocabulary_word(const km_vocabulary *vocabulary, uint32_t id);
uint32_t km_vocabulary_id(const km_vocabulary *vocabulary, const char *word);

/* The id of each of a sequence's distinct words. */
uint32_t *km_vocabulary_ids(const km_vocabulary *vocabulary, const km_sequence *sequence);

/* A row's ids (uint32_t), filtered, and neither padded nor cut. */
GArray *km_vocabulary_encode(const km_vocabulary *vocabulary, const km_representation *row);

json_t *km_vocabulary_save(const km_vocabulary *vocabulary);
km_vocabulary *km_vocabulary_load(const json_t *saved, GError **error);

#endif
