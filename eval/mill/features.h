/* What the correcting trees read. They only compare, so nothing needs scaling. */
#ifndef KM_EVAL_MILL_FEATURES_H
#define KM_EVAL_MILL_FEATURES_H

#include "eval/mill/estimate.h"

enum {
    KM_LAUNCH_FEATURES = KM_SIZE_COUNT + KM_OPERATION_COUNT + KM_TRAFFIC_COUNT + 17,
    KM_CODE_FEATURES = KM_OPERATION_COUNT + 7 /* the same for every launch of a build */
};

/* Writes those of the launch, then those of the code. */
void km_mill_features(const km_model_input *input, const km_workload *work, float *features);

#endif
