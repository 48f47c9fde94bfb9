#include "labeler/energy/trace.h"

#include "base/compare.h"

#include <math.h>

/* The quickest counters wrap within a minute or so. A longer silence than this could hide a wrap.
 */
static const double longest_silence_s = 2;

typedef struct {
    double time, joules;
} point;

km_power_trace km_power_trace_start(km_meter *meter) {
    return (km_power_trace){meter, g_array_new(FALSE, FALSE, sizeof(point)), NAN, NAN, false};
}

void km_power_trace_clear(void *trace) {
    g_array_unref(((km_power_trace *)trace)->points);
}

static const point *point_at(const km_power_trace *trace, guint index) {
    return &g_array_index(trace->points, point, index);
}

static void add_point(km_power_trace *trace, double time, double joules) {
    guint count = trace->points->len;
    point next = {time, count ? point_at(trace, count - 1)->joules + joules : 0};
    g_array_append_val(trace->points, next);
}

/* Only updates become points, so that a window holds a whole number of them. */
static void add_count(km_power_trace *trace, double time, double value) {
    double range = trace->meter->range_j, joules = value - trace->last_value;
    if (joules < 0) {
        joules += range;
        /* A counter that was reset, or whose range is unknown, did not wrap. */
        trace->broken |= joules < 0 || joules > range / 2;
    }
    if (joules > 0)
        add_point(trace, time - fmin(time - trace->last_time, trace->meter->period_s) / 2, joules);
}

void km_power_trace_add(km_power_trace *trace, double time, double value) {
    trace->broken |= !(value >= 0) || time - trace->last_time > longest_silence_s;
    if (trace->meter->joules)
        add_count(trace, time, value);
    else
        add_point(trace, time, (value + trace->last_value) / 2 * (time - trace->last_time));
    trace->last_time = time;
    trace->last_value = value;
}

/* `time` lies between the first point and the last. */
static double joules_at(const km_power_trace *trace, double time) {
    guint low = 0, high = trace->points->len - 1;
    while (high - low > 1) {
        guint middle = (low + high) / 2;
        *(point_at(trace, middle)->time < time ? &low : &high) = middle;
    }
    const point *before = point_at(trace, low), *after = point_at(trace, high);
    return before->joules +
           (after->joules - before->joules) * (time - before->time) / (after->time - before->time);
}

double km_power_trace_watts(const km_power_trace *trace, double from, double to) {
    if (trace->broken || trace->points->len < 2)
        return NAN;
    double first = fmax(from, point_at(trace, 0)->time);
    double last = fmin(to, point_at(trace, trace->points->len - 1)->time);
    if (last - first < (to - from) / 2)
        return NAN;
    double watts = (joules_at(trace, last) - joules_at(trace, first)) / (last - first);
    return watts > 0 ? watts : NAN;
}

double km_power_trace_period(const km_power_trace *trace) {
    if (trace->broken || trace->points->len < 2)
        return NAN;
    guint count = trace->points->len - 1;
    g_autofree double *gaps = g_new(double, count);
    for (guint i = 0; i < count; i++)
        gaps[i] = point_at(trace, i + 1)->time - point_at(trace, i)->time;
    qsort(gaps, count, sizeof *gaps, km_compare_doubles);
    return gaps[count / 2];
}
