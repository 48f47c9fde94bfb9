/* Cross-validates models on a dataset, and keeps the results in it. */
#ifndef KM_API_EVALUATE_H
#define KM_API_EVALUATE_H

#include "base/json.h"
#include "eval/evidence.h"
#include "eval/validate.h"

typedef struct {
    const char *path;
    km_question question;
    const km_split_method *split;
    const km_model *const *models; /* ends with NULL */
    const char *platform;          /* a name or the start of an id; NULL for each in turn */
    uint32_t seed;
    const km_progress *progress;
} km_evaluate_request;

/* Every model, on the default task, objective and split. */
km_evaluate_request km_evaluate_defaults(const char *path, const km_progress *progress);

/* An array with an object for each platform and model, as docs/evaluation.md describes. Platforms
 * that cannot be asked the question are passed over with a note, unless that leaves none. */
json_t *km_evaluate_dataset(const km_evaluate_request *request, GError **error);

#endif
