/* The teams that an OpenMP loop is timed with. */
#ifndef KM_LABELER_LABEL_TEAMS_H
#define KM_LABELER_LABEL_TEAMS_H

#include "formats/launch/team.h"

/* An array of km_team: each count in a list such as "1,2,8" under each schedule in one such as
 * "static,dynamic:64", but a lone thread under the first only. A NULL list gives the default. A bad
 * one is a KM_ERROR_USAGE. */
GArray *km_teams_parse(const char *threads, const char *schedules, GError **error);

#endif
