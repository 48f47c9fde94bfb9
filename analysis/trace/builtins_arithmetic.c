/* The built-in functions that compute: math, integer, geometric, relational and conversions. */
#include "analysis/trace/builtins.h"

static unsigned width_of(km_scalar type) {
    return 8 * (unsigned)km_scalar_size(type);
}

static km_instruction with_lane(const km_call *call, km_instruction instruction, unsigned lane) {
    instruction.a = km_call_lane(call, 0, lane);
    instruction.b = km_call_lane(call, 1, lane);
    instruction.c = km_call_lane(call, 2, lane);
    return instruction;
}

static km_lanes apply_real(const km_call *call, const km_real_function *function,
                           km_scalar result_type) {
    km_instruction apply = {KM_OP_REAL, .type = call->types[0], .second_type = call->types[1],
                            .result_type = result_type, .real = function};
    km_lanes result = {.count = call->result.count};
    for (unsigned i = 0; i < result.count; i++) {
        result.at[i] = km_emit(call->decoder, with_lane(call, apply, i));
        if (function->test && result.count > 1)
            result.at[i] =
                km_emit_resize(call->decoder, result.at[i], 1, width_of(result_type), true);
    }
    return result;
}

static bool real_function(km_call *call) {
    const km_real_function *function = km_real_function_named(call->suffix);
    if (!function || !call->count)
        return false;
    if (function->also) {
        km_register pointer = call->arguments[call->count - 1].at[0];
        call->arguments[call->count - 1] = km_one_lane(KM_ZERO);
        /* Those of the second results that are no function of OpenCL's are ints. */
        km_scalar type = strchr(function->also, ' ') ? KM_I32 : call->result_type;
        km_lanes second = apply_real(call, km_real_function_named(function->also), type);
        km_lane_layout layout = km_layout_in_a_row(second.count, width_of(type) / 8);
        km_emit_store(call->decoder, pointer, &layout, layout.at[0].size, &second);
    }
    call->result = apply_real(call, function, call->result_type);
    return true;
}

static bool integer_function(km_call *call) {
    km_instruction apply = {KM_OP_INTEGER, (uint8_t)(64 - width_of(call->result_type)),
                            .type = call->types[0],
                            .integer = km_integer_function_named(call->name)};
    if (km_scalar_is_real(call->types[0]))
        apply.type = km_integer_type(width_of(call->types[0]), false);
    for (unsigned i = 0; i < call->result.count && apply.integer; i++)
        call->result.at[i] = km_emit(call->decoder, with_lane(call, apply, i));
    return apply.integer != NULL;
}

static bool any_function(km_call *call) {
    bool real = km_scalar_is_real(call->types[0]) || km_scalar_is_real(call->result_type);
    return real ? real_function(call) : integer_function(call);
}

static bool multiply_add(km_call *call) {
    for (unsigned i = 0; i < call->result.count; i++) {
        km_instruction x = with_lane(call, (km_instruction){0}, i);
        if (km_scalar_is_real(call->result_type)) {
            call->result.at[i] = km_emit_real(call->decoder, KM_OP_MULTIPLY_ADD_F32,
                                              call->result_type, x.a, x.b, x.c);
            continue;
        }
        km_register product = km_emit_integer(call->decoder, KM_OP_MULTIPLY, 32, x.a, x.b);
        call->result.at[i] =
            x.c ? km_emit_integer(call->decoder, KM_OP_ADD, 32, product, x.c) : product;
    }
    return true;
}

static bool convert(km_call *call) {
    km_scalar to = call->result_type;
    unsigned mode = km_call_rounding(call, km_scalar_is_real(to) ? KM_TO_NEAREST : KM_TO_ZERO);
    if (!km_scalar_is_real(to))
        to = km_integer_type(width_of(to), call->suffix[0] != 'u');
    if (strstr(call->suffix, "_sat"))
        mode |= KM_SATURATE;
    for (unsigned i = 0; i < call->result.count; i++)
        call->result.at[i] =
            km_emit_convert(call->decoder, call->arguments[0].at[i], call->types[0], to, mode);
    return true;
}

static km_register top_bit(const km_call *call, unsigned argument, unsigned lane) {
    return km_emit_integer(call->decoder, KM_OP_LESS, width_of(call->types[argument]),
                           call->arguments[argument].at[lane], KM_ZERO);
}

static bool any_or_all(km_call *call) {
    call->result.at[0] = top_bit(call, 0, 0);
    for (unsigned i = 1; i < call->arguments[0].count; i++)
        call->result.at[0] = km_emit_integer(call->decoder, call->builtin->detail, 1,
                                             call->result.at[0], top_bit(call, 0, i));
    return true;
}

