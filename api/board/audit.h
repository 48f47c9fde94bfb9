/* Audits splits of a dataset for leakage. The dataset is not changed. */
#ifndef KM_API_BOARD_AUDIT_H
#define KM_API_BOARD_AUDIT_H

#include "api/evaluate.h"

/* An array with an object for each platform and split. Where the request has no split, it takes
 * each of the usual ones that the data allows. */
json_t *km_audit(const km_evaluate_request *request, GError **error);

#endif
