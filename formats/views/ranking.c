#include "formats/views/ranking.h"

#include "base/compare.h"
#include "formats/variant.h"

#include <stdlib.h>
#include <string.h>

struct km_ranking {
    GArray *standings, *verdicts; /* the verdicts are in the order of (case number, machine) */
    GPtrArray *cases;
    GHashTable *case_numbers;
};

/* An id with its place in some order. Millions of measurements are sorted by these numbers. */
typedef struct {
    km_id id;
    uint32_t number;
    size_t first_verdict; /* of a case */
} numbered;

typedef struct {
    km_id id, machine, device;
} placed_choice;

typedef struct {
    uint32_t case_number, choice, run;
    km_outcome outcome;
    km_cost time;
} entry;

typedef struct {
    km_ranking *ranking;
    GHashTable *wanted;
    GArray *choices; /* by machine, device and id */
    GPtrArray *runs; /* oldest first */
    GHashTable *choice_numbers, *run_numbers;
    GArray *entries;
    km_batch *rows;
} reading;

static int compare_runs(const void *first, const void *second) {
    const km_run *a = *(const km_run *const *)first, *b = *(const km_run *const *)second;
    int order = strcmp(a->started, b->started);
    return order ? order : km_compare_ids(&a->id, &b->id);
}

void km_runs_in_order(const km_batch *rows, GPtrArray *runs) {
    for (size_t i = 0; i < km_batch_count(rows, &km_runs); i++)
        g_ptr_array_add(runs, (void *)km_batch_row(rows, &km_runs, i));
    g_ptr_array_sort(runs, compare_runs);
}

km_cost km_measured_time(const km_measurement *measurement) {
    if (measurement->outcome != KM_TIMEOUT)
        return km_cost_of(measurement->time_s, measurement->time_low_s, measurement->time_high_s);
    double bound = isnan(measurement->time_low_s) ? 0 : measurement->time_low_s;
    return (km_cost){bound, bound, INFINITY};
}

static int compare_choices(const void *left, const void *right) {
    const placed_choice *a = left, *b = right;
    int order = km_compare_ids(&a->machine, &b->machine);
    order = order ? order : km_compare_ids(&a->device, &b->device);
    return order ? order : km_compare_ids(&a->id, &b->id);
}

static int compare_entries(const void *left, const void *right) {
    const entry *a = left, *b = right;
    if (a->case_number != b->case_number)
        return a->case_number < b->case_number ? -1 : 1;
    if (a->choice != b->choice)
        return a->choice < b->choice ? -1 : 1;
    return (a->run > b->run) - (a->run < b->run);
}

static int compare_standings(const void *left, const void *right) {
    const km_standing *a = left, *b = right;
    if (a->outcome != b->outcome)
        return a->outcome == KM_OK ? -1 : 1;
    if (a->time.value != b->time.value)
        return a->time.value < b->time.value ? -1 : 1;
    return km_compare_ids(&a->choice, &b->choice);
}

static GHashTable *new_numbering(void) {
    return g_hash_table_new_full(km_id_hash, km_id_equal, g_free, NULL);
}

static numbered *add_number(GHashTable *numbering, km_id id) {
    numbered *added = g_new(numbered, 1);
    *added = (numbered){id, g_hash_table_size(numbering), SIZE_MAX};
    g_hash_table_add(numbering, added);
    return added;
}

static bool order_choices_and_runs(reading *read, km_dataset *dataset, GError **error) {
    if (!km_dataset_load(dataset, &km_choices, "device build", read->rows, error) ||
        !km_dataset_load(dataset, &km_builds, "recipe", read->rows, error) ||
        !km_dataset_load(dataset, &km_devices, "machine", read->rows, error) ||
        !km_dataset_load(dataset, &km_runs, "started", read->rows, error))
        return false;
    for (size_t i = 0; i < km_batch_count(read->rows, &km_choices); i++) {
        const km_choice *choice = km_batch_row(read->rows, &km_choices, i);
        const km_device *device = km_batch_find(read->rows, &km_devices, choice->device);
        const km_build *variant = km_batch_find(read->rows, &km_builds, choice->build);
        if (device && (km_id_is_none(choice->build) ||
                       (variant && strcmp(variant->recipe, KM_TRANSLATION_RECIPE) == 0)))
            g_array_append_vals(read->choices,
                                &(placed_choice){choice->id, device->machine, device->id}, 1);
    }
    g_array_sort(read->choices, compare_choices);
    for (guint i = 0; i < read->choices->len; i++)
        add_number(read->choice_numbers, g_array_index(read->choices, placed_choice, i).id);
    km_runs_in_order(read->rows, read->runs);
    for (guint i = 0; i < read->runs->len; i++)
        add_number(read->run_numbers, ((const km_run *)read->runs->pdata[i])->id);
    return true;
}

/* A run whose own row is in another file counts as later than all that are known. */
static uint32_t run_number(reading *read, km_id id) {
    const numbered *run = g_hash_table_lookup(read->run_numbers, &id);
    if (run)
        return run->number;
    g_ptr_array_add(read->runs, (void *)km_batch_add(read->rows, &km_runs, &(km_run){.id = id}));
    return add_number(read->run_numbers, id)->number;
}

static bool add_entry(const void *row, void *data, GError **error G_GNUC_UNUSED) {
    const km_measurement *measured = row;
    reading *read = data;
    const numbered *choice = g_hash_table_lookup(read->choice_numbers, &measured->choice);
    if (!choice || (read->wanted && !g_hash_table_contains(read->wanted, &measured->case_id)))
        return true;
    numbered *input = g_hash_table_lookup(read->ranking->case_numbers, &measured->case_id);
    if (!input) {
        input = add_number(read->ranking->case_numbers, measured->case_id);
        g_ptr_array_add(read->ranking->cases, input);
    }
    entry added = {input->number, choice->number, run_number(read, measured->run),
                   measured->outcome, km_measured_time(measured)};
    g_array_append_val(read->entries, added);
    return true;
}

