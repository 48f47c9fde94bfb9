#include "api/results.h"

#include "api/evidence.h"
#include "eval/board/standings.h"
#include "eval/outside/outside.h"
#include "eval/question_json.h"
#include "eval/scores/record.h"

#include <string.h>

typedef struct {
    km_dataset *dataset;
    const km_platform *platform;
    json_t *groups;      /* arrays of scores, each with its evaluation's `id`, by what they share */
    GHashTable *results; /* an array of km_result for each of those evaluations */
} store;

static json_t *member(json_t *object, const char *key, json_t *(*make)(void)) {
    if (!json_object_get(object, key))
        json_object_set_new(object, key, make());
    return json_object_get(object, key);
}

static json_t *pick_keys(const json_t *object, const char *const *keys) {
    json_t *picked = json_object();
    for (; *keys; keys++)
        if (!json_is_null(json_object_get(object, *keys)))
            json_object_set(picked, *keys, json_object_get(object, *keys));
    return picked;
}

static void clear_result(void *item) {
    g_free((void *)((km_result *)item)->nodes.data);
}

static bool take_evaluation(const void *row, void *data, G_GNUC_UNUSED GError **error) {
    static const char *const shared[] = {"task",         "objective",  "device", "work_group",
                                         "launches",     "deadline_s", "split",  "test_suites",
                                         "train_suites", "samples",    "steps",  NULL};
    const km_evaluation *evaluation = row;
    const store *stored = data;
    g_autoptr(json_t) scores = json_loads(evaluation->scores, 0, NULL);
    if (!scores || !km_record_is_current(scores, stored->platform))
        return true;
    g_autoptr(json_t) setting = pick_keys(scores, shared);
    g_autofree char *key = km_json_text(setting);
    json_object_set_new(scores, "id", json_string(km_hex(evaluation->id).text));
    json_array_append(member(stored->groups, key, json_array), scores);
    GArray *results = g_array_new(false, false, sizeof(km_result));
    g_array_set_clear_func(results, clear_result);
    g_hash_table_insert(stored->results, g_memdup2(&evaluation->id, sizeof(km_id)), results);
    return true;
}

static bool take_result(const void *row, void *results, G_GNUC_UNUSED GError **error) {
    GArray *own = g_hash_table_lookup(results, &((const km_result *)row)->evaluation);
    km_result kept = *(const km_result *)row;
    if (own) {
        kept.nodes.data = g_memdup2(kept.nodes.data, kept.nodes.size);
        g_array_append_val(own, kept);
    }
    return true;
}

/* Each case's km_result. */
static GHashTable *results_of(const store *stored, const json_t *scores) {
    km_id id;
    km_id_parse(km_json_get_text(scores, "id"), &id);
    const GArray *rows = g_hash_table_lookup(stored->results, &id);
    GHashTable *by_case = g_hash_table_new(km_id_hash, km_id_equal);
    for (guint i = 0; i < rows->len; i++)
        g_hash_table_insert(by_case, &g_array_index(rows, km_result, i).case_id,
                            &g_array_index(rows, km_result, i));
    return by_case;
}

static bool read_choice(const km_result *result, const km_task *task, size_t sample, size_t *pick) {
    const km_cell *row = km_task_row(task, sample);
    while (*pick < task->choice_count && !km_id_same(row[*pick].choice, result->choice))
        ++*pick;
    return *pick < task->choice_count;
}

static bool read_nodes(const km_result *result, size_t count, size_t *picks) {
    for (size_t node = 0; node < MIN(count, result->nodes.size); node++)
        picks[node] = ((const uint8_t *)result->nodes.data)[node] != 0;
    return count == result->nodes.size;
}

/* NULL unless every sample has one. */
static size_t *picks_of(const store *stored, const json_t *scores, const km_task *task) {
    g_autoptr(GHashTable) results = results_of(stored, scores);
    g_autofree size_t *picks = g_new0(size_t, km_task_pick_count(task));
    for (size_t i = 0; i < task->sample_count; i++) {
        const km_result *result = g_hash_table_lookup(results, &task->samples[i].case_id);
        size_t *own = picks + km_task_first_pick(task, i);
        if (!result || !(km_task_labels_nodes(task) ? read_nodes(result, km_task_span(task, i), own)
                                                    : read_choice(result, task, i, own)))
            return NULL;
    }
    return g_steal_pointer(&picks);
}

