/* Makes registers and instructions, and folds what is cheap to fold. */
#include "analysis/trace/decoder.h"

/* A register's definition is 1 + the index of its instruction, or one of these. */
enum { UNKNOWN = 0, CONSTANT = -1 };

void km_refuse(km_decoder *decoder, const char *format, ...) {
    if (decoder->refusal)
        return;
    va_list arguments;
    va_start(arguments, format);
    decoder->refusal = g_error_new_valist(KM_ERROR, KM_ERROR_FAILED, format, arguments);
    va_end(arguments);
}

km_register km_new_register(km_decoder *decoder) {
    km_register next = decoder->kernel->registers->len;
    g_array_set_size(decoder->kernel->registers, next + 1);
    g_array_set_size(decoder->definitions, next + 1);
    return next;
}

km_register km_constant(km_decoder *decoder, uint64_t bits) {
    km_register known =
        GPOINTER_TO_UINT(g_hash_table_lookup(decoder->constants, GSIZE_TO_POINTER(bits)));
    if (known || !bits)
        return known;
    km_register made = km_new_register(decoder);
    g_array_index(decoder->kernel->registers, km_value, made).bits = bits;
    g_array_index(decoder->definitions, int, made) = CONSTANT;
    g_hash_table_insert(decoder->constants, GSIZE_TO_POINTER(bits), GUINT_TO_POINTER(made));
    return made;
}

bool km_is_constant(const km_decoder *decoder, km_register source, uint64_t *bits) {
    *bits = g_array_index(decoder->kernel->registers, km_value, source).bits;
    return source == KM_ZERO || g_array_index(decoder->definitions, int, source) == CONSTANT;
}

const km_instruction *km_definition(const km_decoder *decoder, km_register result) {
    int place = g_array_index(decoder->definitions, int, result);
    return place > UNKNOWN ? &g_array_index(decoder->kernel->code, km_instruction, place - 1)
                           : NULL;
}

void km_emit_effect(km_decoder *decoder, km_instruction instruction) {
    g_array_append_val(decoder->kernel->code, instruction);
}

km_register km_emit(km_decoder *decoder, km_instruction instruction) {
    instruction.d = km_new_register(decoder);
    km_emit_effect(decoder, instruction);
    g_array_index(decoder->definitions, int, instruction.d) = (int)decoder->kernel->code->len;
    return instruction.d;
}

void km_emit_move(km_decoder *decoder, km_register to, km_register from) {
    km_emit_effect(decoder, (km_instruction){KM_OP_MOVE, .d = to, .a = from});
}

km_register km_emit_integer(km_decoder *decoder, km_operation operation, unsigned width,
                            km_register a, km_register b) {
    /* This is how LLVM spreads an unset byte over a wider variable. */
    if (operation == KM_OP_MULTIPLY && a == KM_UNSET_VALUE)
        return a;
    return km_emit(decoder, (km_instruction){(uint8_t)operation, (uint8_t)(64 - width), .a = a,
                                             .b = b, .mask = km_width_mask(width)});
}

km_register km_emit_resize(km_decoder *decoder, km_register a, unsigned from, unsigned to,
                           bool is_signed) {
    if (to == from || (to > from && !is_signed))
        return a;
    uint64_t bits;
    if (km_is_constant(decoder, a, &bits))
        return km_constant(decoder, (uint64_t)km_extend(bits, 64 - from) & km_width_mask(to));
    return km_emit(decoder, (km_instruction){KM_OP_RESIZE, (uint8_t)(64 - from), .a = a,
                                             .mask = km_width_mask(to)});
}

static km_register emit_named(km_decoder *decoder, const char *name, km_scalar type, km_register a,
                              km_register b, km_register c) {
    return km_emit(decoder, (km_instruction){KM_OP_REAL, .a = a, .b = b, .c = c, .type = type,
                                             .second_type = type, .result_type = type,
                                             .real = km_real_function_named(name)});
}

km_register km_emit_function(km_decoder *decoder, const char *name, km_scalar type, km_register a,
                             km_register b) {
    return emit_named(decoder, name, type, a, b, KM_ZERO);
}

km_register km_emit_real(km_decoder *decoder, km_operation operation, km_scalar type, km_register a,
                         km_register b, km_register c) {
    static const char *const for_halves[] = {"x + y", "x - y", "x * y", "divide", "fma"};
    if (type == KM_F16)
        return emit_named(decoder, for_halves[operation - KM_OP_ADD_F32], type, a, b, c);
    if (type == KM_F64)
        operation += KM_OP_ADD_F64 - KM_OP_ADD_F32;
    return km_emit(decoder, (km_instruction){(uint8_t)operation, .a = a, .b = b, .c = c});
}

