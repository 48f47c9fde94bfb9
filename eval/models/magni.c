/* Magni, Dubach and O'Boyle's cascade (PACT 2014), as Cummins and others rebuilt it: one network
 * says of each choice in turn, from the features of its code, whether to go on to the next. */
#include "base/arrays.h"
#include "eval/components.h"
#include "eval/model.h"
#include "eval/nn/layers.h"
#include "eval/nn/loss.h"
#include "eval/nn/train.h"

#include <string.h>

/* A step's inputs are its components and, unless those were published, its place in the cascade. */
enum { COMPONENTS = 7, INPUTS = COMPONENTS + 1, FEATURES = 17, CANDIDATES = 2 * FEATURES };
enum { STOP, GO_ON, ANSWERS };
enum { MOST_LAYERS = 3, LEAST_WIDTH = 32, MOST_WIDTH = 256, INNER_FOLDS = 16, BATCH = 200 };
static const size_t epoch_limits[] = {200, 500, 1000, 2000};
enum { LIMITS = G_N_ELEMENTS(epoch_limits) };

typedef struct {
    size_t layers, width, epochs;
} shape;

static const shape quick_shape = {2, 64, 500};

typedef struct {
    float inputs[INPUTS];
    uint8_t marks[ANSWERS];
} step;

typedef struct {
    size_t choice_count;
    GArray *projection; /* double; empty if the components were published */
    shape shape;
    km_network *network;
    km_dense layers[MOST_LAYERS + 1];
} cascade;

/* Code with no variants is its own at every step. */
static const km_model_input *variant_of(const km_model_input *input, size_t choice) {
    return input->variants ? input->variants[choice] : input;
}

static const double *values_of(const km_model_input *variant, size_t count) {
    const km_representation *code = variant ? variant->code[0] : NULL;
    return code && code->values.count == count ? code->values.values : NULL;
}

static size_t next_choice(const km_model_input *input, size_t from, size_t choice_count) {
    while (from < choice_count && !variant_of(input, from))
        from++;
    return from;
}

/* The features, and how much each would change with the next step. Counts are taken by their
 * logarithms, so that the largest kernel does not decide the components. */
static bool list_candidates(const km_model_input *input, size_t choice, size_t choice_count,
                            double *candidates) {
    size_t next = next_choice(input, choice + 1, choice_count);
    const double *before = values_of(variant_of(input, choice), FEATURES);
    const double *after = next < choice_count ? values_of(variant_of(input, next), FEATURES) : NULL;
    for (size_t f = 0; before && f < FEATURES; f++) {
        candidates[f] = log1p(before[f]);
        candidates[FEATURES + f] = after ? log1p(after[f]) - candidates[f] : 0;
    }
    return before;
}

static step describe(const cascade *model, const km_model_input *input, size_t choice) {
    double candidates[CANDIDATES], components[COMPONENTS] = {0};
    const double *published = values_of(variant_of(input, choice), COMPONENTS);
    bool projects = model->projection->len;
    if (!projects && published)
        memcpy(components, published, sizeof components);
    if (projects && list_candidates(input, choice, model->choice_count, candidates))
        km_components_apply(model->projection, candidates, CANDIDATES, components);
    step made = {.inputs[COMPONENTS] = projects || !published ? (float)choice : 0};
    for (size_t c = 0; c < COMPONENTS; c++)
        made.inputs[c] = (float)components[c];
    return made;
}

static GArray *fit_projection(const km_training *training) {
    const km_task *task = training->task;
    g_autoptr(GArray) rows = g_array_new(false, false, sizeof(double[CANDIDATES]));
    double candidates[CANDIDATES];
    for (size_t i = 0; i < task->sample_count; i++)
        for (size_t c = 0; c < task->choice_count; c++)
            if (list_candidates(&training->inputs[i], c, task->choice_count, candidates))
                g_array_append_vals(rows, candidates, 1);
    return rows->len ? km_components_fit((double *)rows->data, rows->len, CANDIDATES, COMPONENTS)
                     : g_array_new(false, false, sizeof(double));
}

static GArray *list_steps(const cascade *model, const km_training *training) {
    GArray *steps = g_array_new(false, false, sizeof(step));
    for (size_t i = 0; i < training->task->sample_count; i++)
        for (size_t c = 0; c < model->choice_count; c++) {
            if (!variant_of(&training->inputs[i], c))
                continue;
            step made = describe(model, &training->inputs[i], c);
            made.marks[c < training->task->samples[i].best ? GO_ON : STOP] = KM_MARK_RIGHT;
            g_array_append_val(steps, made);
        }
    return steps;
}

