/* From a choice's samples to its cost. */
#ifndef KM_LABELER_LABEL_INTERVAL_H
#define KM_LABELER_LABEL_INTERVAL_H

#include "formats/cost.h"

#include <stddef.h>

/* The median of the values that are not NaN; NaN if there are none. */
double km_median(const double *values, size_t count);

/* The median of the visits' medians, and an interval for it. Samples of one visit share the state
 * of the caches and the scheduler, so only visits count as independent. */
km_cost km_cost_from_visits(const double *visits, size_t count);

#endif
