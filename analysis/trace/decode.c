/* Decodes a kernel's blocks, branches and phis. */
#include "analysis/ir/queries.h"
#include "analysis/trace/decoder.h"

typedef struct {
    km_decoder decoder;
    GHashTable *block_labels; /* each reachable block to 1 + its label */
    GArray *labels;           /* the instruction at each */
} flow_decoder;

static uint32_t new_label(flow_decoder *flow) {
    return g_array_set_size(flow->labels, flow->labels->len + 1)->len - 1;
}

static void place_label(flow_decoder *flow, uint32_t label) {
    g_array_index(flow->labels, uint32_t, label) = flow->decoder.kernel->code->len;
}

static uint32_t label_of(const flow_decoder *flow, LLVMBasicBlockRef block) {
    return GPOINTER_TO_UINT(g_hash_table_lookup(flow->block_labels, block)) - 1;
}

static km_lanes incoming(km_decoder *decoder, LLVMValueRef phi, LLVMBasicBlockRef from) {
    unsigned i = 0;
    while (LLVMGetIncomingBlock(phi, i) != from)
        i++;
    return km_lanes_of(decoder, LLVMGetIncomingValue(phi, i));
}

/* Phis change all at once, so one that another reads is copied first. */
static void set_phis(km_decoder *decoder, LLVMBasicBlockRef from, LLVMBasicBlockRef to) {
    g_autoptr(GArray) moves = g_array_new(false, false, sizeof(km_instruction));
    g_autoptr(GHashTable) written = g_hash_table_new(NULL, NULL);
    for (LLVMValueRef phi = LLVMGetFirstInstruction(to); LLVMIsAPHINode(phi);
         phi = LLVMGetNextInstruction(phi)) {
        km_lanes result = km_lanes_of(decoder, phi), value = incoming(decoder, phi, from);
        for (unsigned i = 0; i < result.count; i++) {
            km_instruction move = {KM_OP_MOVE, .d = result.at[i], .a = value.at[i]};
            if (move.d == move.a)
                continue;
            if (g_hash_table_contains(written, GUINT_TO_POINTER(move.a)))
                move.a = km_emit(decoder, move);
            g_hash_table_add(written, GUINT_TO_POINTER(move.d));
            g_array_append_val(moves, move);
        }
    }
    g_array_append_vals(decoder->kernel->code, moves->data, moves->len);
}

static void take_edge(flow_decoder *flow, LLVMBasicBlockRef from, LLVMBasicBlockRef to,
                      LLVMBasicBlockRef following) {
    set_phis(&flow->decoder, from, to);
    if (to != following)
        km_emit_effect(&flow->decoder, (km_instruction){KM_OP_JUMP, .target = label_of(flow, to)});
}

/* Each comparison stands next to its opposite. */
static km_instruction opposite(km_instruction jump) {
    jump.operation = (uint8_t)(KM_OP_JUMP_EQUAL + ((jump.operation - KM_OP_JUMP_EQUAL) ^ 1));
    return jump;
}

static void take_edge_if(flow_decoder *flow, km_instruction jump, LLVMBasicBlockRef from,
                         LLVMBasicBlockRef to) {
    if (!LLVMIsAPHINode(LLVMGetFirstInstruction(to))) {
        jump.target = label_of(flow, to);
        km_emit_effect(&flow->decoder, jump);
        return;
    }
    jump.target = new_label(flow);
    km_emit_effect(&flow->decoder, opposite(jump));
    take_edge(flow, from, to, NULL);
    place_label(flow, jump.target);
}

static km_instruction jump_if(const km_decoder *decoder, km_register condition) {
    const km_instruction *test = km_definition(decoder, condition);
    if (!test || test->operation < KM_OP_EQUAL || test->operation > KM_OP_NOT_LESS)
        return (km_instruction){KM_OP_JUMP_DIFFERENT, .a = condition};
    return (km_instruction){(uint8_t)(KM_OP_JUMP_EQUAL + test->operation - KM_OP_EQUAL),
                            test->shift, .a = test->a, .b = test->b};
}

