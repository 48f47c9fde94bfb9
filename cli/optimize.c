#include "cli/optimize.h"

#include "api/optimize/optimize.h"
#include "cli/command.h"
#include "cli/optimize_passes.h"
#include "cli/program.h"
#include "formats/files.h"
#include "formats/launch/team.h"
#include "reports/units.h"

#include <unistd.h>

static km_tuning_request request;
static char *output;
static gboolean as_json;

static const GOptionEntry options[] = {
    {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output,
     "Write the result here (default: standard output)", "PATH"},
    {"budget", 0, 0, G_OPTION_ARG_DOUBLE, &request.budget_s,
     "The most time for the search and the checks together (default: 120)", "SECONDS"},
    {"threads", 0, 0, G_OPTION_ARG_INT, &request.threads,
     "For OpenMP; with 1, no edit adds threads (default: all processors)", "N"},
    {"define", 'D', 0, G_OPTION_ARG_STRING_ARRAY, &km_program_options.program.macros,
     "Define a macro", "NAME[=VALUE]"},
    {"include", 'I', 0, G_OPTION_ARG_FILENAME_ARRAY, &km_program_options.program.includes,
     "Look for headers here", "DIR"},
    KM_PROGRAM_ENTRIES,
    {"check-with", 0, 0, G_OPTION_ARG_STRING_ARRAY, &km_program_options.program.other_options,
     "Check the result when built with these options too, such as another size", "OPTIONS"},
    {"compare", 0, 0, G_OPTION_ARG_STRING_ARRAY, &request.rivals,
     "Time the unchanged source with these options too, beside the result", "OPTIONS"},
    {"dataset", 0, 0, G_OPTION_ARG_FILENAME, &request.dataset,
     "Store every variant here, and use what it has measured already", "FILE"},
    KM_PASS_ENTRIES,
    {"json", 0, 0, G_OPTION_ARG_NONE, &as_json,
     "Print the summary as JSON, with the result as its source", NULL},
    G_OPTION_ENTRY_NULL};

static void print_timing(const char *name, const json_t *timing) {
    double seconds = km_json_get_real(timing, "time_s");
    int threads = (int)km_json_get_int(timing, "threads");
    g_autofree char *time = km_format_seconds(seconds);
    if (isnan(seconds))
        km_say("  %s: %s", name, km_json_get_text(timing, "reason"));
    else
        km_say("  %9s  %+6.1f%%  %s%s", time, 0 - 100 * km_json_get_real(timing, "cut"), name,
               threads > 1 ? ", with threads" : "");
}

void km_print_confirmation(const json_t *summary) {
    const json_t *result = json_object_get(summary, "result"), *each;
    bool improved = json_is_true(json_object_get(summary, "improved"));
    size_t i, checks = json_array_size(json_object_get(summary, "checks"));
    json_array_foreach(json_object_get(summary, "rejected"), i, each) {
        km_say("Rejected %s: %s.", km_json_get_text(each, "recipe"),
               km_json_get_text(each, "reason"));
    }
    if (!km_json_get_int(result, "runs")) {
        km_say("The budget ran out before anything was confirmed, so the result is the program as "
               "it was.");
        return;
    }
    km_say("Medians of %d fresh runs%s:", (int)km_json_get_int(result, "runs"),
           json_is_true(json_object_get(summary, "busy")) ? ", on a busy machine" : "");
    print_timing("unchanged", json_object_get(summary, "unchanged"));
    print_timing("unchanged again, as a control", json_object_get(summary, "control"));
    json_array_foreach(json_object_get(summary, "compared"), i, each) {
        print_timing(km_json_get_text(each, "options"), each);
    }
    if (!improved) {
        km_say("Nothing was clearly faster, so the result is the program as it was.");
        return;
    }
    print_timing("the result", result);
    if (km_json_get_int(result, "threads") > 1)
        print_timing("the result on one thread", json_object_get(summary, "one_thread"));
    km_say("The result cuts the run time by %.1f%%, net of the control.",
           100 * km_json_get_real(summary, "net_cut"));
    if (checks)
        km_say("It behaves the same on %zu input%s that the search did not use.", checks,
               km_plural(checks));
    else
        km_say("It was checked on the search's input only; give a second --args or --stdin, a "
               "--generator or --check-with.");
}

