/* A model learns from training samples with their costs, and then rates choices from inputs alone.
 */
#ifndef KM_EVAL_MODEL_H
#define KM_EVAL_MODEL_H

#include "eval/task.h"

typedef struct {
    double sizes[KM_SIZE_COUNT];
    const km_representation *code; /* NULL if the model reads none, or it could not be made */
} km_model_input;

typedef struct {
    const km_task *task;          /* holds the training samples only */
    const km_model_input *inputs; /* one for each */
    uint32_t seed;
} km_training;

typedef struct {
    const char *name;
    const char *representation; /* what it reads of the code; NULL for nothing */
    void *(*fit)(const km_training *training, GError **error);
    /* Fills a row of `scores` for each input, one for each choice; the highest legal one is taken.
     */
    bool (*predict)(const void *fitted, const km_model_input *inputs, size_t count, double *scores,
                    GError **error);
    void (*release)(void *fitted);
} km_model;

extern const km_model km_static_model, km_blind_model, km_grewe_model, km_boosted_model;

/* Ends with NULL. */
extern const km_model *const km_models[];

#endif
