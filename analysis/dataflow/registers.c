#include "analysis/dataflow/registers.h"

void km_spread_roots(km_digraph graph, km_direction direction, km_meet meet, const uint32_t *roots,
                     size_t root_count, km_slice_reader *read, void *data) {
    g_autoptr(GArray) gen = g_array_new(false, false, sizeof(km_bit_range));
    for (uint32_t i = 0; i < root_count; i++)
        km_add_range(gen, roots[i], i, i + 1);
    km_dataflow_solve_in_slices(&(km_dataflow){graph, root_count, direction, meet, gen, NULL}, read,
                                data);
}

typedef struct {
    const uint32_t *order;
    uint32_t *nearest;
} dominator_search;

/* The bits are in reverse postorder, so the highest is the nearest dominator. */
static void read_dominators(const km_bit_sets *arriving, size_t offset, void *data) {
    const dominator_search *search = data;
    for (size_t block = 0; block < arriving->node_count; block++) {
        const uint64_t *words = arriving->words + block * arriving->stride;
        size_t end = arriving->stride;
        while (end && !words[end - 1])
            end--;
        if (end)
            search->nearest[block] =
                search->order[offset + 64 * end - 1 - (size_t)__builtin_clzll(words[end - 1])];
    }
}

uint32_t *km_immediate_dominators(const km_flat_function *function) {
    g_autoptr(GArray) branches =
        km_arcs_from_entry(km_digraph_of(function->block_count, function->branches));
    km_digraph graph = km_digraph_of(function->block_count, branches);
    g_autofree uint32_t *order = km_reverse_postorder(graph);
    dominator_search search = {order, g_new(uint32_t, graph.node_count)};
    for (size_t block = 0; block < graph.node_count; block++)
        search.nearest[block] = KM_NO_INDEX;
    km_spread_roots(graph, KM_FORWARD, KM_MEET_INTERSECTION, order, graph.node_count,
                    read_dominators, &search);
    return search.nearest;
}

void km_solve_liveness(const km_flat_function *function, km_slice_reader *read, void *data) {
    g_autoptr(GArray) arcs = km_point_arcs(function, function->branches),
                      uses = g_array_new(false, false, sizeof(km_bit_range)),
                      definitions = g_array_new(false, false, sizeof(km_bit_range));
    uint32_t count = 0;
    for (uint32_t i = 0; i < function->instruction_count; i++) {
        const km_flat_value *user = &function->values[i];
        km_add_range(definitions, km_point_of(function, i), i, i + 1);
        for (const km_flat_operand *at = user->operands; at < user->operands + user->operand_count;
             at++) {
            if (!function->values[at->value].is_variable)
                continue;
            uint32_t point =
                user->opcode == LLVMPHI ? km_end_of(function, at->block) : km_point_of(function, i);
            km_add_range(uses, point, at->value, at->value + 1);
            count = MAX(count, at->value + 1);
        }
    }
    km_dataflow problem = {km_digraph_of(km_point_count(function), arcs),
                           MAX(count, function->instruction_count),
                           KM_BACKWARD,
                           KM_MEET_UNION,
                           uses,
                           definitions};
    km_dataflow_solve_in_slices(&problem, read, data);
}

GArray *km_use_arcs(const km_flat_function *function) {
    GArray *arcs = g_array_new(false, false, sizeof(km_arc));
    for (uint32_t i = 0; i < function->instruction_count; i++)
        for (uint32_t n = 0; n < function->values[i].operand_count; n++)
            km_add_arc(arcs, function->values[i].operands[n].value, i);
    return arcs;
}

static bool commutes(const km_flat_value *value) {
    int test = value->predicate;
    switch (value->opcode) {
    case LLVMAdd:
    case LLVMFAdd:
    case LLVMMul:
    case LLVMFMul:
    case LLVMAnd:
    case LLVMOr:
    case LLVMXor:
        return true;
    case LLVMICmp:
        return test == LLVMIntEQ || test == LLVMIntNE;
    case LLVMFCmp:
        return test == LLVMRealOEQ || test == LLVMRealONE || test == LLVMRealUEQ ||
               test == LLVMRealUNE || test == LLVMRealORD || test == LLVMRealUNO;
    default:
        return false;
    }
}

/* Two that may change places come in rising order. */
static uint32_t sorted_operand(const km_flat_value *value, uint32_t index) {
    bool swapped = commutes(value) && value->operands[0].value > value->operands[1].value;
    return value->operands[index ^ swapped].value;
}

static unsigned hash_operation(const void *key) {
    const km_flat_value *value = key;
    unsigned hash = value->opcode;
    for (uint32_t i = 0; i < value->operand_count; i++)
        hash = (hash ^ sorted_operand(value, i)) * 0x9E3779B1U;
    return hash;
}

static gboolean same_operation(const void *left, const void *right) {
    const km_flat_value *a = left, *b = right;
    bool same = a->opcode == b->opcode && a->predicate == b->predicate && a->type == b->type &&
                a->operand_count == b->operand_count;
    for (uint32_t i = 0; same && i < a->operand_count; i++)
        same = sorted_operand(a, i) == sorted_operand(b, i);
    return same;
}

uint32_t *km_find_twins(const km_flat_function *function, const bool *wanted) {
    g_autoptr(GHashTable) seen = g_hash_table_new(hash_operation, same_operation);
    uint32_t *twins = g_new(uint32_t, function->instruction_count);
    for (uint32_t i = 0; i < function->instruction_count; i++) {
        km_flat_value *value = &function->values[i];
        twins[i] = KM_NO_INDEX;
        if (!(wanted ? wanted[i] : value->is_expression))
            continue;
        const km_flat_value *first = g_hash_table_lookup(seen, value);
        if (!first)
            g_hash_table_add(seen, value);
        twins[i] = first ? (uint32_t)(first - function->values) : i;
    }
    return twins;
}
