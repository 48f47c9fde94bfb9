/* Gives LLVM's types their lanes, and its constants, variables and parameters their registers. */
#include "analysis/ir/operands.h"
#include "analysis/ir/queries.h"
#include "analysis/ir/space.h"
#include "analysis/trace/decoder.h"

enum { LARGEST_CONSTANT = 1 << 28 };

static void refuse_type(km_decoder *decoder, LLVMTypeRef type) {
    char *text = LLVMPrintTypeToString(type);
    km_refuse(decoder, "values of the type %s are not supported", text);
    LLVMDisposeMessage(text);
}

unsigned km_width_of(km_decoder *decoder, LLVMTypeRef type) {
    uint64_t width = LLVMSizeOfTypeInBits(decoder->layout, km_ir_lane_type(type));
    if (width == 0 || width > 64)
        refuse_type(decoder, type);
    return (unsigned)CLAMP(width, 1, 64);
}

km_scalar km_scalar_of(km_decoder *decoder, LLVMTypeRef type, bool is_signed) {
    switch (LLVMGetTypeKind(km_ir_lane_type(type))) {
    case LLVMHalfTypeKind:
        return KM_F16;
    case LLVMFloatTypeKind:
        return KM_F32;
    case LLVMDoubleTypeKind:
        return KM_F64;
    default:
        return km_integer_type(km_width_of(decoder, type), is_signed);
    }
}

static bool has_members(LLVMTypeRef type) {
    LLVMTypeKind kind = LLVMGetTypeKind(type);
    return kind == LLVMStructTypeKind || kind == LLVMArrayTypeKind || kind == LLVMVectorTypeKind;
}

static uint64_t member_count(LLVMTypeRef type) {
    if (LLVMGetTypeKind(type) == LLVMStructTypeKind)
        return LLVMCountStructElementTypes(type);
    return LLVMGetTypeKind(type) == LLVMArrayTypeKind ? LLVMGetArrayLength2(type)
                                                      : LLVMGetVectorSize(type);
}

static LLVMTypeRef member_type(LLVMTypeRef type, unsigned index) {
    return LLVMGetTypeKind(type) == LLVMStructTypeKind ? LLVMStructGetTypeAtIndex(type, index)
                                                       : LLVMGetElementType(type);
}

static uint64_t member_offset(const km_decoder *decoder, LLVMTypeRef type, unsigned index) {
    if (LLVMGetTypeKind(type) == LLVMStructTypeKind)
        return LLVMOffsetOfElement(decoder->layout, type, index);
    return index * LLVMABISizeOfType(decoder->layout, LLVMGetElementType(type));
}

static void lay_out(km_decoder *decoder, LLVMTypeRef type, uint64_t offset, km_lane_layout *into) {
    if (has_members(type)) {
        for (unsigned i = 0; i < member_count(type) && !decoder->refusal; i++)
            lay_out(decoder, member_type(type, i), offset + member_offset(decoder, type, i), into);
    } else if (into->count == KM_MOST_LANES) {
        km_refuse(decoder, "a value has more than %d scalars", KM_MOST_LANES);
    } else if (LLVMGetTypeKind(type) != LLVMVoidTypeKind) {
        into->at[into->count].offset = (uint32_t)offset;
        into->at[into->count++].size = (km_width_of(decoder, type) + 7) / 8;
    }
}

km_lane_layout km_layout_of(km_decoder *decoder, LLVMTypeRef type) {
    km_lane_layout layout = {0};
    lay_out(decoder, type, 0, &layout);
    return layout;
}

km_lane_layout km_layout_in_a_row(unsigned count, unsigned size) {
    km_lane_layout layout = {.count = count};
    for (unsigned i = 0; i < count; i++) {
        layout.at[i].offset = i * size;
        layout.at[i].size = size;
    }
    return layout;
}

