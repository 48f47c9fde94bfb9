/* Builds expressions, and works out their bounds and rounding errors on the way. */
#ifndef KM_SYNTH_GENERATE_VALUES_H
#define KM_SYNTH_GENERATE_VALUES_H

#include "synth/generate/draft.h"

/* Every real variable lies between these, and has at most this relative error. */
#define KM_LEAST_VALUE 0.001
#define KM_MOST_VALUE 32.0
#define KM_ROUNDING 6e-8
#define KM_MOST_ERROR (300 * KM_ROUNDING)

/* What a real input is taken to hold. */
km_value km_datum(const char *text, bool wide);

/* A real literal with two digits, or an integer one. */
km_value km_number(km_draft *draft, double number);

/* The same numbers under another text, which is an atom of the elements' type. */
km_value km_renamed(km_value value, const char *text);
/* Bounds that hold for both. */
km_value km_either(km_value a, km_value b);

/* The text, in parentheses if it binds more loosely than `rank`. */
const char *km_within(km_draft *draft, km_value value, km_rank rank);
/* The text of one scalar of the value, as an atom. */
const char *km_lane(km_draft *draft, km_value value);

km_value km_plus(km_draft *draft, km_value a, km_value b);
km_value km_minus(km_draft *draft, km_value a, km_value b);
km_value km_times(km_draft *draft, km_value a, km_value b);
km_value km_over(km_draft *draft, km_value a, km_value positive);
km_value km_bitwise(km_draft *draft, km_value a, const char *symbol, km_value b);

/* A call whose numbers are those of `like`. Scalars are widened where other arguments are wide. */
km_value km_call(km_draft *draft, const char *name, km_value like, unsigned count,
                 const km_value *arguments);
/* A function that only rises or only falls between the argument's bounds. */
km_value km_monotone(km_draft *draft, const char *name, double (*function)(double), km_value a);
km_value km_larger(km_draft *draft, km_value a, km_value b);
km_value km_smaller(km_draft *draft, km_value a, km_value b);

/* Damps, scales and limits a positive value as far as needed to make it fit for a variable. */
km_value km_settle(km_draft *draft, km_value value);

#endif
