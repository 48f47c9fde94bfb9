#include "eval/outside/fold_files.h"

#include "base/compare.h"
#include "eval/board/predictions.h"
#include "eval/nn/transe.h"
#include "eval/outside/arrays.h"
#include "eval/scores/metrics.h"
#include "eval/scores/record.h"
#include "formats/files.h"
#include "formats/text/csv.h"
#include "formats/text/json_file.h"

#include <string.h>

typedef enum { TRAIN, VALID, TEST, PART_COUNT } part;
static const char *const part_files[] = {"train.csv", "valid.csv", "test.csv"};

typedef struct {
    km_id id;
    const km_model_input *input;
    const km_task *task; /* NULL for a test row */
    size_t sample, code;
} row;

enum { SIZES = -1 };

typedef struct {
    char *name;
    int slot; /* in an input's `code`, or SIZES */
    size_t index;
} column;

typedef struct {
    const km_fold_contents *fold;
    GArray *rows[PART_COUNT], *columns;
    GPtrArray *codes; /* an input for each distinct code; the training rows' come first */
    size_t training_codes;
    GHashTable *programs; /* new numbers, which say nothing of the programs that are left out */
    GHashTable *embedded; /* the vectors of rows that need a vocabulary to become one */
    part writing;
} layout;

static void clear_column(void *item) {
    g_free(((column *)item)->name);
}

