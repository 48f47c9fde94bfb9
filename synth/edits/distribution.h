/* A distribution over choices of edits, and how it learns.
 *
 * It is centred on the best choice so far. Each edit has a belief that flipping its bit there pays,
 * which starts from the editor's prior. A draw flips each bit on its own, with a chance that grows
 * with that belief and with the share of the run time that the edit bears on, and is then repaired.
 * No choice is drawn twice. */
#ifndef KM_SYNTH_EDITS_DISTRIBUTION_H
#define KM_SYNTH_EDITS_DISTRIBUTION_H

#include "formats/program/edit_graph.h"

typedef struct km_distribution km_distribution;

/* Its centre is the choice of no edit. The graph must outlive it. */
km_distribution *km_distribution_new(const km_edit_graph *graph, uint32_t seed);
void km_distribution_free(km_distribution *distribution);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_distribution, km_distribution_free)

/* A new, repaired choice, which stays the distribution's; NULL once no flip has promise left. The
 * first are the editor's best guesses, with threads and without. */
const bool *km_distribution_draw(km_distribution *distribution);

/* `ratio` is a drawn choice's time over the centre's; INFINITY if it failed or was abandoned. */
void km_distribution_learn(km_distribution *distribution, const bool *choice, double ratio);

/* Makes a drawn choice the centre. `speedup` is over the choice of no edit. */
void km_distribution_move(km_distribution *distribution, const bool *choice, double speedup);

/* The editor's best guess: every edit that it is for, repaired. The caller frees it. */
bool *km_best_guess(const km_edit_graph *graph, bool with_threads);

#endif