static bool build(cascade *model, shape wanted, uint32_t seed, GError **error) {
    g_clear_pointer(&model->network, km_network_free);
    model->shape = wanted;
    model->network = km_network_new(seed, error);
    for (size_t l = 0; model->network && l <= wanted.layers; l++) {
        bool last = l == wanted.layers;
        model->layers[l] = km_dense_new(model->network, l ? wanted.width : INPUTS,
                                        last ? ANSWERS : wanted.width, last ? KM_LINEAR : KM_RELU);
    }
    return model->network;
}

static const km_tensor *forward(const cascade *model, const step *steps, size_t count) {
    km_tensor *values = km_constant_tensor(model->network, count, INPUTS);
    for (size_t i = 0; i < count; i++)
        memcpy(values->values + i * INPUTS, steps[i].inputs, sizeof steps[i].inputs);
    for (size_t l = 0; l <= model->shape.layers; l++)
        values = km_dense_apply(model->network, &model->layers[l], values);
    return values;
}

static size_t answer(const km_tensor *logits, size_t row) {
    const float *pair = logits->values + row * ANSWERS;
    return pair[GO_ON] > pair[STOP] ? GO_ON : STOP;
}

/* One training, on all steps but those from `first_held`. */
typedef struct {
    cascade *model;
    const GArray *steps;
    size_t first_held, held_count, epoch;
    size_t right[LIMITS]; /* of the held steps, had training ended at each limit */
} lesson;

static double loss(void *data, const size_t *items, size_t count) {
    const lesson *own = data;
    step *batch = km_scratch(own->model->network, count, sizeof *batch);
    uint8_t *marks = km_scratch(own->model->network, count, ANSWERS);
    for (size_t i = 0; i < count; i++) {
        size_t index = items[i] + (items[i] >= own->first_held ? own->held_count : 0);
        batch[i] = g_array_index(own->steps, step, index);
        memcpy(marks + i * ANSWERS, batch[i].marks, ANSWERS);
    }
    return km_choice_loss(KM_LOSS_SOFTMAX, forward(own->model, batch, count), marks, 1);
}

/* So one run stands for all four limits. */
static double note_epoch(void *data) {
    lesson *own = data;
    const step *held = &g_array_index(own->steps, step, own->first_held);
    km_pass_begin(own->model->network, false);
    const km_tensor *logits = forward(own->model, held, own->held_count);
    size_t right = 0;
    for (size_t i = 0; i < own->held_count; i++)
        right += held[i].marks[answer(logits, i)] == KM_MARK_RIGHT;
    for (size_t l = 0; l < LIMITS; l++)
        own->right[l] = own->epoch < epoch_limits[l] ? right : own->right[l];
    own->epoch++;
    return 0;
}

/* With the defaults of scikit-learn's MLPClassifier. */
static bool teach(lesson *own, shape wanted, uint32_t seed, GError **error) {
    size_t count = own->steps->len - own->held_count;
    km_schedule schedule = {.epochs = wanted.epochs,
                            .batch = BATCH,
                            .adam = {.rate = 1e-3F, .l2 = 1e-4F / (float)MIN(count, BATCH)},
                            .least_gain = 1e-4F,
                            .keep = own->held_count ? KM_KEEP_BEST_VALIDATION : KM_KEEP_LAST};
    km_course course = {.item_count = count, .data = own, .loss = loss, .validate = note_epoch};
    return build(own->model, wanted, seed, error) &&
           km_train(own->model->network, &schedule, &course, error);
}

/* Adds up the right answers at each limit, over inner folds of consecutive steps. */
static bool try_shape(cascade *model, const GArray *steps, shape tried, uint32_t seed,
                      size_t *right, GError **error) {
    size_t folds = MIN(INNER_FOLDS, steps->len);
    for (size_t fold = 0, first = 0; fold < folds; fold++) {
        lesson inner = {.model = model,
                        .steps = steps,
                        .first_held = first,
                        .held_count = steps->len / folds + (fold < steps->len % folds)};
        if (!teach(&inner, tried, seed, error))
            return false;
        for (size_t l = 0; l < LIMITS; l++)
            right[l] += inner.right[l];
        first += inner.held_count;
    }
    return true;
}

