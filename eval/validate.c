#include "eval/validate.h"

#include "base/pool.h"
#include "eval/fold_key.h"
#include "formats/files.h"

#include <malloc.h>
#include <string.h>
#include <sys/resource.h>

/* One model to fit and test. Folds that train on the very same samples are one job. */
typedef struct {
    km_validation *validation;
    size_t fold;
    GArray *test;
    km_id key;
    size_t pick_count; /* of its test samples */
} job;

typedef struct {
    GArray *jobs;
    GPtrArray *pending; /* those to train now */
    GHashTable *done;   /* a key's km_trained_fold */
    km_batch *fresh;
    km_writer *cache;
} schedule;

/* A child's answer is a packed row of `folds` or an error's text, and then one of these bytes. */
enum { ANSWER_FOLD, ANSWER_ERROR };

static km_training *training_of(const job *own) {
    const km_validation *run = own->validation;
    km_training whole = {run->task, run->inputs, run->seed, run->candidate->config, NULL};
    g_autoptr(GArray) samples = km_split_training(run->split, run->task, own->fold);
    g_autoptr(GArray) held = km_split_validation(run->split, run->task, own->fold);
    km_training *training = km_training_subset(&whole, (void *)samples->data, samples->len);
    if (held->len)
        training->validation = km_training_subset(&whole, (void *)held->data, held->len);
    return training;
}

static bool test_fold(const job *own, double *picks, GError **error) {
    const km_task *task = own->validation->task;
    const km_model *model = own->validation->candidate->model;
    g_autoptr(km_training) training = training_of(own);
    void *fitted = model->fit(training, error);
    if (!fitted)
        return false;
    const size_t *samples = (void *)own->test->data, count = own->test->len;
    g_autofree km_model_input *inputs = g_new(km_model_input, count);
    g_autofree double *scores = g_malloc0_n(own->pick_count, task->choice_count * sizeof *scores);
    for (size_t i = 0; i < count; i++)
        inputs[i] = own->validation->inputs[samples[i]];
    bool ok = model->predict(fitted, inputs, count, scores, error);
    model->release(fitted);
    for (size_t i = 0; ok && i < own->pick_count * task->choice_count; i++)
        ok = !isnan(scores[i]) || km_fail(error, "it rated a choice with what is not a number");
    for (size_t i = 0, k = 0; ok && i < count; i++)
        for (size_t end = k + km_task_span(task, samples[i]); k < end; k++)
            picks[k] = (double)km_task_pick(task, samples[i], scores + k * task->choice_count);
    return ok;
}

/* Of this process and the programs that it has run. */
static void read_usage(double *cpu_s, int64_t *peak_bytes) {
    const int whose[] = {RUSAGE_SELF, RUSAGE_CHILDREN};
    *cpu_s = 0;
    *peak_bytes = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(whose); i++) {
        struct rusage usage;
        getrusage(whose[i], &usage);
        *cpu_s += (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
                  (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
        *peak_bytes = MAX(*peak_bytes, usage.ru_maxrss * 1024);
    }
}

/* Where the system refuses, a fold's peak includes those of the child's earlier folds. */
static void forget_peak(void) {
    malloc_trim(0);
    g_file_set_contents_full("/proc/self/clear_refs", "5", 1, G_FILE_SET_CONTENTS_NONE, 0, NULL);
}

static GBytes *work(size_t index, void *data) {
    const job *own = ((schedule *)data)->pending->pdata[index];
    /* The folds already fill the processors; this reaches the libraries that models load. */
    if (!own->validation->candidate->plan.alone)
        g_setenv("OMP_NUM_THREADS", "1", true);
    g_autofree double *picks = g_new(double, own->pick_count);
    km_trained_fold row = {.key = own->key,
                           .model = own->validation->candidate->name,
                           .picks = {picks, own->pick_count}};
    double started_s;
    forget_peak();
    read_usage(&started_s, &row.peak_bytes);
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) body = NULL;
    if (test_fold(own, picks, &error)) {
        read_usage(&row.cpu_s, &row.peak_bytes);
        row.cpu_s -= started_s;
        g_autoptr(km_batch) rows = km_batch_new();
        km_batch_add(rows, &km_folds, &row);
        body = km_batch_pack(rows);
    } else {
        body = g_bytes_new(error->message, strlen(error->message) + 1);
    }
    GByteArray *answer = g_bytes_unref_to_array(g_steal_pointer(&body));
    g_byte_array_append(answer, &(guint8){error ? ANSWER_ERROR : ANSWER_FOLD}, 1);
    return g_byte_array_free_to_bytes(answer);
}

