#include "api/inputs.h"

#include "api/represent.h"

#include <string.h>

struct km_input_reader {
    km_dataset *dataset;
    km_writer *cache;
    const km_progress *progress;
    km_batch *rows;       /* representations, and choices once a variant is asked for */
    GHashTable *launches; /* by case; NULL until one is asked for */
    GPtrArray *blocks;    /* the memory of the inputs given out */
};

km_input_reader *km_input_reader_new(km_dataset *dataset, km_writer *cache,
                                     const km_progress *progress) {
    km_input_reader *reader = g_new(km_input_reader, 1);
    *reader = (km_input_reader){dataset,        cache, progress,
                                km_batch_new(), NULL,  g_ptr_array_new_with_free_func(g_free)};
    return reader;
}

void km_input_reader_free(km_input_reader *reader) {
    km_batch_free(reader->rows);
    g_clear_pointer(&reader->launches, g_hash_table_unref);
    g_ptr_array_unref(reader->blocks);
    g_free(reader);
}

static void *allocate(km_input_reader *reader, size_t count, size_t size) {
    void *block = g_malloc0_n(count, size);
    g_ptr_array_add(reader->blocks, block);
    return block;
}

static size_t representation_count(const km_model_plan *plan) {
    size_t count = 0;
    while (count < KM_MOST_REPRESENTATIONS && plan->representations[count])
        count++;
    return count;
}

/* Those that are not held yet are made together, so that each build is compiled once. */
static bool represent(km_input_reader *reader, const km_model_plan *plan, const km_id *builds,
                      size_t count, GError **error) {
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t r = 0; r < representation_count(plan); r++) {
        size_t held = 0;
        while (held < count && km_represented(reader->rows, plan->representations[r], builds[held]))
            held++;
        if (held < count)
            g_string_append_printf(names, "%s%s", names->len ? "," : "", plan->representations[r]);
    }
    km_represent_request request = {names->str, builds, count, reader->cache, reader->progress};
    return !names->len || km_represent(reader->dataset, &request, reader->rows, error);
}

/* An input for each build, with nothing but its code. */
static km_model_input *read_code(km_input_reader *reader, const km_model_plan *plan,
                                 const km_id *builds, size_t count, GError **error) {
    if (!represent(reader, plan, builds, count, error))
        return NULL;
    km_model_input *inputs = allocate(reader, count, sizeof *inputs);
    for (size_t i = 0; i < count; i++)
        for (size_t s = 0; s < KM_SIZE_COUNT; s++)
            inputs[i].sizes[s] = NAN;
    for (size_t r = 0; r < representation_count(plan); r++) {
        const char *name = plan->representations[r];
        for (size_t i = 0; i < count; i++) {
            const km_representation *row = km_represented(reader->rows, name, builds[i]);
            inputs[i].code[r] = row && (row->values.count || row->data.size) ? row : NULL;
        }
    }
    return inputs;
}

static bool read_variants(km_input_reader *reader, const km_task *task, const km_model_plan *plan,
                          km_model_input *inputs, GError **error) {
    if (!km_dataset_load(reader->dataset, &km_choices, "build", reader->rows, error))
        return false;
    size_t cell_count = task->sample_count * task->choice_count, legal = 0;
    g_autofree km_id *builds = g_new(km_id, cell_count);
    for (size_t i = 0; i < cell_count; i++) {
        const km_choice *choice = km_batch_find(reader->rows, &km_choices, task->cells[i].choice);
        if (km_cell_is_legal(&task->cells[i]))
            builds[legal++] = choice && !km_id_is_none(choice->build)
                                  ? choice->build
                                  : task->samples[i / task->choice_count].build;
    }
    const km_model_input *next = read_code(reader, plan, builds, legal, error);
    const km_model_input **variants = allocate(reader, cell_count, sizeof(void *));
    for (size_t i = 0; next && i < cell_count; i++)
        variants[i] = km_cell_is_legal(&task->cells[i]) ? next++ : NULL;
    for (size_t i = 0; i < task->sample_count; i++)
        inputs[i].variants = variants + i * task->choice_count;
    return next;
}

/* A launch that this version cannot read is one that the model does without. */
static bool take_launch(const void *row, void *launches, G_GNUC_UNUSED GError **error) {
    const km_case *stored = row;
    km_launch *launch = *stored->launch ? km_launch_parse(stored->launch, NULL) : NULL;
    if (launch)
        g_hash_table_insert(launches, g_memdup2(&stored->id, sizeof stored->id), launch);
    return true;
}

static bool read_launches(km_input_reader *reader, const km_task *task, km_model_input *inputs,
                          GError **error) {
    if (!reader->launches) {
        reader->launches =
            g_hash_table_new_full(km_id_hash, km_id_equal, g_free, (GDestroyNotify)km_launch_free);
        if (!km_dataset_scan(reader->dataset, &km_cases, "id launch", take_launch, reader->launches,
                             error))
            return false;
    }
    for (size_t i = 0; i < task->sample_count; i++)
        inputs[i].launch = g_hash_table_lookup(reader->launches, &task->samples[i].case_id);
    return true;
}

static km_model_input *read_examples(km_input_reader *reader, const km_task *task) {
    km_model_input *inputs = allocate(reader, task->sample_count, sizeof *inputs);
    for (size_t i = 0; i < task->sample_count; i++) {
        const km_example *example = task->samples[i].example;
        inputs[i] = (km_model_input){
            .code = {example->graph}, .node_count = example->node_count, .root = example->root};
        memcpy(inputs[i].sizes, task->samples[i].sizes, sizeof inputs[i].sizes);
    }
    return inputs;
}

static bool check_subject(const km_task *task, const km_model *model, GError **error) {
    if (!model || model->subject == KM_ABOUT_EITHER)
        return true;
    if (km_task_labels_nodes(task))
        return model->subject == KM_ABOUT_NODES ||
               km_fail_usage(error,
                             "the model '%s' labels no nodes; for this task there are %s and %s",
                             model->name, km_node_models[0]->name, km_node_blind_model.name);
    return model->subject == KM_ABOUT_CASES ||
           km_fail_usage(error, "the model '%s' labels nodes, and goes with --task dataflow",
                         model->name);
}

const km_model_input *km_inputs_read(km_input_reader *reader, const km_task *task,
                                     const km_candidate *candidate, GError **error) {
    if (!check_subject(task, candidate->model, error))
        return NULL;
    if (km_task_labels_nodes(task))
        return read_examples(reader, task);
    const km_model_plan *plan = &candidate->plan;
    g_autofree km_id *builds = g_new(km_id, task->sample_count);
    for (size_t i = 0; i < task->sample_count; i++)
        builds[i] = task->samples[i].build;
    km_model_input *inputs = read_code(reader, plan, builds, task->sample_count, error);
    if (!inputs || (plan->reads_variants && !read_variants(reader, task, plan, inputs, error)))
        return NULL;
    if (candidate->config.without_sizes)
        return inputs;
    for (size_t i = 0; i < task->sample_count; i++)
        memcpy(inputs[i].sizes, task->samples[i].sizes, sizeof inputs[i].sizes);
    return !plan->reads_launch || read_launches(reader, task, inputs, error) ? inputs : NULL;
}

bool km_input_lacks_code(const km_model_input *input, const km_candidate *candidate) {
    for (size_t r = 0; r < representation_count(&candidate->plan); r++)
        if (!input->code[r])
            return true;
    return false;
}
