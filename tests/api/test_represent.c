#include "api/represent.h"
#include "base/system.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

static const char example[] =
    "float twice(float x) { return x * 2; }\n"
    "kernel void k(global float *a, global int *count, constant float4 *w, int n) {\n"
    "    local float tile[64];\n"
    "    int i = get_global_id(0);\n"
    "    tile[i % 64] = a[i] + a[i * n];\n"
    "    barrier(CLK_LOCAL_MEM_FENCE);\n"
    "    for (int j = 0; j < n; j++)\n"
    "        a[i + 1] += twice(tile[j]) * sqrt(w[j].x);\n"
    "    if (a[i] > 0) atomic_inc(count);\n"
    "}\n";

enum { GOOD, BROKEN, PUBLISHED, BUILDS };

typedef struct {
    char *folder, *path;
    km_id builds[BUILDS];
} fixture;

static int set_up(void **state) {
    fixture *data = *state = g_new0(fixture, 1);
    data->folder = g_dir_make_tmp("kernelmill-XXXXXX", NULL);
    data->path = g_build_filename(data->folder, "set.h5", NULL);
    g_autoptr(km_writer) writer = km_writer_open(data->path, NULL);
    const char *sources[] = {example, "kernel void k() { missing(); }", "kernel void k() {}"};
    for (size_t i = 0; i < BUILDS; i++) {
        km_kernel kernel = {.entry = "k", .source = sources[i]};
        km_build build = {.kernel = kernel.id = km_kernel_id(&kernel)};
        data->builds[i] = build.id = km_build_id(&build);
        km_writer_add(writer, &km_kernels, &kernel);
        km_writer_add(writer, &km_builds, &build);
    }
    km_representation given = {
        .build = data->builds[PUBLISHED], .name = "grewe", .values = {(double[]){42}, 1}};
    km_writer_add(writer, &km_representations, &given);
    /* What other LLVMs made is never taken for this one's. */
    const int64_t method = km_representation_kind_find("grewe", NULL)->version;
    for (int64_t llvm = 19; llvm <= 22; llvm++) {
        given.build = data->builds[0];
        given.version = method + (llvm == 19 ? 0 : 1000 * llvm);
        if (llvm != g_ascii_strtoll(KM_LLVM_VERSION, NULL, 10))
            km_writer_add(writer, &km_representations, &given);
    }
    return !km_writer_finish(writer, NULL);
}

static int tear_down(void **state) {
    fixture *data = *state;
    km_remove_tree(data->folder);
    g_free(data->folder);
    g_free(data->path);
    g_free(data);
    return 0;
}

static size_t computed;

static void count_step(G_GNUC_UNUSED const char *stage, size_t done, G_GNUC_UNUSED size_t total) {
    computed = done;
}

static km_batch *represent(const fixture *data, const char *name) {
    g_autoptr(km_dataset) dataset = km_dataset_open(data->path, NULL);
    g_autoptr(km_writer) cache = km_writer_open(data->path, NULL);
    km_batch *rows = km_batch_new();
    km_represent_request request = {name, data->builds, BUILDS, cache,
                                    &(km_progress){.step = count_step}};
    computed = 0;
    assert_true(km_represent(dataset, &request, rows, NULL));
    assert_true(km_writer_finish(cache, NULL));
    return rows;
}

static void assert_values(const km_representation *row, const char *names, const int *expected) {
    g_auto(GStrv) labels = g_strsplit(row->labels, " ", -1);
    g_auto(GStrv) wanted = g_strsplit(names, " ", -1);
    assert_int_equal(g_strv_length(labels), row->values.count);
    for (size_t i = 0; wanted[i]; i++) {
        size_t at = 0;
        while (labels[at] && strcmp(labels[at], wanted[i]) != 0)
            at++;
        assert_non_null(labels[at]);
        assert_int_equal((int)row->values.values[at], expected[i]);
    }
}

static void grewe_is_counted_once_and_published_rows_win(void **state) {
    const fixture *data = *state;
    for (size_t pass = 0; pass < 2; pass++) {
        g_autoptr(km_batch) rows = represent(data, "grewe");
        assert_int_equal(computed, pass ? 0 : 2);
        assert_values(km_represented(rows, "grewe", data->builds[GOOD]),
                      "comp rational mem localmem coalesced atomic", (int[]){21, 2, 7, 2, 3, 1});
        assert_int_equal(km_represented(rows, "grewe", data->builds[BROKEN])->values.count, 0);
        assert_true(km_represented(rows, "grewe", data->builds[PUBLISHED])->values.values[0] == 42);
    }
}

static void ir_counts_see_spaces_calls_and_loops(void **state) {
    const fixture *data = *state;
    g_autoptr(km_batch) rows = represent(data, "ir-counts");
    assert_values(km_represented(rows, "ir-counts", data->builds[GOOD]),
                  "local_loads local_stores constant_loads global_stores private_loads barriers "
                  "atomics math_calls work_item_calls loops srem",
                  (int[]){1, 1, 1, 1, 0, 1, 1, 1, 1, 1, 1});
    assert_values(km_represented(rows, "ir-counts", data->builds[PUBLISHED]),
                  "blocks instructions ret", (int[]){1, 1, 1});
    assert_int_equal(km_represented(rows, "ir-counts", data->builds[BROKEN])->values.count, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(grewe_is_counted_once_and_published_rows_win),
        cmocka_unit_test(ir_counts_see_spaces_calls_and_loops),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
