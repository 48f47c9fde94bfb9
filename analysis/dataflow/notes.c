#include "analysis/dataflow/notes.h"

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

void km_note_sets(const km_notes *notes, const km_kept_sets *kept, json_t **objects,
                  const char *const *keys, km_bit_namer *name, const void *data) {
    unsigned turns = g_strv_length((char **)keys);
    for (unsigned i = 0; !kept->members && i < turns; i++)
        km_note_member(notes->whole, "omitted", json_string(keys[i]));
    if (!kept->members)
        return;
    g_autofree km_neighbours *sets =
        km_neighbours_new(km_digraph_of(kept->nodes->len, kept->members), KM_FORWARD);
    for (uint32_t set = 0; set < kept->nodes->len; set++) {
        json_t *members = json_array();
        for (uint32_t i = sets->first[set]; i < sets->first[set + 1]; i++)
            json_array_append_new(members, name(notes, sets->nodes[i], data));
        json_object_set_new(objects[set / turns], keys[set % turns], members);
    }
}
