/* Entries that are made elsewhere: the files that go out, and the predictions that come back. */
#include "api/board/entries.h"

#include "api/board/replay.h"
#include "api/inputs.h"
#include "eval/board/predictions.h"
#include "eval/outside/fold_files.h"
#include "formats/files.h"
#include "formats/text/csv.h"
#include "formats/text/json_file.h"

#include <string.h>

/* What only the harness may say of an entry. */
static const char *const harness_keys[] = {"confinement", "code_hash", "model_version", "seeds"};

static bool read_seeds(const json_t *manifest, GArray *seeds, GError **error) {
    const json_t *list = json_object_get(manifest, "seeds");
    /* R writes a list of one as a bare number. */
    size_t count = json_is_number(list) ? 1 : json_array_size(list);
    bool valid = count > 0 && count <= KM_MOST_RUNS;
    for (size_t i = 0; valid && i < count; i++) {
        const json_t *item = json_is_number(list) ? list : json_array_get(list, i);
        uint32_t seed = (uint32_t)json_integer_value(item);
        valid = json_is_integer(item) && json_integer_value(item) == seed;
        for (guint earlier = 0; earlier < seeds->len; earlier++)
            valid &= g_array_index(seeds, uint32_t, earlier) != seed;
        g_array_append_val(seeds, seed);
    }
    return valid ||
           km_fail(error, "the manifest's 'seeds' must list 1 to %d different whole numbers from 0",
                   KM_MOST_RUNS);
}

static bool check_hash(const json_t *manifest, const km_benchmark *benchmark, const char *key,
                       GError **error) {
    const char *stated = km_json_get_text(manifest, key);
    const char *needed = km_json_get_text(benchmark->definition, key);
    return g_ascii_strcasecmp(stated, needed) == 0 ||
           km_fail(error, "wrong %s: the manifest has '%s', and the benchmark %s has '%s'", key,
                   stated, benchmark->title, needed);
}

typedef struct {
    const km_task *task;
    size_t *picks; /* a row for each seed */
    size_t replaced;
    GPtrArray
        *sequences; /* in a task that is replayed: a row for each seed, which ends with NULL */
} intake;

static char **sequences_of(const intake *into, size_t seed) {
    return (char **)into->sequences->pdata + seed * (into->task->sample_count + 1);
}

static void take_sequence(size_t seed, size_t sample, char *sequence, void *data) {
    sequences_of(data, seed)[sample] = sequence;
}

static void take(size_t seed, size_t sample, const double *scores, void *data) {
    intake *into = data;
    const km_task *task = into->task;
    size_t *picks =
        into->picks + seed * km_task_pick_count(task) + km_task_first_pick(task, sample);
    for (size_t k = 0; k < km_task_span(task, sample); k++, scores += task->choice_count) {
        picks[k] = km_task_pick(task, sample, scores);
        bool outscored = false;
        for (size_t c = 0; c < task->choice_count; c++)
            outscored |= scores[c] > scores[picks[k]];
        into->replaced += outscored;
    }
}

static km_id *case_ids(const km_task *task) {
    km_id *ids = g_new(km_id, task->sample_count);
    for (size_t i = 0; i < task->sample_count; i++)
        ids[i] = task->samples[i].case_id;
    return ids;
}

km_entry *km_entry_from_predictions(const km_arena *arena, json_t *manifest,
                                    const char *const *paths, const km_progress *progress,
                                    GError **error) {
    const km_task *task = arena->task;
    g_autoptr(GArray) seeds = g_array_new(false, false, sizeof(uint32_t));
    if (!check_hash(manifest, arena->benchmark, "dataset_hash", error) ||
        (json_object_get(manifest, "folds_hash") &&
         !check_hash(manifest, arena->benchmark, "folds_hash", error)) ||
        !read_seeds(manifest, seeds, error))
        return NULL;
    g_autofree km_id *ids = case_ids(task);
    g_autofree size_t *picks = g_malloc_n(seeds->len, km_task_pick_count(task) * sizeof *picks);
    g_autoptr(GPtrArray) sequences = g_ptr_array_new_with_free_func(g_free);
    if (task->replayed)
        g_ptr_array_set_size(sequences, (gint)(seeds->len * (task->sample_count + 1)));
    intake into = {task, picks, 0, sequences};
    km_prediction_form form = {ids,
                               arena->folds,
                               task->sample_count,
                               task->choice_names,
                               (void *)seeds->data,
                               seeds->len,
                               task->starts,
                               take,
                               &into,
                               task->replayed ? take_sequence : NULL};
    if (!km_predictions_read(&form, paths, NULL, error))
        return NULL;
    if (into.replaced)
        km_progress_note(
            progress,
            "predictions of a choice that cannot run its case, for which the best-scored "
            "other one stands: %zu",
            into.replaced);
    for (size_t i = 0; i < G_N_ELEMENTS(harness_keys); i++)
        json_object_del(manifest, harness_keys[i]);
    km_entry *entry = km_entry_new(manifest, false);
    for (guint i = 0; i < seeds->len; i++) {
        km_entry_run run = {.seed = g_array_index(seeds, uint32_t, i), .share = 1};
        if (task->replayed)
            run.sequences = sequences_of(&into, i);
        else
            run.picks = picks + i * km_task_pick_count(task);
        km_entry_add_run(entry, task, run);
    }
    return entry;
}

