#include "analysis/work/flow.h"

#include "analysis/ir/symbol.h"
#include "formats/c/tokens.h"

km_flow_block *km_flow_find(const km_flow *flow, LLVMBasicBlockRef block) {
    return g_hash_table_lookup(flow->by_block, block);
}

km_flow_block *km_flow_home(const km_flow *flow, LLVMValueRef value) {
    return LLVMIsAInstruction(value) ? km_flow_find(flow, LLVMGetInstructionParent(value)) : NULL;
}

bool km_flow_contains(const km_flow_loop *loop, const km_flow_block *block) {
    const km_flow_loop *around = block ? block->loop : NULL;
    while (around && around != loop)
        around = around->parent;
    return around != NULL;
}

unsigned km_flow_changes(const km_flow *flow, LLVMValueRef value) {
    return GPOINTER_TO_UINT(g_hash_table_lookup(flow->changes, value));
}

LLVMValueRef km_flow_incoming(const km_flow *flow, LLVMValueRef phi, bool from_inside) {
    const km_flow_loop *loop = km_flow_home(flow, phi)->loop;
    unsigned i = LLVMCountIncoming(phi) - 1;
    while (i > 0 &&
           km_flow_contains(loop, km_flow_find(flow, LLVMGetIncomingBlock(phi, i))) != from_inside)
        i--;
    return LLVMGetIncomingValue(phi, i);
}

const char *km_called(LLVMValueRef instruction) {
    g_autofree char *name = km_callee_name(instruction);
    return g_intern_string(name);
}

/* Lists each block after those that it leads to. */
static km_flow_block *visit(km_flow *flow, LLVMBasicBlockRef block) {
    km_flow_block *own = km_flow_find(flow, block);
    if (own)
        return own;
    own = g_new(km_flow_block, 1);
    *own = (km_flow_block){.block = block, .predecessors = g_ptr_array_new()};
    g_hash_table_insert(flow->by_block, block, own);
    LLVMValueRef last = LLVMGetBasicBlockTerminator(block);
    size_t length = 0;
    for (unsigned i = 0; i < LLVMGetNumSuccessors(last); i++) {
        km_flow_block *next = visit(flow, LLVMGetSuccessor(last, i));
        if (!g_ptr_array_find(next->predecessors, own, NULL))
            g_ptr_array_add(next->predecessors, own);
        length = MAX(length, next->path_length);
    }
    KM_EACH_INSTRUCTION(at, block)
    length++;
    own->path_length = length;
    g_ptr_array_add(flow->blocks, own);
    return own;
}

/* Blocks before the header can only be reached here through a second entry to the loop. */
static void claim(km_flow_loop *loop, km_flow_block *block) {
    if (block->loop == loop || block->index < loop->header->index)
        return;
    block->loop = loop;
    for (guint i = 0; i < block->predecessors->len; i++)
        claim(loop, block->predecessors->pdata[i]);
}

/* Outer loops come first, so that inner ones take their blocks from them. */
static void find_loop(km_flow *flow, km_flow_block *header) {
    km_flow_loop *loop = NULL;
    for (guint i = 0; i < header->predecessors->len; i++) {
        km_flow_block *latch = header->predecessors->pdata[i];
        if (latch->index < header->index)
            continue;
        if (!loop) {
            loop = g_new(km_flow_loop, 1);
            *loop = (km_flow_loop){.header = header,
                                   .parent = header->loop,
                                   .depth = header->loop ? header->loop->depth + 1 : 1};
            g_ptr_array_add(flow->loops, header->loop = loop);
        }
        claim(loop, latch);
    }
}

static unsigned changes_of(const km_flow *flow, const km_flow_block *block, LLVMValueRef at) {
    unsigned changes = 0;
    for (int i = 0; i < LLVMGetNumOperands(at); i++)
        changes |= km_flow_changes(flow, LLVMGetOperand(at, (unsigned)i));
    const char *callee = km_called(at);
    if (LLVMIsAPHINode(at) && block->loop && block->loop->header == block)
        changes |= (unsigned)KM_WITH_TURN << (MIN(block->loop->depth, KM_WORK_DEPTHS) - 1);
    if (km_word_in(callee, "get_global_id get_local_id get_group_id") || LLVMIsAAllocaInst(at) ||
        g_str_has_prefix(callee, "atom"))
        changes |= KM_WITH_ITEM;
    if (changes && (LLVMIsALoadInst(at) || g_str_has_prefix(callee, "atom") ||
                    g_str_has_prefix(callee, "vload") || g_str_has_prefix(callee, "read_image")))
        changes |= KM_WITH_DATA;
    return changes;
}

static void spread_changes(km_flow *flow) {
    for (bool grown = true; grown;) {
        grown = false;
        for (guint i = 0; i < flow->blocks->len; i++) {
            const km_flow_block *block = flow->blocks->pdata[i];
            KM_EACH_INSTRUCTION(at, block->block) {
                unsigned changes = changes_of(flow, block, at);
                grown |= changes != km_flow_changes(flow, at);
                g_hash_table_insert(flow->changes, at, GUINT_TO_POINTER(changes));
            }
        }
    }
}

static void free_block(void *block) {
    g_ptr_array_unref(((km_flow_block *)block)->predecessors);
    g_free(block);
}

km_flow *km_flow_new(LLVMValueRef function) {
    km_flow *flow = g_new(km_flow, 1);
    *flow = (km_flow){g_ptr_array_new(), g_ptr_array_new_with_free_func(g_free),
                      g_hash_table_new_full(NULL, NULL, NULL, free_block),
                      g_hash_table_new(NULL, NULL)};
    visit(flow, LLVMGetEntryBasicBlock(function));
    g_autoptr(GPtrArray) backwards = flow->blocks;
    flow->blocks = g_ptr_array_new();
    for (guint i = backwards->len; i-- > 0;) {
        ((km_flow_block *)backwards->pdata[i])->index = flow->blocks->len;
        g_ptr_array_add(flow->blocks, backwards->pdata[i]);
    }
    for (guint i = 0; i < flow->blocks->len; i++)
        find_loop(flow, flow->blocks->pdata[i]);
    spread_changes(flow);
    return flow;
}

void km_flow_free(km_flow *flow) {
    g_ptr_array_unref(flow->blocks);
    g_ptr_array_unref(flow->loops);
    g_hash_table_unref(flow->by_block);
    g_hash_table_unref(flow->changes);
    g_free(flow);
}
