/* The two searches that others are compared with. */
#include "base/draw.h"
#include "labeler/passes/search.h"

#include <math.h>

/* An episode ends after as many steps without a gain as there are actions. Counting instructions
 * costs nothing; other costs are taken only at the end of an episode of CORL's length. */
static void play_episode(km_pass_quest *quest) {
    enum { EPISODE_STEPS = 16 };
    const km_pass_terms *terms = km_pass_quest_terms(quest);
    bool stepwise = terms->objective == KM_PASS_SIZE;
    size_t patience = stepwise ? MAX(terms->action_count, EPISODE_STEPS) : EPISODE_STEPS;
    g_autoptr(km_pass_env) env = km_pass_quest_start(quest);
    double best = INFINITY;
    for (size_t idle = 0; idle < patience; idle++) {
        const char *action = terms->actions[km_draw_below(terms->random, terms->action_count)];
        if (km_pass_quest_over(quest) || !km_pass_quest_step(quest, env, action))
            return;
        double cost = stepwise || idle + 1 == patience ? km_pass_quest_cost(quest, env) : INFINITY;
        if (stepwise && cost < best) {
            best = cost;
            idle = 0;
        }
    }
}

static bool search_randomly(km_pass_quest *quest, G_GNUC_UNUSED GError **error) {
    while (!km_pass_quest_over(quest))
        play_episode(quest);
    return true;
}

/* The environment after the action that lowers `cost` most, or NULL if none does. */
static km_pass_env *best_successor(km_pass_quest *quest, km_pass_env *env, double *cost) {
    const km_pass_terms *terms = km_pass_quest_terms(quest);
    km_pass_env *best = NULL;
    for (size_t i = 0; i < terms->action_count && !km_pass_quest_over(quest); i++) {
        g_autoptr(km_pass_env) next = km_pass_env_fork(env);
        double after = km_pass_quest_step(quest, next, terms->actions[i])
                           ? km_pass_quest_cost(quest, next)
                           : INFINITY;
        if (after < *cost) {
            *cost = after;
            km_pass_env_free(best);
            best = g_steal_pointer(&next);
        }
    }
    return best;
}

static bool search_greedily(km_pass_quest *quest, G_GNUC_UNUSED GError **error) {
    km_pass_env *env = km_pass_quest_start(quest);
    for (double cost = km_pass_quest_cost(quest, env); env;) {
        g_autoptr(km_pass_env) before = env;
        env = best_successor(quest, before, &cost);
    }
    return true;
}

const km_pass_search km_random_search = {"random", "Episodes of random actions", KM_GRAIN_PASSES,
                                         search_randomly};
const km_pass_search km_greedy_search = {"greedy", "The best action at each step, until none gains",
                                         KM_GRAIN_PASSES, search_greedily};
