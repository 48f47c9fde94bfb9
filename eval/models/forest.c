/* A random forest on static counts and a case's sizes, after Parisi and others (DATE 2021). Choices
 * that cost about the same are all good, so each tree learns one of them, drawn at random. */
#include "base/arrays.h"
#include "eval/model.h"
#include "eval/trees/cart.h"

#include <string.h>

enum { TREE_COUNT = 100, MOST_DEPTH = 32, MOST_COUNTS = 4096 };

/* After the sizes come these, then the counts. */
enum { BYTES_EACH = KM_SIZE_COUNT, CODE_BY_ITEMS, CODE_BY_BYTES, FIRST_COUNT };

typedef struct {
    size_t count_count, choice_count;
    GPtrArray *trees;
} forest;

static const km_setting settings[] = {
    {.name = "tolerance",
     .summary = "how much more than the best a choice may cost and still be learnt, such as 0.05",
     .fallback = "0"},
    {0}};

static double tolerance_of(const km_config *config) {
    const char *text = km_config_get(config, "tolerance");
    char *end = NULL;
    double tolerance = text ? g_ascii_strtod(text, &end) : 0;
    return text && (end == text || *end) ? NAN : tolerance;
}

static bool plan(const km_config *config, km_model_plan *made, GError **error) {
    double tolerance = tolerance_of(config);
    if (!(tolerance >= 0 && tolerance <= 1))
        return km_fail_usage(error, "forest's tolerance is a share from 0 to 1, such as 0.05");
    *made = (km_model_plan){.representations = {"ir-counts"},
                            .summary = g_strdup_printf("%d trees", TREE_COUNT),
                            .after_paper = true,
                            .one_preset = true};
    return true;
}

/* What is unknown lies below all else. */
static void describe(const forest *model, const km_model_input *input, float *features) {
    const km_representation *code = input->code[0];
    bool known = code && code->values.count == model->count_count;
    double total = known ? 0 : NAN, derived[FIRST_COUNT];
    for (size_t i = 0; i < model->count_count; i++) {
        features[FIRST_COUNT + i] = known ? (float)code->values.values[i] : -1;
        total += features[FIRST_COUNT + i];
    }
    memcpy(derived, input->sizes, sizeof input->sizes);
    derived[BYTES_EACH] = input->sizes[KM_SIZE_PAYLOAD] / input->sizes[KM_SIZE_WORK_ITEMS];
    derived[CODE_BY_ITEMS] = total * input->sizes[KM_SIZE_WORK_ITEMS];
    derived[CODE_BY_BYTES] = total * input->sizes[KM_SIZE_TRANSFER];
    for (size_t i = 0; i < FIRST_COUNT; i++)
        features[i] = isfinite(derived[i]) ? (float)derived[i] : -1;
}

static size_t draw_good_choice(const km_task *task, size_t sample, double tolerance,
                               GRand *random) {
    const km_cell *row = km_task_row(task, sample);
    size_t chosen = task->samples[sample].best;
    double most = row[chosen].cost.value * (1 + tolerance);
    for (size_t choice = 0, good = 0; choice < task->choice_count; choice++) {
        bool is_near = row[choice].cost.value <= most && !isinf(row[choice].cost.high);
        if ((is_near || km_task_is_right(task, sample, choice)) &&
            g_rand_int_range(random, 0, (gint32)++good) == 0)
            chosen = choice;
    }
    return chosen;
}

/* On a bootstrap sample. */
static km_cart *grow_tree(const km_training *training, const float *features, size_t width,
                          GRand *random) {
    const km_task *task = training->task;
    double tolerance = tolerance_of(&training->config);
    g_autofree float *rows = g_malloc_n(task->sample_count, width * sizeof *rows);
    g_autofree size_t *labels = g_new(size_t, task->sample_count);
    for (size_t i = 0; i < task->sample_count; i++) {
        size_t sample = (size_t)g_rand_int_range(random, 0, (gint32)task->sample_count);
        memcpy(rows + i * width, features + sample * width, width * sizeof *rows);
        labels[i] = draw_good_choice(task, sample, tolerance, random);
    }
    /* Most features describe the code, so the usual square root would seldom offer a size. */
    return km_cart_grow(&(km_cart_problem){.features = rows,
                                           .labels = labels,
                                           .sample_count = task->sample_count,
                                           .feature_count = width,
                                           .class_count = task->choice_count,
                                           .most_depth = MOST_DEPTH,
                                           .least_leaf_samples = 1,
                                           .drawn_features = width / 3,
                                           .random = random});
}

