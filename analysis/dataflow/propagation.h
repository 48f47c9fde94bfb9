/* Conditional constant propagation, copy propagation, and the code that they leave dead. */
#ifndef KM_ANALYSIS_DATAFLOW_PROPAGATION_H
#define KM_ANALYSIS_DATAFLOW_PROPAGATION_H

#include "analysis/dataflow/available.h"
#include "analysis/dataflow/chains.h"

/* The bits that have been seen as one, and as zero. Both are empty before a value is computed, and
 * they overlap once it varies. A terminator's value is the block that it leads to. */
typedef struct {
    uint64_t ones, zeros;
    bool runs;
} km_known;

static inline bool km_has_one_value(km_known known) {
    return (known.ones | known.zeros) && !(known.ones & known.zeros);
}

typedef struct {
    const km_footprints *memory;
    km_chains *chains;    /* reaching definitions, along the branches that may be taken */
    km_available *stores; /* likewise */
    /* By value. */
    km_known *known;
    uint32_t *origins; /* what it is a copy of, or itself */
    bool *is_needed;   /* once constants and copies are replaced */
} km_propagation;

km_propagation *km_propagate(const km_footprints *memory, GError **error);
void km_propagation_free(km_propagation *facts);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_propagation, km_propagation_free)

bool km_may_branch(const km_propagation *facts, uint32_t from, uint32_t to);

/* The steps of km_propagate, which share this: the value that a load is known to read from a store
 * through its pointer, or KM_NO_INDEX. */
uint32_t km_forwarded_to(const km_propagation *facts, uint32_t load);

/* From each value to the instructions that use it or may load it. */
GArray *km_value_arcs(const km_propagation *facts);

/* constants.c. It fills `known`. */
void km_find_constants(km_propagation *facts);

#endif
