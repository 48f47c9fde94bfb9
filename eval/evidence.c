#include "eval/evidence.h"

#include "formats/views/ranking.h"

#include <string.h>

typedef struct {
    km_evidence *evidence;
    GHashTable *cases, *choices; /* an id's row */
    GHashTable *runs;            /* an id's place in time */
    km_platform **platform_of;   /* each choice's, or NULL */
} reading;

km_option km_evidence_option(const km_evidence *evidence, size_t choice_index) {
    const km_choice *choice = km_batch_row(evidence->rows, &km_choices, choice_index);
    const km_build *build = km_batch_find(evidence->rows, &km_builds, choice->build);
    const char *variant = build ? build->recipe : km_id_is_none(choice->build) ? "" : "unknown";
    return (km_option){choice, km_batch_find(evidence->rows, &km_devices, choice->device), variant,
                       build ? build->options : ""};
}

/* For a table whose rows begin with their id. */
static GHashTable *index_rows(const km_batch *rows, const km_table *table) {
    GHashTable *index = g_hash_table_new(km_id_hash, km_id_equal);
    for (size_t i = 0; i < km_batch_count(rows, table); i++)
        g_hash_table_insert(index, (void *)km_batch_row(rows, table, i), GSIZE_TO_POINTER(i));
    return index;
}

static GHashTable *order_runs(const km_batch *rows) {
    g_autoptr(GPtrArray) runs = g_ptr_array_new();
    km_runs_in_order(rows, runs);
    GHashTable *order = g_hash_table_new(km_id_hash, km_id_equal);
    for (size_t i = 0; i < runs->len; i++)
        g_hash_table_insert(order, runs->pdata[i], GSIZE_TO_POINTER(i));
    return order;
}

static bool find_row(GHashTable *index, km_id id, uint32_t *row) {
    void *found = NULL;
    bool present = g_hash_table_lookup_extended(index, &id, NULL, &found);
    *row = (uint32_t)GPOINTER_TO_SIZE(found);
    return present;
}

static km_seen observe(const km_measurement *measured, const km_question *question, km_cost *cost) {
    *cost = km_cost_of(NAN, NAN, NAN);
    if (measured->outcome == KM_UNCHECKED)
        return KM_SEEN_NOTHING;
    if (measured->outcome != KM_OK && measured->outcome != KM_TIMEOUT)
        return KM_SEEN_FAILURE;
    km_cost own = question->objective->cost(measured, question);
    km_cost time = km_measured_time(measured);
    bool known = own.value > 0 && isfinite(own.value);
    if (time.value > question->deadline_s && (known || measured->outcome == KM_TIMEOUT)) {
        *cost = km_cost_scaled(time, 1 / question->deadline_s);
        return KM_SEEN_LATE;
    }
    if (known)
        *cost = own;
    return known ? KM_SEEN_COST : KM_SEEN_NOTHING;
}

/* A sum over the rows, so that their order does not matter. Their ids are hashes already. */
static void add_to_state(km_id *state, km_id first, km_id second, km_id third) {
    uint64_t words[4][2];
    const km_id ids[] = {*state, first, second, third};
    memcpy(words, ids, sizeof words);
    for (size_t w = 0; w < 2; w++)
        words[0][w] += (words[1][w] | 1) * (words[2][w] | 1) * (words[3][w] | 1);
    memcpy(state, words[0], sizeof *state);
}

static bool add_measurement(const void *row, void *data, GError **error) {
    (void)error;
    const km_measurement *measured = row;
    reading *state = data;
    km_observation observation;
    if (!find_row(state->cases, measured->case_id, &observation.case_index) ||
        !find_row(state->choices, measured->choice, &observation.choice_index) ||
        !state->platform_of[observation.choice_index])
        return true;
    if (!find_row(state->runs, measured->run, &observation.run_order))
        observation.run_order = UINT32_MAX;
    km_platform *platform = state->platform_of[observation.choice_index];
    observation.seen = observe(measured, &state->evidence->question, &observation.cost);
    g_array_append_val(platform->observations, observation);
    add_to_state(&platform->state, measured->case_id, measured->choice, measured->run);
    return true;
}

static int compare_observations(const void *first, const void *second) {
    const km_observation *a = first, *b = second;
    if (a->case_index != b->case_index)
        return a->case_index < b->case_index ? -1 : 1;
    if (a->choice_index != b->choice_index)
        return a->choice_index < b->choice_index ? -1 : 1;
    return (a->run_order > b->run_order) - (a->run_order < b->run_order);
}

/* A later run replaces an earlier one, unless it did not measure the objective. */
static void keep_latest(GArray *observations) {
    g_array_sort(observations, compare_observations); /* stable */
    km_observation *all = (void *)observations->data;
    guint kept = 0;
    for (guint i = 0; i < observations->len; i++) {
        if (!kept || all[kept - 1].case_index != all[i].case_index ||
            all[kept - 1].choice_index != all[i].choice_index)
            all[kept++] = all[i];
        else if (all[i].seen != KM_SEEN_NOTHING)
            all[kept - 1] = all[i];
    }
    g_array_set_size(observations, kept);
}

