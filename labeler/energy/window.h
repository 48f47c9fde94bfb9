/* Reads a set of meters side by side. */
#ifndef KM_LABELER_ENERGY_WINDOW_H
#define KM_LABELER_ENERGY_WINDOW_H

#include "labeler/energy/meters.h"
#include "labeler/energy/trace.h"

typedef struct {
    GArray *traces; /* a km_power_trace for each readable meter */
    double from, to;
    double period_s; /* of the slowest counter */
} km_window;

void km_window_clear(km_window *window);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(km_window, km_window_clear)

/* The time between a counter's updates, or NaN if it does not advance. */
double km_window_probe(km_meter *meter);

/* Lets the load settle, then reads for as long as the slowest meter needs. False if the load
 * failed; the window must be cleared either way. */
bool km_window_read(km_window *window, GPtrArray *meters, km_load load, void *data);

/* The mean power over the window, and the highest mean over a short part of it: of one trace, or of
 * the total if `only` is NULL. NaN if a meter that counts has no reading. */
double km_window_watts(const km_window *window, const km_power_trace *only);
double km_window_peak_watts(const km_window *window, const km_power_trace *only);

#endif
