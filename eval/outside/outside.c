#include "eval/outside/outside.h"

#include "base/scratch.h"
#include "eval/board/predictions.h"
#include "eval/outside/fold_files.h"
#include "eval/outside/process.h"
#include "eval/splits/split.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

const char km_unconfined_ending[] = "; unconfined";

static const char output_name[] = "predictions.csv";

char **km_outside_inputs(const char *list, km_model_plan *plan, GError **error) {
    static const char *const shorthands[][2] = {{"features", "ir-counts"}, {"graph", "programl"}};
    g_auto(GStrv) given = g_strsplit(list ? list : "features", ",", -1);
    g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(1, g_free, true);
    for (char **word = given; *word; word++) {
        const char *name = g_strstrip(*word);
        if (strcmp(name, "none") == 0 ||
            g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL))
            continue;
        if (!*name || names->len == KM_MOST_REPRESENTATIONS) {
            km_fail_usage(error, "--inputs takes up to %d names, or none", KM_MOST_REPRESENTATIONS);
            return NULL;
        }
        plan->representations[names->len] = g_intern_string(name);
        for (size_t i = 0; i < G_N_ELEMENTS(shorthands); i++)
            if (strcmp(name, shorthands[i][0]) == 0)
                plan->representations[names->len] = shorthands[i][1];
        g_ptr_array_add(names, g_strdup(name));
    }
    return (char **)g_ptr_array_free(g_steal_pointer(&names), false);
}

/* Folds run one at a time: each then has the whole machine and its GPU, and none can hear another,
 * whose training rows hold its answers. */
static bool plan(const km_config *config, km_model_plan *made, GError **error) {
    const km_outside *outside = config->context;
    made->uncached = made->alone = made->one_preset = true;
    g_auto(GStrv) names = km_outside_inputs(outside->request.inputs, made, error);
    g_autofree char *list = names && *names ? g_strjoinv(",", names) : g_strdup("none");
    made->summary =
        g_strconcat("inputs: ", list, outside->confinement ? "" : km_unconfined_ending, NULL);
    return names;
}

static void *fit(const km_training *training, G_GNUC_UNUSED GError **error) {
    return (void *)training;
}

static void release(G_GNUC_UNUSED void *fitted) {
}

/* Ids that say nothing: hashes of the rows' places and of a kernel's id, which the program is never
 * shown. The rows are written in their order. */
static km_id *disguise(const km_training *training, size_t count) {
    const km_sample *first = training->task->samples;
    g_autofree char *seed = g_strdup_printf("%" G_GUINT32_FORMAT, training->seed);
    km_id_hex secret = km_hex(km_id_of("disguise", km_hex(first->kernel).text, seed, NULL));
    km_id *ids = g_new(km_id, count);
    for (size_t i = 0; i < count; i++) {
        g_autofree char *place = g_strdup_printf("%zu", i);
        ids[i] = km_id_of(secret.text, place, NULL);
    }
    return ids;
}

typedef struct {
    double *scores;
    size_t choice_count;
    const size_t *starts; /* where each input's rows of scores begin */
} answers;

static void take(G_GNUC_UNUSED size_t seed, size_t index, const double *scores, void *data) {
    const answers *into = data;
    size_t first = into->starts[index], rows = into->starts[index + 1] - first;
    memcpy(into->scores + first * into->choice_count, scores,
           rows * into->choice_count * sizeof *scores);
}

/* A link would be followed with this process's rights. */
static bool check_output(const char *output, GError **error) {
    struct stat status;
    g_autofree char *real = realpath(output, NULL);
    return (g_strcmp0(real, output) == 0 && stat(output, &status) == 0 &&
            S_ISREG(status.st_mode)) ||
           km_fail(error, "the program wrote no file %s in its working folder", output_name);
}

static bool run_fold(const km_fold_contents *fold, const char *scratch, double *scores,
                     GError **error) {
    const km_training *training = fold->training;
    g_autofree char *folder = km_process_folder(scratch, error);
    if (!folder || !km_fold_files_write(fold, folder, error))
        return false;
    g_autofree char *output = g_build_filename(folder, output_name, NULL);
    g_autofree size_t *starts = g_new0(size_t, fold->test_count + 1);
    for (size_t i = 0; i < fold->test_count; i++)
        starts[i + 1] = starts[i] + MAX(fold->tests[i].node_count, 1);
    answers into = {scores, training->task->choice_count, starts};
    km_prediction_form form = {.cases = fold->test_ids,
                               .case_count = fold->test_count,
                               .choice_names = training->task->choice_names,
                               .seeds = &training->seed,
                               .seed_count = 1,
                               .starts = km_task_labels_nodes(training->task) ? starts : NULL,
                               .take = take,
                               .data = &into};
    return km_process_run(training->config.context, scratch, output, training->seed, error) &&
           check_output(output, error) &&
           km_predictions_read(&form, (const char *[]){output, NULL}, output_name, error);
}

static bool predict(const void *fitted, const km_model_input *inputs, size_t count, double *scores,
                    GError **error) {
    const km_training *training = fitted;
    const km_outside *outside = training->config.context;
    g_autoptr(km_scratch) made = km_scratch_new(error);
    g_autofree char *scratch = made ? realpath(made, NULL) : NULL;
    if (!scratch)
        return made && km_fail_errno(error, "cannot use %s", made);
    g_autofree km_id *ids = disguise(training, count);
    km_fold_contents fold = {training, (const char *const *)outside->inputs, inputs, ids, count};
    return run_fold(&fold, scratch, scores, error);
}

/* The stem of the command's first script, or else of its first word. */
static char *name_after(const char *command) {
    g_autoptr(GRegex) script = g_regex_new("([\\w-]+)\\.(?:py|[Rr]|jl|sh)\\b", 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_autofree char *valid = g_utf8_make_valid(command, -1);
    return g_regex_match(script, valid, 0, &match) ? g_match_info_fetch(match, 1)
                                                   : g_strdup("outside");
}

km_outside *km_outside_new(const km_outside_request *request, const km_config *config,
                           GError **error) {
    g_autoptr(km_outside) outside = g_new(km_outside, 1);
    g_autofree char *name =
        request->name ? g_strdup(request->name) : name_after(request->program.command);
    km_model_plan unused;
    *outside = (km_outside){.request = *request,
                            .inputs = km_outside_inputs(request->inputs, &unused, error),
                            .model = {.name = g_intern_string(name),
                                      .subject = KM_ABOUT_EITHER,
                                      .plan = plan,
                                      .fit = fit,
                                      .predict = predict,
                                      .release = release}};
    outside->sight =
        outside->inputs ? km_sight_new(&request->program, &outside->scripts, error) : NULL;
    if (!outside->sight)
        return NULL;
    g_autoptr(GError) why = NULL;
    if (!request->unconfined)
        outside->confinement = km_confinement_find_for(outside->sight, &why);
    if (why) {
        km_fail(error, "%s. With --unconfined it runs, and counts as self-reported", why->message);
        return NULL;
    }
    km_config own = {.without_sizes = config->without_sizes, .context = outside};
    outside->candidate = km_candidate_new(&outside->model, &own, error);
    return outside->candidate ? g_steal_pointer(&outside) : NULL;
}

void km_outside_free(km_outside *outside) {
    g_clear_pointer(&outside->candidate, km_candidate_free);
    g_clear_pointer(&outside->sight, km_sight_free);
    g_strfreev(outside->inputs);
    g_free(outside);
}
