#include "eval/board/entry.h"

#include "eval/board/sequences.h"
#include "eval/scores/metrics.h"

#include <string.h>

enum { LONGEST_NAME = 80 };

static const char harness[] = "harness", self_reported[] = "self-reported";

/* What packing adds to a manifest. */
static const char *const packed_keys[] = {"run_by", "runs", "checksum", NULL};

static void clear_run(void *item) {
    g_free(((km_entry_run *)item)->picks);
    g_strfreev(((km_entry_run *)item)->sequences);
}

km_entry *km_entry_new(json_t *manifest, bool by_harness) {
    km_entry *entry = g_new(km_entry, 1);
    *entry = (km_entry){json_incref(manifest), by_harness,
                        g_array_new(false, false, sizeof(km_entry_run))};
    g_array_set_clear_func(entry->runs, clear_run);
    return entry;
}

void km_entry_free(km_entry *entry) {
    json_decref(entry->manifest);
    g_array_unref(entry->runs);
    g_free(entry);
}

static const km_entry_run *run_at(const km_entry *entry, size_t index) {
    return &g_array_index(entry->runs, km_entry_run, index);
}

void km_entry_add_run(km_entry *entry, const km_task *task, km_entry_run run) {
    if (task->replayed)
        run.sequences =
            run.picks ? km_sequences_of_picks(task, run.picks) : g_strdupv(run.sequences);
    run.picks = g_memdup2(run.picks, km_task_pick_count(task) * sizeof *run.picks);
    for (guint i = entry->runs->len; i-- > 0;)
        if (run_at(entry, i)->seed == run.seed && run_at(entry, i)->share == run.share)
            g_array_remove_index(entry->runs, i);
    g_array_append_val(entry->runs, run);
}

GPtrArray *km_entry_picks(const km_entry *entry, double share) {
    GPtrArray *picks = g_ptr_array_new();
    for (guint i = 0; i < entry->runs->len; i++)
        if (run_at(entry, i)->share == share)
            g_ptr_array_add(picks, run_at(entry, i)->picks);
    return picks;
}

const char *km_entry_run_by(const km_entry *entry) {
    return entry->by_harness ? harness : self_reported;
}

km_entry *km_entry_find(const GPtrArray *entries, const char *name) {
    for (guint i = 0; i < entries->len; i++)
        if (strcmp(km_entry_name(entries->pdata[i]), name) == 0)
            return entries->pdata[i];
    return NULL;
}

static bool check_name(const char *name, GError **error) {
    if (g_utf8_strlen(name, -1) > LONGEST_NAME ||
        !g_regex_match_simple("^(?=.*[\\pL\\pN])[^\\s\\pC](\\PC*[^\\s\\pC])?\\z", name, 0, 0))
        return km_fail(error,
                       "an entry needs a name of up to %d printable characters, with a letter or "
                       "digit and no space at either end; '%s' is not one",
                       LONGEST_NAME, name);
    return (g_ascii_strcasecmp(name, "oracle") && g_ascii_strcasecmp(name, "best fixed")) ||
           km_fail(error, "'%s' is the name of a control; choose another", name);
}

bool km_manifest_check(const json_t *manifest, GError **error) {
    static const char *const texts[] = {"name",     "benchmark", "dataset_hash", "authors",
                                        "code",     "paper",     "command",      "hardware",
                                        "settings", "tuning",    "outside_data", "preset"};
    if (!json_is_object(manifest))
        return km_fail(error, "it is not a JSON object");
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        const json_t *value = json_object_get(manifest, texts[i]);
        if (value && !json_is_string(value) && !json_is_null(value))
            return km_fail(error, "its '%s' must be a string", texts[i]);
    }
    return check_name(km_json_get_text(manifest, "name"), error);
}

/* It shows an edit. It is no signature: whoever reads this can compute one. */
static km_id_hex checksum_of(const json_t *packed) {
    g_autoptr(json_t) covered = json_object();
    static const char *const keys[] = {"name",       "benchmark", "dataset_hash",
                                       "folds_hash", "runs",      "command",
                                       "settings",   "code_hash", "outside_data"};
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        json_object_set(covered, keys[i], json_object_get(packed, keys[i]));
    g_autofree char *text =
        json_dumps(covered, JSON_COMPACT | JSON_SORT_KEYS | JSON_REAL_PRECISION(9));
    return km_hex(km_id_of(text, NULL));
}

/* What a run states of itself: the samples that are right, and its regret or its F1. */
typedef struct {
    size_t correct;
    const char *key;
    double value;
} claim;

/* Speedups are not stored, so any baseline will do. */
static claim score_run(const km_task *task, const size_t *picks) {
    km_scores scores = km_score(task, picks, picks);
    return km_task_labels_nodes(task) ? (claim){scores.correct, "f1", scores.f1}
                                      : (claim){scores.correct, "regret", scores.regret};
}

static json_t *pack_run(const km_entry_run *run, const km_roster *roster) {
    json_t *packed = json_pack("{sI so*}", "seed", (json_int_t)run->seed, "training_share",
                               run->share < 1 ? json_real(run->share) : NULL);
    if (run->sequences) {
        json_object_set_new(packed, "sequences", km_sequences_pack(roster, run->sequences));
        return packed;
    }
    claim scores = score_run(roster->task, run->picks);
    json_object_update_new(packed, json_pack("{sI sf so}", "correct", (json_int_t)scores.correct,
                                             scores.key, round(scores.value * 1e6) / 1e6, "picks",
                                             km_roster_encode_picks(roster, run->picks)));
    return packed;
}

