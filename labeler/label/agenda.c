#include "labeler/label/agenda.h"

#include "formats/launch/contents.h"
#include "formats/program/program.h"
#include "formats/text/shapes.h"
#include "formats/variant.h"
#include "formats/views/selection.h"
#include "labeler/label/teams.h"
#include "labeler/native.h"

#include <string.h>

typedef struct {
    km_id kernel, id, variant;
    int64_t payload_bytes;
} pending_case;

struct km_agenda {
    km_dataset *dataset;
    const km_label_options *options;
    const GPtrArray *devices;
    bool first_only, with_variants;
    km_id run;
    GHashTable *kernels;  /* the selected ones */
    km_batch *builds;     /* their kernels, recipes and options */
    GHashTable *variants; /* for each stem, an array of those builds */
    GArray *work_groups;  /* of km_written_shape; NULL: all */
    GArray *teams;
    GHashTable *choices; /* by device and shape, since making an id takes a hash */
    GArray *measured;    /* sorted marks of cases with choices: 8 bytes for each row */
    GArray *cases;       /* of pending_case, by kernel and then payload */
    GArray *starts;      /* of guint: where each kernel's cases begin, and the end */
    size_t selected, uncompiled;
};

static bool is_word(const char *list, const char *word) {
    return list && g_ascii_strcasecmp(list, word) == 0;
}

bool km_work_groups_check(const char *list, GError **error) {
    g_autoptr(GArray) sizes = list ? km_shapes_parse(list) : NULL;
    return !list || sizes || is_word(list, "all") || is_word(list, "first") ||
           km_fail_usage(
               error, "--work-groups takes all, first, or sizes such as 64,16x16; not '%s'", list);
}

static bool is_listed(const km_agenda *agenda, km_shape work_group) {
    const GArray *sizes = agenda->work_groups;
    for (guint i = 0; sizes && i < sizes->len; i++)
        if (km_shape_matches(&g_array_index(sizes, km_written_shape, i), work_group))
            return true;
    return !sizes;
}

static uint64_t first_word(km_id id) {
    uint64_t word;
    memcpy(&word, id.bytes, sizeof word);
    return word;
}

static uint64_t mark_of(km_id case_id, km_id choice) {
    return first_word(case_id) + km_mix(first_word(choice));
}

static int compare_marks(const void *a, const void *b) {
    uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;
    return (x > y) - (x < y);
}

static bool note_measured(const void *row, void *data, GError **error G_GNUC_UNUSED) {
    const km_measurement *measurement = row;
    km_agenda *agenda = data;
    uint64_t mark = mark_of(measurement->case_id, measurement->choice);
    bool stale = agenda->options->again ||
                 (agenda->options->again_busy && strcmp(measurement->reason, KM_BUSY_REASON) == 0);
    if (!stale || km_id_same(measurement->run, agenda->run))
        g_array_append_val(agenda->measured, mark);
    return true;
}

static km_choice choice_for(km_agenda *agenda, size_t device, km_shape work_group, km_id variant) {
    if (!km_id_is_none(variant))
        return km_choice_of(agenda->devices->pdata[device], work_group, variant);
    const uint64_t *sides = work_group.size;
    g_autofree char *key = g_strdup_printf("%zu %lu %lu %lu", device, sides[0], sides[1], sides[2]);
    km_choice *choice = g_hash_table_lookup(agenda->choices, key);
    if (!choice) {
        choice = g_new(km_choice, 1);
        *choice = km_choice_of(agenda->devices->pdata[device], work_group, variant);
        g_hash_table_insert(agenda->choices, g_steal_pointer(&key), choice);
    }
    return *choice;
}

/* Those of a case's build, or NULL. */
static const GPtrArray *variants_of(const km_agenda *agenda, const km_case *input) {
    const km_build *build = km_batch_find(agenda->builds, &km_builds, input->build);
    if (!build || !g_hash_table_size(agenda->variants))
        return NULL;
    km_id stem = km_build_stem(build);
    return g_hash_table_lookup(agenda->variants, &stem);
}

static bool read_variants(km_agenda *agenda, GError **error) {
    if (!km_dataset_load(agenda->dataset, &km_builds, "kernel recipe options", agenda->builds,
                         error))
        return false;
    for (size_t i = 0; i < km_batch_count(agenda->builds, &km_builds); i++) {
        const km_build *build = km_batch_row(agenda->builds, &km_builds, i);
        if (!*build->recipe)
            continue;
        km_id stem = km_build_stem(build);
        if (!g_hash_table_contains(agenda->variants, &stem))
            g_hash_table_insert(agenda->variants, g_memdup2(&stem, sizeof stem), g_ptr_array_new());
        g_ptr_array_add(g_hash_table_lookup(agenda->variants, &stem), (km_build *)build);
    }
    return true;
}

