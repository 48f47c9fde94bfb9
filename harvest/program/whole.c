#include "harvest/program/whole.h"

#include "formats/traits.h"
#include "harvest/extract.h"

#include <string.h>

bool km_defines_main(const char *source) {
    g_autoptr(km_tokens) code = km_tokenize(source, 1);
    for (const km_token *at = code->at; at->kind != KM_TOKEN_END; at++) {
        const km_token *close =
            km_token_is(at, "main") && km_token_is(at + 1, "(") ? km_token_closing(at + 1) : NULL;
        if (close && close->kind != KM_TOKEN_END && !km_token_in(close + 1, "; ) ,"))
            return true;
    }
    return false;
}

void km_add_program(km_batch *into, const km_program *program, km_origin origin) {
    g_autofree char *name = g_path_get_basename(km_program_main_file(program->kernel));
    *strrchr(name, '.') = '\0';
    origin.name = name;
    origin.program = origin.program ? origin.program : name;
    origin.kernel = program->kernel->id;
    origin.line = KM_MISSING;
    origin.id = km_origin_id(&origin);
    km_batch_add(into, &km_kernels, program->kernel);
    km_batch_add(into, &km_builds, program->build);
    km_batch_add(into, &km_origins, &origin);
    km_traits_add_text(into, program->kernel);
}

/* The settings' macros and folders come after the command line's, as they do for other kernels. */
static km_program *read_program(const km_whole_request *request, const km_tree *tree,
                                const km_file *file, const km_settings *settings, GError **error) {
    g_autoptr(GStrvBuilder) macros = g_strv_builder_new(), includes = g_strv_builder_new();
    for (guint i = 0; i < settings->supplies->len; i++) {
        const km_supply *supply = settings->supplies->pdata[i];
        g_autofree char *macro = g_strconcat(
            supply->name, supply->parameters ? supply->parameters : "", "=", supply->value, NULL);
        if (supply->value)
            g_strv_builder_add(macros, macro);
    }
    for (char **folder = request->program.includes; folder && *folder; folder++)
        g_strv_builder_add(includes, *folder);
    for (guint i = 0; i < settings->include_folders->len; i++)
        g_strv_builder_add(includes, settings->include_folders->pdata[i]);
    km_program_request reading = request->program;
    g_auto(GStrv) all_macros = reading.macros = g_strv_builder_end(macros);
    g_auto(GStrv) all_includes = reading.includes = g_strv_builder_end(includes);
    reading.path = file->path;
    reading.fence = tree;
    return km_program_read(&reading, error);
}

void km_add_program_case(km_batch *into, const km_program *program, const km_case *input) {
    km_batch_add(into, &km_builds, km_batch_find(program->rows, &km_builds, input->build));
    km_batch_add(into, &km_cases, input);
    g_autoptr(km_launch) launch = km_launch_parse(input->launch, NULL);
    for (size_t i = 0; i < launch->allocation_count; i++)
        km_batch_add(into, &km_blobs,
                     km_batch_find(program->rows, &km_blobs, launch->allocations[i].blob));
}

const km_plan *km_number_plan(km_batch *known, km_plan plan) {
    for (plan.size = 0;; plan.size++) {
        const km_plan *held = km_batch_add(known, &km_plans, &plan);
        if (km_id_same(held->case_id, plan.case_id) && strcmp(held->reason, plan.reason) == 0)
            return held;
    }
}

static void add_plan(km_batch *into, const km_program *program, const char *input,
                     const km_observed *observed) {
    g_autofree char *reason = g_strconcat(
        observed->silent ? "it prints and writes nothing that could be checked" : observed->reason,
        *input ? "; input: " : "", input, NULL);
    km_plan plan = {.kernel = program->kernel->id,
                    .outcome = observed->silent ? KM_DEGENERATE : observed->outcome,
                    .reason = reason};
    if (plan.outcome == KM_OK) {
        plan.reason = "";
        plan.case_id = observed->input->id;
        km_add_program_case(into, program, observed->input);
    }
    km_number_plan(into, plan);
}

bool km_harvest_whole(const km_whole_request *request, const km_tree *tree, const km_file *file,
                      const km_settings *settings, km_origin origin, km_batch *into,
                      GError **error) {
    g_autoptr(GError) refusal = NULL;
    g_autoptr(km_program) program = read_program(request, tree, file, settings, &refusal);
    if (!program) {
        km_add_unread(into, KM_KIND_PROGRAM, &origin, KM_BUILD_FAILED, refusal->message);
        return true;
    }
    g_autoptr(km_bench) bench = km_bench_new(&request->bench, error);
    for (guint i = 0; i < request->inputs->len; i++) {
        const km_program_input *input = request->inputs->pdata[i];
        km_observed observed;
        if (!bench || !km_bench_observe(bench, program, program->build, input, &observed, error))
            return false;
        if (observed.outcome == KM_BUILD_FAILED) {
            km_add_unread(into, KM_KIND_PROGRAM, &origin, observed.outcome, observed.reason);
            return true;
        }
        add_plan(into, program, input->name, &observed);
    }
    km_add_program(into, program, origin);
    return true;
}
