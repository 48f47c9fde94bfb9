#include "labeler/label/trial.h"

#include "formats/launch/output.h"
#include "formats/program/program.h"
#include "formats/variant.h"
#include "labeler/label/interval.h"

km_trial *km_trial_new(const km_kernel *kernel, const km_build *build, const km_case *input,
                       km_launch *launch) {
    km_trial *trial = g_new(km_trial, 1);
    *trial = (km_trial){.kernel = kernel,
                        .build = build,
                        .input = input,
                        .launch = launch,
                        .text = g_string_chunk_new(256)};
    return trial;
}

void km_trial_free(km_trial *trial) {
    for (size_t i = 0; i < trial->count; i++) {
        g_array_unref(trial->entrants[i].samples);
        g_array_unref(trial->entrants[i].times);
        g_array_unref(trial->entrants[i].kernel_times);
    }
    g_free(trial->entrants);
    km_launch_free(trial->launch);
    km_launch_free(trial->translated);
    g_string_chunk_free(trial->text);
    g_free(trial);
}

km_choice km_choice_of(const km_local_device *device, km_shape work_group, km_id variant) {
    km_choice choice;
    km_row_clear(&km_choices, &choice);
    choice.device = device->row->id;
    choice.build = variant;
    choice.local_x = (int64_t)work_group.size[0];
    choice.local_y = (int64_t)work_group.size[1];
    choice.local_z = (int64_t)work_group.size[2];
    choice.id = km_choice_id(&choice);
    return choice;
}

km_choice km_team_choice(const km_local_device *device, km_team team) {
    g_autofree char *settings = km_schedule_settings(team.schedule);
    km_choice choice;
    km_row_clear(&km_choices, &choice);
    choice.device = device->row->id;
    choice.threads = team.threads;
    choice.settings = g_intern_string(settings);
    choice.id = km_choice_id(&choice);
    return choice;
}

km_choice km_program_choice(const km_local_device *device, const km_build *build, int threads) {
    km_choice choice;
    km_row_clear(&km_choices, &choice);
    choice.device = device->row->id;
    choice.build = *build->recipe ? build->id : (km_id){0};
    choice.threads = threads;
    choice.id = km_choice_id(&choice);
    return choice;
}

static bool runs_translation(const km_trial *trial, const km_local_device *device) {
    return trial->translation && !km_device_is_openmp(device);
}

const km_build *km_trial_build(const km_trial *trial, const km_local_device *device) {
    return runs_translation(trial, device) ? trial->translation : trial->build;
}

static km_outcome load_executable(const km_executable *executable, km_worker *worker,
                                  double timeout_s, km_prepared *prepared) {
    km_build linked = {.recipe = KM_NATIVE_RECIPE " executable",
                       .options = "",
                       .binary = km_bytes_view(executable->binary)};
    km_outcome outcome = km_worker_prepare(worker, &(km_kernel){.entry = "", .source = ""}, &linked,
                                           timeout_s, prepared);
    prepared->compile_s = executable->compile_s;
    return outcome;
}

km_outcome km_trial_load(const km_trial *trial, const km_entrant *entrant,
                         const km_local_device *device, km_worker *worker, const km_batch *blobs,
                         double timeout_s, km_prepared *prepared) {
    km_outcome outcome =
        entrant->executable ? load_executable(entrant->executable, worker, timeout_s, prepared)
                            : km_worker_prepare(worker, trial->kernel,
                                                km_trial_build(trial, device), timeout_s, prepared);
    const km_launch *launch = runs_translation(trial, device) ? trial->translated : trial->launch;
    return outcome == KM_OK ? km_worker_fill(worker, launch, blobs, KM_MEMORY_PLAIN) : outcome;
}

km_entrant *km_trial_enter(km_trial *trial, size_t device, km_shape work_group,
                           const km_choice *choice) {
    trial->entrants = g_renew(km_entrant, trial->entrants, trial->count + 1);
    trial->entrants[trial->count++] =
        (km_entrant){.device = device,
                     .work_group = work_group,
                     .choice = *choice,
                     .samples = g_array_new(false, false, sizeof(km_sample)),
                     .times = g_array_new(false, false, sizeof(double)),
                     .kernel_times = g_array_new(false, false, sizeof(double))};
    return &trial->entrants[trial->count - 1];
}

static void forget(km_entrant *entrant) {
    km_row_clear(&km_measurements, &entrant->row);
    g_array_set_size(entrant->samples, 0);
    g_array_set_size(entrant->times, 0);
    g_array_set_size(entrant->kernel_times, 0);
}

void km_trial_reset(km_trial *trial) {
    for (size_t i = 0; i < trial->count; i++)
        forget(&trial->entrants[i]);
}

void km_trial_fail(km_trial *trial, km_entrant *entrant, km_outcome outcome, const char *reason) {
    forget(entrant);
    entrant->row.outcome = outcome;
    entrant->row.reason = g_string_chunk_insert_const(trial->text, reason);
}

/* One member of each sample. */
static double *column_of(const km_sample *samples, size_t count, size_t member) {
    double *values = g_new(double, count);
    for (size_t i = 0; i < count; i++)
        values[i] = G_STRUCT_MEMBER(double, &samples[i], member);
    return values;
}

