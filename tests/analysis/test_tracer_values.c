/* The tracer's results against a real driver's, and against C's library. */
#include "formats/launch/contents.h"
#include "formats/launch/output.h"
#include "labeler/worker.h"
#include "tests/support/tracing.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

enum { ITEMS = 64 };

typedef struct {
    km_host *host;
    km_worker *worker;
} driver;

static int start_driver(void **state) {
    driver *real = *state = g_new0(driver, 1);
    real->host = km_host_discover(true, NULL, NULL);
    const km_local_device *device =
        real->host ? km_host_planning_device(real->host, KM_KIND_OPENCL) : NULL;
    if (device)
        real->worker = km_worker_new(real->host, device, KM_WORKER_PLANNING);
    return !device;
}

static int stop_driver(void **state) {
    driver *real = *state;
    km_worker_free(real->worker);
    km_host_free(real->host);
    g_free(real);
    return 0;
}

/* Makes a kernel whose first argument picks one of the statements, which have ";;" between them,
 * and expects the same output from both for each. */
static void compare(const driver *real, const char *start, const char *statements,
                    km_launch *launch, double tolerance) {
    g_auto(GStrv) cases = g_strsplit(statements, ";;", 0);
    g_autoptr(GString) source = g_string_new(start);
    g_string_append(source, "switch (which) {");
    for (int i = 0; cases[i]; i++)
        g_string_append_printf(source, "case %d: { %s; } break;\n", i, cases[i]);
    g_string_append(source, "} }");
    km_kernel kernel = {.entry = "k", .source = source->str};
    km_build build = {km_id_of(source->str, NULL), .options = "", .recipe = ""};
    kernel.id = build.kernel = build.id;
    km_prepared prepared;
    if (km_worker_prepare(real->worker, &kernel, &build, 300, &prepared) != KM_OK)
        fail_msg("%s", km_worker_reason(real->worker));
    g_autoptr(GError) error = NULL;
    km_outcome outcome;
    km_traced_kernel *traced = test_tracer()->load(source->str, "", "k", &outcome, &error);
    g_assert_no_error(error);
    unsigned wrong = 0;
    for (int i = 0; cases[i]; i++) {
        g_bytes_unref(launch->arguments[0].value);
        launch->arguments[0].value = g_bytes_new(&i, sizeof i);
        km_checked checked = {0};
        if (km_worker_fill(real->worker, launch, NULL, KM_MEMORY_PLAIN) != KM_OK ||
            km_worker_check(real->worker, launch->work_groups[0], 300, &checked) != KM_OK)
            fail_msg("%s: %s", cases[i], km_worker_reason(real->worker));
        g_autoptr(GBytes) expected = checked.output;
        km_trace_options options = {launch->work_groups[0], .digest = true};
        g_autoptr(km_trace) trace = test_tracer()->run(traced, launch, &options);
        double apart = trace->digest
                           ? km_output_error(km_bytes_view(expected), km_bytes_view(trace->digest))
                           : INFINITY;
        if (apart > tolerance) {
            print_error("%s: off by %g; %s\n", cases[i], apart, trace->reason ? trace->reason : "");
            wrong++;
        }
    }
    test_tracer()->unload(traced);
    assert_int_equal(wrong, 0);
}

/* Adds a statement for each word, which takes the place of the @ in `form`. */
static void add_each(GString *statements, const char *form, const char *words) {
    g_auto(GStrv) each = g_strsplit(words, " ", 0);
    for (char **word = each; *word; word++) {
        g_autoptr(GString) statement = g_string_new(form);
        g_string_replace(statement, "@", *word, 0);
        g_string_append_printf(statements, "%s%s", statements->len ? ";;" : "", statement->str);
    }
}

