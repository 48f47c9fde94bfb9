/* The installed library's environments for pass order. */
#include "api/kernelmill.h"
#include "api/library/library.h"
#include "base/json.h"
#include "formats/launch/output.h"
#include "formats/program/bitcode.h"
#include "labeler/passes/host.h"
#include "labeler/passes/program.h"

#include <math.h>
#include <string.h>

/* What an environment shares with its forks. Costs are NaN until they are first needed. */
typedef struct {
    km_pass_objective objective;
    GStrv arguments;
    km_pass_env *plain;
    double plain_cost, baseline_cost;
    km_pass_host timer;
} program_facts;

struct kernelmill_env {
    program_facts *facts;
    km_pass_env *ir;
    double cost;
};

static int fail(const GError *failure, char **error) {
    km_hand_over(failure, error);
    return -1;
}

const char *const *kernelmill_actions(const char *grain, char **error) {
    g_autoptr(GError) failure = NULL;
    km_grain found;
    return km_grain_parse(grain ? grain : "", &found, &failure) ? km_grain_actions(found)
                                                                : km_hand_over(failure, error);
}

static void clear_facts(void *data) {
    program_facts *facts = data;
    g_strfreev(facts->arguments);
    km_pass_env_free(facts->plain);
    km_pass_host_clear(&facts->timer);
}

static bool start_timer(km_pass_host *timer, const kernelmill_program *program, GError **error) {
    g_autofree char *folder = g_get_current_dir();
    g_autoptr(json_t) request = json_pack(
        "{ssssss*ss*ss*}", "folder", folder, "path", program->path, "options", program->options,
        "arguments", program->arguments, "input", program->standard_input_path);
    if (!request)
        return km_fail(error, "the program's paths and options must be UTF-8");
    char *text = km_json_text(request);
    timer->given = g_bytes_new_take(text, strlen(text));
    timer->opening = KM_PASS_OPEN_TIMER;
    return km_pass_host_wake(timer, error);
}

static bool learn_facts(program_facts *facts, const kernelmill_program *program, GError **error) {
    if (!program || !program->path)
        return km_fail(error, "the program has no path");
    if (!km_pass_objective_parse(program->objective ? program->objective : "size",
                                 &facts->objective, error))
        return false;
    km_build own = {.options = program->options ? program->options : ""};
    facts->arguments = km_pass_arguments(&own, facts->objective, error);
    g_autoptr(GBytes) bitcode =
        facts->arguments ? km_bitcode_of_file(NULL, program->path, facts->arguments, error) : NULL;
    g_autofree char *folder = km_library_folder();
    facts->timer.program = g_build_filename(folder, "kernelmill", NULL);
    facts->plain = bitcode ? km_pass_env_open(bitcode, facts->timer.program, error) : NULL;
    return facts->plain &&
           (facts->objective != KM_PASS_TIME || start_timer(&facts->timer, program, error));
}

kernelmill_env *kernelmill_env_open(const kernelmill_program *program, char **error) {
    g_autoptr(GError) failure = NULL;
    kernelmill_env *env = g_new(kernelmill_env, 1);
    *env = (kernelmill_env){g_rc_box_new(program_facts), NULL, NAN};
    *env->facts = (program_facts){.plain_cost = NAN, .baseline_cost = NAN};
    if (!learn_facts(env->facts, program, &failure)) {
        kernelmill_env_close(env);
        return km_hand_over(failure, error);
    }
    env->ir = km_pass_env_fork(env->facts->plain);
    return env;
}

kernelmill_env *kernelmill_env_fork(kernelmill_env *env) {
    kernelmill_env copy = {g_rc_box_acquire(env->facts), km_pass_env_fork(env->ir), env->cost};
    return g_memdup2(&copy, sizeof copy);
}

void kernelmill_env_close(kernelmill_env *env) {
    if (!env)
        return;
    km_pass_env_free(env->ir);
    g_rc_box_release_full(env->facts, clear_facts);
    g_free(env);
}

void kernelmill_env_reset(kernelmill_env *env) {
    km_pass_env_reset(env->ir);
    env->cost = env->facts->plain_cost;
}

