#include "api/optimize/pass_timer.h"

#include "base/json.h"
#include "formats/program/passes.h"
#include "harvest/program/program.h"

#include <unistd.h>

struct km_pass_timer {
    km_program *program;
    km_bench *bench;
    const km_case *input;
};

void km_pass_timer_free(km_pass_timer *timer) {
    if (!timer)
        return;
    km_bench_free(timer->bench);
    km_program_free(timer->program);
    g_free(timer);
}

static char *member(const json_t *request, const char *key) {
    return (char *)json_string_value(json_object_get(request, key));
}

static bool observe(km_pass_timer *timer, const json_t *request, GError **error) {
    char *arguments[] = {member(request, "arguments"), NULL},
         *input[] = {member(request, "input"), NULL};
    g_autoptr(GPtrArray) inputs = km_program_inputs_read(
        &(km_input_request){.arguments = arguments, .standard_input = input}, error);
    km_observed seen;
    if (!inputs || !km_bench_observe(timer->bench, timer->program, timer->program->build,
                                     inputs->pdata[0], &seen, error))
        return false;
    timer->input = seen.input;
    if (seen.outcome != KM_OK)
        return km_fail(error, "the program itself fails: %s", seen.reason);
    return !seen.silent || km_fail(error, "the program has no output to check its builds by");
}

km_pass_timer *km_pass_timer_new(km_bytes text, GError **error) {
    g_autoptr(json_t) request = json_loadb(text.data, text.size, 0, NULL);
    km_program_request files = {.path = member(request, "path"),
                                .options = member(request, "options")};
    km_pass_timer *timer = g_new0(km_pass_timer, 1);
    if (chdir(km_json_get_text(request, "folder")) == 0 ||
        km_fail_errno(error, "cannot enter the folder that the program was opened in"))
        timer->program = km_program_read(&files, error);
    timer->bench = timer->program ? km_bench_new(&(km_bench_options){0}, error) : NULL;
    if (timer->bench && observe(timer, request, error))
        return timer;
    km_pass_timer_free(timer);
    return NULL;
}

bool km_pass_timer_run(km_pass_timer *timer, km_bytes bitcode, double *seconds, GError **error) {
    /* No row is stored, so the recipe has only to tell the builds apart. */
    g_autofree char *recipe = g_strconcat(
        KM_PASSES_RECIPE " ", km_hex(km_id_of_bytes(bitcode.data, bitcode.size)).text, NULL);
    km_contender variant = {.build = km_program_variant(timer->program, recipe, NULL, bitcode)};
    km_heat heat = {.program = timer->program,
                    .input = timer->input,
                    .contenders = &variant,
                    .count = 1,
                    .visits = 3};
    if (!km_bench_race(timer->bench, &heat, error))
        return false;
    *seconds = variant.time.value;
    return variant.outcome == KM_OK ||
           km_fail(error, "%s: %s", km_outcome_names[variant.outcome], variant.reason);
}
