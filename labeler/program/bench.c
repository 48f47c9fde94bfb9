#include "labeler/program/bench.h"

#include "base/system.h"
#include "formats/dataset.h"
#include "formats/launch/output.h"
#include "formats/program/behaviour.h"
#include "formats/views/ranking.h"
#include "labeler/label/quiet.h"
#include "labeler/label/race.h"

#include <string.h>
#include <unistd.h>

/* A program is run so often to learn its behaviour, or twice if a run takes longer than this. */
enum { OBSERVATIONS = 3 };
#define LONG_RUN_S 1.0

struct km_bench {
    km_label_options options;
    bool any_status;
    km_host *host;
    GPtrArray *devices;
    km_crew *crew;
    km_assignment *assignment; /* holds every executable, and every trial that has been run */
    GHashTable *runs;   /* from a run's mark to the entrant that last made it, or misbehaved */
    km_batch *recalled; /* measurements, under no run */
    GStringChunk *reasons;
    km_watch watch;
};

km_bench *km_bench_new(const km_bench_options *options, GError **error) {
    g_autoptr(km_host) host = km_host_new(options->unconfined, error);
    if (!host || !km_host_add_programs(host, error))
        return NULL;
    km_bench *bench = g_new(km_bench, 1);
    *bench = (km_bench){
        .options = {.timeout_s = options->timeout_s > 0 ? options->timeout_s : KM_DEFAULT_TIMEOUT_S,
                    .compile_timeout_s = options->compile_timeout_s > 0
                                             ? options->compile_timeout_s
                                             : KM_DEFAULT_COMPILE_TIMEOUT_S,
                    .progress = options->progress},
        .any_status = options->any_status,
        .host = g_steal_pointer(&host),
        .devices = g_ptr_array_new(),
        .runs = g_hash_table_new_full(km_id_hash, km_id_equal, g_free, NULL),
        .recalled = km_batch_new(),
        .reasons = g_string_chunk_new(256)};
    g_ptr_array_add(bench->devices, bench->host->devices);
    bench->crew = km_crew_new(bench->host, bench->devices);
    bench->assignment = km_assignment_new(
        bench->crew, g_ptr_array_new_with_free_func((GDestroyNotify)km_trial_free));
    bench->assignment->seats->worker = km_crew_worker(bench->crew, 0);
    return bench;
}

void km_bench_free(km_bench *bench) {
    if (!bench)
        return;
    km_assignment_free(bench->assignment);
    km_crew_free(bench->crew);
    g_ptr_array_unref(bench->devices);
    km_host_free(bench->host);
    g_hash_table_unref(bench->runs);
    km_batch_free(bench->recalled);
    g_string_chunk_free(bench->reasons);
    g_free(bench);
}

/* A program that does this only now and then is wrong all the same, so no later run undoes it. */
static bool has_misbehaved(const km_measurement *row) {
    return row->outcome == KM_CRASHED || row->outcome == KM_WRONG_OUTPUT;
}

static bool recall_row(const void *row, void *data, GError **error G_GNUC_UNUSED) {
    km_measurement known = *(const km_measurement *)row;
    known.run = (km_id){0};
    if (strcmp(known.reason, KM_BUSY_REASON) != 0)
        km_batch_add(((km_bench *)data)->recalled, &km_measurements, &known);
    return true;
}

static bool recall_fault(const void *row, void *data, GError **error) {
    return !has_misbehaved(row) || recall_row(row, data, error);
}

/* Faults come first, since a batch keeps the first row of each key. */
bool km_bench_recall(km_bench *bench, const char *path, GError **error) {
    g_autoptr(km_dataset) dataset = km_dataset_open(path, error);
    const char *columns = "case choice outcome reason time_s time_low_s time_high_s";
    return dataset &&
           km_dataset_scan(dataset, &km_measurements, columns, recall_fault, bench, error) &&
           km_dataset_scan(dataset, &km_measurements, columns, recall_row, bench, error);
}

static const char *keep(km_bench *bench, const char *reason) {
    return g_string_chunk_insert_const(bench->reasons, reason ? reason : "");
}

static km_choice choice_of(const km_bench *bench, const km_contender *contender) {
    return km_program_choice(bench->host->devices, contender->build, MAX(contender->threads, 1));
}

