/* Turns one OpenMP loop of a function into a function of its own. docs/openmp.md has the rules. */
#ifndef KM_HARVEST_OPENMP_OUTLINE_H
#define KM_HARVEST_OPENMP_OUTLINE_H

#include "formats/c/tree.h"

typedef struct {
    char *text;   /* the file with the new function at its end, and without the old one */
    GStrv hides;  /* the names that the new function declares for itself */
    char *bounds; /* the loop's head, if its length is a constant; else NULL */
} km_outline;

void km_outline_clear(km_outline *outline);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(km_outline, km_outline_clear)

/* A statement's directive that shares out or vectorizes it, or NULL. */
const km_c_pragma *km_loop_directive(const km_c_node *statement);

/* The tree has one file. `thread_private` holds names. The error says what cannot be outlined. */
bool km_outline_loop(const km_c_tree *tree, const km_c_node *loop, const char *name,
                     const GPtrArray *thread_private, km_outline *outline, GError **error);

#endif
