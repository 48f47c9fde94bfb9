/* Random expressions over the variables in scope. Every real one is positive. */
#ifndef KM_SYNTH_GENERATE_EXPRESSIONS_H
#define KM_SYNTH_GENERATE_EXPRESSIONS_H

#include "synth/generate/values.h"

/* Puts a variable in scope. Expressions take unused ones first, so that no work is dead. */
km_value km_offer(km_draft *draft, km_value variable);
/* Declares a constant and offers it. With no words, it is named after the theme. */
km_value km_let(km_draft *draft, const char *words, km_value value);
/* Offers what a loop or a branch left, through a new constant unless it is a fit variable. */
km_value km_keep(km_draft *draft, km_value value);

km_value km_operand(km_draft *draft);
/* A variable that holds data as it was loaded, on which every device decides alike; or NULL. */
const km_value *km_exact_variable(km_draft *draft);
/* A literal or a scalar parameter. */
km_value km_coefficient(km_draft *draft);

km_value km_expression(km_draft *draft, unsigned depth);
km_value km_combine(km_draft *draft, km_value a, km_value b);

/* A settled expression that uses all that is unused among the variables from `mark` on, which then
 * leave the scope. There must be at least one. */
km_value km_conclude(km_draft *draft, unsigned mark);

#endif
