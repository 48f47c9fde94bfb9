/* What an analysis says of one function, as JSON: members that are added to the objects of the
 * function, of its blocks and of its instructions. Any thread may write them. */
#ifndef KM_ANALYSIS_DATAFLOW_NOTES_H
#define KM_ANALYSIS_DATAFLOW_NOTES_H

#include "analysis/dataflow/memory.h"
#include "base/json.h"

/* A function's sets of one kind are left out where they would have more members, or where their
 * names would take more than its share of the bytes. */
enum { KM_MOST_MEMBERS = 1000000, KM_MOST_NAME_BYTES = 64 << 20 };

typedef struct {
    const km_flat_module *flat;
    GHashTable *names, *listing;
    km_module_memory *memory; /* NULL until an analysis needs it */
} km_noted_module;

typedef struct {
    const km_noted_module *module;
    const km_flat_function *function;
    const km_footprints *memory; /* for the analyses that need it */
    json_t *whole, **blocks, **instructions;
} km_notes;

typedef bool km_annotator(const km_notes *notes, GError **error);

/* notes_registers.c */
km_annotator km_note_reachability, km_note_dominance, km_note_liveness;

/* notes_memory.c */
km_annotator km_note_definitions, km_note_dependence, km_note_available, km_note_constants,
    km_note_copies, km_note_dead_code, km_note_points_to;

/* What the objects of the module hold, and which have escaped. */
json_t *km_note_objects(const km_noted_module *module);

int64_t km_room_for_names(const km_notes *notes);

json_t *km_name_of(const km_noted_module *module, const void *source);

/* Appends to the list of that name, which it makes if need be. It takes the member. */
void km_note_member(json_t *object, const char *key, json_t *member);

/* Keeps the sets that arrive at some nodes. */
typedef struct {
    GArray *nodes;   /* uint32_t */
    GArray *members; /* km_arc, from an index of `nodes` to a bit; NULL once they are too many */
} km_kept_sets;

km_kept_sets km_kept_sets_new(void);
void km_kept_sets_clear(km_kept_sets *kept);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(km_kept_sets, km_kept_sets_clear)

/* The reader of slices; its data is a km_kept_sets. */
km_slice_reader km_keep_sets;

/* Those where each block starts and ends. */
km_kept_sets km_block_sets_new(const km_flat_function *function, km_direction direction);

/* Gives the objects their sets, by turns under each of the keys, which end with NULL. */
typedef json_t *km_bit_namer(const km_notes *notes, uint32_t bit, const void *data);
void km_note_sets(const km_notes *notes, const km_kept_sets *kept, json_t **objects,
                  const char *const *keys, km_bit_namer *name, const void *data);

#endif