static json_t *without_packed_keys(const json_t *object) {
    json_t *manifest = json_deep_copy(object);
    for (const char *const *key = packed_keys; *key; key++)
        json_object_del(manifest, *key);
    return manifest;
}

json_t *km_entry_pack(const km_entry *entry, const km_roster *roster) {
    json_t *packed = without_packed_keys(entry->manifest), *runs = json_array();
    for (guint i = 0; i < entry->runs->len; i++)
        json_array_append_new(runs, pack_run(run_at(entry, i), roster));
    json_object_set_new(packed, "dataset_hash", json_string(km_hex(roster->hash).text));
    json_object_set_new(packed, "run_by", json_string(km_entry_run_by(entry)));
    json_object_set_new(packed, "runs", runs);
    if (entry->by_harness)
        json_object_set_new(packed, "checksum", json_string(checksum_of(packed).text));
    return packed;
}

static bool check_picks(const km_task *task, const size_t *picks, const json_t *stated,
                        GError **error) {
    for (size_t i = 0; i < task->sample_count; i++)
        if (!km_cell_is_legal(&km_task_row(task, i)[picks[km_task_first_pick(task, i)]]))
            return km_fail(error, "it picks '%s' for case %s, which cannot run that way",
                           task->choice_names[picks[i]], km_hex(task->samples[i].case_id).text);
    claim scores = score_run(task, picks);
    double value = km_json_get_real(stated, scores.key);
    int64_t correct = km_json_get_int(stated, "correct");
    return (correct == (int64_t)scores.correct &&
            fabs(value - scores.value) <= 1e-6 * (1 + scores.value)) ||
           km_fail(error,
                   "it states %" G_GINT64_FORMAT " correct and a %s of %g, but its picks earn "
                   "%zu and %g",
                   correct, scores.key, value, scores.correct, scores.value);
}

static bool unpack_run(km_entry *entry, const json_t *run, const km_roster *roster,
                       GError **error) {
    const json_t *seed = json_object_get(run, "seed");
    double share =
        json_object_get(run, "training_share") ? km_json_get_real(run, "training_share") : 1;
    if (!json_is_integer(seed) || (uint64_t)json_integer_value(seed) > UINT32_MAX ||
        !(share > 0 && share <= 1))
        return km_fail(error, "each of its runs needs a seed, and a training share of at most 1");
    g_autofree size_t *picks = NULL;
    g_auto(GStrv) sequences = NULL;
    if (roster->task->replayed)
        sequences = km_sequences_unpack(roster, json_object_get(run, "sequences"), error);
    else
        picks = km_roster_decode_picks(roster, json_object_get(run, "picks"), error);
    if (!sequences && (!picks || !check_picks(roster->task, picks, run, error)))
        return false;
    guint before = entry->runs->len;
    km_entry_add_run(entry, roster->task,
                     (km_entry_run){(uint32_t)json_integer_value(seed), share, picks, sequences});
    return entry->runs->len > before ||
           km_fail(error, "it has two runs of seed %" JSON_INTEGER_FORMAT,
                   json_integer_value(seed));
}

static bool check_packed(const json_t *packed, const km_roster *roster, GError **error) {
    const char *hash = km_json_get_text(packed, "dataset_hash");
    const char *run_by = km_json_get_text(packed, "run_by");
    if (!km_manifest_check(packed, error))
        return false;
    if (g_ascii_strcasecmp(hash, km_hex(roster->hash).text) != 0)
        return km_fail(error, "its dataset_hash is '%s', but the data has '%s'", hash,
                       km_hex(roster->hash).text);
    if (json_array_size(json_object_get(packed, "runs")) > KM_MOST_RUNS)
        return km_fail(error, "it has over %d runs", KM_MOST_RUNS);
    if (strcmp(run_by, harness) != 0)
        return strcmp(run_by, self_reported) == 0 ||
               km_fail(error, "its run_by must be '%s' or '%s'", harness, self_reported);
    return strcmp(km_json_get_text(packed, "checksum"), checksum_of(packed).text) == 0 ||
           km_fail(error, "it claims a run by the harness, but is not as the harness wrote it");
}

km_entry *km_entry_unpack(const json_t *packed, const km_roster *roster, GError **error) {
    if (!check_packed(packed, roster, error))
        return NULL;
    g_autoptr(json_t) manifest = without_packed_keys(packed);
    g_autoptr(km_entry) entry =
        km_entry_new(manifest, strcmp(km_json_get_text(packed, "run_by"), harness) == 0);
    const json_t *runs = json_object_get(packed, "runs");
    for (size_t i = 0; i < json_array_size(runs); i++)
        if (!unpack_run(entry, json_array_get(runs, i), roster, error))
            return NULL;
    g_autoptr(GPtrArray) whole = km_entry_picks(entry, 1);
    if (whole->len)
        return g_steal_pointer(&entry);
    km_fail(error, "it has no run on all the training data");
    return NULL;
}
