#include "api/evaluate.h"

#include "api/represent.h"
#include "eval/record.h"
#include "formats/files.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    const km_evaluate_request *request;
    km_dataset *dataset;
    km_evidence *evidence;
    km_writer *writer; /* NULL if the dataset cannot be written */
    km_batch *stored;  /* its evaluations, and the representations read so far */
    json_t *results;
} evaluation;

km_evaluate_request km_evaluate_defaults(const char *path, const km_progress *progress) {
    return (km_evaluate_request){
        .path = path,
        .question = km_question_default(),
        .split = km_split_methods[0],
        .models = km_models,
        .seed = KM_PUBLISHED_SEED,
        .progress = progress,
    };
}

/* Each sample's representation, or NULL where it has none; those are counted in `lacking`. */
static const km_representation **read_code(evaluation *state, const km_task *task, const char *name,
                                           size_t *lacking, GError **error) {
    g_autofree km_id *builds = g_new(km_id, task->sample_count);
    for (size_t i = 0; i < task->sample_count; i++)
        builds[i] = task->samples[i].build;
    km_represent_request request = {name, builds, task->sample_count, state->writer,
                                    state->request->progress};
    if (!km_represent(state->dataset, &request, state->stored, error))
        return NULL;
    const km_representation **code = g_new(const km_representation *, task->sample_count);
    for (size_t i = 0; i < task->sample_count; i++) {
        const km_representation *row = km_represented(state->stored, name, builds[i]);
        code[i] = row && (row->values.count || row->data.size) ? row : NULL;
        *lacking += !code[i];
    }
    return code;
}

static size_t *run_model(evaluation *state, const km_setup *setup, const km_model *model,
                         size_t *lacking, GError **error) {
    g_autofree const km_representation **code = NULL;
    *lacking = 0;
    if (model->representation) {
        code = read_code(state, setup->task, model->representation, lacking, error);
        if (!code)
            return NULL;
    }
    km_validation validation = {setup->task, setup->split, model,
                                code,        setup->seed,  state->request->progress};
    return km_validate(&validation, error);
}

static bool run_models(evaluation *state, km_setup setup, GError **error) {
    size_t lacking = 0;
    g_autofree size_t *blind = run_model(state, &setup, &km_blind_model, &lacking, error);
    if (!blind)
        return false;
    setup.blind = blind;
    for (const km_model *const *model = state->request->models; *model; model++) {
        lacking = 0;
        g_autofree size_t *picks = *model == &km_blind_model
                                       ? g_memdup2(blind, setup.task->sample_count * sizeof *blind)
                                       : run_model(state, &setup, *model, &lacking, error);
        if (!picks)
            return false;
        json_t *scores = km_record_scores(&setup, *model, picks, lacking);
        json_array_append_new(state->results, scores);
        if (state->writer)
            km_record_store(&setup, scores, picks, state->stored, state->writer);
    }
    return true;
}

/* `refusal` says why the platform cannot be asked the question, which is not a failure. */
static bool run_platform(evaluation *state, const km_platform *platform, GError **refusal,
                         GError **error) {
    const km_evaluate_request *request = state->request;
    g_autoptr(km_task) task = km_task_new(state->evidence, platform, refusal);
    g_autoptr(km_split) split =
        task ? km_split_new(task, request->split, request->seed, refusal) : NULL;
    km_setup setup = {platform, &request->question, task, split, request->seed, NULL};
    return !split || run_models(state, setup, error);
}

static bool is_wanted(const km_platform *platform, const char *wanted) {
    enum { SHORTEST_ID = 8 };
    if (!wanted)
        return platform->observations->len > 0;
    return g_ascii_strcasecmp(platform->name, wanted) == 0 ||
           g_ascii_strcasecmp(platform->machine->name, wanted) == 0 ||
           (strlen(wanted) >= SHORTEST_ID &&
            g_str_has_prefix(km_hex(platform->machine->id).text, wanted));
}

static bool refuse_platform(const evaluation *state, GError **error) {
    const km_evidence *evidence = state->evidence;
    if (!state->request->platform || !evidence->platform_count)
        return km_fail(error, "%s has no measurements; run 'kernelmill label' on it first",
                       state->request->path);
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < evidence->platform_count; i++)
        g_string_append_printf(names, "%s'%s'", i ? ", " : "", evidence->platforms[i].name);
    return km_fail(error, "there is no platform '%s'; the dataset has %s", state->request->platform,
                   names->str);
}

static bool run_platforms(evaluation *state, GError **error) {
    g_autoptr(GString) refusals = g_string_new(NULL);
    for (size_t i = 0; i < state->evidence->platform_count; i++) {
        const km_platform *platform = &state->evidence->platforms[i];
        g_autoptr(GError) refusal = NULL;
        if (is_wanted(platform, state->request->platform) &&
            !run_platform(state, platform, &refusal, error))
            return false;
        if (refusal)
            g_string_append_printf(refusals, "%scannot score %s: %s", refusals->len ? "\n" : "",
                                   platform->name, refusal->message);
    }
    if (json_array_size(state->results) == 0)
        return refusals->len ? km_fail(error, "%s", refusals->str) : refuse_platform(state, error);
    if (refusals->len)
        km_progress_note(state->request->progress, "%s", refusals->str);
    return true;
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

json_t *km_evaluate_dataset(const km_evaluate_request *request, GError **error) {
    if (!km_question_check(&request->question, error))
        return NULL;
    g_autoptr(km_dataset) dataset = km_dataset_open(request->path, error);
    g_autoptr(km_evidence) evidence =
        dataset ? km_evidence_load(dataset, &request->question, error) : NULL;
    g_autoptr(km_batch) stored = km_batch_new();
    if (!evidence || !km_dataset_load(dataset, &km_evaluations, "id", stored, error))
        return NULL;

    km_provenance_set_seed(request->seed);
    g_autoptr(GError) unstored = NULL;
    g_autoptr(km_writer) writer = open_if_writable(request->path, &unstored);
    g_autoptr(json_t) results = json_array();
    evaluation state = {request, dataset, evidence, writer, stored, results};
    if (!run_platforms(&state, error))
        return NULL;
    if (!writer || !km_writer_finish(writer, &unstored))
        km_progress_note(request->progress, "the results were not stored: %s", unstored->message);
    return g_steal_pointer(&results);
}