static bool select_lanes(km_call *call) {
    for (unsigned i = 0; i < call->result.count; i++) {
        km_register test = call->result.count > 1 ? top_bit(call, 2, i) : call->arguments[2].at[0];
        call->result.at[i] =
            km_emit_select(call->decoder, test, call->arguments[1].at[i], call->arguments[0].at[i]);
    }
    return true;
}

static bool shuffle(km_call *call) {
    km_decoder *decoder = call->decoder;
    km_lanes from = call->arguments[0];
    unsigned mask = call->builtin->detail;
    for (unsigned i = 0; mask == 2 && i < call->arguments[1].count && from.count < KM_MOST_LANES;
         i++)
        from.at[from.count++] = call->arguments[1].at[i];
    for (unsigned i = 0; i < call->result.count; i++) {
        km_register index = call->arguments[mask].at[i],
                    last = km_constant(decoder, from.count - 1);
        uint64_t bits;
        index = km_is_constant(decoder, index, &bits)
                    ? km_constant(decoder, bits & (from.count - 1))
                    : km_emit_integer(decoder, KM_OP_AND, 64, index, last);
        call->result.at[i] = km_emit_pick(decoder, &from, index, KM_ZERO);
    }
    return true;
}

static km_register arithmetic(const km_call *call, km_operation operation, km_register a,
                              km_register b) {
    return km_emit_real(call->decoder, operation, call->types[0], a, b, KM_ZERO);
}

static km_register dot_of(const km_call *call, const km_lanes *a, const km_lanes *b) {
    km_register sum = arithmetic(call, KM_OP_MULTIPLY_F32, a->at[0], b->at[0]);
    for (unsigned i = 1; i < a->count; i++)
        sum = km_emit_real(call->decoder, KM_OP_MULTIPLY_ADD_F32, call->types[0], a->at[i],
                           b->at[i], sum);
    return sum;
}

static km_register length_of(const km_call *call, const km_lanes *vector) {
    return km_emit_function(call->decoder, "sqrt", call->types[0], dot_of(call, vector, vector),
                            KM_ZERO);
}

static bool dot(km_call *call) {
    call->result.at[0] = dot_of(call, &call->arguments[0], &call->arguments[1]);
    return true;
}

/* With two arguments, their distance. */
static bool length(km_call *call) {
    km_lanes vector = call->arguments[0];
    for (unsigned i = 0; call->count == 2 && i < vector.count; i++)
        vector.at[i] = arithmetic(call, KM_OP_SUBTRACT_F32, vector.at[i], call->arguments[1].at[i]);
    call->result.at[0] = length_of(call, &vector);
    return true;
}

static bool normalize(km_call *call) {
    km_register whole = length_of(call, &call->arguments[0]);
    for (unsigned i = 0; i < call->result.count; i++)
        call->result.at[i] = km_emit_function(call->decoder, "x / length", call->types[0],
                                              call->arguments[0].at[i], whole);
    return true;
}

static bool cross(km_call *call) {
    const km_register *a = call->arguments[0].at, *b = call->arguments[1].at;
    for (unsigned i = 0; i < 3; i++) {
        km_register plus = arithmetic(call, KM_OP_MULTIPLY_F32, a[(i + 1) % 3], b[(i + 2) % 3]);
        km_register minus = arithmetic(call, KM_OP_MULTIPLY_F32, a[(i + 2) % 3], b[(i + 1) % 3]);
        call->result.at[i] = arithmetic(call, KM_OP_SUBTRACT_F32, plus, minus);
    }
    return true;
}

/* Clang's own __builtin_ functions become "llvm.NAME.TYPE". */
static bool intrinsic(km_call *call) {
    g_autofree char *name = g_strndup(call->suffix, strcspn(call->suffix, "."));
    call->suffix = name;
    return km_scalar_is_real(call->result_type) && real_function(call);
}

const km_builtin km_arithmetic_builtins[] = {
    {"llvm.fmuladd.*", multiply_add, 0},
    {"mad", multiply_add, 0},
    {"mad24", multiply_add, 0},
    {"mul24", multiply_add, 0},
    {"convert_*", convert, 0},
    {"any", any_or_all, KM_OP_OR},
    {"all", any_or_all, KM_OP_AND},
    {"select", select_lanes, 0},
    {"bitselect", integer_function, 0},
    {"shuffle", shuffle, 1},
    {"shuffle2", shuffle, 2},
    {"dot", dot, 0},
    {"cross", cross, 0},
    {"length", length, 0},
    {"fast_length", length, 0},
    {"distance", length, 0},
    {"fast_distance", length, 0},
    {"normalize", normalize, 0},
    {"fast_normalize", normalize, 0},
    {"native_*", real_function, 0},
    {"half_*", real_function, 0},
    {"llvm.*", intrinsic, 0},
    {"*", any_function, 0},
    {NULL, NULL, 0},
};
