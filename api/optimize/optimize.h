/* Searches for the source edits that make a whole program fastest. */
#ifndef KM_API_OPTIMIZE_OPTIMIZE_H
#define KM_API_OPTIMIZE_OPTIMIZE_H

#include "api/optimize/tuning.h"

/* The main file with the edits that were confirmed, or as it was. `summary` receives
 * km_tuning_confirm's, with the edits and the counts of the search. */
GBytes *km_optimize(const km_tuning_request *request, json_t **summary, GError **error);

#endif
