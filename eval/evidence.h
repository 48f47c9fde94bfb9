/* A dataset's measurements, each reduced to its cost under one question, from which every
 * platform's task is made. */
#ifndef KM_EVAL_EVIDENCE_H
#define KM_EVAL_EVIDENCE_H

#include "eval/question.h"
#include "eval/task.h"
#include "formats/dataset.h"

typedef enum {
    KM_SEEN_COST,
    KM_SEEN_LATE,    /* past the deadline; its cost is its time as a multiple of the deadline */
    KM_SEEN_FAILURE, /* an illegal choice */
    KM_SEEN_NOTHING  /* it ran, but the objective was not measured */
} km_seen;

typedef struct {
    uint32_t case_index, choice_index; /* rows of the evidence's batch */
    uint32_t run_order;                /* later runs have higher numbers */
    km_seen seen;
    km_cost cost;
} km_observation;

typedef struct {
    const km_machine *machine;
    char *name;           /* the machine's, with the start of its id if another has the same */
    GArray *observations; /* km_observation, by case and choice: the latest of each pair */
    km_id state;          /* changes with the platform's measurements and its kernels' groups */
    GArray *examples;     /* km_sample, for a task that labels nodes; else NULL */
    size_t repeated;      /* see km_task */
} km_platform;

typedef struct {
    km_question question;
    km_batch
        *rows; /* machines, devices, choices, builds, cases, inputs, origins, traits and runs */
    km_grouping *grouping;
    size_t platform_count;
    km_platform *platforms; /* one for each machine */
    size_t without_graph;   /* see km_task */
} km_evidence;

/* For a task that labels nodes it has no platforms yet: see examples.h. */
km_evidence *km_evidence_load(km_dataset *dataset, const km_question *question, GError **error);
void km_evidence_free(km_evidence *evidence);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_evidence, km_evidence_free)

/* For a task whose answers are annotations. It makes one platform, `analysis`, with a choice for
 * each class; a right answer costs 1 and a wrong one 2. */
bool km_read_annotations(km_dataset *dataset, km_evidence *evidence, GError **error);

/* A row of `choices` with its device, which is NULL if the dataset lacks it. */
km_option km_evidence_option(const km_evidence *evidence, size_t choice_index);

/* What is known of a case before it runs. The last two may be KM_MISSING. */
km_sample km_sample_of(const km_evidence *evidence, const km_case *input, int64_t transfer_bytes,
                       int64_t work_group);

/* Fails if the platform offers no decision. The task must not outlive the evidence. */
km_task *km_task_new(const km_evidence *evidence, const km_platform *platform, GError **error);

#endif
