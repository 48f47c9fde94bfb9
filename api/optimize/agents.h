/* Learned pass orders: training the CORL agent, and the searches that ask a trained model. */
#ifndef KM_API_OPTIMIZE_AGENTS_H
#define KM_API_OPTIMIZE_AGENTS_H

#include "eval/agents/corl.h"
#include "labeler/program/bench.h"

typedef struct {
    const char *dataset, *output;
    const char *const *programs; /* as km_kernels_named takes them */
    km_corl_course course;       /* but for its pupils and its deadline */
    double budget_s;             /* 0: none */
    size_t visits;
    km_bench_options bench;
} km_corl_request;

/* Every sequence that it tries becomes a row of the dataset. Returns the agent's description. */
json_t *km_corl_teach(const km_corl_request *request, GError **error);

/* Both take the model's file from the quest. */
extern const km_pass_search km_choice_search, km_corl_search;

#endif
