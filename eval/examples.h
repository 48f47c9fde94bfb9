/* The samples of a task that labels nodes. Each analysis is a platform, and a sample is a root in
 * the graph of one function. */
#ifndef KM_EVAL_EXAMPLES_H
#define KM_EVAL_EXAMPLES_H

#include "eval/evidence.h"

/* The representation that holds a build's examples. */
#define KM_EXAMPLE_LABELS "dataflow"

/* A row of one of those representations, which has no data if it could not be made. */
typedef const km_representation *km_representation_finder(const km_batch *made, const char *name,
                                                          km_id build);

/* The ids (km_id) of the builds that examples are taken from, in ascending order. */
GArray *km_example_builds(const km_evidence *evidence);

/* Gives evidence that has no platforms one for each analysis. `made` need not outlast the call. */
bool km_examples_add(km_evidence *evidence, const km_batch *made, km_representation_finder *find,
                     GError **error);

/* km_task_new for such a platform. */
km_task *km_task_of_examples(const km_evidence *evidence, const km_platform *platform,
                             GError **error);

#endif
