#include "analysis/dataflow/notes.h"
#include "analysis/dataflow/registers.h"

static json_t *name_block(const km_notes *notes, uint32_t block, G_GNUC_UNUSED const void *data) {
    return km_name_of(notes->module, LLVMBasicBlockAsValue(notes->function->blocks[block].source));
}

static json_t *name_value(const km_notes *notes, uint32_t value, G_GNUC_UNUSED const void *data) {
    return km_name_of(notes->module, notes->function->values[value].source);
}

static km_kept_sets keep_blocks(const km_flat_function *function) {
    km_kept_sets kept = km_kept_sets_new();
    for (uint32_t block = 0; block < function->block_count; block++)
        g_array_append_val(kept.nodes, block);
    return kept;
}

bool km_note_reachability(const km_notes *notes, G_GNUC_UNUSED GError **error) {
    enum { MOST_BLOCKS = 2000 };
    const km_flat_function *function = notes->function;
    for (uint32_t block = 0; block < function->block_count; block++)
        json_object_set_new(notes->blocks[block], "reachable",
                            json_boolean(function->blocks[block].is_reachable));
    g_auto(km_kept_sets) kept = keep_blocks(function);
    if (function->block_count > MOST_BLOCKS)
        g_clear_pointer(&kept.members, g_array_unref);
    else
        km_spread_roots(km_digraph_of(function->block_count, function->branches), KM_BACKWARD,
                        KM_MEET_UNION, (const void *)kept.nodes->data, kept.nodes->len,
                        km_keep_sets, &kept);
    km_note_sets(notes, &kept, notes->blocks, (const char *[]){"reaches", NULL}, name_block, NULL);
    return true;
}

static void keep_member(km_kept_sets *kept, uint32_t set, uint32_t member) {
    km_add_arc(kept->members, set, member);
    if (kept->members->len > KM_MOST_MEMBERS)
        g_clear_pointer(&kept->members, g_array_unref);
}

/* After Cooper, Harvey and Kennedy, "A Simple, Fast Dominance Algorithm" (2001). */
static void note_frontiers(const km_notes *notes, const uint32_t *nearest) {
    const km_flat_function *function = notes->function;
    g_autofree km_neighbours *before =
        km_neighbours_new(km_digraph_of(function->block_count, function->branches), KM_BACKWARD);
    g_autofree uint32_t *latest = g_new0(uint32_t, function->block_count); /* in its frontier */
    g_auto(km_kept_sets) kept = keep_blocks(function);
    for (uint32_t join = 1; join < function->block_count; join++) {
        for (uint32_t i = before->first[join]; i < before->first[join + 1]; i++) {
            for (uint32_t at = before->nodes[i];
                 kept.members && at != nearest[join] && function->blocks[at].is_reachable &&
                 latest[at] != join;
                 at = nearest[at])
                keep_member(&kept, at, latest[at] = join);
        }
    }
    km_note_sets(notes, &kept, notes->blocks, (const char *[]){"frontier", NULL}, name_block, NULL);
}

bool km_note_dominance(const km_notes *notes, G_GNUC_UNUSED GError **error) {
    const km_flat_function *function = notes->function;
    g_autofree uint32_t *nearest = km_immediate_dominators(function);
    g_auto(km_kept_sets) kept = keep_blocks(function);
    for (uint32_t block = 0; block < function->block_count; block++) {
        if (nearest[block] != KM_NO_INDEX)
            json_object_set_new(notes->blocks[block], "immediate",
                                name_block(notes, nearest[block], NULL));
        for (uint32_t at = block;
             kept.members && at != KM_NO_INDEX && function->blocks[at].is_reachable;
             at = nearest[at])
            keep_member(&kept, block, at);
    }
    km_note_sets(notes, &kept, notes->blocks, (const char *[]){"dominators", NULL}, name_block,
                 NULL);
    note_frontiers(notes, nearest);
    return true;
}

static void keep_both(const km_bit_sets *arriving, size_t offset, void *data) {
    km_kept_sets **both = data;
    km_keep_sets(arriving, offset, both[0]);
    km_keep_sets(arriving, offset, both[1]);
}

bool km_note_liveness(const km_notes *notes, G_GNUC_UNUSED GError **error) {
    const km_flat_function *function = notes->function;
    g_auto(km_kept_sets) blocks = km_block_sets_new(function, KM_BACKWARD),
                         instructions = km_kept_sets_new();
    for (uint32_t i = 0; i < function->instruction_count; i++)
        g_array_append_vals(instructions.nodes, &(uint32_t){km_point_of(function, i)}, 1);
    km_solve_liveness(function, keep_both, (km_kept_sets *[]){&blocks, &instructions});
    km_note_sets(notes, &blocks, notes->blocks, (const char *[]){"in", "out", NULL}, name_value,
                 NULL);
    km_note_sets(notes, &instructions, notes->instructions, (const char *[]){"live", NULL},
                 name_value, NULL);
    return true;
}
