#include "eval/model.h"

const km_model *const km_models[] = {&km_static_model, &km_blind_model, &km_grewe_model,
                                     &km_boosted_model, NULL};
