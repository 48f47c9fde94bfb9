/* Deep Q-learning for episodes of a few steps, as in CORL (Mammadli et al., 2020). A residual
 * network rates each action from an observation and the actions taken so far. An agent may always
 * stop, which is worth 0, and does so when it expects no action to gain. An action that brings no
 * reward and the same observation is not chosen again until the observation changes. */
#ifndef KM_EVAL_AGENTS_DQN_H
#define KM_EVAL_AGENTS_DQN_H

#include "base/error.h"

enum { KM_MOST_EPISODE_STEPS = 64, KM_MOST_ACTIONS = 1024 };

typedef struct {
    size_t width; /* of an observation */
    size_t action_count;
    size_t steps; /* the most in an episode */
} km_dqn_shape;

/* An episode that has begun. */
typedef struct {
    const float *observation; /* the first */
    void *data;
    /* Writes the next observation, and returns the reward. NaN: the action failed, which ends the
     * episode, and is learned as a loss. */
    double (*step)(void *data, size_t action, float *observation);
} km_episode;

typedef struct km_dqn km_dqn;

/* Fails only if OpenBLAS cannot be loaded. */
km_dqn *km_dqn_new(km_dqn_shape shape, uint32_t seed, GError **error);
void km_dqn_free(km_dqn *agent);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_dqn, km_dqn_free)

/* Sets the mean and the spread by which observations are standardized. */
void km_dqn_calibrate(km_dqn *agent, const float *observations, size_t count);

/* These three play an episode, and return the sum of its rewards. The first takes the best-rated
 * actions, and changes nothing. */
double km_dqn_exploit(km_dqn *agent, const km_episode *episode);

/* Takes a random action with that chance at each step, and remembers what happened. */
double km_dqn_explore(km_dqn *agent, const km_episode *episode, double chance);

/* Takes the given actions, and remembers what happened. */
double km_dqn_follow(km_dqn *agent, const km_episode *episode, const size_t *actions, size_t count);

/* How many steps it remembers. */
size_t km_dqn_remembered(const km_dqn *agent);

/* Learns from so many batches of remembered steps. `pace` scales the learning rate, from 1 down. */
void km_dqn_learn(km_dqn *agent, size_t batches, double pace);

/* The network alone, as a floating value; and the reverse, into an agent of the same shape. */
GVariant *km_dqn_save(const km_dqn *agent);
bool km_dqn_load(km_dqn *agent, GVariant *saved, GError **error);

#endif
