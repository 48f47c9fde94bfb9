/* The source edits of a whole program. Clang stays in a child process, so that a crash there is an
 * error here. Open it before any thread is started. */
#ifndef KM_SYNTH_EDITS_EDITING_H
#define KM_SYNTH_EDITS_EDITING_H

#include "formats/program/edit_graph.h"
#include "formats/program/program.h"

typedef struct km_editing km_editing;

/* With `one_thread`, no edit starts threads. */
km_editing *km_editing_open(km_program *program, bool one_thread, double timeout_s, GError **error);
void km_editing_free(km_editing *editing);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_editing, km_editing_free)

const km_edit_graph *km_editing_graph(const km_editing *editing);

/* Adds to the program the variant that a repaired choice makes. Its recipe begins with `name`; if
 * that is NULL, with the edits' kinds and a hash of the text. */
const km_build *km_editing_variant(km_editing *editing, const bool *chosen, const char *name,
                                   GError **error);

#endif
