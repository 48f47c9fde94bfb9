/* One turn of a loop, run on symbols: every access that it may make, with the condition under which
 * it does. Calls are followed into their bodies. */
#ifndef KM_ANALYSIS_LOOPS_SURVEY_H
#define KM_ANALYSIS_LOOPS_SURVEY_H

#include "analysis/loops/solver.h"
#include "analysis/loops/usage.h"
#include "analysis/loops/work.h"

enum { KM_MOST_SELECTORS = 8 };

typedef struct km_layout km_layout;
struct km_layout {
    const km_c_type *type;
    const km_poly *length;    /* of an array, if it is known */
    const km_layout *element; /* of an array */
};

/* An object, or whatever one pointer leads to. */
typedef struct {
    const km_c_symbol *variable; /* the object or the pointer; NULL if that is loaded */
    const char *name;            /* for messages */
    const char *text;            /* the object or the pointer, as C; may be NULL */
    const bool *evaluable;       /* as for an atom */
    const km_layout *layout;     /* of the object, or of what is pointed to */
    bool is_pointer;
    bool is_private; /* each turn makes its own */
    bool is_unknown; /* the pointer may change from turn to turn */
    bool is_ghost;   /* a scalar that is followed by value, but that another file may point to */
    bool is_written;
    bool always_used;       /* its first element is, in every turn */
    bool reached_otherwise; /* than by its name in the loop, or its address is stored */
    bool is_settled;
    GPtrArray *accesses;
} km_base;

/* A subscript or a field. Fields of one record differ in their index. */
typedef struct {
    const km_poly *index, *extent;
    const km_c_symbol *field;
    bool is_loose; /* a pointer to it was made, which programs let run on into the next row */
    bool is_row;   /* it follows a pointer from a table, so it has no extent to pass */
} km_selector;

typedef struct {
    km_base *base;
    const km_layout *view;   /* of the first selector's elements, if not the base's own */
    const km_layout *layout; /* of what is here */
    size_t count;
    km_selector at[KM_MOST_SELECTORS];
    bool is_sealed; /* it is anywhere within what the selectors name */
} km_place;

/* The loop under study, or one inside it. */
typedef struct km_nest km_nest;
struct km_nest {
    const km_nest *outer;
    const km_c_node *node;
    int depth;
    const km_atom *counter; /* NULL if it does not count */
    int64_t step;           /* 0 if it is not constant */
    bool rises;
    const km_poly *stride;      /* the step's magnitude */
    double work[KM_WORK_COUNT]; /* in one turn, without inner loops */
};

typedef struct {
    km_place place;
    const km_c_node *node;
    const km_c_node *site; /* the node, or the call in the loop's own text that leads to it */
    const km_c_type *type; /* NULL: any */
    const km_formula *condition;
    const km_nest *nest;
    bool reads, writes;
    const char *reduction; /* the operation, if it only accumulates */
    bool is_pinned;        /* its value was taken to be invariant */
    bool is_conditional;   /* on more than the bounds of loops */
    bool in_head;
} km_access;

/* A plain scalar that the loop assigns, or that is its own. */
typedef struct {
    const km_c_symbol *variable;
    unsigned slot;
    bool is_local;
    const km_c_node *exposed; /* a read that may see an earlier turn's value */
    bool is_assigned;         /* other than by accumulating */
    const char *reduction;
    int64_t induction;
    bool sometimes_unset; /* at the end of a turn */
} km_scalar_use;

typedef struct {
    const km_usage *usage;
    km_solver *solver;
    const km_c_node *loop;
    bool distinct_pointers; /* the user says that they never overlap */
    GHashTable *unsteady;   /* loads, by node, that must not be taken as invariant */
    /* The results: */
    km_algebra algebra;
    unsigned substitutions; /* that bounds have cost */
    char *refusal;
    bool is_ordered; /* the refusal is for something that ties turns together, not for a doubt */
    km_c_counted counted;
    const km_formula *runs; /* true of the counter in each turn */
    GPtrArray *needs;       /* km_poly: invariants that must not be negative */
    GPtrArray *bases, *scalars;
    GPtrArray *nests; /* the first is the loop's own */
} km_survey;

static inline const km_nest *km_own_nest(const km_survey *survey) {
    return survey->nests->pdata[0];
}

/* Not negative if the loop has a turn. */
static inline const km_poly *km_spare_turns(km_survey *survey) {
    const km_atom *counter = km_own_nest(survey)->counter;
    return km_poly_add(&survey->algebra, counter->high, -1, counter->low);
}

/* The first five members are set beforehand. */
void km_survey_run(km_survey *survey);
void km_survey_clear(km_survey *survey);

/* Keeps the first reason only. Returns false. */
bool km_refuse_loop(km_survey *survey, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* What a variable from before the loop is or leads to; NULL if the loop does not use that. */
km_base *km_base_behind(km_survey *survey, const km_c_symbol *variable);

bool km_layouts_match(const km_layout *a, const km_layout *b);
int km_place_depth(const km_place *place);
/* Whether counters and invariants alone decide it. */
bool km_place_is_linear(const km_place *place);

/* bounds.c. An invariant as C that may be evaluated before the loop, or NULL. */
const char *km_poly_text(km_survey *survey, const km_poly *poly);
/* The same for a base, or an atom's text whose evaluation has that condition. */
bool km_may_evaluate(const char *text, const bool *evaluable);
/* A printable invariant that the value never passes where `known` holds, or NULL. What it rests on
 * is added to `needs`. */
const km_poly *km_bound(km_survey *survey, const km_poly *value, bool upper,
                        const km_formula *known, GPtrArray *needs);
/* Whether an invariant is negative, by itself or with the values that this file gives it. */
bool km_is_surely_negative(km_survey *survey, const km_poly *value);
/* Adds that an invariant is not negative, unless that follows. False if it cannot be tested or
 * cannot hold. */
bool km_need(km_survey *survey, const km_poly *value, const km_formula *known, GPtrArray *needs);

#endif
