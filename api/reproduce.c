#include "api/reproduce.h"

#include "base/named.h"
#include "eval/scores/composition.h"
#include "eval/scores/kept.h"
#include "eval/scores/statistics.h"
#include "formats/import/import.h"

#include <string.h>

const char *const km_way_names[] = {"published", "no-sizes", "program", "suite", NULL};

enum { PLATFORMS = KM_MOST_PUBLISHED_PLATFORMS };

typedef struct {
    const km_published_row *published;
    km_candidate *candidate, *sizeless;
    /* NULL where it does not run. */
    const km_finding *findings[KM_RUN_COUNT][PLATFORMS];
    km_entry *entries[KM_RUN_COUNT][PLATFORMS]; /* where kept predictions stand in for a run */
} table_row;

typedef struct {
    const km_published_table *published;
    GArray *rows;
} table;

struct km_reproduction {
    km_reproduce_request request;
    GArray *tables;
};

static const km_published_row unpublished = {0};
static const km_model *const controls[] = {&km_static_model, &km_blind_model};

static bool is_control(const km_model *model) {
    return model == controls[0] || model == controls[1];
}

static table_row *row_at(const table *own, guint index) {
    return &g_array_index(own->rows, table_row, index);
}

/* It is a control's. */
static table_row *last_row(const table *own) {
    return row_at(own, own->rows->len - 1);
}

static void clear_row(void *item) {
    table_row *row = item;
    g_clear_pointer(&row->candidate, km_candidate_free);
    g_clear_pointer(&row->sizeless, km_candidate_free);
    for (km_way way = 0; way < KM_RUN_COUNT; way++)
        for (size_t p = 0; p < PLATFORMS; p++)
            g_clear_pointer(&row->entries[way][p], km_entry_free);
}

static void clear_table(void *item) {
    g_array_unref(((table *)item)->rows);
}

static bool add_row(table *own, const km_published_row *published, const km_model *model,
                    km_config config, GError **error) {
    g_array_append_vals(own->rows, &(table_row){.published = published}, 1);
    table_row *row = last_row(own);
    config.without_sizes = published->without_sizes;
    row->candidate = km_candidate_new(model, &config, error);
    if (!row->candidate || published->without_sizes || is_control(model))
        return row->candidate;
    config.without_sizes = true;
    row->sizeless = km_candidate_new(model, &config, error);
    return row->sizeless;
}

static const km_published_row *listing(const km_published_table *published, const km_model *model) {
    for (const km_published_row *row = published->rows; row && row->model; row++)
        if (strcmp(row->model, model->name) == 0)
            return row;
    return NULL;
}

/* Whether a table takes a model that it does not list. */
static bool adopts(const km_reproduce_request *request, const km_published_table *published,
                   const km_model *model) {
    bool listed = false;
    for (const km_published_table *const *other = km_published_tables; *other; other++)
        listed |= (!request->table || *other == published) && listing(*other, model);
    return !listed && (request->table || published == km_published_tables[0]);
}

/* The published rows in their order, then other models, then the controls. */
static bool add_rows(table *own, const km_reproduce_request *request, GError **error) {
    const km_published_table *published = own->published;
    bool ok = true, wanted = false;
    for (const km_published_row *row = published->rows; row && row->model; row++)
        for (const km_candidate *const *next = request->candidates; ok && *next; next++)
            if (!is_control((*next)->model) && strcmp(row->model, (*next)->model->name) == 0)
                ok = add_row(own, row, (*next)->model, (*next)->config, error);
    for (const km_candidate *const *next = request->candidates; published->rows && *next; next++) {
        const km_model *model = (*next)->model;
        bool adopted = adopts(request, published, model);
        wanted |= adopted || listing(published, model);
        if (ok && adopted && !is_control(model))
            ok = add_row(own, &unpublished, model, (*next)->config, error);
    }
    wanted |= published->suites && (request->table || request->with_composition);
    for (size_t i = 0; ok && wanted && i < G_N_ELEMENTS(controls); i++) {
        const km_published_row *row = listing(published, controls[i]);
        ok = add_row(own, row ? row : &unpublished, controls[i], (km_config){0}, error);
    }
    return ok;
}