static void enter(const km_bench *bench, km_trial *trial, const km_contender *contender) {
    km_choice choice = choice_of(bench, contender);
    km_entrant *entrant = km_trial_enter(trial, 0, (km_shape){0}, &choice);
    entrant->build = contender->build;
    entrant->team.threads = (int)choice.threads;
}

static bool build_all(km_bench *bench, km_trial *trial, double deadline, GError **error) {
    return km_crew_build(bench->crew, bench->assignment, trial, bench->options.compile_timeout_s,
                         deadline, error);
}

/* Gives the run's behaviour; or NULL, and the outcome that stopped it. */
static json_t *run_once(km_bench *bench, const km_trial *trial, const km_batch *blobs,
                        km_observed *observed) {
    km_worker *worker = bench->assignment->seats->worker;
    km_prepared prepared;
    km_checked checked = {0};
    km_worker_set_team(worker, trial->entrants->team);
    observed->outcome = km_trial_load(trial, trial->entrants, bench->host->devices, worker, blobs,
                                      bench->options.compile_timeout_s, &prepared);
    if (observed->outcome == KM_OK)
        observed->outcome =
            km_worker_check(worker, (km_shape){0}, bench->options.timeout_s, &checked);
    if (observed->outcome != KM_OK) {
        observed->reason = keep(bench, km_worker_reason(worker));
        return NULL;
    }
    g_autoptr(GBytes) output = checked.output;
    observed->seconds = fmin(observed->seconds, checked.sample.time_s);
    json_t *behaviour = json_loadb(km_bytes_view(output).data, g_bytes_get_size(output), 0, NULL);
    return behaviour ? behaviour : json_object();
}

/* What all of a few runs do; or NULL, and why there is no such thing. */
static json_t *learn_behaviour(km_bench *bench, const km_trial *trial, const km_batch *blobs,
                               km_observed *observed) {
    g_autoptr(json_t) reference = run_once(bench, trial, blobs, observed);
    if (reference && km_json_get_int(reference, "status") && !bench->any_status) {
        observed->outcome = KM_CRASHED;
        observed->reason = keep(bench, km_json_get_text(reference, "ending"));
    }
    for (int runs = 1; observed->outcome == KM_OK && runs < OBSERVATIONS; runs++) {
        if (runs > 1 && observed->seconds > LONG_RUN_S)
            break;
        g_autoptr(json_t) again = run_once(bench, trial, blobs, observed);
        g_autofree char *difference = again ? km_behaviour_narrow(reference, again) : NULL;
        if (difference) {
            observed->outcome = KM_UNDEFINED;
            observed->reason = keep(bench, difference);
        }
    }
    json_object_del(reference, "ending");
    return observed->outcome == KM_OK ? g_steal_pointer(&reference) : NULL;
}

bool km_bench_observe(km_bench *bench, km_program *program, const km_build *build,
                      const km_program_input *input, km_observed *observed, GError **error) {
    g_autoptr(km_batch) blobs = km_batch_new();
    g_autoptr(km_trial) trial =
        km_trial_new(program->kernel, build, NULL, km_program_launch(input, blobs));
    enter(bench, trial, &(km_contender){.build = build});
    if (!build_all(bench, trial, INFINITY, error))
        return false;
    const km_executable *executable = trial->entrants->executable;
    *observed = (km_observed){
        .outcome = executable->outcome, .reason = keep(bench, executable->reason), .seconds = NAN};
    g_autoptr(json_t) reference =
        observed->outcome == KM_OK ? learn_behaviour(bench, trial, blobs, observed) : NULL;
    if (!reference)
        return observed->outcome != KM_UNKNOWN || km_fail(error, "%s", observed->reason);
    km_batch_add_all(program->rows, blobs);
    observed->input = km_program_case(program, build, input, trial->launch, reference);
    observed->silent = km_behaviour_is_silent(reference);
    return true;
}

/* The same for entrants whose runs would be. */
static km_id mark_of(const km_trial *trial, const km_entrant *entrant) {
    return km_id_of(km_hex(trial->input->id).text, km_hex(km_entrant_run(entrant)).text, NULL);
}

/* A run that was abandoned says nothing of a longer limit. */
static bool still_holds(const km_measurement *row, double limit_s) {
    return row->outcome != KM_UNKNOWN && (row->outcome != KM_TIMEOUT || row->time_low_s >= limit_s);
}

