#include "cli/study.h"

#include "base/named.h"
#include "cli/command.h"

#include <string.h>

km_study_options km_given;

static bool read_count(const char *name, const char *text, int64_t *value, GError **error) {
    return km_option_count(name, text, G_MAXUINT32, value, error);
}

static bool read_question(km_question *question, GError **error) {
    const char *deadline = km_given.deadline, *objective = km_given.objective;
    if (deadline) {
        char *end;
        question->deadline_s = g_ascii_strtod(deadline, &end);
        if (*end || !isfinite(question->deadline_s))
            return km_fail_usage(error, "--deadline takes a number of seconds, not '%s'", deadline);
    }
    question->device = km_given.device;
    if (km_given.task)
        question->axis = km_named_find(km_axes, "task", km_given.task, error);
    if (question->axis && (objective || deadline))
        question->objective =
            km_named_find(km_objectives, "objective", objective ? objective : "energy", error);
    return question->axis && question->objective &&
           read_count("work-group", km_given.work_group, &question->work_group, error) &&
           read_count("launches", km_given.launches, &question->launches, error) &&
           read_count("steps", km_given.steps, &question->steps, error) &&
           km_question_check(question, error);
}

bool km_read_request(km_evaluate_request *request, GError **error) {
    int64_t seed = request->seed;
    bool ok =
        read_question(&request->question, error) && read_count("seed", km_given.seed, &seed, error);
    request->seed = (uint32_t)seed;
    request->platform = km_given.analysis ? km_given.analysis : km_given.platform;
    return ok &&
           (!km_given.analysis || (request->question.axis->labels_nodes && !km_given.platform) ||
            km_fail_usage(error, "--analysis goes with --task dataflow, in place of --platform"));
}

static bool check_setting(const char *text, const GPtrArray *candidates, GError **error) {
    const char *equals = strchr(text, '=');
    if (!equals)
        return km_fail_usage(error, "--set takes NAME=VALUE, not '%s'", text);
    g_autofree char *name = g_strndup(text, (size_t)(equals - text));
    if (strcmp(equals + 1, g_environ_getenv(km_given.settings, name)) != 0)
        return km_fail_usage(error, "--set gives '%s' two values", name);
    for (guint i = 0; i < candidates->len; i++)
        if (km_config_get(&((km_candidate *)candidates->pdata[i])->config, name))
            return true;
    return km_fail_usage(error, "none of these models has a setting '%s'", name);
}

static gboolean is_same_candidate(const void *a, const void *b) {
    return km_id_same(((const km_candidate *)a)->key, ((const km_candidate *)b)->key);
}

GPtrArray *km_read_candidates(const char *fallback, GError **error) {
    km_config config = {.without_sizes = km_given.no_sizes, .settings = km_given.settings};
    while (km_given.preset && strcmp(km_given.preset, km_preset_names[config.preset]) != 0)
        config.preset++;
    g_autofree char *all = km_given.models ? g_strjoinv(",", km_given.models) : g_strdup(fallback);
    g_auto(GStrv) names = g_strsplit(all, ",", -1);
    g_autoptr(GPtrArray) candidates =
        g_ptr_array_new_null_terminated(1, (GDestroyNotify)km_candidate_free, true);
    for (char **name = names; *name; name++) {
        g_autoptr(km_candidate) candidate = km_candidate_parse(g_strstrip(*name), &config, error);
        if (!candidate)
            return NULL;
        if (!g_ptr_array_find_with_equal_func(candidates, candidate, is_same_candidate, NULL))
            g_ptr_array_add(candidates, g_steal_pointer(&candidate));
    }
    bool ok = *names || km_fail_usage(error, "--model names no model");
    for (char **setting = km_given.settings; ok && setting && *setting; setting++)
        ok = check_setting(*setting, candidates, error);
    return ok ? g_steal_pointer(&candidates) : NULL;
}

static km_study *fill_and_run(const km_study_command *command, const km_fold_options *options,
                              GError **error) {
    g_autoptr(km_study) study = km_study_open(command->path, options, error);
    return study && command->fill(study, command->data, error) && km_study_run(study, error)
               ? g_steal_pointer(&study)
               : NULL;
}

/* The representations are made here first, so that the nodes need no compiler. */
static bool run_on_slurm(const km_study_command *command, GError **error) {
    km_fold_options untrained = {.shards = 1, .progress = &km_terminal};
    g_autoptr(km_study) prepared = fill_and_run(command, &untrained, error);
    return prepared && km_sharding_submit(command->words, command->options, command->path, error);
}

km_study *km_run_study(const km_study_command *command, GError **error) {
    enum { MOST_JOBS = 4096 };
    int64_t jobs = 0;
    if (!read_count("jobs", km_given.jobs, &jobs, error) || !km_sharding_read(error) ||
        (km_sharding.slurm && !run_on_slurm(command, error)))
        return NULL;
    km_fold_options options = {.processes = (unsigned)MIN(jobs, MOST_JOBS),
                               .shard = km_sharding.shard,
                               .shards = MAX(km_sharding.shards, command->stored_only),
                               .read_only = command->read_only,
                               .again = km_given.again && !km_sharding.slurm,
                               .progress = &km_terminal};
    km_study *study = fill_and_run(command, &options, error);
    if (study && options.shard)
        km_progress_note(&km_terminal,
                         "this shard's folds are in %s.parts; the same command without --shard "
                         "scores them",
                         command->path);
    return study;
}
