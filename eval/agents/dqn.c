#include "eval/agents/dqn.h"

#include "base/draw.h"
#include "eval/nn/layers.h"
#include "eval/nn/train.h"

#include <math.h>
#include <string.h>

enum { HIDDEN = 64, BLOCKS = 3, BATCH = 64, TARGET_PERIOD = 100, MEMORY = 100000 };
/* With a discount near 1, putting a gain off costs less than the network's own error, and the agent
 * spends its steps on nothing. */
static const float discount = 0.7F, failure_reward = -1, learning_rate = 1e-3F;

/* Observations further than this many deviations from the mean are cut off there. */
static const float furthest = 5;

typedef struct {
    km_network *network;
    km_tensor *mean, *spread;
    km_dense first, inner[BLOCKS], outer[BLOCKS], last;
} rater;

typedef struct {
    const float *observation;
    const uint16_t *history;
    size_t depth;
} state;

/* Its action is the last of the history, and its observations are those before and after. */
typedef struct {
    uint16_t history[KM_MOST_EPISODE_STEPS];
    size_t depth; /* before the action */
    float reward;
    bool ends;
    float observations[];
} transition;

struct km_dqn {
    km_dqn_shape shape;
    rater online, target; /* the second lags, so that what is learned holds still for a while */
    km_adam *adam;
    GPtrArray *memory; /* of transition; the newest replaces the oldest */
    size_t seen, updates;
};

static size_t input_width(km_dqn_shape shape) {
    return shape.width + shape.steps * shape.action_count + shape.action_count;
}

static bool make_rater(rater *made, km_dqn_shape shape, uint32_t seed, GError **error) {
    km_network *network = made->network = km_network_new(seed, error);
    if (!network)
        return false;
    made->mean = km_fixed_parameter(network, 1, shape.width);
    made->spread = km_fixed_parameter(network, 1, shape.width);
    km_matrix_fill(km_values(made->spread), 1);
    made->first = km_dense_new(network, input_width(shape), HIDDEN, KM_RELU);
    for (size_t b = 0; b < BLOCKS; b++) {
        made->inner[b] = km_dense_new(network, HIDDEN, HIDDEN, KM_RELU);
        made->outer[b] = km_dense_new(network, HIDDEN, HIDDEN, KM_LINEAR);
        km_matrix_fill(km_values(made->outer[b].weights), 0); /* each block starts as no change */
    }
    made->last = km_dense_new(network, HIDDEN, shape.action_count, KM_LINEAR);
    km_matrix_fill(km_values(made->last.weights), 0);
    return true;
}

static void refresh_target(km_dqn *agent) {
    const GPtrArray *from = agent->online.network->parameters;
    for (guint p = 0; p < from->len; p++)
        km_matrix_copy(km_values(agent->target.network->parameters->pdata[p]),
                       km_values(from->pdata[p]));
}

km_dqn *km_dqn_new(km_dqn_shape shape, uint32_t seed, GError **error) {
    g_autoptr(km_dqn) agent = g_new(km_dqn, 1);
    *agent = (km_dqn){.shape = shape, .memory = g_ptr_array_new_with_free_func(g_free)};
    if (!make_rater(&agent->online, shape, seed, error) ||
        !make_rater(&agent->target, shape, seed, error))
        return NULL;
    agent->adam = km_adam_new(agent->online.network);
    return g_steal_pointer(&agent);
}

void km_dqn_free(km_dqn *agent) {
    km_adam_free(agent->adam);
    km_network_free(agent->online.network);
    km_network_free(agent->target.network);
    g_ptr_array_unref(agent->memory);
    g_free(agent);
}

