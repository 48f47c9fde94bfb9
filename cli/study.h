/* The options of the commands that train models. Each group goes into a command's table. */
#ifndef KM_CLI_STUDY_H
#define KM_CLI_STUDY_H

#include "api/evaluate.h"
#include "cli/shards.h"

typedef struct {
    char *task, *objective, *platform, *analysis, *device, *work_group, *deadline, *launches,
        *steps;
    char **models, **settings, *preset, *seed, *jobs;
    gboolean no_sizes, again;
} km_study_options;

extern km_study_options km_given;

/* clang-format off */
#define KM_QUESTION_OPTIONS \
    {"task", 0, 0, G_OPTION_ARG_STRING, &km_given.task, \
     "What to choose (default: device)", "TASK"}, \
    {"objective", 0, 0, G_OPTION_ARG_STRING, &km_given.objective, \
     "What to minimize (default: time)", "OBJECTIVE"}, \
    {"platform", 0, 0, G_OPTION_ARG_STRING, &km_given.platform, "Take one platform", "P"}, \
    {"device", 0, 0, G_OPTION_ARG_STRING, &km_given.device, \
     "The device of a task that stays on one (default: the largest)", "NAME"}, \
    {"work-group", 0, 0, G_OPTION_ARG_STRING, &km_given.work_group, \
     "Compare devices at N work-items a group, not each at its best", "N"}, \
    {"deadline", 0, 0, G_OPTION_ARG_STRING, &km_given.deadline, \
     "Seek the least energy within this time", "SECONDS"}, \
    {"launches", 0, 0, G_OPTION_ARG_STRING, &km_given.launches, \
     "Spread the transfers over N launches", "N"}, \
    {"analysis", 0, 0, G_OPTION_ARG_STRING, &km_given.analysis, \
     "For dataflow: reachability, dominance, dependence, liveness or subexpressions", "A"}, \
    {"steps", 0, 0, G_OPTION_ARG_STRING, &km_given.steps, \
     "For dataflow: take the examples that N rounds of messages can solve (default: 30)", "N"}

#define KM_MODEL_OPTIONS(model_help) \
    {"model", 'm', 0, G_OPTION_ARG_STRING_ARRAY, &km_given.models, model_help, \
     "MODEL[:NAME=VALUE]"}, \
    {"set", 0, 0, G_OPTION_ARG_STRING_ARRAY, &km_given.settings, \
     "A setting for the models that have it; may be repeated", "NAME=VALUE"}, \
    {"preset", 0, 0, G_OPTION_ARG_STRING, &km_given.preset, \
     "Settings for speed (the default), or the authors'", "quick|paper"}, \
    {"seed", 0, 0, G_OPTION_ARG_STRING, &km_given.seed, \
     "Seeds the split and the models (default: 204)", "N"}

#define KM_NO_SIZES_OPTION \
    {"no-sizes", 0, 0, G_OPTION_ARG_NONE, &km_given.no_sizes, \
     "Give the models the code alone", NULL}

/* They end with those of shards. */
#define KM_FOLD_OPTIONS \
    {"jobs", 'j', 0, G_OPTION_ARG_STRING, &km_given.jobs, \
     "Train N folds at once (default: one for each processor)", "N"}, \
    {"again", 0, 0, G_OPTION_ARG_NONE, &km_given.again, "Train stored folds anew", NULL}, \
    KM_SHARD_OPTIONS("folds")
/* clang-format on */

/* Sets the request's question, platform and seed from what was given. */
bool km_read_request(km_evaluate_request *request, GError **error);

/* The km_candidate for each model named, or for each in `fallback` if none was. Its array ends with
 * NULL. A setting that none of them has is refused. */
GPtrArray *km_read_candidates(const char *fallback, GError **error);

/* Adds a command's requests to a study. */
typedef bool (*km_study_filler)(km_study *study, void *data, GError **error);

typedef struct {
    const char *path;
    const char *const *words; /* the command and its operands, for shards; ends with NULL */
    const GOptionEntry *options;
    km_study_filler fill;
    void *data;
    bool read_only;   /* leaves the dataset as it is */
    bool stored_only; /* trains nothing */
} km_study_command;

/* Fills a study and runs it here, as a shard or through Slurm, as the fold options say. `fill` may
 * be called twice. */
km_study *km_run_study(const km_study_command *command, GError **error);

#endif
