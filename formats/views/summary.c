#include "formats/views/summary.h"

#include <string.h>

enum { LISTED_REASONS = 5, COUNTED_REASONS = 20000 };

/* How far a kernel got. */
typedef enum { FOUND, BUILT, PLANNED, THREE_SIZES, LABELLED, MILESTONES } milestone;
static const char *const milestone_keys[] = {"kernels", "built", "planned", "three_sizes",
                                             "labelled"};
typedef enum { HARVEST, PLAN, LABEL, STAGES } stage;
static const char *const stage_keys[] = {"harvest", "plan", "label"};

typedef struct {
    km_id id;
    bool reached[MILESTONES];
    int64_t payloads[2]; /* its first distinct ones */
    int payload_count;
    const km_origin *origin;
    struct {
        km_outcome outcome;
        const char *reason;
    } failures[STAGES]; /* the first in each */
} kernel_state;

typedef struct {
    km_id id;
    kernel_state *kernel;
} case_state;

typedef struct {
    int64_t count;
    char text[];
} tally;

typedef struct {
    km_outcome outcome;
    int64_t count;
    GHashTable *reasons; /* from text to its tally */
} outcome_tally;

typedef struct {
    GPtrArray *kernels;
    GHashTable *kernels_by_id, *cases;
    outcome_tally outcomes[STAGES][KM_OUTCOME_COUNT];
    int64_t attempts;
    case_state last_case; /* a case's measurements mostly lie together */
    GStringChunk *text;
} census;

static void count_outcome(census *all, stage step, kernel_state *kernel, km_outcome outcome,
                          const char *reason) {
    outcome_tally *counted = &all->outcomes[step][outcome];
    counted->outcome = outcome;
    counted->count++;
    /* An ok row may carry a warning, which is counted as a reason. */
    if (outcome == KM_OK && !*reason)
        return;
    g_autofree char *line = g_strndup(reason, strcspn(reason, "\n"));
    if (outcome != KM_OK && kernel && !kernel->failures[step].reason) {
        kernel->failures[step].outcome = outcome;
        kernel->failures[step].reason = g_string_chunk_insert_const(all->text, line);
    }
    if (!counted->reasons)
        counted->reasons = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    tally *same = g_hash_table_lookup(counted->reasons, line);
    if (!same && *line && g_hash_table_size(counted->reasons) < COUNTED_REASONS) {
        same = g_malloc0(sizeof *same + strlen(line) + 1);
        g_hash_table_insert(counted->reasons, memcpy(same->text, line, strlen(line) + 1), same);
    }
    if (same)
        same->count++;
}

static bool count_kernel(const void *row, void *data, GError **error G_GNUC_UNUSED) {
    const km_kernel *kernel = row;
    census *all = data;
    kernel_state *state = g_new(kernel_state, 1);
    *state = (kernel_state){.id = kernel->id, .reached = {true, kernel->outcome == KM_OK}};
    g_ptr_array_add(all->kernels, state);
    g_hash_table_add(all->kernels_by_id, state);
    count_outcome(all, HARVEST, state, kernel->outcome, kernel->reason);
    return true;
}

static bool count_plan(const void *row, void *data, GError **error G_GNUC_UNUSED) {
    const km_plan *plan = row;
    census *all = data;
    count_outcome(all, PLAN, g_hash_table_lookup(all->kernels_by_id, &plan->kernel), plan->outcome,
                  plan->reason);
    return true;
}

static bool count_case(const void *row, void *data, GError **error G_GNUC_UNUSED) {
    const km_case *input = row;
    census *all = data;
    kernel_state *kernel = g_hash_table_lookup(all->kernels_by_id, &input->kernel);
    g_hash_table_add(all->cases, g_memdup2(&(case_state){input->id, kernel}, sizeof(case_state)));
    if (!kernel)
        return true;
    kernel->reached[PLANNED] = true;
    for (int i = 0; i < kernel->payload_count; i++)
        if (kernel->payloads[i] == input->payload_bytes)
            return true;
    if (kernel->payload_count == G_N_ELEMENTS(kernel->payloads))
        kernel->reached[THREE_SIZES] = true;
    else
        kernel->payloads[kernel->payload_count++] = input->payload_bytes;
    return true;
}

static bool count_measurement(const void *row, void *data, GError **error G_GNUC_UNUSED) {
    const km_measurement *measured = row;
    census *all = data;
    if (memcmp(&all->last_case.id, &measured->case_id, sizeof(km_id)) != 0) {
        const case_state *input = g_hash_table_lookup(all->cases, &measured->case_id);
        all->last_case = input ? *input : (case_state){measured->case_id, NULL};
    }
    all->attempts++;
    if (all->last_case.kernel && measured->outcome == KM_OK)
        all->last_case.kernel->reached[LABELLED] = true;
    count_outcome(all, LABEL, all->last_case.kernel, measured->outcome, measured->reason);
    return true;
}

