#include "api/optimize/agents.h"

#include "api/optimize/sequences.h"
#include "api/represent.h"
#include "base/system.h"
#include "eval/advice/profile.h"
#include "formats/variant.h"
#include "labeler/passes/quest.h"

#include <string.h>

/* Unoptimised code has to be timed too. */
static const double patience = 100;

/* The sequences of the program's variants that were made for this objective. */
static GStrv tried_before(const km_batch *builds, const km_program *program,
                          km_pass_objective objective) {
    static const char prefix[] = KM_PASSES_RECIPE " ";
    g_autoptr(GStrvBuilder) sequences = g_strv_builder_new();
    for (size_t i = 0; i < km_batch_count(builds, &km_builds); i++) {
        const km_build *build = km_batch_row(builds, &km_builds, i);
        if (!km_id_same(build->kernel, program->kernel->id) ||
            !g_str_has_prefix(build->recipe, prefix))
            continue;
        g_autofree char *sequence = km_recipe_name(build->recipe + strlen(prefix));
        g_autofree char *recipe = km_pass_recipe(program->build, objective, sequence);
        if (km_id_same(build->id, km_variant_id(program->build, recipe)))
            g_strv_builder_add(sequences, sequence);
    }
    return g_strv_builder_end(sequences);
}

static void clear_pupil(void *item) {
    km_corl_pupil *pupil = item;
    km_pass_quest_free(pupil->quest);
    g_strfreev(pupil->measured);
}

/* Each program is run on its first case. */
static bool enrol(const km_corl_request *request, const GPtrArray *programs, const km_batch *builds,
                  km_pass_plan plan, GArray *pupils, GError **error) {
    for (guint p = 0; p < programs->len; p++) {
        plan.program = programs->pdata[p];
        plan.input = km_batch_row(plan.program->rows, &km_cases, 0);
        km_corl_pupil pupil = {km_pass_quest_new(&plan, error), NULL};
        if (!pupil.quest) {
            g_prefix_error(error, "%s: ", km_program_name(plan.program));
            return false;
        }
        pupil.measured = tried_before(builds, plan.program, plan.objective);
        g_array_append_val(pupils, pupil);
        km_progress_step(request->bench.progress, "compiling", p + 1, programs->len);
    }
    return true;
}

static json_t *train_and_save(const km_corl_request *request, km_corl_course course,
                              const GArray *pupils, km_writer *writer, GError **error) {
    course.pupils = (const void *)pupils->data;
    course.pupil_count = pupils->len;
    g_autoptr(km_corl) agent = km_corl_train(&course, error);
    bool settled = agent;
    for (size_t i = 0; settled && i < course.pupil_count; i++)
        settled = km_pass_quest_settle(course.pupils[i].quest, error);
    return settled && km_writer_finish(writer, error) &&
                   km_corl_write(agent, request->output, error)
               ? json_incref(km_corl_about(agent))
               : NULL;
}

json_t *km_corl_teach(const km_corl_request *request, GError **error) {
    km_corl_course course = request->course;
    course.deadline = request->budget_s > 0 ? km_now() + request->budget_s : INFINITY;
    g_autoptr(km_dataset) dataset = km_dataset_open(request->dataset, error);
    if (!dataset || !km_dataset_check_output(dataset, request->output, error))
        return NULL;
    g_autoptr(GPtrArray) programs = km_programs_require(dataset, request->programs, error);
    g_autoptr(km_batch) builds = km_batch_new();
    if (!programs || !km_dataset_load(dataset, &km_builds, "kernel recipe", builds, error))
        return NULL;
    g_autoptr(km_writer) writer = km_writer_open(request->dataset, error);
    g_autoptr(km_bench) bench = writer ? km_bench_new(&request->bench, error) : NULL;
    g_autoptr(GArray) pupils = g_array_new(false, false, sizeof(km_corl_pupil));
    g_array_set_clear_func(pupils, clear_pupil);
    km_pass_plan plan = {.bench = bench,
                         .writer = writer,
                         .visits = request->visits,
                         .objective = course.objective,
                         .grain = course.grain,
                         .patience = patience};
    return bench && km_bench_recall(bench, request->dataset, error) &&
                   enrol(request, programs, builds, plan, pupils, error)
               ? train_and_save(request, course, pupils, writer, error)
               : NULL;
}

