#include "labeler/label/race.h"

#include "base/system.h"
#include "formats/launch/output.h"
#include "formats/program/behaviour.h"

enum { LEADER_VISITS = 3, BLIND_VISITS = 9, MOST_GROUP_VISITS = 5, MOST_DEVICE_VISITS = 21 };

/* A worker that is killed from outside gets this many tries; a failure is believed at the second.
 */
enum { MOST_TRIES = 8 };

/* A launch this long is not changed by what ran before it, and needs no warming up. */
#define LONG_LAUNCH_S 2e-3
/* A visit to a short launch warms up, and then samples, for about this long. */
#define SHORT_VISIT_S 3e-4

static km_seat *seat_of(const km_race *race, const km_entrant *entrant) {
    return &race->assignment->seats[entrant->device];
}

static double clipped(const km_race *race, double timeout_s) {
    return MAX(MIN(timeout_s, race->deadline - km_now()), 0);
}

/* One device's part in the race. */
typedef struct {
    const km_race *race;
    size_t device;
    km_prepared prepared;
    km_outcome loaded;
    const km_executable *executable; /* that was loaded, if it is a whole program */
} lane;

typedef km_outcome (*step)(lane *on, km_entrant *entrant, void *data);

static km_outcome load(lane *on, const km_entrant *entrant) {
    const km_race *race = on->race;
    const km_seat *seat = &race->assignment->seats[on->device];
    on->executable = entrant->executable;
    on->loaded = km_trial_load(race->trial, entrant, seat->device, seat->worker, race->blobs,
                               clipped(race, race->options->compile_timeout_s), &on->prepared);
    km_worker_expect(seat->worker, race->trial->input->reference);
    return on->loaded;
}

/* A crash or a failed build can come from something else on the machine, so it has to happen twice.
 * A whole program's own crash counts at once, for it may be one that races. */
static km_outcome attempt(lane *on, km_entrant *entrant, step action, void *data) {
    km_worker *worker = seat_of(on->race, entrant)->worker;
    km_outcome outcome = KM_UNKNOWN, before = KM_UNKNOWN;
    km_worker_set_team(worker, entrant->team);
    for (int tries = 0; tries < MOST_TRIES; tries++, before = outcome) {
        bool ready = on->loaded == KM_OK && on->executable == entrant->executable &&
                     km_worker_running(worker);
        outcome = ready ? KM_OK : load(on, entrant);
        if (outcome == KM_OK)
            outcome = action(on, entrant, data);
        if (outcome != KM_OK && km_now() >= on->race->deadline)
            return KM_UNKNOWN;
        bool crashed_alone = entrant->executable && km_worker_running(worker);
        bool doubtful = (outcome == KM_CRASHED && !crashed_alone) || outcome == KM_DRIVER_ERROR ||
                        outcome == KM_BUILD_FAILED;
        if (outcome != KM_UNKNOWN && (!doubtful || outcome == before))
            break;
    }
    return outcome;
}

static bool settle(const km_race *race, km_entrant *entrant, km_outcome outcome, GError **error) {
    const km_seat *seat = seat_of(race, entrant);
    if (outcome == KM_UNKNOWN)
        return km_fail(error, "%s: %s", seat->device->row->name, km_worker_reason(seat->worker));
    if (outcome != KM_OK)
        km_trial_fail(race->trial, entrant, outcome, km_worker_reason(seat->worker));
    if (outcome == KM_TIMEOUT)
        entrant->row.time_low_s = race->options->timeout_s;
    return true;
}

/* Why the device cannot hold the case, or NULL. */
static const char *memory_obstacle(const km_race *race, const km_local_device *device) {
    const km_launch *launch = race->trial->launch;
    for (size_t i = 0; i < launch->allocation_count; i++)
        if (launch->allocations[i].bytes > device->max_allocation)
            return "a buffer is larger than the device allows";
    if (km_launch_payload(launch) > (uint64_t)device->row->memory_bytes)
        return "the buffers exceed the device's memory";
    /* All devices hold the case at once, each with a spare copy of what is written. */
    if (2 * km_launch_payload(launch) * race->assignment->seat_count > km_worker_memory_cap())
        return "the buffers exceed the host's memory";
    return NULL;
}

static bool group_fits(const km_local_device *device, km_shape work_group) {
    for (size_t i = 0; i < 3; i++)
        if (work_group.size[i] > device->max_work_items[i])
            return false;
    return km_shape_items(work_group) <= device->max_work_group;
}

static void rule_out(const km_race *race, km_entrant *entrant) {
    const km_seat *seat = seat_of(race, entrant);
    const char *obstacle = memory_obstacle(race, seat->device);
    uint32_t most_threads = race->trial->launch->most_threads;
    if (km_id_same(seat->refused, km_trial_build(race->trial, seat->device)->id))
        km_trial_fail(race->trial, entrant, seat->outcome, seat->reason);
    else if (entrant->executable && entrant->executable->outcome != KM_OK)
        km_trial_fail(race->trial, entrant, entrant->executable->outcome,
                      entrant->executable->reason);
    else if (obstacle)
        km_trial_fail(race->trial, entrant, KM_TOO_LARGE, obstacle);
    else if (most_threads && (uint32_t)entrant->team.threads > most_threads)
        km_trial_fail(race->trial, entrant, KM_TOO_LARGE,
                      "its arrays have no room for so many threads");
    else if (!group_fits(seat->device, entrant->work_group))
        km_trial_fail(race->trial, entrant, KM_TOO_LARGE, "the device allows no such work-group");
}

