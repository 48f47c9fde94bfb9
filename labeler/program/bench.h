/* Builds whole programs and times them, for searches that choose what to run next as they go. It is
 * `label`'s machinery: confined workers, the turn lock, the quiet check, visits and intervals.
 *
 * A bench starts threads when it is first given several builds to make. They are idle between
 * calls. A km_pool child may make a bench of its own, but must not use its parent's. */
#ifndef KM_LABELER_PROGRAM_BENCH_H
#define KM_LABELER_PROGRAM_BENCH_H

#include "base/progress.h"
#include "formats/cost.h"
#include "formats/writer.h"
#include "labeler/program/input.h"

typedef struct km_bench km_bench;

typedef struct {
    double timeout_s, compile_timeout_s; /* 0: label's defaults */
    bool unconfined;
    bool any_status; /* a program may end with a status other than 0 */
    const km_progress *progress;
} km_bench_options;

km_bench *km_bench_new(const km_bench_options *options, GError **error);
void km_bench_free(km_bench *bench);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_bench, km_bench_free)

/* Takes a dataset's measurements on this machine as known, so that they are not made again. */
bool km_bench_recall(km_bench *bench, const char *dataset, GError **error);

typedef struct {
    km_outcome outcome;
    const char *reason;   /* lives as long as the bench */
    const km_case *input; /* in the program's rows, if the outcome is KM_OK */
    bool silent;          /* it printed and wrote nothing, so only its status is checked */
    double seconds;
} km_observed;

/* Runs a build without a recipe a few times, and makes a case whose reference is its behaviour. A
 * program that fails or whose runs disagree gets an outcome; false is for the bench's own trouble.
 * `input` may be NULL for none. A silent case is made, and the caller must refuse it or check the
 * program otherwise. */
bool km_bench_observe(km_bench *bench, km_program *program, const km_build *build,
                      const km_program_input *input, km_observed *observed, GError **error);

typedef struct {
    const km_build *build; /* the case's own, or a variant of it */
    int threads;           /* OMP_NUM_THREADS; 0 means 1 */
    /* The results. KM_UNKNOWN: the deadline came first. After KM_TIMEOUT, `time.low` is a bound. */
    km_outcome outcome;
    const char *reason; /* lives as long as the bench */
    km_cost time;
    size_t visits;
    km_id code; /* equal for identical machine code; none if it did not build */
    int64_t instructions, text_bytes; /* the caller's, for its row; 0: not known */
} km_contender;

typedef struct {
    const km_program *program;
    const km_case *input;
    km_contender *contenders;
    size_t count;
    size_t visits;     /* runs of each, in turns; 0: as `label` decides */
    double limit_s;    /* a longer run is abandoned as KM_TIMEOUT; 0: the bench's timeout */
    double deadline;   /* on km_now's clock; 0: none */
    bool afresh;       /* run even what the bench has measured before */
    km_writer *writer; /* receives the builds, choices and measurements; may be NULL */
    double stretch;    /* a result: 1, or by how much a busy machine may have stretched the times */
} km_heat;

/* Builds the contenders side by side, and then runs them one at a time. Every run's behaviour is
 * compared with the case's. Identical machine code is run once, but for KM_CONTROL_RECIPE. Code
 * that crashes or goes wrong on any run stays failed, and the rows that it had are overruled. */
bool km_bench_race(km_bench *bench, km_heat *heat, GError **error);

/* Gives each contender a row with the outcome, reason and sizes that the caller has set, and
 * neither builds nor runs it. */
bool km_bench_note(km_bench *bench, const km_heat *heat, GError **error);

/* The executable that it has made of a build, or NULL. It stays the bench's. */
GBytes *km_bench_executable(const km_bench *bench, const km_build *build);

/* Only builds the contenders, which gives each its `code` or a failure. */
bool km_bench_build(km_bench *bench, km_heat *heat, GError **error);

#endif
