#include "api/predict/lesson.h"

#include "base/arrays.h"
#include "base/pool.h"
#include "eval/advice/advisor.h"
#include "eval/scores/metrics.h"

/* A held-out sample, judged with its launch and without. */
typedef struct {
    km_lead_record planned, guessed;
    double log_regret;
} trial;

/* A child's answer: what stopped it or "", the saved model or nothing, and its trials. */
#define TRIAL_TYPE "(ddddd)"
#define ANSWER_TYPE "(sva" TRIAL_TYPE ")"

typedef struct {
    GPtrArray *lessons;
    const km_model *model;
    size_t folds;
} course;

km_lesson *km_lesson_new(km_task *task, const char *task_name) {
    km_lesson *lesson = g_new(km_lesson, 1);
    *lesson = (km_lesson){
        .task = task, .task_name = task_name, .trials = g_array_new(false, false, sizeof(trial))};
    return lesson;
}

void km_lesson_free(km_lesson *lesson) {
    km_task_free(lesson->task);
    g_clear_pointer(&lesson->saved, g_variant_unref);
    g_array_unref(lesson->trials);
    g_free(lesson);
}

static size_t judge(const km_task *task, size_t sample, double *scores, km_lead_record *verdict) {
    size_t pick = km_task_pick(task, sample, scores);
    for (size_t c = 0; c < task->choice_count; c++)
        scores[c] = km_cell_is_legal(&km_task_row(task, sample)[c]) ? scores[c] : NAN;
    km_pick_with_lead(scores, task->choice_count, &verdict->lead);
    verdict->right = km_task_is_right(task, sample, pick);
    return pick;
}

/* What `predict` knows of a kernel that it cannot plan. */
static km_model_input without_launch(km_model_input input) {
    input.launch = NULL;
    input.sizes[KM_SIZE_WORK_ITEMS] = NAN;
    if (!isnan(input.sizes[KM_SIZE_PAYLOAD]))
        input.sizes[KM_SIZE_TRANSFER] = input.sizes[KM_SIZE_PAYLOAD];
    return input;
}

static bool try_out(const km_model *model, const void *fitted, const km_training *held,
                    GArray *trials, GError **error) {
    const km_task *task = held->task;
    size_t count = task->sample_count, choices = task->choice_count;
    g_autofree km_model_input *inputs = g_new(km_model_input, 2 * count);
    for (size_t i = 0; i < count; i++) {
        inputs[i] = held->inputs[i];
        inputs[count + i] = without_launch(held->inputs[i]);
    }
    g_autofree double *scores = g_new0(double, (2 * count * choices));
    if (!model->predict(fitted, inputs, 2 * count, scores, error))
        return false;
    for (size_t i = 0; i < count; i++) {
        trial own;
        size_t pick = judge(task, i, scores + i * choices, &own.planned);
        judge(task, i, scores + (count + i) * choices, &own.guessed);
        own.log_regret =
            log(km_task_charge(task, i, pick) / km_task_charge(task, i, task->samples[i].best));
        g_array_append_val(trials, own);
    }
    return true;
}

static GBytes *work(size_t job, void *data) {
    const course *all = data;
    const km_lesson *lesson = all->lessons->pdata[job / (all->folds + 1)];
    size_t part = job % (all->folds + 1);
    g_autoptr(km_training) carved =
        part ? km_training_carve(&lesson->training, part - 1, all->folds) : NULL;
    /* The held-out samples must not choose an epoch. */
    km_training training = carved ? *carved : lesson->training;
    training.validation = NULL;
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) trials = g_array_new(false, false, sizeof(trial));
    void *fitted = carved || !part ? all->model->fit(&training, &error) : NULL;
    GVariant *saved = fitted && !part ? all->model->save(fitted) : g_variant_new("()");
    if (fitted && carved)
        try_out(all->model, fitted, carved->validation, trials, &error);
    g_autofree char *failure = g_utf8_make_valid(error ? error->message : "", -1);
    g_autoptr(GVariant) answer = g_variant_ref_sink(
        g_variant_new("(sv@a" TRIAL_TYPE ")", failure, saved, km_array_save(TRIAL_TYPE, trials)));
    GBytes *bytes = g_variant_get_data_as_bytes(answer);
    g_clear_pointer(&fitted, all->model->release);
    return bytes;
}