static void real_functions_match_a_driver(void **state) {
    g_autoptr(GString) all = g_string_new("");
    add_each(
        all, "o[i] = @(x)",
        "acos acosh acospi asin asinh asinpi atan atanh atanpi cbrt ceil cos cosh cospi degrees "
        "erf erfc exp exp10 exp2 expm1 fabs floor lgamma log log10 log1p log2 logb radians rint "
        "round rsqrt sign sin sinh sinpi sqrt tan tanh tanpi tgamma trunc - native_recip "
        "half_exp");
    add_each(all, "o[i] = @(x, y)",
             "atan2 atan2pi copysign fdim fmax fmin fmod hypot max min maxmag minmag pow powr "
             "remainder step native_divide isequal isnotequal isgreater isgreaterequal isless "
             "islessequal islessgreater isordered isunordered dot distance");
    add_each(all, "o[i] = @(x / floor(y))", "isfinite isinf isnan isnormal signbit");
    add_each(all, "o[i] = @(x, (int)(2 * y))", "ldexp pown rootn");
    add_each(all, "o[i] = @(x, y, y + 2)", "clamp fma mad mix bitselect");
    add_each(all, "float s; o[i] = @(x, &s); o[i + 64] = s", "fract modf sincos");
    add_each(all, "int s; o[i] = @&s); o[i + 64] = s", "frexp(x, lgamma_r(x, remquo(x,y,");
    add_each(all, "o[i] = @",
             "ilogb(x) smoothstep(y,y+2,x) as_int(nextafter(x,y))-as_int(x) length(u) dot(u,v) "
             "fast_distance(u,v) any(u>v) all(u.xy>v.xy) x<y?x:y/x cos((double)x)/y+(double)y*x-1");
    add_each(
        all, "vstore4(@, i, o)",
        "cross(u,v) normalize(u) fmax(u,y) step(y,u) mix(u,v,y) convert_float4(isless(u,v)) "
        "select(u,v,u<v) u>v?u:-v shuffle(u,as_uint4(v)) shuffle2(u,v,as_uint4(v)) u.wzyx*v.s0011 "
        "(float4)(vload3(i,c),u[i&3])");
    add_each(all, "half *h = (half *)&v; vstore_half4@(u, 0, h); vstore4(vload_half4(0, h), i, o)",
             "_rte _rtz _rtp _rtn");
    g_autoptr(km_launch) launch =
        test_launch(ITEMS, 8, "int=0 float[256] float[256]=-3:3 float[256]=-3:3");
    launch->allocations[1].written = launch->allocations[2].written = false;
    compare(*state,
            "kernel void k(int which, global float *o, global float *c, global float *d) {"
            "int i = get_global_id(0); float4 u = vload4(i, c), v = vload4(i, d);"
            "float x = u.x, y = v.x;",
            all->str, launch, 1e-5);
}

static void integer_functions_match_a_driver(void **state) {
    g_autoptr(GString) forms = g_string_new("");
    add_each(forms, "@(x)",
             "abs clz popcount convert_float_rtz convert_float_rtp convert_char_sat "
             "convert_uint_sat convert_long");
    add_each(forms, "@(x, y)", "abs_diff add_sat sub_sat hadd rhadd max min mul_hi rotate");
    add_each(forms, "@(x, y, z)", "mad_hi mad_sat bitselect select");
    add_each(forms, "(x @ (y | 2))", "/ % << >> & ^ < >=");
    add_each(forms, "((uint)x @ (uint)y)", "+ - *");
    g_string_replace(forms, ";;", ") * 31 + (ulong)(", 0);
    g_string_replace(forms, "convert_float", "AS_BITS", 0);
    g_autofree char *form = g_strdup_printf(
        "@ x = (@)p, y = (@)q, z = (@)(p ^ q >> 3); o[i] = (ulong)(%s)", forms->str);
    g_autoptr(GString) all = g_string_new("");
    add_each(all, form, "char uchar short ushort int uint long ulong");
    add_each(
        all, "o[i] = @",
        "upsample((char)p,(uchar)q) upsample((int)p,(uint)q) mad24((int)p>>20,(int)q>>20,i) "
        "mul24((uint)p>>16,(uint)q>>16) clamp((int)p,-99999,(int)q&0xffffff) as_ulong(as_char8(p)"
        ">as_char8(q)) as_ulong(as_short4(p).wzyx/(short4)(3,-5,7,9)) convert_short_sat_rtn(f) "
        "convert_int_rte(f) convert_int_rtp(f) convert_uchar_sat(f/99) (long)f "
        "as_uint(convert_float_rtn((double)p)) get_local_id(q&3)+9*get_num_groups(p&1)");
    add_each(
        all, "global uint *w = (global uint *)(o + i); *w = p; w[1] = atomic_@",
        "add(w,q) sub(w,q) inc(w) dec(w) xchg(w,q) cmpxchg(w,p^i&1,q) min(w,q) and(w,q) or(w,q) "
        "xor(w,q) max((global\tint*)w,(int)q)");
    add_each(
        all, "@",
        "int\tx=p,y=q;for(int\tn=0;n<i;n++){int\tt=x;x=y;y=t;}o[i]=x-2*y "
        "record\tr={p,{q,i},f};record\ts[2]={r,twice(r)};o[i]=s[i&1].b[p&1]+s[q&1].a+(int)s[1].c "
        "o[i]=words[p&1][q&3]");
    g_autoptr(km_launch) launch = test_launch(ITEMS, 8, "int=0 ulong[64] uint[256]=0:4294967295");
    compare(*state,
            "#define AS_BITS_rtz(x) as_uint(convert_float_rtz(x))\n"
            "#define AS_BITS_rtp(x) as_uint(convert_float_rtp(x))\n"
            "typedef struct { char a; long b[2]; float c; } record;"
            "record twice(record r) { r.b[1] *= 2; r.c += r.c; return r; }"
            "constant char *constant words[] = {\"tiles\", \"rows\"};"
            "kernel void k(int which, global ulong *o, global ulong *c) { int i = get_global_id(0);"
            "ulong p = c[i] >> (i & 48), q = c[64 + i]; float f = ((int)q >> 13) / 4.0f;",
            all->str, launch, 0);
}

