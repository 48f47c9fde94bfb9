#include "api/evaluate.h"

#include "api/evidence.h"
#include "api/inputs.h"
#include "formats/files.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* What the findings of one request on one platform share. */
typedef struct {
    km_task *task, *tested;
    km_split *split, shown;
    km_split_method method; /* of `shown`, with a summary that tells of the scope */
    GArray *rows;
    uint32_t model_seed;
    json_t *extras; /* keys for the scores */
    km_finding *blind;
    GPtrArray *findings; /* the control's too */
} trial;

struct km_study {
    char *path;
    km_fold_options options;
    km_dataset *dataset;
    km_writer *writer; /* NULL if the dataset cannot be written */
    GError *unstored;  /* why not */
    km_batch *stored;  /* its evaluations and folds */
    km_input_reader *reader;
    km_candidate *blind, *node_blind;
    GPtrArray *defaults, *evidence, *trials;
    GPtrArray *answers; /* each request's findings */
};

km_evaluate_request km_evaluate_defaults(const char *path, const km_progress *progress) {
    return (km_evaluate_request){
        .path = path,
        .question = km_question_default(),
        .split = km_split_methods[0],
        .seed = KM_PUBLISHED_SEED,
        .model_seed = KM_MISSING,
        .progress = progress,
    };
}

static void free_finding(void *item) {
    km_finding *finding = item;
    g_free(finding->validation.picks);
    g_free(finding->picks);
    json_decref(finding->scores);
    g_free(finding);
}

static void free_trial(void *item) {
    trial *own = item;
    g_ptr_array_unref(own->findings);
    json_decref(own->extras);
    g_array_unref(own->rows);
    g_free((char *)own->method.summary);
    g_free(own->shown.folds);
    km_split_free(own->split);
    km_task_free(own->tested);
    km_task_free(own->task);
    g_free(own);
}

void km_study_free(km_study *study) {
    g_ptr_array_unref(study->answers);
    g_ptr_array_unref(study->trials);
    g_ptr_array_unref(study->evidence);
    g_ptr_array_unref(study->defaults);
    g_clear_pointer(&study->blind, km_candidate_free);
    g_clear_pointer(&study->node_blind, km_candidate_free);
    g_clear_pointer(&study->reader, km_input_reader_free);
    km_batch_free(study->stored);
    g_clear_error(&study->unstored);
    km_writer_free(study->writer);
    g_clear_pointer(&study->dataset, km_dataset_close);
    g_free(study->path);
    g_free(study);
}

/* Found out now, so that caching features cannot fail midway. Root heeds a read-only mode too. */
static km_writer *open_if_writable(const char *path, GError **error) {
    g_autofree char *file = km_resolve_links(path), *folder = g_path_get_dirname(file);
    struct stat status;
    if (stat(file, &status) == 0 && (status.st_mode & 0222) && access(folder, W_OK) == 0)
        return km_writer_open(path, error);
    km_fail(error, "%s or its folder is read-only", path);
    return NULL;
}

km_study *km_study_open(const char *path, const km_fold_options *options, GError **error) {
    g_autoptr(km_study) study = g_new(km_study, 1);
    *study = (km_study){
        .path = g_strdup(path),
        .options = *options,
        .dataset = km_dataset_open(path, error),
        .stored = km_batch_new(),
        .blind = km_candidate_new(&km_blind_model, NULL, NULL),
        .node_blind = km_candidate_new(&km_node_blind_model, NULL, NULL),
        .defaults = g_ptr_array_new_null_terminated(1, (GDestroyNotify)km_candidate_free, true),
        .evidence = g_ptr_array_new_with_free_func((GDestroyNotify)km_evidence_free),
        .trials = g_ptr_array_new_with_free_func(free_trial),
        .answers = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref),
    };
    if (!study->dataset ||
        !km_dataset_load(study->dataset, &km_evaluations, "id", study->stored, error) ||
        !km_dataset_load(study->dataset, &km_folds, NULL, study->stored, error))
        return NULL;
    for (const km_model *const *model = km_default_models; *model; model++)
        g_ptr_array_add(study->defaults, km_candidate_new(*model, NULL, NULL));
    if (options->read_only)
        km_fail(&study->unstored, "%s is to stay as it is; work on a copy", path);
    else
        study->writer = open_if_writable(path, &study->unstored);
    if (!study->writer && options->shard) {
        km_fail(error, "a shard must store its folds, but %s", study->unstored->message);
        return NULL;
    }
    study->reader = km_input_reader_new(study->dataset, study->writer, options->progress);
    return g_steal_pointer(&study);
}

