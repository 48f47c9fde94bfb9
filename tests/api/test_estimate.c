/* The static estimate of work, against counts that follow from each kernel by hand. */
#include "api/represent.h"
#include "eval/mill/terms.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { SIDE = 1024, GROUP = 64, ROW = 20 };

#define PARAMETERS "(global float *a, global int *rows, global int *links, int n, float t)"
#define KERNEL(name, body)                                                                         \
    "kernel void " #name PARAMETERS "{ int i = get_global_id(0), l = get_local_id(0);"             \
    "float s = a[i];" body "a[i] = s; }\n"

static const char source[] =                                                                //
    KERNEL(counted, "for (int k = 3; k <= n; k += 2) s = sin(s);")                          //
    KERNEL(falling, "int k = n; do s = sin(s); while (--k);")                               //
    KERNEL(nested, "for (int j = 0; j < 10; j++) for (int k = 0; k < n; k++) s = sin(s);")  //
    KERNEL(triangle, "for (int k = i; k < n; k++) s = sin(s);")                             //
    KERNEL(halving, "for (int k = get_local_size(0) / 2; k > 0; k >>= 1) s = sin(s);")      //
    KERNEL(doubling, "for (int k = 1; k < n; k *= 2) s = sin(s);")                          //
    KERNEL(striding, "for (int k = i; k < 8 * n; k += get_global_size(0)) s = sin(s);")     //
    KERNEL(sparse, "for (int k = rows[i]; k < rows[i + 1]; k++) s = sin(s + a[links[k]]);") //
    KERNEL(rounded, "for (int k = 0; k < (int)ceil(n * t); k++) s = sin(s);")               //
    KERNEL(leader, "if (l == 0) for (int k = 0; k < n; k++) s = sin(s);")                   //
    KERNEL(guarded, "if (i >= n / 4) return; for (int k = 0; k < n; k++) s = sin(s);")      //
    KERNEL(switched, "for (int k = 0; k < 9; k++) switch (n) { case 7: s = exp(s); break;"
                     "case 1024: s = sin(s); break; default: s = log(s); }") //
    KERNEL(by_row, "for (int k = 0; k < n; k++) s += a[i * n + k];")         //
    KERNEL(by_column, "for (int k = 0; k < n; k++) s += a[k * n + i];")      //
    KERNEL(tangled, "if (s > t) goto in; up: s = sin(s); in: s = cos(s); if (s < t) goto up;");

/* Rows of ROW links, which lead anywhere. */
static km_launch *launch_new(int32_t n) {
    g_autofree char *count = g_base64_encode((const guchar *)&n, sizeof n);
    g_autofree char *ratio = g_base64_encode((const guchar *)&(float){0.25F}, sizeof(float));
    g_autofree char *text = g_strdup_printf(
        "{'version':1,'global':[%d],'work_groups':[[%d]],'arguments':["
        "{'name':'a','kind':'buffer','allocation':0},{'name':'rows','kind':'buffer','allocation':1}"
        ","
        "{'name':'links','kind':'buffer','allocation':2},"
        "{'name':'n','kind':'value','type':'int','value':'%s'},"
        "{'name':'t','kind':'value','type':'float','value':'%s'}],'allocations':["
        "{'bytes':4096,'stride':4,'read':true,'written':true,'fields':[{'count':1,'type':'float',"
        "'fill':'uniform','high':1}]},"
        "{'bytes':4096,'stride':4,'read':true,'fields':[{'count':1,'type':'int',"
        "'fill':'ascending','step':%d,'high':1e9}]},"
        "{'bytes':4096,'stride':4,'read':true,'fields':[{'count':1,'type':'int',"
        "'fill':'uniform','high':1e6}]}]}",
        n, GROUP, count, ratio, ROW);
    g_autoptr(GError) error = NULL;
    km_launch *launch = km_launch_parse(g_strdelimit(text, "'", '"'), &error);
    assert_string_equal(error ? error->message : "", "");
    return launch;
}

static const km_representation *represent(km_batch *rows, const char *name) {
    km_id id = km_id_of(name, NULL);
    if (!km_represented(rows, "work", id))
        assert_true(
            km_represent_here(&(km_code){.source = source, .entry = name}, "work", id, rows, NULL));
    return km_represented(rows, "work", id);
}

static km_workload estimate(const km_representation *code, const km_launch *launch,
                            double payload) {
    return km_estimate_work(
        &(km_model_input){.sizes = {NAN, NAN, payload, NAN}, .code = {code}, .launch = launch});
}

static void trips_and_chances_follow_from_the_launch(void **state) {
    static const struct {
        const char *name;
        double sines, tolerance; /* for the average work-item */
    } kernels[] = {
        {"counted", 511, 0},
        {"falling", SIDE, 0},
        {"nested", 10 * SIDE, 0},
        {"triangle", SIDE / 2.0, 0.05},
        {"halving", 6, 0},
        {"doubling", 10, 0},
        {"striding", 8, 0},
        {"sparse", ROW, 0},
        {"rounded", SIDE / 4.0, 0},
        {"leader", 1.0 * SIDE / GROUP, 0.1},
        {"guarded", SIDE / 4.0, 0.05},
        {"switched", 9, 0},
    };
    g_autoptr(km_launch) launch = launch_new(SIDE);
    for (size_t i = 0; i < G_N_ELEMENTS(kernels); i++) {
        km_workload work = estimate(represent(*state, kernels[i].name), launch, NAN);
        double sines = work.operations[KM_DO_TRIGONOMETRIC];
        if (fabs(sines / kernels[i].sines - 1) > kernels[i].tolerance + 1e-9)
            fail_msg("%s: %g sines, not %g", kernels[i].name, sines, kernels[i].sines);
        assert_true(work.items == SIDE && work.unsure == 0);
    }
    assert_true(estimate(represent(*state, "leader"), launch, NAN).span > SIDE);
    assert_true(estimate(represent(*state, "tangled"), launch, NAN).unsure > 0);
}