static bool collect(size_t index, const km_job_end *end, void *data, GError **error) {
    schedule *plan = data;
    const job *own = plan->pending->pdata[index];
    const km_candidate *candidate = own->validation->candidate;
    gsize size = 0;
    const char *answer = end->result ? g_bytes_get_data(end->result, &size) : NULL;
    if (!answer || answer[size - 1] == ANSWER_ERROR)
        return km_fail(error, "the model '%s' failed on fold %zu: %s", candidate->name, own->fold,
                       answer ? answer : end->failure);
    g_autoptr(GBytes) packed = g_bytes_new_from_bytes(end->result, 0, size - 1);
    g_autoptr(km_batch) rows = km_batch_unpack(packed);
    km_trained_fold row = *(const km_trained_fold *)km_batch_row(rows, &km_folds, 0);
    row.run = plan->cache ? km_writer_run(plan->cache) : row.run;
    const km_trained_fold *kept = km_batch_add(plan->fresh, &km_folds, &row);
    g_hash_table_insert(plan->done, (void *)&kept->key, (void *)kept);
    if (!plan->cache || candidate->plan.uncached)
        return true;
    km_writer_add(plan->cache, &km_folds, kept);
    /* The next fold may take hours to end, so one that took any time is not held back for it. */
    return row.cpu_s > 1 ? km_writer_flush(plan->cache, error)
                         : km_writer_checkpoint(plan->cache, error);
}

static void add_jobs(GArray *jobs, km_validation *validation, km_fold_hasher *hasher) {
    guint first = jobs->len;
    km_fold_hasher_start(hasher, validation);
    for (size_t fold = 0; fold < validation->split->fold_count; fold++) {
        g_autoptr(GArray) test = km_split_test(validation->split, validation->task, fold);
        if (!test->len)
            continue;
        km_id trained = km_fold_training_key(hasher, fold);
        guint same = first;
        while (same < jobs->len && !km_id_same(g_array_index(jobs, job, same).key, trained))
            same++;
        if (same < jobs->len)
            g_array_append_vals(g_array_index(jobs, job, same).test, test->data, test->len);
        else
            g_array_append_vals(jobs, &(job){validation, fold, g_steal_pointer(&test), trained, 0},
                                1);
    }
    for (guint i = first; i < jobs->len; i++) {
        job *own = &g_array_index(jobs, job, i);
        own->key = validation->candidate->plan.uncached ? km_random_id()
                                                        : km_fold_key(hasher, own->key, own->test);
        for (guint t = 0; t < own->test->len; t++)
            own->pick_count += km_task_span(validation->task, g_array_index(own->test, size_t, t));
    }
}

/* A file can hold anything under a key. */
static bool answers(const km_trained_fold *row, const job *own) {
    const km_task *task = own->validation->task;
    bool fits = row && row->picks.count == own->pick_count;
    for (size_t i = 0, k = 0; fits && i < own->test->len; i++) {
        size_t sample = g_array_index(own->test, size_t, i);
        for (size_t end = k + km_task_span(task, sample); fits && k < end; k++) {
            double pick = row->picks.values[k];
            fits = pick >= 0 && pick < (double)task->choice_count &&
                   km_cell_is_legal(&km_task_row(task, sample)[(size_t)pick]);
        }
    }
    return fits;
}

