#include "api/board/audit.h"

#include "base/named.h"
#include "eval/board/leakage.h"
#include "eval/board/standings.h"
#include "eval/scores/statistics.h"

static json_t *audit_finding(const km_finding *finding) {
    static const char *const copied[] = {"platform", "task",  "objective", "split",      "seed",
                                         "samples",  "folds", "dropped",   "description"};
    const km_task *task = finding->setup.task;
    json_t *audit = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(copied); i++)
        json_object_set(audit, copied[i], json_object_get(finding->scores, copied[i]));
    json_object_update_new(audit, km_leakage(finding->validation.task, finding->validation.split));
    size_t choice;
    g_autofree size_t *fixed = km_picks_best_fixed(task, &choice);
    const km_runs_of_model pair[] = {{(const size_t *[]){finding->picks}, 1},
                                     {(const size_t *[]){fixed}, 1}};
    g_autofree double *p_values = km_paired_tests(task, pair, 2, KM_METRIC_ACCURACY);
    json_object_update_new(
        audit, json_pack("{sI so so sf}", "untested",
                         (json_int_t)(finding->validation.task->sample_count - task->sample_count),
                         "blind", km_standing_of(task, finding->picks), "best_fixed",
                         km_standing_of(task, fixed), "blind_p_value", p_values[1]));
    return audit;
}

static bool add_split(km_study *study, const km_evaluate_request *request, GPtrArray *findings,
                      GError **error) {
    const GPtrArray *added = km_study_add(study, request, error);
    if (added)
        g_ptr_array_extend(findings, (GPtrArray *)added, NULL, NULL);
    return added;
}

/* It fails with the first refusal, if all are refused. */
static bool add_usual_splits(km_study *study, km_evaluate_request request, GPtrArray *findings,
                             GError **error) {
    static const char *const usual[] = {"suite", "program", "kernel", "random", "published"};
    g_autoptr(GError) first = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(usual); i++) {
        g_autoptr(GError) refusal = NULL;
        request.split = km_named_find(km_split_methods, "split", usual[i], NULL);
        if (add_split(study, &request, findings, &refusal))
            continue;
        if (request.split->apart)
            km_progress_note(request.progress, "no %s split: %s", usual[i], refusal->message);
        if (!first)
            first = g_steal_pointer(&refusal);
    }
    if (!findings->len)
        g_propagate_error(error, g_steal_pointer(&first));
    return findings->len;
}

json_t *km_audit(const km_evaluate_request *request, GError **error) {
    g_autoptr(km_candidate) blind = km_candidate_new(&km_blind_model, NULL, NULL);
    km_evaluate_request asked = *request;
    asked.candidates = (const km_candidate *[]){blind, NULL};
    km_fold_options options = {.read_only = true, .progress = request->progress};
    g_autoptr(km_study) study = km_study_open(request->path, &options, error);
    g_autoptr(GPtrArray) findings = g_ptr_array_new();
    if (!study ||
        !(asked.split ? add_split(study, &asked, findings, error)
                      : add_usual_splits(study, asked, findings, error)) ||
        !km_study_run(study, error))
        return NULL;
    json_t *audits = json_array();
    for (guint i = 0; i < findings->len; i++)
        json_array_append_new(audits, audit_finding(findings->pdata[i]));
    return audits;
}
