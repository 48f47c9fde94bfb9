/* Decodes LLVM's instructions and constant expressions, lane by lane. */
#include "analysis/ir/queries.h"
#include "analysis/trace/decoder.h"

/* Whether a mask keeps some whole bytes and clears the others, as LLVM's do when it sets one
 * member of a union or a small array that it holds in an integer. */
static bool clears_bytes(const km_decoder *decoder, km_register mask) {
    uint64_t bits;
    return km_is_constant(decoder, mask, &bits) && (bits & 0x0101010101010101U) * 0xff == bits;
}

static km_register compare_integers(km_decoder *decoder, LLVMIntPredicate predicate, unsigned width,
                                    km_register a, km_register b) {
    static const struct {
        km_operation operation;
        bool swapped;
    } forms[] = {
        [LLVMIntEQ] = {KM_OP_EQUAL, false},      [LLVMIntNE] = {KM_OP_DIFFERENT, false},
        [LLVMIntULT] = {KM_OP_BELOW, false},     [LLVMIntUGT] = {KM_OP_BELOW, true},
        [LLVMIntUGE] = {KM_OP_NOT_BELOW, false}, [LLVMIntULE] = {KM_OP_NOT_BELOW, true},
        [LLVMIntSLT] = {KM_OP_LESS, false},      [LLVMIntSGT] = {KM_OP_LESS, true},
        [LLVMIntSGE] = {KM_OP_NOT_LESS, false},  [LLVMIntSLE] = {KM_OP_NOT_LESS, true},
    };
    bool swapped = forms[predicate].swapped;
    return km_emit_integer(decoder, forms[predicate].operation, width, swapped ? b : a,
                           swapped ? a : b);
}

static km_register compare_reals(km_decoder *decoder, LLVMRealPredicate predicate, km_scalar type,
                                 km_register a, km_register b) {
    km_scalar wide = MAX(type, KM_F32);
    km_instruction compare = {type == KM_F64 ? KM_OP_COMPARE_F64 : KM_OP_COMPARE_F32,
                              .mode = (uint8_t)predicate};
    compare.a = km_emit_convert(decoder, a, type, wide, KM_TO_NEAREST);
    compare.b = km_emit_convert(decoder, b, type, wide, KM_TO_NEAREST);
    return km_emit(decoder, compare);
}

static km_register divide(km_decoder *decoder, LLVMOpcode opcode, unsigned width, km_register a,
                          km_register b) {
    unsigned mode = (opcode == LLVMSDiv || opcode == LLVMSRem ? KM_DIVIDE_SIGNED : 0U) |
                    (opcode == LLVMURem || opcode == LLVMSRem ? KM_DIVIDE_REMAINDER : 0U);
    return km_emit(decoder, (km_instruction){KM_OP_DIVIDE, (uint8_t)(64 - width), .a = a, .b = b,
                                             .mode = (uint8_t)mode, .mask = km_width_mask(width)});
}

static km_register cast(km_decoder *decoder, LLVMOpcode opcode, LLVMTypeRef from, LLVMTypeRef to,
                        km_register a) {
    bool is_signed = opcode == LLVMSExt || opcode == LLVMSIToFP || opcode == LLVMFPToSI;
    km_scalar source = km_scalar_of(decoder, from, is_signed);
    km_scalar result = km_scalar_of(decoder, to, is_signed);
    if (km_scalar_is_real(source))
        return km_emit_convert(decoder, a, source, result,
                               km_scalar_is_real(result) ? KM_TO_NEAREST : KM_TO_ZERO);
    if (!km_scalar_is_real(result))
        return km_emit_resize(decoder, a, km_width_of(decoder, from), km_width_of(decoder, to),
                              is_signed);
    a = km_emit_resize(decoder, a, km_width_of(decoder, from), km_integer_width(source), is_signed);
    return km_emit_convert(decoder, a, source, result, KM_TO_NEAREST);
}

