/* Looks for a rule that launches a kernel validly over a wide range of sizes. */
#ifndef KM_LABELER_PLAN_SEARCH_H
#define KM_LABELER_PLAN_SEARCH_H

#include "labeler/plan/ladder.h"

/* Puts a rule to use. Returns NULL to end the search, or what went wrong, to go on from there. */
typedef km_probe *(*km_rule_user)(km_ladder *ladder, void *data);

/* Hands the best rule that it finds to `use`, and a few more if `use` objects. Returns why the
 * likeliest rule failed, or NULL if it did not. */
km_probe *km_search(km_subject *subject, const km_space *space, km_rule_user use, void *data);

#endif
