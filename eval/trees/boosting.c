#include "eval/trees/boosting.h"

#include "base/arrays.h"
#include "eval/scores/metrics.h"
#include "eval/trees/grow.h"

#include <string.h>

/* IR2Vec's settings on DevMap, and XGBoost's defaults. They draw no random numbers, and nothing
 * here was tuned. */
enum { ROUNDS = 70 };
static const km_growth growth = {
    .most_depth = 10, .rate = 0.5F, .least_gain = 1e-6F, .ridge = 1, .least_curvature = 1};
static const float least_curvature = 1e-16F, first_margin_of_many = 0.5F;

typedef struct {
    km_trees *trees; /* two classes have one output, the margin of the second */
    uint16_t size_count, code_count;
    size_t choice_count;
    GArray *classes;  /* uint32_t: the choices that were ever the best */
    double *fallback; /* scores below 0 that order the others */
} ensemble;

static size_t width_of(const ensemble *model) {
    return (size_t)model->size_count + model->code_count;
}

static km_trees *no_trees(const ensemble *model) {
    return km_trees_new(model->classes->len > 2 ? model->classes->len : 1, 1);
}

static void describe(const ensemble *model, const km_model_input *input, float *features) {
    const km_representation *code = input->code[0];
    for (size_t f = 0; f < model->size_count; f++)
        *features++ = (float)input->sizes[f];
    for (size_t f = 0; f < model->code_count; f++)
        *features++ = code && f < code->values.count ? (float)code->values.values[f] : NAN;
}

/* Numbers the classes, and returns each sample's. */
static uint32_t *classify(ensemble *model, const km_task *task) {
    g_autofree bool *wins = g_new0(bool, task->choice_count);
    g_autofree uint32_t *class_of = g_new0(uint32_t, task->choice_count);
    for (size_t i = 0; i < task->sample_count; i++)
        wins[task->samples[i].best] = true;
    for (uint32_t choice = 0; choice < task->choice_count; choice++) {
        class_of[choice] = model->classes->len;
        if (wins[choice])
            g_array_append_val(model->classes, choice);
    }
    uint32_t *labels = g_new(uint32_t, task->sample_count);
    for (size_t i = 0; i < task->sample_count; i++)
        labels[i] = class_of[task->samples[i].best];
    return labels;
}

uint32_t *km_group_by_code(const km_training *training) {
    g_autoptr(GHashTable) seen =
        g_hash_table_new(NULL, NULL); /* to the group of its first sample */
    uint32_t *groups = g_new(uint32_t, training->task->sample_count);
    for (size_t i = 0; i < training->task->sample_count; i++) {
        void *code = (void *)training->inputs[i].code[0];
        if (!g_hash_table_contains(seen, code))
            g_hash_table_insert(seen, code, &groups[i]);
        const uint32_t *first = g_hash_table_lookup(seen, code);
        groups[i] = first == &groups[i] ? g_hash_table_size(seen) - 1 : *first;
    }
    return groups;
}

static void start_margins(float *margins, size_t rows, size_t outputs) {
    for (size_t i = 0; i < rows * outputs; i++)
        margins[i] = outputs > 1 ? first_margin_of_many : 0;
}

static void to_probabilities(const float *margins, size_t outputs, float *probabilities) {
    if (outputs == 1) {
        *probabilities = 1 / (1 + expf(-*margins));
        return;
    }
    float highest = margins[0];
    double total = 0;
    for (size_t k = 1; k < outputs; k++)
        highest = MAX(highest, margins[k]);
    for (size_t k = 0; k < outputs; k++)
        total += probabilities[k] = expf(margins[k] - highest);
    for (size_t k = 0; k < outputs; k++)
        probabilities[k] /= (float)total;
}

static void boost(km_trees *trees, const km_features *features, const uint32_t *labels) {
    size_t count = features->row_count, outputs = trees->output_count;
    g_autoptr(km_ranks) ranks = km_ranks_new(features, 0);
    g_autoptr(km_grower) grower = km_grower_new(ranks, trees, growth);
    g_autofree float *margins = g_malloc_n(count, outputs * sizeof(float));
    g_autofree float *probabilities = g_malloc_n(count, outputs * sizeof(float));
    g_autofree km_gradient *gradients = g_new(km_gradient, count);
    start_margins(margins, count, outputs);
    for (int round = 0; round < ROUNDS; round++) {
        for (size_t i = 0; i < count; i++)
            to_probabilities(margins + i * outputs, outputs, probabilities + i * outputs);
        for (size_t k = 0; k < outputs; k++) {
            size_t class = outputs > 1 ? k : 1;
            for (size_t i = 0; i < count; i++) {
                float p = probabilities[i * outputs + k];
                float curvature = (outputs > 1 ? 2.F : 1.F) * p * (1 - p);
                gradients[i] =
                    (km_gradient){p - (float)(labels[i] == class), MAX(curvature, least_curvature)};
            }
            km_grower_grow(grower, gradients, NULL, margins);
        }
    }
}

