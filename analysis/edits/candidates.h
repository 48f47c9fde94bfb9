/* A file's edits, while they are found and when they are applied. */
#ifndef KM_ANALYSIS_EDITS_CANDIDATES_H
#define KM_ANALYSIS_EDITS_CANDIDATES_H

#include "analysis/editor.h"
#include "analysis/rewrite/plan.h"

/* Priors: the model is for an edit, cannot tell, is against it, or expects nothing of it. */
#define KM_LIKELY 0.85
#define KM_POSSIBLE 0.25
#define KM_UNLIKELY 0.06
#define KM_IDLE 0.02

/* What an edit does to the node that it claims. Conflicts between kinds follow from this. */
typedef enum {
    KM_CLAIM_NOTHING,
    KM_CLAIM_VARIABLE,  /* moves a declaration to or from this statement */
    KM_CLAIM_HINT,      /* puts a hint before this loop */
    KM_CLAIM_DIRECTIVE, /* puts an OpenMP directive before it */
    KM_CLAIM_SHAPE      /* writes it anew */
} km_claim;

typedef struct {
    enum { KM_PATCH_REPLACE, KM_PATCH_LINES_BEFORE, KM_PATCH_LINES_AFTER } how;
    uint32_t begin, end;
    char *text;
} km_patch;

typedef struct {
    km_claim claim;
    const km_c_node *node;
    GArray *patches;          /* km_patch */
    const km_loop_plan *plan; /* of a directive */
    unsigned schedule;        /* of a directive: the edit that deals its turns otherwise, or 0 */
    const km_c_node *region;  /* of a shape: the loop whose analysis it rests on */
    struct km_shape *shape;
} km_action;

struct km_candidates {
    km_c_tree *tree;
    const km_c_file *file;
    km_file_plan plan;
    bool one_thread;
    bool is_c89, is_strict; /* the options ask for C89; for a standard without extensions */
    bool is_whole;          /* every function that it calls is known or the system's */
    GHashTable *words;      /* every name in the program's text, with how often it stands there */
    GHashTable *library;    /* the system's functions and objects that the program uses */
    GHashTable *work;       /* by loop: a double, its share of the program's time */
    GHashTable *hot;        /* the loops and functions that are worth editing */
    km_edit_graph *graph;
    GArray *actions;    /* km_action, by edit */
    GPtrArray *regions; /* km_region */
};

/* offers.c. Adds an edit at the action's node, and returns its number. */
unsigned km_offer(km_candidates *all, km_edit edit, km_action action, const char *format, ...)
    G_GNUC_PRINTF(4, 5);
km_action *km_action_of(const km_candidates *all, unsigned edit);
/* Takes the text. */
void km_add_patch(km_candidates *all, unsigned edit, km_patch patch);
/* Adds the conflicts that the claims imply. */
void km_relate_claims(km_candidates *all);

const km_loop_plan *km_plan_of(const km_candidates *all, const km_c_node *loop);

/* text.c. Whether an expression's span holds it and nothing else, whatever macros it uses. */
bool km_is_spelled(const km_c_node *node);
/* Whether that goes for both operands of a spelled operation. */
bool km_has_spelled_operator(const km_c_node *node);
/* A spelled expression's text, in parentheses unless it binds as tightly as a subscript. */
char *km_operand_text(const km_c_node *node);
/* A span's text under edits that lie within it, as km_copy_of gives it. */
char *km_edited_copy(const km_edits *edits, const km_c_span *span);
/* Whether a macro carries a statement's text on into the code before or after it. */
bool km_shares_text(const km_c_node *statement);
/* The patch that takes a statement out, with its line if nothing else is on that. */
km_patch km_removal_of(const km_c_span *span);
/* Whether a statement of the main file has a text of its own. */
bool km_stands_alone(const km_candidates *all, const km_c_node *statement);
/* Whether a subtree names or declares something else that has a symbol's name. */
bool km_has_namesake(const km_c_node *node, const km_c_symbol *symbol);
/* Adds lines at the start of a block. Takes them. */
void km_open_block_with(km_candidates *all, unsigned edit, const km_c_node *block, char *lines);
/* A name that the program does not have. */
char *km_fresh_name(const km_candidates *all, const char *stem, const char *ending);

/* heat.c */
void km_estimate_heat(km_candidates *all);
/* Of the nearest loop around or at a node; of a function, its loops'. */
double km_weight_of(const km_candidates *all, const km_c_node *node);
/* A loop's usual number of turns, or a stand-in. */
double km_usual_trips(const km_candidates *all, const km_c_node *loop);
bool km_is_hot(const km_candidates *all, const km_c_node *loop);

/* Each of these offers the edits of one family. */
void km_offer_directives(km_candidates *all);
void km_offer_shapes(km_candidates *all);
void km_offer_hints(km_candidates *all);
void km_offer_restrict(km_candidates *all);
void km_offer_hoisting(km_candidates *all);
void km_offer_narrowing(km_candidates *all);
void km_offer_streams(km_candidates *all);

/* For GLib's searches of one table for the keys of another. */
static inline gboolean km_is_among(void *key, G_GNUC_UNUSED void *value, void *others) {
    return g_hash_table_contains(others, key);
}

#endif