void km_dqn_calibrate(km_dqn *agent, const float *observations, size_t count) {
    size_t width = agent->shape.width;
    for (size_t f = 0; f < width; f++) {
        double mean = 0, variance = 0;
        for (size_t i = 0; i < count; i++)
            mean += observations[i * width + f] / (double)count;
        for (size_t i = 0; i < count; i++)
            variance += pow(observations[i * width + f] - mean, 2) / (double)count;
        agent->online.mean->values[f] = (float)mean;
        agent->online.spread->values[f] = variance > 1e-12 ? (float)sqrt(variance) : 1;
    }
    refresh_target(agent);
}

/* The observation; a mark for the action of each step so far; and how often each was taken. */
static void encode(const rater *by, km_dqn_shape shape, state given, float *row) {
    memset(row, 0, input_width(shape) * sizeof *row);
    for (size_t f = 0; f < shape.width; f++) {
        float standard = (given.observation[f] - by->mean->values[f]) / by->spread->values[f];
        row[f] = fmaxf(-furthest, fminf(standard, furthest));
    }
    float *marks = row + shape.width, *counts = marks + shape.steps * shape.action_count;
    for (size_t step = 0; step < given.depth; step++) {
        marks[step * shape.action_count + given.history[step]] = 1;
        counts[given.history[step]] = fminf(counts[given.history[step]] + 1, furthest);
    }
}

/* A row of values for each state. They last until that network's next pass. */
static km_tensor *rate(const rater *by, km_dqn_shape shape, const state *states, size_t count,
                       bool training) {
    km_network *network = by->network;
    km_pass_begin(network, training);
    km_tensor *input = km_constant_tensor(network, count, input_width(shape));
    for (size_t i = 0; i < count; i++)
        encode(by, shape, states[i], km_matrix_row(km_values(input), i));
    km_tensor *hidden = km_dense_apply(network, &by->first, input);
    for (size_t b = 0; b < BLOCKS; b++) {
        km_tensor *sum =
            km_dense_apply(network, &by->outer[b], km_dense_apply(network, &by->inner[b], hidden));
        km_add_to(network, sum, hidden);
        hidden = sum;
    }
    return km_dense_apply(network, &by->last, hidden);
}

static size_t best_action(const float *values, size_t count) {
    size_t best = 0;
    for (size_t action = 1; action < count; action++)
        best = values[action] > values[best] ? action : best;
    return best;
}

typedef struct {
    const size_t *actions; /* if they are given */
    size_t steps;
    double chance;
    bool remembers;
} conduct;

static const size_t stop = SIZE_MAX;

static size_t choose(km_dqn *agent, conduct how, state now, const bool *idle) {
    GRand *random = agent->online.network->random;
    if (how.actions)
        return how.actions[now.depth];
    if (how.chance > 0 && g_rand_double(random) < how.chance)
        return km_draw_below(random, agent->shape.action_count);
    float *values = rate(&agent->online, agent->shape, &now, 1, false)->values;
    for (size_t action = 0; action < agent->shape.action_count; action++)
        values[action] = idle[action] ? -INFINITY : values[action];
    size_t best = best_action(values, agent->shape.action_count);
    /* What comes after a stop would never be learned, so an explorer goes on. */
    return values[best] > 0 || how.remembers ? best : stop;
}

static size_t transition_bytes(const km_dqn *agent) {
    return sizeof(transition) + 2 * agent->shape.width * sizeof(float);
}

static void remember(km_dqn *agent, const transition *taken) {
    if (agent->memory->len < MEMORY)
        g_ptr_array_add(agent->memory, g_malloc(transition_bytes(agent)));
    memcpy(agent->memory->pdata[agent->seen++ % MEMORY], taken, transition_bytes(agent));
}

