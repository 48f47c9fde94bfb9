/* Pass sequences as variants of a dataset's whole programs. */
#ifndef KM_API_OPTIMIZE_SEQUENCES_H
#define KM_API_OPTIMIZE_SEQUENCES_H

#include "base/json.h"
#include "formats/dataset.h"
#include "labeler/passes/objective.h"
#include "labeler/program/bench.h"

/* A file with a sequence on each line and comments after `#`; with NULL, the objective's built-in
 * one. The sequences come with one space between their steps, and each once. */
GStrv km_sequences_read(const char *path, km_pass_objective objective, GError **error);

typedef struct {
    const char *dataset;
    const char *const *programs; /* as km_kernels_named takes them */
    km_pass_objective objective;
    char **sequences;  /* for every program; may be NULL */
    const char *agent; /* a file, whose own sequence each program gets too; may be NULL */
    bool compile;      /* stores the machine code of variants that are to be timed */
    km_bench_options bench;
} km_sequences_request;

/* Adds the variants and the objective's baseline. A size is measured at once, and time is left to
 * `label`. Returns what docs/agents.md describes. */
json_t *km_sequences_add(const km_sequences_request *request, GError **error);

/* One program under some sequences. */
typedef struct {
    km_program *program;
    const km_case *input;
    km_pass_objective objective;
    char **sequences;
    size_t visits;
    km_writer *writer; /* may be NULL */
} km_sequence_heat;

/* Builds, runs and checks each sequence afresh, and returns a contender for each. */
km_contender *km_sequences_race(km_bench *bench, const km_sequence_heat *heat, GError **error);

/* NaN unless it ran as it should. */
km_cost km_contender_cost(const km_contender *contender, km_pass_objective objective);

/* km_programs_load, for which no program is an error. */
GPtrArray *km_programs_require(km_dataset *dataset, const char *const *names, GError **error);

/* Its name where it was found, or else its main file's. */
const char *km_program_name(const km_program *program);

#endif
