/* Cross-validation: each fold's model is fitted in a child process, without the fold's costs. */
#ifndef KM_EVAL_VALIDATE_H
#define KM_EVAL_VALIDATE_H

#include "base/progress.h"
#include "eval/model.h"
#include "eval/split.h"

typedef struct {
    const km_task *task;
    const km_split *split;
    const km_model *model;
    const km_representation *const *code; /* for each sample; NULL if the model reads none */
    uint32_t seed;
    const km_progress *progress;
} km_validation;

/* The model's choice for each sample. */
size_t *km_validate(const km_validation *validation, GError **error);

#endif
