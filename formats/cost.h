/* A measured cost with the interval that its samples allow, and the one rule for ties. */
#ifndef KM_FORMATS_COST_H
#define KM_FORMATS_COST_H

#include <math.h>
#include <stdbool.h>

typedef struct {
    double value, low, high;
} km_cost;

/* A value that came without samples is taken as exact. */
static inline km_cost km_cost_of(double value, double low, double high) {
    return (km_cost){value, isnan(low) ? value : low, isnan(high) ? value : high};
}

/* Whether a is known to be cheaper than b. Choices where neither beats the other are tied. */
static inline bool km_cost_beats(km_cost a, km_cost b) {
    return a.high < b.low;
}

#endif