static void write_answer(km_csv *csv, const km_task *task, size_t sample, const size_t *picks) {
    if (!km_task_labels_nodes(task)) {
        km_csv_int(csv, (int64_t)picks[sample]);
        km_csv_text(csv, task->choice_names[picks[sample]]);
        return;
    }
    size_t count = km_task_span(task, sample);
    g_autofree bool *positive = g_new(bool, count);
    for (size_t node = 0; node < count; node++)
        positive[node] = picks[km_task_first_pick(task, sample) + node];
    g_autofree char *list = km_list_nodes(positive, count);
    km_csv_text(csv, list);
}

void km_entry_write_predictions(const km_arena *arena, const km_entry *entry, FILE *stream) {
    km_csv csv = {.stream = stream};
    (void)fprintf(stream, "id,fold,seed,%s\n",
                  km_task_labels_nodes(arena->task) ? "nodes"
                  : arena->task->replayed           ? "sequence"
                                                    : "choice,choice_name");
    for (guint r = 0; r < entry->runs->len; r++) {
        const km_entry_run *run = &g_array_index(entry->runs, km_entry_run, r);
        for (size_t i = 0; run->share == 1 && i < arena->task->sample_count; i++) {
            size_t sample = arena->roster->order[i];
            km_csv_text(&csv, km_name_case(arena->task->samples[sample].case_id).text);
            km_csv_int(&csv, (int64_t)arena->folds[sample]);
            km_csv_int(&csv, run->seed);
            if (run->sequences)
                km_csv_text(&csv, run->sequences[sample]);
            else
                write_answer(&csv, arena->task, sample, run->picks);
            km_csv_end_row(&csv);
        }
    }
}

static km_training *select_rows(const km_training *whole, GArray *samples) {
    km_training *part =
        samples->len ? km_training_subset(whole, (void *)samples->data, samples->len) : NULL;
    g_array_unref(samples);
    return part;
}

static bool export_fold(const km_training *whole, const km_split *split, size_t fold, char **names,
                        const char *root, GError **error) {
    g_autoptr(km_training) training =
        select_rows(whole, km_split_training(split, whole->task, fold));
    g_autoptr(km_training) tests = select_rows(whole, km_split_test(split, whole->task, fold));
    training->validation = select_rows(whole, km_split_validation(split, whole->task, fold));
    if (!tests)
        return true;
    g_autofree km_id *ids = case_ids(tests->task);
    g_autofree char *folder = g_strdup_printf("%s/fold-%zu", root, fold);
    km_fold_contents contents = {training, (const char *const *)names, tests->inputs, ids,
                                 tests->task->sample_count};
    return (mkdir(folder, 0777) == 0 || km_fail_errno(error, "cannot make %s", folder)) &&
           km_fold_files_write(&contents, folder, error);
}

static bool export_manifest(const km_benchmark *benchmark, const char *folder, GError **error) {
    g_autoptr(json_t) manifest = json_pack(
        "{ss ss ss ss s[I] ss ss ss ss ss ss}", "name", "my-model", "benchmark", benchmark->title,
        "dataset_hash", km_hex(benchmark->hash).text, "folds_hash",
        km_json_get_text(benchmark->definition, "folds_hash"), "seeds", (json_int_t)benchmark->seed,
        "authors", "", "code", "", "command", "", "hardware", "", "tuning", "", "outside_data", "");
    g_autofree char *path = g_build_filename(folder, "manifest.json", NULL);
    return km_json_write_file(path, manifest, error);
}

static bool export_folds(km_arena *arena, const km_training *whole, char **names,
                         const char *folder, GError **error) {
    km_evaluate_request request;
    km_arena_ask(arena, &request);
    g_autoptr(km_split) split = km_split_new(arena->task, request.split, request.seed, error);
    if (!split)
        return false;
    if (g_mkdir_with_parents(folder, 0777) != 0)
        return km_fail_errno(error, "cannot make %s", folder);
    for (size_t fold = 0; fold < split->fold_count; fold++)
        if (!export_fold(whole, split, fold, names, folder, error))
            return false;
    return (!arena->task->replayed || km_replay_export(arena, folder, error)) &&
           export_manifest(arena->benchmark, folder, error);
}

bool km_arena_export(km_arena *arena, const char *inputs, const char *folder,
                     const km_progress *progress, GError **error) {
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    if (listing && g_dir_read_name(listing))
        return km_fail(error, "%s is not empty; name a new folder", folder);
    km_candidate wishes = {0};
    g_auto(GStrv) names = km_outside_inputs(inputs, &wishes.plan, error);
    g_autoptr(km_dataset) dataset = names ? km_dataset_open(arena->path, error) : NULL;
    if (!dataset)
        return false;
    g_autoptr(km_input_reader) reader = km_input_reader_new(dataset, NULL, progress);
    km_training whole = {.task = arena->task,
                         .inputs = km_inputs_read(reader, arena->task, &wishes, error),
                         .seed = arena->benchmark->seed};
    return whole.inputs && export_folds(arena, &whole, names, folder, error);
}
