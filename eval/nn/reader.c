#include "eval/nn/reader.h"

#include "eval/nn/skipgram.h"
#include "eval/nn/text.h"
#include "formats/code/embedding.h"

const km_setting km_lstm_settings[] = {KM_LSTM_SETTINGS, {0}};

GVariant *km_survey_of_vocabulary(const km_vocabulary *vocabulary) {
    g_autoptr(json_t) saved = km_vocabulary_save(vocabulary);
    return g_variant_new_take_string(km_json_text(saved));
}

km_vocabulary *km_vocabulary_of_survey(GVariant *survey, GError **error) {
    bool is_text = g_variant_is_of_type(survey, G_VARIANT_TYPE_STRING);
    g_autoptr(json_t) saved =
        is_text ? json_loads(g_variant_get_string(survey, NULL), 0, NULL) : NULL;
    return km_vocabulary_load(saved, error);
}

typedef struct {
    const km_encoder_shape *shape;
    km_vocabulary *vocabulary;
    km_tensor *embedding;
    bool hard_gates;
    union {
        km_lstm lstm;
        km_convolution convolution;
    };
} reader;

static const km_representation **code_of(const km_training *training) {
    const km_representation **rows = g_new(const km_representation *, training->task->sample_count);
    for (size_t i = 0; i < training->task->sample_count; i++)
        rows[i] = training->inputs[i].code[0];
    return rows;
}

static km_vocabulary *vocabulary_of_vectors(const km_embedding *vectors) {
    const GPtrArray *names = km_embedding_names(vectors);
    return km_vocabulary_of_words((const char *const *)names->pdata, names->len);
}

/* The vocabulary, the width of its embedding, and whether the gates are hard. */
static GVariant *survey(const km_encoder_shape *shape, const km_training *training,
                        GError **error) {
    const km_reader_details *details = shape->details;
    const char *path = km_config_get(&training->config, "vectors");
    g_autoptr(km_embedding) given = path ? km_embedding_read(path, error) : NULL;
    if (path && !given)
        return NULL;
    g_autofree const km_representation **rows = code_of(training);
    g_autoptr(km_vocabulary) vocabulary =
        given ? vocabulary_of_vectors(given)
              : km_vocabulary_fit(rows, training->task->sample_count, details->vocabulary);
    return g_variant_new("(vqb)", km_survey_of_vocabulary(vocabulary),
                         (guint16)(given ? km_embedding_dimensions(given) : details->embedding),
                         g_strcmp0(km_config_get(&training->config, "gates"), "logistic") != 0);
}

static reader *reader_new(km_network *network, const km_encoder_shape *shape, GVariant *surveyed,
                          GError **error) {
    const km_reader_details *details = shape->details;
    if (!g_variant_is_of_type(surveyed, G_VARIANT_TYPE("(vqb)"))) {
        km_fail(error, "what was saved has no vocabulary");
        return NULL;
    }
    g_autoptr(GVariant) words = NULL;
    guint16 width;
    gboolean hard_gates;
    g_variant_get(surveyed, "(vqb)", &words, &width, &hard_gates);
    km_vocabulary *vocabulary = km_vocabulary_of_survey(words, error);
    if (!vocabulary)
        return NULL;
    reader *made = g_new(reader, 1);
    *made = (reader){.shape = shape, .vocabulary = vocabulary, .hard_gates = hard_gates};
    made->embedding = (details->skipgram_pairs ? km_fixed_parameter : km_learned_parameter)(
        network, km_vocabulary_size(vocabulary), width);
    km_fill_uniform(network, km_values(made->embedding), 0.05F);
    return made;
}

static void *build_lstm(km_network *network, const km_encoder_shape *shape, GVariant *surveyed,
                        size_t choice_count, size_t *width, GError **error) {
    (void)choice_count;
    if (shape->depth > KM_MOST_LSTM_LAYERS) {
        km_fail_usage(error, "an LSTM has a depth of at most %d", KM_MOST_LSTM_LAYERS);
        return NULL;
    }
    reader *made = reader_new(network, shape, surveyed, error);
    if (made)
        made->lstm = km_lstm_new(network, made->embedding->columns, shape->width, shape->depth,
                                 made->hard_gates);
    *width = shape->width;
    return made;
}

