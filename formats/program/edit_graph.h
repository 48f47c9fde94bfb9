/* The edits that can be made to one program, and how they bear on each other. Plain data, which
 * analysis/editor.h makes. A choice is one bool for each edit. Any choice that meets every need and
 * holds no conflict leaves the program's behaviour as it was. */
#ifndef KM_FORMATS_PROGRAM_EDIT_GRAPH_H
#define KM_FORMATS_PROGRAM_EDIT_GRAPH_H

#include "base/json.h"

typedef struct {
    const char *kind; /* interned: "parallel", "interchange", "tile" and so on; see docs/edits.md */
    unsigned line;    /* in the original */
    unsigned site;    /* edits of different sites neither need nor conflict with each other */
    char *description;
    double
        prior; /* the chance that a first draw should give it; over 0.5 where the model is for it */
    double weight; /* the estimated share, 0 to 1, of the program's time that it bears on */
    bool uses_threads;
    GArray *needs, *conflicts; /* unsigned: other edits. Needs are earlier; conflicts are mutual */
} km_edit;

typedef struct {
    km_edit *edits;
    unsigned count;
} km_edit_graph;

km_edit_graph *km_edit_graph_new(void);
void km_edit_graph_free(km_edit_graph *graph);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_edit_graph, km_edit_graph_free)

/* Takes the description, makes the lists, and returns the edit's number. */
unsigned km_edit_graph_add(km_edit_graph *graph, km_edit edit);
void km_edit_graph_need(km_edit_graph *graph, unsigned edit, unsigned needed);
void km_edit_graph_conflict(km_edit_graph *graph, unsigned a, unsigned b);

/* Numbers the sites from 0. Those that had one number stay together. */
void km_edit_graph_join_sites(km_edit_graph *graph);

/* Takes the chosen edits in turn, each with all that it needs, unless that conflicts with what is
 * taken already. The least likely goes first, so that a rare draw is tried and not lost to the
 * usual one. `chances` may be NULL, for the priors. A valid choice stays as it is. */
void km_edit_graph_repair(const km_edit_graph *graph, const double *chances, bool *chosen);

/* An array with an object for each edit, and back. */
json_t *km_edit_graph_json(const km_edit_graph *graph);
km_edit_graph *km_edit_graph_from_json(const json_t *edits);

#endif