static void load_if_needed(size_t device, void *data) {
    lane *on = (lane *)data + device;
    const km_trial *trial = on->race->trial;
    for (size_t i = 0; i < trial->count; i++)
        if (trial->entrants[i].device == device && trial->entrants[i].row.outcome == KM_UNKNOWN) {
            load(on, &trial->entrants[i]);
            return;
        }
}

static km_outcome check_step(lane *on, km_entrant *entrant, void *checked) {
    const km_label_options *options = on->race->options;
    /* A driver may compile at the first launch. */
    double compile_s = entrant->executable ? 0 : options->compile_timeout_s;
    return km_worker_check(seat_of(on->race, entrant)->worker, entrant->work_group,
                           clipped(on->race, options->timeout_s + compile_s), checked);
}

static void accept(const lane *on, km_entrant *entrant, const km_checked *checked) {
    const km_launch *launch = on->race->trial->launch;
    bool shared = seat_of(on->race, entrant)->device->row->shares_memory;
    entrant->row.outcome = KM_OK;
    entrant->row.compile_s = on->prepared.compile_s;
    entrant->row.transfer_bytes = shared ? 0 : (int64_t)km_launch_transfer(launch);
    if (!entrant->executable)
        entrant->row.memory_bytes = (int64_t)km_launch_payload(launch) * (shared ? 1 : 2);
    /* A long launch is too dear to waste, if the device's clock shows that it held nothing else. */
    const km_sample *sample = &checked->sample;
    double parts_s = sample->upload_s + sample->kernel_s + sample->download_s;
    entrant->guess_s = fmin(parts_s, sample->time_s);
    if (entrant->executable || (parts_s >= LONG_LAUNCH_S && sample->time_s <= 1.05 * parts_s))
        km_entrant_add_visit(entrant, sample, 1);
}

/* NULL if the output is right. */
static char *fault_of(const km_trial *trial, km_bytes output) {
    if (trial->launch->command)
        return km_behaviour_difference(output, trial->input->reference);
    double gap = km_output_error(output, trial->input->reference);
    return gap <= trial->input->tolerance
               ? NULL
               : g_strdup_printf("the output differs from the reference (relative error %.1g)",
                                 gap);
}

static bool check(lane *on, km_entrant *entrant, GError **error) {
    const km_race *race = on->race;
    km_seat *seat = seat_of(race, entrant);
    km_checked checked = {0};
    km_outcome outcome = attempt(on, entrant, check_step, &checked);
    g_autoptr(GBytes) output = checked.output;
    if (outcome == KM_BUILD_FAILED && !entrant->executable) {
        seat->refused = km_trial_build(race->trial, seat->device)->id;
        seat->outcome = outcome;
        g_free(seat->reason);
        seat->reason = g_strdup(km_worker_reason(seat->worker));
    }
    if (outcome != KM_OK)
        return settle(race, entrant, outcome, error);
    g_autofree char *fault = fault_of(race->trial, km_bytes_view(output));
    if (fault)
        km_trial_fail(race->trial, entrant, KM_WRONG_OUTPUT, fault);
    else
        accept(on, entrant, &checked);
    return true;
}

static km_outcome sample_step(lane *on, km_entrant *entrant, void *visit) {
    return km_worker_sample(seat_of(on->race, entrant)->worker, entrant->work_group,
                            clipped(on->race, on->race->options->timeout_s), visit);
}

static bool visit(lane *on, km_entrant *entrant, GError **error) {
    /* A whole program's output comes with every run, so every run is checked. */
    if (entrant->executable)
        return check(on, entrant, error);
    km_visit taken = {.warm_up_s = entrant->guess_s < LONG_LAUNCH_S ? SHORT_VISIT_S : 0,
                      .count = (size_t)CLAMP(SHORT_VISIT_S / entrant->guess_s, 1, 5)};
    km_outcome outcome = attempt(on, entrant, sample_step, &taken);
    if (outcome == KM_OK)
        km_entrant_add_visit(entrant, taken.samples, taken.count);
    return settle(on->race, entrant, outcome, error);
}

static bool has_close_sibling(const km_trial *trial, const km_entrant *leader) {
    for (const km_entrant *each = trial->entrants; each < trial->entrants + trial->count; each++)
        if (each != leader && each->device == leader->device && each->times->len &&
            !km_cost_beats(leader->cost, each->cost))
            return true;
    return false;
}

