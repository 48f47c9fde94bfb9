/* A benchmark pins a question, a hash of the data and a split under a name and a version. */
#ifndef KM_EVAL_BOARD_BENCHMARK_H
#define KM_EVAL_BOARD_BENCHMARK_H

#include "eval/board/roster.h"
#include "eval/scores/metrics.h"
#include "eval/scores/record.h"

typedef struct {
    char *folder, *title; /* the title is NAME-vVERSION */
    json_t *definition;   /* the rest points into it */
    const char *name;
    int64_t version;
    km_question question;
    const km_split_method *method;
    uint32_t seed;
    km_metric ranked_by;
    km_id hash;
} km_benchmark;

extern const char km_benchmark_file[];

km_benchmark *km_benchmark_read(const char *folder, GError **error);
void km_benchmark_free(km_benchmark *benchmark);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_benchmark, km_benchmark_free)

/* Splits "NAME" or "NAME-vVERSION", and returns the name. The version is 0 if there is none. */
char *km_benchmark_parse_title(const char *title, int64_t *version, GError **error);

/* Regret or accuracy; for a task that labels nodes, F1 or accuracy. A NULL name takes the first. */
bool km_ranking_metric_find(const km_axis *axis, const char *name, km_metric *metric,
                            GError **error);

/* Adds the question, the hash and the split of a setup to a definition. */
void km_benchmark_pin(json_t *definition, const km_setup *setup, const km_roster *roster);

/* The path of the dataset that was released with it, or NULL. */
char *km_benchmark_dataset(const km_benchmark *benchmark);

/* Each sample's fold, for a roster with the benchmark's hash. */
size_t *km_benchmark_folds(const km_benchmark *benchmark, const km_roster *roster, GError **error);

/* The method of folds that a user brings; it drops nothing from training. */
extern const km_split_method km_given_split;

/* For a method that owns its table of folds. */
void km_split_method_clear(km_split_method *method);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(km_split_method, km_split_method_clear)

/* Tables for km_split_method.given: from each sample's fold, or from CSV with the columns `fold`
 * and either `id` or `case`, whose folds are renumbered from 0 in ascending order. */
GHashTable *km_folds_by_case(const km_task *task, const size_t *folds);
GHashTable *km_folds_read(const char *path, GError **error);

#endif