static void *build_convolution(km_network *network, const km_encoder_shape *shape,
                               GVariant *surveyed, size_t choice_count, size_t *width,
                               GError **error) {
    (void)choice_count;
    reader *made = reader_new(network, shape, surveyed, error);
    if (made)
        made->convolution =
            km_convolution_new(network, made->embedding->columns, shape->width, shape->depth);
    *width = shape->width;
    return made;
}

static bool knows_any_word(const reader *built, const km_training *training) {
    for (size_t i = 0; i < training->task->sample_count; i++) {
        g_autoptr(GArray) ids =
            km_vocabulary_encode(built->vocabulary, training->inputs[i].code[0]);
        for (guint w = 0; w < ids->len; w++)
            if (g_array_index(ids, uint32_t, w) >= KM_FIRST_WORD)
                return true;
    }
    return false;
}

/* Padding and unknown words are zeros, unless the file has vectors for them. */
static bool take_vectors(const reader *built, const km_training *training, const char *path,
                         GError **error) {
    g_autoptr(km_embedding) given = km_embedding_read(path, error);
    if (!given)
        return false;
    km_matrix table = km_values(built->embedding);
    if (km_embedding_dimensions(given) != table.columns || !knows_any_word(built, training))
        return km_fail(error, "%s has no vector for any statement of the training code", path);
    for (uint32_t id = 0; id < table.rows; id++) {
        const double *vector = km_embedding_find(given, km_vocabulary_word(built->vocabulary, id));
        for (size_t d = 0; d < table.columns; d++)
            km_matrix_row(table, id)[d] = vector ? (float)vector[d] : 0;
    }
    return true;
}

static bool pretrain(void *encoder, const km_training *training, GError **error) {
    const reader *built = encoder;
    const km_reader_details *details = built->shape->details;
    if (!details->skipgram_pairs)
        return true;
    const char *path = km_config_get(&training->config, "vectors");
    if (path)
        return take_vectors(built, training, path, error);
    g_autofree const km_representation **rows = code_of(training);
    km_skipgram_settings settings = {details->embedding, details->skipgram_pairs, training->seed};
    g_autofree float *vectors =
        km_skipgram_fit(built->vocabulary, rows, training->task->sample_count, settings);
    km_matrix embedding = km_values(built->embedding);
    km_matrix_copy(embedding, km_matrix_of(vectors, embedding.rows, embedding.columns));
    return true;
}

static GBytes *prepare(const void *encoder, const km_model_input *input, GError **error) {
    (void)error;
    const reader *built = encoder;
    g_autoptr(GArray) words = km_vocabulary_encode(built->vocabulary, input->code[0]);
    size_t kept = MIN(words->len, built->shape->length);
    return g_bytes_new(kept ? &g_array_index(words, uint32_t, words->len - kept) : NULL,
                       kept * sizeof(uint32_t));
}

static km_texts texts_of(const reader *built, km_network *network, GBytes *const *prepared,
                         size_t count) {
    km_word_ids *texts = km_scratch(network, count, sizeof *texts);
    for (size_t i = 0; i < count; i++)
        texts[i] = (km_word_ids){g_bytes_get_data(prepared[i], NULL),
                                 g_bytes_get_size(prepared[i]) / sizeof(uint32_t)};
    return (km_texts){texts, count, built->shape->length};
}

static km_tensor *encode_lstm(const void *encoder, km_network *network, GBytes *const *prepared,
                              size_t count) {
    const reader *built = encoder;
    return km_lstm_apply(network, &built->lstm, built->embedding,
                         texts_of(built, network, prepared, count));
}

static km_tensor *encode_convolution(const void *encoder, km_network *network,
                                     GBytes *const *prepared, size_t count) {
    const reader *built = encoder;
    return km_convolution_apply(network, &built->convolution, built->embedding,
                                texts_of(built, network, prepared, count));
}

static void release(void *encoder) {
    km_vocabulary_free(((reader *)encoder)->vocabulary);
    g_free(encoder);
}

const km_encoder km_lstm_encoder = {survey, build_lstm,  pretrain, prepare,
                                    NULL,   encode_lstm, release};

const km_encoder km_convolution_encoder = {survey, build_convolution,  pretrain, prepare,
                                           NULL,   encode_convolution, release};
