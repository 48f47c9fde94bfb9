#include "eval/board/standings.h"

#include "base/compare.h"
#include "eval/scores/record.h"
#include "eval/scores/statistics.h"

#include <stdlib.h>

static const double significance = 0.05;

typedef struct {
    GPtrArray *names; /* in order */
    size_t *of;       /* each sample's */
} suite_list;

static void clear_suites(suite_list *suites) {
    g_ptr_array_unref(suites->names);
    g_free(suites->of);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(suite_list, clear_suites)

/* Suites are numbered by name. */
static suite_list list_suites(const km_task *task) {
    size_t numbers = 0;
    for (size_t i = 0; i < task->sample_count; i++)
        numbers = MAX(numbers, task->samples[i].groups.suites[0] + 1);
    g_autofree const char **names = g_new0(const char *, numbers);
    g_autofree size_t *places = g_new(size_t, numbers);
    for (size_t i = 0; i < task->sample_count; i++)
        names[task->samples[i].groups.suites[0]] = km_sample_suite(&task->samples[i]);
    suite_list suites = {g_ptr_array_new(), g_new(size_t, task->sample_count)};
    for (size_t number = 0; number < numbers; number++) {
        places[number] = suites.names->len;
        if (names[number])
            g_ptr_array_add(suites.names, (char *)names[number]);
    }
    for (size_t i = 0; i < task->sample_count; i++)
        suites.of[i] = places[task->samples[i].groups.suites[0]];
    return suites;
}

/* For each part of the samples: its cases, and its accuracy, regret and F1 as means over the seeds.
 */
static json_t *score_parts(const km_task *task, km_runs_of_model runs, const size_t *part_of,
                           size_t parts) {
    size_t size = km_tally_size(task);
    g_autofree double *tallies = g_malloc0_n(parts * runs.count, size * sizeof *tallies);
    for (size_t seed = 0; seed < runs.count; seed++)
        for (size_t i = 0; i < task->sample_count; i++)
            km_tally_add(task, i, runs.picks[seed], runs.picks[seed],
                         tallies + ((part_of ? part_of[i] : 0) * runs.count + seed) * size);
    json_t *list = json_array();
    for (size_t part = 0; part < parts; part++) {
        const double *own = tallies + part * runs.count * size;
        double accuracy = 0, regret = 0, f1 = 0, metrics[KM_METRIC_COUNT];
        for (size_t seed = 0; seed < runs.count; seed++) {
            km_tally_metrics(task, own + seed * size, metrics);
            accuracy += metrics[KM_METRIC_ACCURACY] / (double)runs.count;
            regret += metrics[KM_METRIC_REGRET] / (double)runs.count;
            f1 += metrics[KM_METRIC_F1] / (double)runs.count;
        }
        json_array_append_new(
            list, json_pack("{sIsfsoso}", "cases", (json_int_t)own[KM_TALLY_CASES], "accuracy",
                            accuracy, "regret", km_json_real(regret), "f1", km_json_real(f1)));
    }
    return list;
}

static json_t *add_metrics(json_t *row, const km_task *task, km_runs_of_model runs) {
    km_estimate estimates[KM_METRIC_COUNT];
    km_estimate_metrics(task, runs, NULL, estimates);
    for (size_t m = 0; m < KM_METRIC_COUNT; m++) {
        static const char *const endings[] = {"", "_low", "_high", "_spread"};
        const double values[] = {estimates[m].mean, estimates[m].low, estimates[m].high,
                                 estimates[m].spread};
        for (size_t i = 0; i < G_N_ELEMENTS(endings); i++) {
            g_autofree char *key = g_strconcat(km_metric_names[m], endings[i], NULL);
            json_object_set_new(row, key, km_json_real(values[i]));
        }
    }
    return row;
}

json_t *km_standing_of(const km_task *task, const size_t *picks) {
    return add_metrics(json_object(), task, (km_runs_of_model){&picks, 1});
}

static json_t *make_row(const char *name, const km_task *task, km_runs_of_model runs,
                        const suite_list *suites) {
    json_t *row = add_metrics(json_pack("{ss}", "name", name), task, runs);
    json_t *parts = score_parts(task, runs, suites->of, suites->names->len);
    for (guint i = 0; i < suites->names->len; i++)
        json_object_set_new(json_array_get(parts, i), "suite",
                            km_json_string(suites->names->pdata[i]));
    json_object_set_new(row, "suites", parts);
    return row;
}

static km_runs_of_model runs_of(const GPtrArray *picks) {
    return (km_runs_of_model){(const size_t *const *)picks->pdata, picks->len};
}

/* Adds a point for each training share, if there are several. */
static void add_curve(json_t *curves, const km_task *task, const km_entry *entry) {
    g_autofree double *shares = g_new(double, entry->runs->len);
    for (guint i = 0; i < entry->runs->len; i++)
        shares[i] = g_array_index(entry->runs, km_entry_run, i).share;
    qsort(shares, entry->runs->len, sizeof *shares, km_compare_doubles);
    if (shares[0] == 1)
        return;
    json_t *points = json_array();
    for (guint i = 0; i < entry->runs->len; i++) {
        if (i && shares[i] == shares[i - 1])
            continue;
        g_autoptr(GPtrArray) picks = km_entry_picks(entry, shares[i]);
        g_autoptr(json_t) whole = score_parts(task, runs_of(picks), NULL, 1);
        json_object_set_new(json_array_get(whole, 0), "training", json_real(100 * shares[i]));
        json_array_extend(points, whole);
    }
    json_array_append_new(curves,
                          json_pack("{ssso}", "name", km_entry_name(entry), "points", points));
}

typedef struct {
    const km_entry *entry;
    GPtrArray *picks;
    json_t *row;
    double merit; /* higher is better */
} contender;

static int better_first(const void *first, const void *second) {
    const contender *a = first, *b = second;
    return a->merit != b->merit ? (a->merit < b->merit) - (a->merit > b->merit)
                                : strcmp(km_entry_name(a->entry), km_entry_name(b->entry));
}

static bool is_blind(const km_entry *entry) {
    return entry->by_harness && strcmp(km_entry_name(entry), km_blind_model.name) == 0;
}

/* Going down the table, an entry shares the rank of its group's leader unless that beats it. */
static void add_ranks(const km_task *task, const contender *field, size_t count, km_metric metric) {
    g_autofree km_runs_of_model *runs = g_new(km_runs_of_model, count);
    for (size_t i = 0; i < count; i++)
        runs[i] = runs_of(field[i].picks);
    g_autofree double *p_values = km_paired_tests(task, runs, count, metric);
    for (size_t i = 0, leader = 0; i < count; i++) {
        leader = p_values[leader * count + i] < significance ? i : leader;
        json_object_set_new(field[i].row, "rank", json_integer((json_int_t)leader + 1));
        json_t *against = json_object();
        for (size_t other = 0; other < count; other++) {
            double p = p_values[i * count + other];
            if (other == i)
                continue;
            json_object_set_new(against, km_entry_name(field[other].entry), json_real(p));
            if (is_blind(field[other].entry))
                json_object_set_new(field[i].row, "beats_blind",
                                    json_boolean(i < other && p < significance));
        }
        json_object_set_new(field[i].row, "p_values", against);
    }
}

static json_t *rank_entries(const km_task *task, const GPtrArray *entries, km_metric metric,
                            const suite_list *suites, json_t *curves) {
    json_t *rows = json_array();
    if (!entries->len)
        return rows;
    g_autofree contender *field = g_new(contender, entries->len);
    for (guint i = 0; i < entries->len; i++) {
        const km_entry *entry = entries->pdata[i];
        GPtrArray *picks = km_entry_picks(entry, 1);
        json_t *row = make_row(km_entry_name(entry), task, runs_of(picks), suites);
        json_object_update_new(row, json_pack("{sssIsO}", "run_by", km_entry_run_by(entry), "seeds",
                                              (json_int_t)picks->len, "manifest", entry->manifest));
        double score = km_json_get_real(row, km_metric_names[metric]);
        field[i] = (contender){entry, picks, row, metric == KM_METRIC_REGRET ? -score : score};
    }
    qsort(field, entries->len, sizeof *field, better_first);
    add_ranks(task, field, entries->len, metric);
    for (guint i = 0; i < entries->len; i++) {
        add_curve(curves, task, field[i].entry);
        json_array_append_new(rows, field[i].row);
        g_ptr_array_unref(field[i].picks);
    }
    return rows;
}

static size_t count_programs(const km_task *task) {
    g_autofree size_t *programs = g_new(size_t, task->sample_count);
    for (size_t i = 0; i < task->sample_count; i++)
        programs[i] = task->samples[i].groups.program;
    return km_groups_renumber(programs, task->sample_count);
}

json_t *km_standings(const km_task *task, const GPtrArray *entries, km_metric ranked_by) {
    g_auto(suite_list) suites = list_suites(task);
    size_t fixed_choice;
    g_autofree size_t *fixed = km_picks_best_fixed(task, &fixed_choice);
    g_autofree size_t *oracle = km_task_labels(task);
    json_t *curves = json_array();
    return json_pack(
        "{ss* ss so* sI sI so so so s[oo] ss so}", "baseline", task->baseline, "ranked_by",
        km_metric_names[ranked_by], "nodes",
        km_task_labels_nodes(task) ? json_integer((json_int_t)km_task_pick_count(task)) : NULL,
        "cases", (json_int_t)task->sample_count, "programs", (json_int_t)count_programs(task),
        "choices", km_choice_names(task), "best_fixed",
        km_json_string(task->choice_names[fixed_choice]), "entries",
        rank_entries(task, entries, ranked_by, &suites, curves), "controls",
        make_row(km_task_labels_nodes(task) ? "all positive" : "best fixed", task,
                 (km_runs_of_model){(const size_t *[]){fixed}, 1}, &suites),
        make_row("oracle", task, (km_runs_of_model){(const size_t *[]){oracle}, 1}, &suites),
        "curve_unit", "% of the training kernels", "curves", curves);
}
