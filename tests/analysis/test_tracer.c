/* What a trace says about kernels whose behaviour is plain from their text. */
#include "formats/launch/output.h"
#include "tests/support/tracing.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

#define IDS "int i = get_global_id(0), l = get_local_id(0);"
#define SYNC "barrier(CLK_LOCAL_MEM_FENCE);"

/* Runs a body on 32 items in groups of 8. */
static km_trace *trace_body(const char *body, km_trace_options options) {
    g_autofree char *source = g_strdup_printf(
        "typedef struct { char tag; int value; } pair; constant int table[3] = {5, 6, 7};"
        "kernel void k(global int *a, global float *b, int c, local int *d, global char *e) {" IDS
        "%s }",
        body);
    g_autoptr(km_launch) launch =
        test_launch(32, 8, "int[32]=1:9 float[64]=1:2 int=3 local=32 char[32]");
    return test_trace(source, launch, options);
}

static void each_fault_is_told_from_its_harmless_twin(void **state G_GNUC_UNUSED) {
    static const struct {
        const char *body;
        km_fault_kind kind;
        const char *reason;
    } cases[] = {
        {"a[i] = b[i + 32];", KM_FAULT_NONE, NULL},
        {"a[i + 1] = 0;", KM_FAULT_PAST_END, "writes byte 128 of argument a, which has 128 bytes"},
        {"a[i] = b[i - 1];", KM_FAULT_BEFORE_START, "reads byte -4 of argument b"},
        {"a[i] = b[(long)c << 46];", KM_FAULT_PAST_END, "argument b"},
        {"a[i] = *(global int *)(long)c;", KM_FAULT_WILD_POINTER, "null"},
        {"a[i] = table[c];", KM_FAULT_PAST_END, "the constant array table"},
        {"int p[3] = {1, 2, i}; a[i] = p[c];", KM_FAULT_PAST_END, "private array"},
        {"local int t[7]; t[l] = 1;" SYNC "a[i] = t[0];", KM_FAULT_PAST_END, "local array t"},
        {"((global int(*)[3])a)[0][c] = 1;", KM_FAULT_PAST_END, "inner array of 3"},
        {"a[i] = *(global int *)(e + c);", KM_FAULT_MISALIGNED, "aligned"},
        {"a[i] = vload4(0, e + c).w;", KM_FAULT_NONE, NULL},
        {"a[i] = b[(int)(b[0] * 1e20f) & 1];", KM_FAULT_UNSET_VALUE, "does not fit"},
        {"a[i] = i / (c - 3);", KM_FAULT_DIVISION_BY_ZERO, "zero"},
        {"a[i] = (int)0x80000000 / (2 - c);", KM_FAULT_NONE, NULL},
        {"if (l < c)" SYNC, KM_FAULT_DIVERGENCE, "barrier"},
        {"if (i < 8)" SYNC, KM_FAULT_NONE, NULL},
        {"int u; if (i) u = a[i]; a[i] = u;", KM_FAULT_UNSET_VALUE, "an output"},
        {"int u; if (i) u = a[i]; if (i) a[i] = u;", KM_FAULT_NONE, NULL},
        {"int p[4]; p[l & 1] = 1; if (p[c]) a[i] = 1;", KM_FAULT_UNSET_VALUE, "a branch"},
        {"if (i < 8) d[l] = 1;" SYNC "a[i] = d[l];", KM_FAULT_UNSET_VALUE, "argument d"},
        {"union { int w; char c[4]; } u; u.c[0] = i; u.c[1] = l; u.c[2] = c; u.c[3] = 0; a[i] = "
         "u.w;",
         KM_FAULT_NONE, NULL},
        {"pair p[4], q[4]; p[c].tag = 1; p[c].value = i; q[l & 3] = p[c]; a[i] = q[l & 3].tag;",
         KM_FAULT_NONE, NULL},
        {"a[0] = 7; e[i] = i;", KM_FAULT_NONE, NULL},
        {"a[i / 2] = i;", KM_FAULT_RACE_IN_GROUP, "byte 0 of argument a"},
        {"a[l] = i;", KM_FAULT_RACE_BETWEEN_GROUPS, "another work-group writes"},
        {"int x = a[0]; if (i == 31) a[0] = x + 1;", KM_FAULT_RACE_BETWEEN_GROUPS, "reads"},
        {"d[l] = i; a[i] = d[0];", KM_FAULT_RACE_IN_GROUP, "argument d"},
        {"d[l] = i;" SYNC "a[i] = d[7 - l];", KM_FAULT_NONE, NULL},
        {"a[i] = i;" SYNC "b[i] = a[i ^ 1];", KM_FAULT_RACE_IN_GROUP, "argument a"},
        {"a[i] = i; barrier(CLK_GLOBAL_MEM_FENCE); b[i] = a[i ^ 1];", KM_FAULT_NONE, NULL},
        {"atomic_add(a, i);", KM_FAULT_NONE, NULL},
        {"atomic_inc(a); if (i == 31) b[0] = a[0];", KM_FAULT_RACE_BETWEEN_GROUPS, "argument a"},
        {"if (!i) a[0] = 0; barrier(CLK_GLOBAL_MEM_FENCE); atomic_inc(a);",
         KM_FAULT_RACE_BETWEEN_GROUPS, "argument a"},
        {"event_t v = async_work_group_copy((local float *)d, b, 8, 0); wait_group_events(1, &v);"
         "a[i] = d[7 - l];",
         KM_FAULT_NONE, NULL},
        {"async_work_group_copy((local float *)d, b, 8, 0); a[i] = d[l];", KM_FAULT_RACE_IN_GROUP,
         "argument d"},
        {"atomic_inc(a); while (atomic_or(a, 0) < 32) continue;", KM_FAULT_STEP_LIMIT, "steps"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(km_trace) trace =
            trace_body(cases[i].body, (km_trace_options){.races = true, .step_limit = 100000});
        if (trace->fault.kind != cases[i].kind ||
            (cases[i].reason && !strstr(trace->reason, cases[i].reason)))
            fail_msg("%s: %s", cases[i].body, trace->reason ? trace->reason : "no fault");
        assert_int_equal(trace->outcome == KM_OK, cases[i].kind == KM_FAULT_NONE);
    }
}

/* Features that PoCL's CPU device lacks, or that take unusual forms in the IR. */
static void rare_constructs_give_their_known_values(void **state G_GNUC_UNUSED) {
    static const char *const bodies[] = {
        "half h = c; h = h / 7 + 2048; bool right = h == 2048 && sqrt((half2)(c * c)).y == 3;",
        "global long *w = (global long *)b + i; *w = -1; atom_add(w, 1L << 40); atom_max(w, 5L);"
        "bool right = *w == (1L << 40) - 1;",
        "struct __attribute__((packed)) odd { char c; long w; } s = {1, (long)c << 40};"
        "global struct odd *p = (global struct odd *)b + 7; *p = s; bool right = p->w >> 40 == 3;",
        "union { uint4 v; ulong w[2]; uchar c[16]; } u; u.v = (uint4)(1, 2, c, 4); u.c[9] = 1;"
        "bool right = u.w[1] == 0x400000103 && as_uchar16(u.v).s8 == 3;",
        "float3 v[2]; v[c & 1].xy = 1; v[c & 1].z = 2; ((global float3 *)b)[0] = v[1];"
        "bool right = b[2] == 2;",
        "int t[5]; for (int j = 0; j < 5; j++) t[j] = j; __builtin_memmove(t + 1, t, 4 * c);"
        "bool right = t[c] == 2 && printf(\"%v2d\", (int2)c) == 0;",
        "event_t v = async_work_group_strided_copy((local float *)d, b, 8, c, 0);"
        "wait_group_events(1, &v); bool right = d[7] == as_int(b[21]);",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(bodies); i++) {
        g_autofree char *body = g_strdup_printf(
            "\n#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n%s if (right) a[i] = 1;", bodies[i]);
        g_autoptr(km_trace) trace = trace_body(body, (km_trace_options){0});
        if (trace->outcome != KM_OK || trace->allocations[0].written_bytes != 128)
            fail_msg("%s: %s", bodies[i], trace->reason ? trace->reason : "no output");
    }
}

static void a_fault_names_its_causes(void **state G_GNUC_UNUSED) {
    g_autoptr(km_trace) trace = trace_body("b[a[i] * 64 + c] = 0;", (km_trace_options){0});
    assert_int_equal(trace->outcome, KM_OUT_OF_BOUNDS);
    assert_int_equal(trace->fault.argument, 1);
    assert_int_equal(trace->fault.limit, 256);
    assert_int_equal(trace->fault.offset % 256, 12);
    assert_int_equal(trace->fault.sources, km_source_of(0) | km_source_of(2));
    assert_true(trace->fault.write);
}

static void extents_and_work_are_observed(void **state G_GNUC_UNUSED) {
    g_autoptr(km_trace) trace = trace_body(
        "if (c > 5) a[0] = 0; if (i >= 12) return; d[100 + l] = b[1000 * i + 2] * c;"
        "a[5 + i] = d[100 + l]; e[i] *= c;",
        (km_trace_options){.unbounded_buffers = true, .unbounded_locals = true, .digest = true});
    assert_int_equal(trace->outcome, KM_OK);
    const km_allocation_use *a = &trace->allocations[0], *b = a + 1, *e = a + 2;
    assert_int_equal(a->written.from, 20);
    assert_int_equal(a->written.to, 68);
    assert_int_equal(a->value_sources, km_source_of(1) | km_source_of(2));
    assert_true(a->changed && !a->initial_read && !a->read.to);
    assert_int_equal(b->read.from, 8);
    assert_int_equal(b->read.to, 44012);
    assert_int_equal(b->touched_bytes, 48);
    assert_true(b->initial_read && !b->written_bytes);
    assert_true(e->written_bytes == 12 && !e->changed);
    assert_int_equal(trace->local_extents[3], 432);
    assert_int_equal(trace->items, 32);
    assert_int_equal(trace->active_items, 12);
    assert_int_equal(trace->blocks - trace->blocks_run, 1);
    assert_null(trace->digest);
}

static void abnormal_values_are_traced_to_their_source(void **state G_GNUC_UNUSED) {
    g_autoptr(km_trace) trace = trace_body("b[i] = fmin(b[i], INFINITY) + exp(100.0f * c); b[32 + "
                                           "i] *= 1e-38f * 2; if (c > 5) b[i] /= 0;",
                                           (km_trace_options){0});
    assert_int_equal(trace->infinities, 32);
    assert_int_equal(trace->nans + trace->denormals, 0);
    assert_int_equal(trace->abnormal_operations, 64);
    assert_int_equal(trace->abnormal_sources, km_source_of(2));
}

static void reversing_shows_a_dependence_on_order(void **state G_GNUC_UNUSED) {
    const char *bodies[] = {"atomic_add(a, i);", "b[atomic_inc(a)] = i;"};
    for (size_t i = 0; i < G_N_ELEMENTS(bodies); i++) {
        g_autoptr(km_trace) forward = trace_body(bodies[i], (km_trace_options){.digest = true});
        g_autoptr(km_trace) backward =
            trace_body(bodies[i], (km_trace_options){.digest = true, .reversed = true});
        assert_int_equal(g_bytes_equal(forward->digest, backward->digest), i == 0);
        assert_int_equal(forward->allocations[0].atomic_result_used, i == 1);
    }
}

static void a_sample_reaches_the_corners_of_a_huge_launch(void **state G_GNUC_UNUSED) {
    g_autoptr(km_launch) launch = test_launch(1 << 16, 8, "int[1]");
    launch->dimensions = 2;
    launch->global.size[1] = 1 << 16;
    const char *source =
        "kernel void k(global int *a) { a[get_global_id(1) << 16 | get_global_id(0)] = 1; }";
    g_autoptr(km_trace) trace =
        test_trace(source, launch,
                   (km_trace_options){.group_limit = 20, .unbounded_buffers = true, .races = true});
    assert_int_equal(trace->groups, 20);
    assert_int_equal(trace->allocations[0].written.from, 0);
    assert_int_equal(trace->allocations[0].written.to, (uint64_t)4 << 32);
    g_autoptr(km_trace) all = test_trace(
        source, launch, (km_trace_options){.memory_limit = 4 << 20, .unbounded_buffers = true});
    assert_int_equal(all->outcome, KM_TOO_LARGE);
}

static void what_cannot_run_is_refused_by_name(void **state G_GNUC_UNUSED) {
    static const struct {
        const char *source, *reason;
        km_outcome outcome;
    } cases[] = {
        {"int g(int); kernel void k(global int *a) { *a = g(1); }", "function g ", KM_UNSUPPORTED},
        {"int f(int n) { return n < 2 ? n : f(n - 1) + f(n - 2); }"
         "kernel void k(global int *a) { *a = f(*a); }",
         "f is recursive", KM_UNSUPPORTED},
        {"kernel void other(void) {}", "no kernel named k", KM_BUILD_FAILED},
        {"kernel void k(void) { x; }", "undeclared", KM_BUILD_FAILED},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        km_outcome outcome;
        assert_null(test_tracer()->load(cases[i].source, "", "k", &outcome, &error));
        assert_int_equal(outcome, cases[i].outcome);
        assert_non_null(strstr(error->message, cases[i].reason));
    }
    g_autoptr(km_launch) launch = test_launch(8, 4, "int=1");
    const char *misfits[] = {
        "kernel void k(long a) {}", "kernel void k(int a, int b) {}",
        "kernel __attribute__((reqd_work_group_size(8, 1, 1))) void k(int a) {}"};
    for (size_t i = 0; i < G_N_ELEMENTS(misfits); i++) {
        g_autoptr(km_trace) trace = test_trace(misfits[i], launch, (km_trace_options){0});
        assert_int_equal(trace->fault.kind, KM_FAULT_BAD_LAUNCH);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_fault_is_told_from_its_harmless_twin),
        cmocka_unit_test(rare_constructs_give_their_known_values),
        cmocka_unit_test(a_fault_names_its_causes),
        cmocka_unit_test(extents_and_work_are_observed),
        cmocka_unit_test(abnormal_values_are_traced_to_their_source),
        cmocka_unit_test(reversing_shows_a_dependence_on_order),
        cmocka_unit_test(a_sample_reaches_the_corners_of_a_huge_launch),
        cmocka_unit_test(what_cannot_run_is_refused_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
