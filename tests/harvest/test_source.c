#include "base/pool.h"
#include "harvest/source.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

static const char text[] = "#if __OPENCL_C_VERSION__ >= 200 && !defined(GONE)\n"
                           "kernel void whole(global int *a) { a[0] = SIZE; }\n"
                           "#endif\n"
                           "kernel void lacking(global int *a) { a[0] = OTHER; }\n";

static GBytes *work(G_GNUC_UNUSED size_t job, G_GNUC_UNUSED void *data) {
    g_autoptr(km_batch) rows = km_batch_new();
    km_source source = {.text = text,
                        .options = "-D SIZE=7 -DGONE -UGONE -w -cl-std=CL2.0 -cl-nv-verbose",
                        .origin = {.suite = "s", .program = "p"}};
    km_harvest_source(&source, rows, NULL);
    return km_batch_pack(rows);
}

static bool collect(G_GNUC_UNUSED size_t job, const km_job_end *end, void *data,
                    G_GNUC_UNUSED GError **error) {
    *(km_batch **)data = end->result ? km_batch_unpack(end->result) : NULL;
    return end->result != NULL;
}

static void options_are_obeyed_and_nothing_is_guessed(void **state G_GNUC_UNUSED) {
    g_autoptr(km_batch) rows = NULL;
    assert_true(
        km_pool_run(&(km_pool){.jobs = 1, .data = &rows, .work = work, .collect = collect}, NULL));
    assert_int_equal(km_batch_count(rows, &km_origins), 2);
    assert_int_equal(km_batch_count(rows, &km_builds), 1);
    const km_kernel *whole = km_batch_row(rows, &km_kernels, 0);
    const km_kernel *lacking = km_batch_row(rows, &km_kernels, 1);
    const km_build *build = km_batch_row(rows, &km_builds, 0);
    assert_string_equal(whole->source,
                        "#define SIZE 7\n\nkernel void whole(global int *a) { a[0] = SIZE; }\n");
    assert_string_equal(build->options, "-cl-std=CL2.0");
    assert_int_equal(lacking->outcome, KM_BUILD_FAILED);
    assert_non_null(strstr(lacking->reason, "OTHER"));
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(options_are_obeyed_and_nothing_is_guessed)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
