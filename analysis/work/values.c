#include "analysis/work/values.h"

#include "analysis/ir/queries.h"
#include "formats/c/tokens.h"

#include <string.h>

/* Past these, values are opaque, so that evaluating an estimate stays quick. */
enum { MOST_NODES = 6000, MOST_DEPTH = 64 };

uint32_t km_values_opaque(km_values *values, LLVMValueRef value) {
    return km_nodes_make(
        values->nodes,
        (km_work_node){.kind = KM_NODE_OPAQUE, .value = km_flow_changes(values->flow, value)});
}

/* 0 for what is neither an integer of up to 64 bits nor a pointer. */
static uint8_t bits_of(LLVMValueRef value) {
    LLVMTypeRef type = LLVMTypeOf(value);
    if (LLVMGetTypeKind(type) == LLVMIntegerTypeKind)
        return LLVMGetIntTypeWidth(type) <= 64 ? (uint8_t)LLVMGetIntTypeWidth(type) : 0;
    return LLVMGetTypeKind(type) == LLVMPointerTypeKind ? 64 : 0;
}

static bool is_real(LLVMValueRef value) {
    LLVMTypeKind kind = LLVMGetTypeKind(LLVMTypeOf(value));
    return kind == LLVMFloatTypeKind || kind == LLVMDoubleTypeKind;
}

static uint32_t operand(km_values *values, LLVMValueRef value, unsigned index) {
    return km_values_of(values, LLVMGetOperand(value, index));
}

static bool is_constant(LLVMValueRef value, int64_t wanted) {
    return LLVMIsAConstantInt(value) && LLVMConstIntGetSExtValue(value) == wanted;
}

static uint32_t binary(km_values *values, LLVMValueRef at, km_node_kind kind, bool is_unsigned) {
    uint32_t a = operand(values, at, 0), b = operand(values, at, 1);
    return km_nodes_make(
        values->nodes, (km_work_node){is_unsigned, a, b, 0, kind, bits_of(LLVMGetOperand(at, 0))});
}

LLVMValueRef km_pointer_root(const km_flow *flow, LLVMValueRef pointer) {
    for (unsigned steps = 0; steps < MOST_DEPTH; steps++) {
        LLVMOpcode opcode = km_ir_opcode(pointer);
        if (opcode == LLVMGetElementPtr || opcode == LLVMBitCast || opcode == LLVMAddrSpaceCast)
            pointer = LLVMGetOperand(pointer, 0);
        else if (opcode == LLVMSelect)
            pointer = LLVMGetOperand(pointer, 1);
        else if (opcode == LLVMPHI && km_flow_home(flow, pointer))
            pointer = km_flow_incoming(flow, pointer, false);
        else
            break;
    }
    return pointer;
}

static uint32_t read_parameter(km_values *values, km_node_kind kind, LLVMValueRef parameter,
                               uint32_t offset, uint8_t bits) {
    return km_nodes_make(values->nodes,
                         (km_work_node){km_parameter_index(parameter), offset, 0, 0, kind, bits});
}

/* What a getelementptr adds to its pointer. */
static uint32_t displacement(km_values *values, LLVMValueRef at) {
    km_nodes *nodes = values->nodes;
    LLVMTypeRef type = LLVMGetGEPSourceElementType(at);
    uint32_t sum = 0;
    for (unsigned i = 1; i < (unsigned)LLVMGetNumOperands(at); i++) {
        uint32_t part;
        if (i > 1 && LLVMGetTypeKind(type) == LLVMStructTypeKind) {
            unsigned member = (unsigned)km_nodes_at(nodes, operand(values, at, i)).value;
            part = km_nodes_constant(nodes,
                                     (int64_t)LLVMOffsetOfElement(values->layout, type, member));
            type = LLVMStructGetTypeAtIndex(type, member);
        } else {
            type = i > 1 ? LLVMGetElementType(type) : type;
            uint32_t size =
                km_nodes_constant(nodes, (int64_t)LLVMABISizeOfType(values->layout, type));
            part = km_nodes_multiply(nodes, operand(values, at, i), size);
        }
        sum = km_nodes_add(nodes, sum, part);
    }
    return sum;
}

