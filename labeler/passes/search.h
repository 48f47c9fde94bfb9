/* What a search over pass sequences is given. api/optimize/passes.c lists the searches. */
#ifndef KM_LABELER_PASSES_SEARCH_H
#define KM_LABELER_PASSES_SEARCH_H

#include "formats/program/program.h"
#include "labeler/passes/environment.h"
#include "labeler/passes/objective.h"

/* One program's search: its budget, its cache of costs, its rows and its best sequence so far. */
typedef struct km_pass_quest km_pass_quest;

typedef struct {
    km_pass_objective objective;
    const char *const *actions; /* of the grain that was asked for */
    size_t action_count;
    GRand *random;
    const char *model;    /* the path that --model gave, or NULL */
    double baseline_cost; /* it has been tried already */
    const km_program *program;
} km_pass_terms;

const km_pass_terms *km_pass_quest_terms(const km_pass_quest *quest);

/* A new environment at the unoptimised IR, which is internalized if the user asked for that. */
km_pass_env *km_pass_quest_start(km_pass_quest *quest);

/* Like km_pass_env_step, but a failure becomes a row. */
bool km_pass_quest_step(km_pass_quest *quest, km_pass_env *env, const char *steps);

/* The cost of the environment's sequence, which becomes a row and a candidate for the result.
 * INFINITY if it does not build, or behaves otherwise. The same code is measured only once. */
double km_pass_quest_cost(km_pass_quest *quest, km_pass_env *env);

/* Both of those for a whole sequence, from that start. */
double km_pass_quest_try(km_pass_quest *quest, const char *sequence);

/* Whether the budget is spent. A search asks before each try. */
bool km_pass_quest_over(const km_pass_quest *quest);

typedef struct {
    const char *name, *summary;
    km_grain grain; /* unless the user names another */
    /* The result is the cheapest sequence whose cost it asked for, or else the baseline. */
    bool (*run)(km_pass_quest *quest, GError **error);
} km_pass_search;

extern const km_pass_search km_random_search, km_greedy_search, km_climb_search, km_tune_search;

#endif