static km_cost cost_of(const GArray *visits) {
    return km_cost_from_visits((const double *)visits->data, visits->len);
}

void km_entrant_add_visit(km_entrant *entrant, const km_sample *samples, size_t count) {
    g_autofree double *times = column_of(samples, count, offsetof(km_sample, time_s));
    g_autofree double *kernels = column_of(samples, count, offsetof(km_sample, kernel_s));
    double time_s = km_median(times, count), kernel_s = km_median(kernels, count);
    g_array_append_vals(entrant->samples, samples, (guint)count);
    g_array_append_val(entrant->times, time_s);
    g_array_append_val(entrant->kernel_times, kernel_s);
    entrant->cost = cost_of(entrant->times);
    entrant->row.time_s = entrant->guess_s = entrant->cost.value;
}

km_id km_entrant_run(const km_entrant *entrant) {
    g_autofree char *threads = g_strdup_printf("%d", entrant->team.threads);
    bool is_control = g_strcmp0(entrant->build->recipe, KM_CONTROL_RECIPE) == 0;
    return km_id_of(km_hex(entrant->executable->code).text, threads, is_control ? "apart" : "",
                    NULL);
}

void km_trial_share(km_trial *trial) {
    for (km_entrant *each = trial->entrants; each < trial->entrants + trial->count; each++) {
        const km_entrant *twin = each->twin;
        if (!twin)
            continue;
        forget(each);
        each->row = twin->row;
        each->row.compile_s = each->executable->compile_s;
        each->cost = twin->cost;
        g_array_append_vals(each->samples, twin->samples->data, twin->samples->len);
        g_array_append_vals(each->times, twin->times->data, twin->times->len);
        g_array_append_vals(each->kernel_times, twin->kernel_times->data, twin->kernel_times->len);
    }
}

km_entrant *km_trial_leader(const km_trial *trial, size_t device) {
    km_entrant *leader = NULL;
    for (km_entrant *each = trial->entrants; each < trial->entrants + trial->count; each++)
        if (each->device == device && each->times->len &&
            (!leader || each->cost.value < leader->cost.value))
            leader = each;
    return leader;
}

bool km_trial_leads_its_kind(const km_trial *trial, const km_entrant *entrant) {
    for (const km_entrant *each = trial->entrants; each < trial->entrants + trial->count; each++)
        if (each->device == entrant->device && each->team.threads == entrant->team.threads &&
            each->times->len &&
            (each->cost.value < entrant->cost.value ||
             (each->cost.value == entrant->cost.value && each < entrant)))
            return false;
    return entrant->times->len > 0;
}

bool km_trial_contested(const km_trial *trial, const km_entrant *leader) {
    bool beats_all = true;
    for (km_entrant *rival = trial->entrants; rival < trial->entrants + trial->count; rival++) {
        if (rival->device == leader->device || rival != km_trial_leader(trial, rival->device))
            continue;
        if (km_cost_beats(rival->cost, leader->cost))
            return false;
        beats_all = beats_all && km_cost_beats(leader->cost, rival->cost);
    }
    return !beats_all;
}

static void store_entrant(const km_trial *trial, const km_entrant *entrant, double stretch,
                          km_writer *writer) {
    const km_sample *samples = (const km_sample *)entrant->samples->data;
    size_t count = entrant->samples->len;
    g_autofree double *times = column_of(samples, count, offsetof(km_sample, time_s));
    g_autofree double *kernels = column_of(samples, count, offsetof(km_sample, kernel_s));
    g_autofree double *uploads = column_of(samples, count, offsetof(km_sample, upload_s));
    g_autofree double *downloads = column_of(samples, count, offsetof(km_sample, download_s));
    km_measurement row = entrant->row;
    row.case_id = trial->input->id;
    row.choice = entrant->choice.id;
    row.run = km_writer_run(writer);
    if (row.outcome == KM_OK) {
        km_cost kernel = cost_of(entrant->kernel_times);
        row.time_low_s = entrant->cost.low / stretch;
        row.time_high_s = entrant->cost.high;
        row.kernel_time_s = kernel.value;
        row.kernel_time_low_s = kernel.low / stretch;
        row.kernel_time_high_s = kernel.high;
        row.upload_s = km_median(uploads, count);
        row.download_s = km_median(downloads, count);
        row.time_samples = (km_reals){times, count};
        row.kernel_samples = (km_reals){kernels, count};
        row.upload_samples = (km_reals){uploads, row.transfer_bytes ? count : 0};
        row.download_samples = (km_reals){downloads, row.transfer_bytes ? count : 0};
        if (stretch > 1)
            row.reason = KM_BUSY_REASON;
    }
    km_writer_add(writer, &km_choices, &entrant->choice);
    km_writer_add(writer, &km_measurements, &row);
}

void km_trial_store(const km_trial *trial, double stretch, km_writer *writer) {
    for (const km_entrant *each = trial->entrants; each < trial->entrants + trial->count; each++)
        if (each->row.outcome == KM_OK ? each->times->len > 0 : each->row.outcome != KM_UNKNOWN)
            store_entrant(trial, each, stretch, writer);
}