static void decode_branch(flow_decoder *flow, LLVMValueRef branch, LLVMBasicBlockRef following) {
    km_decoder *decoder = &flow->decoder;
    LLVMBasicBlockRef from = LLVMGetInstructionParent(branch), last = LLVMGetSuccessor(branch, 0);
    if (LLVMIsASwitchInst(branch)) {
        km_instruction jump = {KM_OP_JUMP_EQUAL, .a = km_scalar_operand(decoder, branch, 0)};
        for (unsigned i = 1; i < LLVMGetNumSuccessors(branch); i++) {
            jump.b = km_scalar_operand(decoder, branch, 2 * i);
            take_edge_if(flow, jump, from, LLVMGetSuccessor(branch, i));
        }
    } else if (LLVMIsConditional(branch)) {
        km_register condition = km_lanes_of(decoder, LLVMGetCondition(branch)).at[0];
        km_instruction jump = jump_if(decoder, condition);
        if (last == following) {
            take_edge_if(flow, opposite(jump), from, LLVMGetSuccessor(branch, 1));
        } else {
            take_edge_if(flow, jump, from, last);
            last = LLVMGetSuccessor(branch, 1);
        }
    }
    take_edge(flow, from, last, following);
}

static void decode_block(flow_decoder *flow, LLVMBasicBlockRef block, LLVMBasicBlockRef following) {
    km_decoder *decoder = &flow->decoder;
    place_label(flow, label_of(flow, block));
    for (LLVMValueRef at = LLVMGetFirstInstruction(block); at && !decoder->refusal;
         at = LLVMGetNextInstruction(at)) {
        if (LLVMIsABranchInst(at) || LLVMIsASwitchInst(at)) {
            decode_branch(flow, at, following);
        } else if (LLVMIsAReturnInst(at) || LLVMIsAUnreachableInst(at)) {
            km_emit_effect(decoder, (km_instruction){.operation = LLVMIsAReturnInst(at)
                                                                      ? KM_OP_RETURN
                                                                      : KM_OP_UNREACHABLE});
        } else if (!LLVMIsAPHINode(at)) {
            km_lanes result = km_decode_instruction(decoder, at);
            km_bind(decoder, at, &result);
        }
    }
}

bool km_trace_decode(km_traced_kernel *kernel, GError **error) {
    g_autoptr(GHashTable) values = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) constants = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) block_labels = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) definitions = g_array_new(false, true, sizeof(int));
    g_autoptr(GArray) labels = g_array_new(false, true, sizeof(uint32_t));
    flow_decoder flow = {
        {kernel, LLVMGetModuleDataLayout(kernel->module), values, constants, definitions, NULL},
        block_labels,
        labels};
    while (kernel->registers->len < KM_FIXED_REGISTERS)
        km_new_register(&flow.decoder);
    g_array_index(kernel->registers, km_value, KM_UNSET_VALUE).sources = KM_UNSET;
    km_decode_parameters(&flow.decoder);
    g_autoptr(GPtrArray) order = km_blocks_in_order(kernel->function, KM_FIRST_SUCCESSOR_FIRST);
    for (unsigned i = 0; i < order->len; i++)
        g_hash_table_insert(block_labels, order->pdata[i], GUINT_TO_POINTER(new_label(&flow) + 1));
    for (unsigned i = 0; i < order->len; i++)
        decode_block(&flow, order->pdata[i], i + 1 < order->len ? order->pdata[i + 1] : NULL);
    if (flow.decoder.refusal) {
        g_propagate_error(error, flow.decoder.refusal);
        return false;
    }
    for (unsigned axis = 0; axis < 3; axis++)
        kernel->required_group.size[axis] =
            km_kernel_number(kernel->function, "reqd_work_group_size", axis);
    km_trace_link(kernel, labels);
    km_trace_find_live(kernel);
    return true;
}
