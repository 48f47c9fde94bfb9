/* Makes the expressions of an estimate of work, each only once. Sums keep their constant outermost,
 * so that addresses which differ by a constant share the rest. */
#ifndef KM_ANALYSIS_WORK_NODES_H
#define KM_ANALYSIS_WORK_NODES_H

#include "formats/code/work.h"

typedef struct km_nodes km_nodes;

km_nodes *km_nodes_new(void);
void km_nodes_free(km_nodes *nodes);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_nodes, km_nodes_free)

size_t km_nodes_count(const km_nodes *nodes);
km_work_node km_nodes_at(const km_nodes *nodes, uint32_t index);

/* A node of no bits gets 64. */
uint32_t km_nodes_make(km_nodes *nodes, km_work_node node);
uint32_t km_nodes_constant(km_nodes *nodes, int64_t value);
uint32_t km_nodes_add(km_nodes *nodes, uint32_t a, uint32_t b);
uint32_t km_nodes_subtract(km_nodes *nodes, uint32_t a, uint32_t b);
uint32_t km_nodes_multiply(km_nodes *nodes, uint32_t a, uint32_t b);

/* A sum without its constant, which goes to `constant`. */
uint32_t km_nodes_strip(const km_nodes *nodes, uint32_t sum, int64_t *constant);

/* Whether it is made of constants alone. */
bool km_nodes_is_fixed(const km_nodes *nodes, uint32_t index);

/* Whether it is short, and made without an opaque value. */
bool km_nodes_is_simple(const km_nodes *nodes, uint32_t index);

/* Copies a node, with those it needs, to `kept` (of km_work_node); returns its index there. Nodes
 * that were copied before are not copied again, so `kept` must always be the same. */
uint32_t km_nodes_keep(km_nodes *nodes, uint32_t index, GArray *kept);

#endif