static bool collect(size_t job, const km_job_end *end, void *data, GError **error) {
    const course *all = data;
    km_lesson *lesson = all->lessons->pdata[job / (all->folds + 1)];
    const char *failure = end->failure;
    g_autoptr(GVariant) answer = NULL;
    if (end->result) {
        answer = g_variant_ref_sink(
            g_variant_new_from_bytes(G_VARIANT_TYPE(ANSWER_TYPE), end->result, true));
        g_variant_get_child(answer, 0, "&s", &failure);
    }
    if (!answer || *failure)
        return km_fail(error, "the model '%s' failed on the task '%s': %s", all->model->name,
                       lesson->task_name, failure);
    if (job % (all->folds + 1) == 0)
        lesson->saved = g_variant_get_child_value(answer, 1);
    km_array_load(answer, 2, lesson->trials);
    return true;
}

bool km_lessons_learn(GPtrArray *lessons, const km_model *model, size_t folds,
                      const km_progress *progress, GError **error) {
    return km_pool_run(&(km_pool){.jobs = lessons->len * (folds + 1),
                                  .stage = "training",
                                  .progress = progress,
                                  .data = &(course){lessons, model, folds},
                                  .work = work,
                                  .collect = collect},
                       error);
}

static json_t *describe_choices(const km_task *task) {
    json_t *choices = json_array();
    for (size_t c = 0; c < task->choice_count; c++) {
        const km_task_choice *choice = &task->choices[c];
        const km_device *device = choice->device;
        json_t *about = json_pack("{sososs}", "name", km_json_string(task->choice_names[c]),
                                  "device", km_json_string(device ? device->name : ""),
                                  "device_type", device ? km_device_type_names[device->type] : "");
        if (task->device && choice->local[0] > 0)
            json_object_set_new(about, "work_group",
                                json_pack("[III]", (json_int_t)choice->local[0],
                                          (json_int_t)MAX(choice->local[1], 1),
                                          (json_int_t)MAX(choice->local[2], 1)));
        json_array_append_new(choices, about);
    }
    return choices;
}

static void describe_inputs(const km_lesson *lesson, json_t *about) {
    bool has_size[KM_SIZE_COUNT] = {0}, has_launch = false;
    double least = NAN, most = NAN;
    for (size_t i = 0; i < lesson->task->sample_count; i++) {
        const double *sizes = lesson->training.inputs[i].sizes;
        for (size_t s = 0; s < KM_SIZE_COUNT; s++)
            has_size[s] |= !isnan(sizes[s]);
        has_launch |= lesson->training.inputs[i].launch != NULL;
        double bytes = sizes[isnan(sizes[KM_SIZE_PAYLOAD]) ? KM_SIZE_TRANSFER : KM_SIZE_PAYLOAD];
        least = fmin(least, bytes);
        most = fmax(most, bytes);
    }
    json_t *inputs = json_pack("{sb}", "launch", has_launch);
    for (size_t s = 0; s < KM_SIZE_COUNT; s++)
        json_object_set_new(inputs, km_size_names[s], json_boolean(has_size[s]));
    json_object_update_new(about, json_pack("{sososo}", "inputs", inputs, "least_bytes",
                                            km_json_real(least), "most_bytes", km_json_real(most)));
}

static void describe_trials(const GArray *trials, json_t *about) {
    g_autofree km_lead_record *planned = g_new(km_lead_record, trials->len);
    g_autofree km_lead_record *guessed = g_new(km_lead_record, trials->len);
    double right = 0, log_regret = 0, count = trials->len;
    for (guint i = 0; i < trials->len; i++) {
        const trial *own = &g_array_index(trials, trial, i);
        planned[i] = own->planned;
        guessed[i] = own->guessed;
        right += own->planned.right;
        log_regret += own->log_regret;
    }
    km_calibration with = km_calibrate(planned, trials->len);
    km_calibration without = km_calibrate(guessed, trials->len);
    json_object_update_new(about, json_pack("{sosososo}", "accuracy", km_json_real(right / count),
                                            "regret", km_json_real(expm1(log_regret / count)),
                                            "calibration", km_calibration_to_json(&with),
                                            "calibration_without_launch",
                                            km_calibration_to_json(&without)));
}

json_t *km_lesson_describe(const km_lesson *lesson) {
    const km_task *task = lesson->task;
    json_t *about = json_pack("{sssosIso}", "task", lesson->task_name, "device",
                              km_json_string(task->device ? task->device : ""), "samples",
                              (json_int_t)task->sample_count, "choices", describe_choices(task));
    describe_inputs(lesson, about);
    describe_trials(lesson->trials, about);
    return about;
}
