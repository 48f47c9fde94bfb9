/* The control: boosted trees on the payload and work-group size alone. A model that does no better
 * shows no gain from the code. */
#include "eval/trees/boosting.h"

static void *fit(const km_training *training, GError **error) {
    return km_boosting_fit(training, KM_SIZE_WORK_GROUP + 1, error);
}

const km_model km_blind_model = {.name = "blind",
                                 .version = 2,
                                 .fit = fit,
                                 .predict = km_boosting_predict,
                                 .release = km_boosting_release,
                                 .save = km_boosting_save,
                                 .load = km_boosting_load};
