/* Deals a task's samples to folds, and says which samples may train each fold's model. */
#ifndef KM_EVAL_SPLITS_SPLIT_H
#define KM_EVAL_SPLITS_SPLIT_H

#include "eval/splits/scope.h"

enum { KM_PUBLISHED_SEED = 204, KM_FOLDS = 10 };

/* The fold of a sample that a protocol neither tests nor trains on. */
#define KM_NO_FOLD SIZE_MAX

/* What a training sample must not share with the test fold. */
typedef enum { KM_APART_FAMILY = 1, KM_APART_PROGRAM = 2, KM_APART_SUITE = 4 } km_apart;

typedef struct {
    const char *name, *summary;
    unsigned apart;
    /* Gives each sample a fold. The folds are numbered from 0, and none is empty. */
    bool (*deal)(const km_task *task, uint32_t seed, size_t *folds, GError **error);
    bool validates;    /* the fold after the tested one validates, and does not train */
    GHashTable *given; /* in place of `deal`: the fold (a size_t *) of each case id that has one */
} km_split_method;

/* The first is the default. Ends with NULL. */
extern const km_split_method *const km_split_methods[];

typedef struct {
    const km_split_method *method;
    size_t fold_count;
    size_t *folds;     /* the one that each sample was dealt to */
    size_t dropped;    /* samples kept out of training as relatives, summed over the folds */
    km_limits *limits; /* may be NULL */
    double training_samples, training_kernels; /* their means over the folds that test any */
} km_split;

/* These fail if some fold would have nothing to train on. A scope does not change the folds. */
km_split *km_split_new(const km_task *task, const km_split_method *method, uint32_t seed,
                       GError **error);
km_split *km_split_within(const km_task *task, const km_split_method *method, const km_scope *scope,
                          uint32_t seed, GError **error);
void km_split_free(km_split *split);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_split, km_split_free)

/* Arrays of size_t: the indices of samples, ascending. Within a scope, a fold may test none. */
GArray *km_split_test(const km_split *split, const km_task *task, size_t fold);
GArray *km_split_training(const km_split *split, const km_task *task, size_t fold);
GArray *km_split_validation(const km_split *split, const km_task *task, size_t fold);

/* The samples that some fold tests. */
GArray *km_split_tested(const km_split *split, const km_task *task);

/* Replaces each group by one of at most `parts` folds: the largest group first, each to the
 * lightest fold, with the seed ordering equals. Returns how many groups there were. */
size_t km_deal_groups(size_t *groups, size_t count, size_t parts, uint32_t seed);

/* NumPy's legacy shuffle, draw for draw, which the published folds were made with. */
void km_shuffle(size_t *items, size_t count, GRand *random);

/* Gives each kernel a fold of its own. */
bool km_deal_kernels(const km_task *task, uint32_t seed, size_t *folds, GError **error);

#endif
