/* Gradient-boosted trees that classify by best choice, as XGBoost's exact method grows them. They
 * read the first `size_count` sizes and the values of the code's first representation. */
#ifndef KM_EVAL_TREES_BOOSTING_H
#define KM_EVAL_TREES_BOOSTING_H

#include "eval/model.h"

void *km_boosting_fit(const km_training *training, size_t size_count, GError **error);
bool km_boosting_predict(const void *fitted, const km_model_input *inputs, size_t count,
                         double *scores, GError **error);
void km_boosting_release(void *fitted);
GVariant *km_boosting_save(const void *fitted);
void *km_boosting_load(GVariant *saved, size_t choice_count, GError **error);

/* For each sample a number, from 0 up, that it shares with those of the same first representation.
 */
uint32_t *km_group_by_code(const km_training *training);

#endif
