#include "eval/scores/record.h"

#include "eval/question_json.h"
#include "eval/scores/statistics.h"

#include <string.h>

char *km_record_describe(const km_question *question, const char *device,
                         const km_split_method *method) {
    GString *text = g_string_new(NULL);
    if (question->axis->labels_nodes)
        g_string_printf(text, "%s within %" G_GINT64_FORMAT " steps", question->axis->name,
                        question->steps);
    else
        g_string_printf(text, "%s by %s", question->axis->name, question->objective->name);
    if (!isnan(question->deadline_s))
        g_string_append_printf(text, " within %.15g s", question->deadline_s);
    if (question->launches > 1)
        g_string_append_printf(text, " over %" G_GINT64_FORMAT " launches", question->launches);
    if (question->work_group != KM_MISSING)
        g_string_append_printf(text, " at work-group size %" G_GINT64_FORMAT, question->work_group);
    if (device)
        g_string_append_printf(text, " on %s", device);
    g_string_append_printf(text, "; %s split (%s)", method->name, method->summary);
    return g_string_free(text, false);
}

json_t *km_choice_names(const km_task *task) {
    json_t *names = json_array();
    for (char **name = task->choice_names; *name; name++)
        json_array_append_new(names, km_json_string(*name));
    return names;
}

static void set_count(json_t *object, const char *key, size_t count) {
    json_object_set_new(object, key, json_integer((json_int_t)count));
}

static void set_real(json_t *object, const char *key, double value) {
    json_object_set_new(object, key, km_json_real(value));
}

static void set_text(json_t *object, const char *key, const char *text) {
    json_object_set_new(object, key, km_json_string(text));
}

static double share(size_t part, size_t whole) {
    return whole ? (double)part / (double)whole : NAN;
}

static json_t *find_intervals(const km_task *task, const size_t *picks, const size_t *baseline) {
    km_estimate estimates[KM_METRIC_COUNT];
    km_estimate_metrics(task, (km_runs_of_model){&picks, 1}, baseline, estimates);
    json_t *intervals = json_object();
    for (size_t m = 0; m < KM_METRIC_COUNT; m++)
        json_object_set_new(
            intervals, km_metric_names[m],
            json_pack("[oo]", km_json_real(estimates[m].low), km_json_real(estimates[m].high)));
    return intervals;
}

static void add_costs(json_t *object, const km_task *task, km_scores scores) {
    set_real(object, "decided_accuracy", share(scores.decided_correct, scores.decided));
    set_real(object, "mean_speedup", scores.mean_speedup);
    set_real(object, "geometric_speedup", scores.geometric_speedup);
    set_real(object, "oracle_share", scores.oracle_share);
    set_count(object, "timeouts", scores.timeouts);
    json_t *within = json_object();
    for (size_t t = 0; t < KM_TOLERANCE_COUNT; t++) {
        g_autofree char *key = g_strdup_printf("%g%%", 100 * km_tolerances[t]);
        set_real(within, key, share(scores.within[t], task->sample_count));
    }
    json_object_set_new(object, "within", within);
}

static json_t *add_scores(json_t *object, const km_task *task, const size_t *picks,
                          const size_t *baseline) {
    km_scores scores = km_score(task, picks, baseline);
    set_count(object, "correct", scores.correct);
    set_real(object, "accuracy", share(scores.correct, task->sample_count));
    set_real(object, "regret", scores.regret);
    set_real(object, "precision", scores.precision);
    set_real(object, "recall", scores.recall);
    set_real(object, "f1", scores.f1);
    set_real(object, "mcc", scores.mcc);
    if (!km_task_labels_nodes(task))
        add_costs(object, task, scores);
    json_object_set_new(object, "intervals", find_intervals(task, picks, baseline));
    return object;
}

static void add_ties(json_t *object, const km_task *task, const size_t *picks) {
    size_t decided = km_score(task, picks, picks).decided;
    set_count(object, "decided", decided);
    set_real(object, "tie_share", share(task->sample_count - decided, task->sample_count));
}

static void add_examples(json_t *object, const km_task *task) {
    set_count(object, "nodes", km_task_pick_count(task));
    set_real(object, "left_out_share", share(task->left_out, task->left_out + task->kept));
    set_count(object, "repeated", task->repeated);
    set_count(object, "without_graph", task->without_graph);
}

static void add_setup(json_t *object, const km_setup *setup) {
    set_text(object, "platform", setup->platform->name);
    km_question_write(setup->question, setup->task->device, object);
    set_text(object, "split", setup->split->method->name);
    set_count(object, "seed", setup->seed);
    set_count(object, "samples", setup->task->sample_count);
}