static bool is_invariant(const km_values *values, const km_flow_loop *loop, LLVMValueRef value) {
    const km_flow_block *home = km_flow_home(values->flow, value);
    if (!km_flow_contains(loop, home))
        return true;
    unsigned turns = (unsigned)KM_WITH_TURN << (MIN(loop->depth, KM_WORK_DEPTHS) - 1);
    return km_flow_changes(values->flow, value) < turns;
}

/* Adds up the steps by which `next` follows from the phi; false if it does not in that way. */
static bool find_step(km_values *values, LLVMValueRef phi, LLVMValueRef next, uint32_t *step) {
    const km_flow_loop *loop = km_flow_home(values->flow, phi)->loop;
    *step = 0;
    for (unsigned steps = 0; next != phi && steps < MOST_DEPTH; steps++) {
        LLVMOpcode opcode = km_ir_opcode(next);
        bool is_sum = opcode == LLVMAdd || opcode == LLVMSub || opcode == LLVMGetElementPtr;
        if (!is_sum && opcode != LLVMTrunc && opcode != LLVMSExt && opcode != LLVMZExt)
            return false;
        unsigned moving = opcode == LLVMAdd && is_invariant(values, loop, LLVMGetOperand(next, 0));
        for (unsigned i = 0; i < (unsigned)LLVMGetNumOperands(next); i++)
            if (i != moving && !is_invariant(values, loop, LLVMGetOperand(next, i)))
                return false;
        if (is_sum)
            *step = (opcode == LLVMSub ? km_nodes_subtract : km_nodes_add)(
                values->nodes, *step,
                opcode == LLVMGetElementPtr ? displacement(values, next)
                                            : operand(values, next, !moving));
        next = LLVMGetOperand(next, moving);
    }
    return next == phi;
}

/* Whether `next` is the phi multiplied or divided by something fixed in the loop. */
static bool has_ratio(const km_values *values, LLVMValueRef phi, LLVMValueRef next) {
    LLVMOpcode opcode = km_ir_opcode(next);
    return (opcode == LLVMMul || opcode == LLVMShl || opcode == LLVMLShr || opcode == LLVMAShr ||
            opcode == LLVMSDiv || opcode == LLVMUDiv) &&
           LLVMGetOperand(next, 0) == phi &&
           is_invariant(values, km_flow_home(values->flow, phi)->loop, LLVMGetOperand(next, 1));
}

bool km_values_is_counter(km_values *values, LLVMValueRef phi) {
    LLVMValueRef next = km_flow_incoming(values->flow, phi, true);
    uint32_t step;
    return bits_of(phi) && (find_step(values, phi, next, &step) || has_ratio(values, phi, next));
}

static uint32_t scaled(km_values *values, LLVMValueRef next, uint32_t start, uint32_t turn) {
    km_nodes *nodes = values->nodes;
    LLVMOpcode opcode = km_ir_opcode(next);
    uint32_t ratio = operand(values, next, 1);
    if (opcode == LLVMShl || opcode == LLVMLShr || opcode == LLVMAShr)
        ratio = km_nodes_make(nodes, (km_work_node){.kind = KM_NODE_SHIFT_LEFT,
                                                    .a = km_nodes_constant(nodes, 1),
                                                    .b = ratio});
    uint32_t power =
        km_nodes_make(nodes, (km_work_node){.kind = KM_NODE_POWER, .a = ratio, .b = turn});
    return opcode == LLVMMul || opcode == LLVMShl
               ? km_nodes_multiply(nodes, start, power)
               : km_nodes_make(nodes,
                               (km_work_node){.kind = KM_NODE_DIVIDE, .a = start, .b = power});
}

static uint32_t counter(km_values *values, LLVMValueRef phi, km_flow_loop *loop) {
    km_nodes *nodes = values->nodes;
    bool is_examined = loop == values->examined;
    if (!km_values_is_counter(values, phi) ||
        (values->examined && !is_examined && km_flow_contains(values->examined, loop->header)))
        return km_values_opaque(values, phi);
    uint32_t turn = is_examined
                        ? km_nodes_constant(nodes, values->turn)
                        : km_nodes_make(nodes, (km_work_node){.kind = KM_NODE_TURN,
                                                              .a = km_values_trips(values, loop),
                                                              .value = loop->depth});
    uint32_t start = km_values_of(values, km_flow_incoming(values->flow, phi, false)), step;
    LLVMValueRef next = km_flow_incoming(values->flow, phi, true);
    return find_step(values, phi, next, &step)
               ? km_nodes_add(nodes, start, km_nodes_multiply(nodes, step, turn))
               : scaled(values, next, start, turn);
}

