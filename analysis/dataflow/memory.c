#include "analysis/dataflow/memory.h"

enum { MOST_PAIRS = 16000000 };

km_module_memory *km_module_memory_new(const km_flat_module *flat, GError **error) {
    km_points_to *pointers = km_points_to_new(flat->source, error);
    if (!pointers)
        return NULL;
    km_module_memory *module = g_new(km_module_memory, 1);
    *module = (km_module_memory){flat, pointers, g_ptr_array_new_with_free_func(g_free)};
    for (size_t index = 0; index < flat->function_count; index++) {
        const km_flat_function *function = &flat->functions[index];
        km_effects *effects = g_new(km_effects, function->instruction_count);
        for (uint32_t i = 0; i < function->instruction_count; i++)
            effects[i] = km_effects_of(flat->source, function->values[i].source);
        g_ptr_array_add(module->effects, effects);
    }
    return module;
}

void km_module_memory_free(km_module_memory *module) {
    if (!module)
        return;
    km_points_to_free(module->pointers);
    g_ptr_array_unref(module->effects);
    g_free(module);
}

bool km_touches_shared(const km_footprints *memory, km_access_kind access, uint32_t instruction) {
    const km_neighbours *places = memory->places_of[access];
    for (uint32_t i = places->first[instruction]; i < places->first[instruction + 1]; i++)
        if (places->nodes[i] >= memory->outside)
            return true;
    return false;
}

bool km_check_pairs(size_t count, GError **error) {
    return count <= MOST_PAIRS ||
           km_fail(error, "its instructions and the objects that they may touch make over %d pairs",
                   MOST_PAIRS);
}

typedef struct {
    km_footprints *memory;
    const km_points_to *pointers;
    GHashTable *numbers; /* object -> place */
    GArray *escaped;     /* places */
    GArray *targets;     /* of the pointer at hand */
} survey;

static const km_pointee *object_at(const survey *found, const GArray *objects, size_t index) {
    return km_pointee_at(found->pointers, g_array_index(objects, uint32_t, index));
}

/* To follow a pointer to nothing is undefined, and nothing is promised of it. */
static void list_targets(const survey *found, LLVMValueRef pointer) {
    km_list_targets(km_targets_of(found->pointers, pointer), g_array_set_size(found->targets, 0));
    if (!found->targets->len)
        g_array_append_vals(found->targets, &(uint32_t){KM_OUTSIDE}, 1);
}

static int compare_objects(const void *left, const void *right, void *pointers) {
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    int order = km_pointee_at(pointers, a)->is_shared - km_pointee_at(pointers, b)->is_shared;
    return order ? order : (a > b) - (a < b);
}

static void add_place(const survey *found, uint32_t object) {
    if (g_hash_table_add(found->numbers, GUINT_TO_POINTER(object)))
        g_array_append_val(found->memory->places, object);
}

static void find_places(const survey *found) {
    km_footprints *memory = found->memory;
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    add_place(found, KM_OUTSIDE);
    for (uint32_t i = 0; i < KM_ACCESS_COUNT * memory->function->instruction_count; i++) {
        LLVMValueRef pointer = memory->effects[i / KM_ACCESS_COUNT].through[i % KM_ACCESS_COUNT];
        if (!pointer || !g_hash_table_add(seen, (void *)km_targets_of(found->pointers, pointer)))
            continue;
        list_targets(found, pointer);
        for (size_t n = 0; n < found->targets->len; n++)
            add_place(found, g_array_index(found->targets, uint32_t, n));
    }
    g_array_sort_with_data(memory->places, compare_objects, (void *)found->pointers);
    for (uint32_t place = 0; place < memory->places->len; place++) {
        const km_pointee *object = object_at(found, memory->places, place);
        g_hash_table_insert(found->numbers,
                            GUINT_TO_POINTER(g_array_index(memory->places, uint32_t, place)),
                            GUINT_TO_POINTER(place));
        memory->outside += !object->is_shared;
        if (object->has_escaped && object->is_shared)
            g_array_append_val(found->escaped, place);
    }
}

static void add_accesses(const survey *found, uint32_t instruction, km_access_kind access,
                         GArray *pairs) {
    const km_effects *effects = &found->memory->effects[instruction];
    list_targets(found, effects->through[access]);
    bool leads_outside = g_array_index(found->targets, uint32_t, 0) == KM_OUTSIDE;
    for (size_t i = 0; i < found->targets->len; i++) {
        const km_pointee *object = object_at(found, found->targets, i);
        void *key = GUINT_TO_POINTER(g_array_index(found->targets, uint32_t, i));
        if (!object->is_shared ||
            !(effects->anywhere[access] || (leads_outside && object->has_escaped)))
            km_add_arc(pairs, instruction,
                       GPOINTER_TO_UINT(g_hash_table_lookup(found->numbers, key)));
    }
    for (size_t i = 0; leads_outside && !effects->anywhere[access] && i < found->escaped->len; i++)
        km_add_arc(pairs, instruction, g_array_index(found->escaped, uint32_t, i));
    /* A pointer to a shared variable may lead to that of another call of its function. */
    const km_pointee *first = object_at(found, found->targets, 0);
    if (effects->size && found->targets->len == 1)
        found->memory->is_whole[instruction] =
            effects->size == first->size &&
            (!first->function || !first->is_shared || first->source == effects->through[access]);
}

static bool find_accesses(const survey *found, km_access_kind access, GError **error) {
    km_footprints *memory = found->memory;
    g_autoptr(GArray) pairs = g_array_new(false, false, sizeof(km_arc));
    for (uint32_t i = 0; i < memory->function->instruction_count; i++) {
        if (memory->effects[i].through[access])
            add_accesses(found, i, access, pairs);
        if (!km_check_pairs(pairs->len, error))
            return false;
    }
    memory->places_of[access] =
        km_neighbours_new(km_digraph_of(memory->function->instruction_count, pairs), KM_FORWARD);
    memory->accessors_of[access] =
        km_neighbours_new(km_digraph_of(memory->places->len, pairs), KM_BACKWARD);
    return true;
}

km_footprints *km_footprints_new(const km_module_memory *module, size_t function, GError **error) {
    g_autoptr(km_footprints) memory = g_new0(km_footprints, 1);
    memory->function = &module->flat->functions[function];
    memory->effects = module->effects->pdata[function];
    memory->places = g_array_new(false, false, sizeof(uint32_t));
    memory->is_whole = g_new0(bool, memory->function->instruction_count);
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) escaped = g_array_new(false, false, sizeof(uint32_t)),
                      targets = g_array_new(false, false, sizeof(uint32_t));
    survey found = {memory, module->pointers, numbers, escaped, targets};
    find_places(&found);
    return find_accesses(&found, KM_READS, error) && find_accesses(&found, KM_WRITES, error)
               ? g_steal_pointer(&memory)
               : NULL;
}

void km_footprints_free(km_footprints *memory) {
    if (!memory)
        return;
    for (size_t access = 0; access < KM_ACCESS_COUNT; access++) {
        g_free(memory->places_of[access]);
        g_free(memory->accessors_of[access]);
    }
    g_array_unref(memory->places);
    g_free(memory->is_whole);
    g_free(memory);
}
