#include "eval/validate.h"

#include "base/pool.h"

#include <string.h>

/* A child's answer is one of these bytes, then the picks or an error's text. */
enum { ANSWER_PICKS, ANSWER_ERROR };

typedef struct {
    const km_validation *validation;
    size_t *picks;
} validation_run;

static km_model_input *inputs_of(const km_validation *validation, const GArray *samples) {
    km_model_input *inputs = g_new(km_model_input, samples->len);
    for (guint i = 0; i < samples->len; i++) {
        size_t sample = g_array_index(samples, size_t, i);
        memcpy(inputs[i].sizes, validation->task->samples[sample].sizes, sizeof inputs[i].sizes);
        inputs[i].code = validation->code ? validation->code[sample] : NULL;
    }
    return inputs;
}

static km_task *subset(const km_task *whole, const GArray *samples) {
    km_task *part = g_new(km_task, 1);
    *part = (km_task){
        .sample_count = samples->len,
        .choice_count = whole->choice_count,
        .samples = g_new(km_sample, samples->len),
        .cells = g_malloc_n(samples->len, whole->choice_count * sizeof(km_cell)),
        .choice_names = g_strdupv(whole->choice_names),
    };
    for (guint i = 0; i < samples->len; i++) {
        size_t sample = g_array_index(samples, size_t, i);
        part->samples[i] = whole->samples[sample];
        memcpy(part->cells + i * whole->choice_count, km_task_row(whole, sample),
               whole->choice_count * sizeof(km_cell));
    }
    return part;
}

static void *fit_fold(const km_validation *validation, size_t fold, GError **error) {
    g_autoptr(GArray) samples = km_split_training(validation->split, validation->task, fold);
    g_autoptr(km_task) task = subset(validation->task, samples);
    g_autofree km_model_input *inputs = inputs_of(validation, samples);
    return validation->model->fit(&(km_training){task, inputs, validation->seed}, error);
}

static bool test_fold(const km_validation *validation, size_t fold, GByteArray *answer,
                      GError **error) {
    const km_task *task = validation->task;
    void *fitted = fit_fold(validation, fold, error);
    if (!fitted)
        return false;
    g_autoptr(GArray) samples = km_split_test(validation->split, task, fold);
    g_autofree km_model_input *inputs = inputs_of(validation, samples);
    g_autofree double *scores = g_malloc0_n(samples->len, task->choice_count * sizeof *scores);
    bool ok = validation->model->predict(fitted, inputs, samples->len, scores, error);
    validation->model->release(fitted);
    for (guint i = 0; ok && i < samples->len; i++) {
        size_t pick =
            km_task_pick(task, g_array_index(samples, size_t, i), scores + i * task->choice_count);
        g_byte_array_append(answer, (const guint8 *)&pick, sizeof pick);
    }
    return ok;
}

static GBytes *work(size_t fold, void *data) {
    /* The folds already fill the processors; this reaches the libraries that models load. */
    g_setenv("OMP_NUM_THREADS", "1", true);
    GByteArray *answer = g_byte_array_append(g_byte_array_new(), &(guint8){ANSWER_PICKS}, 1);
    g_autoptr(GError) error = NULL;
    if (!test_fold(((validation_run *)data)->validation, fold, answer, &error)) {
        answer->data[0] = ANSWER_ERROR;
        g_byte_array_append(answer, (const guint8 *)error->message,
                            (guint)strlen(error->message) + 1);
    }
    return g_byte_array_free_to_bytes(answer);
}

static bool collect(size_t fold, const km_job_end *end, void *data, GError **error) {
    validation_run *run = data;
    const km_validation *validation = run->validation;
    const char *answer = end->result ? g_bytes_get_data(end->result, NULL) : NULL;
    if (!answer || *answer == ANSWER_ERROR)
        return km_fail(error, "the model '%s' failed on fold %zu: %s", validation->model->name,
                       fold, answer ? answer + 1 : end->failure);
    g_autoptr(GArray) samples = km_split_test(validation->split, validation->task, fold);
    for (guint i = 0; i < samples->len; i++)
        memcpy(&run->picks[g_array_index(samples, size_t, i)], answer + 1 + i * sizeof(size_t),
               sizeof(size_t));
    return true;
}

size_t *km_validate(const km_validation *validation, GError **error) {
    g_autofree size_t *picks = g_new0(size_t, validation->task->sample_count);
    validation_run run = {validation, picks};
    km_pool pool = {
        .jobs = validation->split->fold_count,
        .stage = validation->model->name,
        .progress = validation->progress,
        .data = &run,
        .work = work,
        .collect = collect,
    };
    return km_pool_run(&pool, error) ? g_steal_pointer(&picks) : NULL;
}
