/* A run goes over the agenda in batches of kernels: all processors compile a batch, and then its
 * cases are measured one at a time. Cases are stored a window at a time, once the machine is known
 * to have been quiet during it. */
#include "labeler/label/label.h"

#include "base/system.h"
#include "labeler/label/agenda.h"
#include "labeler/label/quiet.h"
#include "labeler/label/race.h"
#include "labeler/label/teams.h"
#include "labeler/native.h"

#include <unistd.h>

enum { KERNELS_PER_LANE = 6, MOST_REPEATS = 2 };

/* Long enough for the system's count of idle time to mean something. */
#define WINDOW_S 0.3
#define CASE_ALLOWANCE_S 1.0
/* A whole program's runs are long, and all its variants share one race. */
#define PROGRAM_ALLOWANCE_S 100.0

typedef struct {
    const km_label_options *options;
    km_label_summary *summary;
    const km_host *host;
    const GPtrArray *devices;
    km_writer *writer;
    km_crew *crew;
    km_meters *meters;
    bool calibrated;
    km_agenda *agenda;
    double deadline;
    size_t cases_passed; /* of this agenda, measured or not */
    km_watch watch;
    GArray *window;   /* of km_race: run, and not yet stored */
    bool always_busy; /* measuring again did not help last time */
} session;

static void begin_window(session *run) {
    km_watch_begin(&run->watch, km_crew_used(run->crew).processor_s);
}

static double end_window(session *run) {
    return km_watch_end(&run->watch, km_crew_used(run->crew).processor_s);
}

/* Sets `finished` unless the budget ran out. */
static bool run_race(session *run, km_race race, bool *finished, GError **error) {
    g_autoptr(km_batch) blobs = km_agenda_blobs(run->agenda, race.trial, error);
    g_autoptr(GError) trouble = NULL;
    race.blobs = blobs;
    *finished = blobs && km_race_run(&race, &trouble);
    if (trouble && km_now() < run->deadline)
        return km_fail(error, "%s", trouble->message);
    return blobs;
}

static void store_trial(session *run, const km_trial *trial, double stretch) {
    km_label_summary *summary = run->summary;
    km_writer_add(run->writer, &km_machines, run->host->machine);
    size_t leaders = 0, contested = 0;
    for (size_t device = 0; device < run->devices->len; device++) {
        const km_entrant *leader = km_trial_leader(trial, device);
        leaders += leader != NULL;
        contested += leader && km_trial_contested(trial, leader);
    }
    km_trial_store(trial, stretch, run->writer);
    for (const km_entrant *each = trial->entrants; each < trial->entrants + trial->count; each++) {
        const km_local_device *local = run->devices->pdata[each->device];
        km_writer_add(run->writer, &km_devices, local->row);
        (*(each->row.outcome == KM_OK ? &summary->measurements : &summary->failures))++;
    }
    summary->cases++;
    summary->decided += leaders > 1 && !contested && stretch == 1;
    if (stretch > 1 && !summary->disturbed++)
        km_progress_note(run->options->progress,
                         "the machine stays busy, so intervals are wider and more cases tie; "
                         "'label --again-busy' measures them anew");
}

static bool repeat_window(session *run, GError **error) {
    g_usleep(G_USEC_PER_SEC / 5);
    begin_window(run);
    for (guint i = 0; i < run->window->len;) {
        bool finished;
        if (!run_race(run, g_array_index(run->window, km_race, i), &finished, error))
            return false;
        if (finished)
            i++;
        else
            g_array_remove_index(run->window, i);
    }
    return true;
}

static bool close_window(session *run, GError **error) {
    if (!run->window->len)
        return true;
    double stretch = end_window(run);
    for (int repeats = 0; stretch > 1 && !run->always_busy && repeats < MOST_REPEATS; repeats++) {
        if (run->deadline - km_now() < 2 * (km_now() - run->watch.began) + 1)
            break;
        if (!repeat_window(run, error))
            return false;
        stretch = end_window(run);
    }
    run->always_busy = stretch > 1;
    for (guint i = 0; i < run->window->len; i++)
        store_trial(run, g_array_index(run->window, km_race, i).trial, stretch);
    g_array_set_size(run->window, 0);
    bool stored = km_writer_checkpoint(run->writer, error);
    begin_window(run);
    return stored;
}

