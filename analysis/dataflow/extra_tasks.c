/* Labels from the analyses that DeepDataFlow does not have. */
#include "analysis/dataflow/examples.h"
#include "analysis/dataflow/propagation.h"
#include "analysis/load.h"

typedef struct {
    km_footprints *memory;
    GArray *arcs;
    km_chains *definitions;
    km_propagation *propagation;
    bool *has_available; /* by instruction */
    GError *failure;
} function_facts;

typedef struct {
    km_module_memory *memory;
    function_facts *functions;
} module_facts;

static const function_facts *facts_of(const km_labelling *labelling, size_t index) {
    return &((const module_facts *)labelling->facts)->functions[index];
}

static const km_points_to *pointers_of(const km_labelling *labelling) {
    return ((const module_facts *)labelling->facts)->memory->pointers;
}

static void find_facts(size_t index, void *data) {
    const module_facts *module = data;
    function_facts *facts = &module->functions[index];
    const km_flat_function *function = &module->memory->flat->functions[index];
    facts->arcs = km_entered_arcs(function, function->branches);
    facts->has_available = g_new0(bool, function->instruction_count);
    facts->memory = km_footprints_new(module->memory, index, &facts->failure);
    km_chain_query definitions = {KM_WRITES, KM_READS, .arcs = facts->arcs};
    km_available_query available = {.arcs = facts->arcs,
                                    .read = km_mark_any,
                                    .data =
                                        &(km_instruction_marks){function, facts->has_available}};
    if (!facts->failure)
        facts->definitions = km_chains_new(facts->memory, &definitions, &facts->failure);
    if (!facts->failure)
        facts->propagation = km_propagate(facts->memory, &facts->failure);
    if (!facts->failure)
        km_available_free(km_available_new(facts->memory, &available, &facts->failure));
}

static void clear_facts(function_facts *facts) {
    km_propagation_free(facts->propagation);
    km_chains_free(facts->definitions);
    km_footprints_free(facts->memory);
    g_array_unref(facts->arcs);
    g_free(facts->has_available);
    g_clear_error(&facts->failure);
}

static void find_readers(const km_labelling *labelling, size_t index, bool *eligible) {
    const function_facts *facts = facts_of(labelling, index);
    const km_chains *chains = facts->definitions;
    for (uint32_t i = 0; i < facts->memory->function->instruction_count; i++)
        if (!chains->is_crowded[i] && !facts->memory->effects[i].anywhere[KM_READS])
            for (uint32_t n = chains->links->first[i]; n < chains->links->first[i + 1]; n++)
                eligible[i] |= km_linked_source(chains, n).instruction != KM_NO_INDEX;
}

static int32_t answer_definitions(const km_rooted_example *example) {
    const km_chains *chains = facts_of(example->labelling, example->index)->definitions;
    for (uint32_t n = chains->links->first[example->root];
         n < chains->links->first[example->root + 1]; n++) {
        uint32_t writer = km_linked_source(chains, n).instruction;
        if (writer != KM_NO_INDEX)
            example->positive[km_instruction_node(example, writer)] = true;
    }
    return KM_MISSING;
}

static void find_available(const km_labelling *labelling, size_t index, bool *eligible) {
    for (uint32_t i = 0; i < labelling->flat->functions[index].instruction_count; i++)
        eligible[i] = facts_of(labelling, index)->has_available[i];
}

typedef struct {
    uint32_t point;
    bool *arrives; /* by bit */
} watched_point;

static void read_point(const km_bit_sets *arriving, size_t offset, void *data) {
    const watched_point *watched = data;
    for (size_t bit = 0; bit < arriving->bit_count; bit++)
        watched->arrives[offset + bit] = km_bits_have(arriving, watched->point, bit);
}

/* The same problem has been solved once, so it cannot fail. */
static int32_t answer_available(const km_rooted_example *example) {
    const function_facts *facts = facts_of(example->labelling, example->index);
    uint32_t count = example->function->instruction_count;
    g_autofree bool *arrives = g_new0(bool, count);
    watched_point root = {km_point_of(example->function, example->root), arrives};
    km_available_query query = {.arcs = facts->arcs, .read = read_point, .data = &root};
    g_autoptr(km_available) available = km_available_new(facts->memory, &query, NULL);
    for (uint32_t i = 0; i < count; i++)
        if (available->bits[i] != KM_NO_INDEX && arrives[available->bits[i]])
            example->positive[km_instruction_node(example, i)] = true;
    return KM_MISSING;
}

static bool is_constant(const km_propagation *facts, uint32_t instruction) {
    return facts->memory->function->values[instruction].is_variable &&
           km_has_one_value(facts->known[instruction]);
}

static void find_constants(const km_labelling *labelling, size_t index, bool *eligible) {
    for (uint32_t i = 0; i < labelling->flat->functions[index].instruction_count; i++)
        eligible[0] |= is_constant(facts_of(labelling, index)->propagation, i);
}

