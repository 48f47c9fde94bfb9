/* Images and samplers, by section 8 of the OpenCL 1.2 specification. */
#include "analysis/trace/machine.h"

#include <inttypes.h>
#include <math.h>

/* OpenCL C's CLK_ bits. */
enum {
    NORMALIZED = 1,
    ADDRESS_MODE = 0xe,
    ADDRESS_NONE = 0,
    CLAMP_TO_EDGE = 2,
    CLAMP_TO_BORDER = 4,
    REPEAT = 6,
    MIRRORED_REPEAT = 8,
    LINEAR = 0x20
};

/* From CL_R on: what each stored channel is. Intensity and luminance stand for several. */
enum { FIRST_ORDER = 0x10B0, FIRST_TYPE = 0x10D0 };
static const char *const orders[] = {"r", "a", "rg", "ra", NULL, "rgba", "bgra", "argb", "i", "l"};

typedef struct {
    km_scalar stored, colour;
    double unit; /* the stored value that stands for 1; 0 if there is none */
} channel_type;

/* From CL_SNORM_INT8 on. The three packed types are left out. */
static const channel_type types[] = {
    {KM_I8, KM_F32, INT8_MAX},    {KM_I16, KM_F32, INT16_MAX}, {KM_U8, KM_F32, UINT8_MAX},
    {KM_U16, KM_F32, UINT16_MAX}, [7] = {KM_I8, KM_I32, 0},    {KM_I16, KM_I32, 0},
    {KM_I32, KM_I32, 0},          {KM_U8, KM_U32, 0},          {KM_U16, KM_U32, 0},
    {KM_U32, KM_U32, 0},          {KM_F16, KM_F32, 0},         {KM_F32, KM_F32, 0},
};

typedef struct {
    km_interpreter *machine;
    km_value pointer; /* with the coordinates' sources */
    const char *order;
    const channel_type *type;
    unsigned dimensions, channel_bytes;
    int64_t size[3];
    unsigned sampler;
    km_sources sources; /* of the pixels read */
} image_access;

/* A bit for each component of a colour that a channel gives. */
static unsigned components_of(char channel) {
    static const char names[] = "rgbail";
    static const unsigned components[] = {1, 2, 4, 8, 15, 7};
    return components[strchr(names, channel) - names];
}

static bool find_pixel(const image_access *access, const int64_t at[3], bool write,
                       km_value *pixel) {
    uint64_t number = 0;
    for (unsigned axis = 3; axis-- > 0;)
        number = number * (uint64_t)access->size[axis] + (uint64_t)at[axis];
    uint64_t bytes = strlen(access->order) * access->channel_bytes;
    *pixel = km_pointer_plus(access->pointer, number * bytes);
    for (unsigned axis = 0; axis < 3; axis++) {
        if (at[axis] >= 0 && at[axis] < access->size[axis])
            continue;
        g_autofree char *why =
            g_strdup_printf("at coordinate %" PRId64 " on an axis of %" PRId64 " pixels", at[axis],
                            access->size[axis]);
        return km_raise_at(access->machine,
                           at[axis] < 0 ? KM_FAULT_BEFORE_START : KM_FAULT_PAST_END, *pixel, bytes,
                           write, why);
    }
    return true;
}

/* Adds a pixel's share to a colour. */
static bool gather(image_access *access, const int64_t at[3], double weight, double colour[4]) {
    bool border = false;
    for (unsigned axis = 0; axis < 3; axis++)
        border |= at[axis] < 0 || at[axis] >= access->size[axis];
    border &= (access->sampler & ADDRESS_MODE) == CLAMP_TO_BORDER;
    km_value pixel = {0}, stored = {0};
    if (!border && !find_pixel(access, at, false, &pixel))
        return false;
    double components[4] = {0, 0, 0, 1};
    for (const char *channel = access->order; *channel; channel++) {
        if (!border && !km_load(access->machine, pixel, access->channel_bytes, 0, &stored))
            return false;
        pixel = km_pointer_plus(pixel, access->channel_bytes);
        access->sources |= stored.sources;
        double value = km_real_value(stored.bits, access->type->stored);
        if (access->type->unit > 0)
            value = fmax(value / access->type->unit, -1);
        unsigned given = components_of(*channel);
        for (unsigned i = 0; i < 4; i++)
            components[i] = given >> i & 1 ? value : components[i];
    }
    for (unsigned i = 0; i < 4; i++)
        colour[i] += weight * components[i];
    return true;
}

/* The two pixels that a coordinate lies between, and the weight of the second. */
typedef struct {
    int64_t at[2];
    double weight;
} axis_sample;