static uint64_t constant_bits(km_decoder *decoder, LLVMValueRef constant) {
    LLVMTypeRef type = LLVMTypeOf(constant);
    uint64_t bits = 0;
    if (LLVMIsAConstantInt(constant))
        return km_width_of(decoder, type) && !decoder->refusal ? LLVMConstIntGetZExtValue(constant)
                                                               : 0;
    if (LLVMIsAConstantFP(constant))
        return LLVMConstIntGetZExtValue(LLVMConstBitCast(
            constant, LLVMIntTypeInContext(LLVMGetTypeContext(type), km_width_of(decoder, type))));
    if (!km_is_constant(decoder, km_lanes_of(decoder, constant).at[0], &bits))
        km_refuse(decoder, "a constant's initial value is not supported");
    return bits;
}

/* What is left undefined here is padding: unset variables are marked by prepare.c. */
static void write_constant(km_decoder *decoder, LLVMValueRef constant, uint8_t *into) {
    LLVMTypeRef type = LLVMTypeOf(constant);
    if (LLVMIsNull(constant) || LLVMIsUndef(constant))
        return;
    if (!has_members(type)) {
        uint64_t bits = constant_bits(decoder, constant);
        memcpy(into, &bits, (km_width_of(decoder, type) + 7) / 8);
        return;
    }
    for (unsigned i = 0; i < member_count(type); i++) {
        LLVMValueRef member = LLVMGetAggregateElement(constant, i);
        if (member)
            write_constant(decoder, member, into + member_offset(decoder, type, i));
        else
            km_refuse(decoder, "a constant's initial value is not supported");
    }
}

/* Clang names a function's __local and __constant arrays "function.array", and LLVM names the
 * pieces and inlined copies of a private one "array.suffix". */
static char *source_name(LLVMValueRef value) {
    const char *name = km_ir_name(value), *dot = strchr(name, '.');
    if (dot && dot != name && LLVMIsAGlobalVariable(value))
        name = strrchr(name, '.') + 1;
    size_t length = strcspn(name, ".");
    return length ? g_strndup(name, length) : NULL;
}

static km_register add_variable(km_decoder *decoder, LLVMValueRef named, km_variable variable) {
    GArray *variables = decoder->kernel->variables;
    if (variables->len >= KM_OBJECT_LIMIT)
        km_refuse(decoder, "the kernel has more than %d arrays", KM_OBJECT_LIMIT);
    variable.name = source_name(named);
    g_array_append_val(variables, variable);
    return km_constant(decoder, km_address_of(variables->len - 1));
}

km_register km_add_private(km_decoder *decoder, LLVMValueRef named, LLVMTypeRef type) {
    km_variable variable = {KM_MEMORY_PRIVATE, .size = LLVMABISizeOfType(decoder->layout, type),
                            .start = decoder->kernel->private_bytes};
    if (variable.size >> 40)
        km_refuse(decoder, "a private array is larger than any memory");
    decoder->kernel->private_bytes += (variable.size + 7) / 8 * 8;
    return add_variable(decoder, named, variable);
}

static km_register add_global(km_decoder *decoder, LLVMValueRef global) {
    km_variable variable = {KM_MEMORY_LOCAL, .size = LLVMABISizeOfType(
                                                 decoder->layout, LLVMGlobalGetValueType(global))};
    if (LLVMGetPointerAddressSpace(LLVMTypeOf(global)) == KM_SPACE_LOCAL) {
        decoder->kernel->local_bytes += variable.size;
        return add_variable(decoder, global, variable);
    }
    /* What an OpenMP kernel's threads share is like a work-group's memory. */
    if (decoder->kernel->arrays && !LLVMIsGlobalConstant(global) && !LLVMIsDeclaration(global))
        return add_variable(decoder, global, variable);
    if (!LLVMIsGlobalConstant(global) || LLVMIsDeclaration(global) ||
        variable.size > LARGEST_CONSTANT) {
        g_autofree char *name = source_name(global);
        km_refuse(decoder,
                  "the program-scope variable %s is not a defined constant of at most %d MiB",
                  name ? name : "", LARGEST_CONSTANT >> 20);
        return KM_ZERO;
    }
    variable.memory = KM_MEMORY_CONSTANT;
    variable.contents = g_malloc0(variable.size);
    /* Bound first, since it may hold its own address. */
    km_lanes address = km_one_lane(add_variable(decoder, global, variable));
    km_bind(decoder, global, &address);
    write_constant(decoder, LLVMGetInitializer(global), variable.contents);
    return address.at[0];
}