static void add_identity(json_t *object, const km_setup *setup) {
    g_autofree char *description =
        km_record_describe(setup->question, setup->task->device, setup->split->method);
    g_autofree char *seed = g_strdup_printf("%" G_GUINT32_FORMAT, setup->seed);
    km_id_hex data = km_hex(setup->platform->state);
    set_text(object, "description", description);
    set_text(object, "data", data.text);
    set_text(object, "setup",
             km_hex(km_id_of("setup", KM_VERSION, data.text, description, seed, NULL)).text);
}

json_t *km_record_scores(const km_setup *setup, const km_model *model, const size_t *picks,
                         size_t without_features) {
    const km_task *task = setup->task;
    size_t fixed_choice, usual_choice;
    g_autofree size_t *fixed = km_picks_best_fixed(task, &fixed_choice);
    g_autofree size_t *usual = km_picks_baseline(task, &usual_choice);
    g_autofree size_t *oracle = km_task_labels(task);

    json_t *object = json_object(), *best_fixed = json_object();
    set_text(object, "model", model->name);
    add_setup(object, setup);
    add_scores(object, task, picks, usual);
    if (km_task_labels_nodes(task))
        add_examples(object, task);
    else
        add_ties(object, task, picks);
    set_count(object, "left_out", task->left_out);
    set_count(object, "without_features", without_features);
    set_count(object, "folds", setup->split->fold_count);
    set_count(object, "dropped", setup->split->dropped);
    json_object_set_new(object, "choices", km_choice_names(task));
    set_text(best_fixed, "choice", task->choice_names[fixed_choice]);
    json_object_set_new(object, "best_fixed", add_scores(best_fixed, task, fixed, usual));
    json_object_set_new(object, "blind", add_scores(json_object(), task, setup->blind, usual));
    json_object_set_new(object, "oracle", add_scores(json_object(), task, oracle, usual));
    if (task->baseline)
        set_text(object, "baseline", task->baseline);
    add_identity(object, setup);
    return object;
}

/* A hash of one number for each case. */
static km_id_hex hash_by_case(const km_task *task, const size_t *numbers) {
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < task->sample_count; i++)
        g_string_append_printf(text, "%s %zu\n", km_hex(task->samples[i].case_id).text, numbers[i]);
    return km_hex(km_id_of(text->str, NULL));
}

/* A byte for each pick of a task that labels nodes; else none. */
static GByteArray *node_bytes(const km_task *task, const size_t *picks) {
    GByteArray *bytes = g_byte_array_new();
    g_byte_array_set_size(bytes, km_task_labels_nodes(task) ? (guint)km_task_pick_count(task) : 0);
    for (guint i = 0; i < bytes->len; i++)
        bytes->data[i] = (guint8)picks[i];
    return bytes;
}

static km_result result_of(const km_task *task, size_t sample, const size_t *picks,
                           const GByteArray *nodes) {
    km_result result = {.case_id = task->samples[sample].case_id};
    if (nodes->len)
        result.nodes =
            (km_bytes){nodes->data + km_task_first_pick(task, sample), km_task_span(task, sample)};
    else
        result.choice = km_task_row(task, sample)[picks[sample]].choice;
    return result;
}

void km_record_store(const km_setup *setup, const json_t *scores, const size_t *picks,
                     const km_batch *stored, km_writer *writer) {
    const km_task *task = setup->task;
    const km_split *split = setup->split;
    g_autofree char *text = km_json_text(scores);
    g_autofree char *seed = g_strdup_printf("%" G_GUINT32_FORMAT, setup->seed);
    g_autoptr(GByteArray) nodes = node_bytes(task, picks);
    km_id_hex picked =
        nodes->len ? km_hex(km_id_of_bytes(nodes->data, nodes->len)) : hash_by_case(task, picks);
    km_evaluation evaluation = {
        .id = km_id_of("evaluation", text, picked.text, NULL),
        .run = km_writer_run(writer),
        .machine = setup->platform->machine->id,
        .split = km_id_of("split", split->method->name, seed, hash_by_case(task, split->folds).text,
                          NULL),
        .task = setup->question->axis->name,
        .objective = km_json_get_text(scores, "objective"),
        .split_name = split->method->name,
        .model = km_json_get_text(scores, "model"),
        .seed = setup->seed,
        .scores = text,
    };
    if (km_batch_find(stored, &km_evaluations, evaluation.id))
        return;
    km_writer_add(writer, &km_evaluations, &evaluation);
    for (size_t i = 0; i < task->sample_count; i++) {
        km_result result = result_of(task, i, picks, nodes);
        result.evaluation = evaluation.id;
        result.fold = (int64_t)split->folds[i];
        km_writer_add(writer, &km_splits,
                      &(km_fold){evaluation.split, result.case_id, split->method->name, setup->seed,
                                 result.fold});
        km_writer_add(writer, &km_results, &result);
    }
}

bool km_record_is_current(const json_t *scores, const km_platform *platform) {
    return strcmp(km_json_get_text(scores, "data"), km_hex(platform->state).text) == 0;
}
