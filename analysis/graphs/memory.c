#include "analysis/graphs/memory.h"

#include "analysis/dataflow/effects.h"

typedef struct {
    int32_t node, block; /* the block is counted within the function */
    bool writes;
} touch;

/* What may stand for the last write, beside a node. */
enum { UNREACHED = -1, NOT_ONE = -2 };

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

/* The last write on entering each block. A block is met at most twice, as its answer can only go
 * from none to one write, and from there to NOT_ONE. */
static int32_t *find_last_writes(const survey *found, const GArray *touches) {
    size_t count = found->terminators->len;
    int32_t *entering = g_new(int32_t, count);
    g_autofree int32_t *own = g_new(int32_t, count), *pending = g_new(int32_t, 2 * count);
    for (size_t block = 0; block < count; block++)
        entering[block] = own[block] = UNREACHED;
    for (size_t i = 0; i < touches->len; i++) {
        const touch *one = &g_array_index(touches, touch, i);
        if (one->writes)
            own[one->block] = one->node;
    }
    entering[0] = NOT_ONE;
    pending[0] = 0;
    for (size_t waiting = 1; waiting;) {
        int32_t block = pending[--waiting];
        int32_t leaving = own[block] == UNREACHED ? entering[block] : own[block];
        LLVMValueRef last = found->terminators->pdata[block];
        for (unsigned i = 0; i < LLVMGetNumSuccessors(last); i++) {
            int32_t next = block_of(found, LLVMBasicBlockAsValue(LLVMGetSuccessor(last, i)));
            if (entering[next] == leaving || entering[next] == NOT_ONE)
                continue;
            entering[next] = entering[next] == UNREACHED ? leaving : NOT_ONE;
            pending[waiting++] = next;
        }
    }
    return entering;
}

static void add_edges(const survey *found, const GArray *touches) {
    g_autofree int32_t *last_writes = find_last_writes(found, touches);
    for (size_t i = 0; i < touches->len; i++) {
        const touch *one = &g_array_index(touches, touch, i);
        int32_t *last = &last_writes[one->block];
        if (*last >= 0)
            km_graph_add_edge(found->work->graph, (km_edge){*last, one->node, KM_FLOW_MEMORY, 0});
        if (one->writes)
            *last = one->node;
    }
}

void km_add_memory_edges(km_ir_graph *work, const GPtrArray *instructions) {
    g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) touches = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    g_autoptr(GPtrArray) terminators = g_ptr_array_new();
    survey found = {work, 0, places, touches, terminators};
    found.first_block = block_of(&found, instructions->pdata[0]);
    for (size_t i = 0; i < instructions->len; i++)
        note_instruction(&found, instructions->pdata[i]);
    for (size_t i = 0; i < touches->len; i++)
        add_edges(&found, touches->pdata[i]);
}