static void add_groups_to_state(const km_evidence *evidence, km_platform *platform) {
    g_autoptr(GArray) numbers = g_array_new(false, false, sizeof(size_t));
    const km_observation *all = (void *)platform->observations->data;
    for (guint i = 0; i < platform->observations->len; i++) {
        if (i && all[i].case_index == all[i - 1].case_index)
            continue;
        const km_case *measured = km_batch_row(evidence->rows, &km_cases, all[i].case_index);
        km_groups groups = km_grouping_find(evidence->grouping, measured->kernel);
        g_array_append_val(numbers, groups.family);
        g_array_append_val(numbers, groups.program);
        g_array_append_vals(numbers, groups.suites, (guint)groups.suite_count);
    }
    km_id groups = km_id_of_bytes(numbers->data, numbers->len * sizeof(size_t));
    platform->state = km_id_of(km_hex(platform->machine->id).text, km_hex(platform->state).text,
                               km_hex(groups).text, NULL);
}

static void list_platforms(km_evidence *evidence) {
    size_t count = evidence->platform_count = km_batch_count(evidence->rows, &km_machines);
    evidence->platforms = g_new(km_platform, count);
    for (size_t i = 0; i < count; i++) {
        const km_machine *machine = km_batch_row(evidence->rows, &km_machines, i);
        size_t namesakes = 0;
        for (size_t j = 0; j < count; j++) {
            const km_machine *other = km_batch_row(evidence->rows, &km_machines, j);
            namesakes += strcmp(other->name, machine->name) == 0;
        }
        evidence->platforms[i] = (km_platform){
            .machine = machine,
            .name = namesakes > 1
                        ? g_strdup_printf("%s@%.8s", machine->name, km_hex(machine->id).text)
                        : g_strdup(machine->name),
            .observations = g_array_new(false, false, sizeof(km_observation)),
        };
    }
}

static bool read_measurements(km_dataset *dataset, km_evidence *evidence, GError **error) {
    list_platforms(evidence);
    size_t choice_count = km_batch_count(evidence->rows, &km_choices);
    g_autoptr(GHashTable) machines = index_rows(evidence->rows, &km_machines);
    g_autoptr(GHashTable) cases = index_rows(evidence->rows, &km_cases);
    g_autoptr(GHashTable) choices = index_rows(evidence->rows, &km_choices);
    g_autoptr(GHashTable) runs = order_runs(evidence->rows);
    g_autofree km_platform **platform_of = g_new0(km_platform *, choice_count);
    for (size_t i = 0; i < choice_count; i++) {
        const km_device *device = km_evidence_option(evidence, i).device;
        uint32_t machine;
        if (device && find_row(machines, device->machine, &machine))
            platform_of[i] = &evidence->platforms[machine];
    }
    g_autofree char *columns = g_strconcat("case choice run outcome time_s time_low_s time_high_s ",
                                           evidence->question.objective->columns, NULL);
    reading state = {evidence, cases, choices, runs, platform_of};
    return km_dataset_scan(dataset, &km_measurements, columns, add_measurement, &state, error);
}

km_evidence *km_evidence_load(km_dataset *dataset, const km_question *question, GError **error) {
    static const struct {
        const km_table *table;
        const char *columns;
    } wanted[] = {
        {&km_machines, NULL},
        {&km_devices, NULL},
        {&km_choices, NULL},
        {&km_builds, "kernel recipe options"},
        {&km_cases, "kernel build source name payload_bytes transfer_bytes work_items"},
        {&km_inputs, NULL},
        {&km_origins, "kernel parent suite program name"},
        {&km_traits, "kernel trait"},
        {&km_runs, "started"},
    };
    g_autoptr(km_evidence) evidence = g_new(km_evidence, 1);
    *evidence = (km_evidence){.question = *question, .rows = km_batch_new()};
    for (size_t i = 0; i < G_N_ELEMENTS(wanted); i++)
        if (!km_dataset_load(dataset, wanted[i].table, wanted[i].columns, evidence->rows, error))
            return NULL;
    evidence->grouping = km_grouping_new(evidence->rows);
    if (question->axis->labels_nodes)
        return g_steal_pointer(&evidence);
    if (question->axis->annotation && !km_read_annotations(dataset, evidence, error))
        return NULL;
    if (!question->axis->annotation && !read_measurements(dataset, evidence, error))
        return NULL;
    for (size_t i = 0; i < evidence->platform_count; i++) {
        keep_latest(evidence->platforms[i].observations);
        add_groups_to_state(evidence, &evidence->platforms[i]);
    }
    return g_steal_pointer(&evidence);
}

void km_evidence_free(km_evidence *evidence) {
    for (size_t i = 0; i < evidence->platform_count; i++) {
        g_free(evidence->platforms[i].name);
        g_array_unref(evidence->platforms[i].observations);
        g_clear_pointer(&evidence->platforms[i].examples, g_array_unref);
    }
    g_free(evidence->platforms);
    g_clear_pointer(&evidence->grouping, km_grouping_free);
    km_batch_free(evidence->rows);
    g_free(evidence);
}
