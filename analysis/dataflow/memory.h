/* The objects that each of a function's instructions may read and write. */
#ifndef KM_ANALYSIS_DATAFLOW_MEMORY_H
#define KM_ANALYSIS_DATAFLOW_MEMORY_H

#include "analysis/dataflow/effects.h"
#include "analysis/dataflow/flat.h"
#include "analysis/dataflow/points_to.h"

/* What must be asked of LLVM before the threads start. */
typedef struct {
    const km_flat_module *flat;
    km_points_to *pointers;
    GPtrArray *effects; /* for each function, km_effects by instruction */
} km_module_memory;

km_module_memory *km_module_memory_new(const km_flat_module *flat, GError **error);
void km_module_memory_free(km_module_memory *module);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_module_memory, km_module_memory_free)

/* A place is an object that the function's pointers lead to. Those that are shared come last, and
 * the first of them is the outside. */
typedef struct {
    const km_flat_function *function;
    const km_effects *effects;
    GArray *places; /* uint32_t: objects */
    uint32_t outside;
    /* An instruction's places, and a place's instructions. An instruction that accesses `anywhere`
     * has all the shared places too, which are not listed. */
    km_neighbours *places_of[KM_ACCESS_COUNT], *accessors_of[KM_ACCESS_COUNT];
    bool *is_whole; /* by instruction: a plain load or store of all of its one place */
} km_footprints;

km_footprints *km_footprints_new(const km_module_memory *module, size_t function, GError **error);
void km_footprints_free(km_footprints *memory);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_footprints, km_footprints_free)

/* The first of the places that an instruction lists; it must have one. */
static inline uint32_t km_first_place(const km_footprints *memory, km_access_kind access,
                                      uint32_t instruction) {
    return memory->places_of[access]->nodes[memory->places_of[access]->first[instruction]];
}

/* Whether an instruction lists a place that is shared. */
bool km_touches_shared(const km_footprints *memory, km_access_kind access, uint32_t instruction);

/* Whether that many pairs of an instruction and a place can be kept. */
bool km_check_pairs(size_t count, GError **error);

#endif
