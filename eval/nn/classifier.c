#include "eval/nn/classifier.h"

#include <string.h>

km_classifier *km_classifier_new(const km_design *design, GVariant *survey, const km_scaler *scaler,
                                 size_t choice_count, uint32_t seed, GError **error) {
    g_autoptr(km_classifier) made = g_new(km_classifier, 1);
    *made = (km_classifier){.design = *design,
                            .survey = g_variant_ref(survey),
                            .scaler = *scaler,
                            .network = km_network_new(seed, error)};
    if (!made->network)
        return NULL;
    made->encoder = design->encoder->build(made->network, &made->design.shape, survey, choice_count,
                                           &made->code_width, error);
    if (!made->encoder)
        return NULL;
    made->head =
        km_head_new(made->network, &design->head, made->code_width, scaler->count, choice_count);
    return g_steal_pointer(&made);
}

void km_classifier_free(km_classifier *classifier) {
    if (!classifier)
        return;
    if (classifier->encoder)
        classifier->design.encoder->release(classifier->encoder);
    km_network_free(classifier->network);
    g_variant_unref(classifier->survey);
    g_free(classifier);
}

km_samples *km_classifier_prepare(const km_classifier *classifier, const km_model_input *inputs,
                                  size_t count, const km_task *task, GError **error) {
    km_preparation by = {classifier->design.encoder, classifier->encoder, &classifier->scaler};
    return km_samples_new(by, inputs, count, task, error);
}

static size_t load_of(const km_classifier *classifier, const km_samples *samples, int32_t code) {
    const km_encoder *encoder = classifier->design.encoder;
    return encoder->load_of && code != KM_NO_ROW ? encoder->load_of(samples->codes->pdata[code])
                                                 : 1;
}

static const km_tensor *encode(const km_classifier *classifier, GBytes *const *codes,
                               size_t count) {
    if (!count)
        return km_constant_tensor(classifier->network, 0, classifier->code_width);
    return classifier->design.encoder->encode(classifier->encoder, classifier->network, codes,
                                              count);
}

/* A vector for each distinct code, made in batches no larger than those of training. */
static float *encode_all(const km_classifier *classifier, const km_samples *samples) {
    size_t count = samples->codes->len, width = classifier->code_width;
    float *vectors = g_new(float, count *width);
    for (size_t first = 0, end = 0; first < count; first = end) {
        for (size_t load = 0; end < count && load < classifier->design.schedule.batch; end++)
            load += load_of(classifier, samples, (int32_t)end);
        km_pass_begin(classifier->network, false);
        const km_tensor *made =
            encode(classifier, (GBytes **)samples->codes->pdata + first, end - first);
        km_matrix_copy(km_matrix_of(vectors + first * width, end - first, width), km_values(made));
    }
    return vectors;
}

/* What the head gives for each sample. It lasts until the next pass. */
static km_matrix infer(const km_classifier *classifier, const km_samples *samples) {
    km_network *network = classifier->network;
    g_autofree float *vectors = encode_all(classifier, samples);
    km_tensor table = {samples->codes->len, classifier->code_width, vectors, NULL};
    km_pass_begin(network, false);
    const km_tensor *code = km_gather(network, &table, samples->code_of, samples->count);
    return km_values(km_head_apply(network, &classifier->head, code, &samples->sizes));
}

void km_classifier_score(const km_classifier *classifier, const km_samples *samples,
                         double *scores) {
    km_matrix outputs = infer(classifier, samples);
    for (size_t i = 0; i < samples->count; i++)
        km_head_score(&classifier->head, km_matrix_row(outputs, i),
                      scores + i * classifier->head.choice_count);
}

typedef struct {
    const km_classifier *classifier;
    const km_samples *samples, *validation;
    const km_bundles *bundles;
    int32_t *places; /* of each code in the batch being made; otherwise KM_NO_ROW */
} lesson;

