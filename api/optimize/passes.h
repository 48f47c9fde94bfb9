/* `optimize --passes`: searches for one program's pass sequence, and checks the winner. */
#ifndef KM_API_OPTIMIZE_PASSES_H
#define KM_API_OPTIMIZE_PASSES_H

#include "api/optimize/tuning.h"
#include "labeler/passes/search.h"

/* For the objectives that need no run, the budget is the search's alone. */
#define KM_DEFAULT_SIZE_SEARCH_S 10.0

/* Ends with NULL. */
extern const km_pass_search *const km_pass_searches[];

typedef struct {
    const km_tuning_request *tuning; /* a budget of 0 is none, if there is a limit on tries */
    km_pass_objective objective;
    const char *search, *grain; /* NULL: the objective's, and that search's */
    const char *model;
    const char *sequence; /* if set, it is the result, and there is no search */
    size_t most_tries;
    bool processor_time, internalize;
    bool unchecked;     /* the program is never run */
    const char *output; /* an object, bitcode or the program, by its ending; may be NULL */
} km_passes_request;

/* Returns the summary that docs/passes.md describes. */
json_t *km_optimize_passes(const km_passes_request *request, GError **error);

#endif