km_register km_decode_address(km_decoder *decoder, LLVMValueRef element_pointer) {
    km_register address = km_scalar_operand(decoder, element_pointer, 0);
    LLVMTypeRef type = LLVMGetGEPSourceElementType(element_pointer);
    for (unsigned i = 1; i < (unsigned)LLVMGetNumOperands(element_pointer); i++) {
        LLVMValueRef index = LLVMGetOperand(element_pointer, i);
        if (i > 1 && LLVMGetTypeKind(type) == LLVMStructTypeKind) {
            unsigned member = (unsigned)LLVMConstIntGetZExtValue(index);
            km_register offset = km_constant(decoder, member_offset(decoder, type, member));
            address = km_emit_index(decoder, address, offset, 64, 1);
            type = member_type(type, member);
            continue;
        }
        type = i > 1 ? LLVMGetElementType(type) : type;
        address = km_emit_index(decoder, address, km_scalar_operand(decoder, element_pointer, i),
                                km_width_of(decoder, LLVMTypeOf(index)),
                                LLVMABISizeOfType(decoder->layout, type));
    }
    return address;
}

void km_check_indices(km_decoder *decoder, LLVMValueRef pointer, unsigned size, bool write) {
    km_instruction check = {KM_OP_CHECK_INDEX, .size = (uint8_t)size, .mode = write,
                            .a = km_lanes_of(decoder, pointer).at[0]};
    for (; km_ir_opcode(pointer) == LLVMGetElementPtr; pointer = LLVMGetOperand(pointer, 0)) {
        LLVMValueRef base = LLVMGetOperand(pointer, 0);
        LLVMTypeRef type = LLVMGetGEPSourceElementType(pointer);
        /* A variable's own bounds are checked anyway. */
        LLVMTypeRef whole = LLVMIsAAllocaInst(base)       ? LLVMGetAllocatedType(base)
                            : LLVMIsAGlobalVariable(base) ? LLVMGlobalGetValueType(base)
                                                          : NULL;
        for (unsigned i = 2; i < (unsigned)LLVMGetNumOperands(pointer); i++) {
            uint64_t bits;
            check.b = km_scalar_operand(decoder, pointer, i);
            check.shift =
                (uint8_t)(64 - km_width_of(decoder, LLVMTypeOf(LLVMGetOperand(pointer, i))));
            check.scale = member_count(type);
            bool known = km_is_constant(decoder, check.b, &bits);
            if (type != whole && check.scale && !(known && bits < check.scale))
                km_emit_effect(decoder, check);
            type = member_type(type, (unsigned)bits);
        }
    }
}

static km_lanes constant_lanes(km_decoder *decoder, LLVMValueRef constant) {
    km_lane_layout layout = km_layout_of(decoder, LLVMTypeOf(constant));
    km_lanes lanes = {.count = layout.count};
    if (decoder->refusal)
        return lanes;
    g_autofree uint8_t *bytes = g_malloc0(LLVMABISizeOfType(decoder->layout, LLVMTypeOf(constant)));
    write_constant(decoder, constant, bytes);
    for (unsigned i = 0; i < lanes.count; i++) {
        uint64_t bits = 0;
        memcpy(&bits, bytes + layout.at[i].offset, layout.at[i].size);
        lanes.at[i] = km_constant(decoder, bits);
    }
    return lanes;
}

void km_bind(km_decoder *decoder, LLVMValueRef value, const km_lanes *lanes) {
    g_hash_table_insert(
        decoder->values, value,
        g_memdup2(lanes, offsetof(km_lanes, at) + lanes->count * sizeof *lanes->at));
}