/* Shards count the stored folds too, so that all agree whenever they start. */
static void list_pending(schedule *plan, const km_fold_options *options, bool alone) {
    g_ptr_array_set_size(plan->pending, 0);
    g_autoptr(GHashTable) seen = g_hash_table_new(km_id_hash, km_id_equal);
    for (guint i = 0; i < plan->jobs->len; i++) {
        job *own = &g_array_index(plan->jobs, job, i);
        guint place = g_hash_table_size(seen);
        const km_model_plan *needs = &own->validation->candidate->plan;
        if (!g_hash_table_add(seen, &own->key) || needs->alone != alone ||
            answers(g_hash_table_lookup(plan->done, &own->key), own))
            continue;
        if (!options->shards || (place % options->shards + 1 == options->shard && !needs->uncached))
            g_ptr_array_add(plan->pending, own);
    }
}

static bool train_pending(schedule *plan, const km_fold_options *options, bool alone,
                          GError **error) {
    list_pending(plan, options, alone);
    km_pool pool = {.jobs = plan->pending->len,
                    .processes = alone ? 1 : options->processes,
                    .any_order = true,
                    .stage = "training folds",
                    .progress = options->progress,
                    .data = plan,
                    .work = work,
                    .collect = collect};
    return km_pool_run(&pool, error);
}

static void take_picks(const job *own, const km_trained_fold *row) {
    km_validation *validation = own->validation;
    if (!answers(row, own)) {
        validation->folds_missing++;
        return;
    }
    const double *next = row->picks.values;
    for (guint i = 0; i < own->test->len; i++) {
        size_t sample = g_array_index(own->test, size_t, i);
        size_t *picks = validation->picks + km_task_first_pick(validation->task, sample);
        for (size_t k = 0; k < km_task_span(validation->task, sample); k++)
            picks[k] = (size_t)*next++;
    }
    validation->cpu_s += row->cpu_s;
    validation->peak_bytes = MAX(validation->peak_bytes, row->peak_bytes);
}

static void clear_job(void *item) {
    g_array_unref(((job *)item)->test);
}

bool km_validate_all(km_validation *const *validations, size_t count,
                     const km_fold_options *options, const km_batch *stored, km_writer *cache,
                     GError **error) {
    g_autoptr(GArray) jobs = g_array_new(false, false, sizeof(job));
    g_autoptr(GPtrArray) pending = g_ptr_array_new();
    g_autoptr(GHashTable) done = g_hash_table_new(km_id_hash, km_id_equal);
    g_autoptr(km_batch) fresh = km_batch_new();
    g_autoptr(km_fold_hasher) hasher = km_fold_hasher_new();
    g_array_set_clear_func(jobs, clear_job);
    for (size_t i = 0; i < count; i++) {
        validations[i]->picks = g_new0(size_t, km_task_pick_count(validations[i]->task));
        add_jobs(jobs, validations[i], hasher);
    }
    /* Of rows with one key, the last that was stored counts. */
    for (size_t i = 0; stored && !options->again && i < km_batch_count(stored, &km_folds); i++) {
        const km_trained_fold *row = km_batch_row(stored, &km_folds, i);
        g_hash_table_insert(done, (void *)&row->key, (void *)row);
    }
    schedule plan = {jobs, pending, done, fresh, cache};
    if (!train_pending(&plan, options, false, error) || !train_pending(&plan, options, true, error))
        return false;
    for (guint i = 0; i < jobs->len; i++) {
        const job *own = &g_array_index(jobs, job, i);
        take_picks(own, g_hash_table_lookup(done, &own->key));
    }
    return true;
}

size_t *km_validate(km_validation *validation, GError **error) {
    if (!km_validate_all(&validation, 1, &(km_fold_options){0}, NULL, NULL, error))
        g_clear_pointer(&validation->picks, g_free);
    return validation->picks;
}
