/* Boosted trees on counts from the optimized IR and on every size known before running. */
#include "eval/boosting.h"

static void *fit(const km_training *training, GError **error) {
    return km_boosting_fit(training, KM_SIZE_COUNT, error);
}

const km_model km_boosted_model = {"boosted", "ir-counts", fit, km_boosting_predict,
                                   km_boosting_release};
