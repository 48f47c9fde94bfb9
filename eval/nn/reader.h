/* Encoders for a sequence of tokens or statements: a vocabulary of the training code, an embedding,
 * and a layer of eval/nn/text.h. They read a text's last `length` words. */
#ifndef KM_EVAL_NN_READER_H
#define KM_EVAL_NN_READER_H

#include "eval/nn/design.h"
#include "formats/code/vocabulary.h"

/* A shape's `details`. */
typedef struct {
    km_vocabulary_settings vocabulary;
    size_t embedding;
    /* Above 0, the embedding is frozen. It is pre-trained on so many pairs, or comes with its
     * vocabulary from the file that the setting `vectors` names. */
    size_t skipgram_pairs;
} km_reader_details;

/* clang-format off */
#define KM_READER_SETTINGS \
    {.name = "length", .summary = "the most tokens or statements read"}, KM_NEURAL_SETTINGS
#define KM_LSTM_SETTINGS KM_READER_SETTINGS, \
    {.name = "gates", .summary = "hard, the default, or logistic", .values = "hard logistic"}
/* clang-format on */
extern const km_setting km_lstm_settings[];

/* A vocabulary as an encoder's survey, and back. */
GVariant *km_survey_of_vocabulary(const km_vocabulary *vocabulary);
km_vocabulary *km_vocabulary_of_survey(GVariant *survey, GError **error);

/* `depth` layers of `width`. */
extern const km_encoder km_lstm_encoder;

/* `width` filters that span `depth` words. */
extern const km_encoder km_convolution_encoder;

#endif
