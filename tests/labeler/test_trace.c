/* The arithmetic of readings, against a made-up clock. */
#include "labeler/energy/window.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static double unread(const void *state G_GNUC_UNUSED) {
    return NAN;
}

static void assert_near(double value, double expected, double share) {
    if (!(fabs(value - expected) <= share * expected))
        fail_msg("%g is not within %g of %g", value, share, expected);
}

/* A plain difference of two readings would be off by up to a tenth here. */
static void stepping_and_wrapping_counters_give_their_power(void **state G_GNUC_UNUSED) {
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int trial = 0; trial < 500; trial++) {
        double watts = g_rand_double_range(random, 1, 700), start = g_rand_double(random) * 100;
        km_meter meter = {.joules = unread,
                          .period_s = g_rand_double_range(random, 0.001, 0.1),
                          .range_j = watts * g_rand_double_range(random, 0.3, 2)};
        km_power_trace trace = km_power_trace_start(&meter);
        for (int i = 0; i < 110; i++) {
            double time = start + i * 0.01 + g_rand_double(random) * 0.002;
            double counted = floor(time / meter.period_s) * meter.period_s * watts;
            km_power_trace_add(&trace, time, fmod(counted, meter.range_j));
        }
        assert_near(km_power_trace_watts(&trace, start, start + 1.1), watts, 0.015);
        if (meter.period_s > 0.05)
            assert_near(km_power_trace_period(&trace), meter.period_s, 0.2);
        km_power_trace_clear(&trace);
    }
}

static double watts_of(double range_j, double step_s, const double readings[static 6]) {
    km_meter meter = {.joules = unread, .range_j = range_j, .period_s = 0.001};
    km_power_trace trace = km_power_trace_start(&meter);
    for (int i = 0; i < 6; i++)
        km_power_trace_add(&trace, i * step_s, readings[i]);
    double watts = km_power_trace_watts(&trace, 0, 5 * step_s);
    km_power_trace_clear(&trace);
    return watts;
}

static void doubtful_readings_are_missing(void **state G_GNUC_UNUSED) {
    static const double wrapping[] = {97, 98, 99, 0, 1, 2};
    assert_near(watts_of(100, 0.1, wrapping), 10, 1e-9);
    assert_true(isnan(watts_of(0, 0.1, wrapping)));    /* the range is unknown */
    assert_true(isnan(watts_of(9999, 0.1, wrapping))); /* a reset, not a wrap */
    assert_true(isnan(watts_of(100, 30, wrapping)));   /* more wraps could hide */
    assert_true(isnan(watts_of(100, 0.1, (double[]){0, 0, 0, 0, 0, 0})));
    assert_true(isnan(watts_of(100, 0.1, (double[]){5, 6, 7, 7, 7, 7})));
    assert_true(isnan(watts_of(100, 0.1, (double[]){5, 6, NAN, 8, 9, 10})));
}

static void the_peak_is_that_of_the_sum(void **state G_GNUC_UNUSED) {
    km_meter meters[] = {{.watts = unread, .role = KM_METER_HOST},
                         {.watts = unread, .role = KM_METER_DEVICE},
                         {.watts = unread, .role = KM_METER_DETAIL}};
    g_auto(km_window)
        window = {.traces = g_array_new(FALSE, FALSE, sizeof(km_power_trace)), .to = 1};
    g_array_set_clear_func(window.traces, km_power_trace_clear);
    for (int m = 0; m < 3; m++) {
        km_power_trace trace = km_power_trace_start(&meters[m]);
        for (int i = 0; i <= 1000; i++) /* each has a quarter of its own at high power */
            km_power_trace_add(&trace, i * 0.001, i / 250 == m ? 50 + 40 * m : 10);
        g_array_append_val(window.traces, trace);
    }
    assert_near(km_window_watts(&window, NULL), 20 + 30, 0.01);
    assert_near(km_window_peak_watts(&window, NULL), 10 + 90, 1e-6);
    assert_near(km_window_peak_watts(&window, &g_array_index(window.traces, km_power_trace, 0)), 50,
                1e-6);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stepping_and_wrapping_counters_give_their_power),
        cmocka_unit_test(doubtful_readings_are_missing),
        cmocka_unit_test(the_peak_is_that_of_the_sum)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
