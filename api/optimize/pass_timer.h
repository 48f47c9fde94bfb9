/* Times a program for the installed library's environments, in a host of its own. */
#ifndef KM_API_OPTIMIZE_PASS_TIMER_H
#define KM_API_OPTIMIZE_PASS_TIMER_H

#include "formats/table.h"

typedef struct km_pass_timer km_pass_timer;

/* Learns the program's behaviour. labeler/passes/protocol.h gives the members of that JSON. */
km_pass_timer *km_pass_timer_new(km_bytes text, GError **error);
void km_pass_timer_free(km_pass_timer *timer);

/* With that bitcode in place of its main file. It fails if the program behaves otherwise. */
bool km_pass_timer_run(km_pass_timer *timer, km_bytes bitcode, double *seconds, GError **error);

#endif
