/* Sets up one program's search for a pass sequence. labeler/passes/search.h is what searches see.
 */
#ifndef KM_LABELER_PASSES_QUEST_H
#define KM_LABELER_PASSES_QUEST_H

#include "labeler/passes/program.h"
#include "labeler/passes/search.h"
#include "labeler/program/bench.h"

/* Everything is borrowed, and must outlive the quest. */
typedef struct {
    km_program *program;
    km_bench *bench;
    const km_case *input; /* NULL: nothing is run or stored, so no search can be for time */
    km_writer *writer;    /* receives a row for every sequence; may be NULL */
    size_t visits;        /* runs of each sequence that is timed; 0 means 1 */
    int threads;          /* for those runs; 0 means 1 */
    double patience;      /* a run is abandoned at this many times the baseline's; 0: a few */
    km_pass_objective objective;
    km_grain grain;
    uint32_t seed;
    const char *model;
    bool own_options;    /* the program's options are the user's, and not from a dataset */
    bool internalize;    /* every sequence but the baseline starts with that step */
    double budget_s;     /* 0: none */
    bool processor_time; /* the budget counts that, of this process and its children */
    double deadline;     /* on km_now's clock; 0: none */
    size_t most_tries;   /* 0: no limit */
    const km_progress *progress;
} km_pass_plan;

/* Compiles the program, and tries the baseline. */
km_pass_quest *km_pass_quest_new(const km_pass_plan *plan, GError **error);
void km_pass_quest_free(km_pass_quest *quest);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_pass_quest, km_pass_quest_free)

/* Runs a search, with the whole budget. */
bool km_pass_quest_run(km_pass_quest *quest, const km_pass_search *search, GError **error);

/* Stores the rows that are held back. It fails if the bench has, which also ends a search. */
bool km_pass_quest_settle(km_pass_quest *quest, GError **error);

/* A whole sequence as a contender for the bench, with its build and both of its sizes. If a pass
 * fails, that is its outcome, and it has had its row; if not, the outcome is KM_UNKNOWN. */
km_contender km_pass_quest_contender(km_pass_quest *quest, const char *sequence);

typedef struct {
    char *sequence;
    double cost;
} km_pass_leader;

typedef struct {
    size_t tries, failures;
    double seconds; /* that the search took, as the budget counts them */
    uint64_t start_instructions;
    GArray *leaders; /* km_pass_leader: the best of what was cheaper than the baseline, in order */
} km_pass_findings;

const km_pass_findings *km_pass_quest_findings(km_pass_quest *quest);

#endif
