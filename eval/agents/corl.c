#include "eval/agents/corl.h"

#include "base/arrays.h"
#include "base/system.h"
#include "eval/advice/advisor.h"
#include "eval/agents/dqn.h"
#include "eval/nn/transe.h"

#include <math.h>
#include <string.h>

enum { VERSION = 1, DIMENSIONS = 48, WIDTH = DIMENSIONS + 2 };
static const char method[] = "corl", representation[] = "ir2vec-symbolic";

/* A measurement costs far more than a batch, so each step is learned from many times. */
enum { BATCHES_PER_STEP = 1, LAST_BATCHES = 3000 };
static const double least_chance = 0.1;

struct km_corl {
    json_t *about;
    GStrv actions;
    size_t steps;
    km_embedding *vocabulary;
    km_dqn *network;
    GHashTable *costs; /* in training: from the id of a program and its IR */
};

/* An episode. Without a quest it has no rewards. */
typedef struct {
    const km_corl *agent;
    km_pass_quest *quest;
    km_pass_env *env;
    double cost, first_size;
    float observation[WIDTH];
} walk;

void km_corl_free(km_corl *agent) {
    json_decref(agent->about);
    g_strfreev(agent->actions);
    g_clear_pointer(&agent->vocabulary, km_embedding_free);
    g_clear_pointer(&agent->network, km_dqn_free);
    g_clear_pointer(&agent->costs, g_hash_table_unref);
    g_free(agent);
}

json_t *km_corl_about(const km_corl *agent) {
    return agent->about;
}

static bool make_network(km_corl *agent, uint32_t seed, GError **error) {
    km_dqn_shape shape = {WIDTH, g_strv_length(agent->actions), agent->steps};
    return (agent->network = km_dqn_new(shape, seed, error));
}

static double size_of(const km_pass_env *env) {
    return fmax((double)km_pass_env_instructions(env), 1);
}

static void embed(const km_corl *agent, const km_representation *row, double size,
                  double first_size, float *observation) {
    g_autofree double *vector = km_embedding_apply(agent->vocabulary, row);
    for (size_t d = 0; d < DIMENSIONS; d++)
        observation[d] = (float)(vector[d] / size);
    observation[DIMENSIONS] = (float)log(size);
    observation[DIMENSIONS + 1] = (float)log(size / first_size);
}

static bool observe(const walk *on, float *observation, GError **error) {
    g_autoptr(km_batch) rows = km_batch_new();
    const km_representation *row =
        km_pass_env_observe(on->env, representation, (km_id){0}, rows, error);
    if (row)
        embed(on->agent, row, size_of(on->env), on->first_size, observation);
    return row;
}

/* Many sequences lead to the same IR, which is built and measured once. */
static double cost_of(const walk *on) {
    g_autoptr(GBytes) bitcode = km_pass_env_bitcode(on->env, NULL);
    if (!bitcode)
        return km_pass_quest_cost(on->quest, on->env);
    km_id code = km_id_of_bytes(g_bytes_get_data(bitcode, NULL), g_bytes_get_size(bitcode));
    km_id program = km_pass_quest_terms(on->quest)->program->build->id;
    km_id key = km_id_of(km_hex(program).text, km_hex(code).text, NULL);
    if (!g_hash_table_contains(on->agent->costs, &key))
        g_hash_table_insert(
            on->agent->costs, g_memdup2(&key, sizeof key),
            g_memdup2(&(double){km_pass_quest_cost(on->quest, on->env)}, sizeof(double)));
    return *(double *)g_hash_table_lookup(on->agent->costs, &key);
}

static double step(void *data, size_t action, float *observation) {
    walk *on = data;
    const char *text = on->agent->actions[action];
    bool stepped = on->quest ? km_pass_quest_step(on->quest, on->env, text)
                             : km_pass_env_step(on->env, text, NULL);
    if (!stepped || !observe(on, observation, NULL))
        return NAN;
    double before = on->cost;
    on->cost = on->quest ? cost_of(on) : before;
    return isfinite(on->cost) && on->cost > 0 ? log(before / on->cost) : NAN;
}

bool km_corl_act(km_corl *agent, km_pass_env *env, GError **error) {
    walk on = {agent, NULL, env, 1, size_of(env), {0}};
    if (!observe(&on, on.observation, error))
        return false;
    km_dqn_exploit(agent->network, &(km_episode){on.observation, &on, step});
    return true;
}

/* Takes the actions if there are any, and otherwise explores. A program that fails unoptimised has
 * no rewards to give. */