km_reproduction *km_reproduction_new(const km_reproduce_request *request, GError **error) {
    g_autoptr(km_reproduction) made = g_new(km_reproduction, 1);
    *made = (km_reproduction){*request, g_array_new(false, false, sizeof(table))};
    g_array_set_clear_func(made->tables, clear_table);
    for (const km_published_table *const *next = km_published_tables; *next; next++) {
        if (request->table && request->table != *next)
            continue;
        g_autoptr(GArray) rows = g_array_new(false, false, sizeof(table_row));
        g_array_set_clear_func(rows, clear_row);
        if (!add_rows(&(table){*next, rows}, request, error))
            return NULL;
        if (rows->len)
            g_array_append_vals(made->tables, &(table){*next, g_steal_pointer(&rows)}, 1);
    }
    return g_steal_pointer(&made);
}

void km_reproduction_free(km_reproduction *reproduction) {
    g_array_unref(reproduction->tables);
    g_free(reproduction);
}

static bool holds(const char *path, const km_published_data *data) {
    g_autoptr(km_dataset) dataset = km_dataset_open(path, NULL);
    g_autoptr(km_batch) rows = km_batch_new();
    bool found = false;
    if (dataset && km_dataset_load(dataset, &km_machines, "name", rows, NULL))
        for (size_t i = 0; i < km_batch_count(rows, &km_machines); i++)
            found |= g_strv_contains(
                data->platforms, ((const km_machine *)km_batch_row(rows, &km_machines, i))->name);
    return found;
}

bool km_reproduction_import(const km_reproduction *reproduction, const char *dataset,
                            const char *folder, GError **error) {
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (guint t = 0; t < reproduction->tables->len; t++) {
        const km_published_data *data =
            g_array_index(reproduction->tables, table, t).published->data;
        bool held = holds(dataset, data);
        if (!g_hash_table_add(seen, (void *)data) || (!folder && held))
            continue;
        g_autofree char *inner = folder ? g_build_filename(folder, data->name, NULL) : NULL;
        km_import_request request = {
            .format = data->name,
            .path = inner && g_file_test(inner, G_FILE_TEST_IS_DIR) ? inner : folder,
            .output = dataset,
            .progress = reproduction->request.progress};
        if (km_import(&request, &(km_import_counts){0}, error))
            continue;
        if (!folder)
            g_prefix_error(error, "give the published files with --data DIR, since ");
        else if (held)
            g_prefix_error(error, "leave out --data, or name a new file with --dataset, since ");
        return false;
    }
    return true;
}

static const char *split_of(const table_row *row, km_way way) {
    const char *own = row->published->split ? row->published->split : "published";
    return way == KM_RUN_PROGRAM || way == KM_RUN_SUITE ? km_way_names[way] : own;
}

/* NULL if the row does not run that way. */
static const km_candidate *candidate_of(const table *own, const table_row *row, km_way way) {
    if (way == KM_RUN_PUBLISHED)
        return row->candidate;
    if (!own->published->data->leaks || !own->published->rows || row->published->without_sizes)
        return NULL;
    return way == KM_RUN_NO_SIZES ? row->sizeless : row->candidate;
}

static bool add_run(km_study *study, const km_reproduce_request *wanted, const table *own,
                    table_row *row, km_way way, GError **error) {
    const km_published_data *data = own->published->data;
    const km_candidate *candidate = candidate_of(own, row, way);
    /* Kept predictions need only the task, which a control brings without reading any code. */
    const km_candidate *candidates[] = {wanted->kept ? last_row(own)->candidate : candidate, NULL};
    if (!candidate || (own->published->rows && !wanted->ways[way]))
        return true;
    km_evaluate_request request = km_evaluate_defaults(NULL, wanted->progress);
    request.question.axis = km_named_find(km_axes, "task", data->task, NULL);
    request.split = km_named_find(km_split_methods, "split", split_of(row, way), NULL);
    request.candidates = candidates;
    request.model_seed = wanted->seed;
    for (size_t p = 0; data->platforms[p]; p++) {
        request.platform = data->platforms[p];
        const GPtrArray *findings = km_study_add(study, &request, error);
        if (!findings)
            return false;
        if (findings->len > 1)
            return km_fail(error,
                           "the dataset holds different data for '%s' more than once; name "
                           "a new file with --dataset",
                           request.platform);
        row->findings[way][p] = findings->pdata[0];
        if (wanted->kept && !km_kept_get(wanted->kept, &row->findings[way][p]->setup, candidate,
                                         &row->entries[way][p], error))
            return false;
    }
    return true;
}

