/* Q-learning on a combination lock whose best actions are known. */
#include "eval/agents/dqn.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { KINDS = 2, DIGITS = 2, TRAP = 3, ACTIONS = 4, STEPS = 4 };

/* Each step costs something, and only the whole combination pays. The observation gives the kind of
 * lock and never the progress, which so has to be read from the history. */
static const size_t combinations[KINDS][DIGITS] = {{0, 1}, {2, 2}};
static const double prize = 1, effort = 0.2;

typedef struct {
    size_t kind, depth, right;
    float observation[1];
} lock;

static double turn(void *data, size_t action, float *observation) {
    lock *own = data;
    *observation = own->observation[0];
    own->right += own->right == own->depth && own->depth < DIGITS &&
                  action == combinations[own->kind][own->depth];
    own->depth++;
    return action == TRAP ? NAN : (own->depth == DIGITS && own->right == DIGITS) * prize - effort;
}

/* The observations are far from 0, and differ little. */
static km_episode begin(lock *own, size_t kind) {
    *own = (lock){.kind = kind, .observation = {1000 + (float)kind}};
    return (km_episode){own->observation, own, turn};
}

static km_dqn *new_agent(uint32_t seed) {
    km_dqn *agent = km_dqn_new((km_dqn_shape){1, ACTIONS, STEPS}, seed, NULL);
    km_dqn_calibrate(agent, (const float[]){1000, 1001}, KINDS);
    return agent;
}

static void assert_optimal(km_dqn *agent) {
    for (size_t kind = 0; kind < KINDS; kind++) {
        lock own;
        km_episode episode = begin(&own, kind);
        assert_true(fabs(km_dqn_exploit(agent, &episode) - (prize - DIGITS * effort)) < 1e-6);
        assert_int_equal(own.depth, DIGITS);
    }
}

static void finds_the_optimum_and_then_stops(void **unused) {
    (void)unused;
    enum { EPISODES = 800 };
    g_autoptr(km_dqn) agent = new_agent(1);
    for (size_t i = 0; i < EPISODES; i++) {
        lock own;
        km_episode episode = begin(&own, i % KINDS);
        double left = 1 - (double)i / EPISODES;
        km_dqn_explore(agent, &episode, fmin(1, 0.2 + left));
        km_dqn_learn(agent, i < EPISODES / 2 ? 0 : 3, fmin(1, 3 * left));
    }
    assert_optimal(agent);

    g_autoptr(GVariant) saved = g_variant_ref_sink(km_dqn_save(agent));
    g_autoptr(km_dqn) loaded = km_dqn_new((km_dqn_shape){1, ACTIONS, STEPS}, 2, NULL);
    g_autoptr(km_dqn) other = km_dqn_new((km_dqn_shape){1, ACTIONS + 1, STEPS}, 2, NULL);
    assert_true(km_dqn_load(loaded, saved, NULL));
    assert_optimal(loaded);
    assert_false(km_dqn_load(other, saved, NULL));
}

static void learns_from_given_episodes_alone(void **unused) {
    (void)unused;
    g_autoptr(km_dqn) agent = new_agent(3);
    size_t steps = 0;
    for (size_t code = 0; code < (size_t)KINDS << 8; code++) {
        const size_t actions[] = {code >> 1 & 3, code >> 3 & 3, code >> 5 & 3, code >> 7 & 3};
        lock own;
        km_episode episode = begin(&own, code % KINDS);
        km_dqn_follow(agent, &episode, actions, STEPS);
        steps += own.depth;
    }
    assert_int_equal(km_dqn_remembered(agent), steps);
    km_dqn_learn(agent, 600, 1);
    km_dqn_learn(agent, 200, 0.2);
    assert_optimal(agent);
}

static void an_untrained_agent_does_nothing(void **unused) {
    (void)unused;
    g_autoptr(km_dqn) agent = new_agent(4);
    lock own;
    km_episode episode = begin(&own, 0);
    km_dqn_learn(agent, 1, 1);
    assert_true(km_dqn_exploit(agent, &episode) == 0);
    assert_int_equal(own.depth + km_dqn_remembered(agent), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(finds_the_optimum_and_then_stops),
                                       cmocka_unit_test(learns_from_given_episodes_alone),
                                       cmocka_unit_test(an_untrained_agent_does_nothing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