static axis_sample sample_axis(unsigned sampler, double coordinate, int64_t size) {
    unsigned mode = sampler & ADDRESS_MODE;
    if (mode == REPEAT)
        coordinate -= floor(coordinate);
    else if (mode == MIRRORED_REPEAT)
        coordinate = fabs(coordinate - 2 * rint(coordinate / 2));
    if (sampler & NORMALIZED)
        coordinate = (float)coordinate * (float)size;
    coordinate = fmin(fmax(coordinate - (sampler & LINEAR ? 0.5 : 0), INT32_MIN), INT32_MAX);
    int64_t below = (int64_t)floor(coordinate);
    axis_sample sample = {{below, below + 1}, sampler & LINEAR ? coordinate - (double)below : 0};
    for (unsigned i = 0; i < 2; i++) {
        if (mode == REPEAT)
            sample.at[i] = (sample.at[i] % size + size) % size;
        else if (mode == CLAMP_TO_EDGE || mode == MIRRORED_REPEAT)
            sample.at[i] = CLAMP(sample.at[i], 0, size - 1);
    }
    return sample;
}

static bool read_image(image_access *access, const km_instruction *instruction) {
    km_value *registers = access->machine->registers;
    axis_sample samples[3] = {0};
    for (unsigned axis = 0; axis < access->dimensions; axis++)
        samples[axis] =
            sample_axis(access->sampler,
                        km_real_value(registers[KM_COORDINATES + axis].bits, instruction->type),
                        access->size[axis]);
    double colour[4] = {0};
    for (unsigned corner = 0; corner < (access->sampler & LINEAR ? 8U : 1U); corner++) {
        int64_t at[3];
        double weight = 1;
        for (unsigned axis = 0; axis < 3; axis++) {
            unsigned side = corner >> axis & 1;
            at[axis] = samples[axis].at[side];
            weight *= side ? samples[axis].weight : 1 - samples[axis].weight;
        }
        if (weight > 0 && !gather(access, at, weight, colour))
            return false;
    }
    for (unsigned i = 0; i < 4; i++)
        registers[KM_COLOUR + i] =
            (km_value){km_real_bits(colour[i], access->type->colour), access->sources};
    return true;
}

static bool write_image(const image_access *access) {
    const km_value *registers = access->machine->registers;
    const channel_type *type = access->type;
    int64_t at[3] = {0};
    for (unsigned axis = 0; axis < access->dimensions; axis++)
        at[axis] = (int32_t)registers[KM_COORDINATES + axis].bits;
    km_value pixel;
    if (!find_pixel(access, at, true, &pixel))
        return false;
    for (const char *channel = access->order; *channel; channel++) {
        km_value value = registers[KM_COLOUR + __builtin_ctz(components_of(*channel))];
        bool unspecified;
        if (type->unit > 0)
            value.bits = km_f32_bits(km_f32(value.bits) * (float)type->unit);
        value.bits = km_convert(value.bits, type->colour, type->stored, KM_TO_NEAREST | KM_SATURATE,
                                &unspecified);
        if (!km_store(access->machine, pixel, access->channel_bytes, 0, value))
            return false;
        pixel = km_pointer_plus(pixel, access->channel_bytes);
    }
    return true;
}

static bool query_image(km_interpreter *machine, const km_instruction *instruction,
                        const km_object *object) {
    const km_image *image = object->image;
    const uint64_t answers[] = {image->size[0], image->size[1], image->size[2], image->channel_type,
                                image->channel_order};
    machine->registers[instruction->d] = (km_value){answers[instruction->mode], KM_FROM_SHAPE};
    return true;
}

bool km_access_image(km_interpreter *machine, const km_instruction *instruction) {
    image_access access = {machine, machine->registers[instruction->a],
                           .dimensions = instruction->mode,
                           .sampler = (unsigned)machine->registers[instruction->b].bits};
    const km_object *object = km_object_at(machine, access.pointer.bits);
    const km_image *image = object->image;
    if (!image)
        return km_raise(machine, KM_FAULT_WILD_POINTER, "uses an image that is no argument");
    if (instruction->operation == KM_OP_QUERY_IMAGE)
        return query_image(machine, instruction, object);
    uint32_t order = image->channel_order - FIRST_ORDER, type = image->channel_type - FIRST_TYPE;
    if (order >= G_N_ELEMENTS(orders) || !orders[order] || type >= G_N_ELEMENTS(types) ||
        types[type].colour == KM_I8)
        return km_raise(machine, KM_FAULT_UNSUPPORTED, "the image format %#x, %#x is not supported",
                        image->channel_order, image->channel_type);
    access.order = orders[order];
    access.type = &types[type];
    access.channel_bytes = (unsigned)km_scalar_size(access.type->stored);
    bool write = instruction->operation == KM_OP_WRITE_IMAGE;
    if (access.type->colour != instruction->result_type)
        return km_raise_at(machine, KM_FAULT_BAD_LAUNCH, access.pointer, 0, write,
                           "an image whose channels have another type");
    for (unsigned axis = 0; axis < 3; axis++) {
        access.size[axis] = (int64_t)CLAMP(image->size[axis], 1, INT32_MAX);
        if (axis < access.dimensions)
            access.pointer.sources |= machine->registers[KM_COORDINATES + axis].sources;
    }
    return write ? write_image(&access) : read_image(&access, instruction);
}