static int32_t answer_constants(const km_rooted_example *example) {
    for (uint32_t i = 0; i < example->function->instruction_count; i++)
        if (is_constant(facts_of(example->labelling, example->index)->propagation, i))
            example->positive[km_variable_node(example, i)] = true;
    return KM_MISSING;
}

static void find_copied(const km_labelling *labelling, size_t index, bool *eligible) {
    const km_flat_function *function = &labelling->flat->functions[index];
    const uint32_t *origins = facts_of(labelling, index)->propagation->origins;
    for (uint32_t i = 0; i < function->instruction_count; i++)
        eligible[origins[i]] |= origins[i] != i && function->values[origins[i]].is_variable;
}

static int32_t answer_copies(const km_rooted_example *example) {
    const uint32_t *origins = facts_of(example->labelling, example->index)->propagation->origins;
    for (uint32_t i = 0; i < example->function->instruction_count; i++)
        if (origins[i] == example->root && i != example->root)
            example->positive[km_variable_node(example, i)] = true;
    return KM_MISSING;
}

static void find_dead(const km_labelling *labelling, size_t index, bool *eligible) {
    for (uint32_t i = 0; i < labelling->flat->functions[index].instruction_count; i++)
        eligible[0] |= !facts_of(labelling, index)->propagation->is_needed[i];
}

static int32_t answer_dead_code(const km_rooted_example *example) {
    const bool *is_needed = facts_of(example->labelling, example->index)->propagation->is_needed;
    for (uint32_t i = 0; i < example->function->instruction_count; i++)
        example->positive[km_instruction_node(example, i)] = !is_needed[i];
    return KM_MISSING;
}

static void find_pointers(const km_labelling *labelling, size_t index, bool *eligible) {
    const km_flat_function *function = &labelling->flat->functions[index];
    for (uint32_t i = 0; i < function->instruction_count; i++)
        eligible[i] = km_targets_of(pointers_of(labelling), function->values[i].source) &&
                      !km_pointee_of(pointers_of(labelling), function->values[i].source);
}

/* A global has a node in each function that names it, and these have one detail. */
static void mark_object(const km_rooted_example *example, const km_pointee *object) {
    const km_ir_graph *work = example->labelling->work;
    int32_t own = !object->source    ? 0
                  : object->function ? km_ir_graph_node(work, object->source)
                                     : KM_MISSING;
    int32_t named = km_value_node(work, object->source);
    if (own != KM_MISSING)
        example->positive[own] = true;
    for (size_t node = 0; own == KM_MISSING && (int32_t)node <= named; node++)
        if ((int32_t)node == named ||
            (!object->function && km_graph_node(work->graph, node)->detail ==
                                      km_graph_node(work->graph, (size_t)named)->detail))
            example->positive[node] = true;
}

static int32_t answer_points_to(const km_rooted_example *example) {
    const km_points_to *pointers = pointers_of(example->labelling);
    g_autoptr(GArray) objects = g_array_new(false, false, sizeof(uint32_t));
    km_list_targets(km_targets_of(pointers, example->function->values[example->root].source),
                    objects);
    for (size_t i = 0; i < objects->len; i++)
        mark_object(example, km_pointee_at(pointers, g_array_index(objects, uint32_t, i)));
    return KM_MISSING;
}

static bool extract(km_subject *subject, km_form *form, GError **error) {
    static const km_node_labeller labellers[] = {
        {KM_NODES_DEFINITIONS, false, find_readers, answer_definitions},
        {KM_NODES_AVAILABLE, false, find_available, answer_available},
        {KM_NODES_CONSTANTS, false, find_constants, answer_constants},
        {KM_NODES_COPIES, true, find_copied, answer_copies},
        {KM_NODES_DEAD_CODE, false, find_dead, answer_dead_code},
        {KM_NODES_POINTS_TO, true, find_pointers, answer_points_to}};
    g_autoptr(km_labelling) labelling = km_labelling_new(subject, error);
    g_autoptr(km_module_memory) memory =
        labelling ? km_module_memory_new(labelling->flat, error) : NULL;
    if (!memory)
        return false;
    size_t count = labelling->flat->function_count;
    g_autofree function_facts *functions = g_new0(function_facts, count);
    module_facts facts = {memory, functions};
    labelling->facts = &facts;
    km_flat_each_function(labelling->flat, find_facts, &facts);
    bool found = true;
    for (size_t i = 0; found && i < count; i++)
        found = !functions[i].failure ||
                km_fail(error, "a function is too large: %s", functions[i].failure->message);
    if (found)
        km_draw_examples(labelling, labellers, G_N_ELEMENTS(labellers), form->data);
    for (size_t i = 0; i < count; i++)
        clear_facts(&functions[i]);
    return found;
}

KM_ANALYSIS_TABLE const km_extractor km_extract_dataflow_extra = {.extract = extract};
