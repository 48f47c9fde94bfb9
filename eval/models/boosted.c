/* Boosted trees on counts from the optimized IR and on every size known before running. */
#include "eval/trees/boosting.h"

static bool plan(const km_config *config, km_model_plan *made, GError **error) {
    (void)config, (void)error;
    *made = (km_model_plan){.representations = {"ir-counts"}, .one_preset = true};
    return true;
}

static void *fit(const km_training *training, GError **error) {
    return km_boosting_fit(training, KM_SIZE_COUNT, error);
}

const km_model km_boosted_model = {.name = "boosted",
                                   .version = 2,
                                   .plan = plan,
                                   .fit = fit,
                                   .predict = km_boosting_predict,
                                   .release = km_boosting_release,
                                   .save = km_boosting_save,
                                   .load = km_boosting_load};
