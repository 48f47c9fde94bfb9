#include "eval/board/benchmark.h"

#include "base/named.h"
#include "eval/board/predictions.h"
#include "eval/question_json.h"
#include "formats/text/json_file.h"
#include "formats/text/sheet.h"
#include "formats/text/text.h"

#include <string.h>

enum { FORMAT = 1 };

const char km_benchmark_file[] = "benchmark.json";
const km_split_method km_given_split = {.name = "given", .summary = "folds from a file"};

char *km_benchmark_parse_title(const char *title, int64_t *version, GError **error) {
    g_autoptr(GRegex) form = g_regex_new("^([a-z0-9][a-z0-9._-]{0,79}?)(?:-v([1-9][0-9]{0,5}))?\\z",
                                         G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(form, title, 0, &match)) {
        km_fail_usage(error,
                      "'%s' cannot name a benchmark; use up to 80 lower-case letters, digits, "
                      "hyphens, dots and underscores",
                      title);
        return NULL;
    }
    g_autofree char *number = g_match_info_fetch(match, 2);
    *version = number ? g_ascii_strtoll(number, NULL, 10) : 0;
    return g_match_info_fetch(match, 1);
}

bool km_ranking_metric_find(const km_axis *axis, const char *name, km_metric *metric,
                            GError **error) {
    km_metric usual = axis->labels_nodes ? KM_METRIC_F1 : KM_METRIC_REGRET;
    *metric = g_strcmp0(name, km_metric_names[KM_METRIC_ACCURACY]) ? usual : KM_METRIC_ACCURACY;
    return !name || strcmp(name, km_metric_names[*metric]) == 0 ||
           km_fail_usage(error, "entries are ranked by %s or accuracy, not by '%s'",
                         km_metric_names[usual], name);
}

static bool read_definition(km_benchmark *benchmark, GError **error) {
    const json_t *definition = benchmark->definition;
    if (km_json_get_int(definition, "format") != FORMAT)
        return km_fail(error, "this kernelmill reads benchmarks of format %d only", FORMAT);
    benchmark->name = km_json_get_text(definition, "name");
    benchmark->version = km_json_get_int(definition, "version");
    benchmark->seed = (uint32_t)km_json_get_int(definition, "seed");
    benchmark->title =
        g_strdup_printf("%s-v%" G_GINT64_FORMAT, benchmark->name, benchmark->version);
    g_autofree char *folder_name = g_path_get_basename(benchmark->folder);
    if (strcmp(folder_name, benchmark->title) != 0)
        return km_fail(error, "its name and version call for the folder %s", benchmark->title);
    if (!km_id_parse(km_json_get_text(definition, "dataset_hash"), &benchmark->hash))
        return km_fail(error, "its dataset_hash is not 32 hexadecimal digits");
    const char *split = km_json_get_text(definition, "split");
    benchmark->method = strcmp(split, km_given_split.name) == 0
                            ? &km_given_split
                            : km_named_find(km_split_methods, "split", split, error);
    return benchmark->method && km_question_read(definition, &benchmark->question, error) &&
           km_ranking_metric_find(benchmark->question.axis,
                                  km_json_get_text(definition, "ranked_by"), &benchmark->ranked_by,
                                  error);
}

km_benchmark *km_benchmark_read(const char *folder, GError **error) {
    g_autofree char *path = g_build_filename(folder, km_benchmark_file, NULL);
    g_autoptr(km_benchmark) benchmark = g_new(km_benchmark, 1);
    *benchmark =
        (km_benchmark){.folder = g_strdup(folder), .definition = km_json_read_file(path, error)};
    g_autoptr(GError) why = NULL;
    if (benchmark->definition && read_definition(benchmark, &why))
        return g_steal_pointer(&benchmark);
    if (why)
        km_fail(error, "%s: %s", path, why->message);
    return NULL;
}

void km_benchmark_free(km_benchmark *benchmark) {
    json_decref(benchmark->definition);
    g_free(benchmark->title);
    g_free(benchmark->folder);
    g_free(benchmark);
}

/* Published protocols deal each class in turn, so their folds would give away the labels of data
 * that may not be passed on. Those are dealt again when needed, and checked against their hash. */
static bool folds_tell_labels(const km_setup *setup) {
    const km_split_method *method = setup->split->method;
    return setup->task->published != KM_UNPUBLISHED && !method->apart && !method->given;
}

void km_benchmark_pin(json_t *definition, const km_setup *setup, const km_roster *roster) {
    const km_task *task = setup->task;
    const km_split *split = setup->split;
    json_object_set_new(definition, "platform", km_json_string(setup->platform->name));
    km_question_write(setup->question, task->device, definition);
    json_object_update_new(
        definition,
        json_pack("{si ss sI so ss sI sI ss so*}", "format", FORMAT, "dataset_hash",
                  km_hex(roster->hash).text, "cases", (json_int_t)task->sample_count, "choices",
                  km_choice_names(task), "split", split->method->name, "seed",
                  (json_int_t)setup->seed, "fold_count", (json_int_t)split->fold_count,
                  "folds_hash", km_hex(km_roster_hash_numbers(roster, split->folds)).text, "folds",
                  folds_tell_labels(setup)
                      ? NULL
                      : km_roster_encode(roster, split->folds, split->fold_count)));
}

