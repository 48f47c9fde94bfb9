/* A task is a view of one platform's measurements: for each case its inputs, its groups, and the
 * cost of every choice. Splits, models and metrics see nothing else of a dataset. */
#ifndef KM_EVAL_TASK_H
#define KM_EVAL_TASK_H

#include "eval/groups.h"
#include "formats/cost.h"

/* What is known of a case before it runs. */
typedef enum {
    KM_SIZE_TRANSFER,
    KM_SIZE_WORK_GROUP, /* only where it was fixed beforehand */
    KM_SIZE_PAYLOAD,
    KM_SIZE_WORK_ITEMS,
    KM_SIZE_COUNT
} km_size;

typedef struct {
    km_id case_id, build;
    double sizes[KM_SIZE_COUNT]; /* NaN where unknown */
    km_groups groups;
    size_t best; /* the cheapest choice that finished */
} km_sample;

typedef struct {
    km_cost cost; /* its value is NaN for an illegal choice; its high end infinite for a timeout */
    km_id choice; /* the row of `choices` that was measured */
} km_cell;

typedef struct {
    size_t sample_count, choice_count;
    km_sample *samples; /* in the order of the dataset's cases */
    km_cell *cells;     /* a row of choices for each sample */
    char **choice_names;
    const char *device; /* the one that all choices are on, or NULL */
    size_t left_out;    /* measured cases that offer no decision */
    bool published;     /* whether DevMap's protocol applies */
} km_task;

void km_task_free(km_task *task);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_task, km_task_free)

static inline const km_cell *km_task_row(const km_task *task, size_t sample) {
    return task->cells + sample * task->choice_count;
}

static inline bool km_cell_is_legal(const km_cell *cell) {
    return !isnan(cell->cost.value);
}

/* Whether a choice is the best one or cannot be told from it. */
bool km_task_is_right(const km_task *task, size_t sample, size_t choice);

/* Whether several choices are right. */
bool km_task_is_tied(const km_task *task, size_t sample);

/* The legal choice with the highest score; the first of equals. */
size_t km_task_pick(const km_task *task, size_t sample, const double *scores);

/* Each sample's best choice. */
size_t *km_task_labels(const km_task *task);

#endif