km_lanes km_lanes_of(km_decoder *decoder, LLVMValueRef value) {
    km_lanes lanes = {0};
    const unsigned *known = g_hash_table_lookup(decoder->values, value);
    if (known) {
        memcpy(&lanes, known, offsetof(km_lanes, at) + *known * sizeof *lanes.at);
        return lanes;
    }
    /* Its code, if it needs any, is good only where it stands. */
    if (LLVMIsAConstantExpr(value))
        return km_decode_instruction(decoder, value);
    if (LLVMIsAPHINode(value)) {
        lanes.count = km_layout_of(decoder, LLVMTypeOf(value)).count;
        for (unsigned i = 0; i < lanes.count; i++)
            lanes.at[i] = km_new_register(decoder);
    } else if (LLVMIsAGlobalVariable(value)) {
        lanes = km_one_lane(add_global(decoder, value));
    } else if (LLVMIsAConstant(value) && !LLVMIsAGlobalValue(value) &&
               !LLVMIsABlockAddress(value)) {
        lanes = constant_lanes(decoder, value);
    } else {
        km_refuse(decoder, "addresses of code are not supported");
    }
    km_bind(decoder, value, &lanes);
    return lanes;
}

km_lanes km_operand(km_decoder *decoder, LLVMValueRef user, unsigned index) {
    return km_lanes_of(decoder, km_ir_operand(user, index));
}

km_register km_scalar_operand(km_decoder *decoder, LLVMValueRef user, unsigned index) {
    return km_operand(decoder, user, index).at[0];
}

static km_argument_kind parameter_kind(km_decoder *decoder, LLVMTypeRef type) {
    if (LLVMGetTypeKind(type) == LLVMPointerTypeKind)
        return LLVMGetPointerAddressSpace(type) == KM_SPACE_LOCAL ? KM_ARGUMENT_LOCAL
                                                                  : KM_ARGUMENT_BUFFER;
    if (LLVMGetTypeKind(type) != LLVMTargetExtTypeKind)
        return KM_ARGUMENT_VALUE;
    if (g_str_equal(LLVMGetTargetExtTypeName(type), "spirv.Sampler"))
        return KM_ARGUMENT_SAMPLER;
    if (!g_str_equal(LLVMGetTargetExtTypeName(type), "spirv.Image"))
        refuse_type(decoder, type);
    return KM_ARGUMENT_IMAGE;
}

/* Each item gets a copy of a struct, which it may change. */
static km_register copy_struct(km_decoder *decoder, LLVMValueRef value, LLVMTypeRef type,
                               km_traced_parameter *parameter) {
    parameter->kind = KM_ARGUMENT_VALUE;
    parameter->by_address = true;
    parameter->bytes = LLVMABISizeOfType(decoder->layout, type);
    km_register copy = km_add_private(decoder, value, type);
    km_emit_effect(decoder, (km_instruction){KM_OP_COPY, .a = copy, .b = parameter->first,
                                             .c = km_constant(decoder, parameter->bytes)});
    return copy;
}

void km_decode_parameters(km_decoder *decoder) {
    LLVMValueRef function = decoder->kernel->function;
    g_array_set_size(decoder->kernel->variables, 1 + LLVMCountParams(function));
    for (unsigned i = 0; i < LLVMCountParams(function); i++) {
        LLVMValueRef value = LLVMGetParam(function, i);
        LLVMTypeRef type = LLVMTypeOf(value);
        km_lane_layout layout = km_layout_of(decoder, type);
        km_lanes lanes = {.count = layout.count};
        for (unsigned lane = 0; lane < lanes.count; lane++)
            lanes.at[lane] = km_new_register(decoder);
        km_traced_parameter parameter = {parameter_kind(decoder, type),
                                         LLVMABISizeOfType(decoder->layout, type), lanes.at[0],
                                         lanes.count, .lane_bytes = layout.at[0].size};
        parameter.constant = parameter.kind == KM_ARGUMENT_BUFFER &&
                             LLVMGetPointerAddressSpace(type) == KM_SPACE_CONSTANT;
        LLVMTypeRef copied = km_type_passed_by_value(value);
        if (copied)
            lanes.at[0] = copy_struct(decoder, value, copied, &parameter);
        km_bind(decoder, value, &lanes);
        g_array_append_val(decoder->kernel->parameters, parameter);
    }
}
