/* The answers of an entry that is replayed: a pass sequence for each sample. */
#ifndef KM_EVAL_BOARD_SEQUENCES_H
#define KM_EVAL_BOARD_SEQUENCES_H

#include "eval/board/roster.h"

/* With one space between its steps; NULL if it is not valid. */
char *km_sequence_tidy(const char *sequence, GError **error);

GStrv km_sequences_of_picks(const km_task *task, const size_t *picks);

/* An object from the cases' ids to their sequences, in the roster's order. */
json_t *km_sequences_pack(const km_roster *roster, char *const *sequences);
GStrv km_sequences_unpack(const km_roster *roster, const json_t *packed, GError **error);

#endif