static void train(ensemble *model, const km_training *training, const uint32_t *labels) {
    size_t count = training->task->sample_count, width = width_of(model);
    g_autofree float *values = g_malloc_n(count, width * sizeof *values);
    for (size_t i = 0; i < count; i++)
        describe(model, &training->inputs[i], values + i * width);
    g_autofree uint32_t *groups = km_group_by_code(training);
    boost(model->trees, &(km_features){values, count, width, model->size_count, groups}, labels);
}

void *km_boosting_fit(const km_training *training, size_t size_count, GError **error) {
    const km_task *task = training->task;
    size_t code_count = 0;
    for (size_t i = 0; i < task->sample_count; i++)
        if (training->inputs[i].code[0])
            code_count = MAX(code_count, training->inputs[i].code[0]->values.count);
    if (size_count + code_count > UINT16_MAX) {
        km_fail(error, "trees read at most %d features", UINT16_MAX);
        return NULL;
    }
    ensemble *model = g_new(ensemble, 1);
    *model = (ensemble){
        .size_count = (uint16_t)size_count,
        .code_count = (uint16_t)code_count,
        .choice_count = task->choice_count,
        .classes = g_array_new(false, false, sizeof(uint32_t)),
        .fallback = km_times_right(task),
    };
    for (size_t choice = 0; choice < task->choice_count; choice++)
        model->fallback[choice] -= (double)task->sample_count + 1;
    g_autofree uint32_t *labels = classify(model, task);
    model->trees = no_trees(model);
    if (model->classes->len > 1 && width_of(model))
        train(model, training, labels);
    return model;
}

bool km_boosting_predict(const void *fitted, const km_model_input *inputs, size_t count,
                         double *scores, G_GNUC_UNUSED GError **error) {
    const ensemble *model = fitted;
    const uint32_t *classes = (void *)model->classes->data;
    size_t outputs = model->trees->output_count;
    g_autofree float *features = g_new(float, width_of(model));
    g_autofree float *margins = g_new0(float, outputs);
    for (size_t i = 0; i < count; i++) {
        double *row = scores + i * model->choice_count;
        memcpy(row, model->fallback, model->choice_count * sizeof *row);
        describe(model, &inputs[i], features);
        start_margins(margins, 1, outputs);
        km_trees_add(model->trees, features, margins);
        to_probabilities(margins, outputs, margins);
        for (size_t c = 0; c < model->classes->len; c++)
            row[classes[c]] = outputs > 1                ? margins[c]
                              : model->classes->len == 1 ? 1
                              : c                        ? margins[0]
                                                         : 1 - margins[0];
    }
    return true;
}

void km_boosting_release(void *fitted) {
    ensemble *model = fitted;
    km_trees_free(model->trees);
    g_array_unref(model->classes);
    g_free(model->fallback);
    g_free(model);
}

GVariant *km_boosting_save(const void *fitted) {
    const ensemble *model = fitted;
    return g_variant_new("(qq@au@ad@" KM_TREES_TYPE ")", model->size_count, model->code_count,
                         km_array_save("u", model->classes),
                         km_reals_save(model->fallback, model->choice_count),
                         km_trees_save(model->trees));
}

void *km_boosting_load(GVariant *saved, size_t choice_count, GError **error) {
    if (!g_variant_is_of_type(saved, G_VARIANT_TYPE("(qqauad" KM_TREES_TYPE ")")))
        return km_unsound(error);
    ensemble *model = g_new(ensemble, 1);
    *model = (ensemble){.choice_count = choice_count,
                        .classes = g_array_new(false, false, sizeof(uint32_t)),
                        .fallback = km_array_copy(saved, 3, choice_count, sizeof(double))};
    g_autoptr(GVariant) trees = NULL;
    g_variant_get(saved, "(qq**@" KM_TREES_TYPE ")", &model->size_count, &model->code_count, NULL,
                  NULL, &trees);
    km_array_load(saved, 2, model->classes);
    model->trees = no_trees(model);
    bool sound = model->fallback && model->size_count <= KM_SIZE_COUNT &&
                 km_trees_load(model->trees, trees, width_of(model));
    for (guint c = 0; c < model->classes->len; c++)
        sound &= g_array_index(model->classes, uint32_t, c) < choice_count;
    if (sound)
        return model;
    km_boosting_release(model);
    return km_unsound(error);
}