static bool take_recalled(km_bench *bench, const km_heat *heat, double limit_s,
                          km_contender *contender) {
    km_measurement key = {.case_id = heat->input->id, .choice = choice_of(bench, contender).id};
    const km_measurement *row =
        km_batch_find(bench->recalled, &km_measurements, km_row_key(&km_measurements, &key));
    if (heat->afresh || !row || !still_holds(row, limit_s))
        return false;
    contender->outcome = row->outcome;
    contender->reason = row->reason;
    contender->time = km_measured_time(row);
    contender->visits = 0;
    contender->code = contender->build->id;
    return true;
}

static void report(km_bench *bench, const km_entrant *entrant, km_contender *contender) {
    const km_measurement *row = &entrant->row;
    contender->outcome = row->outcome == KM_OK && !entrant->times->len ? KM_UNKNOWN : row->outcome;
    contender->reason = keep(bench, row->reason);
    contender->time = contender->outcome == KM_OK ? entrant->cost : km_measured_time(row);
    contender->visits = entrant->times->len;
    contender->code = entrant->executable->code;
}

static void copy_sizes(const km_contender *contender, km_entrant *entrant) {
    entrant->row.instructions = contender->instructions ? contender->instructions : KM_MISSING;
    entrant->row.text_bytes = contender->text_bytes ? contender->text_bytes : KM_MISSING;
}

static bool store(const km_bench *bench, const km_heat *heat, const km_trial *trial,
                  GError **error) {
    if (!heat->writer)
        return true;
    km_writer_add(heat->writer, &km_machines, bench->host->machine);
    km_writer_add(heat->writer, &km_devices, bench->host->devices->row);
    for (size_t i = 0; i < trial->count; i++)
        km_writer_add(heat->writer, &km_builds, trial->entrants[i].build);
    km_trial_store(trial, heat->stretch, heat->writer);
    return km_writer_checkpoint(heat->writer, error);
}

bool km_bench_note(km_bench *bench, const km_heat *heat, GError **error) {
    g_autoptr(km_trial) trial = km_trial_new(heat->program->kernel, NULL, heat->input, NULL);
    for (size_t i = 0; i < heat->count; i++) {
        const km_contender *contender = &heat->contenders[i];
        enter(bench, trial, contender);
        km_trial_fail(trial, &trial->entrants[i], contender->outcome,
                      contender->reason ? contender->reason : "");
        copy_sizes(contender, &trial->entrants[i]);
    }
    return store(bench, heat, trial, error);
}

GBytes *km_bench_executable(const km_bench *bench, const km_build *build) {
    km_id work = km_program_work(build);
    const km_executable *made = g_hash_table_lookup(bench->assignment->executables, &work);
    return made ? made->binary : NULL;
}

static bool stands_in(const km_entrant *earlier, const km_heat *heat, double limit_s) {
    return has_misbehaved(&earlier->row) ||
           (!heat->afresh && still_holds(&earlier->row, limit_s) &&
            (earlier->row.outcome != KM_OK || earlier->times->len >= heat->visits));
}

static bool run_trial(km_bench *bench, km_heat *heat, km_race *race, GError **error) {
    km_trial *trial = race->trial;
    if (!build_all(bench, trial, race->deadline, error))
        return false;
    for (km_entrant *each = trial->entrants; each < trial->entrants + trial->count; each++) {
        km_id mark = mark_of(trial, each);
        const km_entrant *earlier = g_hash_table_lookup(bench->runs, &mark);
        if (earlier && stands_in(earlier, heat, race->options->timeout_s))
            each->twin = earlier;
    }
    km_watch_begin(&bench->watch, km_crew_used(bench->crew).processor_s);
    bool ran = km_race_run(race, error);
    heat->stretch = km_watch_end(&bench->watch, km_crew_used(bench->crew).processor_s);
    return ran;
}