/* Where ways join, the first that brings more than a constant stands for all. */
static uint32_t phi_value(km_values *values, LLVMValueRef phi) {
    km_flow_block *home = km_flow_home(values->flow, phi);
    if (home && home->loop && home->loop->header == home)
        return counter(values, phi, home->loop);
    for (unsigned i = 0; bits_of(phi) > 1 && i < LLVMCountIncoming(phi); i++)
        if (!LLVMIsAConstant(LLVMGetIncomingValue(phi, i)))
            return km_values_of(values, LLVMGetIncomingValue(phi, i));
    return km_values_opaque(values, phi);
}

static uint32_t comparison(km_values *values, LLVMValueRef at) {
    LLVMIntPredicate test = LLVMGetICmpPredicate(at);
    bool is_equality = test == LLVMIntEQ || test == LLVMIntNE;
    bool swapped =
        test == LLVMIntUGT || test == LLVMIntSGT || test == LLVMIntULE || test == LLVMIntSLE;
    bool negated = test == LLVMIntNE || test == LLVMIntUGE || test == LLVMIntSGE ||
                   test == LLVMIntULE || test == LLVMIntSLE;
    uint32_t a = operand(values, at, swapped), b = operand(values, at, !swapped);
    uint32_t holds =
        km_nodes_make(values->nodes, (km_work_node){test <= LLVMIntULE, a, b, 0,
                                                    is_equality ? KM_NODE_EQUAL : KM_NODE_LESS,
                                                    bits_of(LLVMGetOperand(at, 0))});
    uint32_t ones = km_nodes_constant(values->nodes, -1);
    return negated ? km_nodes_subtract(values->nodes, ones, holds) : holds;
}

static uint32_t launch_value(km_values *values, LLVMValueRef call, const char *name) {
    static const char *const names[] = {"get_global_id",   "get_local_id",   "get_group_id",
                                        "get_global_size", "get_local_size", "get_num_groups"};
    if (LLVMGetNumArgOperands(call) != 1)
        return km_values_opaque(values, call);
    LLVMValueRef argument = LLVMGetOperand(call, 0);
    if (LLVMIsAArgument(argument) && km_word_in(name, "get_image_width get_image_height"))
        return read_parameter(values, KM_NODE_IMAGE_SIZE, argument,
                              km_nodes_constant(values->nodes, strstr(name, "height") != NULL), 0);
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (strcmp(name, names[i]) == 0 && LLVMIsAConstantInt(argument) &&
            LLVMConstIntGetZExtValue(argument) < 3)
            return km_nodes_make(values->nodes,
                                 (km_work_node){.kind = (uint8_t)(KM_NODE_GLOBAL_ID + i),
                                                .value = LLVMConstIntGetSExtValue(argument)});
    return strcmp(name, "get_global_offset") == 0 ? 0 : km_values_opaque(values, call);
}

static uint32_t call_value(km_values *values, LLVMValueRef call) {
    km_nodes *nodes = values->nodes;
    const char *name = km_called(call);
    unsigned count = LLVMGetNumArgOperands(call);
    if (g_str_has_prefix(name, "get_"))
        return launch_value(values, call, name);
    bool is_unsigned = g_str_has_prefix(name, "llvm.u");
    const char *plain = is_unsigned || g_str_has_prefix(name, "llvm.s") ? name + 6 : name;
    if (count == 2 && (strcmp(plain, "min") == 0 || g_str_has_prefix(plain, "min.")))
        return binary(values, call, KM_NODE_LEAST, is_unsigned);
    if (count == 2 && (strcmp(plain, "max") == 0 || g_str_has_prefix(plain, "max.")))
        return binary(values, call, KM_NODE_GREATEST, is_unsigned);
    if (count == 3 && strcmp(name, "clamp") == 0) {
        uint32_t raised = binary(values, call, KM_NODE_GREATEST, false);
        return km_nodes_make(nodes, (km_work_node){0, raised, operand(values, call, 2), 0,
                                                   KM_NODE_LEAST, bits_of(call)});
    }
    if (count < 2 || !km_word_in(name, "mul24 mad24"))
        return km_values_opaque(values, call);
    uint32_t first = operand(values, call, 0);
    uint32_t product = km_nodes_multiply(nodes, first, operand(values, call, 1));
    return km_nodes_add(nodes, product, count > 2 ? operand(values, call, 2) : 0);
}