static void play(km_corl *agent, const km_corl_pupil *pupil, const GArray *actions, double chance) {
    g_autoptr(km_pass_env) env = km_pass_quest_start(pupil->quest);
    walk on = {agent, pupil->quest, env, NAN, size_of(env), {0}};
    on.cost = cost_of(&on);
    km_episode episode = {on.observation, &on, step};
    if (!isfinite(on.cost) || !observe(&on, on.observation, NULL))
        return;
    if (actions)
        km_dqn_follow(agent->network, &episode, (const void *)actions->data, actions->len);
    else
        km_dqn_explore(agent->network, &episode, chance);
}

/* NULL unless every step is one of its actions. */
static GArray *actions_of(const km_corl *agent, const char *sequence) {
    g_auto(GStrv) steps = km_passes_split(sequence, NULL);
    g_autoptr(GArray) actions = g_array_new(false, false, sizeof(size_t));
    for (char **text = steps; text && *text; text++) {
        size_t action = 0;
        while (agent->actions[action] && strcmp(agent->actions[action], *text) != 0)
            action++;
        if (!agent->actions[action])
            return NULL;
        g_array_append_val(actions, action);
    }
    return actions->len ? g_steal_pointer(&actions) : NULL;
}

static bool is_continued(char **sequences, const char *sequence) {
    size_t length = strlen(sequence);
    for (; *sequences; sequences++)
        if (g_str_has_prefix(*sequences, sequence) && (*sequences)[length] == ' ')
            return true;
    return false;
}

/* Memory starts with O3 itself, where its slices are the actions, and with earlier episodes. */
static void recall(km_corl *agent, const km_corl_pupil *pupil) {
    g_autofree char *slices = g_strjoinv(" ", (char **)km_grain_actions(KM_GRAIN_SLICES));
    g_autoptr(GArray) whole = actions_of(agent, slices);
    if (whole)
        play(agent, pupil, whole, 0);
    for (char **each = pupil->measured; each && *each; each++) {
        g_autoptr(GArray) actions =
            is_continued(pupil->measured, *each) ? NULL : actions_of(agent, *each);
        if (actions)
            play(agent, pupil, actions, 0);
    }
}

/* Each program is seen unoptimised and after the baseline, which between them span most states. */
static bool learn_to_see(km_corl *agent, const km_corl_course *course, GError **error) {
    size_t count = 2 * course->pupil_count;
    g_autoptr(km_batch) batch = km_batch_new();
    g_autofree const km_representation **rows = g_new(const km_representation *, count);
    g_autofree double *sizes = g_new(double, count);
    for (size_t i = 0; i < count; i++) {
        g_autoptr(km_pass_env) env = km_pass_quest_start(course->pupils[i / 2].quest);
        if (i % 2 && !km_pass_env_step(env, km_pass_goals[course->objective].baseline, error))
            return false;
        sizes[i] = size_of(env);
        rows[i] =
            km_pass_env_observe(env, representation, km_id_of_bytes(&i, sizeof i), batch, error);
        if (!rows[i])
            return false;
    }
    km_transe_settings settings = km_transe_published;
    settings.dimensions = DIMENSIONS;
    settings.seed = course->seed;
    agent->vocabulary = km_transe_fit(rows, count, settings);
    g_autofree float *observations = g_new(float, (count * WIDTH));
    for (size_t i = 0; i < count; i++)
        embed(agent, rows[i], sizes[i], sizes[i - i % 2], observations + i * WIDTH);
    km_dqn_calibrate(agent->network, observations, count);
    return true;
}

/* Returns how many episodes it played. The chance of a random step falls over the first half. */
static size_t explore(km_corl *agent, const km_corl_course *course) {
    double began = km_now(), share = 0;
    size_t episode = 0, learned = 0;
    for (; episode < course->episodes && km_now() < course->deadline; episode++) {
        size_t remembered = km_dqn_remembered(agent->network);
        km_dqn_learn(agent->network, BATCHES_PER_STEP * MAX(remembered - learned, agent->steps), 1);
        learned = remembered;
        share = fmax((double)episode / (double)course->episodes,
                     (km_now() - began) / (course->deadline - began));
        play(agent, &course->pupils[episode % course->pupil_count], NULL,
             fmax(1 - 2 * share, least_chance));
        km_progress_step(course->progress, "training", (size_t)(1000 * share), 1000);
    }
    km_progress_step(course->progress, "training", 1000, 1000);
    return episode;
}

