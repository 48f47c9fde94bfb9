#include "analysis/graphs/memory.h"

#include "analysis/ir/queries.h"
#include "base/dataflow.h"

typedef struct {
    int32_t node, block; /* the block is counted within the function */
    bool writes;
} touch;

typedef struct {
    km_ir_graph *work;
    int32_t first_block;
    GHashTable *places;     /* an alloca, or NULL for the rest -> its array in `touches` */
    GPtrArray *touches;     /* for each place, a GArray of touch in order */
    GPtrArray *terminators; /* by block */
} survey;

static int32_t block_of(const survey *found, LLVMValueRef value) {
    int32_t node = km_ir_graph_node(found->work, value);
    return km_graph_node(found->work->graph, (size_t)node)->block - found->first_block;
}

static LLVMValueRef place_of(LLVMValueRef pointer) {
    /* In a block that is never reached, an instruction may use itself. */
    enum { MOST_STEPS = 64 };
    for (int step = 0; step < MOST_STEPS; step++)
        if (LLVMIsAGetElementPtrInst(pointer) || LLVMIsABitCastInst(pointer) ||
            LLVMIsAAddrSpaceCastInst(pointer))
            pointer = LLVMGetOperand(pointer, 0);
        else
            break;
    return LLVMIsAAllocaInst(pointer);
}

static void note(survey *found, LLVMValueRef instruction, LLVMValueRef place,
                 km_access_kind access) {
    GArray *touches = g_hash_table_lookup(found->places, place);
    if (!touches) {
        touches = g_array_new(false, false, sizeof(touch));
        g_hash_table_insert(found->places, place, touches);
        g_ptr_array_add(found->touches, touches);
    }
    touch one = {km_ir_graph_node(found->work, instruction), block_of(found, instruction),
                 access == KM_WRITES};
    if (!touches->len || g_array_index(touches, touch, touches->len - 1).node != one.node)
        g_array_append_val(touches, one);
}

static void note_call(survey *found, LLVMValueRef call) {
    bool writes = km_call_may(call, KM_WRITES);
    if (!writes && !km_call_may(call, KM_READS))
        return;
    note(found, call, NULL, writes ? KM_WRITES : KM_READS);
    for (unsigned i = 0; i < LLVMGetNumArgOperands(call); i++)
        note(found, call, place_of(LLVMGetOperand(call, i)), writes ? KM_WRITES : KM_READS);
}

static void note_instruction(survey *found, LLVMValueRef instruction) {
    switch (LLVMGetInstructionOpcode(instruction)) {
    case LLVMLoad:
        note(found, instruction, place_of(LLVMGetOperand(instruction, 0)), KM_READS);
        break;
    case LLVMStore:
        note(found, instruction, place_of(LLVMGetOperand(instruction, 1)), KM_WRITES);
        break;
    case LLVMAtomicRMW:
    case LLVMAtomicCmpXchg:
        note(found, instruction, place_of(LLVMGetOperand(instruction, 0)), KM_WRITES);
        break;
    case LLVMFence:
        note(found, instruction, NULL, KM_WRITES);
        break;
    case LLVMCall:
    case LLVMInvoke:
        note_call(found, instruction);
        break;
    default:
        break;
    }
    if (LLVMIsATerminatorInst(instruction))
        g_ptr_array_add(found->terminators, instruction);
}

/* A touch that no write of its place precedes in its block. */
typedef struct {
    touch at;
    uint32_t first_bit, end_bit; /* of the place */
} opening;

/* A bit stands for the last write of a place in a block. */
typedef struct {
    km_graph *graph;
    GArray *writers; /* int32_t: by bit, its node */
    GArray *openings, *gen, *kill;
} writes;

static void add_edge(const writes *all, int32_t write, int32_t node) {
    km_graph_add_edge(all->graph, (km_edge){write, node, KM_FLOW_MEMORY, 0});
}

/* Adds the edges within blocks, and notes what the others depend on. */
static void add_place(const writes *all, const GArray *touches) {
    const touch *each = (const touch *)touches->data;
    uint32_t first_bit = all->writers->len, first_opening = all->openings->len,
             first_kill = all->kill->len;
    int32_t last = KM_MISSING;
    for (size_t i = 0; i < touches->len; i++) {
        if (last == KM_MISSING)
            g_array_append_vals(all->openings, &(opening){each[i], first_bit, 0}, 1);
        else
            add_edge(all, last, each[i].node);
        last = each[i].writes ? each[i].node : last;
        if (last == KM_MISSING || (i + 1 < touches->len && each[i + 1].block == each[i].block))
            continue;
        km_add_range(all->gen, (uint32_t)each[i].block, all->writers->len, all->writers->len + 1);
        g_array_append_vals(all->kill, &(km_bit_range){(uint32_t)each[i].block, first_bit, 0}, 1);
        g_array_append_val(all->writers, last);
        last = KM_MISSING;
    }
    for (size_t i = first_opening; i < all->openings->len; i++)
        g_array_index(all->openings, opening, i).end_bit = all->writers->len;
    for (size_t i = first_kill; i < all->kill->len; i++)
        g_array_index(all->kill, km_bit_range, i).end = all->writers->len;
}

static void read_last_writes(const km_bit_sets *arriving, size_t offset, void *data) {
    const writes *all = data;
    for (size_t i = 0; i < all->openings->len; i++) {
        opening each = g_array_index(all->openings, opening, i);
        size_t end = MIN(MAX(each.end_bit, offset) - offset, arriving->bit_count);
        size_t bit = km_bits_next(arriving, (size_t)each.at.block,
                                  MAX(each.first_bit, offset) - offset, end);
        if (bit < end)
            add_edge(all, g_array_index(all->writers, int32_t, offset + bit), each.at.node);
    }
}

static GArray *list_branches(const survey *found) {
    g_autoptr(GArray) arcs = g_array_new(false, false, sizeof(km_arc));
    for (uint32_t block = 0; block < found->terminators->len; block++) {
        LLVMValueRef last = found->terminators->pdata[block];
        for (unsigned i = 0; i < LLVMGetNumSuccessors(last); i++)
            km_add_arc(arcs, block,
                       (uint32_t)block_of(found, LLVMBasicBlockAsValue(LLVMGetSuccessor(last, i))));
    }
    return km_arcs_from_entry(km_digraph_of(found->terminators->len, arcs));
}

static void add_edges(const survey *found) {
    g_autoptr(GArray) arcs = list_branches(found),
                      writers = g_array_new(false, false, sizeof(int32_t)),
                      openings = g_array_new(false, false, sizeof(opening)),
                      gen = g_array_new(false, false, sizeof(km_bit_range)),
                      kill = g_array_new(false, false, sizeof(km_bit_range));
    writes all = {found->work->graph, writers, openings, gen, kill};
    for (size_t i = 0; i < found->touches->len; i++)
        add_place(&all, found->touches->pdata[i]);
    km_dataflow problem = {km_digraph_of(found->terminators->len, arcs),
                           writers->len,
                           KM_FORWARD,
                           KM_MEET_INTERSECTION,
                           gen,
                           kill};
    km_dataflow_solve_in_slices(&problem, read_last_writes, &all);
}

void km_add_memory_edges(km_ir_graph *work, const GPtrArray *instructions) {
    g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) touches = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    g_autoptr(GPtrArray) terminators = g_ptr_array_new();
    survey found = {work, 0, places, touches, terminators};
    found.first_block = block_of(&found, instructions->pdata[0]);
    for (size_t i = 0; i < instructions->len; i++)
        note_instruction(&found, instructions->pdata[i]);
    add_edges(&found);
}
