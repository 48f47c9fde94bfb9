/* Gives each variable that an OpenMP loop takes from outside a place in the new function: as a
 * parameter, a private variable, a formula of other parameters or a result. */
#ifndef KM_HARVEST_OPENMP_BINDINGS_H
#define KM_HARVEST_OPENMP_BINDINGS_H

#include "formats/c/edits.h"
#include "harvest/openmp/region.h"

typedef enum {
    KM_PIECE_SCALARS, /* these two hold a parameter on each line */
    KM_PIECE_ARRAYS,
    KM_PIECE_OPENING,     /* statements before the loop */
    KM_PIECE_EACH_THREAD, /* and those that each thread runs before it */
    KM_PIECE_PRIVATE,     /* names, each after a comma */
    KM_PIECE_CLAUSES,     /* each after a space */
    KM_PIECE_CLOSING,
    KM_PIECE_COUNT
} km_piece_kind;

typedef struct {
    const km_region *region;
    GString *pieces[KM_PIECE_COUNT];
    GString *loop;     /* its text */
    km_edits *edits;   /* of the rest of the file */
    GPtrArray *hides;  /* the names that the function declares */
    GHashTable *bound; /* of km_c_symbol */
    GError *refusal;
} km_bindings;

/* Binds all that the loop and its helpers need. `refusal` is set if something cannot be. */
km_bindings km_bindings_of(const km_region *region);
void km_bindings_clear(km_bindings *bindings);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(km_bindings, km_bindings_clear)

/* A copy of a node's text as it was written. */
char *km_span_text(km_c_span span);

#endif
