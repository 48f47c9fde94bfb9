/* Keeps measurements apart from other work on the machine, and notices when that fails. */
#ifndef KM_LABELER_LABEL_QUIET_H
#define KM_LABELER_LABEL_QUIET_H

#include "base/progress.h"

/* Labelling commands on one machine take turns. Returns a descriptor to close at the turn's end, or
 * -1 if `deadline` passes first or the machine offers no lock. */
int km_turn_take(double deadline, const km_progress *progress);

typedef struct {
    double began, idle_s, own_s;
    double usual_pace_s; /* what a fixed piece of arithmetic has been taking */
} km_watch;

/* `workers_s` is the processor time that this command's workers have used so far. */
void km_watch_begin(km_watch *watch, double workers_s);

/* The most by which other programs, the hypervisor or throttling may have stretched times since the
 * watch began, as a factor. Exactly 1 if the machine was quiet. */
double km_watch_end(km_watch *watch, double workers_s);

#endif
