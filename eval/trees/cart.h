/* A classification tree that splits by entropy, grown as scikit-learn grows one: on
 * single-precision values, at midpoints. Of equally good splits it takes the first, where
 * scikit-learn draws one. */
#ifndef KM_EVAL_TREES_CART_H
#define KM_EVAL_TREES_CART_H

#include "base/error.h"

typedef struct {
    const float *features; /* a row for each sample; no NaNs */
    const size_t *labels;
    size_t sample_count, feature_count, class_count;
    size_t most_depth, least_leaf_samples;
    /* Unless it is 0, each split looks at this many features drawn from `random`, and at further
     * ones only if none of those splits. */
    size_t drawn_features;
    GRand *random;
} km_cart_problem;

typedef struct km_cart km_cart;

km_cart *km_cart_grow(const km_cart_problem *problem);
void km_cart_free(km_cart *tree);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_cart, km_cart_free)

/* Rates each class by its samples in the leaf. Classes that the leaf lacks rate lower, in the order
 * of the nearest ancestor that has them. */
void km_cart_rate(const km_cart *tree, const float *features, double *scores);

#define KM_CART_TYPE "(a(duu)ad)"
GVariant *km_cart_save(const km_cart *tree);

/* NULL unless it is a sound tree for that many features and classes. */
km_cart *km_cart_load(GVariant *saved, size_t feature_count, size_t class_count);

#endif
