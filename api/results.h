/* Scores the evaluations that a dataset stores anew, from their per-case picks. */
#ifndef KM_API_RESULTS_H
#define KM_API_RESULTS_H

#include "api/evaluate.h"

/* An array of standings: one for each question, split and scope that has results of the platform's
 * present measurements. Runs that differ in their seeds alone are one entry. */
json_t *km_stored_standings(km_dataset *dataset, const km_platform *platform, GError **error);

/* An object with such an array for each dataflow analysis that has any. */
json_t *km_stored_node_standings(km_dataset *dataset, GError **error);

/* The same for one platform's findings (km_finding) in a study that has run. */
json_t *km_fresh_standings(const GPtrArray *findings);

#endif