/* The value at an offset in a parameter, or in the buffer that it points to. */
static uint32_t stored_in(km_values *values, LLVMValueRef root, uint32_t offset,
                          LLVMValueRef value) {
    LLVMTypeRef type = LLVMTypeOf(value);
    if (!LLVMIsAArgument(root) || LLVMGetTypeKind(type) == LLVMPointerTypeKind)
        return km_values_opaque(values, value);
    bool is_buffer = km_ir_is_pointer(root) && !km_type_passed_by_value(root);
    uint32_t bits = read_parameter(values, is_buffer ? KM_NODE_LOAD : KM_NODE_ARGUMENT, root,
                                   offset, (uint8_t)LLVMSizeOfTypeInBits(values->layout, type));
    return LLVMGetTypeKind(type) != LLVMFloatTypeKind
               ? bits
               : km_nodes_make(values->nodes,
                               (km_work_node){KM_REAL_FROM_SINGLE, bits, 0, 0, KM_NODE_REAL, 0});
}

static uint32_t loaded(km_values *values, LLVMValueRef load, uint32_t offset, LLVMValueRef value) {
    return stored_in(values, km_pointer_root(values->flow, LLVMGetOperand(load, 0)),
                     km_nodes_add(values->nodes, operand(values, load, 0), offset), value);
}

/* Conversions between 32 and 64 bits are taken to keep the value, as they do in any address. */
static uint32_t converted(km_values *values, LLVMValueRef at, LLVMOpcode opcode) {
    uint8_t from = bits_of(LLVMGetOperand(at, 0));
    if (!from || is_real(at))
        return km_values_opaque(values, at);
    uint32_t value = operand(values, at, 0);
    if (from >= 32 || (opcode != LLVMZExt && opcode != LLVMSExt))
        return value;
    return km_nodes_make(values->nodes,
                         (km_work_node){opcode == LLVMZExt, value, 0, 0, KM_NODE_WIDEN, from});
}

static uint32_t arithmetic(km_values *values, LLVMValueRef at, LLVMOpcode opcode) {
    km_nodes *nodes = values->nodes;
    LLVMValueRef left = LLVMGetOperand(at, 0), right = LLVMGetOperand(at, 1);
    if (opcode == LLVMAShr && km_ir_opcode(left) == LLVMShl && is_constant(right, 32) &&
        is_constant(LLVMGetOperand(left, 1), 32))
        return operand(values, left, 0);
    uint32_t a = operand(values, at, 0), b = operand(values, at, 1);
    switch (opcode) {
    case LLVMAdd:
        return km_nodes_add(nodes, a, b);
    case LLVMSub:
        return km_nodes_subtract(nodes, a, b);
    case LLVMMul:
        return km_nodes_multiply(nodes, a, b);
    case LLVMShl:
        if (LLVMIsAConstantInt(right) && LLVMConstIntGetZExtValue(right) < 63)
            return km_nodes_multiply(
                nodes, a, km_nodes_constant(nodes, INT64_C(1) << LLVMConstIntGetZExtValue(right)));
        return binary(values, at, KM_NODE_SHIFT_LEFT, false);
    case LLVMUDiv:
    case LLVMSDiv:
        return binary(values, at, KM_NODE_DIVIDE, opcode == LLVMUDiv);
    case LLVMURem:
    case LLVMSRem:
        return binary(values, at, KM_NODE_REMAINDER, opcode == LLVMURem);
    case LLVMLShr:
    case LLVMAShr:
        return binary(values, at, KM_NODE_SHIFT_RIGHT, opcode == LLVMLShr);
    case LLVMAnd:
        return is_constant(right, UINT32_MAX) ? a : binary(values, at, KM_NODE_AND, false);
    default:
        return binary(values, at, opcode == LLVMOr ? KM_NODE_OR : KM_NODE_XOR, false);
    }
}

