/* The arithmetic in a kernel that computes data, not places: what is assigned to reals, and to
 * integers in global memory. Load the table "km_formulas". */
#ifndef KM_ANALYSIS_FORMULAS_H
#define KM_ANALYSIS_FORMULAS_H

#include "analysis/frontend.h"
#include "formats/launch/launch.h"

typedef enum {
    KM_TERM_LEAF, /* a variable, a load, or anything that a macro hides */
    KM_TERM_NUMBER,
    KM_TERM_OPERATOR, /* of two operands */
    KM_TERM_CALL      /* of a built-in function that works on each element by itself */
} km_term_kind;

/* Offsets in the source. */
typedef struct {
    unsigned begin, end;
} km_text_span;

typedef struct {
    km_term_kind kind;
    km_text_span text, symbol; /* the whole; and the operator or the function's name */
    unsigned size;             /* this term and those within it, which follow it */
    double number;
    km_scalar scalar; /* the type of its whole formula */
    unsigned width;
} km_term;

typedef struct {
    /* An array of km_term: one formula after another, in the source's order. */
    GArray *(*find)(const km_code *code, GError **error);
} km_formulas_table;

#endif
