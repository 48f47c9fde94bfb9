/* What has been computed or stored on every path, with no write since that may change it. */
#ifndef KM_ANALYSIS_DATAFLOW_AVAILABLE_H
#define KM_ANALYSIS_DATAFLOW_AVAILABLE_H

#include "analysis/dataflow/memory.h"

typedef struct {
    bool of_stores;        /* rather than of expressions and plain loads */
    const GArray *arcs;    /* between points; see km_entered_arcs */
    km_slice_reader *read; /* also sees the bits that arrive at each point; may be NULL */
    void *data;
} km_available_query;

/* Twins share a bit. */
typedef struct {
    GArray *firsts;  /* uint32_t, by bit: the first instruction that has it */
    uint32_t *bits;  /* by instruction, or KM_NO_INDEX */
    uint32_t *found; /* likewise the first of its twins, if that is available before it; or for a
                        plain load, an available store through its pointer and of its type */
} km_available;

km_available *km_available_new(const km_footprints *memory, const km_available_query *query,
                               GError **error);
void km_available_free(km_available *available);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_available, km_available_free)

#endif