bool km_race_wants(const km_trial *trial, const km_entrant *entrant, double spent) {
    guint visits = entrant->times->len;
    if (entrant->row.outcome != KM_OK || visits == 0)
        return entrant->row.outcome == KM_OK;
    if (trial->visits)
        return visits < trial->visits;
    const km_entrant *leader = km_trial_leader(trial, entrant->device);
    /* Work-group sizes often tie for good, so their contests get a part of the time only. */
    bool groups_open = visits < MOST_GROUP_VISITS && spent < 0.3;
    if (entrant != leader)
        return groups_open && !km_cost_beats(leader->cost, entrant->cost);
    return spent < 1 && (visits < (trial->has_rivals ? BLIND_VISITS : LEADER_VISITS) ||
                         (groups_open && has_close_sibling(trial, leader)) ||
                         (visits < MOST_DEVICE_VISITS && km_trial_contested(trial, leader)));
}

static bool run_rounds(const km_race *race, lane *lanes, GError **error) {
    const km_trial *trial = race->trial;
    g_autofree bool *wanted = g_new(bool, trial->count);
    double began = km_now();
    for (size_t round = 0, visited = 1; visited; round++) {
        double spent = (km_now() - began) / race->allowance_s;
        for (size_t i = 0; i < trial->count; i++)
            wanted[i] = km_race_wants(trial, &trial->entrants[i], spent);
        /* Every other round runs backwards, so that no entrant always follows the same one. */
        visited = 0;
        for (size_t turn = 0; turn < trial->count; turn++) {
            size_t i = round % 2 ? trial->count - 1 - turn : turn;
            km_entrant *entrant = &trial->entrants[i];
            if (wanted[i] && !visit(&lanes[entrant->device], entrant, error))
                return false;
            visited += wanted[i];
        }
    }
    return true;
}

typedef struct {
    lane *on;
    km_entrant *entrant;
    km_outcome outcome;
} energy_load;

static bool keep_busy(double seconds, void *data) {
    energy_load *busy = data;
    km_visit loop = {.warm_up_s = clipped(busy->on->race, seconds)};
    busy->outcome = sample_step(busy->on, busy->entrant, &loop);
    if (loop.warm_up_s < seconds)
        busy->outcome = KM_UNKNOWN;
    return busy->outcome == KM_OK;
}

static km_outcome energy_step(lane *on, km_entrant *entrant, void *data G_GNUC_UNUSED) {
    energy_load busy = {on, entrant, KM_OK};
    km_measurement *row = &entrant->row;
    km_meters_measure(on->race->meters, keep_busy, &busy, row);
    row->energy_method = g_string_chunk_insert_const(on->race->trial->text, row->energy_method);
    row->energy_domains = g_string_chunk_insert_const(on->race->trial->text, row->energy_domains);
    return busy.outcome;
}

/* A case whose readings do not fit in the budget is left for later, not stored without them. */
static bool measure_energy(const km_race *race, lane *lanes, GError **error) {
    const km_trial *trial = race->trial;
    for (km_entrant *each = trial->entrants; each < trial->entrants + trial->count; each++)
        if (each->row.outcome == KM_OK &&
            (race->options->energy == KM_ENERGY_ALL || km_trial_leads_its_kind(trial, each)) &&
            !settle(race, each, attempt(&lanes[each->device], each, energy_step, NULL), error))
            return false;
    return true;
}

/* Builds a whole program's variants, and pairs those whose machine code is the same. */
static bool build_programs(const km_race *race, GError **error) {
    km_trial *trial = race->trial;
    if (!km_crew_build(race->crew, race->assignment, trial, race->options->compile_timeout_s,
                       race->deadline, error))
        return false;
    g_autoptr(GHashTable) firsts = g_hash_table_new_full(km_id_hash, km_id_equal, g_free, NULL);
    for (km_entrant *each = trial->entrants; each < trial->entrants + trial->count; each++) {
        if (each->twin || each->executable->outcome != KM_OK)
            continue;
        km_id run = km_entrant_run(each);
        each->twin = g_hash_table_lookup(firsts, &run);
        if (!each->twin)
            g_hash_table_insert(firsts, g_memdup2(&run, sizeof run), each);
    }
    return true;
}

bool km_race_run(const km_race *race, GError **error) {
    km_trial *trial = race->trial;
    size_t device_count = race->assignment->seat_count;
    g_autofree lane *lanes = g_new0(lane, device_count);
    for (size_t i = 0; i < device_count; i++)
        lanes[i] = (lane){.race = race, .device = i};
    km_trial_reset(trial);
    if (trial->launch->command && !build_programs(race, error))
        return false;
    for (size_t i = 0; i < trial->count; i++)
        rule_out(race, &trial->entrants[i]);
    km_crew_parallel(race->crew, device_count, load_if_needed, lanes);
    for (km_entrant *each = trial->entrants; each < trial->entrants + trial->count; each++) {
        rule_out(race, each);
        if (each->row.outcome == KM_UNKNOWN && !each->twin &&
            !check(&lanes[each->device], each, error))
            return false;
    }
    bool ran =
        run_rounds(race, lanes, error) && (!race->meters || measure_energy(race, lanes, error));
    km_trial_share(trial);
    return ran;
}