static void print_search(const json_t *summary) {
    const json_t *outcomes = json_object_get(summary, "outcomes"), *edit;
    size_t i, variants = (size_t)km_json_get_int(summary, "variants");
    int64_t abandoned = km_json_get_int(outcomes, "timeout");
    km_say("Tried %zu variant%s of %d candidate edits in %.0f s, until %s; %d were abandoned as "
           "slower, and %d failed.",
           variants, km_plural(variants), (int)km_json_get_int(summary, "candidates"),
           km_json_get_real(summary, "seconds"),
           json_is_true(json_object_get(summary, "converged")) ? "none had promise"
                                                               : "the budget was spent",
           (int)abandoned, (int)((int64_t)variants - abandoned - km_json_get_int(outcomes, "ok")));
    json_array_foreach(json_object_get(summary, "edits"), i, edit) {
        km_say("%s:%d: %s: %s", km_json_get_text(summary, "file"),
               (int)km_json_get_int(edit, "line"), km_json_get_text(edit, "kind"),
               km_json_get_text(edit, "description"));
    }
    km_print_confirmation(summary);
    if (json_is_true(json_object_get(summary, "needs_openmp")))
        km_say("Compile this file, and link, with -fopenmp.");
}

/* A search should not run for minutes and then find that its result has no place. */
static bool check_output(GError **error) {
    const km_program_request *program = &request.program;
    char **const lists[] = {(char *[]){(char *)program->path, (char *)request.dataset, NULL},
                            program->sources, request.inputs.standard_input, request.inputs.files};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        for (char **path = lists[i]; path && *path; path++)
            if (km_is_same_file(*path, output) || strcmp(*path, output) == 0)
                return km_fail_usage(error, "%s is an input, and the result would replace it",
                                     output);
    if (g_file_test(output, G_FILE_TEST_IS_DIR))
        return km_fail(error, "%s is a folder", output);
    g_autofree char *folder = g_path_get_dirname(output);
    return access(g_file_test(output, G_FILE_TEST_EXISTS) ? output : folder, W_OK) == 0 ||
           km_fail_errno(error, "cannot write %s", output);
}

static bool read_request(const char *path, GError **error) {
    if (request.threads > KM_MOST_THREADS || isinf(request.budget_s))
        return km_fail_usage(error, "--threads takes a number up to %d, and --budget a finite one",
                             KM_MOST_THREADS);
    if (!km_program_options_read(error))
        return false;
    request.program = km_program_options.program;
    request.program.path = path;
    request.inputs = km_program_options.inputs;
    request.bench = km_program_options.bench;
    output = g_strcmp0(output, "-") ? output : NULL;
    return !output || check_output(error);
}

static bool run(char **operands, GError **error) {
    if (!read_request(operands[0], error) || !km_pass_options_check(error))
        return false;
    if (km_pass_options.wanted)
        return km_run_passes_command(request, output, as_json, error);
    request.budget_s = request.budget_s > 0 ? request.budget_s : KM_DEFAULT_TUNING_S;
    g_autoptr(json_t) summary = NULL;
    g_autoptr(GBytes) result = km_optimize(&request, &summary, error);
    if (!result || (output && !km_file_write(output, km_write_bytes, result, error)))
        return false;
    if (as_json) {
        g_autofree char *source =
            g_strndup(g_bytes_get_data(result, NULL), g_bytes_get_size(result));
        json_object_set_new(summary, "source", km_json_string(source));
        km_print_json(g_steal_pointer(&summary));
        return true;
    }
    print_search(summary);
    return output || km_write_bytes(stdout, result, error);
}

const km_command km_optimize_command = {
    .name = "optimize",
    .operands = "FILE.c",
    .summary = "Make a C or C++ program faster by source edits, or by the order of passes",
    .details =
        "The result goes to standard output, and a summary to standard error. The search\n"
        "runs the first input, and the others check its winner; see docs/optimize.md.\n\n"
        "With --passes, the result is a sequence, and -o writes the program, or a file that\n"
        "ends in .o or .bc. For size and text, the budget is the search's alone, and is 10 s\n"
        "by default; see docs/passes.md.",
    .options = options,
    .least_operands = 1,
    .most_operands = 1,
    .run = run};
