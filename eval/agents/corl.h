/* CORL (Mammadli et al., 2020): an agent that orders passes from the IR alone. It sees the mean of
 * the IR's IR2Vec vectors and the steps so far, and a step's reward is the logarithm of the cost
 * before it over the cost after. docs/agents.md says what differs from the paper. */
#ifndef KM_EVAL_AGENTS_CORL_H
#define KM_EVAL_AGENTS_CORL_H

#include "base/json.h"
#include "base/progress.h"
#include "labeler/passes/search.h"

typedef struct km_corl km_corl;

void km_corl_free(km_corl *agent);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_corl, km_corl_free)

/* A program to learn from. */
typedef struct {
    km_pass_quest *quest;
    char **measured; /* sequences whose costs the quest knows from earlier runs; may be NULL */
} km_corl_pupil;

typedef struct {
    const km_corl_pupil *pupils;
    size_t pupil_count;
    km_pass_objective objective;
    km_grain grain;
    size_t steps, episodes;
    double deadline; /* on km_now's clock, for the episodes; may be infinite */
    uint32_t seed;
    const km_progress *progress;
} km_corl_course;

km_corl *km_corl_train(const km_corl_course *course, GError **error);

/* Its objective, actions and steps, and the amount of its training. */
json_t *km_corl_about(const km_corl *agent);

/* Takes steps from where the environment is, until the agent stops or a step fails. It measures
 * nothing. */
bool km_corl_act(km_corl *agent, km_pass_env *env, GError **error);

bool km_corl_write(const km_corl *agent, const char *path, GError **error);

/* Refuses an agent for another objective. */
km_corl *km_corl_read(const char *path, km_pass_objective objective, GError **error);

#endif
