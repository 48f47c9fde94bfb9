#include "base/draw.h"
#include "base/system.h"
#include "formats/program/bitcode.h"
#include "labeler/passes/program.h"
#include "tests/support/pass_program.h"

#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

static km_pass_env *open_program(void **state) {
    g_autoptr(GBytes) bitcode = km_bitcode_of_file(NULL, *state, (char *[]){"-O3", NULL}, NULL);
    assert_non_null(bitcode);
    km_pass_env *env = km_pass_env_open(bitcode, NULL, NULL);
    assert_non_null(env);
    return env;
}

static void step(km_pass_env *env, const char *steps) {
    g_autoptr(GError) error = NULL;
    if (!km_pass_env_step(env, steps, &error))
        fail_msg("%s", error->message);
}

static void assert_step_fails(km_pass_env *env, const char *steps, const char *cause) {
    g_autofree char *before = g_strdup(km_pass_env_sequence(env));
    g_autoptr(GError) error = NULL;
    assert_false(km_pass_env_step(env, steps, &error));
    if (!strstr(error->message, cause))
        fail_msg("%s", error->message);
    assert_string_equal(km_pass_env_sequence(env), before);
}

static void assert_same_code(km_pass_env *a, km_pass_env *b) {
    g_autoptr(km_batch) rows = km_batch_new();
    km_bytes first = km_pass_env_observe(a, "ir-tokens", (km_id){{1}}, rows, NULL)->data,
             second = km_pass_env_observe(b, "ir-tokens", (km_id){{2}}, rows, NULL)->data;
    assert_int_equal(first.size, second.size);
    assert_memory_equal(first.data, second.data, first.size);
    assert_int_equal(km_pass_env_instructions(a), km_pass_env_instructions(b));
}

static void assert_as_replayed(km_pass_env *env) {
    g_autoptr(km_pass_env) again = km_pass_env_fork(env);
    km_pass_env_reset(again);
    step(again, km_pass_env_sequence(env));
    assert_same_code(env, again);
}

static void every_step_runs_and_leaves_valid_ir(void **state) {
    g_autoptr(km_pass_env) start = open_program(state);
    step(start, "sroa");
    const char *const *lists[] = {km_grain_actions(KM_GRAIN_SLICES),
                                  km_grain_actions(KM_GRAIN_PARAMETERS), km_other_steps};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        for (const char *const *action = lists[i]; *action; action++) {
            g_autoptr(km_pass_env) env = km_pass_env_fork(start);
            step(env, *action);
            g_autoptr(GBytes) bitcode = km_pass_env_bitcode(env, NULL);
            assert_non_null(bitcode);
        }
    }
}

static void forks_go_their_own_ways(void **state) {
    km_pass_env *origin = open_program(state);
    uint64_t plain = km_pass_env_instructions(origin);
    step(origin, " sroa\n\tsimplifycfg ");
    uint64_t promoted = km_pass_env_instructions(origin);
    assert_true(promoted < plain);
    g_autoptr(km_pass_env) fork = km_pass_env_fork(origin);
    step(origin, "reg2mem");
    assert_true(km_pass_env_instructions(origin) > promoted);
    km_pass_env_free(origin);
    assert_string_equal(km_pass_env_sequence(fork), "sroa simplifycfg");
    assert_int_equal(km_pass_env_instructions(fork), promoted);
    assert_as_replayed(fork);
    km_pass_env_reset(fork);
    assert_int_equal(km_pass_env_instructions(fork), plain);
    assert_string_equal(km_pass_env_sequence(fork), "");
}

static GBytes *object_of(km_pass_env *env, const char *source) {
    g_autofree char *path = g_strconcat(source, ".o", NULL);
    g_autoptr(GBytes) bitcode = km_pass_env_bitcode(env, NULL);
    assert_true(km_bitcode_write(bitcode, (char *[]){"-O3", NULL}, path, NULL));
    g_autoptr(GMappedFile) object = g_mapped_file_new(path, false, NULL);
    return g_mapped_file_get_bytes(object);
}

