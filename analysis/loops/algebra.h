/* What is known of integers in a loop: polynomials over atoms, and formulas over those. Everything
 * is interned, so equal things have one address, and all of it belongs to the algebra. */
#ifndef KM_ANALYSIS_LOOPS_ALGEBRA_H
#define KM_ANALYSIS_LOOPS_ALGEBRA_H

#include "formats/c/tree.h"

/* A depth names the innermost loop in which a value can change; the loop under study is 0. */
enum { KM_INVARIANT = -1, KM_MOST_FACTORS = 4 };

typedef struct km_atom km_atom;

typedef struct {
    int64_t coefficient;
    const km_atom *factors[KM_MOST_FACTORS]; /* the latest first; NULL after the last */
} km_term;

/* NULL stands for one that grew too large, and every operation passes it on. */
typedef struct {
    int depth;
    unsigned count;
    km_term terms[]; /* by falling degree, so a constant comes last */
} km_poly;

typedef enum { KM_AT_LEAST_ZERO, KM_IS_ZERO, KM_BOTH, KM_EITHER } km_formula_kind;

/* NULL is true. */
typedef struct km_formula km_formula;
struct km_formula {
    km_formula_kind kind;
    int depth;
    const km_poly *poly;
    const km_formula *left, *right;
};

typedef enum {
    KM_ATOM_UNKNOWN, /* any value that its definition allows */
    KM_ATOM_COUNTER, /* runs from `low` to `high`, where those are known */
    KM_ATOM_FLOOR,   /* of left / divisor */
    KM_ATOM_LEAST,   /* of left and right */
    KM_ATOM_GREATEST,
    KM_ATOM_CHOICE /* left or right; its definition says which */
} km_atom_kind;

struct km_atom {
    km_atom_kind kind;
    unsigned number;
    int depth;
    const km_poly *left, *right, *low, *high;
    int64_t divisor;
    const km_formula *definition; /* what is always true of it */
    const km_c_symbol *variable;  /* an invariant that is this variable's value before the loop */
    const char *text;             /* an invariant as C that may be evaluated before the loop */
    const bool *evaluable;        /* if set, `text` may be evaluated only if this is true */
    bool is_unsigned;
};

typedef struct {
    GHashTable *interned, *derived;
    GPtrArray *memory;
    unsigned atom_count;
} km_algebra;

void km_algebra_init(km_algebra *algebra);
void km_algebra_clear(km_algebra *algebra);
void *km_algebra_keep(km_algebra *algebra, void *block);

/* The slot for what is derived from these, so that it is derived once. It starts as NULL. */
const void **km_algebra_slot(km_algebra *algebra, const char *how, const void *a, const void *b);

km_atom *km_atom_new(km_algebra *algebra, km_atom_kind kind, int depth);

const km_poly *km_poly_constant(km_algebra *algebra, int64_t value);
const km_poly *km_poly_of(km_algebra *algebra, const km_atom *atom);
const km_poly *km_poly_term(km_algebra *algebra, km_term term);
/* a + scale * b */
const km_poly *km_poly_add(km_algebra *algebra, const km_poly *a, int64_t scale, const km_poly *b);
/* scale * a + offset */
const km_poly *km_poly_affine(km_algebra *algebra, int64_t scale, const km_poly *a, int64_t offset);
const km_poly *km_poly_multiply(km_algebra *algebra, const km_poly *a, const km_poly *b);
/* The quotient by the divisor's leading term; the rest goes to `remainder`. */
const km_poly *km_poly_divide(km_algebra *algebra, const km_poly *a, const km_poly *divisor,
                              const km_poly **remainder);
bool km_poly_is_constant(const km_poly *a, int64_t *value);
/* The atom that is all of it, or NULL. */
const km_atom *km_poly_atom(const km_poly *a);
int km_term_depth(const km_term *term);
/* Whether every atom is invariant, or made only of counters other than `excluded`. */
bool km_is_made_of_counters(const km_poly *poly, const km_atom *excluded);

/* These make atoms. The divisor is positive. */
const km_poly *km_poly_floor(km_algebra *algebra, const km_poly *a, int64_t divisor);
const km_poly *km_poly_choice(km_algebra *algebra, const km_formula *condition, const km_poly *yes,
                              const km_poly *no);

/* a >= b + margin, and a == b. Both are true where a polynomial is NULL, so negate neither then. */
const km_formula *km_at_least(km_algebra *algebra, const km_poly *a, const km_poly *b,
                              int64_t margin);
const km_formula *km_same(km_algebra *algebra, const km_poly *a, const km_poly *b);
const km_formula *km_both(km_algebra *algebra, const km_formula *a, const km_formula *b);
const km_formula *km_either(km_algebra *algebra, const km_formula *a, const km_formula *b);
const km_formula *km_not(km_algebra *algebra, const km_formula *a);
bool km_is_false(const km_formula *a);

/* The same in another iteration: atoms at `depth` or deeper are replaced by their twins. */
const km_poly *km_poly_twin(km_algebra *algebra, const km_poly *a, int depth);
const km_formula *km_formula_twin(km_algebra *algebra, const km_formula *a, int depth);

#endif
