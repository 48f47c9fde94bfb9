/* The built-in functions that concern the launch, memory, images and synchronization. */
#include "analysis/trace/builtins.h"

static km_register scalar(const km_call *call, unsigned argument) {
    return call->arguments[argument].at[0];
}

static bool shape(km_call *call) {
    km_register first = call->builtin->detail;
    km_lanes axes = {3, {first, first + 1, first + 2}};
    bool is_size = first >= KM_GLOBAL_SIZE && first <= KM_GROUP_COUNT;
    call->result.at[0] =
        km_emit_pick(call->decoder, &axes, scalar(call, 0), km_constant(call->decoder, is_size));
    return true;
}

static bool dimensions(km_call *call) {
    call->result.at[0] = KM_WORK_DIMENSIONS;
    return true;
}

static bool first_argument(km_call *call) {
    call->result.at[0] = scalar(call, 0);
    return true;
}

static bool effect(km_call *call) {
    km_emit_effect(call->decoder,
                   (km_instruction){(uint8_t)call->builtin->detail, .a = scalar(call, 0),
                                    .b = scalar(call, 1), .c = scalar(call, 2)});
    return true;
}

/* The detail says whether it is strided. The stride is that of the side in global memory. */
static bool group_copy(km_call *call) {
    km_decoder *decoder = call->decoder;
    unsigned lanes;
    size_t size = km_scalar_size(km_mangled_type(call->parameters, &lanes));
    bool to_local = g_str_has_prefix(call->parameters, "PU3AS3");
    km_register one = km_constant(decoder, 1),
                stride = call->builtin->detail ? scalar(call, 3) : one;
    km_emit_move(decoder, KM_COPY_TO, scalar(call, 0));
    km_emit_move(decoder, KM_COPY_FROM, scalar(call, 1));
    km_emit_move(decoder, KM_COPY_COUNT, scalar(call, 2));
    km_emit_move(decoder, KM_COPY_TO_STRIDE, to_local ? one : stride);
    km_emit_move(decoder, KM_COPY_FROM_STRIDE, to_local ? stride : one);
    km_emit_effect(decoder, (km_instruction){KM_OP_GROUP_COPY,
                                             .size = (uint8_t)(size * (lanes == 3 ? 4 : lanes))});
    return true;
}

static bool wait_for_copies(km_call *call) {
    km_emit_effect(
        call->decoder,
        (km_instruction){KM_OP_BARRIER, .a = km_constant(call->decoder, KM_LOCAL_FENCE)});
    return true;
}

static bool atomic(km_call *call) {
    km_scalar type = call->result_type == KM_F32 ? KM_U32 : call->result_type;
    km_instruction update = {KM_OP_ATOMIC,
                             .size = (uint8_t)km_scalar_size(type),
                             .a = scalar(call, 0),
                             .b = scalar(call, 1),
                             .c = scalar(call, 2),
                             .type = type,
                             .mode = LLVMGetFirstUse(call->instruction) != NULL,
                             .integer = km_atomic_function_named(call->suffix)};
    if (!update.integer || km_scalar_is_real(type))
        return false;
    call->result.at[0] = km_emit(call->decoder, update);
    return true;
}

/* vloadN, vload_halfN and vloada_halfN, and the stores, which take their value first. */
static bool vector_access(km_call *call) {
    km_decoder *decoder = call->decoder;
    unsigned stores = call->builtin->detail;
    km_lanes value = stores ? call->arguments[0] : call->result;
    km_scalar type = stores ? call->types[0] : call->result_type;
    km_scalar stored = strstr(call->suffix, "_half") ? KM_F16 : type;
    bool aligned = call->suffix[0] == 'a';
    unsigned size = (unsigned)km_scalar_size(stored);
    unsigned stride = size * (aligned && value.count == 3 ? 4 : value.count);
    km_lane_layout layout = km_layout_in_a_row(value.count, size);
    km_register pointer =
        km_emit_index(decoder, scalar(call, stores + 1), scalar(call, stores), 64, stride);
    if (!stores)
        value = km_emit_load(decoder, pointer, &layout, aligned ? stride : size);
    for (unsigned i = 0; i < value.count; i++)
        value.at[i] =
            km_emit_convert(decoder, value.at[i], stores ? type : stored, stores ? stored : type,
                            km_call_rounding(call, KM_TO_NEAREST));
    if (stores)
        km_emit_store(decoder, pointer, &layout, aligned ? stride : size, &value);
    else
        call->result = value;
    return true;
}