char *km_benchmark_dataset(const km_benchmark *benchmark) {
    const char *relative = km_json_get_text(benchmark->definition, "dataset");
    g_autofree char *path = g_build_filename(benchmark->folder, relative, NULL);
    return g_file_test(path, G_FILE_TEST_IS_REGULAR) ? g_steal_pointer(&path) : NULL;
}

static size_t *find_folds(const km_benchmark *benchmark, const km_roster *roster, GError **error) {
    const json_t *stored = json_object_get(benchmark->definition, "folds");
    size_t count = roster->task->sample_count;
    if (stored || !benchmark->method->deal) {
        int64_t fold_count = km_json_get_int(benchmark->definition, "fold_count");
        return km_roster_decode(roster, stored, (size_t)CLAMP(fold_count, 1, (int64_t)count),
                                "folds", error);
    }
    g_autofree size_t *folds = g_new0(size_t, count);
    return benchmark->method->deal(roster->task, benchmark->seed, folds, error)
               ? g_steal_pointer(&folds)
               : NULL;
}

size_t *km_benchmark_folds(const km_benchmark *benchmark, const km_roster *roster, GError **error) {
    g_autofree size_t *folds = find_folds(benchmark, roster, error);
    if (folds && strcmp(km_hex(km_roster_hash_numbers(roster, folds)).text,
                        km_json_get_text(benchmark->definition, "folds_hash")) == 0)
        return g_steal_pointer(&folds);
    if (folds)
        km_fail(error, "its folds do not have its folds_hash");
    g_prefix_error(error, "the benchmark %s: ", benchmark->title);
    return NULL;
}

void km_split_method_clear(km_split_method *method) {
    g_clear_pointer(&method->given, g_hash_table_unref);
}

static GHashTable *new_fold_table(void) {
    return g_hash_table_new_full(km_id_hash, km_id_equal, g_free, g_free);
}

static void set_fold(GHashTable *table, km_id id, size_t fold) {
    g_hash_table_insert(table, g_memdup2(&id, sizeof id), g_memdup2(&fold, sizeof fold));
}

GHashTable *km_folds_by_case(const km_task *task, const size_t *folds) {
    GHashTable *table = new_fold_table();
    for (size_t i = 0; i < task->sample_count; i++)
        set_fold(table, task->samples[i].case_id, folds[i]);
    return table;
}

enum { FOLD, ID, CASE };

/* A case may recur with the same fold, as it does in an export of measurements. */
static bool read_fold_row(const km_sheet *sheet, size_t row, GHashTable *table, GError **error) {
    size_t column = *km_sheet_text(sheet, row, ID) ? ID : CASE, fold = SIZE_MAX;
    km_id id;
    if (!km_case_name_parse(km_sheet_text(sheet, row, column), &id))
        return km_sheet_refuse(sheet, row, column, "is not a case's id", error);
    if (!km_sheet_whole(sheet, row, FOLD, &fold, error))
        return false;
    const size_t *before = g_hash_table_lookup(table, &id);
    if (fold == SIZE_MAX || (before && *before != fold))
        return km_sheet_refuse(sheet, row, column, "must have one fold", error);
    set_fold(table, id, fold);
    return true;
}

static int lower_fold_first(const void *a, const void *b) {
    return (*(const size_t *)a > *(const size_t *)b) - (*(const size_t *)a < *(const size_t *)b);
}

static void renumber_folds(GHashTable *table) {
    g_autoptr(GList) folds = g_list_sort(g_hash_table_get_values(table), lower_fold_first);
    size_t last = *(size_t *)folds->data, number = 0;
    for (const GList *link = folds; link; link = link->next) {
        size_t *fold = link->data;
        number += *fold != last;
        last = *fold;
        *fold = number;
    }
}

GHashTable *km_folds_read(const char *path, GError **error) {
    static const km_sheet_column columns[] = {
        [FOLD] = {"fold", true, false}, [ID] = {"id", false, true}, [CASE] = {"case", false, true}};
    g_autoptr(GBytes) contents = km_read_file(path, KM_MOST_SHEET_MEBIBYTES, error);
    g_autoptr(km_sheet) sheet =
        contents ? km_sheet_parse(path, contents, columns, G_N_ELEMENTS(columns), error) : NULL;
    if (!sheet || (!km_sheet_row_count(sheet) && !km_fail(error, "%s has no rows", path)))
        return NULL;
    g_autoptr(GHashTable) table = new_fold_table();
    for (size_t row = 0; row < km_sheet_row_count(sheet); row++)
        if (!read_fold_row(sheet, row, table, error))
            return NULL;
    renumber_folds(table);
    return g_steal_pointer(&table);
}