/* The samples' vectors. A code that recurs is encoded once. */
static const km_tensor *encode_batch(const lesson *taught, const int32_t *members, size_t count) {
    km_network *network = taught->classifier->network;
    const km_samples *samples = taught->samples;
    GBytes **codes = (GBytes **)km_scratch(network, count, sizeof *codes);
    int32_t *rows = km_scratch(network, count, sizeof *rows), distinct = 0;
    for (size_t i = 0; i < count; i++) {
        int32_t code = samples->code_of[members[i]];
        if (code != KM_NO_ROW && taught->places[code] == KM_NO_ROW) {
            taught->places[code] = distinct;
            codes[distinct++] = samples->codes->pdata[code];
        }
        rows[i] = code == KM_NO_ROW ? KM_NO_ROW : taught->places[code];
    }
    for (size_t i = 0; i < count; i++)
        if (rows[i] != KM_NO_ROW)
            taught->places[samples->code_of[members[i]]] = KM_NO_ROW;
    return km_gather(network, encode(taught->classifier, codes, (size_t)distinct), rows, count);
}

static double batch_loss(void *data, const size_t *items, size_t item_count) {
    const lesson *taught = data;
    const km_classifier *classifier = taught->classifier;
    km_network *network = classifier->network;
    const size_t *starts = taught->bundles->starts, choices = classifier->head.choice_count;
    size_t count = 0;
    for (size_t i = 0; i < item_count; i++)
        count += starts[items[i] + 1] - starts[items[i]];
    int32_t *members = km_scratch(network, count, sizeof *members);
    uint8_t *marks = km_scratch(network, count, choices);
    for (size_t i = 0, next = 0; i < item_count; i++)
        for (size_t at = starts[items[i]]; at < starts[items[i] + 1]; at++, next++) {
            size_t sample = taught->bundles->members[at];
            members[next] = (int32_t)sample;
            memcpy(marks + next * choices, taught->samples->marks + sample * choices, choices);
        }
    const km_tensor *code = encode_batch(taught, members, count);
    const km_tensor *sizes = km_gather(network, &taught->samples->sizes, members, count);
    return km_head_loss(network, &classifier->head, code, sizes, marks);
}

static void place_centroids(const km_classifier *classifier, const km_samples *samples) {
    if (classifier->head.centroids)
        km_head_place(&classifier->head, infer(classifier, samples), samples->marks);
}

static double count_mistakes(void *data) {
    const lesson *taught = data;
    const km_samples *samples = taught->validation;
    size_t choices = taught->classifier->head.choice_count, mistakes = 0;
    g_autofree double *scores = g_new(double, samples->count *choices);
    place_centroids(taught->classifier, taught->samples);
    km_classifier_score(taught->classifier, samples, scores);
    for (size_t first = 0; first < samples->count * choices; first += choices) {
        size_t pick = first;
        for (size_t c = first; c < first + choices; c++)
            if (samples->marks[c] != KM_MARK_ILLEGAL &&
                (samples->marks[pick] == KM_MARK_ILLEGAL || scores[c] > scores[pick]))
                pick = c;
        mistakes += samples->marks[pick] != KM_MARK_RIGHT;
    }
    return (double)mistakes;
}

bool km_classifier_train(km_classifier *classifier, const km_samples *samples,
                         const km_samples *validation, GError **error) {
    km_design design = km_design_for(&classifier->design, samples->count);
    g_autoptr(km_bundles) bundles =
        km_bundles_new(samples, MAX(design.bundle, 1), classifier->network->random);
    g_autofree size_t *loads = g_new(size_t, bundles->count);
    for (size_t b = 0; b < bundles->count; b++)
        loads[b] =
            load_of(classifier, samples, samples->code_of[bundles->members[bundles->starts[b]]]);
    g_autofree int32_t *places = g_new(int32_t, samples->codes->len);
    for (guint code = 0; code < samples->codes->len; code++)
        places[code] = KM_NO_ROW;
    km_schedule schedule = design.schedule;
    if (validation)
        schedule.keep = KM_KEEP_BEST_VALIDATION;
    else if (schedule.keep == KM_KEEP_BEST_VALIDATION)
        schedule.keep = KM_KEEP_LAST;
    lesson taught = {classifier, samples, validation, bundles, places};
    km_course course = {bundles->count, loads, &taught, batch_loss, count_mistakes, NULL};
    if (!km_train(classifier->network, &schedule, &course, error))
        return false;
    place_centroids(classifier, samples);
    return true;
}