static km_task *tested_part(const store *stored, const json_t *scores, const km_task *whole) {
    g_autoptr(GHashTable) results = results_of(stored, scores);
    g_autoptr(GArray) samples = g_array_new(false, false, sizeof(size_t));
    for (size_t i = 0; i < whole->sample_count; i++)
        if (g_hash_table_contains(results, &whole->samples[i].case_id))
            g_array_append_val(samples, i);
    return samples->len ? km_task_subset(whole, (void *)samples->data, samples->len) : NULL;
}

/* Older files have no `label`. */
static const char *label_of(const json_t *scores) {
    return km_json_get_text(scores, json_object_get(scores, "label") ? "label" : "model");
}

static bool is_whole(const json_t *scores) {
    const char *amount = km_json_get_text(scores, "train_kernels");
    return !*amount || strcmp(amount, "100%") == 0;
}

static km_entry *entry_for(GPtrArray *entries, const json_t *scores) {
    km_entry *found = km_entry_find(entries, label_of(scores));
    if (found)
        return found;
    g_autoptr(json_t) manifest =
        pick_keys(scores, (const char *[]){"model", "preset", "settings", NULL});
    json_object_set_new(manifest, "name", json_string(label_of(scores)));
    bool confined = !g_str_has_suffix(km_json_get_text(scores, "settings"), km_unconfined_ending);
    g_ptr_array_add(entries, km_entry_new(manifest, confined));
    return entries->pdata[entries->len - 1];
}

/* One number for the split's seed and the model's, so that a later run of both replaces an earlier.
 */
static uint32_t seed_of(const json_t *scores) {
    int64_t split = km_json_get_int(scores, "seed");
    int64_t model =
        json_object_get(scores, "model_seed") ? km_json_get_int(scores, "model_seed") : split;
    return (uint32_t)split * 1000003U + (uint32_t)model;
}

static void add_to_mean(json_t *point, const char *key, double value, double count) {
    double mean = count > 1 ? km_json_get_real(point, key) : 0;
    json_object_set_new(point, key, km_json_real(mean + (value - mean) / count));
}

/* A curve for each model that has run on a part of the training kernels. */
static json_t *find_curves(const json_t *group) {
    g_autoptr(json_t) models = json_object();
    for (size_t i = 0; i < json_array_size(group); i++) {
        const json_t *scores = json_array_get(group, i);
        const char *amount = is_whole(scores) ? "" : km_json_get_text(scores, "train_kernels");
        json_t *point = member(member(models, label_of(scores), json_object), amount, json_object);
        double count = (double)km_json_get_int(point, "runs") + 1;
        json_object_set_new(point, "runs", json_integer((json_int_t)count));
        add_to_mean(point, "training", km_json_get_real(scores, "training_kernels"), count);
        add_to_mean(point, "accuracy", km_json_get_real(scores, "accuracy"), count);
        add_to_mean(point, "f1", km_json_get_real(scores, "f1"), count);
        add_to_mean(point, "regret", km_json_get_real(scores, "regret"), count);
    }
    json_t *curves = json_array();
    for (void *at = json_object_iter(models); at; at = json_object_iter_next(models, at)) {
        json_t *amounts = json_object_iter_value(at);
        g_autoptr(json_t) points = json_array();
        for (void *each = json_object_iter(amounts); each;
             each = json_object_iter_next(amounts, each))
            json_array_append(points, json_object_iter_value(each));
        if (json_array_size(points) > 1 || !json_object_get(amounts, ""))
            json_array_append_new(
                curves, json_pack("{sssO}", "name", json_object_iter_key(at), "points", points));
    }
    return curves;
}

/* `scores` gives the title, and the control's figures if that is not among the entries. */
static json_t *stand(const km_task *task, GPtrArray *entries, const json_t *scores,
                     json_t *curves) {
    bool nodes = km_task_labels_nodes(task);
    json_t *standings = km_standings(task, entries, nodes ? KM_METRIC_F1 : KM_METRIC_REGRET);
    if (!km_entry_find(entries, km_blind_model.name)) {
        json_t *blind = json_pack("{ss}", "name", nodes ? "blind (no edges)" : "blind (no code)");
        json_object_update(blind, json_object_get(scores, "blind"));
        json_array_insert_new(json_object_get(standings, "controls"), 1, blind);
    }
    json_object_update_new(
        standings, json_pack("{ss ss so}", "question", km_json_get_text(scores, "description"),
                             "curve_unit", "training kernels", "curves", curves));
    return standings;
}

