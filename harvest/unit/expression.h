/* The value of a constant C expression. */
#ifndef KM_HARVEST_UNIT_EXPRESSION_H
#define KM_HARVEST_UNIT_EXPRESSION_H

#include "formats/c/tokens.h"

typedef struct {
    int64_t whole;
    double real;
    bool is_real, is_unsigned;
    bool is_too_deep; /* why km_evaluate failed */
} km_constant;

/* Gives a name's value, or returns false. */
typedef bool (*km_name_value)(const char *name, km_constant *value, void *data);

/* With no `value_of`, names and calls count as 0, as in an #if. With one, casts and sizeof of the
 * scalar types are understood too. False if the tokens are not wholly a constant expression. */
bool km_evaluate(const km_token *first, size_t count, km_name_value value_of, void *data,
                 km_constant *value);

/* As an OpenCL C literal. */
char *km_constant_text(km_constant value);

/* Whether a word names one of OpenCL C's scalar or vector types. */
bool km_is_builtin_type(const char *word);

#endif
