/* The state of a survey while it runs. */
#ifndef KM_ANALYSIS_LOOPS_WALKER_H
#define KM_ANALYSIS_LOOPS_WALKER_H

#include "analysis/loops/patterns.h"
#include "analysis/loops/survey.h"

/* An integer has a polynomial, a pointer a place, and anything else only a depth. */
typedef struct {
    const km_poly *poly;
    const km_place *place;
    int depth;
    bool is_set;
} km_symbolic;

typedef struct km_frame km_frame;
struct km_frame {
    const km_frame *caller;
    const km_c_symbol *function;
    const km_c_node *site; /* the outermost call */
    bool is_general; /* a recursive call, run with unknown arguments to stand for all deeper ones */
    unsigned depth, returns;
    km_symbolic result;
};

typedef struct {
    km_survey *survey;
    km_algebra *algebra;
    GArray *values; /* km_symbolic, by a scalar's slot */
    bool has_left;  /* no path leads here */
    const km_formula *condition;
    km_nest *nest;
    km_frame *frame; /* NULL in the loop's own function */
    double weight;   /* how often this is reached in a turn of the nest, at a guess */
    unsigned branches, jumps, breakables, steps;
    const km_c_node *lazy; /* the accumulation by && or || whose operands these are, or NULL */
    bool in_head, outside; /* outside: in code that ran before the loop */
} km_walker;

#define KM_WALK_NEW(walker, type) ((type *)km_algebra_keep((walker)->algebra, g_new0(type, 1)))

static inline int km_walk_depth(const km_walker *walker) {
    return walker->nest->depth;
}

static inline void km_walk_count(km_walker *walker, km_work_kind kind, double amount) {
    if (!walker->outside && !walker->in_head)
        walker->nest->work[kind] += walker->weight * amount;
}

const char *km_walk_format(km_walker *walker, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* integers.c */
km_symbolic km_walk_integer(const km_poly *poly);
km_symbolic km_walk_unknown(km_walker *walker, const km_c_type *type, int depth);
const km_formula *km_walk_unknown_truth(km_walker *walker, int depth);
bool km_walk_proves(km_walker *walker, const km_poly *at_least_zero);
/* Unsigned arithmetic is followed modulo its range. This is the value itself. */
const km_poly *km_walk_exact(km_walker *walker, km_symbolic value, const km_c_type *type);
km_symbolic km_walk_convert(km_walker *walker, km_symbolic value, const km_c_type *from,
                            const km_c_type *to);
km_symbolic km_walk_arithmetic(km_walker *walker, const char *sign, km_symbolic a, km_symbolic b,
                               const km_c_type *type);
const km_formula *km_walk_compare(km_walker *walker, const char *sign, km_symbolic a, km_symbolic b,
                                  const km_c_type *type);

/* variables.c */
km_scalar_use *km_walk_scalar(km_walker *walker, const km_c_symbol *variable);
bool km_walk_is_local(const km_walker *walker, const km_c_symbol *variable);
km_symbolic *km_walk_slot(km_walker *walker, const km_c_symbol *variable);
km_symbolic km_walk_before_loop(km_walker *walker, const km_c_symbol *variable);
km_symbolic km_walk_outside(km_walker *walker, const km_c_node *expression);
km_symbolic km_walk_get(km_walker *walker, const km_c_node *name);
void km_walk_set(km_walker *walker, const km_c_node *name, km_symbolic value);
/* Notes an accumulation into a variable that this turn has not set; false if it has. */
bool km_walk_reduce(km_walker *walker, const km_c_node *name, const char *operation);
void km_walk_declare(km_walker *walker, const km_c_symbol *variable, km_symbolic value);
/* What a statement assigns becomes unknown. */
void km_walk_forget(km_walker *walker, const km_c_node *statement);
/* The scalars that a statement assigns by name. */
GPtrArray *km_walk_assigned(const km_walker *walker, const km_c_node *statement);

/* places.c */
km_base *km_walk_base(km_walker *walker, const km_c_symbol *variable, bool is_pointer);
km_symbolic km_walk_pointer(const km_place *place);
const km_place *km_walk_start(km_walker *walker, km_base *base);
const km_place *km_walk_anywhere(km_walker *walker, const km_place *place);
const km_place *km_walk_fresh(km_walker *walker, const km_c_type *type, bool is_private);
const km_place *km_walk_offset(km_walker *walker, const km_place *place, const km_poly *offset);
const km_place *km_walk_decay(km_walker *walker, const km_place *array);
const km_place *km_walk_loosen(km_walker *walker, const km_place *place);
const km_place *km_walk_retype(km_walker *walker, const km_place *place, const km_c_type *type);
const km_place *km_walk_field(km_walker *walker, const km_place *record, const km_c_symbol *field);
km_access *km_walk_access(km_walker *walker, const km_place *place, const km_c_node *node,
                          bool writes);
km_symbolic km_walk_load(km_walker *walker, const km_place *place, const km_c_node *node);

/* expressions.c */
km_symbolic km_walk_value(km_walker *walker, const km_c_node *node);
km_symbolic km_walk_value_as(km_walker *walker, const km_c_node *node, const km_c_type *type);
const km_place *km_walk_place(km_walker *walker, const km_c_node *lvalue);
const km_formula *km_walk_test(km_walker *walker, const km_c_node *node);

/* flow.c. Each arm is a statement, an expression or NULL; the result is the expressions' value. */
km_symbolic km_walk_branch(km_walker *walker, const km_formula *test, const km_c_node *yes,
                           const km_c_node *no, const km_c_type *type);
void km_walk_statement(km_walker *walker, const km_c_node *node);
void km_walk_assume(km_walker *walker, const km_formula *formula);
/* Notes an operation that is valid for some data only. */
void km_walk_risk(km_walker *walker);
void km_walk_end_turn(km_walker *walker);

/* nests.c */
void km_walk_loop(km_walker *walker, const km_c_node *loop);
km_nest *km_walk_enter(km_walker *walker, const km_c_node *node);
/* Makes the nest's counter, and assumes its bounds. `last` may be NULL. */
const km_poly *km_walk_counter(km_walker *walker, const km_poly *first, const km_poly *last);

/* calls.c */
km_symbolic km_walk_call(km_walker *walker, const km_c_node *call);

#endif
