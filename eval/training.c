/* Parts of a model's training samples. */
#include "eval/model.h"
#include "eval/splits/split.h"

#include <string.h>

km_training *km_training_subset(const km_training *whole, const size_t *samples, size_t count) {
    km_task *task = km_task_subset(whole->task, samples, count);
    km_model_input *inputs = g_new(km_model_input, count);
    for (size_t i = 0; i < count; i++) {
        inputs[i] = whole->inputs[samples[i]];
        /* Sizes that the inputs withhold must not be found in the task. */
        memcpy(task->samples[i].sizes, inputs[i].sizes, sizeof inputs[i].sizes);
    }
    km_training *part = g_new(km_training, 1);
    *part = (km_training){task, inputs, whole->seed, whole->config, NULL};
    return part;
}

km_training *km_training_carve(const km_training *whole, size_t part, size_t parts) {
    const km_task *task = whole->task;
    g_autofree size_t *folds = g_new(size_t, task->sample_count);
    for (size_t i = 0; i < task->sample_count; i++)
        folds[i] = task->samples[i].groups.program;
    if (km_groups_renumber(folds, task->sample_count) < 2)
        for (size_t i = 0; i < task->sample_count; i++)
            folds[i] = task->samples[i].groups.family;
    km_deal_groups(folds, task->sample_count, parts, whole->seed);

    static const km_split_method method = {.name = "inner", .apart = KM_APART_FAMILY};
    km_split split = {.method = &method, .fold_count = parts, .folds = folds};
    g_autoptr(GArray) held = km_split_test(&split, task, part);
    g_autoptr(GArray) rest = km_split_training(&split, task, part);
    if (!held->len || !rest->len)
        return NULL;
    km_training *carved = km_training_subset(whole, (void *)rest->data, rest->len);
    carved->validation = km_training_subset(whole, (void *)held->data, held->len);
    return carved;
}

void km_training_free(km_training *training) {
    while (training) {
        km_training *validation = (km_training *)training->validation;
        km_task_free((km_task *)training->task);
        g_free((void *)training->inputs);
        g_free(training);
        training = validation;
    }
}