static bool time_run(km_pass_host *timer, km_pass_env *ir, double *seconds, GError **error) {
    g_autoptr(GBytes) bitcode = km_pass_env_bitcode(ir, error);
    if (!bitcode || !km_pass_host_wake(timer, error))
        return false;
    km_pass_request request = {.verb = KM_PASS_RUN, .limit_ms = KM_PASS_LONG_MS};
    g_autoptr(GBytes) reply = km_pass_host_ask(timer, request, km_bytes_view(bitcode), NULL, error);
    return reply && memcpy(seconds, km_bytes_view(reply).data, sizeof *seconds);
}

static bool find_cost(program_facts *facts, km_pass_env *ir, double *cost, GError **error) {
    if (!isnan(*cost))
        return true;
    if (facts->objective == KM_PASS_TIME)
        return time_run(&facts->timer, ir, cost, error);
    uint64_t count = km_pass_env_instructions(ir);
    if (facts->objective == KM_PASS_TEXT) {
        g_autoptr(GBytes) bitcode = km_pass_env_bitcode(ir, error);
        if (!bitcode || !km_bitcode_text_bytes(bitcode, facts->arguments, &count, error))
            return false;
    }
    *cost = (double)count;
    return true;
}

static bool find_baseline(program_facts *facts, GError **error) {
    if (!isnan(facts->baseline_cost))
        return true;
    g_autoptr(km_pass_env) ir = km_pass_env_fork(facts->plain);
    return find_cost(facts, ir, &facts->plain_cost, error) &&
           km_pass_env_step(ir, km_pass_goals[facts->objective].baseline, error) &&
           find_cost(facts, ir, &facts->baseline_cost, error);
}

static bool step_and_measure(kernelmill_env *env, const char *steps, kernelmill_outcome *outcome,
                             GError **error) {
    program_facts *facts = env->facts;
    if (!find_baseline(facts, error) || !find_cost(facts, env->ir, &env->cost, error))
        return false;
    /* Counting instructions cannot fail, so only the other costs need a way back. */
    g_autoptr(km_pass_env) before =
        facts->objective == KM_PASS_SIZE ? NULL : km_pass_env_fork(env->ir);
    double cost = NAN;
    if (!km_pass_env_step(env->ir, steps, error))
        return false;
    if (!find_cost(facts, env->ir, &cost, error)) {
        km_pass_env_free(env->ir);
        env->ir = g_steal_pointer(&before);
        return false;
    }
    double fall = facts->plain_cost - facts->baseline_cost, reward = env->cost - cost;
    *outcome = (kernelmill_outcome){cost, reward, fall > 0 ? reward / fall : 0};
    env->cost = cost;
    return true;
}

int kernelmill_env_step(kernelmill_env *env, const char *steps, kernelmill_outcome *outcome,
                        char **error) {
    g_autoptr(GError) failure = NULL;
    steps = steps ? steps : "";
    if (outcome)
        return step_and_measure(env, steps, outcome, &failure) ? 0 : fail(failure, error);
    if (!km_pass_env_step(env->ir, steps, &failure))
        return fail(failure, error);
    env->cost = NAN;
    return 0;
}

const char *kernelmill_env_sequence(const kernelmill_env *env) {
    return km_pass_env_sequence(env->ir);
}

int kernelmill_env_observe(kernelmill_env *env, const char *name, double *values, size_t room,
                           char **error) {
    g_autoptr(GError) failure = NULL;
    g_autoptr(km_batch) rows = km_batch_new();
    const km_representation *row =
        km_pass_env_observe(env->ir, name ? name : "", (km_id){0}, rows, &failure);
    if (row && !row->values.count)
        km_fail(&failure, "%s is no vector; write the bitcode, and analyze that", name);
    if (!row || failure)
        return fail(failure, error);
    for (size_t i = 0; i < MIN(room, row->values.count); i++)
        values[i] = row->values.values[i];
    return (int)row->values.count;
}

int kernelmill_env_write(kernelmill_env *env, const char *path, char **error) {
    g_autoptr(GError) failure = NULL;
    g_autoptr(GBytes) bitcode = km_pass_env_bitcode(env->ir, &failure);
    return bitcode && km_bitcode_write(bitcode, env->facts->arguments, path, &failure)
               ? 0
               : fail(failure, error);
}