static int compare_tallies(const void *left, const void *right) {
    const tally *a = left, *b = right;
    return a->count != b->count ? (a->count > b->count ? -1 : 1) : strcmp(a->text, b->text);
}

static int compare_outcomes(const void *left, const void *right) {
    const outcome_tally *a = left, *b = right;
    return a->count != b->count ? (a->count > b->count ? -1 : 1)
                                : (int)a->outcome - (int)b->outcome;
}

static json_t *commonest_reasons(GHashTable *reasons) {
    json_t *list = json_array();
    g_autoptr(GList) sorted =
        reasons ? g_list_sort(g_hash_table_get_values(reasons), compare_tallies) : NULL;
    for (GList *at = sorted; at && json_array_size(list) < LISTED_REASONS; at = at->next) {
        const tally *reason = at->data;
        json_array_append_new(
            list, json_pack("{sssI}", "reason", reason->text, "count", (json_int_t)reason->count));
    }
    return list;
}

static json_t *list_stages(const census *all) {
    json_t *stages = json_object();
    for (stage step = 0; step < STAGES; step++) {
        outcome_tally sorted[KM_OUTCOME_COUNT];
        memcpy(sorted, all->outcomes[step], sizeof sorted);
        qsort(sorted, KM_OUTCOME_COUNT, sizeof *sorted, compare_outcomes);
        json_t *list = json_array();
        for (int i = 0; i < KM_OUTCOME_COUNT && sorted[i].count; i++)
            json_array_append_new(list, json_pack("{sssIso}", "outcome",
                                                  km_outcome_names[sorted[i].outcome], "count",
                                                  (json_int_t)sorted[i].count, "reasons",
                                                  commonest_reasons(sorted[i].reasons)));
        json_object_set_new(stages, stage_keys[step], list);
    }
    return stages;
}

static void add_to(json_t *object, const char *key, int64_t amount) {
    json_t *count = json_object_get(object, key);
    if (count)
        json_integer_set(count, json_integer_value(count) + amount);
    else
        json_object_set_new(object, key, json_integer(amount));
}

static void add_milestones(json_t *object, const kernel_state *kernel) {
    for (milestone i = 0; i < MILESTONES; i++)
        add_to(object, milestone_keys[i], kernel->reached[i]);
}

/* A kernel counts once in each suite that has it. */
static json_t *list_suites(const census *all, const km_batch *rows) {
    json_t *list = json_array();
    g_autoptr(GHashTable) suites = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) counted = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < km_batch_count(rows, &km_origins); i++) {
        const km_origin *origin = km_batch_row(rows, &km_origins, i);
        kernel_state *kernel = g_hash_table_lookup(all->kernels_by_id, &origin->kernel);
        if (!kernel ||
            !g_hash_table_add(counted, g_strconcat(km_hex(kernel->id).text, origin->suite, NULL)))
            continue;
        if (!kernel->origin)
            kernel->origin = origin;
        json_t *suite = g_hash_table_lookup(suites, origin->suite);
        if (!suite) {
            suite = json_pack("{ss}", "name", origin->suite);
            json_array_append_new(list, suite);
            g_hash_table_insert(suites, (void *)origin->suite, suite);
        }
        add_milestones(suite, kernel);
    }
    return list;
}

/* With the first failure of the stage that it did not pass. */
static json_t *describe_kernel(const kernel_state *kernel) {
    static const char *const reached_names[] = {"found", "built", "planned", "labelled"};
    stage stopped = kernel->reached[LABELLED]  ? STAGES
                    : kernel->reached[PLANNED] ? LABEL
                    : kernel->reached[BUILT]   ? PLAN
                                               : HARVEST;
    const char *reason = stopped < STAGES ? kernel->failures[stopped].reason : NULL;
    const km_origin *origin = kernel->origin;
    return json_pack("{ssssssssssssss}", "id", km_hex(kernel->id).text, "suite",
                     origin ? origin->suite : "", "program", origin ? origin->program : "", "name",
                     origin ? origin->name : "", "reached", reached_names[stopped], "outcome",
                     km_outcome_names[reason ? kernel->failures[stopped].outcome : KM_OK], "reason",
                     reason ? reason : "");
}

static json_t *count_or_null(int64_t count) {
    return count == KM_MISSING ? json_null() : json_integer(count);
}

static json_t *share(const json_t *object, const char *part, const json_t *of, const char *whole) {
    int64_t total = km_json_get_int(of, whole);
    return total ? json_real((double)km_json_get_int(object, part) / (double)total) : json_null();
}

