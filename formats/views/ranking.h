/* Which device wins each case, by time. Times of unlike machines are never compared, so a case has
 * one verdict for each machine that measured it. Variants of the code take no part. */
#ifndef KM_FORMATS_VIEWS_RANKING_H
#define KM_FORMATS_VIEWS_RANKING_H

#include "formats/cost.h"
#include "formats/dataset.h"

/* A device at its fastest ok choice. One that has only timeouts stands at the earliest deadline,
 * with no upper bound. One that has neither cannot run the case, and has no standing. */
typedef struct {
    km_id device, choice, run;
    km_outcome outcome; /* KM_OK or KM_TIMEOUT */
    km_cost time;
} km_standing;

typedef struct {
    km_id case_id, machine;
    /* Those that finished, fastest first, then the timeouts. The first, which did finish, is the
     * winner. A case with one standing has been compared with nothing. */
    const km_standing *standings;
    size_t count;
    bool decided; /* whether the winner beats every other standing */
} km_verdict;

/* Where several runs measured one (case, choice), the row of the run that started last counts,
 * whatever its outcome. This appends a batch's runs to an empty array, oldest first, in an order
 * that merging does not change. */
void km_runs_in_order(const km_batch *rows, GPtrArray *runs);

/* Its time; after a timeout, a lower bound alone. */
km_cost km_measured_time(const km_measurement *measurement);

typedef struct km_ranking km_ranking;

/* `cases` is a set of pointers to the ids of the cases to rank, or NULL for all. */
km_ranking *km_ranking_read(km_dataset *dataset, GHashTable *cases, GError **error);
void km_ranking_free(km_ranking *ranking);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_ranking, km_ranking_free)

size_t km_ranking_count(const km_ranking *ranking);
const km_verdict *km_ranking_verdict(const km_ranking *ranking, size_t index);

/* NULL if no device of that machine finished the case. */
const km_verdict *km_ranking_find(const km_ranking *ranking, km_id case_id, km_id machine);

/* Whether this is the winning row. The verdict may be NULL. */
bool km_verdict_is_best(const km_verdict *verdict, const km_measurement *measurement);

#endif
