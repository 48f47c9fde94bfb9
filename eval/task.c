#include "eval/task.h"

#include <string.h>

const char *const km_size_names[KM_SIZE_COUNT] = {
    [KM_SIZE_TRANSFER] = "transfer_bytes",
    [KM_SIZE_WORK_GROUP] = "work_group",
    [KM_SIZE_PAYLOAD] = "payload_bytes",
    [KM_SIZE_WORK_ITEMS] = "work_items",
};

km_task *km_task_subset(const km_task *whole, const size_t *samples, size_t count) {
    size_t row_bytes = whole->choice_count * sizeof(km_cell);
    km_task *part = g_memdup2(whole, sizeof *whole);
    part->sample_count = count;
    part->samples = g_new(km_sample, count);
    part->cells = g_malloc_n(count, row_bytes);
    part->choice_names = g_strdupv(whole->choice_names);
    part->choices = g_memdup2(whole->choices, whole->choice_count * sizeof *whole->choices);
    for (size_t i = 0; i < count; i++) {
        part->samples[i] = whole->samples[samples[i]];
        memcpy(part->cells + i * whole->choice_count, km_task_row(whole, samples[i]), row_bytes);
    }
    if (km_task_labels_nodes(whole)) {
        part->starts = g_new0(size_t, count + 1);
        for (size_t i = 0; i < count; i++)
            part->starts[i + 1] = part->starts[i] + part->samples[i].example->node_count;
    }
    return part;
}

void km_task_free(km_task *task) {
    g_free(task->choices);
    g_free(task->samples);
    g_free(task->cells);
    g_free(task->starts);
    g_strfreev(task->choice_names);
    g_free(task);
}

bool km_task_is_right(const km_task *task, size_t sample, size_t choice) {
    const km_cell *row = km_task_row(task, sample);
    return km_cell_is_legal(&row[choice]) &&
           !km_cost_beats(row[task->samples[sample].best].cost, row[choice].cost);
}

bool km_task_is_tied(const km_task *task, size_t sample) {
    size_t right = 0;
    for (size_t choice = 0; choice < task->choice_count; choice++)
        right += km_task_is_right(task, sample, choice);
    return right > 1;
}

size_t km_task_pick(const km_task *task, size_t sample, const double *scores) {
    const km_cell *row = km_task_row(task, sample);
    size_t picked = SIZE_MAX;
    for (size_t choice = 0; choice < task->choice_count; choice++)
        if (km_cell_is_legal(&row[choice]) &&
            (picked == SIZE_MAX || scores[choice] > scores[picked]))
            picked = choice;
    return picked;
}

size_t *km_task_labels(const km_task *task) {
    size_t *labels = g_new(size_t, km_task_pick_count(task)), *next = labels;
    for (const km_sample *own = task->samples; own < task->samples + task->sample_count; own++) {
        if (!own->example)
            *next++ = own->best;
        for (size_t node = 0; own->example && node < own->example->node_count; node++)
            *next++ = own->example->positive[node];
    }
    return labels;
}