/* The new entrant, or NULL if the choice has been measured. */
static km_entrant *enter(const km_agenda *agenda, km_trial *trial, size_t device,
                         km_shape work_group, km_choice choice) {
    uint64_t mark = mark_of(trial->input->id, choice.id);
    if (!g_array_binary_search(agenda->measured, &mark, compare_marks, NULL))
        return km_trial_enter(trial, device, work_group, &choice);
    trial->has_rivals = true;
    return NULL;
}

static bool is_opencl(const km_local_device *device) {
    return !km_device_is_openmp(device) && !km_device_is_for_programs(device);
}

/* The first such device, and its place; or NULL. */
static const km_local_device *find_device(const km_agenda *agenda,
                                          bool (*is_wanted)(const km_local_device *device),
                                          size_t *place) {
    for (*place = 0; *place < agenda->devices->len; ++*place)
        if (is_wanted(agenda->devices->pdata[*place]))
            return agenda->devices->pdata[*place];
    return NULL;
}

/* Devices alternate in the list, so that their samples do. Returns how many take part. */
static size_t enter_work_groups(km_agenda *agenda, km_trial *trial, const km_launch *launch,
                                km_id variant) {
    size_t devices = 0;
    for (size_t i = 0; i < launch->work_group_count && !(devices && agenda->first_only); i++) {
        km_shape work_group = launch->work_groups[i];
        if (!is_listed(agenda, work_group))
            continue;
        devices = 0;
        for (size_t device = 0; device < agenda->devices->len; device++)
            if (is_opencl(agenda->devices->pdata[device])) {
                enter(agenda, trial, device, work_group,
                      choice_for(agenda, device, work_group, variant));
                devices++;
            }
    }
    return devices;
}

/* The variant of a case's build with that recipe, without its code; or NULL. */
static const km_build *variant_named(const km_agenda *agenda, const km_case *input,
                                     const char *recipe) {
    const km_build *build = km_batch_find(agenda->builds, &km_builds, input->build);
    return build ? km_batch_find(agenda->builds, &km_builds, km_variant_id(build, recipe)) : NULL;
}

/* Returns whether the host takes part. */
static bool enter_teams(km_agenda *agenda, km_trial *trial) {
    size_t device;
    const km_local_device *host = find_device(agenda, km_device_is_openmp, &device);
    if (!host)
        return false;
    if (!variant_named(agenda, trial->input, km_native_recipe()) && !km_native_compiler_present()) {
        agenda->uncompiled++;
        return false;
    }
    const km_team *teams = &g_array_index(agenda->teams, km_team, 0);
    for (guint i = 0; i < agenda->teams->len; i++) {
        if (agenda->first_only &&
            memcmp(&teams[i].schedule, &teams->schedule, sizeof teams->schedule) != 0)
            break;
        km_entrant *entrant =
            enter(agenda, trial, device, (km_shape){0}, km_team_choice(host, teams[i]));
        if (entrant)
            entrant->team = teams[i];
    }
    return true;
}

/* A build with OpenMP runs at each count of threads, and any other at one. */
static void enter_build(km_agenda *agenda, km_trial *trial, size_t device, const km_build *build) {
    const km_team *teams = &g_array_index(agenda->teams, km_team, 0);
    bool threaded = km_program_uses_threads(build);
    for (guint i = 0; i < (threaded ? agenda->teams->len : 1); i++) {
        if (memcmp(&teams[i].schedule, &teams->schedule, sizeof teams->schedule) != 0)
            break;
        int threads = threaded ? teams[i].threads : 1;
        km_entrant *entrant =
            enter(agenda, trial, device, (km_shape){0},
                  km_program_choice(agenda->devices->pdata[device], build, threads));
        if (entrant) {
            entrant->build = build;
            entrant->team.threads = threads;
        }
    }
}

/* Returns whether the device for whole programs takes part. */
static bool enter_programs(km_agenda *agenda, km_trial *trial) {
    size_t device;
    const km_build *own = km_batch_find(agenda->builds, &km_builds, trial->input->build);
    if (!own || !find_device(agenda, km_device_is_for_programs, &device))
        return false;
    enter_build(agenda, trial, device, own);
    const GPtrArray *variants = variants_of(agenda, trial->input);
    for (guint i = 0; variants && i < variants->len; i++)
        enter_build(agenda, trial, device, variants->pdata[i]);
    return true;
}