static uint32_t element(km_values *values, LLVMValueRef at) {
    LLVMValueRef vector = LLVMGetOperand(at, 0);
    uint32_t size = km_nodes_constant(values->nodes,
                                      (int64_t)LLVMABISizeOfType(values->layout, LLVMTypeOf(at)));
    uint32_t offset = km_nodes_multiply(values->nodes, operand(values, at, 1), size);
    return LLVMIsALoadInst(vector) ? loaded(values, vector, offset, at)
                                   : stored_in(values, vector, offset, at);
}

static uint32_t compute(km_values *values, LLVMValueRef at) {
    LLVMOpcode opcode = km_ir_opcode(at);
    switch (opcode) {
    case LLVMAdd:
    case LLVMSub:
    case LLVMMul:
    case LLVMUDiv:
    case LLVMSDiv:
    case LLVMURem:
    case LLVMSRem:
    case LLVMShl:
    case LLVMLShr:
    case LLVMAShr:
    case LLVMAnd:
    case LLVMOr:
    case LLVMXor:
        return arithmetic(values, at, opcode);
    case LLVMTrunc:
    case LLVMZExt:
    case LLVMSExt:
    case LLVMBitCast:
    case LLVMAddrSpaceCast:
    case LLVMPtrToInt:
    case LLVMFreeze:
        return converted(values, at, opcode);
    case LLVMGetElementPtr: {
        uint32_t base = operand(values, at, 0);
        return km_nodes_add(values->nodes, base, displacement(values, at));
    }
    case LLVMSelect: {
        uint32_t a = operand(values, at, 0), b = operand(values, at, 1), c = operand(values, at, 2);
        return km_nodes_make(values->nodes, (km_work_node){0, a, b, c, KM_NODE_SELECT, 0});
    }
    case LLVMICmp:
        return comparison(values, at);
    case LLVMPHI:
        return phi_value(values, at);
    case LLVMLoad:
        return loaded(values, at, 0, at);
    case LLVMCall:
        return is_real(at) ? km_values_real(values, at) : call_value(values, at);
    case LLVMExtractElement:
        return element(values, at);
    default:
        return km_values_real(values, at);
    }
}

uint32_t km_values_of(km_values *values, LLVMValueRef value) {
    if (!bits_of(value) && !is_real(value))
        return km_values_opaque(values, value);
    if (LLVMIsAConstantInt(value))
        return km_nodes_constant(values->nodes, LLVMConstIntGetSExtValue(value));
    if (km_ir_is_pointer(value) && km_pointer_root(values->flow, value) == value)
        return 0;
    if (LLVMIsAArgument(value))
        return stored_in(values, value, 0, value);
    bool at_turn =
        values->examined && km_flow_contains(values->examined, km_flow_home(values->flow, value));
    GHashTable *known = at_turn ? values->known_at_turn : values->known;
    guint found = GPOINTER_TO_UINT(g_hash_table_lookup(known, value));
    if (found)
        return found - 1;
    /* A value that is met again on the way to itself is opaque there. */
    uint32_t node = km_values_opaque(values, value);
    if (values->depth >= MOST_DEPTH || km_nodes_count(values->nodes) >= MOST_NODES)
        return node;
    g_hash_table_insert(known, value, GUINT_TO_POINTER(node + 1));
    values->depth++;
    node = compute(values, value);
    values->depth--;
    g_hash_table_insert(known, value, GUINT_TO_POINTER(node + 1));
    return node;
}

uint32_t km_values_at_turn(km_values *values, LLVMValueRef value, const km_flow_loop *loop,
                           int64_t turn) {
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    km_values at_turn = *values;
    at_turn.examined = loop;
    at_turn.turn = turn;
    at_turn.known_at_turn = known;
    return km_values_of(&at_turn, value);
}
