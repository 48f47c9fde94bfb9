/* A meter's readings over a window, as energy against time. */
#ifndef KM_LABELER_ENERGY_TRACE_H
#define KM_LABELER_ENERGY_TRACE_H

#include "labeler/energy/meter.h"

typedef struct {
    km_meter *meter;
    GArray *points;
    double last_time, last_value;
    bool broken; /* a reading failed, or cannot be reconciled with the one before */
} km_power_trace;

km_power_trace km_power_trace_start(km_meter *meter);
void km_power_trace_clear(void *trace);

/* Adds a reading of the meter's counter or, where it has none, of its power. */
void km_power_trace_add(km_power_trace *trace, double time, double value);

/* The mean power over the part of an interval that lies between the first and last update. NaN
 * where that is less than half of it, the trace is broken, or no energy was counted. */
double km_power_trace_watts(const km_power_trace *trace, double from, double to);

/* The median time between a counter's updates; NaN if there were fewer than two. */
double km_power_trace_period(const km_power_trace *trace);

#endif
