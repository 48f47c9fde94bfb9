#include "eval/scores/kept.h"

static json_t *identity_of(const km_setup *setup, const km_candidate *candidate) {
    return json_pack("{soss?sbssss}", "name", km_json_string(candidate->name), "preset",
                     km_candidate_preset(candidate), "sizes", !candidate->config.without_sizes,
                     "split", setup->split->method->name, "platform",
                     setup->platform->machine->name);
}

/* The array's size if there is no such entry. */
static size_t place_of(const json_t *kept, json_t *identity) {
    for (size_t place = 0; place < json_array_size(kept); place++) {
        bool same = true;
        for (void *at = json_object_iter(identity); at; at = json_object_iter_next(identity, at))
            same &=
                json_equal(json_object_iter_value(at),
                           json_object_get(json_array_get(kept, place), json_object_iter_key(at)));
        if (same)
            return place;
    }
    return json_array_size(kept);
}

bool km_kept_put(json_t *kept, const km_setup *setup, const km_candidate *candidate,
                 km_entry_run run, json_t *facts, GError **error) {
    g_autoptr(json_t) manifest = identity_of(setup, candidate);
    size_t place = place_of(kept, manifest);
    json_object_update(manifest, facts);
    if (!km_manifest_check(manifest, error))
        return false;
    g_autoptr(km_roster) roster = km_roster_new(setup->task);
    g_autoptr(km_entry) entry = km_entry_new(manifest, true);
    km_entry_add_run(entry, setup->task, run);
    json_array_remove(kept, place);
    json_array_insert_new(kept, place, km_entry_pack(entry, roster));
    return true;
}

bool km_kept_get(const json_t *kept, const km_setup *setup, const km_candidate *candidate,
                 km_entry **entry, GError **error) {
    g_autoptr(json_t) identity = identity_of(setup, candidate);
    const json_t *packed = json_array_get(kept, place_of(kept, identity));
    g_autoptr(km_roster) roster = packed ? km_roster_new(setup->task) : NULL;
    *entry = packed ? km_entry_unpack(packed, roster, error) : NULL;
    if (packed && !*entry)
        g_prefix_error(error,
                       "the entry of %s on %s with the %s split is refused: ", candidate->name,
                       setup->platform->machine->name, setup->split->method->name);
    return !packed || *entry;
}
