#include "base/system.h"
#include "formats/launch/contents.h"
#include "formats/launch/output.h"
#include "labeler/worker.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

enum { ITEMS = 1000 };
static const km_shape group = {{50, 1, 1}};
static km_host *host;
static km_worker *worker;

/* An int buffer `a` of one element for each work-item, which is read and written. */
static km_launch *simple_launch(void) {
    return km_launch_parse(
        "{\"version\":1,\"global\":[1000],\"arguments\":[{\"name\":\"a\",\"kind\":\"buffer\","
        "\"allocation\":0}],\"allocations\":[{\"bytes\":4000,\"stride\":4,\"read\":true,"
        "\"written\":true,\"fields\":[{\"type\":\"int\",\"count\":1,\"fill\":\"uniform\","
        "\"high\":99}]}]}",
        NULL);
}

static km_outcome load(const char *body, km_memory_mode mode) {
    g_autofree char *source = g_strdup_printf(
        "kernel void k(global volatile int *a) { int i = get_global_id(0); %s }", body);
    g_autoptr(km_launch) launch = simple_launch();
    km_prepared prepared;
    km_outcome outcome = km_worker_prepare(worker, &(km_kernel){.entry = "k", .source = source},
                                           &(km_build){0}, 120, &prepared);
    return outcome == KM_OK ? km_worker_fill(worker, launch, NULL, mode) : outcome;
}

static km_outcome check(const char *body, km_memory_mode mode, double timeout_s) {
    km_checked checked = {0};
    assert_int_equal(load(body, mode), KM_OK);
    km_outcome outcome = km_worker_check(worker, group, timeout_s, &checked);
    g_bytes_unref(checked.output);
    return outcome;
}

static void in_place_kernels_get_their_input_back(void **state G_GNUC_UNUSED) {
    g_autoptr(km_launch) launch = simple_launch();
    int32_t expected[ITEMS];
    km_contents_fill(launch->allocations, 0, sizeof expected, expected);
    for (int i = 0; i < ITEMS; i++)
        expected[i] = 3 * expected[i] + i + 100;
    g_autoptr(GBytes) reference = km_output_digest(launch, (const void *[]){expected});

    /* A launch that saw an earlier one's output would never end. */
    assert_int_equal(load("while (a[i] > 99); a[i] = 3 * a[i] + i + 100;", KM_MEMORY_PLAIN), KM_OK);
    km_visit visit = {.warm_up_s = 1e-3, .count = 4};
    assert_int_equal(km_worker_sample(worker, group, 10, &visit), KM_OK);
    assert_true(visit.samples[3].kernel_s > 0 && visit.samples[3].upload_s == 0);
    km_checked checked = {0};
    assert_int_equal(km_worker_check(worker, group, 60, &checked), KM_OK);
    assert_true(g_bytes_equal(checked.output, reference));
    g_bytes_unref(checked.output);
}

static void guards_catch_one_element(void **state G_GNUC_UNUSED) {
    assert_int_equal(check("a[i + 1] = 1;", KM_MEMORY_GUARD_START, 60), KM_OK);
    assert_int_equal(check("a[i + 1] = 1;", KM_MEMORY_GUARD_END, 60), KM_OUT_OF_BOUNDS);
    assert_string_equal(km_worker_reason(worker), "touches byte 4000 of a, which has 4000");
    assert_int_equal(check("a[i] = a[i - 1];", KM_MEMORY_GUARD_START, 60), KM_OUT_OF_BOUNDS);
    assert_string_equal(km_worker_reason(worker), "touches byte -4 of a, which has 4000");
}

static void observed_memory_grows_to_what_is_touched(void **state G_GNUC_UNUSED) {
    uint64_t extent = 0;
    km_checked checked = {.extents = &extent};
    assert_int_equal(load("a[i * 1000] += 1;", KM_MEMORY_OBSERVED), KM_OK);
    assert_int_equal(km_worker_check(worker, group, 60, &checked), KM_OK);
    assert_in_range(extent, 999 * 4000 + 4, 999 * 4000 + 65536);
}

static void the_worker_outlives_bad_kernels(void **state G_GNUC_UNUSED) {
    assert_int_equal(load("a[i] = missing;", KM_MEMORY_PLAIN), KM_BUILD_FAILED);
    assert_non_null(strstr(km_worker_reason(worker), "missing"));
    assert_int_equal(check("*(global volatile int *)(size_t)(8 + 4 * i) = 1;", KM_MEMORY_PLAIN, 60),
                     KM_CRASHED);
    assert_int_equal(check("while (a[i] >= 0);", KM_MEMORY_PLAIN, 0.5), KM_TIMEOUT);
    assert_int_equal(check("a[i] = 1;", KM_MEMORY_PLAIN, 60), KM_OK);
}

int main(void) {
    g_autofree char *cache = g_dir_make_tmp("cache-XXXXXX", NULL);
    g_setenv("XDG_CACHE_HOME", cache, true);
    host = km_host_discover(false, NULL, NULL);
    g_assert(host && km_host_planning_device(host, KM_KIND_OPENCL));
    worker = km_worker_new(host, km_host_planning_device(host, KM_KIND_OPENCL), KM_WORKER_PLANNING);
    const struct CMUnitTest tests[] = {cmocka_unit_test(in_place_kernels_get_their_input_back),
                                       cmocka_unit_test(guards_catch_one_element),
                                       cmocka_unit_test(observed_memory_grows_to_what_is_touched),
                                       cmocka_unit_test(the_worker_outlives_bad_kernels)};
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    km_worker_free(worker);
    km_host_free(host);
    km_remove_tree(cache);
    return failures;
}