static bool is_same_question(const km_question *a, const km_question *b) {
    return a->axis == b->axis && a->objective == b->objective && a->device == b->device &&
           a->work_group == b->work_group && a->launches == b->launches && a->steps == b->steps &&
           (a->deadline_s == b->deadline_s || (isnan(a->deadline_s) && isnan(b->deadline_s)));
}

static const km_evidence *evidence_for(km_study *study, const km_question *question,
                                       GError **error) {
    for (guint i = 0; i < study->evidence->len; i++) {
        const km_evidence *loaded = study->evidence->pdata[i];
        if (is_same_question(&loaded->question, question))
            return loaded;
    }
    km_evidence *evidence = km_question_check(question, error)
                                ? km_evidence_gather(study->dataset, question, study->writer,
                                                     study->options.progress, error)
                                : NULL;
    if (evidence)
        g_ptr_array_add(study->evidence, evidence);
    return evidence;
}

static void set_if_given(json_t *object, const char *key, const char *text) {
    if (text)
        json_object_set_new(object, key, km_json_string(text));
}

/* Scores and stored rows speak of the tested samples alone. */
static void show_tested(trial *own, const km_scope *scope) {
    own->rows = km_split_tested(own->split, own->task);
    const size_t *rows = (void *)own->rows->data;
    own->tested = km_task_subset(own->task, rows, own->rows->len);
    GString *summary = g_string_new(own->split->method->summary);
    km_scope_describe(scope, summary);
    own->method = *own->split->method;
    own->method.summary = g_string_free(summary, false);
    own->shown = (km_split){.method = &own->method,
                            .folds = g_new(size_t, own->rows->len),
                            .dropped = own->split->dropped};
    g_autofree bool *used = g_new0(bool, own->split->fold_count);
    for (guint i = 0; i < own->rows->len; i++) {
        size_t fold = own->shown.folds[i] = own->split->folds[rows[i]];
        own->shown.fold_count += !used[fold];
        used[fold] = true;
    }
    own->extras =
        json_pack("{sIsfsf}", "model_seed", (json_int_t)own->model_seed, "training_cases",
                  own->split->training_samples, "training_kernels", own->split->training_kernels);
    set_if_given(own->extras, "test_suites", scope->test_suites);
    set_if_given(own->extras, "train_suites", scope->train_suites);
    set_if_given(own->extras, "train_kernels", scope->train_kernels);
    set_if_given(own->extras, "thinned_suites", scope->thinned_suites);
}

static trial *new_trial(const km_evidence *evidence, const km_platform *platform,
                        const km_evaluate_request *request, GError **error) {
    g_autoptr(km_task) task = km_task_new(evidence, platform, error);
    km_split *split =
        task ? km_split_within(task, request->split, &request->scope, request->seed, error) : NULL;
    if (!split)
        return NULL;
    trial *own = g_new(trial, 1);
    *own = (trial){.task = g_steal_pointer(&task),
                   .split = split,
                   .model_seed = request->model_seed == KM_MISSING ? request->seed
                                                                   : (uint32_t)request->model_seed,
                   .findings = g_ptr_array_new_with_free_func(free_finding)};
    show_tested(own, &request->scope);
    return own;
}

static km_finding *add_finding(km_study *study, trial *own, const km_setup *setup,
                               const km_candidate *candidate, GError **error) {
    if (km_task_labels_nodes(own->task) && candidate->model == &km_blind_model)
        candidate = study->node_blind;
    const km_model_input *inputs = km_inputs_read(study->reader, own->task, candidate, error);
    if (!inputs)
        return NULL;
    km_finding *finding = g_new(km_finding, 1);
    *finding = (km_finding){.setup = *setup,
                            .candidate = candidate,
                            .rows = (void *)own->rows->data,
                            .validation = {.task = own->task,
                                           .split = own->split,
                                           .candidate = candidate,
                                           .inputs = inputs,
                                           .seed = own->model_seed}};
    g_ptr_array_add(own->findings, finding);
    return finding;
}

