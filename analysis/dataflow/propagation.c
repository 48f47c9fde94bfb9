#include "analysis/dataflow/propagation.h"

/* Each round finds the definitions that reach along the branches that the last one left. */
enum { MOST_ROUNDS = 16 };

static bool follow_memory(km_propagation *facts, const GArray *branches, GError **error) {
    g_autoptr(GArray) arcs = km_entered_arcs(facts->memory->function, branches);
    km_chains_free(facts->chains);
    g_clear_pointer(&facts->stores, km_available_free);
    km_chain_query definitions = {KM_WRITES, KM_READS, arcs, .is_coarse = true};
    facts->chains = km_chains_new(facts->memory, &definitions, error);
    if (facts->chains)
        facts->stores = km_available_new(
            facts->memory, &(km_available_query){.of_stores = true, .arcs = arcs}, error);
    return facts->stores != NULL;
}

/* Whether any was dropped. */
static bool drop_dead_branches(const km_propagation *facts, GArray *branches) {
    unsigned kept = 0, before = branches->len;
    km_arc *each = (km_arc *)branches->data;
    for (size_t i = 0; i < before; i++)
        if (km_may_branch(facts, each[i].from, each[i].to))
            each[kept++] = each[i];
    return g_array_set_size(branches, kept)->len < before;
}

typedef struct {
    km_propagation *facts;
    uint32_t *announced; /* by value: the origin that its users have heard of */
} copy_search;

static uint32_t origin_of(const km_propagation *facts, uint32_t value) {
    uint32_t *origins = facts->origins;
    while (origins[value] != value)
        value = origins[value] = origins[origins[value]];
    return value;
}

static bool may_be_chosen(const km_propagation *facts, const km_flat_value *user, uint32_t index) {
    if (user->opcode == LLVMPHI)
        return km_may_branch(facts, user->operands[index].block, user->block);
    km_known test = facts->known[user->operands[0].value];
    return index && (!km_has_one_value(test) || index == (test.ones ? 1 : 2));
}

/* The one value that an instruction can give, or the instruction. */
static uint32_t only_choice(const km_propagation *facts, uint32_t index) {
    const km_flat_value *value = &facts->memory->function->values[index];
    if (km_forwarded_to(facts, index) != KM_NO_INDEX)
        return origin_of(facts, km_forwarded_to(facts, index));
    uint32_t only = index;
    for (uint32_t i = 0;
         (value->opcode == LLVMPHI || value->opcode == LLVMSelect) && i < value->operand_count;
         i++) {
        uint32_t origin = origin_of(facts, value->operands[i].value);
        if (!may_be_chosen(facts, value, i) || origin == index || origin == only)
            continue;
        if (only != index)
            return index;
        only = origin;
    }
    return only;
}

static bool update_copy(uint32_t index, void *data) {
    const copy_search *search = data;
    km_propagation *facts = search->facts;
    if (facts->known[index].runs && !km_has_one_value(facts->known[index]) &&
        facts->origins[index] == index)
        facts->origins[index] = only_choice(facts, index);
    uint32_t before = search->announced[index];
    return (search->announced[index] = origin_of(facts, index)) != before;
}

static void find_copies(km_propagation *facts) {
    uint32_t count = facts->memory->function->value_count;
    g_autofree uint32_t *announced = g_new(uint32_t, count);
    for (uint32_t i = 0; i < count; i++)
        facts->origins[i] = announced[i] = i;
    g_autoptr(GArray) arcs = km_value_arcs(facts);
    km_dataflow_iterate(km_digraph_of(count, arcs), update_copy, &(copy_search){facts, announced});
    for (uint32_t i = 0; i < count; i++)
        facts->origins[i] = origin_of(facts, i);
}

/* The arcs to what an instruction needs. After the values, each place has a node that needs all
 * its writers. */
static void add_needs(const km_propagation *facts, uint32_t index, GArray *arcs) {
    const km_footprints *memory = facts->memory;
    const km_flat_value *value = &memory->function->values[index];
    for (uint32_t i = 0; i < value->operand_count; i++) {
        uint32_t used = value->operands[i].value;
        bool chooses = value->opcode == LLVMPHI || (value->opcode == LLVMSelect && i);
        if (memory->effects[index].is_marker && memory->function->values[used].is_variable)
            km_add_arc(arcs, used, index);
        else if (!km_has_one_value(facts->known[used]) &&
                 (!chooses || may_be_chosen(facts, value, i)))
            km_add_arc(arcs, index, facts->origins[used]);
    }
    const km_neighbours *links = facts->chains->links, *read = memory->places_of[KM_READS],
                        *written = memory->places_of[KM_WRITES];
    for (uint32_t i = links->first[index]; i < links->first[index + 1]; i++)
        if (km_linked_source(facts->chains, i).instruction != KM_NO_INDEX)
            km_add_arc(arcs, index, km_linked_source(facts->chains, i).instruction);
    for (uint32_t i = read->first[index];
         facts->chains->is_crowded[index] && i < read->first[index + 1]; i++)
        km_add_arc(arcs, index, memory->function->value_count + read->nodes[i]);
    for (uint32_t i = written->first[index]; i < written->first[index + 1]; i++)
        km_add_arc(arcs, memory->function->value_count + written->nodes[i], index);
}

static bool is_observable(const km_footprints *memory, uint32_t index) {
    const km_flat_function *function = memory->function;
    return memory->effects[index].must_stay || km_touches_shared(memory, KM_WRITES, index) ||
           index + 1 == function->blocks[function->values[index].block].end;
}

static void find_needed(km_propagation *facts) {
    const km_flat_function *function = facts->memory->function;
    g_autoptr(GArray) arcs = g_array_new(false, false, sizeof(km_arc)),
                      roots = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t i = 0; i < function->instruction_count; i++) {
        if (!facts->known[i].runs)
            continue;
        add_needs(facts, i, arcs);
        if (is_observable(facts->memory, i))
            g_array_append_val(roots, i);
    }
    facts->is_needed =
        km_dataflow_reach(km_digraph_of(function->value_count + facts->memory->places->len, arcs),
                          KM_FORWARD, (const void *)roots->data, roots->len);
    for (uint32_t i = 0; i < function->instruction_count; i++)
        facts->is_needed[i] &= facts->known[i].runs;
}

km_propagation *km_propagate(const km_footprints *memory, GError **error) {
    const km_flat_function *function = memory->function;
    g_autoptr(km_propagation) facts = g_new(km_propagation, 1);
    *facts = (km_propagation){.memory = memory,
                              .known = g_new(km_known, function->value_count),
                              .origins = g_new(uint32_t, function->value_count)};
    g_autoptr(GArray) branches = g_array_copy(function->branches);
    bool reads = memory->places_of[KM_READS]->first[function->instruction_count];
    for (int round = 0; round < MOST_ROUNDS; round++) {
        if (!follow_memory(facts, branches, error))
            return NULL;
        km_find_constants(facts);
        if (!reads || !drop_dead_branches(facts, branches))
            break;
    }
    find_copies(facts);
    find_needed(facts);
    return g_steal_pointer(&facts);
}

void km_propagation_free(km_propagation *facts) {
    if (!facts)
        return;
    km_chains_free(facts->chains);
    km_available_free(facts->stores);
    g_free(facts->known);
    g_free(facts->origins);
    g_free(facts->is_needed);
    g_free(facts);
}
