/* What an OpenMP loop does with the variables around it. */
#ifndef KM_HARVEST_OPENMP_REGION_H
#define KM_HARVEST_OPENMP_REGION_H

#include "formats/c/tree.h"

typedef struct {
    const km_c_tree *tree;
    const km_c_node *loop;
    const km_c_pragma *directive;
    const km_c_pragma *team; /* the directive that starts its threads; NULL if a caller does */
    const km_c_symbol *function;
    const GPtrArray *thread_private; /* names */
    GPtrArray *helpers; /* the km_c_symbol of each function that it calls, or they do */
    unsigned depth;     /* how many loops the directive collapses */
} km_region;

km_region km_region_of(const km_c_tree *tree, const km_c_node *loop,
                       const GPtrArray *thread_private);
void km_region_clear(km_region *region);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(km_region, km_region_clear)

/* The clause of that name that lists the variable, on the loop or its team; or NULL. `item`, which
 * may be NULL, receives its text there. */
const km_c_clause *km_region_clause(const km_region *region, const char *name,
                                    const km_c_symbol *variable, const char **item);

bool km_region_counts_with(const km_region *region, const km_c_symbol *variable);
bool km_region_is_bounded_by(const km_region *region, const km_c_symbol *variable);
bool km_region_is_thread_private(const km_region *region, const km_c_symbol *variable);

/* Whether each thread has a variable of its own under that name. */
bool km_region_is_own(const km_region *region, const km_c_symbol *variable);

/* Whether some code writes the variable's own storage, or hands out a pointer that lets others. */
bool km_may_change(const km_c_node *code, const km_c_symbol *variable);

/* Whether the code writes what a pointer leads to. */
bool km_writes_through(const km_c_node *code, const km_c_symbol *pointer);

/* Whether the loop first meets the variable by setting it; whether it only ever adds to it. */
bool km_region_sets_first(const km_region *region, const km_c_symbol *variable);
bool km_region_only_adds_to(const km_region *region, const km_c_symbol *variable);

/* Whether anything outside the loop may read what it leaves in the variable. */
bool km_region_result_is_read(const km_region *region, const km_c_symbol *variable);

/* Whether the loop or a helper names a field or a variable; whether one assigns to the field. */
bool km_region_uses(const km_region *region, const km_c_symbol *symbol);
bool km_region_helper_uses(const km_region *region, const km_c_symbol *symbol);
bool km_region_assigns_field(const km_region *region, const km_c_symbol *field);

/* The expression that a variable is sure to equal in the loop, if it only computes with other
 * integers, or follows from the thread's number; else NULL. */
const km_c_node *km_region_formula(const km_region *region, const km_c_symbol *variable);
bool km_region_follows_thread(const km_region *region, const km_c_node *expression);

/* Whether a call, such as one of malloc, gives a pointer its value before the loop. */
bool km_region_is_allocated(const km_region *region, const km_c_symbol *pointer);

/* How many of an array's inner dimensions, from the outside, should get a length of the planner's
 * choosing. Those after them are short and fixed, as a vector's three components are. */
unsigned km_region_open_dimensions(const km_region *region, const km_c_symbol *array);

/* Whether the loop's length is known when it is compiled. */
bool km_region_is_fixed(const km_region *region);

#endif