/* `refusal` says why the platform cannot be asked the question, which is not a failure. */
static bool add_platform(km_study *study, const km_evaluate_request *request,
                         const km_evidence *evidence, const km_platform *platform,
                         GPtrArray *findings, GError **refusal, GError **error) {
    trial *own = new_trial(evidence, platform, request, refusal);
    if (!own)
        return !g_error_matches(*refusal, KM_ERROR, KM_ERROR_USAGE) ||
               km_fail_usage(error, "%s", (*refusal)->message);
    g_ptr_array_add(study->trials, own);
    km_setup setup = {.platform = platform,
                      .question = &evidence->question,
                      .task = own->tested,
                      .split = &own->shown,
                      .seed = request->seed};
    own->blind = add_finding(study, own, &setup, study->blind, error);
    const km_candidate *const *candidate =
        request->candidates ? request->candidates : (void *)study->defaults->pdata;
    for (; own->blind && *candidate; candidate++) {
        km_finding *finding = add_finding(study, own, &setup, *candidate, error);
        if (!finding)
            return false;
        g_ptr_array_add(findings, finding);
    }
    return own->blind;
}

static bool is_wanted(const km_platform *platform, const char *wanted) {
    enum { SHORTEST_ID = 8 };
    if (!wanted)
        return platform->examples || platform->observations->len > 0;
    return g_ascii_strcasecmp(platform->name, wanted) == 0 ||
           g_ascii_strcasecmp(platform->machine->name, wanted) == 0 ||
           (strlen(wanted) >= SHORTEST_ID &&
            g_str_has_prefix(km_hex(platform->machine->id).text, wanted));
}

bool km_platform_find(const km_evidence *evidence, const char *wanted, const km_platform **found,
                      GError **error) {
    g_autoptr(GString) names = g_string_new(NULL);
    size_t count = 0;
    *found = NULL;
    for (size_t i = 0; i < evidence->platform_count; i++)
        if (is_wanted(&evidence->platforms[i], wanted)) {
            *found = &evidence->platforms[i];
            g_string_append_printf(names, "%s'%s'", count++ ? ", " : "", (*found)->name);
        }
    return count < 2 ||
           km_fail_usage(error, "several platforms have labels; name one of %s with --platform",
                         names->str);
}

void km_refuse_platform(const char *path, const km_evidence *evidence, const char *wanted,
                        GError **error) {
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < evidence->platform_count; i++)
        g_string_append_printf(names, "%s'%s'", i ? ", " : "", evidence->platforms[i].name);
    if (evidence->question.axis->labels_nodes)
        km_fail_usage(error, "there is no analysis '%s'; choose from %s", wanted, names->str);
    else if (wanted && evidence->platform_count)
        km_fail(error, "there is no platform '%s'; the dataset has %s", wanted, names->str);
    else
        km_fail(error, "%s has no measurements; run 'kernelmill label' on it first", path);
}

const GPtrArray *km_study_add(km_study *study, const km_evaluate_request *request, GError **error) {
    const km_evidence *evidence = evidence_for(study, &request->question, error);
    if (!evidence)
        return NULL;
    km_provenance_set_seed(request->seed);
    g_autoptr(GPtrArray) findings = g_ptr_array_new();
    g_autoptr(GString) refusals = g_string_new(NULL);
    for (size_t i = 0; i < evidence->platform_count; i++) {
        const km_platform *platform = &evidence->platforms[i];
        g_autoptr(GError) refusal = NULL;
        if (is_wanted(platform, request->platform) &&
            !add_platform(study, request, evidence, platform, findings, &refusal, error))
            return NULL;
        if (refusal)
            g_string_append_printf(refusals, "%scannot score %s: %s", refusals->len ? "\n" : "",
                                   platform->name, refusal->message);
    }
    if (!findings->len) {
        if (refusals->len)
            km_fail(error, "%s", refusals->str);
        else
            km_refuse_platform(study->path, evidence, request->platform, error);
        return NULL;
    }
    if (refusals->len)
        km_progress_note(request->progress, "%s", refusals->str);
    g_ptr_array_add(study->answers, g_ptr_array_ref(findings));
    return findings;
}