static km_register decode_lane(km_decoder *decoder, LLVMValueRef instruction, LLVMOpcode opcode,
                               km_register a, km_register b) {
    static const km_operation plain[] = {
        [LLVMAdd] = KM_OP_ADD,
        [LLVMSub] = KM_OP_SUBTRACT,
        [LLVMMul] = KM_OP_MULTIPLY,
        [LLVMAnd] = KM_OP_AND,
        [LLVMOr] = KM_OP_OR,
        [LLVMXor] = KM_OP_XOR,
        [LLVMShl] = KM_OP_SHIFT_LEFT,
        [LLVMLShr] = KM_OP_SHIFT_RIGHT,
        [LLVMAShr] = KM_OP_SHIFT_SIGNED,
        [LLVMFAdd] = KM_OP_ADD_F32,
        [LLVMFSub] = KM_OP_SUBTRACT_F32,
        [LLVMFMul] = KM_OP_MULTIPLY_F32,
        [LLVMFDiv] = KM_OP_DIVIDE_F32,
    };
    LLVMTypeRef type = LLVMTypeOf(LLVMGetOperand(instruction, 0));
    unsigned width = km_width_of(decoder, type);
    km_scalar scalar = km_scalar_of(decoder, type, false);
    switch (opcode) {
    case LLVMICmp:
        return compare_integers(decoder, LLVMGetICmpPredicate(instruction), width, a, b);
    case LLVMFCmp:
        return compare_reals(decoder, LLVMGetFCmpPredicate(instruction), scalar, a, b);
    case LLVMUDiv:
    case LLVMSDiv:
    case LLVMURem:
    case LLVMSRem:
        return divide(decoder, opcode, width, a, b);
    case LLVMFRem:
        return km_emit_function(decoder, "fmod", scalar, a, b);
    case LLVMFNeg:
        return km_emit_integer(decoder, KM_OP_XOR, width, a,
                               km_constant(decoder, (uint64_t)1 << (width - 1)));
    default:
        break;
    }
    if (opcode >= G_N_ELEMENTS(plain) || !plain[opcode])
        return cast(decoder, opcode, type, LLVMTypeOf(instruction), a);
    if (km_scalar_is_real(scalar))
        return km_emit_real(decoder, plain[opcode], scalar, a, b, KM_ZERO);
    bool clears = opcode == LLVMAnd && clears_bytes(decoder, b);
    return km_emit_integer(decoder, clears ? KM_OP_CLEAR_BYTES : plain[opcode], width, a, b);
}

static km_lanes decode_lanes(km_decoder *decoder, LLVMValueRef instruction, LLVMOpcode opcode) {
    km_lanes a = km_operand(decoder, instruction, 0), b = {0};
    if (LLVMGetNumOperands(instruction) > 1)
        b = km_operand(decoder, instruction, 1);
    for (unsigned i = 0; i < a.count; i++)
        a.at[i] = decode_lane(decoder, instruction, opcode, a.at[i], b.at[i]);
    return a;
}

/* Each lane of the result is put together from the lanes that overlap it. */
static km_lanes reinterpret(km_decoder *decoder, LLVMValueRef instruction) {
    km_lanes from = km_operand(decoder, instruction, 0);
    unsigned old = km_width_of(decoder, LLVMTypeOf(LLVMGetOperand(instruction, 0)));
    unsigned width = km_width_of(decoder, LLVMTypeOf(instruction));
    if (old == width || decoder->refusal)
        return from;
    km_lanes to = {.count = km_layout_of(decoder, LLVMTypeOf(instruction)).count};
    for (unsigned i = 0; i < to.count; i++) {
        unsigned start = i * width;
        for (unsigned j = start / old; j * old < start + width; j++) {
            bool first = j * old <= start;
            km_register by = km_constant(decoder, first ? start - j * old : j * old - start);
            km_register part = km_emit_integer(
                decoder, first ? KM_OP_SHIFT_RIGHT : KM_OP_SHIFT_LEFT, width, from.at[j], by);
            to.at[i] = first ? part : km_emit_integer(decoder, KM_OP_OR, width, to.at[i], part);
        }
    }
    return to;
}

static km_lanes select_lanes(km_decoder *decoder, LLVMValueRef instruction) {
    km_lanes condition = km_operand(decoder, instruction, 0);
    km_lanes yes = km_operand(decoder, instruction, 1), no = km_operand(decoder, instruction, 2);
    for (unsigned i = 0; i < yes.count; i++)
        yes.at[i] =
            km_emit_select(decoder, condition.at[condition.count > 1 ? i : 0], yes.at[i], no.at[i]);
    return yes;
}

static km_lanes insert_element(km_decoder *decoder, LLVMValueRef instruction) {
    km_lanes vector = km_operand(decoder, instruction, 0);
    km_register element = km_scalar_operand(decoder, instruction, 1);
    km_register index = km_scalar_operand(decoder, instruction, 2);
    uint64_t place;
    bool known = km_is_constant(decoder, index, &place);
    for (unsigned i = 0; i < vector.count; i++) {
        if (known) {
            vector.at[i] = place == i ? element : vector.at[i];
            continue;
        }
        km_register here =
            km_emit_integer(decoder, KM_OP_EQUAL, 64, index, km_constant(decoder, i));
        vector.at[i] = km_emit_select(decoder, here, element, vector.at[i]);
    }
    return vector;
}

static km_lanes shuffle(km_decoder *decoder, LLVMValueRef instruction) {
    km_lanes a = km_operand(decoder, instruction, 0), b = km_operand(decoder, instruction, 1);
    km_lanes result = {.count = km_layout_of(decoder, LLVMTypeOf(instruction)).count};
    for (unsigned i = 0; i < result.count && !decoder->refusal; i++) {
        int lane = LLVMGetMaskValue(instruction, i);
        if (lane != LLVMGetUndefMaskElem())
            result.at[i] = (unsigned)lane < a.count ? a.at[lane] : b.at[(unsigned)lane - a.count];
    }
    return result;
}

