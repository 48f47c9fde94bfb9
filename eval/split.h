/* Deals a task's samples to folds, and says which samples may train each fold's model. */
#ifndef KM_EVAL_SPLIT_H
#define KM_EVAL_SPLIT_H

#include "eval/task.h"

enum { KM_PUBLISHED_SEED = 204 };

/* What a training sample must not share with the test fold. */
typedef enum { KM_APART_FAMILY = 1, KM_APART_PROGRAM = 2, KM_APART_SUITE = 4 } km_apart;

typedef struct {
    const char *name, *summary;
    unsigned apart;
    /* Gives each sample a fold. The folds are numbered from 0, and none is empty. */
    bool (*deal)(const km_task *task, uint32_t seed, size_t *folds, GError **error);
} km_split_method;

/* The first is the default. Ends with NULL. */
extern const km_split_method *const km_split_methods[];

typedef struct {
    const km_split_method *method;
    size_t fold_count;
    size_t *folds;  /* the one that tests each sample */
    size_t dropped; /* samples kept out of training, summed over the folds */
} km_split;

/* Fails if some fold would have nothing to train on. */
km_split *km_split_new(const km_task *task, const km_split_method *method, uint32_t seed,
                       GError **error);
void km_split_free(km_split *split);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_split, km_split_free)

/* Arrays of size_t: the indices of samples, ascending. */
GArray *km_split_test(const km_split *split, const km_task *task, size_t fold);
GArray *km_split_training(const km_split *split, const km_task *task, size_t fold);

#endif
