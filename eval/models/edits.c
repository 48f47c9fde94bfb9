/* Chooses a family of source edits by what the editor finds in a program. Each choice's gain over
 * the baseline is a ridge regression with no constant, so where there is no edit there is no gain.
 */
#include "eval/model.h"
#include "eval/scores/metrics.h"

enum { SWEEPS = 500 };
static const double ridge = 1;

typedef struct {
    size_t width, choice_count, baseline;
    double *weights; /* a row for each choice */
} regression;

static bool plan(G_GNUC_UNUSED const km_config *config, km_model_plan *made,
                 G_GNUC_UNUSED GError **error) {
    *made = (km_model_plan){.representations = {"edits"}, .one_preset = true};
    return true;
}

static double feature(const km_model_input *input, size_t index) {
    const km_representation *code = input->code[0];
    return code && index < code->values.count ? code->values.values[index] : 0;
}

/* Gains of ten times are usual, and count in full. A choice that fails counts as half the speed. */
static double gain_of(const km_cell *row, size_t choice, size_t baseline) {
    double gain = log(row[baseline].cost.value / row[choice].cost.value);
    return isfinite(gain) ? gain : -G_LN2;
}

/* By coordinate descent. It turns the targets into their residuals. */
static void regress(const km_training *training, size_t width, double *targets, double *weights) {
    size_t count = training->task->sample_count;
    for (size_t step = 0; step < SWEEPS * width; step++) {
        size_t index = step % width;
        double slope = -ridge * weights[index], curvature = ridge;
        for (size_t i = 0; i < count; i++) {
            double value = feature(&training->inputs[i], index);
            slope += value * targets[i];
            curvature += value * value;
        }
        weights[index] += slope / curvature;
        for (size_t i = 0; i < count; i++)
            targets[i] -= feature(&training->inputs[i], index) * slope / curvature;
    }
}

static void *fit(const km_training *training, G_GNUC_UNUSED GError **error) {
    const km_task *task = training->task;
    regression *model = g_new0(regression, 1);
    model->choice_count = task->choice_count;
    for (size_t i = 0; i < task->sample_count; i++)
        if (training->inputs[i].code[0])
            model->width = MAX(model->width, training->inputs[i].code[0]->values.count);
    model->weights = g_new0(double, (model->choice_count * model->width + 1));
    g_free(km_picks_baseline(task, &model->baseline));
    g_autofree double *targets = g_new(double, task->sample_count);
    for (size_t choice = 0; choice < task->choice_count; choice++) {
        for (size_t i = 0; i < task->sample_count; i++)
            targets[i] = gain_of(km_task_row(task, i), choice, model->baseline);
        regress(training, model->width, targets, model->weights + choice * model->width);
    }
    return model;
}

static bool predict(const void *fitted, const km_model_input *inputs, size_t count, double *scores,
                    G_GNUC_UNUSED GError **error) {
    const regression *model = fitted;
    for (size_t i = 0; i < count; i++, scores += model->choice_count) {
        for (size_t at = 0; at < model->choice_count * model->width; at++)
            scores[at / model->width] +=
                model->weights[at] * feature(&inputs[i], at % model->width);
        scores[model->baseline] = DBL_EPSILON;
    }
    return true;
}

static void release(void *fitted) {
    g_free(((regression *)fitted)->weights);
    g_free(fitted);
}

const km_model km_edits_model = {.name = "edits",
                                 .version = 1,
                                 .plan = plan,
                                 .fit = fit,
                                 .predict = predict,
                                 .release = release};
