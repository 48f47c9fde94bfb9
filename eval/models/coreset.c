/* A static choice among a few good variants. It shortlists them on the training rows, estimates
 * each one's gain over the baseline as its mean gain plus what a random forest adds, and leaves the
 * baseline only where it expects a gain. */
#include "base/arrays.h"
#include "eval/agents/shortlist.h"
#include "eval/model.h"
#include "eval/scores/metrics.h"
#include "eval/trees/grow.h"

#include <string.h>

enum { TREES = 200, CODES = 2, LONGEST_LIST = 64, MOST_COUNTS = 1000 };
static const double bag_share = 0.63, least_gain = 0.005;
static const km_growth growth = {.most_depth = 6,
                                 .rate = 1.F / TREES,
                                 .least_gain = 1e-6F,
                                 .ridge = 2,
                                 .column_share = 0.3,
                                 .cut_share = 0.2};
static const double least_leaf_rows = 3;

/* How far the forest may be believed, if at all; the rows that each tree did not see decide. */
static const double trusts[] = {0.5, 1}, standard_errors = 2;

static const km_setting settings[] = {
    {"shortlist", "How many variants it chooses among, beside the baseline", "6", NULL, false},
    {0}};

typedef struct {
    uint32_t baseline;
    uint16_t counts[CODES]; /* the values of each representation */
    size_t choice_count;
    GArray *list;  /* uint32_t */
    double *means; /* each choice's gain */
    double trust;
    km_trees *trees; /* an output for each of the list */
} chooser;

static bool read_length(const km_config *config, guint64 *length, GError **error) {
    return g_ascii_string_to_unsigned(km_config_get(config, "shortlist"), 10, 1, LONGEST_LIST,
                                      length, NULL) ||
           km_fail_usage(error, "shortlist takes a number from 1 to %d", LONGEST_LIST);
}

static bool plan(const km_config *config, km_model_plan *made, GError **error) {
    guint64 length;
    *made = (km_model_plan){.representations = {"inst-count", "autophase"}, .one_preset = true};
    return read_length(config, &length, error);
}

static size_t width_of(const chooser *model) {
    return (size_t)model->counts[0] + model->counts[1];
}

/* The first count is that of all instructions, and the others are taken as shares of it. */
static void describe(const chooser *model, const km_model_input *input, float *features) {
    const km_representation *first = input->code[0];
    double all = first && first->values.count ? first->values.values[0] : NAN;
    for (size_t r = 0; r < CODES; r++)
        for (size_t f = 0; f < model->counts[r]; f++) {
            const km_representation *code = input->code[r];
            double count = code && f < code->values.count ? code->values.values[f] : NAN;
            *features++ = (float)(r || f ? count / fmax(all, 1) : count);
        }
}

static uint32_t listed(const chooser *model, size_t place) {
    return g_array_index(model->list, uint32_t, place);
}

/* The baseline scores the least gain that is worth a change, and unlisted choices less than any. */
static void rate(const chooser *model, const float *corrections, double trust, double *scores) {
    for (size_t c = 0; c < model->choice_count; c++)
        scores[c] = model->means[c] - 10;
    for (size_t k = 0; k < model->list->len; k++)
        scores[listed(model, k)] = model->means[listed(model, k)] + trust * corrections[k];
    scores[model->baseline] = least_gain;
}

/* Near-copies are in or out together, or a row's copy would vouch for the forest. */
static void draw_bag(const km_task *task, GRand *random, bool *used) {
    g_autofree size_t *families = g_new(size_t, task->sample_count);
    for (size_t i = 0; i < task->sample_count; i++)
        families[i] = task->samples[i].groups.family;
    size_t count = km_groups_renumber(families, task->sample_count);
    g_autofree bool *drawn = g_new(bool, count);
    size_t sure = (size_t)g_rand_int_range(random, 0, (gint32)count);
    for (size_t f = 0; f < count; f++)
        drawn[f] = g_rand_double(random) < bag_share || f == sure;
    for (size_t i = 0; i < task->sample_count; i++)
        used[i] = drawn[families[i]];
}

/* Returns each row's corrections by the trees that did not learn from it. */
static float *grow_forest(chooser *model, const km_training *training, const float *gains) {
    size_t count = training->task->sample_count, width = width_of(model), kept = model->list->len;
    g_autofree float *values = g_new(float, (count * width));
    g_autofree km_gradient *gradients = g_new(km_gradient, (count * kept));
    for (size_t i = 0; i < count; i++) {
        describe(model, &training->inputs[i], values + i * width);
        for (size_t k = 0, c; k < kept; k++) {
            c = listed(model, k);
            gradients[i * kept + k] =
                (km_gradient){(float)model->means[c] - gains[i * model->choice_count + c], 1};
        }
    }
    km_growth how = growth;
    g_autoptr(GRand) random = how.random = g_rand_new_with_seed(training->seed);
    how.least_curvature = least_leaf_rows * (double)kept;
    g_autoptr(km_ranks) ranks = km_ranks_new(&(km_features){values, count, width, width, NULL}, 0);
    g_autoptr(km_grower) grower = km_grower_new(ranks, model->trees, how);
    g_autofree bool *used = g_new(bool, count);
    g_autofree float *said = g_new(float, (count * kept));
    float *unseen = g_new0(float, (count * kept));
    for (int tree = 0; tree < TREES; tree++) {
        draw_bag(training->task, random, used);
        memset(said, 0, count * kept * sizeof *said);
        km_grower_grow(grower, gradients, used, said);
        for (size_t at = 0; at < count * kept; at++)
            unseen[at] += used[at / kept] ? 0 : said[at] / (float)(1 - bag_share);
    }
    return unseen;
}

