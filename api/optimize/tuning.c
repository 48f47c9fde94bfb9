#include "api/optimize/tuning.h"

#include "base/system.h"
#include "harvest/program/whole.h"
#include "labeler/label/label.h"

#include <unistd.h>

/* The budget must hold this many runs of the unchanged program. */
enum { LEAST_RUNS = 25 };

/* Of what is left once the program is known, the confirmation gets at most this share. */
#define MOST_RESERVE 0.7

km_tuning *km_tuning_open(const km_tuning_request *request, GError **error) {
    g_autoptr(km_tuning) tuning = g_new(km_tuning, 1);
    *tuning =
        (km_tuning){.request = request,
                    .began = km_now(),
                    .deadline = km_now() + request->budget_s,
                    .threads = request->threads ? request->threads : (int)km_processor_count(),
                    .checks = g_array_new(false, false, sizeof(km_check))};
    tuning->program = km_program_read(&request->program, error);
    return tuning->program ? g_steal_pointer(&tuning) : NULL;
}

void km_tuning_free(km_tuning *tuning) {
    if (!tuning)
        return;
    km_writer_free(tuning->writer);
    km_bench_free(tuning->bench);
    km_program_free(tuning->program);
    g_array_unref(tuning->checks);
    g_free(tuning);
}

static bool observe(km_tuning *tuning, const km_program_input *input, const char *options,
                    km_observed *observed, GError **error) {
    km_program *program = tuning->program;
    const km_build *build =
        options ? km_program_with_options(program, program->build, options) : program->build;
    if (km_now() >= tuning->deadline)
        return km_fail(error, "the budget ran out before the program had run on all its inputs");
    if (!km_bench_observe(tuning->bench, program, build, input, observed, error))
        return false;
    const char *advice = observed->outcome == KM_TIMEOUT
                             ? "; give it a smaller input, or a larger --budget or --timeout"
                         : g_str_has_prefix(observed->reason, "stopped with status")
                             ? "; if that is right, give --any-status"
                         : observed->outcome == KM_UNDEFINED
                             ? ", so a change of behaviour could not be told"
                             : "";
    return observed->outcome == KM_OK ||
           km_fail(error, "%s%s%s%s%s: %s%s", tuning->request->program.path,
                   options ? " built with " : "", options ? options : "",
                   *input->name ? " run with " : "", input->name, observed->reason, advice);
}

static bool add_check(km_tuning *tuning, const km_program_input *input, const char *options,
                      GError **error) {
    km_observed observed;
    if (!observe(tuning, input, options, &observed, error))
        return false;
    bool known = observed.input == tuning->timed;
    for (guint i = 0; i < tuning->checks->len; i++)
        known |= observed.input == g_array_index(tuning->checks, km_check, i).input;
    if (!known)
        g_array_append_vals(tuning->checks, &(km_check){observed.input, options, observed.silent},
                            1);
    return true;
}

static bool add_checks(km_tuning *tuning, const GPtrArray *inputs, GError **error) {
    for (guint i = 1; i < inputs->len; i++)
        if (!add_check(tuning, inputs->pdata[i], NULL, error))
            return false;
    for (char **options = tuning->request->program.other_options; options && *options; options++)
        if (!add_check(tuning, inputs->pdata[0], *options, error))
            return false;
    bool silent = tuning->silent;
    for (guint i = 0; i < tuning->checks->len; i++)
        silent &= g_array_index(tuning->checks, km_check, i).silent;
    return !silent || km_fail(error,
                              "%s prints and writes nothing that repeats, so a change of behaviour "
                              "could not be told; "
                              "name options that make it print with --check-with",
                              tuning->request->program.path);
}

static bool open_dataset(km_tuning *tuning, GError **error) {
    const char *path = tuning->request->dataset;
    tuning->writer = path ? km_writer_open(path, error) : NULL;
    return !path || (tuning->writer && km_bench_recall(tuning->bench, path, error));
}

static void store_program(const km_tuning *tuning) {
    g_autoptr(km_batch) rows = km_batch_new();
    g_autofree char *full = g_canonicalize_filename(tuning->request->program.path, NULL);
    g_autofree char *folder = g_path_get_dirname(full), *suite = g_path_get_basename(folder);
    km_add_program(
        rows, tuning->program,
        (km_origin){.suite = suite, .path = km_program_main_file(tuning->program->kernel)});
    km_add_program_case(rows, tuning->program, tuning->timed);
    for (guint i = 0; i < tuning->checks->len; i++)
        km_add_program_case(rows, tuning->program,
                            g_array_index(tuning->checks, km_check, i).input);
    km_writer_add_batch(tuning->writer, rows);
}

/* A winner is checked at about the cost of learning the checks, and edited code is slower to build.
 */
static void reserve_time(km_tuning *tuning, double first_s, double checks_s) {
    char **rivals = tuning->request->rivals;
    double rival_count = rivals ? g_strv_length(rivals) : 0;
    double wanted_s = 2 * checks_s + (2 + 2 * rival_count) * first_s +
                      (4 + rival_count) * KM_CONFIRMING_VISITS * tuning->run_s;
    tuning->search_deadline =
        tuning->deadline - MIN(wanted_s, MOST_RESERVE * (tuning->deadline - km_now()));
}

bool km_tuning_observe(km_tuning *tuning, GError **error) {
    const km_tuning_request *request = tuning->request;
    km_bench_options options = request->bench;
    options.timeout_s = options.timeout_s > 0 ? options.timeout_s : request->budget_s / 4;
    options.compile_timeout_s = MIN(KM_DEFAULT_COMPILE_TIMEOUT_S, request->budget_s);
    g_autoptr(GPtrArray) inputs = km_program_inputs_read(&request->inputs, error);
    tuning->bench = inputs ? km_bench_new(&options, error) : NULL;
    double began = km_now();
    km_observed first;
    if (!tuning->bench || !observe(tuning, inputs->pdata[0], NULL, &first, error))
        return false;
    if (first.seconds * LEAST_RUNS > request->budget_s)
        return km_fail(
            error, "a run takes %.2g s, so give it a smaller input, or a --budget of %.0f or more",
            first.seconds, ceil(first.seconds * LEAST_RUNS));
    tuning->timed = first.input;
    tuning->run_s = first.seconds;
    tuning->silent = first.silent;
    double checks_began = km_now();
    if (!add_checks(tuning, inputs, error) || !open_dataset(tuning, error))
        return false;
    reserve_time(tuning, checks_began - began, km_now() - checks_began);
    if (tuning->writer)
        store_program(tuning);
    return true;
}

km_contender km_tuning_contender(const km_tuning *tuning, const km_build *build) {
    return (km_contender){.build = build,
                          .threads = km_program_uses_threads(build) ? tuning->threads : 1};
}

km_heat km_tuning_heat(const km_tuning *tuning, km_contender *contenders, size_t count) {
    return (km_heat){.program = tuning->program,
                     .input = tuning->timed,
                     .contenders = contenders,
                     .count = count,
                     .deadline = tuning->search_deadline,
                     .writer = tuning->writer};
}
