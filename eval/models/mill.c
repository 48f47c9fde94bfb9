/* The project's own model. It estimates the work from the code and the launch, prices it for each
 * choice, and corrects the prices' verdict with trees. docs/mill.md describes it. */
#include "eval/mill/mill.h"

#include "base/arrays.h"
#include "eval/mill/corrections.h"
#include "eval/mill/features.h"
#include "eval/mill/pricing.h"
#include "eval/trees/boosting.h"

/* The trees read the estimated costs of this many choices. */
enum { MOST_COST_FEATURES = 8 };
enum { MOST_FEATURES = MOST_COST_FEATURES + KM_LAUNCH_FEATURES + KM_CODE_FEATURES };

/* Where prices explain less than this of held-out programs, two classifiers get a vote each. */
static const double least_skill = 0.5;

typedef struct {
    km_pricing pricing;
    km_trees *corrections;
    km_trees *classifier; /* on the same features; it has no trees unless they vote */
    void *boosted;        /* on the IR's counts; NULL unless they vote */
} mill;

static size_t cost_features(const mill *model) {
    return MIN(model->pricing.choice_count, MOST_COST_FEATURES);
}

static size_t width_of(const mill *model) {
    return cost_features(model) + KM_LAUNCH_FEATURES + KM_CODE_FEATURES;
}

/* Each of the first choices is described by how far it is from the best of the others. */
static void describe_costs(const mill *model, const float *costs, float *features) {
    for (size_t c = 0; c < cost_features(model); c++) {
        float best = INFINITY;
        for (size_t other = 0; other < model->pricing.choice_count; other++)
            best = other != c && costs[other] < best ? costs[other] : best;
        features[c] = isinf(best) ? 0 : costs[c] - best;
    }
}

/* Fills all features but those of the costs. */
static km_terms describe_work(const mill *model, const km_model_input *input, float *features) {
    km_workload work = km_estimate_work(input);
    km_mill_features(input, &work, features + cost_features(model));
    return km_terms_of(&work);
}

/* A program with many cases says less about other programs than their number suggests. */
static double *weigh_samples(const km_task *task) {
    size_t count = task->sample_count, programs = 0;
    for (size_t i = 0; i < count; i++)
        programs = MAX(programs, task->samples[i].groups.program + 1);
    g_autofree double *sizes = g_new0(double, programs);
    for (size_t i = 0; i < count; i++)
        sizes[task->samples[i].groups.program]++;
    double *weights = g_new(double, count), sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += weights[i] = 1 / sqrt(sizes[task->samples[i].groups.program]);
    for (size_t i = 0; i < count; i++)
        weights[i] *= (double)count / sum;
    return weights;
}

/* As the model `boosted` reads it. */
static km_model_input with_counts(km_model_input input) {
    input.code[0] = input.code[1];
    return input;
}

static void *fit_boosted(km_training training) {
    g_autofree km_model_input *inputs = g_new(km_model_input, training.task->sample_count);
    for (size_t i = 0; i < training.task->sample_count; i++)
        inputs[i] = with_counts(training.inputs[i]);
    training.inputs = inputs;
    return km_boosting_fit(&training, KM_SIZE_COUNT, NULL);
}

static mill *mill_new(size_t choices) {
    mill *model = g_new(mill, 1);
    *model = (mill){.pricing.choice_count = choices,
                    .corrections = km_trees_new(choices, choices),
                    .classifier = km_trees_new(choices, choices)};
    return model;
}

static void *fit(const km_training *training, G_GNUC_UNUSED GError **error) {
    const km_task *task = training->task;
    size_t count = task->sample_count, choices = task->choice_count;
    mill *model = mill_new(choices);
    size_t width = width_of(model);
    g_autofree km_terms *terms = g_new(km_terms, count);
    g_autofree float *features = g_new(float, (count * width));
    for (size_t i = 0; i < count; i++)
        terms[i] = describe_work(model, &training->inputs[i], features + i * width);
    g_autofree double *weights = weigh_samples(task);
    km_pricing_problem priced = {task, terms, weights};
    model->pricing = km_pricing_fit(&priced);
    g_autofree float *truth = g_new(float, (count * choices));
    g_autofree float *estimates = g_new(float, (count * choices));
    for (size_t i = 0; i < count; i++) {
        km_pricing_truth(&model->pricing, task, i, truth + i * choices);
        km_pricing_costs(&model->pricing, &terms[i], estimates + i * choices);
        describe_costs(model, estimates + i * choices, features + i * width);
    }
    g_autofree uint32_t *groups = km_group_by_code(training);
    km_correction_problem problem = {
        .features = {features, count, width, width - KM_CODE_FEATURES, groups},
        .chief_columns = cost_features(model) + KM_SIZE_COUNT,
        .truth = truth,
        .estimates = estimates,
        .weights = weights,
        .seed = training->seed,
    };
    km_corrections_fit(&problem, model->corrections);
    if (choices <= KM_FEW_CHOICES && km_pricing_skill(&priced, training->seed) < least_skill) {
        km_classifier_fit(&problem, model->classifier);
        model->boosted = fit_boosted(*training);
    }
    return model;
}

