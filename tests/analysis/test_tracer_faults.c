/* The tracer's verdicts on generated kernels against Oclgrind's. TRACER_ROUNDS asks for more. */
#include "base/system.h"
#include "formats/export/simulation.h"
#include "tests/support/tracing.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define ANY(random, list) (list)[g_rand_int_range(random, 0, G_N_ELEMENTS(list))]

/* Every value that is read ends in `sum`, and every value written differs, so that no compiler
 * drops an access and no race is harmless. */
static char *generate(GRand *random) {
    static const char *const arrays[] = {"a", "a", "b", "c", "c", "tile"};
    static const char *const indices[] = {"i",     "i",     "i",     "l",    "l",
                                          "l ^ 1", "7 - l", "i + n", "l - n"};
    static const char *const guards[] = {"", "", "", "if (l == 0)", "if (i < 8)", "if (l > 2)"};
    static const char *const fences[] = {"CLK_LOCAL_MEM_FENCE", "CLK_GLOBAL_MEM_FENCE",
                                         "CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE"};
    GString *text = g_string_new(
        "kernel void k(volatile global int *a, volatile global uchar *b, volatile local int *c,"
        "int n, global int *out) { int i = get_global_id(0), l = get_local_id(0), sum = 0;"
        "volatile local int tile[24]; for (int j = l; j < 24; j += 8) c[j] = tile[j] = j;"
        "barrier(CLK_LOCAL_MEM_FENCE);\n");
    for (int step = 0; step < 4; step++) {
        const char *array = ANY(random, arrays), *index = ANY(random, indices);
        int kind = g_rand_int_range(random, 0, 7);
        if (kind < 6)
            g_string_append(text, ANY(random, guards));
        if (kind < 3)
            g_string_append_printf(text, " sum += %s[%s];\n", array, index);
        else if (kind == 5 && *array != 'b')
            g_string_append_printf(text, " atomic_add(&%s[%s], 1000);\n", array, index);
        else if (kind < 6)
            g_string_append_printf(text, " %s[%s] = %d + i;\n", array, index, 32 * (step + 1));
        if (kind == 6 || g_rand_int_range(random, 0, 3) == 0)
            g_string_append_printf(text, "%s barrier(%s);\n", kind == 6 ? ANY(random, guards) : "",
                                   ANY(random, fences));
    }
    g_string_append(text, "out[i] = sum; }");
    return g_string_free(text, false);
}

static char *complaints_of_oclgrind(const char *source, const km_launch *launch) {
    g_autofree char *folder = g_dir_make_tmp("kernelmill-XXXXXX", NULL);
    km_simulation simulation = {source, "", "k", launch, launch->work_groups[0], NULL};
    assert_true(km_oclgrind_write(&simulation, folder, "case", NULL));
    const char *command[] = {
        "oclgrind-kernel", "--data-races", "--num-threads", "1", "case.sim", NULL};
    char *complaints = NULL;
    int status = 0;
    assert_true(g_spawn_sync(folder, (char **)command, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, NULL,
                             &complaints, &status, NULL));
    km_remove_tree(folder);
    return complaints;
}

static void verdicts_agree_with_oclgrind(void **state G_GNUC_UNUSED) {
    static const char *const words[KM_OUTCOME_COUNT] = {
        [KM_OUT_OF_BOUNDS] = "Invalid", [KM_RACE] = "data race", [KM_UNDEFINED] = "divergence"};
    const char *asked = g_getenv("TRACER_ROUNDS");
    unsigned rounds = asked ? (unsigned)strtoul(asked, NULL, 10) : 24, seen[KM_OUTCOME_COUNT] = {0};
    g_autoptr(km_launch) launch = test_launch(24, 8, "int[24] uchar[24] local=96 int=1 int[24]");
    for (unsigned seed = 0; seed < rounds; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        g_autofree char *source = generate(random);
        g_autofree char *complaints = complaints_of_oclgrind(source, launch);
        g_autoptr(km_trace) trace =
            test_trace(source, launch, (km_trace_options){.races = true, .reversed = seed % 2});
        seen[trace->outcome]++;
        if (trace->outcome == KM_OK ? *complaints : !strstr(complaints, words[trace->outcome]))
            fail_msg("seed %u\n%s\nThe tracer: %s\nOclgrind: %.500s", seed, source,
                     trace->reason ? trace->reason : "no fault", complaints);
    }
    assert_true(seen[KM_OK] && seen[KM_OUT_OF_BOUNDS] && seen[KM_RACE] && seen[KM_UNDEFINED]);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(verdicts_agree_with_oclgrind)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