static double play(km_dqn *agent, const km_episode *episode, conduct how) {
    size_t width = agent->shape.width;
    g_autofree transition *last = g_malloc0(transition_bytes(agent));
    float *before = last->observations, *after = before + width;
    memcpy(after, episode->observation, width * sizeof *after);
    double total = 0;
    bool idle[KM_MOST_ACTIONS] = {0};
    for (; last->depth < how.steps && !last->ends; last->depth++) {
        memcpy(before, after, width * sizeof *before);
        size_t action = choose(agent, how, (state){before, last->history, last->depth}, idle);
        if (action == stop)
            break;
        last->history[last->depth] = (uint16_t)action;
        double reward = episode->step(episode->data, action, after);
        last->ends = isnan(reward) || last->depth + 1 == agent->shape.steps;
        total += last->reward = isnan(reward) ? failure_reward : (float)reward;
        idle[action] = true;
        if (reward != 0 || memcmp(before, after, width * sizeof *after) != 0)
            memset(idle, 0, sizeof idle);
        if (how.remembers)
            remember(agent, last);
    }
    return total;
}

double km_dqn_exploit(km_dqn *agent, const km_episode *episode) {
    return play(agent, episode, (conduct){.steps = agent->shape.steps});
}

double km_dqn_explore(km_dqn *agent, const km_episode *episode, double chance) {
    return play(agent, episode, (conduct){NULL, agent->shape.steps, chance, true});
}

double km_dqn_follow(km_dqn *agent, const km_episode *episode, const size_t *actions,
                     size_t count) {
    return play(agent, episode, (conduct){actions, MIN(count, agent->shape.steps), 0, true});
}

size_t km_dqn_remembered(const km_dqn *agent) {
    return agent->memory->len;
}

/* Double Q-learning: one network names the next action and the other rates it, since the highest of
 * noisy values is too high. */
static void find_targets(km_dqn *agent, const transition *const *batch, float *targets) {
    km_dqn_shape shape = agent->shape;
    state next[BATCH];
    for (size_t i = 0; i < BATCH; i++)
        next[i] =
            (state){batch[i]->observations + shape.width, batch[i]->history, batch[i]->depth + 1};
    km_matrix naming = km_values(rate(&agent->online, shape, next, BATCH, false));
    km_matrix rating = km_values(rate(&agent->target, shape, next, BATCH, false));
    for (size_t i = 0; i < BATCH; i++) {
        size_t action = best_action(km_matrix_row(naming, i), shape.action_count);
        float ahead = batch[i]->ends ? 0 : fmaxf(km_matrix_row(rating, i)[action], 0);
        targets[i] = batch[i]->reward + discount * ahead;
    }
}

static void learn_batch(km_dqn *agent, float rate_now) {
    const transition *batch[BATCH];
    state states[BATCH];
    float targets[BATCH];
    for (size_t i = 0; i < BATCH; i++) {
        batch[i] =
            agent->memory->pdata[km_draw_below(agent->online.network->random, agent->memory->len)];
        states[i] = (state){batch[i]->observations, batch[i]->history, batch[i]->depth};
    }
    find_targets(agent, batch, targets);
    km_tensor *values = rate(&agent->online, agent->shape, states, BATCH, true);
    for (size_t i = 0; i < BATCH; i++) {
        size_t at = i * agent->shape.action_count + batch[i]->history[batch[i]->depth];
        /* The slope of Huber's loss. */
        values->gradients[at] = CLAMP(values->values[at] - targets[i], -1.F, 1.F) / BATCH;
    }
    km_backward(agent->online.network);
    km_adam_step(agent->adam, &(km_adam_settings){.rate = rate_now, .l2 = 1e-5F});
}

void km_dqn_learn(km_dqn *agent, size_t batches, double pace) {
    for (size_t i = 0; i < batches && agent->memory->len; i++) {
        learn_batch(agent, learning_rate * (float)pace);
        if (++agent->updates % TARGET_PERIOD == 0)
            refresh_target(agent);
    }
}

GVariant *km_dqn_save(const km_dqn *agent) {
    return km_network_save(agent->online.network);
}

bool km_dqn_load(km_dqn *agent, GVariant *saved, GError **error) {
    if (!km_network_load(agent->online.network, saved, error))
        return false;
    refresh_target(agent);
    return true;
}