/* The published protocols train first, so that an interrupted run has them. */
bool km_reproduction_fill(km_study *study, void *reproduction, GError **error) {
    const km_reproduction *all = reproduction;
    for (km_way way = 0; way < KM_RUN_COUNT; way++)
        for (guint t = 0; t < all->tables->len; t++) {
            const table *own = &g_array_index(all->tables, table, t);
            for (guint r = 0; r < own->rows->len; r++)
                if (!add_run(study, &all->request, own, row_at(own, r), way, error))
                    return false;
        }
    return true;
}

static void set_estimate(json_t *cell, const char *key, km_estimate estimate) {
    json_object_set_new(cell, key, km_json_real(estimate.mean));
    g_autofree char *range = g_strconcat(key, "_interval", NULL);
    json_object_set_new(cell, range,
                        json_pack("[oo]", km_json_real(estimate.low), km_json_real(estimate.high)));
}

static void add_scores(json_t *cell, const km_published_data *data, const km_task *task,
                       const size_t *picks) {
    g_autofree size_t *first = g_new(size_t, task->sample_count);
    g_autofree double *equal = g_new0(double, task->choice_count);
    for (size_t i = 0; i < task->sample_count; i++)
        first[i] = km_task_pick(task, i, equal);
    km_estimate estimates[KM_METRIC_COUNT];
    km_estimate_metrics(task, (km_runs_of_model){&picks, 1}, data->over_first ? first : NULL,
                        estimates);
    json_object_set_new(cell, "correct",
                        json_integer((json_int_t)km_score(task, picks, picks).correct));
    const km_metric shown[] = {KM_METRIC_ACCURACY, KM_METRIC_MEAN_SPEEDUP,
                               KM_METRIC_GEOMETRIC_SPEEDUP};
    for (size_t m = 0; m < G_N_ELEMENTS(shown); m++)
        set_estimate(cell, km_metric_names[shown[m]], estimates[shown[m]]);
}

static json_t *new_cell(const km_finding *finding) {
    return json_pack("{sssssI}", "platform", finding->setup.platform->machine->name, "split",
                     finding->setup.split->method->name, "samples",
                     (json_int_t)finding->setup.task->sample_count);
}

/* What an entry's manifest and a table's cell both say of a run. */
static json_t *facts_of(const km_finding *finding) {
    return json_pack("{ss?sisOsfsI}", "settings", finding->candidate->plan.summary, "version",
                     finding->candidate->model->version, "without_features",
                     json_object_get(finding->scores, "without_features"), "cpu_s",
                     round(finding->validation.cpu_s * 100) / 100, "peak_bytes",
                     (json_int_t)finding->validation.peak_bytes);
}

static json_t *describe_cell(const table *own, const table_row *row, km_way way, size_t platform) {
    const km_finding *finding = row->findings[way][platform];
    json_t *cell = new_cell(finding);
    const km_published_row *printed = way == KM_RUN_PUBLISHED ? row->published : &unpublished;
    if (printed->accuracy[platform] > 0)
        json_object_set_new(cell, "published_accuracy",
                            json_real(printed->accuracy[platform] / 100));
    if (printed->speedup[platform] > 0)
        json_object_set_new(cell, "published_mean_speedup", json_real(printed->speedup[platform]));
    const km_entry *entry = row->entries[way][platform];
    bool ran = finding->picks && finding->candidate == candidate_of(own, row, way);
    if (!entry && !ran)
        return cell;
    g_autoptr(GPtrArray) runs = entry ? km_entry_picks(entry, 1) : NULL;
    g_autoptr(json_t) facts = entry ? json_incref(entry->manifest) : facts_of(finding);
    add_scores(cell, own->published->data, finding->setup.task,
               runs ? runs->pdata[0] : finding->picks);
    const char *const shown[] = {"settings", "without_features", "cpu_s", "peak_bytes"};
    for (size_t i = 0; i < G_N_ELEMENTS(shown); i++)
        json_object_set(cell, shown[i], json_object_get(facts, shown[i]));
    return cell;
}