/* Of extractvalue and insertvalue. */
static km_lanes access_member(km_decoder *decoder, LLVMValueRef instruction, bool inserts) {
    km_lanes whole = km_operand(decoder, instruction, 0);
    LLVMTypeRef type = LLVMTypeOf(LLVMGetOperand(instruction, 0));
    unsigned first = 0;
    for (unsigned i = 0; i < LLVMGetNumIndices(instruction); i++) {
        LLVMTypeRef outer = type;
        bool is_struct = LLVMGetTypeKind(outer) == LLVMStructTypeKind;
        for (unsigned member = 0; member <= LLVMGetIndices(instruction)[i]; member++) {
            first += member ? km_layout_of(decoder, type).count : 0;
            type = is_struct ? LLVMStructGetTypeAtIndex(outer, member) : LLVMGetElementType(outer);
        }
    }
    km_lanes part = inserts ? km_operand(decoder, instruction, 1)
                            : (km_lanes){.count = km_layout_of(decoder, type).count};
    for (unsigned i = 0; i < part.count && !decoder->refusal; i++) {
        if (inserts)
            whole.at[first + i] = part.at[i];
        else
            part.at[i] = whole.at[first + i];
    }
    return inserts ? whole : part;
}

static km_lanes freeze(km_decoder *decoder, LLVMValueRef instruction) {
    km_lanes lanes = km_operand(decoder, instruction, 0);
    for (unsigned i = 0; i < lanes.count && LLVMIsUndef(LLVMGetOperand(instruction, 0)); i++)
        lanes.at[i] = KM_UNSET_VALUE;
    return lanes;
}

static km_lanes load(km_decoder *decoder, LLVMValueRef instruction) {
    km_lane_layout layout = km_layout_of(decoder, LLVMTypeOf(instruction));
    km_check_indices(decoder, LLVMGetOperand(instruction, 0), layout.at[0].size, false);
    return km_emit_load(decoder, km_scalar_operand(decoder, instruction, 0), &layout,
                        LLVMGetAlignment(instruction));
}

static km_lanes store(km_decoder *decoder, LLVMValueRef instruction) {
    km_lane_layout layout = km_layout_of(decoder, LLVMTypeOf(LLVMGetOperand(instruction, 0)));
    km_lanes value = km_operand(decoder, instruction, 0);
    km_check_indices(decoder, LLVMGetOperand(instruction, 1), layout.at[0].size, true);
    km_emit_store(decoder, km_scalar_operand(decoder, instruction, 1), &layout,
                  LLVMGetAlignment(instruction), &value);
    return (km_lanes){0};
}

static km_lanes refuse(km_decoder *decoder, LLVMValueRef instruction) {
    char *text = LLVMPrintValueToString(instruction);
    km_refuse(decoder, "this instruction is not supported: %s", g_strstrip(text));
    LLVMDisposeMessage(text);
    return (km_lanes){0};
}

km_lanes km_decode_instruction(km_decoder *decoder, LLVMValueRef instruction) {
    LLVMOpcode opcode = km_ir_opcode(instruction);
    switch (opcode) {
    case LLVMAlloca:
        if (!LLVMIsAConstantInt(LLVMGetOperand(instruction, 0)) ||
            LLVMConstIntGetZExtValue(LLVMGetOperand(instruction, 0)) != 1)
            return refuse(decoder, instruction);
        return km_one_lane(km_add_private(decoder, instruction, LLVMGetAllocatedType(instruction)));
    case LLVMLoad:
        return load(decoder, instruction);
    case LLVMStore:
        return store(decoder, instruction);
    case LLVMGetElementPtr:
        return km_one_lane(km_decode_address(decoder, instruction));
    case LLVMBitCast:
    case LLVMAddrSpaceCast:
        return reinterpret(decoder, instruction);
    case LLVMSelect:
        return select_lanes(decoder, instruction);
    case LLVMExtractElement: {
        km_lanes vector = km_operand(decoder, instruction, 0);
        km_register index = km_scalar_operand(decoder, instruction, 1);
        return km_one_lane(km_emit_pick(decoder, &vector, index, KM_UNSET_VALUE));
    }
    case LLVMInsertElement:
        return insert_element(decoder, instruction);
    case LLVMShuffleVector:
        return shuffle(decoder, instruction);
    case LLVMExtractValue:
    case LLVMInsertValue:
        return access_member(decoder, instruction, opcode == LLVMInsertValue);
    case LLVMFreeze:
        return freeze(decoder, instruction);
    case LLVMCall:
        return km_decode_call(decoder, instruction);
    default:
        break;
    }
    bool by_lane = (opcode >= LLVMAdd && opcode <= LLVMXor) || opcode == LLVMFNeg ||
                   (opcode >= LLVMTrunc && opcode <= LLVMFCmp);
    return by_lane ? decode_lanes(decoder, instruction, opcode) : refuse(decoder, instruction);
}
