/* A task is a view of one platform's measurements: for each case its inputs, its groups, and the
 * cost of every choice. Splits, models and metrics see nothing else of a dataset.
 *
 * An array of picks has a choice for each sample. In a task that labels nodes it has one for each
 * node of each sample, 1 for a positive node, and all costs are equal. */
#ifndef KM_EVAL_TASK_H
#define KM_EVAL_TASK_H

#include "eval/splits/groups.h"
#include "formats/cost.h"

/* What is known of a case before it runs. */
typedef enum {
    KM_SIZE_TRANSFER,
    KM_SIZE_WORK_GROUP, /* only where it was fixed beforehand */
    KM_SIZE_PAYLOAD,
    KM_SIZE_WORK_ITEMS,
    KM_SIZE_COUNT
} km_size;

/* As saved models and the files of outside ones name them. */
extern const char *const km_size_names[KM_SIZE_COUNT];

/* The representation that an example's graph is cut from. */
#define KM_EXAMPLE_GRAPH "dataflow-graph"

enum { KM_NODE_CHOICES = 2 };

/* A question about every node of one function's graph. */
typedef struct {
    const km_representation *graph;
    size_t node_count, root;
    size_t steps; /* the rounds of messages that its answer needs */
    bool positive[];
} km_example;

typedef struct {
    km_id case_id, kernel, build;
    const char *name;            /* the case's */
    double sizes[KM_SIZE_COUNT]; /* NaN where unknown */
    km_groups groups;
    size_t best;               /* the cheapest choice that finished */
    const km_example *example; /* in a task that labels nodes */
} km_sample;

typedef struct {
    km_cost cost; /* its value is NaN for an illegal choice; its high end infinite for a timeout */
    km_id choice; /* the row of `choices` that was measured */
} km_cell;

/* The published protocol that applies to a task. */
typedef enum { KM_UNPUBLISHED, KM_PUBLISHED_DEVMAP, KM_PUBLISHED_COARSENING } km_protocol;

/* What is fixed by taking a choice. Whatever varies within it, as the work-group size does when
 * each device runs at its best, is KM_MISSING or NULL. */
typedef struct {
    const km_device *device;
    int64_t local[3], work_group; /* a work-group's shape and work-items; 0 if the driver chooses */
    int64_t threads;
    const char *settings; /* as in the table `choices` */
    const char *variant;  /* the recipe of its builds; empty for the code as it is */
} km_task_choice;

typedef struct {
    size_t sample_count, choice_count;
    km_sample *samples; /* in the order of the dataset's cases */
    km_cell *cells;     /* a row of choices for each sample */
    char **choice_names;
    km_task_choice *choices; /* one for each */
    const char *device;      /* the one that all choices are on, or NULL */
    size_t left_out;         /* measured cases that offer no decision, or need too many steps */
    km_protocol published;
    const char *baseline; /* the name of the choice that users take today, or NULL */
    bool replayed;        /* see km_axis.replays */
    /* The rest is zero unless it labels nodes. */
    size_t most_steps;
    size_t *starts;       /* where each sample's picks begin, and where the last one's end */
    size_t kept;          /* examples within those steps, also in a subset of them */
    size_t repeated;      /* examples left out because another kernel has their function */
    size_t without_graph; /* builds that gave none */
} km_task;

/* Some of a task's samples, in the given order. */
km_task *km_task_subset(const km_task *whole, const size_t *samples, size_t count);

void km_task_free(km_task *task);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_task, km_task_free)

static inline bool km_task_labels_nodes(const km_task *task) {
    return task->most_steps > 0;
}

/* `sample` may be the count, which gives the length of an array of picks. */
static inline size_t km_task_first_pick(const km_task *task, size_t sample) {
    return task->starts ? task->starts[sample] : sample;
}

static inline size_t km_task_pick_count(const km_task *task) {
    return km_task_first_pick(task, task->sample_count);
}

/* How many picks a sample has. */
static inline size_t km_task_span(const km_task *task, size_t sample) {
    return km_task_first_pick(task, sample + 1) - km_task_first_pick(task, sample);
}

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

/* The best picks. */
size_t *km_task_labels(const km_task *task);

#endif
