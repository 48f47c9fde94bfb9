#include "analysis/load.h"
#include "labeler/plan/adopt.h"
#include "labeler/plan/guesses.h"
#include "labeler/plan/macros.h"
#include "labeler/plan/plan.h"
#include "labeler/plan/search.h"
#include "tests/support/tracing.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void sizes_are_parsed_sorted_and_checked(void **state) {
    (void)state;
    g_autoptr(GArray) sizes = km_plan_parse_sizes("1.5M, 16k,100B,16KiB,2GB", NULL);
    const int64_t expected[] = {100, 16384, 1572864, 2147483648};
    assert_int_equal(sizes->len, G_N_ELEMENTS(expected));
    assert_memory_equal(sizes->data, expected, sizeof expected);
    static const char *const bad[] = {"", "1M,", "0", "-4K", "4X", "nan", "1e30", "K", "1MM"};
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++) {
        g_autoptr(GError) error = NULL;
        assert_null(km_plan_parse_sizes(bad[i], &error));
        assert_true(g_error_matches(error, KM_ERROR, KM_ERROR_USAGE));
    }
}

static void one_macro_changes_and_the_rest_survive(void **state) {
    (void)state;
    g_autofree char *options = km_macro_set("-D N=4 -DNN=5 '-DT=unsigned int'", "N", "64");
    assert_string_equal(options, "-DN=64 -DNN=5 '-DT=unsigned int'");
    g_autofree char *type = km_macro_get(options, "T");
    assert_string_equal(type, "unsigned int");
}

typedef struct {
    uint64_t spread, reach; /* the kernel reads a[spread * (row * width + column) + reach] */
    unsigned rungs;
} expectation;

static int32_t scalar(const km_launch *launch, size_t index) {
    return *(const int32_t *)g_bytes_get_data(launch->arguments[index].value, NULL);
}

static km_probe *check_extents(km_ladder *ladder, void *data) {
    expectation *expected = data;
    g_autoptr(GArray) rungs = km_ladder_climb(ladder, NULL);
    for (unsigned i = 0; i < rungs->len; i++) {
        const km_probe *probe = g_array_index(rungs, km_rung, i).probe;
        if (!probe)
            continue;
        uint64_t cells = (uint64_t)scalar(probe->launch, 2) * (uint64_t)scalar(probe->launch, 3);
        assert_int_equal(km_shape_items(probe->launch->global), cells);
        assert_int_equal(probe->launch->allocations[0].bytes,
                         4 * (expected->spread * (cells - 1) + expected->reach + 1));
        assert_int_equal(probe->launch->allocations[1].bytes, 4 * cells);
        expected->rungs++;
    }
    return NULL;
}

/* However a kernel finds its cell, the grid must cover the cells and the buffers end with them. */
static void extents_match_the_closed_form(void **state) {
    (void)state;
    static const char *const placements[] = {
        "int x = get_global_id(0), y = get_global_id(1); if (x >= p || y >= q) return;",
        "int i = get_global_id(0); if (i >= p * q) return; int y = i / p, x = i % p;",
        "int x = get_group_id(0) * 8 + get_local_id(0), y = get_group_id(1) * 8 + get_local_id(1);"
        "if (x >= p || y >= q) return;"};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (size_t round = 0; round < 2 * G_N_ELEMENTS(placements); round++) {
        expectation expected = {(uint64_t)g_rand_int_range(random, 1, 4),
                                (uint64_t)g_rand_int_range(random, 0, 100), 0};
        g_autofree char *source =
            g_strdup_printf("kernel void k(global float *a, global float *b, int p, int q) { %s "
                            "b[y * p + x] = a[%d * (y * p + x) + %d]; }",
                            placements[round / 2], (int)expected.spread, (int)expected.reach);
        km_subject subject = {.tracer = test_tracer(),
                              .inspector = km_analysis_load("km_inspector_table", NULL),
                              .kernel = &(km_kernel){.entry = "k", .source = source},
                              .build = &(km_build){.options = "", .open_macros = ""},
                              .most_steps = 1e8};
        km_space space = km_space_guess(&subject, km_subject_variant(&subject, "")->signature);
        km_probe_free(km_search(&subject, &space, check_extents, &expected));
        assert_true(expected.rungs >= 4);
        km_space_clear(&space);
        km_subject_clear(&subject);
    }
}

static void a_captured_launch_is_the_first_guess(void **state) {
    (void)state;
    const char *source =
        "kernel void k(global float *a, global float *b, int c, int d, float e) {"
        "int i = get_global_id(0); if (i >= c) return;"
        "for (int j = 0; j < d; j++) b[i] += e * a[i * d + j] * get_local_size(0); }";
    km_subject subject = {.tracer = test_tracer(),
                          .inspector = km_analysis_load("km_inspector_table", NULL),
                          .kernel = &(km_kernel){.entry = "k", .source = source},
                          .build = &(km_build){.options = "", .open_macros = ""}};
    const km_signature *signature = km_subject_variant(&subject, "")->signature;
    g_autoptr(km_launch) captured =
        test_launch(10048, 32, "float[8] float[8] int=10000 int=34 float=2.5");
    km_space space = km_space_guess(&subject, signature);
    km_space_adopt(&space, captured);
    g_autofree uint8_t *first = g_malloc0(space.knobs->len);
    g_autoptr(km_launch) launch = km_rule_launch(&space, first, 512, signature);
    assert_int_equal(launch->work_groups->size[0], 32);
    assert_int_equal(launch->global.size[0], 512);
    assert_int_equal(scalar(launch, 2), 512);
    assert_int_equal(scalar(launch, 3), 34);
    assert_true(g_bytes_equal(launch->arguments[4].value, captured->arguments[4].value));
    km_space_clear(&space);
    km_subject_clear(&subject);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes_are_parsed_sorted_and_checked),
        cmocka_unit_test(one_macro_changes_and_the_rest_survive),
        cmocka_unit_test(extents_match_the_closed_form),
        cmocka_unit_test(a_captured_launch_is_the_first_guess),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
