#include "api/optimize/agents.h"
#include "cli/command.h"
#include "cli/grid.h"
#include "eval/agents/dqn.h"

#include <stdio.h>

static char *output, *objective, *grain, *program_list;
static gint steps = 16, episodes = 1000, visits = 3, seed;
static gdouble budget_s;
static gboolean unconfined, as_json;

static const GOptionEntry options[] = {
    {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output, "The agent's file", "PATH"},
    {"objective", 0, 0, G_OPTION_ARG_STRING, &objective, "What it makes small (default: time)",
     "time|size|text"},
    {"grain", 0, 0, G_OPTION_ARG_STRING, &grain, "Its actions (default: the slices of O3)",
     "slices|passes|parameters"},
    {"steps", 0, 0, G_OPTION_ARG_INT, &steps, "The most in a sequence (default: 16)", "N"},
    {"episodes", 0, 0, G_OPTION_ARG_INT, &episodes,
     "How many to play, beside those that the dataset holds (default: 1000)", "N"},
    {"budget", 0, 0, G_OPTION_ARG_DOUBLE, &budget_s, "Begin no episode after this long", "SECONDS"},
    {"visits", 0, 0, G_OPTION_ARG_INT, &visits, "Runs for each time that it takes (default: 3)",
     "N"},
    {"programs", 0, 0, G_OPTION_ARG_STRING, &program_list,
     "Learn only from these programs, by name, id or suite", "LIST"},
    {"seed", 0, 0, G_OPTION_ARG_INT, &seed, "Seeds the weights and the episodes (default: 0)", "N"},
    {"unconfined", 0, 0, G_OPTION_ARG_NONE, &unconfined,
     "Run programs with your own rights, without a sandbox", NULL},
    {"json", 0, 0, G_OPTION_ARG_NONE, &as_json, "Print the agent's description as JSON", NULL},
    G_OPTION_ENTRY_NULL};

static bool run(char **operands, GError **error) {
    if (steps < 1 || steps > KM_MOST_EPISODE_STEPS)
        return km_fail_usage(error, "--steps takes a number from 1 to %d", KM_MOST_EPISODE_STEPS);
    if (visits < 1)
        return km_fail_usage(error, "--visits must be at least 1");
    km_provenance_set_seed(seed);
    g_auto(GStrv) programs = program_list ? g_strsplit(program_list, ",", -1) : NULL;
    km_corl_request request = {.dataset = operands[0],
                               .output = output,
                               .programs = (const char *const *)programs,
                               .course = {.objective = km_option_choice(options, &objective),
                                          .grain = km_option_choice(options, &grain),
                                          .steps = (size_t)steps,
                                          .episodes = (size_t)episodes,
                                          .seed = (uint32_t)seed,
                                          .progress = &km_terminal},
                               .budget_s = budget_s,
                               .visits = (size_t)visits,
                               .bench = {.unconfined = unconfined, .progress = &km_terminal}};
    g_autoptr(json_t) about = km_corl_teach(&request, error);
    if (about && as_json)
        km_print_json(json_incref(about));
    else if (about)
        km_print_safely("Saved in %s an agent that learned from %" G_GINT64_FORMAT
                        " steps; it played %" G_GINT64_FORMAT " new episodes.\n",
                        output, km_json_get_int(about, "remembered_steps"),
                        km_json_get_int(about, "episodes"));
    return about;
}

const km_command km_corl_command = {
    .name = "corl",
    .operands = "FILE -o PATH",
    .summary = "Train an agent that orders passes, on a dataset's whole programs",
    .details = "Every sequence that it tries is kept in FILE, and a later training starts from\n"
               "those. 'kernelmill optimize --passes --search corl --model PATH' uses the agent.\n",
    .options = options,
    .least_operands = 1,
    .most_operands = 1,
    .run = run};