static json_t *stand_group(const store *stored, const json_t *group, const km_task *task) {
    g_autoptr(GPtrArray) entries = g_ptr_array_new_with_free_func((GDestroyNotify)km_entry_free);
    const json_t *telling = json_array_get(group, 0);
    for (size_t i = 0; i < json_array_size(group); i++) {
        const json_t *scores = json_array_get(group, i);
        g_autofree size_t *picks = is_whole(scores) ? picks_of(stored, scores, task) : NULL;
        if (!picks)
            continue;
        km_entry_add_run(entry_for(entries, scores), task,
                         (km_entry_run){seed_of(scores), 1, picks, NULL});
        telling = is_whole(telling) ? telling : scores;
    }
    return stand(task, entries, telling, find_curves(group));
}

/* Results of a task or an objective that this version lacks are passed over. */
static bool add_group(const store *stored, const json_t *group, json_t *all, GError **error) {
    km_question question;
    if (!km_question_read(json_array_get(group, 0), &question, NULL))
        return true;
    g_autoptr(km_evidence) evidence =
        km_evidence_gather(stored->dataset, &question, NULL, NULL, error);
    for (size_t i = 0; evidence && i < evidence->platform_count; i++) {
        const km_platform *platform = &evidence->platforms[i];
        if (!km_id_same(platform->machine->id, stored->platform->machine->id))
            continue;
        g_autoptr(km_task) whole = km_task_new(evidence, platform, NULL);
        g_autoptr(km_task) task =
            whole ? tested_part(stored, json_array_get(group, 0), whole) : NULL;
        if (task)
            json_array_append_new(all, stand_group(stored, group, task));
    }
    return evidence;
}

json_t *km_stored_standings(km_dataset *dataset, const km_platform *platform, GError **error) {
    g_autoptr(json_t) groups = json_object(), all = json_array();
    g_autoptr(GHashTable) results =
        g_hash_table_new_full(km_id_hash, km_id_equal, g_free, (GDestroyNotify)g_array_unref);
    store stored = {dataset, platform, groups, results};
    if (!km_dataset_scan(dataset, &km_evaluations, "id scores", take_evaluation, &stored, error) ||
        !km_dataset_scan(dataset, &km_results, NULL, take_result, results, error))
        return NULL;
    for (void *at = json_object_iter(groups); at; at = json_object_iter_next(groups, at))
        if (!add_group(&stored, json_object_iter_value(at), all, error))
            return NULL;
    return g_steal_pointer(&all);
}

json_t *km_stored_node_standings(km_dataset *dataset, GError **error) {
    km_question question = km_question_default();
    question.axis = &km_dataflow_axis;
    bool has;
    if (!km_has_examples(dataset, &has, error))
        return NULL;
    g_autoptr(km_evidence) evidence =
        has ? km_evidence_gather(dataset, &question, NULL, NULL, error) : NULL;
    g_autoptr(json_t) all = !has || evidence ? json_object() : NULL;
    for (size_t i = 0; evidence && i < evidence->platform_count; i++) {
        g_autoptr(json_t) own = km_stored_standings(dataset, &evidence->platforms[i], error);
        if (!own)
            return NULL;
        if (json_array_size(own))
            json_object_set(all, evidence->platforms[i].name, own);
    }
    return g_steal_pointer(&all);
}

json_t *km_fresh_standings(const GPtrArray *findings) {
    const km_finding *first = findings->pdata[0];
    g_autoptr(GPtrArray) entries = g_ptr_array_new_with_free_func((GDestroyNotify)km_entry_free);
    for (guint i = 0; i < findings->len; i++) {
        const km_finding *finding = findings->pdata[i];
        km_entry_add_run(entry_for(entries, finding->scores), first->setup.task,
                         (km_entry_run){first->setup.seed, 1, finding->picks, NULL});
    }
    return stand(first->setup.task, entries, first->scores, json_array());
}