km_register km_emit_convert(km_decoder *decoder, km_register a, km_scalar from, km_scalar to,
                            unsigned mode) {
    if (from == to)
        return a;
    if (!km_scalar_is_real(from) && !km_scalar_is_real(to) && !(mode & KM_SATURATE))
        return km_emit_resize(decoder, a, km_integer_width(from), km_integer_width(to),
                              km_integer_is_signed(from));
    return km_emit(decoder, (km_instruction){KM_OP_CONVERT, .a = a, .type = from, .result_type = to,
                                             .mode = (uint8_t)mode});
}

km_register km_emit_select(km_decoder *decoder, km_register condition, km_register yes,
                           km_register no) {
    return km_emit(decoder, (km_instruction){KM_OP_SELECT, .a = condition, .b = yes, .c = no});
}

km_register km_emit_pick(km_decoder *decoder, const km_lanes *lanes, km_register index,
                         km_register otherwise) {
    uint64_t bits;
    if (km_is_constant(decoder, index, &bits))
        return bits < lanes->count ? lanes->at[bits] : otherwise;
    for (unsigned i = 0; i < lanes->count; i++) {
        km_register here =
            km_emit_integer(decoder, KM_OP_EQUAL, 64, index, km_constant(decoder, i));
        otherwise = km_emit_select(decoder, here, lanes->at[i], otherwise);
    }
    return otherwise;
}

/* Instruction offsets stay this small, so that adding a lane's cannot overflow. */
static bool is_near(int64_t offset) {
    return offset > -(1 << 29) && offset < 1 << 29;
}

/* An instruction whose address is `pointer`, which takes over the indexing that made it. */
static km_instruction addressing(const km_decoder *decoder, km_operation operation,
                                 km_register pointer) {
    const km_instruction *index = km_definition(decoder, pointer);
    km_instruction made =
        index && index->operation == KM_OP_INDEX ? *index : (km_instruction){.a = pointer};
    made.operation = (uint8_t)operation;
    made.d = KM_ZERO;
    return made;
}

static km_register emit_offset(km_decoder *decoder, km_register base, uint64_t bytes) {
    uint64_t address;
    if (!bytes)
        return base;
    if (km_is_constant(decoder, base, &address))
        return km_constant(decoder, km_address_plus(address, bytes));
    km_instruction index = addressing(decoder, KM_OP_INDEX, base);
    if (is_near((int64_t)bytes) && is_near(index.offset + (int64_t)bytes))
        index.offset += (int32_t)bytes;
    else
        index =
            (km_instruction){KM_OP_INDEX, .a = base, .b = km_constant(decoder, bytes), .scale = 1};
    return km_emit(decoder, index);
}

km_register km_emit_index(km_decoder *decoder, km_register base, km_register index, unsigned width,
                          uint64_t scale) {
    uint64_t bits;
    if (km_is_constant(decoder, index, &bits))
        return emit_offset(decoder, base, (uint64_t)km_extend(bits, 64 - width) * scale);
    km_instruction made = {KM_OP_INDEX, (uint8_t)(64 - width), .a = base, .b = index,
                           .scale = scale};
    const km_instruction *widened = km_definition(decoder, index);
    if (width == 64 && widened && widened->operation == KM_OP_RESIZE &&
        widened->mask == UINT64_MAX) {
        made.b = widened->a;
        made.shift = widened->shift;
    }
    return km_emit(decoder, made);
}

static km_instruction lane_access(const km_decoder *decoder, km_operation operation,
                                  km_register pointer, const km_lane_layout *layout, unsigned lane,
                                  unsigned alignment) {
    km_instruction made = addressing(decoder, operation, pointer);
    made.offset += (int32_t)layout->at[lane].offset;
    made.size = (uint8_t)layout->at[lane].size;
    made.misaligned = lane == 0 ? (uint8_t)(CLAMP(alignment, 1, 128) - 1) : 0;
    return made;
}

km_lanes km_emit_load(km_decoder *decoder, km_register pointer, const km_lane_layout *layout,
                      unsigned alignment) {
    km_lanes loaded = {.count = layout->count};
    for (unsigned i = 0; i < layout->count; i++)
        loaded.at[i] =
            km_emit(decoder, lane_access(decoder, KM_OP_LOAD, pointer, layout, i, alignment));
    return loaded;
}

void km_emit_store(km_decoder *decoder, km_register pointer, const km_lane_layout *layout,
                   unsigned alignment, const km_lanes *value) {
    for (unsigned i = 0; i < layout->count; i++) {
        km_instruction store = lane_access(decoder, KM_OP_STORE, pointer, layout, i, alignment);
        store.c = value->at[i];
        km_emit_effect(decoder, store);
    }
}
