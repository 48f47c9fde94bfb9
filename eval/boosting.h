/* Gradient-boosted trees that classify by best choice, through XGBoost on one thread. They read the
 * first `size_count` sizes and the values of the code's representation. */
#ifndef KM_EVAL_BOOSTING_H
#define KM_EVAL_BOOSTING_H

#include "eval/model.h"

void *km_boosting_fit(const km_training *training, size_t size_count, GError **error);
bool km_boosting_predict(const void *fitted, const km_model_input *inputs, size_t count,
                         double *scores, GError **error);
void km_boosting_release(void *fitted);

#endif