static forest *forest_new(size_t count_count, size_t choice_count) {
    forest *model = g_new(forest, 1);
    *model = (forest){count_count, choice_count,
                      g_ptr_array_new_with_free_func((GDestroyNotify)km_cart_free)};
    return model;
}

static void *fit(const km_training *training, GError **error G_GNUC_UNUSED) {
    const km_task *task = training->task;
    forest *model = forest_new(0, task->choice_count);
    for (size_t i = 0; i < task->sample_count; i++)
        if (training->inputs[i].code[0])
            model->count_count = MAX(model->count_count, training->inputs[i].code[0]->values.count);
    size_t width = FIRST_COUNT + model->count_count;
    g_autofree float *features = g_malloc_n(task->sample_count, width * sizeof *features);
    for (size_t i = 0; i < task->sample_count; i++)
        describe(model, &training->inputs[i], features + i * width);
    g_autoptr(GRand) random = g_rand_new_with_seed(training->seed);
    while (model->trees->len < TREE_COUNT)
        g_ptr_array_add(model->trees, grow_tree(training, features, width, random));
    return model;
}

static bool predict(const void *fitted, const km_model_input *inputs, size_t count, double *scores,
                    GError **error G_GNUC_UNUSED) {
    const forest *model = fitted;
    g_autofree float *features = g_new(float, FIRST_COUNT + model->count_count);
    g_autofree double *leaf = g_new(double, model->choice_count);
    for (size_t i = 0; i < count; i++, scores += model->choice_count) {
        describe(model, &inputs[i], features);
        for (guint tree = 0; tree < model->trees->len; tree++) {
            km_cart_rate(model->trees->pdata[tree], features, leaf);
            double total = 0;
            for (size_t choice = 0; choice < model->choice_count; choice++)
                total += leaf[choice];
            for (size_t choice = 0; choice < model->choice_count; choice++)
                scores[choice] += leaf[choice] / total / model->trees->len;
        }
    }
    return true;
}

static void release(void *fitted) {
    g_ptr_array_unref(((forest *)fitted)->trees);
    g_free(fitted);
}

#define SAVED_TYPE "(ua" KM_CART_TYPE ")"

static GVariant *save(const void *fitted) {
    const forest *model = fitted;
    GVariantBuilder trees;
    g_variant_builder_init(&trees, G_VARIANT_TYPE("a" KM_CART_TYPE));
    for (guint i = 0; i < model->trees->len; i++)
        g_variant_builder_add_value(&trees, km_cart_save(model->trees->pdata[i]));
    return g_variant_new(SAVED_TYPE, (guint32)model->count_count, &trees);
}

static void *load(GVariant *saved, size_t choice_count, GError **error) {
    if (!g_variant_is_of_type(saved, G_VARIANT_TYPE(SAVED_TYPE)))
        return km_unsound(error);
    guint32 count_count;
    g_variant_get_child(saved, 0, "u", &count_count);
    g_autoptr(GVariant) trees = g_variant_get_child_value(saved, 1);
    if (count_count > MOST_COUNTS || g_variant_n_children(trees) != TREE_COUNT)
        return km_unsound(error);
    forest *model = forest_new(count_count, choice_count);
    for (size_t i = 0; i < TREE_COUNT; i++) {
        g_autoptr(GVariant) one = g_variant_get_child_value(trees, i);
        km_cart *tree = km_cart_load(one, FIRST_COUNT + count_count, choice_count);
        if (!tree) {
            release(model);
            return km_unsound(error);
        }
        g_ptr_array_add(model->trees, tree);
    }
    return model;
}

const km_model km_forest_model = {.name = "forest",
                                  .paper = "Parisi et al., DATE 2021",
                                  .version = 1,
                                  .settings = settings,
                                  .plan = plan,
                                  .fit = fit,
                                  .predict = predict,
                                  .release = release,
                                  .save = save,
                                  .load = load};
