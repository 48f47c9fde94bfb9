/* Which accesses of memory reach which: reaching definitions, and the three kinds of dependence. An
 * access of a place reaches until a store overwrites the whole place. */
#ifndef KM_ANALYSIS_DATAFLOW_CHAINS_H
#define KM_ANALYSIS_DATAFLOW_CHAINS_H

#include "analysis/dataflow/memory.h"

typedef struct {
    uint32_t place;
    uint32_t instruction; /* KM_NO_INDEX for what the place holds when the function starts */
} km_chain_source;

typedef struct {
    km_access_kind earlier, later;
    const GArray *arcs; /* between points; see km_entered_arcs */
    /* What accesses `anywhere` is not told apart from the function's start, and gets no links. */
    bool is_coarse;
    km_slice_reader *read; /* also sees the sources that arrive at each point; may be NULL */
    void *data;
} km_chain_query;

typedef struct {
    GArray *sources; /* km_chain_source, by bit */
    /* From an instruction to the sources that reach it in the places that it accesses. Two
     * instructions that both access `anywhere` are linked through the outside only. */
    km_neighbours *links;
    bool *is_crowded; /* by instruction: it has more links than were kept */
} km_chains;

km_chains *km_chains_new(const km_footprints *memory, const km_chain_query *query, GError **error);
void km_chains_free(km_chains *chains);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_chains, km_chains_free)

static inline km_chain_source km_linked_source(const km_chains *chains, uint32_t link) {
    return g_array_index(chains->sources, km_chain_source, chains->links->nodes[link]);
}

#endif