static void make_image(km_launch *launch, size_t index, km_image image) {
    launch->arguments[index].kind = KM_ARGUMENT_IMAGE;
    launch->arguments[index].image = image;
}

static void images_match_a_driver(void **state) {
    enum { RGBA = 0x10B5, BGRA, UNORM_INT8 = 0x10D2, SIGNED_INT16 = 0x10D8, FLOAT = 0x10DE };
    g_autoptr(GString) all = g_string_new("");
    static const char modes[] = "CLAMP_TO_EDGE CLAMP REPEAT MIRRORED_REPEAT";
    add_each(all,
             "const sampler_t s = CLK_NORMALIZED_COORDS_TRUE | CLK_FILTER_NEAREST | CLK_ADDRESS_@;"
             "o[i] = read_imagef(flat, s, at.xy) + read_imagef(deep, s, at)",
             modes);
    add_each(all,
             "const sampler_t s = CLK_NORMALIZED_COORDS_TRUE | CLK_FILTER_LINEAR | CLK_ADDRESS_@;"
             "o[i] = read_imagef(flat, s, at.xy) + read_imagef(deep, s, at)",
             modes);
    add_each(all, "o[i] = @",
             "convert_float4(read_imagei(row,given,i-9)) read_imagef(flat,(int2)(i&7,i&3)) "
             "convert_float4(get_image_dim(deep))+get_image_height(flat)");
    add_each(all, "write_imagef(made, (int2)(i & 7, i / 8), @)", "at");
    g_autoptr(km_launch) launch = test_launch(ITEMS, 8,
                                              "int=0 float[256] float[256]=-1:2 float[128]=0:1 "
                                              "uchar[96]=0:255 short[40]=-99:99 uchar[256] int=0");
    make_image(launch, 3, (km_image){{8, 4}, RGBA, FLOAT});
    make_image(launch, 4, (km_image){{4, 3, 2}, BGRA, UNORM_INT8});
    make_image(launch, 5, (km_image){{10}, RGBA, SIGNED_INT16});
    make_image(launch, 6, (km_image){{8, 8}, RGBA, UNORM_INT8});
    for (size_t i = 1; i < 5; i++)
        launch->allocations[i].written = false;
    launch->arguments[7].kind = KM_ARGUMENT_SAMPLER;
    launch->arguments[7].sampler = 0x12; /* nearest, clamped to the edge */
    compare(*state,
            "kernel void k(int which, global float4 *o, global float4 *c, read_only image2d_t flat,"
            "read_only image3d_t deep, read_only image1d_t row, write_only image2d_t made,"
            "sampler_t given) { int i = get_global_id(0); float4 at = c[i];",
            all->str, launch, 1e-5);
}

/* Drivers are allowed several units of error, and differ on the edges; C's library is the rule. */
static void edge_values_match_the_c_library(void **state G_GNUC_UNUSED) {
    static const float edges[] = {0, -0.0F, 1, -1, 0.5F, -2.5F, 3e38F, 1e-44F, INFINITY, -INFINITY};
    static const struct {
        const char *name;
        float (*function)(float, float);
    } cases[] = {{"nextafter", nextafterf},
                 {"fmod", fmodf},
                 {"remainder", remainderf},
                 {"copysign", copysignf},
                 {"fdim", fdimf},
                 {"hypot", hypotf},
                 {"pow", powf},
                 {"maxmag", fmaxmagf}};
    enum { COUNT = G_N_ELEMENTS(edges), PAIRS = COUNT * COUNT };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        float expected[PAIRS];
        for (size_t pair = 0; pair < PAIRS; pair++)
            expected[pair] = cases[i].function(edges[pair / COUNT], edges[pair % COUNT]);
        g_autofree char *source = g_strdup_printf(
            "kernel void k(global float *x, global float *expected, global int *wrong) {"
            "int i = get_global_id(0); float y = %s(x[i / 10], x[i %% 10]);"
            "if (y != expected[i] && !(isnan(y) && isnan(expected[i]))) wrong[i] = 1; }",
            cases[i].name);
        g_autoptr(km_launch) launch = test_launch(PAIRS, 1, "float[10] float[100] int[100]");
        km_bytes blobs[] = {{edges, sizeof edges}, {expected, sizeof expected}, {0}};
        g_autoptr(km_trace) trace = test_trace(source, launch, (km_trace_options){.blobs = blobs});
        assert_int_equal(trace->items, PAIRS);
        if (trace->allocations[2].written_bytes)
            fail_msg("%s of pair %d", cases[i].name, (int)trace->allocations[2].written.from / 4);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(real_functions_match_a_driver),
        cmocka_unit_test(integer_functions_match_a_driver),
        cmocka_unit_test(images_match_a_driver),
        cmocka_unit_test(edge_values_match_the_c_library),
    };
    return cmocka_run_group_tests(tests, start_driver, stop_driver);
}
