/* Which sequence of LLVM passes to build a whole program with. */
#include "formats/program/passes.h"
#include "eval/question.h"
#include "formats/program/program.h"
#include "labeler/passes/objective.h"

#include <string.h>

static const char prefix[] = KM_PASSES_RECIPE " ";

/* Any objective but a size is one of running, like time. */
static const km_pass_goal *goal_of(const km_question *question) {
    km_pass_objective objective;
    bool known = km_pass_objective_parse(question->objective->name, &objective, NULL);
    return &km_pass_goals[known ? objective : KM_PASS_TIME];
}

static const char *baseline(const km_question *question) {
    return goal_of(question)->baseline;
}

static bool replays(const km_question *question) {
    return strcmp(goal_of(question)->name, question->objective->name) == 0;
}

static bool offers(const km_option *option) {
    return !*option->variant || g_str_has_prefix(option->variant, prefix);
}

/* A size is taken of IR that Clang emits at another level, which a recipe then names. Where the
 * program's own options name one, the recipe does not. */
static bool suits(const km_option *option, const km_question *question) {
    const char *options = strstr(option->variant, " -- "), *level = goal_of(question)->level;
    return options ? g_strcmp0(options + strlen(" -- "), level) == 0
                   : !level || g_regex_match_simple("(^|\\s)-O", option->options, G_REGEX_RAW, 0);
}

/* The program's own build is that of O3. */
static char *label(const km_option *option) {
    return *option->variant ? km_recipe_name(option->variant + strlen(prefix))
                            : g_strdup(km_pass_goals[KM_PASS_TIME].baseline);
}

static int compare(const km_option *a, const km_option *b) {
    g_autofree char *first = label(a), *second = label(b);
    return strcmp(first, second);
}

const km_axis km_passes_axis = {.name = "passes",
                                .one_device = true,
                                .compare = compare,
                                .label = label,
                                .offers = offers,
                                .whole_programs = true,
                                .suits = suits,
                                .baseline = baseline,
                                .only_common = true,
                                .replays = replays};