/* Adds a verdict on the standings from `first` on, or drops them if none finished. */
static void judge(km_ranking *ranking, numbered *input, km_id machine, guint first) {
    km_standing *standings = &g_array_index(ranking->standings, km_standing, first);
    km_verdict verdict = {input->id, machine, NULL, ranking->standings->len - first, true};
    qsort(standings, verdict.count, sizeof *standings, compare_standings);
    if (standings[0].outcome != KM_OK) {
        g_array_set_size(ranking->standings, first);
        return;
    }
    for (size_t i = 1; i < verdict.count; i++)
        verdict.decided = verdict.decided && km_cost_beats(standings[0].time, standings[i].time);
    input->first_verdict = MIN(input->first_verdict, ranking->verdicts->len);
    g_array_append_val(ranking->verdicts, verdict);
}

static const placed_choice *choice_of(const reading *read, const entry *measured) {
    return &g_array_index(read->choices, placed_choice, measured->choice);
}

static void add_standing(const reading *read, const entry *measured, guint first) {
    if ((measured->outcome != KM_OK && measured->outcome != KM_TIMEOUT) ||
        isnan(measured->time.value))
        return;
    GArray *standings = read->ranking->standings;
    const placed_choice *choice = choice_of(read, measured);
    const km_run *run = read->runs->pdata[measured->run];
    km_standing standing = {choice->device, choice->id, run->id, measured->outcome, measured->time};
    km_standing *last =
        standings->len > first ? &g_array_index(standings, km_standing, standings->len - 1) : NULL;
    if (!last || !km_id_same(last->device, choice->device))
        g_array_append_val(standings, standing);
    else if (compare_standings(&standing, last) < 0)
        *last = standing;
}

static void rank(const reading *read) {
    km_ranking *ranking = read->ranking;
    g_array_sort(read->entries, compare_entries);
    guint first = 0;
    for (guint i = 0; i < read->entries->len; i++) {
        const entry *at = &g_array_index(read->entries, entry, i), *next = at + 1;
        bool same_case = i + 1 < read->entries->len && next->case_number == at->case_number;
        if (same_case && next->choice == at->choice)
            continue;
        add_standing(read, at, first);
        km_id machine = choice_of(read, at)->machine;
        if (same_case && km_id_same(choice_of(read, next)->machine, machine))
            continue;
        if (ranking->standings->len > first)
            judge(ranking, ranking->cases->pdata[at->case_number], machine, first);
        first = ranking->standings->len;
    }
    /* Only now does the array stay where it is. */
    for (size_t i = 0, used = 0; i < ranking->verdicts->len; i++) {
        km_verdict *verdict = &g_array_index(ranking->verdicts, km_verdict, i);
        verdict->standings = &g_array_index(ranking->standings, km_standing, used);
        used += verdict->count;
    }
}

km_ranking *km_ranking_read(km_dataset *dataset, GHashTable *cases, GError **error) {
    g_autoptr(km_ranking) ranking = g_new(km_ranking, 1);
    *ranking = (km_ranking){g_array_new(false, false, sizeof(km_standing)),
                            g_array_new(false, false, sizeof(km_verdict)), g_ptr_array_new(),
                            new_numbering()};
    g_autoptr(GArray) choices = g_array_new(false, false, sizeof(placed_choice));
    g_autoptr(GArray) entries = g_array_new(false, false, sizeof(entry));
    g_autoptr(GPtrArray) runs = g_ptr_array_new();
    g_autoptr(GHashTable) choice_numbers = new_numbering(), run_numbers = new_numbering();
    g_autoptr(km_batch) rows = km_batch_new();
    reading read = {ranking, cases, choices, runs, choice_numbers, run_numbers, entries, rows};
    if (!order_choices_and_runs(&read, dataset, error) ||
        !km_dataset_scan(dataset, &km_measurements,
                         "case choice run outcome time_s time_low_s time_high_s", add_entry, &read,
                         error))
        return NULL;
    rank(&read);
    return g_steal_pointer(&ranking);
}

void km_ranking_free(km_ranking *ranking) {
    if (!ranking)
        return;
    g_array_unref(ranking->standings);
    g_array_unref(ranking->verdicts);
    g_ptr_array_unref(ranking->cases);
    g_hash_table_unref(ranking->case_numbers);
    g_free(ranking);
}

size_t km_ranking_count(const km_ranking *ranking) {
    return ranking->verdicts->len;
}

const km_verdict *km_ranking_verdict(const km_ranking *ranking, size_t index) {
    return &g_array_index(ranking->verdicts, km_verdict, index);
}

const km_verdict *km_ranking_find(const km_ranking *ranking, km_id case_id, km_id machine) {
    const numbered *input = g_hash_table_lookup(ranking->case_numbers, &case_id);
    for (size_t i = input ? input->first_verdict : SIZE_MAX; i < ranking->verdicts->len; i++) {
        const km_verdict *verdict = km_ranking_verdict(ranking, i);
        if (!km_id_same(verdict->case_id, case_id))
            break;
        if (km_id_same(verdict->machine, machine))
            return verdict;
    }
    return NULL;
}

bool km_verdict_is_best(const km_verdict *verdict, const km_measurement *measurement) {
    return verdict && km_id_same(verdict->standings[0].choice, measurement->choice) &&
           km_id_same(verdict->standings[0].run, measurement->run);
}
