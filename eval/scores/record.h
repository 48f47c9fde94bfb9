/* An evaluation's record: its scores as JSON, and its rows in the dataset. */
#ifndef KM_EVAL_SCORES_RECORD_H
#define KM_EVAL_SCORES_RECORD_H

#include "base/json.h"
#include "eval/evidence.h"
#include "eval/model.h"
#include "eval/splits/split.h"
#include "formats/writer.h"

/* What the models in one table share. */
typedef struct {
    const km_platform *platform;
    const km_question *question;
    const km_task *task;
    const km_split *split;
    uint32_t seed;
    const size_t *blind; /* the code-blind control's picks */
} km_setup;

/* Such as "device by time; program split (unseen programs)". `device` may be NULL. */
char *km_record_describe(const km_question *question, const char *device,
                         const km_split_method *method);

json_t *km_choice_names(const km_task *task);

json_t *km_record_scores(const km_setup *setup, const km_model *model, const size_t *picks,
                         size_t without_features);

/* Adds the evaluation, its folds and its picks, unless `stored` shows that they are there. */
void km_record_store(const km_setup *setup, const json_t *scores, const size_t *picks,
                     const km_batch *stored, km_writer *writer);

/* Whether stored scores were made from the platform's present measurements. */
bool km_record_is_current(const json_t *scores, const km_platform *platform);

#endif