static size_t pick_at(const chooser *model, const float *corrections, double trust) {
    g_autofree double *scores = g_new(double, model->choice_count);
    rate(model, corrections, trust, scores);
    size_t pick = 0;
    for (size_t c = 1; c < model->choice_count; c++)
        pick = scores[c] > scores[pick] ? c : pick;
    return pick;
}

/* What trusting the forest adds to the gains, less a margin for luck. */
static double proven_worth(const chooser *model, size_t count, const float *gains,
                           const float *corrections, double trust) {
    double sum = 0, squares = 0;
    for (size_t i = 0; i < count; i++, gains += model->choice_count) {
        const float *own = corrections + i * model->list->len;
        double added = gains[pick_at(model, own, trust)] - gains[pick_at(model, own, 0)];
        sum += added;
        squares += added * added;
    }
    return sum - standard_errors * sqrt(fmax(squares - sum * sum / (double)count, 0));
}

static void learn_corrections(chooser *model, const km_training *training, const float *gains) {
    g_autofree float *unseen = grow_forest(model, training, gains);
    double most = 0;
    for (size_t t = 0; t < G_N_ELEMENTS(trusts); t++) {
        double worth = proven_worth(model, training->task->sample_count, gains, unseen, trusts[t]);
        model->trust = worth > most ? trusts[t] : model->trust;
        most = fmax(most, worth);
    }
}

static km_trees *no_trees(const chooser *model) {
    return km_trees_new(MAX(model->list->len, 1), MAX(model->list->len, 1));
}

static void *fit(const km_training *training, GError **error) {
    const km_task *task = training->task;
    guint64 length;
    if (!read_length(&training->config, &length, error))
        return NULL;
    size_t baseline;
    g_free(km_picks_baseline(task, &baseline));
    g_autofree float *gains = km_gains_over(task, baseline);
    chooser *model = g_new(chooser, 1);
    *model = (chooser){.baseline = (uint32_t)baseline,
                       .choice_count = task->choice_count,
                       .list = km_shortlist(gains, task->sample_count, task->choice_count, length),
                       .means = g_new0(double, task->choice_count)};
    for (size_t i = 0; i < task->sample_count; i++) {
        for (size_t c = 0; c < task->choice_count; c++)
            model->means[c] += gains[i * task->choice_count + c] / (double)task->sample_count;
        for (size_t r = 0; r < CODES; r++)
            if (training->inputs[i].code[r])
                model->counts[r] =
                    (uint16_t)MIN(training->inputs[i].code[r]->values.count, MOST_COUNTS);
    }
    model->trees = no_trees(model);
    if (model->list->len && width_of(model))
        learn_corrections(model, training, gains);
    return model;
}

static bool predict(const void *fitted, const km_model_input *inputs, size_t count, double *scores,
                    G_GNUC_UNUSED GError **error) {
    const chooser *model = fitted;
    g_autofree float *features = g_new(float, width_of(model));
    for (size_t i = 0; i < count; i++) {
        float corrections[LONGEST_LIST] = {0};
        describe(model, &inputs[i], features);
        km_trees_add(model->trees, features, corrections);
        rate(model, corrections, inputs[i].code[0] ? model->trust : 0,
             scores + i * model->choice_count);
    }
    return true;
}

static void release(void *fitted) {
    chooser *model = fitted;
    km_trees_free(model->trees);
    g_array_unref(model->list);
    g_free(model->means);
    g_free(model);
}

static GVariant *save(const void *fitted) {
    const chooser *model = fitted;
    return g_variant_new("(uqqd@au@ad@" KM_TREES_TYPE ")", model->baseline, model->counts[0],
                         model->counts[1], model->trust, km_array_save("u", model->list),
                         km_reals_save(model->means, model->choice_count),
                         km_trees_save(model->trees));
}

static void *load(GVariant *saved, size_t choice_count, GError **error) {
    if (!g_variant_is_of_type(saved, G_VARIANT_TYPE("(uqqdauad" KM_TREES_TYPE ")")))
        return km_unsound(error);
    chooser *model = g_new(chooser, 1);
    *model = (chooser){.choice_count = choice_count,
                       .list = g_array_new(false, false, sizeof(uint32_t)),
                       .means = km_array_copy(saved, 5, choice_count, sizeof(double))};
    g_autoptr(GVariant) trees = NULL;
    g_variant_get(saved, "(uqqd**@" KM_TREES_TYPE ")", &model->baseline, &model->counts[0],
                  &model->counts[1], &model->trust, NULL, NULL, &trees);
    km_array_load(saved, 4, model->list);
    model->trees = no_trees(model);
    bool sound = model->means && model->baseline < choice_count &&
                 model->list->len <= LONGEST_LIST &&
                 km_trees_load(model->trees, trees, width_of(model));
    for (guint k = 0; k < model->list->len; k++)
        sound &= listed(model, k) < choice_count;
    if (sound)
        return model;
    release(model);
    return km_unsound(error);
}

const km_model km_coreset_model = {.name = "coreset",
                                   .version = 2,
                                   .settings = settings,
                                   .plan = plan,
                                   .fit = fit,
                                   .predict = predict,
                                   .release = release,
                                   .save = save,
                                   .load = load};
