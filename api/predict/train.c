#include "api/predict/train.h"

#include "api/inputs.h"
#include "api/predict/lesson.h"
#include "api/represent.h"
#include "base/named.h"
#include "eval/advice/advisor.h"

#include <string.h>

typedef struct {
    const km_train_request *request;
    km_dataset *dataset;
    km_input_reader *reader;
    GPtrArray *lessons;
} trainer;

static const km_platform *find_platform(const km_evidence *evidence,
                                        const km_evaluate_request *asked, GError **error) {
    const km_platform *found;
    if (!km_platform_find(evidence, asked->platform, &found, error))
        return NULL;
    if (!found)
        km_refuse_platform(asked->path, evidence, asked->platform, error);
    return found;
}

static bool add_lesson(trainer *work, km_task *task, const km_axis *axis, GError **error) {
    const km_candidate *candidate = work->request->candidate;
    km_lesson *lesson = km_lesson_new(task, axis->name);
    g_ptr_array_add(work->lessons, lesson);
    lesson->training = (km_training){task, km_inputs_read(work->reader, task, candidate, error),
                                     work->request->asked.seed, candidate->config, NULL};
    return lesson->training.inputs;
}

/* A device that was measured at one size alone offers nothing to learn. */
static bool add_work_groups(trainer *work, km_evidence *evidence, GError **error) {
    const km_task *devices = ((km_lesson *)work->lessons->pdata[0])->task;
    const km_platform *platform = find_platform(evidence, &work->request->asked, error);
    for (size_t c = 0; platform && c < devices->choice_count; c++) {
        evidence->question.device = devices->choices[c].device->name;
        km_task *task = km_task_new(evidence, platform, NULL);
        if (task && !add_lesson(work, task, evidence->question.axis, error))
            return false;
    }
    return platform;
}

static json_t *describe_representations(const km_model_plan *plan) {
    json_t *list = json_array();
    for (size_t r = 0; r < KM_MOST_REPRESENTATIONS && plan->representations[r]; r++) {
        const km_representation_kind *kind =
            km_representation_kind_find(plan->representations[r], NULL);
        json_array_append_new(
            list, json_pack("{sssI}", "name", kind->name, "version", (json_int_t)kind->version));
    }
    return list;
}

/* OpenCL if it has learnt from any such kernel. */
static const char *kind_of_code(const trainer *work, GError **error) {
    g_autoptr(km_batch) rows = km_batch_new();
    if (!km_dataset_load(work->dataset, &km_kernels, "kind", rows, error))
        return NULL;
    const km_task *task = ((km_lesson *)work->lessons->pdata[0])->task;
    km_kernel_kind kind = KM_KIND_OPENCL;
    for (size_t i = 0; i < task->sample_count && (i == 0 || kind != KM_KIND_OPENCL); i++) {
        const km_kernel *kernel = km_batch_find(rows, &km_kernels, task->samples[i].kernel);
        kind = kernel ? kernel->kind : KM_KIND_OPENCL;
    }
    return km_kernel_kind_names[kind];
}

static json_t *describe(const trainer *work, const km_platform *platform, const char *kind) {
    const km_candidate *candidate = work->request->candidate;
    const km_evaluate_request *asked = &work->request->asked;
    const km_question *question = &asked->question;
    g_autofree char *dataset = g_path_get_basename(asked->path);
    json_t *decisions = json_array();
    for (guint i = 0; i < work->lessons->len; i++)
        json_array_append_new(decisions, km_lesson_describe(work->lessons->pdata[i]));
    return json_pack(
        "{so ss si ss* ss ss so ss so ss sI so so sI ss so sb so}", "model",
        km_json_string(candidate->name), "method", candidate->model->name, "method_version",
        candidate->model->version, "settings", candidate->plan.summary, "kernelmill", KM_VERSION,
        "llvm", KM_LLVM_VERSION, "dataset", km_json_string(dataset), "data",
        km_hex(platform->state).text, "platform", km_json_string(platform->name), "objective",
        question->objective->name, "launches", (json_int_t)question->launches, "deadline_s",
        km_json_real(question->deadline_s), "work_group",
        question->work_group == KM_MISSING ? json_null() : json_integer(question->work_group),
        "seed", (json_int_t)asked->seed, "kind", kind, "representations",
        describe_representations(&candidate->plan), "reads_variants",
        candidate->plan.reads_variants, "decisions", decisions);
}

static json_t *train_and_save(const trainer *work, const km_platform *platform, GError **error) {
    const km_train_request *request = work->request;
    const char *kind = kind_of_code(work, error);
    if (!kind || !km_lessons_learn(work->lessons, request->candidate->model, request->folds,
                                   request->asked.progress, error))
        return NULL;
    GVariantBuilder fitted = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("av"));
    for (guint i = 0; i < work->lessons->len; i++)
        g_variant_builder_add_value(&fitted, ((km_lesson *)work->lessons->pdata[i])->saved);
    g_autoptr(json_t) about = describe(work, platform, kind);
    return km_advisor_write(request->output, about, g_variant_builder_end(&fitted), error)
               ? g_steal_pointer(&about)
               : NULL;
}

json_t *km_train_model(const km_train_request *request, GError **error) {
    const km_evaluate_request *asked = &request->asked;
    if (!request->candidate->model->save) {
        km_fail_usage(error, "the model '%s' cannot be saved", request->candidate->name);
        return NULL;
    }
    g_autoptr(km_dataset) dataset =
        km_question_has_cases(&asked->question, error) ? km_dataset_open(asked->path, error) : NULL;
    if (!dataset || !km_dataset_check_output(dataset, request->output, error))
        return NULL;
    g_autoptr(km_evidence) evidence = km_evidence_load(dataset, &asked->question, error);
    const km_platform *platform = evidence ? find_platform(evidence, asked, error) : NULL;
    km_task *task = platform ? km_task_new(evidence, platform, error) : NULL;
    if (!task)
        return NULL;
    g_autoptr(km_input_reader) reader = km_input_reader_new(dataset, NULL, asked->progress);
    g_autoptr(GPtrArray) lessons = g_ptr_array_new_with_free_func((GDestroyNotify)km_lesson_free);
    trainer work = {request, dataset, reader, lessons};
    if (!add_lesson(&work, task, asked->question.axis, error))
        return NULL;
    g_autoptr(km_evidence) groups = NULL;
    if (request->with_work_groups) {
        km_question question = asked->question;
        question.axis = km_named_find(km_axes, "task", "work-group", NULL);
        groups = km_evidence_load(dataset, &question, error);
        if (!groups || !add_work_groups(&work, groups, error))
            return NULL;
    }
    return train_and_save(&work, platform, error);
}