static void strides_tell_rows_from_columns(void **state) {
    g_autoptr(km_launch) launch = launch_new(SIDE);
    km_workload rows = estimate(represent(*state, "by_row"), launch, NAN);
    km_workload columns = estimate(represent(*state, "by_column"), launch, NAN);
    km_workload sparse = estimate(represent(*state, "sparse"), launch, NAN);
    assert_true(rows.traffic[KM_TRAFFIC_STRIDED] == SIDE && rows.traffic[KM_TRAFFIC_JUMPS] == 0);
    assert_true(columns.traffic[KM_TRAFFIC_ADJACENT] == SIDE + 2);
    assert_true(columns.traffic[KM_TRAFFIC_CONFLICTS] == SIDE);
    assert_true(columns.traffic[KM_TRAFFIC_BYTES_READ] == 4 * (SIDE + 1));
    assert_true(sparse.traffic[KM_TRAFFIC_SCATTERED] >= ROW);
}

static void a_launch_is_guessed_from_the_payload(void **state) {
    km_workload square = estimate(represent(*state, "by_row"), NULL, 4.0 * SIDE * SIDE);
    assert_true(fabs(square.items / SIDE - 1) < 0.1);
    assert_true(fabs(square.operations[KM_DO_TURN] / SIDE - 1) < 0.2);
    /* Its argument moves no address, so it is not taken for a size. */
    km_workload line = estimate(represent(*state, "falling"), NULL, 4.0 * SIDE * SIDE);
    assert_true(fabs(line.items / SIDE / SIDE - 1) < 0.1 && line.operations[KM_DO_TURN] < 20);
}

/* Cached rows come from files, so any bytes must give finite terms; the sanitizers watch. */
static void damaged_data_does_no_harm(void **state) {
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    g_autoptr(km_launch) launch = launch_new(SIDE);
    const char *const names[] = {"sparse", "rounded", "halving", "leader"};
    for (size_t trial = 0; trial < 4000; trial++) {
        km_representation code = *represent(*state, names[trial % G_N_ELEMENTS(names)]);
        g_autofree uint8_t *bytes = g_memdup2(code.data.data, code.data.size);
        for (int i = 0; i < 3; i++)
            bytes[g_rand_int_range(random, 0, (int)code.data.size)] = (uint8_t)g_rand_int(random);
        code.data.data = bytes;
        km_workload work = estimate(&code, trial % 3 ? launch : NULL, 1e6);
        km_terms terms = km_terms_of(&work);
        for (size_t t = 0; t < KM_TERM_COUNT; t++)
            assert_true(isfinite(terms.at[t]) && terms.at[t] >= 0);
    }
}

/* Two devices with known prices; the sizes that are tested lie past those that were seen. */
static void mill_finds_a_crossing_that_it_never_saw(void **state) {
    enum { TRAINED = 24, TESTED = 2 };
    const int32_t tested[TESTED] = {1792, 1 << 15};
    g_autoptr(GPtrArray) launches = g_ptr_array_new_with_free_func((GDestroyNotify)km_launch_free);
    km_model_input inputs[TRAINED + TESTED];
    km_sample samples[TRAINED] = {0};
    km_cell cells[TRAINED][2] = {0};
    for (size_t i = 0; i < TRAINED + TESTED; i++) {
        int32_t n = i < TRAINED ? GROUP * (int32_t)(i + 1) : tested[i - TRAINED];
        g_ptr_array_add(launches, launch_new(n));
        inputs[i] = (km_model_input){.sizes = {NAN, NAN, NAN, n},
                                     .code = {represent(*state, "falling")},
                                     .launch = launches->pdata[i]};
        if (i >= TRAINED)
            continue;
        /* They cost the same at n = 2,580. */
        cells[i][0].cost = km_cost_of(1e-6 + 4e-10 * n * n, NAN, NAN);
        cells[i][1].cost = km_cost_of(2e-3 + 1e-10 * n * n, NAN, NAN);
        samples[i].groups.program = i;
    }
    km_task task = {
        .sample_count = TRAINED, .choice_count = 2, .samples = samples, .cells = *cells};
    const km_model *mill = km_model_find("mill");
    void *fitted = mill->fit(&(km_training){.task = &task, .inputs = inputs}, NULL);
    double scores[TESTED][2] = {0};
    assert_true(mill->predict(fitted, inputs + TRAINED, TESTED, *scores, NULL));
    mill->release(fitted);
    assert_true(scores[0][0] > scores[0][1] && scores[1][0] < scores[1][1]);
}

static int set_up(void **state) {
    *state = km_batch_new();
    return 0;
}

static int tear_down(void **state) {
    km_batch_free(*state);
    return 0;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(trips_and_chances_follow_from_the_launch),
        cmocka_unit_test(strides_tell_rows_from_columns),
        cmocka_unit_test(a_launch_is_guessed_from_the_payload),
        cmocka_unit_test(damaged_data_does_no_harm),
        cmocka_unit_test(mill_finds_a_crossing_that_it_never_saw),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