/* As km_pricing_costs, with the corrections. */
static double final_costs(const mill *model, const km_terms *terms, float *features, float *costs) {
    double mean = km_pricing_costs(&model->pricing, terms, costs);
    describe_costs(model, costs, features);
    km_trees_add(model->corrections, features, costs);
    return mean;
}

/* Makes the chances the mean of the three members'. */
static void add_votes(const mill *model, const km_model_input *input, const float *features,
                      double *chances) {
    size_t choices = model->pricing.choice_count;
    float margins[KM_FEW_CHOICES] = {0}, second[KM_FEW_CHOICES];
    km_trees_add(model->classifier, features, margins);
    km_costs_to_chances(margins, choices, second);
    double third[KM_FEW_CHOICES];
    km_model_input counted = with_counts(*input);
    km_boosting_predict(model->boosted, &counted, 1, third, NULL);
    for (size_t c = 0; c < choices; c++)
        chances[c] = (chances[c] + second[c] + MAX(third[c], 0)) / 3;
}

static bool predict(const void *fitted, const km_model_input *inputs, size_t count, double *scores,
                    G_GNUC_UNUSED GError **error) {
    const mill *model = fitted;
    size_t choices = model->pricing.choice_count;
    g_autofree float *costs = g_new(float, 2 * choices);
    for (size_t i = 0; i < count; i++, scores += choices) {
        float features[MOST_FEATURES];
        km_terms terms = describe_work(model, &inputs[i], features);
        final_costs(model, &terms, features, costs);
        km_costs_to_chances(costs, choices, costs + choices);
        for (size_t c = 0; c < choices; c++)
            scores[c] = costs[choices + c];
        if (model->boosted)
            add_votes(model, &inputs[i], features, scores);
    }
    return true;
}

bool km_mill_explain(const void *fitted, const km_model_input *input, km_mill_cost *explained) {
    const mill *model = fitted;
    const km_pricing *pricing = &model->pricing;
    g_autofree float *costs = g_new(float, pricing->choice_count);
    float features[MOST_FEATURES];
    km_terms terms = describe_work(model, input, features);
    double mean = final_costs(model, &terms, features, costs);
    for (size_t c = 0; c < pricing->choice_count; c++) {
        explained[c] = (km_mill_cost){.cost = exp(mean + costs[c] * pricing->unit)};
        double sum =
            km_terms_cost(&terms, pricing->prices + c * KM_TERM_COUNT, explained[c].shares);
        for (size_t k = 0; k < KM_COST_KIND_COUNT; k++)
            explained[c].shares[k] /= sum;
    }
    return !model->boosted;
}

static void release(void *fitted) {
    mill *model = fitted;
    g_clear_pointer(&model->boosted, km_boosting_release);
    km_trees_free(model->classifier);
    km_trees_free(model->corrections);
    g_free(model->pricing.prices);
    g_free(model);
}

static GVariant *save(const void *fitted) {
    const mill *model = fitted;
    const km_pricing *pricing = &model->pricing;
    return g_variant_new("(dd@ad@" KM_TREES_TYPE "@" KM_TREES_TYPE "mv)", pricing->unit,
                         pricing->trust,
                         km_reals_save(pricing->prices, pricing->choice_count * KM_TERM_COUNT),
                         km_trees_save(model->corrections), km_trees_save(model->classifier),
                         model->boosted ? km_boosting_save(model->boosted) : NULL);
}

static void *load(GVariant *saved, size_t choices, GError **error) {
    if (!g_variant_is_of_type(saved, G_VARIANT_TYPE("(ddad" KM_TREES_TYPE KM_TREES_TYPE "mv)")))
        return km_unsound(error);
    mill *model = mill_new(choices);
    km_pricing *pricing = &model->pricing;
    g_autoptr(GVariant) corrections = NULL, classifier = NULL, boosted = NULL;
    g_variant_get(saved, "(dd***mv)", &pricing->unit, &pricing->trust, NULL, &corrections,
                  &classifier, &boosted);
    pricing->prices = km_array_copy(saved, 2, choices * KM_TERM_COUNT, sizeof(double));
    if (boosted && choices <= KM_FEW_CHOICES)
        model->boosted = km_boosting_load(boosted, choices, NULL);
    bool sound = pricing->prices && pricing->unit > 0 && isfinite(pricing->trust / pricing->unit) &&
                 !boosted == !model->boosted &&
                 km_trees_load(model->corrections, corrections, width_of(model)) &&
                 km_trees_load(model->classifier, classifier, width_of(model));
    for (size_t i = 0; sound && i < choices * KM_TERM_COUNT; i++)
        sound = pricing->prices[i] >= 0 && isfinite(pricing->prices[i]);
    if (sound)
        return model;
    release(model);
    return km_unsound(error);
}

static bool plan(G_GNUC_UNUSED const km_config *config, km_model_plan *made,
                 G_GNUC_UNUSED GError **error) {
    *made = (km_model_plan){
        .representations = {"work", "ir-counts"}, .reads_launch = true, .one_preset = true};
    return true;
}

const km_model km_mill_model = {.name = "mill",
                                .version = 2,
                                .plan = plan,
                                .fit = fit,
                                .predict = predict,
                                .release = release,
                                .save = save,
                                .load = load};
