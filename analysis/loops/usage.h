/* What a whole file says about its variables and functions. */
#ifndef KM_ANALYSIS_LOOPS_USAGE_H
#define KM_ANALYSIS_LOOPS_USAGE_H

#include "formats/c/tree.h"

typedef struct {
    GPtrArray *writes; /* in order: what assigns, steps or addresses it; a function's calls */
    bool escapes;      /* a pointer to the variable may be kept */
    bool has_labels;   /* of a function */
    bool is_internal;  /* no other file names it */
    bool is_scratch, scratch_is_known; /* see liveness.c */
    GHashTable *fates;                 /* of a function; see fates.c */
} km_use;

typedef struct {
    const km_c_tree *tree;
    km_use *uses; /* by symbol */
    bool has_main;
} km_usage;

km_usage *km_usage_new(const km_c_tree *tree);
void km_usage_free(km_usage *usage);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_usage, km_usage_free)

static inline const km_use *km_use_of(const km_usage *usage, const km_c_symbol *symbol) {
    return &usage->uses[symbol->index];
}

/* A number or a pointer that only its name reaches, as far as this file goes. */
bool km_is_plain_scalar(const km_usage *usage, const km_c_symbol *variable);

bool km_is_assigned_in(const km_usage *usage, const km_c_symbol *variable, const km_c_node *scope);

/* Whether an expression has no effect, and one value throughout `scope`; NULL is the whole file. */
bool km_is_steady(const km_usage *usage, const km_c_node *expression, const km_c_node *scope);

/* The steady expression that a variable always equals, or NULL. */
const km_c_node *km_definition_of(const km_usage *usage, const km_c_symbol *variable);

/* The counted loop around `node` that a variable counts, its body leaving it alone; or NULL. */
const km_c_node *km_loop_counted_by(const km_usage *usage, const km_c_symbol *variable,
                                    const km_c_node *node, km_c_counted *counted);

/* A parameter's place in its function's list. */
size_t km_parameter_position(const km_c_symbol *parameter);

/* The value that a variable typically has at a node. No proof may rest on it. */
bool km_typical_value(const km_usage *usage, const km_c_symbol *variable, const km_c_node *node,
                      int64_t *value);
bool km_typical_trips(const km_usage *usage, const km_c_node *loop, int64_t *trips);

/* liveness.c: whether the value that a loop leaves in a variable may be read. */
bool km_is_live_after(const km_usage *usage, const km_c_symbol *variable, const km_c_node *loop);

/* Whether every function that names a global sets it first, and calls none that names it. */
bool km_is_scratch(const km_usage *usage, const km_c_symbol *variable);

/* aliases.c: whether two variables, each a pointer or an object, may lead to the same memory. A
 * NULL one is any pointer. */
typedef struct {
    const km_c_symbol *variable;
    bool is_pointer;
} km_holder;
typedef enum { KM_APART, KM_MAY_MEET, KM_SAME_OBJECT } km_aliasing;
km_aliasing km_aliasing_of(const km_usage *usage, km_holder a, km_holder b);

/* library.c: what is known of a function that has no body here. */
typedef enum {
    KM_LIBRARY_UNKNOWN,
    KM_LIBRARY_CHEAP,   /* no effect, and about one instruction */
    KM_LIBRARY_ROOT,    /* no effect, and about a division */
    KM_LIBRARY_PURE,    /* no effect */
    KM_LIBRARY_RETURNS, /* also stores one result through each pointer */
    KM_LIBRARY_READS,   /* reads what its pointers lead to */
    KM_LIBRARY_COPIES,  /* memcpy, memmove and memset */
    KM_LIBRARY_ALLOCATES,
    KM_LIBRARY_FREES,
    KM_LIBRARY_STREAMS /* input and output, which keeps no pointer */
} km_library_kind;
km_library_kind km_library_kind_of(const km_c_symbol *function);

static inline bool km_library_is_pure(km_library_kind kind) {
    return kind == KM_LIBRARY_CHEAP || kind == KM_LIBRARY_ROOT || kind == KM_LIBRARY_PURE;
}

#endif
