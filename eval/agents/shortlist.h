/* A few choices that between them serve most samples well, as in Liang et al.'s coreset of pass
 * sequences (ICML 2023). */
#ifndef KM_EVAL_AGENTS_SHORTLIST_H
#define KM_EVAL_AGENTS_SHORTLIST_H

#include "eval/task.h"

/* For each sample and choice, the logarithm of the baseline's cost over the choice's. A gain is cut
 * off at a factor of two, so that one windfall cannot outweigh many samples, but a loss counts in
 * full. An illegal choice counts as twice the cost. */
float *km_gains_over(const km_task *task, size_t baseline);

/* Up to `most` choices (uint32_t). The first has the best mean gain, and each next one adds most to
 * the mean of every sample's best gain. None is taken that adds nothing to the baseline and those
 * before it. */
GArray *km_shortlist(const float *gains, size_t sample_count, size_t choice_count, size_t most);

#endif
