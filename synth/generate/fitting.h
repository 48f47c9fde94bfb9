/* Solves for the touches that bring a kernel's counts nearest to a target's. */
#ifndef KM_SYNTH_GENERATE_FITTING_H
#define KM_SYNTH_GENERATE_FITTING_H

#include "synth/generate/touches.h"

/* A place is the logarithm of one plus each count. */
typedef struct {
    size_t feature_count;
    double *scales;  /* for each feature */
    double *effects; /* a row of features for each touch: what one more adds to the counts */
} km_feature_space;

/* The square of the distance. Where `place` falls short of `target`, it counts `shortfall` times.
 */
double km_feature_gap(const km_feature_space *space, const double *place, const double *target,
                      double shortfall);

/* `place` is where the kernel is with `touches` as they are. They stay within `allowed`, and only a
 * random `share` of their kinds changes. */
void km_fit_touches(const km_feature_space *space, const double *place, const double *target,
                    const km_touches *allowed, double share, GRand *random, km_touches *touches);

#endif
