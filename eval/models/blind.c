/* The control: boosted trees on the payload and work-group size alone. A model that does no better
 * shows no gain from the code. */
#include "eval/boosting.h"

static void *fit(const km_training *training, GError **error) {
    return km_boosting_fit(training, KM_SIZE_WORK_GROUP + 1, error);
}

const km_model km_blind_model = {"blind", NULL, fit, km_boosting_predict, km_boosting_release};
