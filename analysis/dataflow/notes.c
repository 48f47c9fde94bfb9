#include "analysis/dataflow/notes.h"

int64_t km_room_for_names(const km_notes *notes) {
    enum { LEAST_FOR_AN_INSTRUCTION = 256 };
    size_t each = KM_MOST_NAME_BYTES / notes->module->flat->instruction_count;
    return (int64_t)MAX(each, LEAST_FOR_AN_INSTRUCTION) * notes->function->instruction_count;
}

json_t *km_name_of(const km_noted_module *module, const void *source) {
    return json_string_nocheck(g_hash_table_lookup(module->names, source));
}

void km_note_member(json_t *object, const char *key, json_t *member) {
    if (!json_object_get(object, key))
        json_object_set_new(object, key, json_array());
    json_array_append_new(json_object_get(object, key), member);
}

km_kept_sets km_kept_sets_new(void) {
    return (km_kept_sets){g_array_new(false, false, sizeof(uint32_t)),
                          g_array_new(false, false, sizeof(km_arc))};
}

void km_kept_sets_clear(km_kept_sets *kept) {
    g_array_unref(kept->nodes);
    g_clear_pointer(&kept->members, g_array_unref);
}

void km_keep_sets(const km_bit_sets *arriving, size_t offset, void *data) {
    km_kept_sets *kept = data;
    size_t end = arriving->bit_count;
    for (uint32_t set = 0; kept->members && set < kept->nodes->len; set++) {
        uint32_t node = g_array_index(kept->nodes, uint32_t, set);
        for (size_t bit = 0; (bit = km_bits_next(arriving, node, bit, end)) < end; bit++)
            km_add_arc(kept->members, set, (uint32_t)(offset + bit));
        if (kept->members->len > KM_MOST_MEMBERS)
            g_clear_pointer(&kept->members, g_array_unref);
    }
}

/* The facts of a function's start leave its first point, and the uses of phis leave a block's last.
 */
km_kept_sets km_block_sets_new(const km_flat_function *function, km_direction direction) {
    km_kept_sets kept = km_kept_sets_new();
    for (uint32_t block = 0; block < function->block_count; block++) {
        uint32_t ends[] = {km_start_of(function, block) + (direction == KM_FORWARD),
                           km_end_of(function, block) - (direction == KM_BACKWARD)};
        g_array_append_vals(kept.nodes, ends, G_N_ELEMENTS(ends));
    }
    return kept;
}

/* A list for each set; NULL if there is no room. */
static json_t *name_sets(const km_notes *notes, const km_kept_sets *kept, km_bit_namer *name,
                         const void *data) {
    g_autofree km_neighbours *sets =
        km_neighbours_new(km_digraph_of(kept->nodes->len, kept->members), KM_FORWARD);
    g_autoptr(json_t) lists = json_array();
    int64_t room = km_room_for_names(notes);
    for (uint32_t set = 0; room >= 0 && set < kept->nodes->len; set++) {
        json_t *members = json_array();
        for (uint32_t i = sets->first[set]; room >= 0 && i < sets->first[set + 1]; i++) {
            json_t *member = name(notes, sets->nodes[i], data);
            room -= (int64_t)json_string_length(json_is_array(member) ? json_array_get(member, 0)
                                                                      : member);
            json_array_append_new(members, member);
        }
        json_array_append_new(lists, members);
    }
    return room >= 0 ? g_steal_pointer(&lists) : NULL;
}

void km_note_sets(const km_notes *notes, const km_kept_sets *kept, json_t **objects,
                  const char *const *keys, km_bit_namer *name, const void *data) {
    g_autoptr(json_t) lists = kept->members ? name_sets(notes, kept, name, data) : NULL;
    for (const char *const *key = keys; !lists && *key; key++)
        km_note_member(notes->whole, "omitted", json_string(*key));
    for (size_t set = 0; set < json_array_size(lists); objects++)
        for (const char *const *key = keys; *key; key++)
            json_object_set(*objects, *key, json_array_get(lists, set++));
}
