/* Measures one trial: checks each entrant's output, then samples them in turns until it is clear
 * which device wins and which work-group size wins on each, or the time is up. */
#ifndef KM_LABELER_LABEL_RACE_H
#define KM_LABELER_LABEL_RACE_H

#include "labeler/energy/meters.h"
#include "labeler/label/crew.h"

typedef struct {
    km_crew *crew;
    km_meters *meters; /* or NULL */
    const km_label_options *options;
    km_assignment *assignment;
    km_trial *trial;
    const km_batch *blobs;
    double allowance_s; /* no further round starts after this long */
    double deadline;    /* on km_now's clock: nothing runs past it */
} km_race;

/* Gives every entrant an outcome. It fails if the deadline came first, or a worker cannot be kept
 * alive; neither says anything about the case. */
bool km_race_run(const km_race *race, GError **error);

/* The rule by which a round picks its entrants. `spent` is the share of the allowance that is gone.
 */
bool km_race_wants(const km_trial *trial, const km_entrant *entrant, double spent);

#endif
