#include "cli/optimize_passes.h"

#include "api/optimize/passes.h"
#include "cli/command.h"
#include "cli/optimize.h"
#include "reports/units.h"

#include <stdio.h>

km_pass_settings km_pass_options;

static bool steers_a_search(void) {
    const km_pass_settings *set = &km_pass_options;
    return set->search || set->grain || set->model || set->tries || set->processor_time ||
           set->internalize;
}

bool km_pass_options_check(GError **error) {
    const km_pass_settings *set = &km_pass_options;
    return set->wanted ||
           !(steers_a_search() || set->objective || set->sequence || set->unchecked) ||
           km_fail_usage(error, "one of these options is for pass sequences, and needs --passes");
}

static bool check_request(const km_passes_request *request, GError **error) {
    bool races = request->objective == KM_PASS_TIME && !request->sequence;
    if (request->sequence && steers_a_search())
        return km_fail_usage(error, "--sequence makes no search, so it takes no options for one");
    if (races && (request->unchecked || request->processor_time))
        return km_fail_usage(error,
                             "--unchecked and --processor-time need --objective size or text");
    if (!races && request->tuning->rivals)
        return km_fail_usage(error, "--compare goes with a search for time");
    return !(request->unchecked && request->tuning->dataset) ||
           km_fail_usage(error, "--dataset stores rows for an input, and --unchecked runs none");
}

static void print_size(const char *name, const json_t *size) {
    km_say("  %8d instructions  %8d bytes of code  %s", (int)km_json_get_int(size, "instructions"),
           (int)km_json_get_int(size, "text_bytes"), name);
}

static void print_check(const json_t *summary) {
    const json_t *each;
    size_t i, inputs = (size_t)km_json_get_int(summary, "inputs");
    json_array_foreach(json_object_get(summary, "rejected"), i, each) {
        km_say("Rejected all that start with '%s': %s.", km_json_get_text(each, "sequence"),
               km_json_get_text(each, "reason"));
    }
    if (!inputs) {
        km_say("The result was not run, so its behaviour is unchecked.");
        return;
    }
    g_autofree char *time = km_format_seconds(km_json_get_real(summary, "run_s")),
                    *usual = km_format_seconds(km_json_get_real(summary, "unchanged_run_s"));
    km_say("It behaves the same on %zu input%s. One run took %s, and %s as Clang builds it.",
           inputs, km_plural(inputs), time, usual);
}

static void print_summary(const json_t *summary) {
    size_t tries = (size_t)km_json_get_int(summary, "tries");
    const char *baseline = km_json_get_text(summary, "baseline");
    if (*km_json_get_text(summary, "search"))
        km_say("Tried %zu sequence%s by %s in %.1f s; %d failed.", tries, km_plural(tries),
               km_json_get_text(summary, "search"), km_json_get_real(summary, "search_s"),
               (int)km_json_get_int(summary, "failures"));
    print_size(baseline, json_object_get(summary, "baseline_size"));
    print_size("the result", json_object_get(summary, "size"));
    if (!isnan(km_json_get_real(summary, "score")))
        km_say("It removes %.3f times as many of the %d instructions as %s does.",
               km_json_get_real(summary, "score"),
               (int)km_json_get_int(summary, "start_instructions"), baseline);
    if (json_object_get(summary, "control"))
        km_print_confirmation(summary);
    else
        print_check(summary);
}

bool km_run_passes_command(km_tuning_request tuning, const char *output, bool as_json,
                           GError **error) {
    const km_pass_settings *set = &km_pass_options;
    km_passes_request request = {
        &tuning,       KM_PASS_TIME,       set->search,         set->grain,       set->model,
        set->sequence, (size_t)set->tries, set->processor_time, set->internalize, set->unchecked,
        output};
    if ((set->objective && !km_pass_objective_parse(set->objective, &request.objective, error)) ||
        !check_request(&request, error))
        return false;
    if (tuning.budget_s == 0 && !set->tries)
        tuning.budget_s =
            request.objective == KM_PASS_TIME ? KM_DEFAULT_TUNING_S : KM_DEFAULT_SIZE_SEARCH_S;
    g_autoptr(json_t) summary = km_optimize_passes(&request, error);
    if (!summary)
        return false;
    if (as_json) {
        km_print_json(g_steal_pointer(&summary));
        return true;
    }
    print_summary(summary);
    puts(km_json_get_text(summary, "sequence"));
    return true;
}
