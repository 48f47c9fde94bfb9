#include "eval/fold_key.h"

#include <string.h>

struct km_fold_hasher {
    GHashTable *code; /* a representation's km_id */
    const km_validation *validation;
    km_id setup;
    km_id *questions, *answers; /* for each sample: what testing sees, and what training adds */
};

#define APPEND(bytes, value) g_byte_array_append(bytes, (const guint8 *)&(value), sizeof(value))

static km_id hash_and_empty(GByteArray *bytes) {
    km_id hash = km_id_of_bytes(bytes->data, bytes->len);
    g_byte_array_set_size(bytes, 0);
    return hash;
}

static void append_text(GByteArray *bytes, const char *text) {
    size_t size = text ? strlen(text) + 1 : 0;
    APPEND(bytes, size);
    g_byte_array_append(bytes, (const guint8 *)text, (guint)size);
}

/* NaNs differ in their bits from one processor to another. */
static void append_reals(GByteArray *bytes, const double *values, size_t count) {
    for (size_t i = 0; i < count; i++) {
        double value = isnan(values[i]) ? -DBL_MAX : values[i];
        APPEND(bytes, value);
    }
}

static km_id hash_row(const km_table *table, const void *row) {
    km_id hash = {0};
    for (size_t c = 0; row && c < table->column_count; c++) {
        km_bytes cell = km_cell_get(&table->columns[c], row);
        km_id both[] = {hash, km_id_of_bytes(cell.data, cell.size)};
        hash = km_id_of_bytes(both, sizeof both);
    }
    return hash;
}

static void append_code(km_fold_hasher *hasher, GByteArray *bytes, const km_model_input *input) {
    const km_model_plan *plan = &hasher->validation->candidate->plan;
    for (size_t r = 0; r < KM_MOST_REPRESENTATIONS && plan->representations[r]; r++) {
        const km_representation *row = input ? input->code[r] : NULL;
        km_id *hash = g_hash_table_lookup(hasher->code, row);
        if (!hash) {
            hash = g_new(km_id, 1);
            *hash = hash_row(&km_representations, row);
            g_hash_table_insert(hasher->code, (void *)row, hash);
        }
        APPEND(bytes, *hash);
    }
}

static void append_question(km_fold_hasher *hasher, GByteArray *bytes, size_t sample) {
    const km_task *task = hasher->validation->task;
    const km_model_input *input = &hasher->validation->inputs[sample];
    g_autofree char *launch = input->launch ? km_launch_to_text(input->launch) : NULL;
    append_reals(bytes, input->sizes, KM_SIZE_COUNT);
    append_text(bytes, launch);
    append_code(hasher, bytes, input);
    if (km_task_labels_nodes(task))
        APPEND(bytes, input->root);
    for (size_t c = 0; c < task->choice_count; c++) {
        bool legal = km_cell_is_legal(&km_task_row(task, sample)[c]);
        APPEND(bytes, legal);
        if (input->variants)
            append_code(hasher, bytes, input->variants[c]);
    }
}

static void append_answer(GByteArray *bytes, const km_task *task, size_t sample) {
    const km_sample *own = &task->samples[sample];
    APPEND(bytes, own->case_id);
    APPEND(bytes, own->build);
    APPEND(bytes, own->best);
    if (own->example) {
        APPEND(bytes, own->example->steps);
        g_byte_array_append(bytes, (const guint8 *)own->example->positive,
                            (guint)own->example->node_count);
    }
    for (size_t c = 0; c < task->choice_count; c++) {
        km_cost cost = km_task_row(task, sample)[c].cost;
        append_reals(bytes, (double[]){cost.value, cost.low, cost.high}, 3);
    }
}

static void append_setup(GByteArray *bytes, const km_validation *validation) {
    const km_task *task = validation->task;
    APPEND(bytes, validation->candidate->key);
    APPEND(bytes, validation->seed);
    if (km_task_labels_nodes(task))
        APPEND(bytes, task->most_steps);
    for (size_t c = 0; task->choice_names && c < task->choice_count; c++)
        append_text(bytes, task->choice_names[c]);
    for (size_t c = 0; task->choices && c < task->choice_count; c++) {
        const km_task_choice *choice = &task->choices[c];
        km_id device = choice->device ? choice->device->id : (km_id){0};
        APPEND(bytes, device);
        APPEND(bytes, choice->local);
        APPEND(bytes, choice->work_group);
        APPEND(bytes, choice->threads);
        append_text(bytes, choice->settings);
        append_text(bytes, choice->variant);
    }
}

km_fold_hasher *km_fold_hasher_new(void) {
    km_fold_hasher *hasher = g_new0(km_fold_hasher, 1);
    hasher->code = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return hasher;
}

void km_fold_hasher_free(km_fold_hasher *hasher) {
    g_hash_table_unref(hasher->code);
    g_free(hasher->questions);
    g_free(hasher->answers);
    g_free(hasher);
}

void km_fold_hasher_start(km_fold_hasher *hasher, const km_validation *validation) {
    const km_task *task = validation->task;
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    hasher->validation = validation;
    append_setup(bytes, validation);
    hasher->setup = hash_and_empty(bytes);
    hasher->questions = g_renew(km_id, hasher->questions, task->sample_count);
    hasher->answers = g_renew(km_id, hasher->answers, task->sample_count);
    for (size_t i = 0; i < task->sample_count; i++) {
        append_question(hasher, bytes, i);
        hasher->questions[i] = hash_and_empty(bytes);
        APPEND(bytes, hasher->questions[i]);
        append_answer(bytes, task, i);
        hasher->answers[i] = hash_and_empty(bytes);
    }
}

/* Groups count by which samples they join, since their numbers shift as a dataset grows. */
static void append_samples(const km_fold_hasher *hasher, GByteArray *bytes, const GArray *samples) {
    enum { FAMILIES, PROGRAMS, SUITES, KINDS };
    size_t count = samples->len;
    g_autofree size_t *numbers = g_new(size_t, KINDS *count + 1);
    APPEND(bytes, count);
    for (size_t i = 0; i < count; i++) {
        size_t sample = g_array_index(samples, size_t, i);
        const km_groups *groups = &hasher->validation->task->samples[sample].groups;
        APPEND(bytes, hasher->answers[sample]);
        numbers[FAMILIES * count + i] = groups->family;
        numbers[PROGRAMS * count + i] = groups->program;
        numbers[SUITES * count + i] = groups->suites[0];
    }
    for (size_t kind = 0; kind < KINDS; kind++)
        km_groups_renumber(numbers + kind * count, count);
    g_byte_array_append(bytes, (const guint8 *)numbers, (guint)(KINDS * count * sizeof *numbers));
}

km_id km_fold_training_key(const km_fold_hasher *hasher, size_t fold) {
    const km_validation *run = hasher->validation;
    g_autoptr(GArray) training = km_split_training(run->split, run->task, fold);
    g_autoptr(GArray) held = km_split_validation(run->split, run->task, fold);
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    APPEND(bytes, hasher->setup);
    append_samples(hasher, bytes, training);
    append_samples(hasher, bytes, held);
    return hash_and_empty(bytes);
}

km_id km_fold_key(const km_fold_hasher *hasher, km_id training_key, const GArray *test) {
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    APPEND(bytes, training_key);
    for (guint i = 0; i < test->len; i++)
        APPEND(bytes, hasher->questions[g_array_index(test, size_t, i)]);
    return hash_and_empty(bytes);
}