static bool search(cascade *model, const GArray *steps, uint32_t seed, shape *best,
                   GError **error) {
    size_t most_right = 0;
    for (size_t width = LEAST_WIDTH; width <= MOST_WIDTH; width *= 2)
        for (size_t layers = 1; layers <= MOST_LAYERS; layers++) {
            size_t right[LIMITS] = {0};
            shape tried = {layers, width, epoch_limits[LIMITS - 1]};
            if (!try_shape(model, steps, tried, seed, right, error))
                return false;
            for (size_t l = 0; l < LIMITS; l++)
                if (right[l] > most_right) {
                    most_right = right[l];
                    *best = (shape){layers, width, epoch_limits[l]};
                }
        }
    return true;
}

static void release(void *fitted) {
    cascade *model = fitted;
    g_clear_pointer(&model->network, km_network_free);
    g_array_unref(model->projection);
    g_free(model);
}

static void *fit(const km_training *training, GError **error) {
    cascade *model = g_new(cascade, 1);
    *model = (cascade){.choice_count = training->task->choice_count,
                       .projection = fit_projection(training)};
    g_autoptr(GArray) steps = list_steps(model, training);
    shape chosen = quick_shape;
    bool searches = training->config.preset == KM_PRESET_PAPER;
    if ((searches && !search(model, steps, training->seed, &chosen, error)) ||
        !teach(&(lesson){.model = model, .steps = steps}, chosen, training->seed, error))
        g_clear_pointer(&model, release);
    return model;
}

static bool goes_on(const cascade *model, const km_model_input *input, size_t choice) {
    step own = describe(model, input, choice);
    km_pass_begin(model->network, false);
    return answer(forward(model, &own, 1), 0) == GO_ON;
}

/* The nearer a choice is to the one at which the cascade stops, the higher it is rated. */
static bool predict(const void *fitted, const km_model_input *inputs, size_t count, double *scores,
                    GError **error) {
    (void)error;
    const cascade *model = fitted;
    size_t choices = model->choice_count;
    for (size_t i = 0; i < count; i++) {
        size_t reached = next_choice(&inputs[i], 0, choices);
        for (size_t next; (next = next_choice(&inputs[i], reached + 1, choices)) < choices &&
                          goes_on(model, &inputs[i], reached);)
            reached = next;
        for (size_t c = 0; c < choices; c++)
            scores[i * choices + c] = -fabs((double)c - (double)reached);
    }
    return true;
}

static GVariant *save(const void *fitted) {
    const cascade *model = fitted;
    return g_variant_new("(uu@ad@aad)", (guint32)model->shape.layers, (guint32)model->shape.width,
                         km_array_save("d", model->projection), km_network_save(model->network));
}

static void *load(GVariant *saved, size_t choice_count, GError **error) {
    guint32 layers = 0, width = 0;
    g_autoptr(GVariant) projection = NULL;
    g_autoptr(GVariant) weights = NULL;
    if (g_variant_is_of_type(saved, G_VARIANT_TYPE("(uuadaad)")))
        g_variant_get(saved, "(uu@ad@aad)", &layers, &width, &projection, &weights);
    gsize size = 0;
    const double *values =
        projection ? g_variant_get_fixed_array(projection, &size, sizeof(double)) : NULL;
    if (!layers || layers > MOST_LAYERS || !width || width > MOST_WIDTH ||
        (size && size != (gsize)COMPONENTS * (CANDIDATES + 1)))
        return km_unsound(error);
    cascade *model = g_new(cascade, 1);
    *model = (cascade){.choice_count = choice_count,
                       .projection = g_array_new(false, false, sizeof(double))};
    g_array_append_vals(model->projection, values, (guint)size);
    if (!build(model, (shape){layers, width, 0}, 0, error) ||
        !km_network_load(model->network, weights, error))
        g_clear_pointer(&model, release);
    return model;
}

static bool plan(const km_config *config, km_model_plan *made, GError **error) {
    (void)error;
    *made = (km_model_plan){.representations = {"magni"}, .reads_variants = true};
    made->summary =
        config->preset == KM_PRESET_PAPER
            ? g_strdup("7 components; 1 to 3 layers of 32 to 256 and at most 200 to 2000 epochs, "
                       "chosen on 16 inner folds")
            : g_strdup_printf("7 components; %zu layers of %zu, at most %zu epochs; no search",
                              quick_shape.layers, quick_shape.width, quick_shape.epochs);
    return true;
}

const km_model km_magni_model = {.name = "magni",
                                 .paper = "Magni et al., PACT 2014",
                                 .version = 1,
                                 .plan = plan,
                                 .fit = fit,
                                 .predict = predict,
                                 .release = release,
                                 .save = save,
                                 .load = load};
