/* The installed library's environments. */
#include "api/kernelmill.h"
#include "base/error.h"
#include "tests/support/pass_program.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

static kernelmill_env *open_for(const char *path, const char *objective) {
    char *error = NULL;
    kernelmill_env *env =
        kernelmill_env_open(&(kernelmill_program){.path = path, .objective = objective}, &error);
    if (!env)
        fail_msg("%s", error);
    return env;
}

static kernelmill_outcome step(kernelmill_env *env, const char *steps) {
    char *error = NULL;
    kernelmill_outcome outcome;
    if (kernelmill_env_step(env, steps, &outcome, &error) != 0)
        fail_msg("%s", error);
    return outcome;
}

static void assert_error(char *error, const char *cause) {
    if (!error || !strstr(error, cause))
        fail_msg("%s", error ? error : "no error");
    kernelmill_free(error);
}

static void rewards_add_up_to_the_fall_in_cost(void **state) {
    for (int text = 0; text < 2; text++) {
        kernelmill_env *env = open_for(*state, text ? "text" : NULL);
        double start = step(env, "").cost;
        kernelmill_outcome first = step(env, "sroa"), second = step(env, "instcombine");
        assert_true(first.reward > 0 && first.reward + second.reward == start - second.cost);
        kernelmill_env *fork = kernelmill_env_fork(env);
        kernelmill_env_reset(env);
        assert_true(step(env, "Oz").relative_reward == 1);
        kernelmill_env_close(env);
        assert_string_equal(kernelmill_env_sequence(fork), "sroa instcombine");
        /* A step that is not measured leaves its fall out of the next reward. */
        assert_int_equal(kernelmill_env_step(fork, "reg2mem", NULL, NULL), 0);
        assert_true(step(fork, "").reward == 0);
        kernelmill_env_close(fork);
    }
}

static void an_observation_keeps_to_its_room(void **state) {
    kernelmill_env *env = open_for(*state, "size");
    double values[2] = {NAN, NAN};
    assert_int_equal(kernelmill_env_observe(env, "inst-count", values, 1, NULL), 70);
    assert_true(values[0] == step(env, "").cost && isnan(values[1]));
    assert_int_equal(kernelmill_env_observe(env, "autophase", NULL, 0, NULL), 56);
    char *error = NULL;
    assert_int_equal(kernelmill_env_observe(env, "programl", values, 2, &error), -1);
    assert_error(error, "is no vector");
    kernelmill_env_close(env);
}

static void a_step_that_changes_behaviour_fails_under_time(void **state) {
    /* It prints 0 unoptimised and after O3, which keeps the function; but 1 once that is inlined.
     */
    g_autofree char *path = g_strconcat(*state, ".telltale.c", NULL);
    g_file_set_contents(path,
                        "int printf(const char *, ...);\n"
                        "int known(int x) { for (int i = 0; i < 9; i++) { "
                        "THRICE(THRICE(THRICE(printf(\"%d\", i);))) }\n"
                        "    return __builtin_constant_p(x); }\n"
                        "int main(void) { printf(\"%d\", known(3)); }\n",
                        -1, NULL);
    kernelmill_program program = {path, "'-DTHRICE(x)=x x x'", "time", NULL, NULL};
    kernelmill_env *env = kernelmill_env_open(&program, NULL);
    assert_non_null(env);
    assert_true(step(env, "sroa").cost > 0);
    /* The same code is not timed again, so a step that does nothing earns nothing. */
    assert_true(step(env, "sroa").reward == 0);
    char *error = NULL;
    kernelmill_outcome outcome;
    assert_int_equal(kernelmill_env_step(env, "O3@inline-threshold=100000", &outcome, &error), -1);
    assert_error(error, "wrong-output");
    assert_string_equal(kernelmill_env_sequence(env), "sroa sroa");
    kernelmill_env_close(env);
}

static void faults_are_named(void **state) {
    static const struct {
        kernelmill_program program;
        const char *cause;
    } refused[] = {{{.path = "/nonexistent/a.c"}, "no such file"},
                   {{.objective = "speed"}, "there is no objective 'speed'"},
                   {{.options = "-Dtable=1"}, "program.c:2:"},
                   {{.options = "'"}, "quot"}};
    for (size_t i = 0; i < G_N_ELEMENTS(refused); i++) {
        kernelmill_program program = refused[i].program;
        program.path = program.path ? program.path : *state;
        char *error = NULL;
        assert_null(kernelmill_env_open(&program, &error));
        assert_error(error, refused[i].cause);
    }
    assert_null(kernelmill_env_open(&(kernelmill_program){0}, NULL));
    assert_null(kernelmill_actions("fine", NULL));
    kernelmill_env_close(NULL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rewards_add_up_to_the_fall_in_cost),
        cmocka_unit_test(an_observation_keeps_to_its_room),
        cmocka_unit_test(a_step_that_changes_behaviour_fails_under_time),
        cmocka_unit_test(faults_are_named),
    };
    return cmocka_run_group_tests(tests, km_pass_program_write, km_pass_program_remove);
}
