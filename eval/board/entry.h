/* One model's predictions on a task, with what its authors say of it. Packed, it is a small JSON
 * object that holds no cost and no label. */
#ifndef KM_EVAL_BOARD_ENTRY_H
#define KM_EVAL_BOARD_ENTRY_H

#include "eval/board/roster.h"

enum { KM_MOST_RUNS = 2000 };

typedef struct {
    uint32_t seed;
    double share;     /* of the training kernels; under 1 for a point of a learning curve */
    size_t *picks;    /* all legal */
    char **sequences; /* in a task that is replayed, where there need be no picks */
} km_entry_run;

typedef struct {
    json_t *manifest; /* has at least a `name` */
    bool by_harness;  /* else it is self-reported */
    GArray *runs;     /* km_entry_run */
} km_entry;

/* Takes a reference to the manifest. */
km_entry *km_entry_new(json_t *manifest, bool by_harness);
void km_entry_free(km_entry *entry);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_entry, km_entry_free)

/* Copies the run, which replaces any of the same seed and share. In a task that is replayed, picks
 * get their sequences. */
void km_entry_add_run(km_entry *entry, const km_task *task, km_entry_run run);

/* The picks (size_t *) of each seed that has this share. */
GPtrArray *km_entry_picks(const km_entry *entry, double share);

static inline const char *km_entry_name(const km_entry *entry) {
    return km_json_get_text(entry->manifest, "name");
}

/* "harness" or "self-reported". */
const char *km_entry_run_by(const km_entry *entry);

/* The km_entry with this name, or NULL. */
km_entry *km_entry_find(const GPtrArray *entries, const char *name);

/* Checks the name, and the types of the keys that a board shows. */
bool km_manifest_check(const json_t *manifest, GError **error);

/* The manifest, with the roster's hash, the runs, their main scores, and a checksum. */
json_t *km_entry_pack(const km_entry *entry, const km_roster *roster);

/* Refuses another dataset's entry, an illegal pick, scores that its picks do not earn, and a
 * harness's entry that was edited. */
km_entry *km_entry_unpack(const json_t *packed, const km_roster *roster, GError **error);

#endif
