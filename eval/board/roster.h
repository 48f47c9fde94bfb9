/* A task's cases in an order that no file's layout can change, with a hash of all that decides a
 * score. docs/leaderboard.md lists what the hash covers. */
#ifndef KM_EVAL_BOARD_ROSTER_H
#define KM_EVAL_BOARD_ROSTER_H

#include "base/json.h"
#include "eval/task.h"

typedef struct {
    const km_task *task;
    size_t *order; /* the samples, by ascending case id */
    km_id hash;
} km_roster;

/* It must not outlive the task. */
km_roster *km_roster_new(const km_task *task);
void km_roster_free(km_roster *roster);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_roster, km_roster_free)

/* A number under `limit` for each sample, as lines of digits in the roster's order. Each takes as
 * many digits as `limit - 1` has. */
json_t *km_roster_encode(const km_roster *roster, const size_t *numbers, size_t limit);

/* The reverse. `what` names the numbers in an error. */
size_t *km_roster_decode(const km_roster *roster, const json_t *lines, size_t limit,
                         const char *what, GError **error);

/* The same for picks. Those of nodes are a byte each, compressed by zlib, in lines of Base64. */
json_t *km_roster_encode_picks(const km_roster *roster, const size_t *picks);
size_t *km_roster_decode_picks(const km_roster *roster, const json_t *lines, GError **error);

/* A hash of one number for each sample. */
km_id km_roster_hash_numbers(const km_roster *roster, const size_t *numbers);

/* The first suite that holds a sample's kernel; "" if it has no origin. */
const char *km_sample_suite(const km_sample *sample);

#endif
