#include "labeler/energy/window.h"

#include "base/system.h"

#include <math.h>
#include <stdatomic.h>

enum { READ_EVERY_US = 10000, PROBE_EVERY_US = 1000, PROBED_UPDATES = 5 };
static const double longest_probe_s = 2.5, least_window_s = 0.25, least_settling_s = 0.05;

static km_power_trace *trace_at(const km_window *window, guint index) {
    return &g_array_index(window->traces, km_power_trace, index);
}

static void start(km_window *window, GPtrArray *meters) {
    *window = (km_window){.traces = g_array_new(FALSE, FALSE, sizeof(km_power_trace))};
    g_array_set_clear_func(window->traces, km_power_trace_clear);
    for (guint i = 0; i < meters->len; i++) {
        km_meter *meter = meters->pdata[i];
        if (meter->fault)
            continue;
        km_power_trace trace = km_power_trace_start(meter);
        g_array_append_val(window->traces, trace);
        window->period_s = fmax(window->period_s, meter->period_s);
    }
}

void km_window_clear(km_window *window) {
    g_clear_pointer(&window->traces, g_array_unref);
}

static void read_once(km_power_trace *trace) {
    const km_meter *meter = trace->meter;
    double before = km_now();
    double value = (meter->joules ? meter->joules : meter->watts)(meter->state);
    km_power_trace_add(trace, (before + km_now()) / 2, value);
}

double km_window_probe(km_meter *meter) {
    km_power_trace trace = km_power_trace_start(meter);
    double deadline = km_now() + longest_probe_s;
    while (trace.points->len < PROBED_UPDATES && !trace.broken && km_now() < deadline) {
        read_once(&trace);
        g_usleep(PROBE_EVERY_US);
    }
    double period = km_power_trace_period(&trace);
    km_power_trace_clear(&trace);
    return period;
}

typedef struct {
    km_window *window;
    atomic_bool stop;
} sampler;

static void *sample(void *data) {
    sampler *job = data;
    while (!job->stop) {
        for (guint i = 0; i < job->window->traces->len; i++)
            read_once(trace_at(job->window, i));
        g_usleep(READ_EVERY_US);
    }
    return NULL;
}

bool km_window_read(km_window *window, GPtrArray *meters, km_load load, void *data) {
    start(window, meters);
    /* Eleven periods hold ten whole ones, wherever they begin. */
    double length = fmax(least_window_s, 11 * window->period_s);
    double settling = fmax(least_settling_s, 3 * window->period_s);
    for (guint i = 0; i < window->traces->len; i++) {
        const km_meter *meter = trace_at(window, i)->meter;
        length = fmax(length, meter->least_window_s);
        settling = fmax(settling, meter->joules ? 0 : meter->lag_s);
    }
    if (!load(settling, data))
        return false;
    sampler job = {.window = window};
    GThread *thread = g_thread_new("meters", sample, &job);
    window->from = km_now();
    bool ran = load(length, data);
    window->to = km_now();
    job.stop = true;
    g_thread_join(thread);
    return ran;
}

static double total_watts(const km_window *window, const km_power_trace *only, double from,
                          double to) {
    if (only)
        return km_power_trace_watts(only, from, to);
    double watts = 0;
    for (guint i = 0; i < window->traces->len; i++)
        if (km_meter_added(trace_at(window, i)->meter))
            watts += km_power_trace_watts(trace_at(window, i), from, to);
    return watts > 0 ? watts : NAN;
}

double km_window_watts(const km_window *window, const km_power_trace *only) {
    return total_watts(window, only, window->from, window->to);
}

double km_window_peak_watts(const km_window *window, const km_power_trace *only) {
    double peak = km_window_watts(window, only);
    if (isnan(peak))
        return NAN;
    /* Over fewer updates, the uncertainty of their times would pass for peaks. */
    double part = fmax(0.1, 4 * window->period_s), step = part / 4;
    for (int i = 0; window->from + i * step + part <= window->to; i++) {
        double from = window->from + i * step;
        peak = fmax(peak, total_watts(window, only, from, from + part));
    }
    return peak;
}