/* Returns whether any choice is selected. */
static bool enter_choices(km_agenda *agenda, km_trial *trial, km_id variant) {
    size_t devices;
    trial->visits = agenda->options->visits;
    if (trial->launch->command) {
        devices = enter_programs(agenda, trial);
    } else if (trial->launch->is_loop) {
        trial->translation = variant_named(agenda, trial->input, KM_TRANSLATION_RECIPE);
        trial->translated = km_variant_launch(KM_TRANSLATION_RECIPE, trial->launch);
        devices = enter_teams(agenda, trial);
        if (trial->translation)
            devices += enter_work_groups(agenda, trial, trial->translated, trial->translation->id);
    } else {
        devices = enter_work_groups(agenda, trial, trial->launch, variant);
        trial->has_rivals |= agenda->with_variants && variants_of(agenda, trial->input);
    }
    trial->has_rivals |= devices == 1;
    return devices > 0;
}

static bool is_selected(const km_agenda *agenda, const km_case *input) {
    const km_label_options *options = agenda->options;
    if (!*input->launch || !g_hash_table_contains(agenda->kernels, &input->kernel) ||
        (options->shards && first_word(input->kernel) % options->shards != options->shard - 1))
        return false;
    for (guint i = 0; options->sizes && i < options->sizes->len; i++)
        if (g_array_index(options->sizes, int64_t, i) == input->size)
            return true;
    return !options->sizes;
}

static km_launch *launch_of(const km_case *input, GError **error) {
    km_launch *launch = km_launch_parse(input->launch, error);
    if (!launch)
        g_prefix_error(error, "case %s: ", km_hex(input->id).text);
    return launch;
}

/* Takes the launch. Returns whether any work-group size is selected. */
static bool note_trial(km_agenda *agenda, const km_case *input, km_id variant, km_launch *launch) {
    g_autoptr(km_trial) trial = km_trial_new(NULL, NULL, input, launch);
    bool selected = enter_choices(agenda, trial, variant);
    pending_case pending = {input->kernel, input->id, variant, input->payload_bytes};
    if (trial->count)
        g_array_append_val(agenda->cases, pending);
    return selected;
}

static bool note_case(const void *row, void *data, GError **error) {
    const km_case *input = row;
    km_agenda *agenda = data;
    if (!is_selected(agenda, input))
        return true;
    g_autoptr(km_launch) launch = launch_of(input, error);
    if (!launch)
        return false;
    agenda->selected += note_trial(agenda, input, (km_id){0}, km_launch_copy(launch));
    const GPtrArray *variants = launch->is_loop || launch->command || !agenda->with_variants
                                    ? NULL
                                    : variants_of(agenda, input);
    for (guint i = 0; variants && i < variants->len; i++) {
        const km_build *variant = variants->pdata[i];
        km_launch *own = km_variant_launch(variant->recipe, launch);
        if (own)
            note_trial(agenda, input, variant->id, own);
    }
    return true;
}

static int compare_cases(const void *a, const void *b) {
    const pending_case *x = a, *y = b;
    int kernels = memcmp(&x->kernel, &y->kernel, sizeof x->kernel);
    return kernels ? kernels
                   : (x->payload_bytes > y->payload_bytes) - (x->payload_bytes < y->payload_bytes);
}

static void group_by_kernel(km_agenda *agenda) {
    g_array_sort(agenda->cases, compare_cases);
    const pending_case *cases = (const pending_case *)agenda->cases->data;
    for (guint i = 0; i <= agenda->cases->len; i++)
        if (i == 0 || i == agenda->cases->len || !km_id_same(cases[i].kernel, cases[i - 1].kernel))
            g_array_append_val(agenda->starts, i);
}

km_agenda *km_agenda_new(const char *path, const km_label_options *options,
                         const GPtrArray *devices, bool first_only, km_id run, GError **error) {
    const char *list = options->work_groups ? options->work_groups : "all";
    g_autoptr(km_agenda) agenda = g_new(km_agenda, 1);
    *agenda = (km_agenda){.dataset = km_dataset_open(path, error),
                          .options = options,
                          .devices = devices,
                          .first_only = first_only || is_word(list, "first"),
                          .with_variants = !first_only,
                          .run = run,
                          .teams = km_teams_parse(options->threads, options->schedules, NULL),
                          .builds = km_batch_new(),
                          .variants = g_hash_table_new_full(km_id_hash, km_id_equal, g_free,
                                                            (GDestroyNotify)g_ptr_array_unref),
                          .work_groups = km_shapes_parse(list),
                          .choices = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                          .measured = g_array_new(false, false, sizeof(uint64_t)),
                          .cases = g_array_new(false, false, sizeof(pending_case)),
                          .starts = g_array_new(false, false, sizeof(guint))};
    if (agenda->dataset)
        agenda->kernels = km_kernels_named(agenda->dataset, options->kernels, error);
    if (!agenda->kernels || !read_variants(agenda, error) ||
        !km_dataset_scan(agenda->dataset, &km_measurements,
                         options->again_busy ? "case choice run reason" : "case choice run",
                         note_measured, agenda, error))
        return NULL;
    g_array_sort(agenda->measured, compare_marks);
    if (!km_dataset_scan(agenda->dataset, &km_cases, "id kernel build size payload_bytes launch",
                         note_case, agenda, error))
        return NULL;
    group_by_kernel(agenda);
    return g_steal_pointer(&agenda);
}