/* A kernel gets at least its smallest case, and larger ones until `share_end`. */
static bool measure_kernel(session *run, km_assignment *assignment, double share_end,
                           GError **error) {
    const GPtrArray *trials = assignment->trials;
    for (guint i = 0; i < trials->len && km_now() < (i ? share_end : run->deadline); i++) {
        double share_s = (share_end - km_now()) / (trials->len - i);
        km_trial *trial = trials->pdata[i];
        double most_s = trial->launch->command ? PROGRAM_ALLOWANCE_S : CASE_ALLOWANCE_S;
        km_race race = {.crew = run->crew,
                        .meters = run->meters,
                        .options = run->options,
                        .assignment = assignment,
                        .trial = trial,
                        .allowance_s = CLAMP(share_s, CASE_ALLOWANCE_S / 20, most_s),
                        .deadline = run->deadline};
        bool finished;
        if (!run_race(run, race, &finished, error))
            return false;
        if (finished)
            g_array_append_val(run->window, race);
        if (km_now() - run->watch.began >= WINDOW_S && !close_window(run, error))
            return false;
        km_progress_step(run->options->progress, "label", run->cases_passed + i + 1,
                         km_agenda_cases(run->agenda));
    }
    run->cases_passed += trials->len;
    for (size_t i = 0; i < assignment->seat_count; i++)
        km_worker_release(assignment->seats[i].worker);
    return true;
}

/* When the next `some` of `left` equal shares of the time until `end` are used up. */
static double share_end(double end, size_t some, size_t left) {
    return km_now() + (end - km_now()) * (double)some / (double)left;
}

static bool measure_batch(session *run, GPtrArray *batch, size_t kernels_left, GError **error) {
    double end = share_end(run->deadline, batch->len, kernels_left);
    if (run->meters && !run->calibrated)
        km_meters_calibrate(run->meters);
    run->calibrated = true;
    km_crew_compile(run->crew, batch, run->options, end, run->deadline);
    begin_window(run);
    for (guint i = 0; i < batch->len; i++)
        if (!measure_kernel(run, batch->pdata[i], share_end(end, 1, batch->len - i), error))
            return false;
    /* Compiling the next batch takes a while, and an interruption should not cost these rows. */
    return close_window(run, error) && km_writer_flush(run->writer, error);
}

static bool measure_agenda(session *run, GError **error) {
    size_t kernels = km_agenda_kernels(run->agenda);
    /* Under a budget, little should be compiled that may never be measured. */
    size_t batch_size =
        km_crew_lanes(run->crew) * (run->options->budget_s > 0 ? 2 : KERNELS_PER_LANE);
    run->cases_passed = 0;
    bool ok = true;
    for (size_t first = 0; ok && first < kernels && km_now() < run->deadline; first += batch_size) {
        km_progress_step(run->options->progress, "label", run->cases_passed,
                         km_agenda_cases(run->agenda));
        g_autoptr(km_batch) rows = km_batch_new();
        g_autoptr(GPtrArray) batch =
            g_ptr_array_new_with_free_func((GDestroyNotify)km_assignment_free);
        for (size_t kernel = first; kernel < MIN(first + batch_size, kernels); kernel++) {
            GPtrArray *trials = km_agenda_trials(run->agenda, kernel, rows, error);
            if (!trials)
                return false;
            g_ptr_array_add(batch, km_assignment_new(run->crew, trials));
        }
        int turn = km_turn_take(run->deadline, run->options->progress);
        ok = measure_batch(run, batch, kernels - first, error);
        if (turn >= 0)
            close(turn);
    }
    km_progress_step(run->options->progress, "label", 1, 1);
    return ok;
}

static void open_meters(session *run) {
    if (run->options->energy == KM_ENERGY_NONE)
        return;
    run->meters =
        km_meters_open((const km_local_device *const *)run->devices->pdata, run->devices->len);
    if (km_meters_gap(run->meters))
        km_progress_note(run->options->progress, "%s", km_meters_gap(run->meters));
    if (!km_meters_any(run->meters))
        g_clear_pointer(&run->meters, km_meters_close);
}

/* Under a budget, the first pass takes one work-group size, so that many kernels get a label, and
 * later ones spend what is left on what is missing. */
static bool run_passes(session *run, const char *path, GError **error) {
    bool budgeted = run->options->budget_s > 0;
    for (size_t pass = 0;; pass++) {
        bool first_only = budgeted && pass == 0;
        g_autoptr(km_agenda) agenda = km_agenda_new(path, run->options, run->devices, first_only,
                                                    km_writer_run(run->writer), error);
        if (!agenda)
            return false;
        if (pass == 0 && km_agenda_uncompiled(agenda))
            km_progress_note(run->options->progress,
                             "%zu OpenMP cases are not timed on the host: there is no Clang here, "
                             "and the dataset has no '%s' build of them",
                             km_agenda_uncompiled(agenda), km_native_recipe());
        if (!km_agenda_selected(agenda) && !run->options->shards)
            km_progress_note(run->options->progress,
                             "there is no case to measure at these sizes and work-group sizes; "
                             "'kernelmill show' prints a kernel's plans");
        run->summary->cases_left = km_agenda_cases(agenda);
        if (!km_agenda_selected(agenda) ||
            (!first_only && (!km_agenda_cases(agenda) || km_now() >= run->deadline)))
            return true;
        run->agenda = agenda;
        if (!measure_agenda(run, error))
            return false;
        if (!budgeted) {
            run->summary->cases_left = 0;
            return true;
        }
    }
}