/* Sets the coordinates, and returns the access with its types. */
static km_instruction image_access(km_call *call, km_operation operation, unsigned coordinates) {
    if (strstr(call->parameters, "_array") || strstr(call->parameters, "_depth") ||
        strstr(call->parameters, "_msaa"))
        km_refuse(call->decoder,
                  "image arrays, depth images and multisample images are not supported");
    unsigned count = MIN(call->arguments[coordinates].count, 3);
    for (unsigned i = 0; i < count; i++)
        km_emit_move(call->decoder, KM_COORDINATES + i, call->arguments[coordinates].at[i]);
    km_scalar colour = call->suffix[0] == 'i' ? KM_I32 : call->suffix[0] == 'u' ? KM_U32 : KM_F32;
    return (km_instruction){(uint8_t)operation, .a = scalar(call, 0),
                            .type = call->types[coordinates], .result_type = colour,
                            .mode = (uint8_t)count};
}

static bool read_image(km_call *call) {
    if (call->count < 2 || call->count > 3)
        return false;
    km_instruction read = image_access(call, KM_OP_READ_IMAGE, call->count - 1);
    read.b = call->count == 3 ? scalar(call, 1) : KM_ZERO;
    km_emit_effect(call->decoder, read);
    for (unsigned i = 0; i < 4; i++) {
        call->result.at[i] =
            km_emit(call->decoder, (km_instruction){KM_OP_MOVE, .a = KM_COLOUR + i});
        if (call->result_type == KM_F16)
            call->result.at[i] =
                km_emit_convert(call->decoder, call->result.at[i], KM_F32, KM_F16, KM_TO_NEAREST);
    }
    return true;
}

static bool write_image(km_call *call) {
    for (unsigned i = 0; i < 4; i++) {
        km_register lane = call->arguments[2].at[i];
        if (call->types[2] == KM_F16)
            lane = km_emit_convert(call->decoder, lane, KM_F16, KM_F32, KM_TO_NEAREST);
        km_emit_move(call->decoder, KM_COLOUR + i, lane);
    }
    km_emit_effect(call->decoder, image_access(call, KM_OP_WRITE_IMAGE, 1));
    return call->count == 3;
}

/* A vector result takes the axes in turn. */
static bool query_image(km_call *call) {
    for (unsigned i = 0; i < MIN(call->result.count, 3); i++)
        call->result.at[i] =
            km_emit(call->decoder, (km_instruction){KM_OP_QUERY_IMAGE, .a = scalar(call, 0),
                                                    .mode = (uint8_t)(call->builtin->detail + i)});
    return true;
}

const km_builtin km_memory_builtins[] = {
    {"get_global_id", shape, KM_GLOBAL_ID},
    {"get_local_id", shape, KM_LOCAL_ID},
    {"get_group_id", shape, KM_GROUP_ID},
    {"get_global_size", shape, KM_GLOBAL_SIZE},
    {"get_local_size", shape, KM_LOCAL_SIZE},
    {"get_num_groups", shape, KM_GROUP_COUNT},
    {"get_global_offset", shape, KM_GLOBAL_OFFSET},
    {"get_work_dim", dimensions, 0},
    {"barrier", effect, KM_OP_BARRIER},
    {"async_work_group_copy", group_copy, false},
    {"async_work_group_strided_copy", group_copy, true},
    {"wait_group_events", wait_for_copies, 0},
    {"atomic_*", atomic, 0},
    {"atom_*", atomic, 0},
    {"vload*", vector_access, false},
    {"vstore*", vector_access, true},
    {"read_image*", read_image, 0},
    {"write_image*", write_image, 0},
    {"get_image_width", query_image, 0},
    {"get_image_height", query_image, 1},
    {"get_image_depth", query_image, 2},
    {"get_image_dim", query_image, 0},
    {"get_image_channel_data_type", query_image, KM_IMAGE_CHANNEL_TYPE},
    {"get_image_channel_order", query_image, KM_IMAGE_CHANNEL_ORDER},
    {"__translate_sampler_initializer", first_argument, 0},
    {"llvm.expect.*", first_argument, 0},
    {"llvm.memcpy.*", effect, KM_OP_COPY},
    {"llvm.memmove.*", effect, KM_OP_COPY},
    {"llvm.memset.*", effect, KM_OP_FILL},
    {"llvm.trap", effect, KM_OP_UNREACHABLE},
    {NULL, NULL, 0},
};