void km_agenda_free(km_agenda *agenda) {
    g_clear_pointer(&agenda->dataset, km_dataset_close);
    g_clear_pointer(&agenda->kernels, g_hash_table_unref);
    km_batch_free(agenda->builds);
    g_hash_table_unref(agenda->variants);
    g_clear_pointer(&agenda->work_groups, g_array_unref);
    g_array_unref(agenda->teams);
    g_hash_table_unref(agenda->choices);
    g_array_unref(agenda->measured);
    g_array_unref(agenda->cases);
    g_array_unref(agenda->starts);
    g_free(agenda);
}

size_t km_agenda_kernels(const km_agenda *agenda) {
    return agenda->starts->len - 1;
}

size_t km_agenda_cases(const km_agenda *agenda) {
    return agenda->cases->len;
}

size_t km_agenda_selected(const km_agenda *agenda) {
    return agenda->selected;
}

size_t km_agenda_uncompiled(const km_agenda *agenda) {
    return agenda->uncompiled;
}

static const void *row_with(km_agenda *agenda, const km_table *table, km_id id, km_batch *rows,
                            GError **error) {
    const void *row = km_batch_find(rows, table, id);
    return row ? row : km_dataset_fetch(agenda->dataset, table, id, rows, error);
}

/* Gives a loop's trial its machine code and its translation, where the dataset has them. */
static bool fetch_loop_code(km_agenda *agenda, km_trial *trial, km_batch *rows, GError **error) {
    const km_build *native = variant_named(agenda, trial->input, km_native_recipe());
    if (native)
        trial->build = row_with(agenda, &km_builds, native->id, rows, error);
    if (!trial->build || !trial->translation)
        return trial->build != NULL;
    trial->translation = row_with(agenda, &km_builds, trial->translation->id, rows, error);
    return trial->translation != NULL;
}

static bool fetch_variants(km_agenda *agenda, km_trial *trial, km_batch *rows, GError **error) {
    for (km_entrant *each = trial->entrants; each < trial->entrants + trial->count; each++) {
        each->build = row_with(agenda, &km_builds, each->build->id, rows, error);
        if (!each->build)
            return false;
    }
    return true;
}

GPtrArray *km_agenda_trials(km_agenda *agenda, size_t kernel, km_batch *rows, GError **error) {
    g_autoptr(GPtrArray) trials = g_ptr_array_new_with_free_func((GDestroyNotify)km_trial_free);
    const guint *range = &g_array_index(agenda->starts, guint, kernel);
    for (guint i = range[0]; i < range[1]; i++) {
        const pending_case *pending = &g_array_index(agenda->cases, pending_case, i);
        const km_kernel *code = row_with(agenda, &km_kernels, pending->kernel, rows, error);
        const km_case *input = code ? row_with(agenda, &km_cases, pending->id, rows, error) : NULL;
        bool is_variant = !km_id_is_none(pending->variant);
        const km_build *build =
            input ? row_with(agenda, &km_builds, is_variant ? pending->variant : input->build, rows,
                             error)
                  : NULL;
        g_autoptr(km_launch) launch = build ? launch_of(input, error) : NULL;
        if (!launch)
            return NULL;
        km_trial *trial = km_trial_new(code, build, input,
                                       is_variant ? km_variant_launch(build->recipe, launch)
                                                  : g_steal_pointer(&launch));
        enter_choices(agenda, trial, pending->variant);
        g_ptr_array_add(trials, trial);
        if ((trial->launch->is_loop && !fetch_loop_code(agenda, trial, rows, error)) ||
            (trial->launch->command && !fetch_variants(agenda, trial, rows, error)))
            return NULL;
    }
    return g_steal_pointer(&trials);
}

km_batch *km_agenda_blobs(km_agenda *agenda, const km_trial *trial, GError **error) {
    g_autoptr(km_batch) blobs = km_batch_new();
    for (size_t i = 0; i < trial->launch->allocation_count; i++) {
        km_id blob = trial->launch->allocations[i].blob;
        if (!km_id_is_none(blob) && !row_with(agenda, &km_blobs, blob, blobs, error))
            return NULL;
    }
    return g_steal_pointer(&blobs);
}