static bool ask_corl(km_pass_quest *quest, GError **error) {
    const km_pass_terms *terms = km_pass_quest_terms(quest);
    if (!terms->model)
        return km_fail_usage(error, "--search corl needs --model; 'kernelmill corl' trains one");
    g_autoptr(km_corl) agent = km_corl_read(terms->model, terms->objective, error);
    g_autoptr(km_pass_env) env = km_pass_quest_start(quest);
    if (!agent || !km_corl_act(agent, env, error))
        return false;
    km_pass_quest_cost(quest, env);
    return true;
}

static km_advisor *read_chooser(const km_pass_terms *terms, GError **error) {
    const char *objective = km_pass_goals[terms->objective].name;
    if (!terms->model) {
        km_fail_usage(error, "--search choice needs --model; 'kernelmill train --task passes "
                             "--model coreset' makes one");
        return NULL;
    }
    g_autoptr(km_advisor) advisor = km_advisor_read(terms->model, error);
    if (!advisor || (strcmp(advisor->decisions->task, KM_PASSES_RECIPE) == 0 &&
                     strcmp(km_json_get_text(advisor->about, "objective"), objective) == 0 &&
                     !json_is_true(json_object_get(advisor->about, "reads_variants"))))
        return g_steal_pointer(&advisor);
    km_fail(error, "%s does not choose passes by %s from a program alone; it chooses %s by %s",
            terms->model, objective, advisor->decisions->task,
            km_json_get_text(advisor->about, "objective"));
    return NULL;
}

static bool rate_choices(const km_advisor *advisor, const km_program *program, double *scores,
                         GError **error) {
    g_autofree char *names = km_advisor_representations(advisor);
    g_autoptr(km_batch) rows = km_batch_new();
    km_code code = km_code_of(program->kernel, program->build);
    if (*names && !km_represent_code(&code, names, program->build->id, rows, error))
        return false;
    km_model_input input = {0};
    for (size_t s = 0; s < KM_SIZE_COUNT; s++)
        input.sizes[s] = NAN;
    return km_code_for_advisor(rows, advisor, program->build->id, input.code, error) &&
           advisor->model->predict(advisor->decisions->fitted, &input, 1, scores, error);
}

/* As in `eval`, a sequence that fails gives way to the best-rated one that does not. */
static bool ask_chooser(km_pass_quest *quest, GError **error) {
    const km_pass_terms *terms = km_pass_quest_terms(quest);
    g_autoptr(km_advisor) advisor = read_chooser(terms, error);
    if (!advisor)
        return false;
    const km_decision *decision = advisor->decisions;
    g_autofree double *scores = g_new0(double, decision->choice_count);
    if (!rate_choices(advisor, terms->program, scores, error))
        return false;
    for (size_t tried = 0; tried < decision->choice_count; tried++) {
        double lead;
        size_t pick = km_pick_with_lead(scores, decision->choice_count, &lead);
        const char *sequence = decision->choices[pick].name;
        if (strcmp(sequence, km_pass_goals[terms->objective].baseline) == 0 ||
            isfinite(km_pass_quest_try(quest, sequence)) || km_pass_quest_over(quest))
            break;
        scores[pick] = NAN;
    }
    return true;
}

const km_pass_search km_choice_search = {"choice", "the sequence that a trained model rates best",
                                         KM_GRAIN_SLICES, ask_chooser};
const km_pass_search km_corl_search = {"corl", "the steps that a trained agent takes",
                                       KM_GRAIN_SLICES, ask_corl};