static void take_picks(km_finding *finding) {
    const km_task *task = finding->setup.task;
    const km_validation *run = &finding->validation;
    finding->picks = run->folds_missing ? NULL : g_new(size_t, km_task_pick_count(task));
    for (size_t i = 0; finding->picks && i < task->sample_count; i++)
        memcpy(finding->picks + km_task_first_pick(task, i),
               run->picks + km_task_first_pick(run->task, finding->rows[i]),
               km_task_span(task, i) * sizeof *run->picks);
}

static void add_candidate(json_t *scores, const km_candidate *candidate) {
    g_autofree char *label = km_candidate_label(candidate);
    set_if_given(scores, "model", candidate->name);
    set_if_given(scores, "label", label);
    set_if_given(scores, "preset", km_candidate_preset(candidate));
    set_if_given(scores, "settings", candidate->plan.summary);
    json_object_set_new(scores, "after_paper", json_boolean(candidate->plan.after_paper));
    json_object_set_new(scores, "sizes", json_boolean(!candidate->config.without_sizes));
}

static void score(km_study *study, const trial *own, km_finding *finding) {
    size_t lacking = 0;
    for (size_t i = 0; i < own->tested->sample_count; i++)
        lacking +=
            km_input_lacks_code(&finding->validation.inputs[finding->rows[i]], finding->candidate);
    finding->setup.blind = own->blind->picks;
    finding->scores =
        km_record_scores(&finding->setup, finding->candidate->model, finding->picks, lacking);
    add_candidate(finding->scores, finding->candidate);
    json_object_update(finding->scores, own->extras);
    if (study->writer)
        km_record_store(&finding->setup, finding->scores, finding->picks, study->stored,
                        study->writer);
}

static void score_trial(km_study *study, const trial *own) {
    take_picks(own->blind);
    for (guint i = 0; own->blind->picks && i < own->findings->len; i++) {
        km_finding *finding = own->findings->pdata[i];
        if (finding == own->blind)
            continue;
        take_picks(finding);
        if (finding->picks)
            score(study, own, finding);
    }
}

bool km_study_run(km_study *study, GError **error) {
    g_autoptr(GPtrArray) validations = g_ptr_array_new();
    for (guint t = 0; t < study->trials->len; t++) {
        const GPtrArray *findings = ((trial *)study->trials->pdata[t])->findings;
        for (guint i = 0; i < findings->len; i++)
            g_ptr_array_add(validations, &((km_finding *)findings->pdata[i])->validation);
    }
    /* Representations are safe before a fold can be interrupted, and folds after one has failed. */
    km_writer *writer = study->writer;
    if (writer && !km_writer_flush(writer, error))
        return false;
    if (!km_validate_all((km_validation **)validations->pdata, validations->len, &study->options,
                         study->stored, writer, error)) {
        if (writer)
            km_writer_flush(writer, NULL);
        return false;
    }
    /* Shards would wait for each other to rewrite the file, so theirs stay parts. */
    if (study->options.shard)
        return km_writer_flush(writer, error);
    for (guint t = 0; t < study->trials->len; t++)
        score_trial(study, study->trials->pdata[t]);
    if (!study->options.read_only && (!writer || !km_writer_finish(writer, &study->unstored)))
        km_progress_note(study->options.progress, "the results were not stored: %s",
                         study->unstored->message);
    return true;
}

json_t *km_study_scores(const km_study *study) {
    json_t *all = json_array();
    for (guint a = 0; a < study->answers->len; a++) {
        const GPtrArray *findings = study->answers->pdata[a];
        for (guint i = 0; i < findings->len; i++) {
            json_t *scores = ((km_finding *)findings->pdata[i])->scores;
            if (scores)
                json_array_append(all, scores);
        }
    }
    return all;
}
