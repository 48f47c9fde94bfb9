/* Narrows an evaluation to some suites, and thins its training kernels. */
#ifndef KM_EVAL_SPLITS_SCOPE_H
#define KM_EVAL_SPLITS_SCOPE_H

#include "eval/task.h"

/* As users write them; NULL sets no limit. A list of suites has commas between its patterns, which
 * may hold * and ?, and exclude what they match if they begin with "not:". */
typedef struct {
    const char *test_suites, *train_suites;
    const char *train_kernels;  /* a number such as "500", or a share such as "25%" */
    const char *thinned_suites; /* those that `train_kernels` limits */
} km_scope;

/* A scope, applied to the samples of one task. */
typedef struct km_limits km_limits;

/* Fails if a pattern matches no suite. */
km_limits *km_limits_new(const km_task *task, const km_scope *scope, uint32_t seed, GError **error);
void km_limits_free(km_limits *limits);

/* NULL allows everything, in all three. */
bool km_limits_may_test(const km_limits *limits, size_t sample);
bool km_limits_may_train(const km_limits *limits, size_t sample);

/* Keeps the samples (size_t) of the kernels that come first in one seeded order, so that a smaller
 * selection lies within a larger one. */
void km_limits_thin(const km_limits *limits, GArray *samples);

/* Appends a clause, after a semicolon, for each limit. */
void km_scope_describe(const km_scope *scope, GString *text);

#endif