static void clear_layout(layout *plan) {
    for (part p = TRAIN; p < PART_COUNT; p++)
        g_array_unref(plan->rows[p]);
    g_array_unref(plan->columns);
    g_ptr_array_unref(plan->codes);
    g_hash_table_unref(plan->programs);
    g_hash_table_unref(plan->embedded);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(layout, clear_layout)

static void add_sample(GArray *rows, const km_training *training, size_t sample) {
    row added = {training->task->samples[sample].case_id, &training->inputs[sample], training->task,
                 sample, 0};
    g_array_append_val(rows, added);
}

/* Relatives of the validation rows join them, so that the two files hold every training row. */
static void deal_rows(layout *plan) {
    const km_fold_contents *fold = plan->fold;
    const km_training *whole = fold->training, *given = whole->validation;
    g_autoptr(km_training) carved = NULL;
    /* The first parts get the largest programs, so a later one is closer to a tenth. */
    for (size_t held = KM_FOLDS; !given && !carved && held-- > 0;)
        carved = km_training_carve(whole, held, KM_FOLDS);
    const km_task *kept = carved ? carved->task : whole->task;
    for (size_t i = 0, next = 0; i < whole->task->sample_count; i++) {
        bool trains = next < kept->sample_count &&
                      km_id_same(kept->samples[next].case_id, whole->task->samples[i].case_id);
        add_sample(plan->rows[trains ? TRAIN : VALID], whole, i);
        next += trains;
    }
    for (size_t i = 0; given && i < given->task->sample_count; i++)
        add_sample(plan->rows[VALID], given, i);
    for (size_t i = 0; i < fold->test_count; i++)
        g_array_append_vals(plan->rows[TEST],
                            &(row){.id = fold->test_ids[i], .input = &fold->tests[i]}, 1);
    /* Ids are hashes, so this undoes the dataset's order, in which neighbours share labels. */
    for (part p = TRAIN; p < PART_COUNT; p++)
        g_array_sort(plan->rows[p], km_compare_ids);
}

static size_t number_of(GHashTable *numbers, const void *key) {
    if (!g_hash_table_contains(numbers, key))
        g_hash_table_insert(numbers, (void *)key, GSIZE_TO_POINTER(g_hash_table_size(numbers)));
    return GPOINTER_TO_SIZE(g_hash_table_lookup(numbers, key));
}

static void number_codes(layout *plan) {
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    for (part p = TRAIN; p < PART_COUNT; p++) {
        for (guint i = 0; i < plan->rows[p]->len; i++) {
            row *own = &g_array_index(plan->rows[p], row, i);
            const km_representation *first = NULL;
            for (size_t slot = 0; !first && plan->fold->names[slot]; slot++)
                first = own->input->code[slot];
            own->code = number_of(numbers, first);
            if (own->code == plan->codes->len)
                g_ptr_array_add(plan->codes, (void *)own->input);
        }
        plan->training_codes = p == TRAIN ? plan->codes->len : plan->training_codes;
    }
}

static double value_of(const layout *plan, const km_model_input *input, const column *wanted) {
    if (wanted->slot == SIZES)
        return input->sizes[wanted->index];
    const km_representation *code = input->code[wanted->slot];
    const double *vector = g_hash_table_lookup(plan->embedded, code);
    if (vector)
        return vector[wanted->index];
    return code && wanted->index < code->values.count ? code->values.values[wanted->index] : NAN;
}

/* A column that no training row has would teach nothing, and many learners refuse it. */
static void add_column(layout *plan, column added) {
    for (guint i = 0; i < plan->rows[TRAIN]->len; i++) {
        if (!isnan(value_of(plan, g_array_index(plan->rows[TRAIN], row, i).input, &added))) {
            g_array_append_val(plan->columns, added);
            return;
        }
    }
    clear_column(&added);
}

static const km_representation *first_of(const layout *plan, int slot) {
    for (guint i = 0; i < plan->codes->len; i++)
        if (((const km_model_input *)plan->codes->pdata[i])->code[slot])
            return ((const km_model_input *)plan->codes->pdata[i])->code[slot];
    return NULL;
}

static void add_vector(layout *plan, int slot, const char *words, size_t count) {
    const char *name = plan->fold->names[slot];
    g_auto(GStrv) labels = g_strsplit(words ? words : "", " ", -1);
    bool labelled = g_strv_length(labels) == count;
    for (size_t i = 0; i < count; i++)
        add_column(plan, (column){labelled ? g_strdup_printf("%s.%s", name, labels[i])
                                           : g_strdup_printf("%s.%zu", name, i),
                                  slot, i});
}

static void add_embedded(layout *plan, int slot, const km_representation *const *rows) {
    km_transe_settings settings = km_transe_published;
    settings.seed = plan->fold->training->seed;
    g_autoptr(km_embedding) entities = km_transe_fit(rows, plan->training_codes, settings);
    for (guint i = 0; i < plan->codes->len; i++)
        if (rows[i])
            g_hash_table_insert(plan->embedded, (void *)rows[i],
                                km_embedding_apply(entities, rows[i]));
    add_vector(plan, slot, NULL, km_embedding_dimensions(entities));
}

static bool add_input(layout *plan, int slot, const char *folder, json_t *vocabularies,
                      GError **error) {
    const char *name = plan->fold->names[slot];
    const km_representation *example = first_of(plan, slot);
    if (!example)
        return km_fail(error, "the input '%s' could not be made for any kernel", name);
    bool needs_embedding = g_str_has_prefix(example->name, "ir2vec");
    if (example->values.count && !needs_embedding) {
        add_vector(plan, slot, example->labels, example->values.count);
        return true;
    }
    g_autofree const km_representation **rows = g_new(const km_representation *, plan->codes->len);
    for (guint i = 0; i < plan->codes->len; i++)
        rows[i] = ((const km_model_input *)plan->codes->pdata[i])->code[slot];
    if (needs_embedding) {
        add_embedded(plan, slot, rows);
        return true;
    }
    g_autofree char *stem = g_build_filename(folder, name, NULL);
    json_t *words = km_arrays_write(rows, plan->codes->len, plan->training_codes, stem, error);
    return words && json_object_set_new(vocabularies, name, words) == 0;
}

static void write_numbered(km_csv *csv, const char *stem, size_t count) {
    for (size_t c = 0; c < count; c++) {
        g_autofree char *heading = g_strdup_printf("%s_%zu", stem, c);
        km_csv_text(csv, heading);
    }
}

static void write_headings(const layout *plan, km_csv *csv) {
    km_csv_text(csv, "id");
    km_csv_text(csv, "code");
    for (guint c = 0; c < plan->columns->len; c++)
        km_csv_text(csv, g_array_index(plan->columns, column, c).name);
    bool nodes = km_task_labels_nodes(plan->fold->training->task);
    if (nodes)
        km_csv_text(csv, "root");
    if (plan->writing != TEST)
        km_csv_text(csv, "program");
    if (plan->writing != TEST && nodes) {
        km_csv_text(csv, "steps");
        km_csv_text(csv, "nodes");
    } else if (plan->writing != TEST) {
        km_csv_text(csv, "best");
        write_numbered(csv, "cost", plan->fold->training->task->choice_count);
        write_numbered(csv, "right", plan->fold->training->task->choice_count);
    }
    km_csv_end_row(csv);
}

static void write_answers(const layout *plan, const row *own, km_csv *csv) {
    const km_sample *sample = &own->task->samples[own->sample];
    km_csv_int(csv, (int64_t)number_of(plan->programs, GSIZE_TO_POINTER(sample->groups.program)));
    if (sample->example) {
        g_autofree char *list =
            km_list_nodes(sample->example->positive, sample->example->node_count);
        km_csv_int(csv, (int64_t)sample->example->steps);
        km_csv_text(csv, list);
        return;
    }
    km_csv_int(csv, (int64_t)sample->best);
    for (size_t c = 0; c < own->task->choice_count; c++)
        km_csv_real(csv, km_task_charge(own->task, own->sample, c));
    for (size_t c = 0; c < own->task->choice_count; c++)
        km_csv_int(csv, km_task_is_right(own->task, own->sample, c));
}

static bool write_part(FILE *stream, void *data, G_GNUC_UNUSED GError **error) {
    const layout *plan = data;
    km_csv csv = {.stream = stream};
    write_headings(plan, &csv);
    for (guint i = 0; i < plan->rows[plan->writing]->len; i++) {
        const row *own = &g_array_index(plan->rows[plan->writing], row, i);
        km_csv_text(&csv, km_name_case(own->id).text);
        km_csv_int(&csv, (int64_t)own->code);
        for (guint c = 0; c < plan->columns->len; c++)
            km_csv_real(&csv, value_of(plan, own->input, &g_array_index(plan->columns, column, c)));
        if (own->input->node_count)
            km_csv_int(&csv, (int64_t)own->input->root);
        if (own->task)
            write_answers(plan, own, &csv);
        km_csv_end_row(&csv);
    }
    return true;
}

static bool write_description(const layout *plan, json_t *vocabularies, const char *folder,
                              GError **error) {
    json_t *choices = km_choice_names(plan->fold->training->task), *inputs = json_array();
    for (guint c = 0; c < plan->columns->len; c++)
        json_array_append_new(inputs, km_json_string(g_array_index(plan->columns, column, c).name));
    g_autoptr(json_t) description =
        json_pack("{sI so so sO}", "seed", (json_int_t)plan->fold->training->seed, "choices",
                  choices, "inputs", inputs, "vocabulary", vocabularies);
    g_autofree char *path = g_build_filename(folder, "fold.json", NULL);
    return km_json_write_file(path, description, error);
}

bool km_fold_files_write(const km_fold_contents *fold, const char *folder, GError **error) {
    g_auto(layout) plan = {.fold = fold,
                           .columns = g_array_new(false, false, sizeof(column)),
                           .codes = g_ptr_array_new(),
                           .programs = g_hash_table_new(NULL, NULL),
                           .embedded = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    g_array_set_clear_func(plan.columns, clear_column);
    for (part p = TRAIN; p < PART_COUNT; p++)
        plan.rows[p] = g_array_new(false, false, sizeof(row));
    deal_rows(&plan);
    number_codes(&plan);
    for (size_t size = 0; size < KM_SIZE_COUNT; size++)
        add_column(&plan, (column){g_strdup(km_size_names[size]), SIZES, size});
    g_autoptr(json_t) vocabularies = json_object();
    for (int slot = 0; fold->names[slot]; slot++)
        if (!add_input(&plan, slot, folder, vocabularies, error))
            return false;
    for (plan.writing = TRAIN; plan.writing < PART_COUNT; plan.writing++) {
        g_autofree char *path = g_build_filename(folder, part_files[plan.writing], NULL);
        if (!km_file_write(path, write_part, &plan, error))
            return false;
    }
    return write_description(&plan, vocabularies, folder, error);
}
