#include "formats/launch/contents.h"

#include <math.h>
#include <string.h>

#define SCALAR_TYPES(INTEGER, REAL)                                                                \
    INTEGER(KM_I8, int8_t)                                                                         \
    INTEGER(KM_U8, uint8_t)                                                                        \
    INTEGER(KM_I16, int16_t)                                                                       \
    INTEGER(KM_U16, uint16_t)                                                                      \
    INTEGER(KM_I32, int32_t)                                                                       \
    INTEGER(KM_U32, uint32_t)                                                                      \
    INTEGER(KM_I64, int64_t)                                                                       \
    INTEGER(KM_U64, uint64_t)                                                                      \
    REAL(KM_F16, _Float16)                                                                         \
    REAL(KM_F32, float)                                                                            \
    REAL(KM_F64, double)

/* Values are made a block at a time, so that the loops over them hold no branch. */
enum { BLOCK = 256 };

static uint64_t wrap(double value) {
    if (fabs(value) < 0x1p63)
        return (uint64_t)(int64_t)value;
    return value > 0 ? (value < 0x1p64 ? (uint64_t)value : UINT64_MAX) : UINT64_C(1) << 63;
}

#define LOAD(name, type)                                                                           \
    case name: {                                                                                   \
        type value;                                                                                \
        memcpy(&value, from, sizeof value);                                                        \
        return (double)value;                                                                      \
    }

double km_scalar_load(km_scalar type, const void *from) {
    switch (type) { SCALAR_TYPES(LOAD, LOAD) }
    return NAN;
}

#define STORE(name, type, convert)                                                                 \
    case name:                                                                                     \
        for (size_t i = 0; i < count; i++) {                                                       \
            type value = (type)convert(values[i]);                                                 \
            memcpy(into + i * spacing, &value, sizeof value);                                      \
        }                                                                                          \
        break;
#define STORE_INTEGER(name, type) STORE(name, type, wrap)
#define STORE_REAL(name, type) STORE(name, type, +)

static void store_values(km_scalar type, const double *values, size_t count, uint8_t *into,
                         size_t spacing) {
    switch (type) { SCALAR_TYPES(STORE_INTEGER, STORE_REAL) }
}

void km_scalar_store(km_scalar type, double value, void *into) {
    store_values(type, &value, 1, into, 0);
}

/* The n-th number of a stream, in [0, 1). */
static double fraction(uint64_t stream, uint64_t n) {
    return (double)(int64_t)(km_mix(stream + n * 0x9e3779b97f4a7c15U) >> 11) * 0x1p-53;
}

/* Each round permutes the numbers below a power of two. Repeating until the result is below `count`
 * permutes those. */
static uint64_t shuffled(uint64_t stream, uint64_t n, uint64_t count) {
    unsigned bits = g_bit_storage(count - 1), half = (bits + 1) / 2;
    uint64_t mask = (UINT64_C(1) << bits) - 1;
    n %= count;
    do {
        for (uint64_t key = stream; key != stream + 4; key++) {
            n = (n * 0xbf58476d1ce4e5b9U + km_mix(key)) & mask;
            n ^= km_mix(key ^ km_mix(n >> half)) & ((UINT64_C(1) << half) - 1);
        }
    } while (n >= count);
    return n;
}

/* The values numbered first, first + every, and so on. */
static void make_values(const km_field *field, uint64_t stream, uint64_t first, uint64_t every,
                        size_t count, double *values) {
    double low = field->low, span = MAX(field->high - low, 0);
    uint64_t n = first;
    switch (field->fill) {
    case KM_FILL_CONSTANT:
        for (size_t i = 0; i < count; i++)
            values[i] = low;
        break;
    case KM_FILL_UNIFORM:
        if (km_scalar_is_real(field->type))
            for (size_t i = 0; i < count; i++, n += every)
                values[i] = low + fraction(stream, n) * span;
        else
            for (size_t i = 0; i < count; i++, n += every)
                values[i] = low + (double)wrap(fraction(stream, n) * (span + 1));
        break;
    case KM_FILL_ASCENDING:
    case KM_FILL_RAGGED:
        for (size_t i = 0; i < count; i++, n += every) {
            double extra = field->fill == KM_FILL_RAGGED && n ? fraction(stream, n) : 0;
            values[i] = MIN(low + ((double)n + extra) * field->step, field->high);
        }
        break;
    case KM_FILL_SHUFFLED:
        for (size_t i = 0; i < count; i++, n += every)
            values[i] = low + (double)shuffled(stream, n, wrap(MIN(span, 0x1p53)) + 1);
        break;
    }
}

static void fill_scalars(const km_field *field, uint64_t stream, uint64_t first, uint64_t every,
                         size_t count, uint8_t *into, size_t spacing) {
    double values[BLOCK];
    for (size_t done = 0; done < count; done += BLOCK) {
        size_t now = MIN(BLOCK, count - done);
        make_values(field, stream, first + done * every, every, now, values);
        store_values(field->type, values, now, into + done * spacing, spacing);
    }
}

static void fill_elements(const km_allocation *allocation, uint64_t first, size_t count,
                          uint8_t *into) {
    size_t stride = allocation->stride;
    const km_field *fields = allocation->fields;
    bool dense =
        allocation->field_count == 1 && fields->count * km_scalar_size(fields->type) == stride;
    if (!dense)
        memset(into, 0, count * stride);
    for (size_t f = 0; f < allocation->field_count; f++) {
        const km_field *field = &fields[f];
        uint64_t stream = km_mix(km_mix(allocation->seed) + f + 1);
        size_t size = km_scalar_size(field->type);
        if (dense)
            fill_scalars(field, stream, first * field->count, 1, count * field->count, into, size);
        else
            for (size_t lane = 0; lane < field->count; lane++)
                fill_scalars(field, stream, first * field->count + lane, field->count, count,
                             into + field->offset + lane * size, stride);
    }
}

void km_contents_fill(const km_allocation *allocation, uint64_t from, size_t size, void *into) {
    size_t stride = allocation->stride;
    uint8_t *next = into;
    while (size > 0) {
        size_t skipped = from % stride, done;
        if (skipped == 0 && size >= stride) {
            /* Few enough elements that all their fields are written while they are in the cache. */
            size_t count = MIN(size / stride, MAX(65536 / stride, 1));
            fill_elements(allocation, from / stride, count, next);
            done = count * stride;
        } else {
            g_autofree uint8_t *element = g_malloc(stride);
            fill_elements(allocation, from / stride, 1, element);
            done = MIN(size, stride - skipped);
            memcpy(next, element + skipped, done);
        }
        from += done;
        next += done;
        size -= done;
    }
}
