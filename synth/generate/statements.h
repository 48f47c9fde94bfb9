/* Random statements: constants, branches, loops and calls of helper functions. */
#ifndef KM_SYNTH_GENERATE_STATEMENTS_H
#define KM_SYNTH_GENERATE_STATEMENTS_H

#include "synth/generate/expressions.h"

/* Writes about `work` operations on the variables in scope, and offers their results. */
void km_compute(km_draft *draft, double work);
/* The same, as one loop. Its number of turns depends on data if `uneven`. */
void km_iterate(km_draft *draft, double work, bool uneven);

/* Adds a function of one to three variables to the helpers. */
km_helper km_define_helper(km_draft *draft, double work);

/* A test that every device decides alike. */
const char *km_condition_of(km_draft *draft);
/* Offers a variable plus how far a counter has come, so that a loop's work cannot be hoisted. */
void km_offer_share(km_draft *draft, const char *counter, const char *turns);

/* Folds the terms of a loop into one value. */
typedef enum { KM_FOLD_SUM, KM_FOLD_SQUARES, KM_FOLD_LARGEST, KM_FOLD_SMALLEST } km_fold_kind;

typedef struct {
    km_fold_kind kind;
    km_value total;
    double turns;
    unsigned mark;
    bool may_be_empty; /* set by the caller */
} km_folding;

/* Before the loop, which makes about so many turns. */
km_folding km_fold_begin(km_draft *draft, double turns);
/* In the loop: makes a term of what has been offered since, with about `work` more operations. */
void km_fold_term(km_draft *draft, km_folding *fold, double work);
/* After the loop: offers the result. `count` is the number of turns, as an int. */
void km_fold_end(km_draft *draft, const km_folding *fold, const char *count);

#endif