/* A plain clone fails this, since its values list their uses in another order. */
static void a_copy_at_every_step_changes_nothing(void **state) {
    g_autoptr(km_pass_env) copied = open_program(state);
    g_autoptr(km_pass_env) direct = km_pass_env_fork(copied);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    const char *const *actions = km_grain_actions(KM_GRAIN_SLICES);
    for (int i = 0; i < 2 * KM_SLICE_COUNT; i++) {
        g_autoptr(km_pass_env) kept = km_pass_env_fork(copied);
        step(copied,
             actions[i < KM_SLICE_COUNT ? (uint32_t)i : km_draw_below(random, KM_SLICE_COUNT)]);
    }
    step(direct, km_pass_env_sequence(copied));
    g_autoptr(GBytes) first = object_of(copied, *state), second = object_of(direct, *state);
    assert_true(g_bytes_equal(first, second));
}

static void a_knob_holds_for_one_step(void **state) {
    g_autoptr(km_pass_env) usual = open_program(state);
    g_autoptr(km_pass_env) turned = km_pass_env_fork(usual), later = km_pass_env_fork(usual);
    step(usual, "O3");
    step(turned, "O3@inline-threshold=-10000@unroll-threshold=0@vectorize-loops=0");
    step(later, "O3");
    assert_true(km_pass_env_instructions(turned) < km_pass_env_instructions(usual));
    assert_same_code(usual, later);
}

static void bad_steps_are_refused_whole(void **state) {
    g_autoptr(km_pass_env) env = open_program(state);
    step(env, "mem2reg");
    static const char *const refused[][2] = {
        {"sroa dot-cfg", "there is no step 'dot-cfg'"},
        {"lower-invoke", "there is no step"},
        {"gvn<>,dot-cfg<>", "should be as in"},
        {"gvn<no-pre", "should be as in"},
        {"internalize<preserve-gv=x>", "takes no parameters"},
        {"O3@load=1", "there is no knob 'load'"},
        {"O3@enable-unsafe-fp-math=1", "there is no knob"},
        {"O3@unroll-count=0", "from 1 to 64"},
        {"O3@unroll-count", "from 1 to 64"},
        {"@", "there is no step"},
        {"reg2mem gvn<nonsense>", "gvn<nonsense>: "}, /* only LLVM can tell, after the first step */
    };
    for (size_t i = 0; i < G_N_ELEMENTS(refused); i++)
        assert_step_fails(env, refused[i][0], refused[i][1]);
    assert_as_replayed(env);
}

static pid_t only_child(void) {
    g_autofree char *folder = g_strdup_printf("/proc/self/task/%d", getpid());
    g_autofree char *children = km_read_attribute(folder, "children");
    assert_true(children && *children && !strchr(children, ' '));
    return (pid_t)strtol(children, NULL, 10);
}

static void a_crash_or_a_hang_costs_one_step(void **state) {
    g_autoptr(km_pass_env) env = open_program(state);
    step(env, "sroa");
    g_autoptr(km_pass_env) fork = km_pass_env_fork(env);
    step(fork, "instcombine");
    kill(only_child(), SIGSEGV);
    assert_step_fails(env, "gvn", "LLVM ");
    step(env, "gvn");
    assert_as_replayed(env);

    g_autoptr(GString) long_work = g_string_new(NULL);
    for (int i = 0; i < 1000; i++)
        g_string_append(long_work, "O3 ");
    km_pass_env_limit(env, 0.02);
    assert_step_fails(env, long_work->str, "LLVM took over 0.02 s");
    km_pass_env_limit(env, 60);
    assert_string_equal(km_pass_env_sequence(fork), "sroa instcombine");
    assert_as_replayed(fork);
}