/* Gives a failure to all that made the same run before, under a newer run of the dataset. */
static bool overrule(const km_bench *bench, const km_heat *heat, km_id mark,
                     const km_measurement *failure, GError **error) {
    if (!km_writer_next_run(heat->writer, error))
        return false;
    const GPtrArray *trials = bench->assignment->trials;
    for (guint i = 0; i + 1 < trials->len; i++) {
        const km_trial *past = trials->pdata[i];
        for (km_entrant *each = past->entrants; each < past->entrants + past->count; each++) {
            if (each->row.outcome == KM_UNKNOWN || !km_id_same(mark_of(past, each), mark))
                continue;
            km_entrant failed = *each;
            failed.row = *failure;
            failed.row.instructions = each->row.instructions;
            failed.row.text_bytes = each->row.text_bytes;
            if (!store(bench, heat,
                       &(km_trial){.input = past->input, .entrants = &failed, .count = 1}, error))
                return false;
        }
    }
    return true;
}

static bool remember(km_bench *bench, const km_heat *heat, const km_trial *trial, GError **error) {
    for (km_entrant *each = trial->entrants; each < trial->entrants + trial->count; each++) {
        km_id mark = mark_of(trial, each);
        const km_entrant *earlier = g_hash_table_lookup(bench->runs, &mark);
        if (each->executable->outcome != KM_OK || (earlier && has_misbehaved(&earlier->row)))
            continue;
        g_hash_table_insert(bench->runs, g_memdup2(&mark, sizeof mark), each);
        bool hung = each->row.outcome == KM_TIMEOUT && heat->limit_s <= 0 && !each->twin;
        if (earlier && heat->writer && (hung || has_misbehaved(&each->row)) &&
            !overrule(bench, heat, mark, &each->row, error))
            return false;
    }
    return true;
}

static double deadline_of(const km_heat *heat) {
    return heat->deadline > 0 ? heat->deadline : INFINITY;
}

bool km_bench_race(km_bench *bench, km_heat *heat, GError **error) {
    km_launch *launch = km_launch_parse(heat->input->launch, error);
    if (!launch)
        return false;
    km_label_options options = bench->options;
    options.timeout_s = heat->limit_s > 0 ? heat->limit_s : options.timeout_s;
    km_trial *trial =
        km_trial_new(heat->program->kernel, heat->program->build, heat->input, launch);
    g_ptr_array_add(bench->assignment->trials, trial);
    trial->visits = (unsigned)heat->visits;
    g_autoptr(GPtrArray) entered = g_ptr_array_new();
    for (km_contender *each = heat->contenders; each < heat->contenders + heat->count; each++)
        if (!take_recalled(bench, heat, options.timeout_s, each)) {
            enter(bench, trial, each);
            g_ptr_array_add(entered, each);
        }
    heat->stretch = 1;
    if (!trial->count)
        return true;
    km_race race = {.crew = bench->crew,
                    .options = &options,
                    .assignment = bench->assignment,
                    .trial = trial,
                    .blobs = heat->program->rows,
                    .allowance_s = INFINITY,
                    .deadline = deadline_of(heat)};
    km_trial_reset(trial);
    g_autoptr(GError) trouble = NULL;
    int turn = km_turn_take(race.deadline, options.progress);
    bool ran = run_trial(bench, heat, &race, &trouble);
    if (turn >= 0)
        close(turn);
    if (!ran && km_now() < race.deadline)
        return km_fail(error, "%s", trouble->message);
    for (guint i = 0; i < entered->len; i++) {
        report(bench, &trial->entrants[i], entered->pdata[i]);
        copy_sizes(entered->pdata[i], &trial->entrants[i]);
    }
    return remember(bench, heat, trial, error) && store(bench, heat, trial, error);
}

bool km_bench_build(km_bench *bench, km_heat *heat, GError **error) {
    g_autoptr(km_trial) trial = km_trial_new(heat->program->kernel, NULL, NULL, NULL);
    for (size_t i = 0; i < heat->count; i++)
        enter(bench, trial, &heat->contenders[i]);
    g_autoptr(GError) trouble = NULL;
    if (!build_all(bench, trial, deadline_of(heat), &trouble) && km_now() < deadline_of(heat))
        return km_fail(error, "%s", trouble->message);
    for (size_t i = 0; i < heat->count; i++) {
        const km_executable *executable = trial->entrants[i].executable;
        heat->contenders[i].outcome = executable->outcome;
        heat->contenders[i].reason = keep(bench, executable->reason);
        heat->contenders[i].code = executable->code;
    }
    return true;
}
