#include "analysis/load.h"
#include "analysis/signature.h"
#include "tests/support/tracing.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

static const km_inspector *inspector(void) {
    return km_analysis_load("km_inspector_table", NULL);
}

static void release(km_signature *signature) {
    inspector()->release(signature);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_signature, release)

static km_signature *inspect(const char *source) {
    km_outcome outcome;
    km_traced_kernel *kernel = test_tracer()->load(source, "", "k", &outcome, NULL);
    assert_non_null(kernel);
    km_signature *signature = inspector()->inspect(kernel, NULL);
    test_tracer()->unload(kernel);
    assert_non_null(signature);
    return signature;
}

static km_piece piece(const km_signature *signature, size_t parameter, size_t index) {
    assert_true(index < signature->parameters[parameter].pieces->len);
    return g_array_index(signature->parameters[parameter].pieces, km_piece, index);
}

static unsigned roles(const km_signature *signature, size_t parameter, size_t index) {
    return km_signature_member(signature, piece(signature, parameter, index).member)->roles;
}

/* The C compiler lays these out as OpenCL C does. */
#define TYPES                                                                                      \
    typedef struct {                                                                               \
        char tag;                                                                                  \
        double weight;                                                                             \
    } inner;                                                                                       \
    typedef struct {                                                                               \
        short first;                                                                               \
        inner pair[2];                                                                             \
        float rest[3];                                                                             \
    } outer;
TYPES
#define QUOTE(...) #__VA_ARGS__
#define TEXT(...) QUOTE(__VA_ARGS__)

static void structs_are_laid_out_as_in_c(void **state) {
    (void)state;
    g_autoptr(km_signature) signature = inspect(
        TEXT(TYPES) "kernel __attribute__((reqd_work_group_size(8, 4, 1)))"
                    "void k(global outer *a, outer b, constant uchar3 *c, local int *d) {"
                    "d[0] = c[0].x; a[get_global_id(0)].pair[1].weight = b.rest[2] + d[0]; }");
    const size_t offsets[] = {offsetof(outer, first),          offsetof(outer, pair[0].tag),
                              offsetof(outer, pair[0].weight), offsetof(outer, pair[1].tag),
                              offsetof(outer, pair[1].weight), offsetof(outer, rest)};
    for (size_t parameter = 0; parameter < 2; parameter++) {
        assert_int_equal(signature->parameters[parameter].size, sizeof(outer));
        for (size_t i = 0; i < G_N_ELEMENTS(offsets); i++)
            assert_int_equal(piece(signature, parameter, i).offset, offsets[i]);
        assert_int_equal(piece(signature, parameter, 5).count, 3);
    }
    assert_int_equal(signature->parameters[1].kind, KM_ARGUMENT_VALUE);
    assert_true(signature->parameters[2].constant);
    assert_int_equal(signature->parameters[2].size, 4);
    assert_int_equal(km_signature_member(signature, piece(signature, 2, 0).member)->type, KM_U8);
    assert_int_equal(signature->parameters[3].kind, KM_ARGUMENT_LOCAL);
    assert_int_equal(signature->required.size[1], 4);
    assert_int_equal(signature->dimensions, 2);
}

static void sparse_rows_are_recognized(void **state) {
    (void)state;
    g_autoptr(km_signature) signature = inspect(
        "kernel void k(global int *a, global int *b, global float *x, global float *y, int c) {"
        "int i = get_global_id(0); if (i >= c) return; float sum = 0;"
        "for (int e = a[i]; e < a[i + 1]; e++) sum += x[b[e]]; y[i] = sum; }");
    assert_true(roles(signature, 0, 0) & KM_ROLE_LOOP_START);
    assert_true(roles(signature, 0, 0) & KM_ROLE_LOOP_END);
    assert_int_equal(roles(signature, 1, 0), KM_ROLE_OFFSET | KM_ROLE_VARYING);
    assert_int_equal(roles(signature, 4, 0), KM_ROLE_BOUND);
    assert_true(signature->parameters[2].indexed_by_data);
    assert_false(signature->parameters[3].indexed_by_data);
    assert_false(signature->uses_groups);
}

static void a_split_id_ranges_over_a_product(void **state) {
    (void)state;
    g_autoptr(km_signature) signature =
        inspect("kernel void k(global float *a, global float *b, int c, int d, int e) {"
                "int i = get_global_id(0); if (i >= c) return; int y = i / d, x = i % d;"
                "for (int j = 0; j < e; j++) b[y * d + x] += a[i + j]; }");
    assert_int_equal(signature->axes[0].degree, 2);
    assert_true(roles(signature, 3, 0) & KM_ROLE_DIVISOR);
    assert_true(roles(signature, 3, 0) & KM_ROLE_STRIDE);
    assert_true(roles(signature, 4, 0) & KM_ROLE_WINDOW);
}

static void a_folded_grid_still_counts_work_items(void **state) {
    (void)state;
    g_autoptr(km_signature) signature = inspect(
        "kernel void k(global float *a, global float *b, int c, int d, int e) {"
        "int i = (get_group_id(0) + get_group_id(1) * get_num_groups(0)) * get_local_size(0) +"
        "get_local_id(0); if (i >= c) return; int x = i % d;"
        "for (int j = 0; j < e; j++) b[i] += a[x + j]; }");
    assert_true(signature->axes[0].group_tiles);
    assert_true(signature->axes[1].folded);
    assert_int_equal(signature->axes[0].degree, 2);
    assert_true(roles(signature, 4, 0) & KM_ROLE_WINDOW);
}

/* Work-group sizes go unchecked for a kernel without this flag, so each way must set it. */
static void every_sign_of_groups_is_seen(void **state) {
    (void)state;
    static const char *const bodies[] = {"a[i] = get_local_id(0);",
                                         "a[i] = get_local_size(0);",
                                         "a[i] = get_group_id(0);",
                                         "a[i] = get_num_groups(0);",
                                         "a[i] = 1; barrier(CLK_GLOBAL_MEM_FENCE);",
                                         "local int t[64]; t[i % 64] = 1; a[i] = t[a[i]];",
                                         "local int t; t = a[0]; atomic_inc(&t); a[i] = t;"};
    for (size_t i = 0; i < G_N_ELEMENTS(bodies); i++) {
        g_autofree char *source = g_strdup_printf(
            "kernel void k(global int *a) { int i = get_global_id(0); %s }", bodies[i]);
        g_autoptr(km_signature) signature = inspect(source);
        assert_true(signature->uses_groups);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(structs_are_laid_out_as_in_c),
        cmocka_unit_test(sparse_rows_are_recognized),
        cmocka_unit_test(a_split_id_ranges_over_a_product),
        cmocka_unit_test(a_folded_grid_still_counts_work_items),
        cmocka_unit_test(every_sign_of_groups_is_seen),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
