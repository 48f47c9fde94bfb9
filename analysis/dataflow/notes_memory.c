#include "analysis/dataflow/fold.h"
#include "analysis/dataflow/notes.h"
#include "analysis/dataflow/propagation.h"
#include "base/compare.h"

#include <math.h>

/* A variable of another function is "@f:%x". `function` may be NULL. */
static json_t *name_object(const km_noted_module *module, LLVMValueRef function, uint32_t index) {
    const km_pointee *object = km_pointee_at(module->memory->pointers, index);
    if (index == KM_OUTSIDE)
        return json_string("outside");
    if (!object->function || object->function == function)
        return km_name_of(module, object->source);
    return json_sprintf("%s:%s", (const char *)g_hash_table_lookup(module->names, object->function),
                        (const char *)g_hash_table_lookup(module->names, object->source));
}

static json_t *name_definition(const km_notes *notes, uint32_t bit, const void *chains) {
    km_chain_source source =
        g_array_index(((const km_chains *)chains)->sources, km_chain_source, bit);
    uint32_t object = g_array_index(notes->memory->places, uint32_t, source.place);
    return json_pack("[oo]", name_object(notes->module, notes->function->source, object),
                     source.instruction == KM_NO_INDEX ? json_null()
                                                       : json_integer(source.instruction));
}

static void note_crowding(const km_notes *notes, const km_chains *chains, uint32_t instruction) {
    if (chains->is_crowded[instruction])
        json_object_set_new(notes->instructions[instruction], "incomplete", json_true());
}

bool km_note_definitions(const km_notes *notes, GError **error) {
    const km_flat_function *function = notes->function;
    g_autoptr(GArray) arcs = km_entered_arcs(function, function->branches);
    g_auto(km_kept_sets) kept = km_block_sets_new(function, KM_FORWARD);
    km_chain_query query = {KM_WRITES, KM_READS, arcs, .read = km_keep_sets, .data = &kept};
    g_autoptr(km_chains) chains = km_chains_new(notes->memory, &query, error);
    if (!chains)
        return false;
    km_note_sets(notes, &kept, notes->blocks, (const char *[]){"in", "out", NULL}, name_definition,
                 chains);
    for (uint32_t i = 0; i < function->instruction_count; i++) {
        if (notes->memory->effects[i].anywhere[KM_READS])
            continue;
        for (uint32_t n = chains->links->first[i]; n < chains->links->first[i + 1]; n++)
            km_note_member(notes->instructions[i], "reads",
                           name_definition(notes, chains->links->nodes[n], chains));
        note_crowding(notes, chains, i);
    }
    return true;
}

/* It lists each once, in order, and empties the array. */
static void note_instructions(json_t *object, const char *key, GArray *instructions) {
    g_array_sort(instructions, km_compare_indices);
    const uint32_t *each = (const void *)instructions->data;
    for (size_t i = 0; i < instructions->len; i++)
        if (each[i] != KM_NO_INDEX && (!i || each[i] != each[i - 1]))
            km_note_member(object, key, json_integer(each[i]));
    g_array_set_size(instructions, 0);
}

bool km_note_dependence(const km_notes *notes, GError **error) {
    static const struct {
        const char *key;
        km_access_kind earlier, later;
    } kinds[] = {{"flow", KM_WRITES, KM_READS},
                 {"anti", KM_READS, KM_WRITES},
                 {"output", KM_WRITES, KM_WRITES}};
    const km_flat_function *function = notes->function;
    g_autoptr(GArray) arcs = km_entered_arcs(function, function->branches),
                      found = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t i = 0; i < function->instruction_count; i++) {
        const km_flat_value *user = &function->values[i];
        for (uint32_t n = 0; n < user->operand_count; n++)
            if (user->operands[n].value < function->instruction_count)
                g_array_append_val(found, user->operands[n].value);
        note_instructions(notes->instructions[i], "uses", found);
    }
    for (size_t kind = 0; kind < G_N_ELEMENTS(kinds); kind++) {
        km_chain_query query = {kinds[kind].earlier, kinds[kind].later, .arcs = arcs};
        g_autoptr(km_chains) chains = km_chains_new(notes->memory, &query, error);
        if (!chains)
            return false;
        for (uint32_t i = 0; i < function->instruction_count; i++) {
            for (uint32_t n = chains->links->first[i]; n < chains->links->first[i + 1]; n++)
                g_array_append_vals(found, &(uint32_t){km_linked_source(chains, n).instruction}, 1);
            note_instructions(notes->instructions[i], kinds[kind].key, found);
            note_crowding(notes, chains, i);
        }
    }
    return true;
}

static json_t *name_expression(const km_notes *notes, uint32_t bit, const void *available) {
    uint32_t first = g_array_index(((const km_available *)available)->firsts, uint32_t, bit);
    return km_name_of(notes->module, notes->function->values[first].source);
}

bool km_note_available(const km_notes *notes, GError **error) {
    const km_flat_function *function = notes->function;
    g_autoptr(GArray) arcs = km_entered_arcs(function, function->branches);
    g_auto(km_kept_sets) kept = km_block_sets_new(function, KM_FORWARD);
    km_available_query query = {.arcs = arcs, .read = km_keep_sets, .data = &kept};
    g_autoptr(km_available) available = km_available_new(notes->memory, &query, error);
    if (!available)
        return false;
    km_note_sets(notes, &kept, notes->blocks, (const char *[]){"in", "out", NULL}, name_expression,
                 available);
    for (uint32_t i = 0; i < function->instruction_count; i++) {
        uint32_t bit = available->bits[i];
        if (bit != KM_NO_INDEX && g_array_index(available->firsts, uint32_t, bit) != i)
            json_object_set_new(notes->instructions[i], "same_as",
                                name_expression(notes, bit, available));
        if (available->found[i] != KM_NO_INDEX)
            json_object_set_new(notes->instructions[i], "redundant", json_true());
    }
    return true;
}