static json_t *describe(const km_corl *agent, const km_corl_course *course, size_t episodes) {
    json_t *actions = json_array();
    for (char **action = agent->actions; *action; action++)
        json_array_append_new(actions, json_string(*action));
    return json_pack("{ss si ss ss so sI sI sI sI sI}", "method", method, "method_version", VERSION,
                     "kernelmill", KM_VERSION, "objective", km_pass_goals[course->objective].name,
                     "actions", actions, "steps", (json_int_t)agent->steps, "programs",
                     (json_int_t)course->pupil_count, "episodes", (json_int_t)episodes,
                     "remembered_steps", (json_int_t)km_dqn_remembered(agent->network), "seed",
                     (json_int_t)course->seed);
}

km_corl *km_corl_train(const km_corl_course *course, GError **error) {
    g_autoptr(km_corl) agent = g_new(km_corl, 1);
    *agent = (km_corl){.actions = g_strdupv((char **)km_grain_actions(course->grain)),
                       .steps = course->steps,
                       .costs = g_hash_table_new_full(km_id_hash, km_id_equal, g_free, g_free)};
    if (!make_network(agent, course->seed, error) || !learn_to_see(agent, course, error))
        return NULL;
    for (size_t i = 0; i < course->pupil_count; i++) {
        recall(agent, &course->pupils[i]);
        km_progress_step(course->progress, "recalling", i + 1, course->pupil_count);
    }
    size_t episodes = explore(agent, course);
    if (!km_dqn_remembered(agent->network)) {
        km_fail(error, "no step could be measured, so there is nothing to learn from");
        return NULL;
    }
    km_dqn_learn(agent->network, LAST_BATCHES, 1);
    km_dqn_learn(agent->network, LAST_BATCHES / 3, 0.1);
    agent->about = describe(agent, course, episodes);
    return g_steal_pointer(&agent);
}

bool km_corl_write(const km_corl *agent, const char *path, GError **error) {
    g_autofree char *vocabulary = km_embedding_text(agent->vocabulary);
    return km_advisor_write(
        path, agent->about,
        g_variant_new_parsed("[<%^ay>, <%*>]", vocabulary, km_dqn_save(agent->network)), error);
}

static bool read_about(km_corl *agent, km_pass_objective objective, GError **error) {
    const json_t *actions = json_object_get(agent->about, "actions");
    int64_t steps = km_json_get_int(agent->about, "steps");
    if (strcmp(km_json_get_text(agent->about, "method"), method) != 0)
        return km_fail(error, "it is no agent; 'kernelmill corl' trains one");
    if (km_json_get_int(agent->about, "method_version") != VERSION)
        return km_fail(error, "it holds another version of the agent; train it again");
    const char *own = km_json_get_text(agent->about, "objective");
    if (strcmp(own, km_pass_goals[objective].name) != 0)
        return km_fail(error, "it was trained for --objective %s", own);
    size_t count = json_array_size(actions);
    if (!count || count > KM_MOST_ACTIONS || steps < 1 || steps > KM_MOST_EPISODE_STEPS)
        return km_unsound(error);
    agent->steps = (size_t)steps;
    agent->actions = g_new0(char *, count + 1);
    for (size_t i = 0; i < count; i++) {
        const char *text = json_string_value(json_array_get(actions, i));
        g_autoptr(km_step) known = text ? km_step_parse(text, NULL) : NULL;
        if (!known)
            return km_fail(error, "it takes a step that this kernelmill lacks; train it again");
        agent->actions[i] = g_strdup(text);
    }
    return true;
}

static bool read_parts(km_corl *agent, GVariant *parts, GError **error) {
    if (g_variant_n_children(parts) != 2)
        return km_unsound(error);
    g_autoptr(GVariant) vocabulary = NULL, weights = NULL;
    g_variant_get_child(parts, 0, "v", &vocabulary);
    g_variant_get_child(parts, 1, "v", &weights);
    if (!g_variant_is_of_type(vocabulary, G_VARIANT_TYPE_BYTESTRING))
        return km_unsound(error);
    agent->vocabulary =
        km_embedding_parse("the saved vocabulary", g_variant_get_bytestring(vocabulary), error);
    if (agent->vocabulary && km_embedding_dimensions(agent->vocabulary) != DIMENSIONS)
        return km_unsound(error);
    return agent->vocabulary && make_network(agent, 0, error) &&
           km_dqn_load(agent->network, weights, error);
}

km_corl *km_corl_read(const char *path, km_pass_objective objective, GError **error) {
    g_autoptr(km_corl) agent = g_new0(km_corl, 1);
    g_autoptr(GVariant) parts = km_model_file_read(path, &agent->about, error);
    if (!parts)
        return NULL;
    if (read_about(agent, objective, error) && read_parts(agent, parts, error))
        return g_steal_pointer(&agent);
    g_prefix_error(error, "cannot use the model %s: ", path);
    return NULL;
}
