/* Looks for a rule that launches a kernel validly over a wide range of sizes. */
#ifndef KM_LABELER_PLAN_SEARCH_H
#define KM_LABELER_PLAN_SEARCH_H

#include "labeler/plan/ladder.h"

/* The ladder of the best rule; or NULL, and in `failure` why the likeliest rule failed. */
km_ladder *km_search(km_subject *subject, const km_space *space, km_probe **failure);

#endif
