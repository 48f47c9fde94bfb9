/* Solves dataflow problems over sets of bits, on any directed graph. */
#ifndef KM_BASE_DATAFLOW_H
#define KM_BASE_DATAFLOW_H

#include "base/error.h"

/* A set for each node. */
typedef struct {
    size_t node_count, bit_count;
    size_t stride; /* the words of one set */
    uint64_t words[];
} km_bit_sets;

/* All empty. Release them with g_free. */
km_bit_sets *km_bit_sets_new(size_t node_count, size_t bit_count);

static inline void km_bits_add(km_bit_sets *sets, size_t node, size_t bit) {
    sets->words[node * sets->stride + bit / 64] |= UINT64_C(1) << bit % 64;
}

static inline bool km_bits_have(const km_bit_sets *sets, size_t node, size_t bit) {
    return sets->words[node * sets->stride + bit / 64] >> bit % 64 & 1;
}

/* Adds the bits from `first` up to, but without, `end`. */
void km_bits_add_range(km_bit_sets *sets, size_t node, size_t first, size_t end);

/* The first bit of a set from `first` up to `end`, or `end` if there is none. */
size_t km_bits_next(const km_bit_sets *sets, size_t node, size_t first, size_t end);

typedef struct {
    uint32_t from, to;
} km_arc;

typedef struct {
    size_t node_count;
    const km_arc *arcs;
    size_t arc_count;
} km_digraph;

/* `arcs` holds km_arc, and is borrowed. */
static inline km_digraph km_digraph_of(size_t node_count, const GArray *arcs) {
    return (km_digraph){node_count, (const void *)arcs->data, arcs->len};
}

static inline void km_add_arc(GArray *arcs, uint32_t from, uint32_t to) {
    g_array_append_vals(arcs, &(km_arc){from, to}, 1);
}

typedef enum { KM_FORWARD, KM_BACKWARD } km_direction;
typedef enum { KM_MEET_UNION, KM_MEET_INTERSECTION } km_meet;

/* Node n leads to `nodes` from first[n] up to first[n + 1], in the order of the arcs. */
typedef struct {
    uint32_t *nodes;
    uint32_t first[];
} km_neighbours;

/* Release them with g_free. */
km_neighbours *km_neighbours_new(km_digraph graph, km_direction direction);

/* Every node, in an order where only arcs that close a cycle lead back. Of the nodes that node 0
 * leads to, each comes after its dominators. */
uint32_t *km_reverse_postorder(km_digraph graph);

/* The bits of a node from `first` up to, but without, `end`. */
typedef struct {
    uint32_t node, first, end;
} km_bit_range;

/* Appends to an array of km_bit_range, or widens its last one. */
void km_add_range(GArray *ranges, uint32_t node, uint32_t first, uint32_t end);

/* What leaves a node is gen + (what arrives - kill). */
typedef struct {
    km_digraph graph;
    size_t bit_count;
    km_direction direction;
    km_meet meet;
    const GArray *gen, *kill; /* km_bit_range, in any order; `kill` may be NULL */
} km_dataflow;

/* What arrives at each node: at its start going forward, and at its end going backward. Nothing
 * arrives where no arc does. It is the least solution for a union and the greatest for an
 * intersection. */
km_bit_sets *km_dataflow_solve(const km_dataflow *problem);

/* Bit 0 of the slice is bit `offset` of the problem. */
typedef void km_slice_reader(const km_bit_sets *arriving, size_t offset, void *data);

/* The same solution in memory that grows with the nodes alone: a few words of each at a time, from
 * the lowest bits to the highest. */
void km_dataflow_solve_in_slices(const km_dataflow *problem, km_slice_reader *read, void *data);

/* Whether each node is at the end of a path, which may be empty, from one of the roots. */
bool *km_dataflow_reach(km_digraph graph, km_direction direction, const uint32_t *roots,
                        size_t root_count);

/* The arcs that node 0 leads to. */
GArray *km_arcs_from_entry(km_digraph graph);

/* For a problem that gen and kill cannot express. Updates every node, and again whenever `update`
 * has returned true for one that has an arc to it. */
void km_dataflow_iterate(km_digraph graph, bool (*update)(uint32_t node, void *data), void *data);

#endif