void km_label_summary_add(km_label_summary *total, const km_label_summary *part) {
    total->cases += part->cases;
    total->measurements += part->measurements;
    total->failures += part->failures;
    total->decided += part->decided;
    total->disturbed += part->disturbed;
    total->cases_left += part->cases_left;
    total->seconds += part->seconds;
    total->driver_s += part->driver_s;
}

km_plan_options km_label_planning(const km_label_options *options) {
    return (km_plan_options){.sizes = options->sizes,
                             .kernels = options->kernels,
                             .unconfined = options->unconfined,
                             .progress = options->progress};
}

static bool note_kind(const void *row, void *has, GError **error G_GNUC_UNUSED) {
    const km_kernel *kernel = row;
    ((bool *)has)[kernel->kind] |=
        kernel->outcome == KM_OK && (kernel->kind != KM_KIND_PROGRAM || kernel->files.size);
    return true;
}

/* Whole programs need no driver, and their device is there only for a dataset that has some. */
static km_host *find_host(const bool *has, const km_label_options *options, GError **error) {
    bool only_programs = has[KM_KIND_PROGRAM] && !has[KM_KIND_OPENCL] && !has[KM_KIND_OPENMP];
    g_autoptr(km_host) host = only_programs
                                  ? km_host_new(options->unconfined, error)
                                  : km_host_discover(options->unconfined, options->progress, error);
    if (!host || (only_programs && !km_host_add_programs(host, error)))
        return NULL;
    g_autoptr(GError) why = NULL;
    if (has[KM_KIND_PROGRAM] && !only_programs && !km_host_add_programs(host, &why))
        km_progress_note(options->progress, "%s", why->message);
    if (has[KM_KIND_OPENMP] && !km_host_planning_device(host, KM_KIND_OPENMP))
        km_progress_note(options->progress,
                         "OpenMP's threads cannot be timed here, since " KM_OPENMP_LIBRARY
                         " did not load");
    return g_steal_pointer(&host);
}

bool km_label_dataset(const char *path, const km_label_options *options, km_label_summary *summary,
                      GError **error) {
    *summary = (km_label_summary){0};
    double began = km_now(), budget_s = options->budget_s > 0 ? options->budget_s : INFINITY;
    g_autoptr(GArray) teams = km_teams_parse(options->threads, options->schedules, error);
    if (!teams || !km_work_groups_check(options->work_groups, error))
        return false;
    /* A wrong file or device should be told before any time goes into planning. */
    g_autoptr(km_dataset) present = km_dataset_open(path, error);
    bool has[KM_KIND_PROGRAM + 1] = {false};
    g_autoptr(km_host) host = present && km_dataset_scan(present, &km_kernels, "kind outcome files",
                                                         note_kind, has, error)
                                  ? find_host(has, options, error)
                                  : NULL;
    g_autoptr(GPtrArray) devices =
        host ? km_host_select(host, options->devices, has[KM_KIND_OPENMP], error) : NULL;
    g_clear_pointer(&present, km_dataset_close);
    double planning_began = km_now();
    km_plan_options planning = km_label_planning(options);
    planning.deadline = options->budget_s > 0 ? began + budget_s / 2 : 0;
    if (!devices || !km_plan_dataset(path, &planning, error))
        return false;
    double planning_s = km_now() - planning_began;

    g_autoptr(km_writer) writer = km_writer_open(path, error);
    if (!writer)
        return false;
    g_autoptr(km_crew) crew = km_crew_new(host, devices);
    g_autoptr(GArray) window = g_array_new(false, false, sizeof(km_race));
    session run = {.options = options,
                   .summary = summary,
                   .host = host,
                   .devices = devices,
                   .writer = writer,
                   .crew = crew,
                   .deadline = began + budget_s,
                   .window = window};
    open_meters(&run);
    bool ok = run_passes(&run, path, error);
    g_clear_pointer(&run.meters, km_meters_close);
    /* Shards would wait for each other to rewrite the file, so theirs stay parts. */
    if (!ok)
        km_writer_flush(writer, NULL);
    else if (!options->shards)
        ok = km_writer_finish(writer, error);
    summary->driver_s = km_crew_used(crew).driver_s;
    summary->seconds = km_now() - began - planning_s;
    return ok;
}