static void a_forked_process_leaves_the_host_alone(void **state) {
    g_autoptr(km_pass_env) env = open_program(state);
    step(env, "sroa");
    pid_t host = only_child(), child = fork();
    if (!child) {
        bool stepped = km_pass_env_step(env, "reg2mem", NULL);
        km_pass_env_free(env);
        _exit(!stepped);
    }
    int status;
    assert_true(waitpid(child, &status, 0) == child && status == 0);
    assert_as_replayed(env);
    assert_int_equal(only_child(), host);
}

static void observations_are_of_the_ir_as_it_is(void **state) {
    g_autoptr(km_pass_env) env = open_program(state);
    step(env, "sroa");
    g_autoptr(km_batch) rows = km_batch_new();
    const km_representation *counts =
        km_pass_env_observe(env, "inst-count", (km_id){0}, rows, NULL);
    assert_int_equal(counts->values.count, 70);
    double sum = 0;
    for (size_t i = 3; i < counts->values.count; i++)
        sum += counts->values.values[i];
    assert_true(sum == (double)km_pass_env_instructions(env) && sum == counts->values.values[0]);
    g_autoptr(GError) error = NULL;
    assert_null(km_pass_env_observe(env, "tokens", (km_id){0}, rows, &error));
    assert_string_equal(error->message, "there is no source");
    const char *others[] = {"autophase", "ir2vec", "ir2vec-symbolic", "inst2vec", "programl"};
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
        assert_non_null(km_pass_env_observe(env, others[i], (km_id){0}, rows, NULL));
    assert_as_replayed(env);
}

static void what_is_no_program_is_refused(G_GNUC_UNUSED void **state) {
    static const char *const refused[][2] = {
        {"int main;", "error"}, {"target triple = \"spir64\"", "not for this machine"}};
    for (size_t i = 0; i < G_N_ELEMENTS(refused); i++) {
        g_autoptr(GBytes) text = g_bytes_new_static(refused[i][0], strlen(refused[i][0]));
        g_autoptr(GError) error = NULL;
        assert_null(km_pass_env_open(text, NULL, &error));
        assert_non_null(strstr(error->message, refused[i][1]));
    }
}

static void a_datasets_options_cannot_load_code(G_GNUC_UNUSED void **state) {
    static const char files[] = "a.c\0";
    km_kernel kernel = {.source = "int main(void) { return N; }", .files = {files, sizeof files}};
    const char *options[] = {
        "-D N=0 -I. -include stddef.h -ansi -std=c99 -fno-builtin -mtune=generic -lm",
        "-fplugin=a.so",
        "-mllvm x",
        "-Xclang -load",
        "-Wp,-MD,a.d",
        "@more",
        "-include @more",
        "-B."};
    for (size_t i = 0; i < G_N_ELEMENTS(options); i++) {
        g_autoptr(km_program) program = km_program_new(&kernel, &(km_build){.options = options[i]});
        g_autoptr(GError) error = NULL;
        g_autoptr(km_pass_env) env = km_pass_env_of_program(program, KM_PASS_SIZE, false, &error);
        assert_true(i ? !env && strstr(error->message, "is not taken from a dataset")
                      : env != NULL);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_step_runs_and_leaves_valid_ir),
        cmocka_unit_test(forks_go_their_own_ways),
        cmocka_unit_test(a_copy_at_every_step_changes_nothing),
        cmocka_unit_test(a_knob_holds_for_one_step),
        cmocka_unit_test(bad_steps_are_refused_whole),
        cmocka_unit_test(a_crash_or_a_hang_costs_one_step),
        cmocka_unit_test(a_forked_process_leaves_the_host_alone),
        cmocka_unit_test(observations_are_of_the_ir_as_it_is),
        cmocka_unit_test(what_is_no_program_is_refused),
        cmocka_unit_test(a_datasets_options_cannot_load_code),
    };
    return cmocka_run_group_tests(tests, km_pass_program_write, km_pass_program_remove);
}
