/* Grewe, Wang and O'Boyle's decision tree on four ratios (CGO 2013), with the settings under which
 * Cummins and others scored it on DevMap. */
#include "base/arrays.h"
#include "eval/model.h"
#include "eval/trees/cart.h"

enum { COMP, RATIONAL, MEM, LOCALMEM, COALESCED, ATOMIC, COUNT_COUNT };
enum { FEATURE_COUNT = 4, MOST_DEPTH = 5, LEAST_LEAF_SAMPLES = 5 };

typedef struct {
    km_cart *tree;
    size_t choice_count;
} fitted_tree;

/* A divisor of 0 counts as 1, as does a work-group size that is not an input. Ratios that cannot be
 * formed lie below all others. */
static void describe(const km_model_input *input, float *features) {
    double ratios[FEATURE_COUNT] = {NAN, NAN, NAN, NAN};
    if (input->code[0] && input->code[0]->values.count == COUNT_COUNT) {
        const double *counts = input->code[0]->values.values;
        double accesses = fmax(counts[MEM], 1), work_group = input->sizes[KM_SIZE_WORK_GROUP];
        ratios[0] = input->sizes[KM_SIZE_TRANSFER] / fmax(counts[COMP] + counts[MEM], 1);
        ratios[1] = counts[COALESCED] / accesses;
        ratios[2] = counts[LOCALMEM] / accesses * (isnan(work_group) ? 1 : work_group);
        ratios[3] = counts[COMP] / accesses;
    }
    for (size_t f = 0; f < FEATURE_COUNT; f++)
        features[f] = isnan(ratios[f]) ? -1 : (float)ratios[f];
}

static bool plan(const km_config *config, km_model_plan *made, GError **error) {
    (void)config, (void)error;
    *made = (km_model_plan){.representations = {"grewe"}, .one_preset = true};
    return true;
}

static void *fit(const km_training *training, GError **error) {
    (void)error;
    const km_task *task = training->task;
    g_autofree float *features = g_malloc_n(task->sample_count, sizeof(float[FEATURE_COUNT]));
    for (size_t i = 0; i < task->sample_count; i++)
        describe(&training->inputs[i], features + i * FEATURE_COUNT);
    g_autofree size_t *labels = km_task_labels(task);
    km_cart_problem problem = {
        .features = features,
        .labels = labels,
        .sample_count = task->sample_count,
        .feature_count = FEATURE_COUNT,
        .class_count = task->choice_count,
        .most_depth = MOST_DEPTH,
        .least_leaf_samples = LEAST_LEAF_SAMPLES,
    };
    fitted_tree *fitted = g_new(fitted_tree, 1);
    *fitted = (fitted_tree){km_cart_grow(&problem), task->choice_count};
    return fitted;
}

static bool predict(const void *fitted, const km_model_input *inputs, size_t count, double *scores,
                    GError **error) {
    (void)error;
    const fitted_tree *model = fitted;
    for (size_t i = 0; i < count; i++) {
        float features[FEATURE_COUNT];
        describe(&inputs[i], features);
        km_cart_rate(model->tree, features, scores + i * model->choice_count);
    }
    return true;
}

static void release(void *fitted) {
    km_cart_free(((fitted_tree *)fitted)->tree);
    g_free(fitted);
}

static GVariant *save(const void *fitted) {
    return km_cart_save(((const fitted_tree *)fitted)->tree);
}

static void *load(GVariant *saved, size_t choice_count, GError **error) {
    km_cart *tree = km_cart_load(saved, FEATURE_COUNT, choice_count);
    return tree ? g_memdup2(&(fitted_tree){tree, choice_count}, sizeof(fitted_tree))
                : km_unsound(error);
}

const km_model km_grewe_model = {.name = "grewe",
                                 .paper = "Grewe et al., CGO 2013",
                                 .version = 1,
                                 .plan = plan,
                                 .fit = fit,
                                 .predict = predict,
                                 .release = release,
                                 .save = save,
                                 .load = load};
