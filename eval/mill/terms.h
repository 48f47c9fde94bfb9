/* A choice's cost as a sum of amounts of work, each at a price that is fitted and never negative.
 * So the cost rises with the work, also beyond the sizes that were measured. */
#ifndef KM_EVAL_MILL_TERMS_H
#define KM_EVAL_MILL_TERMS_H

#include "eval/mill/estimate.h"

/* Terms of one kind start at prices in a usual proportion, and are held near it. */
typedef enum {
    KM_COST_LAUNCH,
    KM_COST_COPIES,
    KM_COST_ARITHMETIC,
    KM_COST_MEMORY,
    KM_COST_WAITING,
    KM_COST_KIND_COUNT
} km_cost_kind;

enum { KM_TERM_COUNT = KM_OPERATION_COUNT + 27 };

typedef struct {
    float at[KM_TERM_COUNT];
} km_terms;

km_terms km_terms_of(const km_workload *work);

/* The cost under one choice's prices. `parts`, unless NULL, receives it by kind. */
double km_terms_cost(const km_terms *terms, const double *prices, double *parts);

/* One choice's measurement of one sample. */
typedef struct {
    const km_terms *terms;
    double log_cost, weight;
    bool at_least; /* it timed out */
} km_priced;

/* Finds the KM_TERM_COUNT prices by robust least squares on the logarithms. `count` may be 0. */
void km_terms_fit(const km_priced *samples, size_t count, double *prices);

#endif
