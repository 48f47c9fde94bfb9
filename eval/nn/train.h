/* Adam, and the one training loop. */
#ifndef KM_EVAL_NN_TRAIN_H
#define KM_EVAL_NN_TRAIN_H

#include "eval/nn/network.h"

/* The decay rates are 0.9 and 0.999, and epsilon is 1e-8. */
typedef struct {
    float rate;
    float clip; /* the greatest norm of each parameter's gradient; 0: any */
    float l2;   /* adds this times half the squared parameters to the loss */
} km_adam_settings;

typedef struct km_adam km_adam;

/* For the parameters that the network has by now. */
km_adam *km_adam_new(km_network *network);
void km_adam_free(km_adam *adam);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_adam, km_adam_free)

/* Updates the parameters, and clears their gradients. */
void km_adam_step(km_adam *adam, const km_adam_settings *settings);

typedef enum { KM_KEEP_LAST, KM_KEEP_LEAST_LOSS, KM_KEEP_BEST_VALIDATION } km_kept_epoch;

typedef struct {
    size_t epochs;
    size_t batch;       /* items, or their load; one item is never too much */
    size_t most_steps;  /* ends training sooner, even within an epoch; 0: no limit */
    size_t epoch_steps; /* ends each epoch sooner; 0: no limit */
    /* Training also ends after three epochs running whose loss is not this much under the least so
     * far; 0: never. */
    float least_gain;
    km_adam_settings adam;
    bool anneals;       /* the rate falls evenly to nothing over the second half */
    km_kept_epoch keep; /* which epoch's parameters */
} km_schedule;

typedef struct {
    size_t item_count;
    const size_t *loads; /* of each item, such as its nodes; NULL counts each as 1 */
    void *data;
    /* Runs the network on some items, in a pass that has been begun, and returns their loss. */
    double (*loss)(void *data, const size_t *items, size_t count);
    /* For KM_KEEP_BEST_VALIDATION: the error on other data. It begins its own passes. The first
     * epoch with the least is kept. */
    double (*validate)(void *data);
    /* For a curriculum: how many of the first items the next epoch takes, given the share of the
     * training that is done. At least one, and never fewer than before. NULL: all of them. */
    size_t (*admit)(void *data, double done);
} km_course;

/* Shuffles the items anew for each epoch. A rest of under a quarter of a batch joins the batch
 * before it. Fails if the loss stops being a number. */
bool km_train(km_network *network, const km_schedule *schedule, const km_course *course,
              GError **error);

#endif