static void add_wins(const km_ranking *ranking, GHashTable *by_id, json_t *platforms,
                     json_t *devices) {
    size_t i;
    json_t *item;
    json_array_foreach(platforms, i, item) {
        add_to(item, "compared", 0);
        add_to(item, "decided", 0);
    }
    for (i = 0; i < km_ranking_count(ranking); i++) {
        const km_verdict *verdict = km_ranking_verdict(ranking, i);
        if (verdict->count < 2)
            continue;
        json_t *platform = g_hash_table_lookup(by_id, &verdict->machine);
        add_to(platform, "compared", 1);
        add_to(platform, "decided", verdict->decided);
        add_to(g_hash_table_lookup(by_id, &verdict->standings[0].device), "wins", verdict->decided);
    }
    json_array_foreach(platforms, i, item) {
        json_object_set_new(item, "decided_share", share(item, "decided", item, "compared"));
    }
    json_array_foreach(devices, i, item) {
        km_id machine = {0};
        km_id_parse(km_json_get_text(item, "machine"), &machine);
        add_to(item, "wins", 0);
        json_object_set_new(item, "win_share",
                            share(item, "wins", g_hash_table_lookup(by_id, &machine), "decided"));
    }
}

static void add_hardware(json_t *summary, const km_batch *rows, const km_ranking *ranking) {
    json_t *platforms = json_array(), *devices = json_array();
    g_autoptr(GHashTable) by_id = g_hash_table_new(km_id_hash, km_id_equal);
    for (size_t i = 0; i < km_batch_count(rows, &km_machines); i++) {
        const km_machine *machine = km_batch_row(rows, &km_machines, i);
        json_t *item = json_pack("{sssssssoss}", "id", km_hex(machine->id).text, "name",
                                 machine->name, "processor", machine->processor, "cores",
                                 count_or_null(machine->cores), "governor", machine->governor);
        json_array_append_new(platforms, item);
        g_hash_table_insert(by_id, (void *)&machine->id, item);
    }
    for (size_t i = 0; i < km_batch_count(rows, &km_devices); i++) {
        const km_device *device = km_batch_row(rows, &km_devices, i);
        const km_machine *machine = km_batch_find(rows, &km_machines, device->machine);
        json_t *item = json_pack(
            "{ssssssssssssss}", "id", km_hex(device->id).text, "name", device->name, "type",
            km_device_type_names[device->type], "vendor", device->vendor, "driver", device->driver,
            "platform", machine ? machine->name : "", "machine", km_hex(device->machine).text);
        json_array_append_new(devices, item);
        g_hash_table_insert(by_id, (void *)&device->id, item);
    }
    if (ranking)
        add_wins(ranking, by_id, platforms, devices);
    json_object_set_new(summary, "devices", devices);
    json_object_set_new(summary, "platforms", platforms);
}

static json_t *describe(const census *all, const km_batch *rows, const km_ranking *ranking,
                        bool each_kernel) {
    json_t *summary = json_object();
    add_milestones(summary, &(kernel_state){0});
    for (guint i = 0; i < all->kernels->len; i++)
        add_milestones(summary, all->kernels->pdata[i]);
    add_to(summary, "cases", g_hash_table_size(all->cases));
    add_to(summary, "measurements", all->outcomes[LABEL][KM_OK].count);
    add_to(summary, "attempts", all->attempts);
    add_hardware(summary, rows, ranking);
    json_object_set_new(summary, "suites", list_suites(all, rows));
    json_object_set_new(summary, "stages", list_stages(all));
    if (each_kernel) {
        json_t *list = json_array();
        for (guint i = 0; i < all->kernels->len; i++)
            json_array_append_new(list, describe_kernel(all->kernels->pdata[i]));
        json_object_set_new(summary, "kernel_list", list);
    }
    return summary;
}

json_t *km_summarize(km_dataset *dataset, const km_ranking *ranking, bool each_kernel,
                     GError **error) {
    g_autoptr(GPtrArray) kernels = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) kernels_by_id = g_hash_table_new(km_id_hash, km_id_equal);
    g_autoptr(GHashTable) cases = g_hash_table_new_full(km_id_hash, km_id_equal, g_free, NULL);
    g_autoptr(GStringChunk) text = g_string_chunk_new(4096);
    g_autoptr(km_batch) rows = km_batch_new();
    census all = {.kernels = kernels, .kernels_by_id = kernels_by_id, .cases = cases, .text = text};
    bool read =
        km_dataset_scan(dataset, &km_kernels, "id outcome reason", count_kernel, &all, error) &&
        km_dataset_scan(dataset, &km_plans, "kernel outcome reason", count_plan, &all, error) &&
        km_dataset_scan(dataset, &km_cases, "id kernel payload_bytes", count_case, &all, error) &&
        km_dataset_scan(dataset, &km_measurements, "case outcome reason", count_measurement, &all,
                        error) &&
        km_dataset_load(dataset, &km_origins, "kernel suite program name", rows, error) &&
        km_dataset_load(dataset, &km_machines, NULL, rows, error) &&
        km_dataset_load(dataset, &km_devices, NULL, rows, error);
    json_t *summary = read ? describe(&all, rows, ranking, each_kernel) : NULL;
    for (stage step = 0; step < STAGES; step++)
        for (int i = 0; i < KM_OUTCOME_COUNT; i++)
            g_clear_pointer(&all.outcomes[step][i].reasons, g_hash_table_unref);
    return summary;
}
