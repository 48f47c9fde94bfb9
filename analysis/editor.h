/* Edits that may speed a C or C++ program up, and that are proved to leave its behaviour alone.
 * Load the table "km_editor". */
#ifndef KM_ANALYSIS_EDITOR_H
#define KM_ANALYSIS_EDITOR_H

#include "analysis/lower.h"
#include "formats/program/edit_graph.h"

typedef struct {
    bool one_thread; /* no edit starts threads */
    /* The paths of all the program's other sources, ending with NULL. Without this list, any
     * function or global that is not static may be used elsewhere. */
    const char *const *others;
} km_editor_options;

typedef struct km_candidates km_candidates;

typedef struct {
    /* Only the main file is edited, and its name tells C++ from C. The source's options must be
     * those that it is built with; a choice with an edit that `uses_threads` needs -fopenmp too,
     * for that file. The same source gives the same edits in the same order. */
    km_candidates *(*find)(const km_c_source *source, const km_editor_options *options,
                           GError **error);
    const km_edit_graph *(*graph)(const km_candidates *candidates);
    /* The main file under a repaired choice. */
    GString *(*apply)(const km_candidates *candidates, const bool *chosen);
    void (*free)(km_candidates *candidates);
} km_editor_table;

#endif