static json_t *number_of(uint64_t bits, km_number_type type) {
    if (!type.is_real)
        return json_integer(type.width == 1 ? (int64_t)bits : km_signed_value(bits, type));
    double real = km_real_value(bits);
    return isinf(real) ? json_string(real > 0 ? "inf" : "-inf") : json_real(real);
}

static void note_constant(const km_notes *notes, const km_propagation *facts, uint32_t index) {
    const km_flat_value *value = &notes->function->values[index];
    if (value->is_variable && km_has_one_value(facts->known[index]))
        json_object_set_new(notes->instructions[index], "constant",
                            number_of(facts->known[index].ones, value->number));
}

static void note_copy(const km_notes *notes, const km_propagation *facts, uint32_t index) {
    if (facts->origins[index] != index)
        json_object_set_new(
            notes->instructions[index], "copy_of",
            km_name_of(notes->module, notes->function->values[facts->origins[index]].source));
}

static void note_death(const km_notes *notes, const km_propagation *facts, uint32_t index) {
    if (facts->known[index].runs && !facts->is_needed[index])
        json_object_set_new(notes->instructions[index], "dead", json_true());
}

static void note_dead_branches(const km_notes *notes, const km_propagation *facts) {
    const km_flat_function *function = notes->function;
    g_autofree uint32_t *noted = g_new0(uint32_t, function->block_count); /* 1 + from where */
    for (uint32_t block = 0; block < function->block_count; block++) {
        uint32_t last = function->blocks[block].end - 1;
        if (!facts->known[last].runs)
            json_object_set_new(notes->blocks[block], "never_runs", json_true());
        for (uint32_t i = function->successors->first[block];
             facts->known[last].runs && i < function->successors->first[block + 1]; i++) {
            uint32_t to = function->successors->nodes[i];
            if (!km_may_branch(facts, block, to) && noted[to] != block + 1)
                km_note_member(notes->instructions[last], "never_to",
                               json_incref(json_object_get(notes->blocks[to], "name")));
            noted[to] = block + 1;
        }
    }
}

static bool note_propagation(const km_notes *notes,
                             void (*note)(const km_notes *, const km_propagation *, uint32_t),
                             GError **error) {
    g_autoptr(km_propagation) facts = km_propagate(notes->memory, error);
    if (!facts)
        return false;
    for (uint32_t i = 0; i < notes->function->instruction_count; i++)
        note(notes, facts, i);
    note_dead_branches(notes, facts);
    return true;
}

bool km_note_constants(const km_notes *notes, GError **error) {
    return note_propagation(notes, note_constant, error);
}

bool km_note_copies(const km_notes *notes, GError **error) {
    return note_propagation(notes, note_copy, error);
}

bool km_note_dead_code(const km_notes *notes, GError **error) {
    return note_propagation(notes, note_death, error);
}

/* Lists sets of objects while it has room. */
typedef struct {
    const km_noted_module *module;
    LLVMValueRef function;
    json_t *whole;
    const char *key;
    int64_t room;
} target_lister;

static json_t *list_targets(target_lister *lister, const km_target_set *set) {
    if (lister->room < 0)
        return NULL;
    g_autoptr(GArray) objects = g_array_new(false, false, sizeof(uint32_t));
    km_list_targets(set, objects);
    g_autoptr(json_t) names = json_array();
    for (size_t i = 0; i < objects->len && lister->room >= 0; i++) {
        json_t *name =
            name_object(lister->module, lister->function, g_array_index(objects, uint32_t, i));
        lister->room -= (int64_t)json_string_length(name);
        json_array_append_new(names, name);
    }
    if (lister->room >= 0)
        return g_steal_pointer(&names);
    km_note_member(lister->whole, "omitted", json_string(lister->key));
    return NULL;
}

bool km_note_points_to(const km_notes *notes, G_GNUC_UNUSED GError **error) {
    const km_flat_function *function = notes->function;
    target_lister lister = {notes->module, function->source, notes->whole, "points_to",
                            km_room_for_names(notes)};
    json_t *arguments = json_object();
    for (uint32_t i = 0; i < function->value_count; i++) {
        const km_flat_value *value = &function->values[i];
        const km_target_set *set = km_targets_of(notes->module->memory->pointers, value->source);
        json_t *names = set && value->is_variable ? list_targets(&lister, set) : NULL;
        if (names && i < function->instruction_count)
            json_object_set_new(notes->instructions[i], "points_to", names);
        else if (names)
            json_object_set_new(arguments, g_hash_table_lookup(notes->module->names, value->source),
                                names);
    }
    json_object_set_new(notes->whole, "points_to", arguments);
    return true;
}

json_t *km_note_objects(const km_noted_module *module) {
    const km_points_to *pointers = module->memory->pointers;
    json_t *whole = json_pack("{s{}s[]}", "holds", "escaped");
    target_lister lister = {module, NULL, whole, "holds", KM_MOST_NAME_BYTES};
    for (uint32_t i = KM_OUTSIDE + 1; i < km_pointee_count(pointers); i++) {
        const km_pointee *object = km_pointee_at(pointers, i);
        g_autoptr(json_t) name = name_object(module, NULL, i),
                          held = object->may_hold_pointers ? list_targets(&lister, object->contents)
                                                           : NULL;
        if (json_array_size(held))
            json_object_set(json_object_get(whole, "holds"), json_string_value(name), held);
        if (object->has_escaped &&
            !(LLVMIsAFunction(object->source) && LLVMIsDeclaration(object->source)))
            km_note_member(whole, "escaped", json_incref(name));
    }
    return whole;
}
