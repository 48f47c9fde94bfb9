/* What the searches of `optimize` share: the program with its cases, the budget, and the
 * confirmation of a winner on fresh runs and other inputs. */
#ifndef KM_API_OPTIMIZE_TUNING_H
#define KM_API_OPTIMIZE_TUNING_H

#include "harvest/program/program.h"

#define KM_DEFAULT_TUNING_S 120.0

/* The fewest runs with which an interval leaves out the slowest and the fastest. */
enum { KM_CONFIRMING_VISITS = 8 };

typedef struct {
    km_program_request program; /* its `other_options` make the builds that check the winner */
    km_input_request inputs;    /* the search runs the first, and the others check the winner */
    km_bench_options bench;
    char *
        *rivals; /* options for Clang, with which the unchanged source is timed beside the winner */
    double budget_s;
    int threads;         /* for builds with OpenMP; 0: one for each processor */
    const char *dataset; /* receives every variant; may be NULL */
} km_tuning_request;

typedef struct {
    const km_tuning_request *request;
    double began, deadline; /* on km_now's clock */
    int threads;
    km_program *program;
    /* From km_tuning_observe on. */
    km_bench *bench;
    km_writer *writer;      /* NULL without a dataset */
    const km_case *timed;   /* the search's */
    double run_s;           /* the unchanged program's time on it */
    bool silent;            /* it has no output, so only the checks can tell a wrong variant */
    GArray *checks;         /* of km_check */
    double search_deadline; /* leaves time for the confirmation */
} km_tuning;

typedef struct {
    const km_case *input;
    const char *options; /* beside the program's own; or NULL */
    bool silent;
} km_check;

/* Starts the budget's clock, and reads the program. The request must outlive it. */
km_tuning *km_tuning_open(const km_tuning_request *request, GError **error);
void km_tuning_free(km_tuning *tuning);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_tuning, km_tuning_free)

/* Builds the program and learns its behaviour on every input. It refuses one that fails, disagrees
 * with itself, has no output, or is too slow for the budget. It forks, and may then start threads.
 */
bool km_tuning_observe(km_tuning *tuning, GError **error);

/* A build at the number of threads that suits it. */
km_contender km_tuning_contender(const km_tuning *tuning, const km_build *build);

/* On the search's case, by the search's deadline, with rows for the dataset. */
km_heat km_tuning_heat(const km_tuning *tuning, km_contender *contenders, size_t count);

/* Gives the first of the finalists that behaves as the program does on every check, and that beats
 * it and the control on fresh runs; or NULL in `winner`. They come best first, each with its time
 * in the search. It saves the dataset, and returns the summary that docs/optimize.md describes. */
json_t *km_tuning_confirm(km_tuning *tuning, const km_contender *finalists, size_t count,
                          const km_build **winner, GError **error);

#endif