static json_t *describe_row(const table *own, const table_row *row) {
    const km_candidate *candidate = row->candidate;
    json_t *runs = json_object();
    for (km_way way = 0; way < KM_RUN_COUNT; way++) {
        g_autoptr(json_t) cells = json_array();
        for (size_t p = 0; p < PLATFORMS && row->findings[way][p]; p++)
            json_array_append_new(cells, describe_cell(own, row, way, p));
        if (json_array_size(cells))
            json_object_set(runs, km_way_names[way], cells);
    }
    return json_pack("{sosbsbss?sbss?so}", "model", km_json_string(candidate->name), "sizes",
                     !candidate->config.without_sizes, "control", is_control(candidate->model),
                     "preset", km_candidate_preset(candidate), "after_paper",
                     candidate->plan.after_paper, "paper", candidate->model->paper, "runs", runs);
}

static json_t *describe_oracle(const table *own, const km_finding *const *findings) {
    json_t *cells = json_array();
    for (size_t p = 0; p < PLATFORMS && findings[p]; p++) {
        g_autofree size_t *best = km_task_labels(findings[p]->setup.task);
        json_t *cell = new_cell(findings[p]);
        add_scores(cell, own->published->data, findings[p]->setup.task, best);
        json_array_append_new(cells, cell);
    }
    return json_pack("{sssbsbs{so}}", "model", "oracle", "sizes", true, "control", true, "runs",
                     km_way_names[KM_RUN_PUBLISHED], cells);
}

static json_t *describe_table(const table *own) {
    const km_published_table *published = own->published;
    const km_published_data *data = published->data;
    const km_finding *const *control = last_row(own)->findings[KM_RUN_PUBLISHED];
    json_t *platforms = json_array(), *metrics = json_array(), *notes = json_array();
    const km_task *tasks[PLATFORMS] = {0};
    size_t count = 0;
    for (; data->platforms[count]; count++) {
        json_array_append_new(platforms, json_string(data->headings[count]));
        tasks[count] = control[count] ? control[count]->setup.task : NULL;
    }
    json_t *rows =
        published->suites ? km_composition(tasks, count, published->suites) : json_array();
    for (guint r = 0; published->rows && r < own->rows->len; r++)
        json_array_append_new(rows, describe_row(own, row_at(own, r)));
    if (published->has_accuracy)
        json_array_append_new(metrics, json_string(km_metric_names[KM_METRIC_ACCURACY]));
    if (published->has_speedup)
        json_array_append_new(metrics, json_string(km_metric_names[KM_METRIC_MEAN_SPEEDUP]));
    if (published->has_speedup && control[0])
        json_array_append_new(rows, describe_oracle(own, control));
    if (published->note)
        json_array_append_new(notes, json_string(published->note));
    if (tasks[0] && tasks[0]->sample_count != data->cases)
        json_array_append_new(notes, json_sprintf("This is not the published data: it has %zu "
                                                  "cases, not %zu.",
                                                  tasks[0]->sample_count, data->cases));
    return json_pack("{sssssosososo}", "table", published->name, "title", published->title,
                     "platforms", platforms, "metrics", metrics, "rows", rows, "notes", notes);
}

json_t *km_reproduction_tables(const km_reproduction *reproduction) {
    json_t *tables = json_array();
    for (guint t = 0; t < reproduction->tables->len; t++)
        json_array_append_new(tables,
                              describe_table(&g_array_index(reproduction->tables, table, t)));
    return tables;
}

static bool keep_row(const table_row *row, json_t *kept, GError **error) {
    for (km_way way = 0; way < KM_RUN_COUNT; way++)
        for (size_t p = 0; p < PLATFORMS && row->findings[way][p]; p++) {
            const km_finding *finding = row->findings[way][p];
            g_autoptr(json_t) facts = finding->picks ? facts_of(finding) : NULL;
            km_entry_run run = {finding->validation.seed, 1, finding->picks, NULL};
            if (facts && !km_kept_put(kept, &finding->setup, finding->candidate, run, facts, error))
                return false;
        }
    return true;
}

bool km_reproduction_keep(const km_reproduction *reproduction, json_t *kept, GError **error) {
    for (guint t = 0; t < reproduction->tables->len; t++) {
        const table *own = &g_array_index(reproduction->tables, table, t);
        for (guint r = 0; r < own->rows->len; r++)
            if (!keep_row(row_at(own, r), kept, error))
                return false;
    }
    return true;
}
