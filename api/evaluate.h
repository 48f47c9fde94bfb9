/* Cross-validates models on a dataset, and keeps the results in it. */
#ifndef KM_API_EVALUATE_H
#define KM_API_EVALUATE_H

#include "eval/scores/record.h"
#include "eval/validate.h"

typedef struct {
    const char *path;
    km_question question;
    const km_split_method *split;
    km_scope scope;
    /* They end with NULL, and outlive the study. NULL: the default models for cases. */
    const km_candidate *const *candidates;
    const char *platform; /* a name or the start of an id; NULL for each in turn */
    uint32_t seed;
    int64_t model_seed; /* KM_MISSING: the same, which always seeds the split */
    const km_progress *progress;
} km_evaluate_request;

/* The default models, on the default task, objective and split. */
km_evaluate_request km_evaluate_defaults(const char *path, const km_progress *progress);

/* The one that a request's `platform` takes, or NULL if it takes none. Refuses several. */
bool km_platform_find(const km_evidence *evidence, const char *wanted, const km_platform **found,
                      GError **error);

/* Sets the error for a dataset in which it takes none. */
void km_refuse_platform(const char *path, const km_evidence *evidence, const char *wanted,
                        GError **error);

/* Many requests of one dataset, whose folds all share the processors. */
typedef struct km_study km_study;

/* One model on one platform, in one request. */
typedef struct {
    km_setup setup; /* its task and split hold only the samples that are tested */
    const km_candidate *candidate;
    const size_t *rows; /* each of those samples' place in the platform's whole task */
    /* These are there after the run, unless folds were left to other shards. */
    size_t *picks;
    json_t *scores;
    km_validation validation;
} km_finding;

km_study *km_study_open(const char *path, const km_fold_options *options, GError **error);
void km_study_free(km_study *study);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_study, km_study_free)

/* Reads or computes what the request's models need, and trains nothing yet. Returns its findings by
 * platform and then by model, which the study owns. The request's path is not used. */
const GPtrArray *km_study_add(km_study *study, const km_evaluate_request *request, GError **error);

/* Trains the folds that are not stored, scores the findings, and stores both. A shard scores
 * nothing, and leaves its rows as parts. */
bool km_study_run(km_study *study, GError **error);

/* The scores of every finding that has them, in the order added. */
json_t *km_study_scores(const km_study *study);

#endif
