/* The built-in functions that work on one lane at a time, and conversions between scalars. */
#ifndef KM_ANALYSIS_TRACE_FUNCTIONS_H
#define KM_ANALYSIS_TRACE_FUNCTIONS_H

#include "formats/launch/contents.h"

#include <string.h>

/* Computed in double precision, and rounded to the result's type. One function is set. */
typedef struct {
    const char *name;
    double (*unary)(double);
    double (*binary)(double, double);
    double (*ternary)(double, double, double);
    double (*typed)(double, double, km_scalar); /* its result depends on the operands' type */
    const char *also; /* the function whose result goes where the last argument points */
    bool inspects;    /* it compares or picks, so an infinity is no abnormal operand */
    bool test;        /* true is 1 for a scalar and -1 in a vector */
} km_real_function;

const km_real_function *km_real_function_named(const char *name);

__extension__ typedef __int128 km_wide;

typedef struct {
    km_wide a, b, c; /* by value, with their signs */
    unsigned width;
    bool is_signed;
} km_integers;

/* The result is cut to its type. An atomic function gets the old contents as a. */
typedef struct {
    const char *name;
    km_wide (*compute)(const km_integers *x);
} km_integer_function;

const km_integer_function *km_integer_function_named(const char *name);
const km_integer_function *km_atomic_function_named(const char *name);
uint64_t km_integer_apply(const km_integer_function *function, km_scalar type, uint64_t a,
                          uint64_t b, uint64_t c);

typedef enum { KM_TO_NEAREST, KM_TO_ZERO, KM_UPWARD, KM_DOWNWARD, KM_SATURATE = 4 } km_rounding;

/* `unspecified` is set where OpenCL leaves the result to the device. */
uint64_t km_convert(uint64_t bits, km_scalar from, km_scalar to, unsigned mode, bool *unspecified);

/* km_scalar lists each signed integer type before its unsigned twin, by size. */
static inline km_scalar km_integer_type(unsigned width, bool is_signed) {
    unsigned rank = g_bit_storage(MAX(width, 8) - 1) - 3;
    return (km_scalar)(2 * rank + !is_signed);
}

static inline unsigned km_integer_width(km_scalar type) {
    return 8U << type / 2;
}

static inline bool km_integer_is_signed(km_scalar type) {
    return type % 2 == 0;
}

static inline uint64_t km_width_mask(unsigned width) {
    return UINT64_MAX >> (64 - width);
}

static inline int64_t km_extend(uint64_t bits, unsigned shift) {
    return (int64_t)(bits << shift) >> shift;
}

static inline km_wide km_integer_value(uint64_t bits, km_scalar type) {
    return km_integer_is_signed(type) ? (km_wide)km_extend(bits, 64 - km_integer_width(type))
                                      : (km_wide)bits;
}

static inline km_wide km_saturate(km_wide value, unsigned width, bool is_signed) {
    km_wide high = km_width_mask(width - is_signed);
    return CLAMP(value, is_signed ? -high - 1 : 0, high);
}

static inline float km_f32(uint64_t bits) {
    uint32_t low = (uint32_t)bits;
    float value;
    memcpy(&value, &low, sizeof value);
    return value;
}

static inline double km_f64(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline uint64_t km_f32_bits(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline uint64_t km_f64_bits(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline double km_real_value(uint64_t bits, km_scalar type) {
    if (type == KM_F32)
        return km_f32(bits);
    return type == KM_F64 ? km_f64(bits) : km_scalar_load(type, &bits);
}

static inline uint64_t km_real_bits(double value, km_scalar type) {
    if (type == KM_F32)
        return km_f32_bits((float)value);
    if (type == KM_F64)
        return km_f64_bits(value);
    uint64_t bits = 0;
    km_scalar_store(type, value, &bits);
    return bits;
}

/* Whether a scalar is a NaN, an infinity or a denormal. */
static inline bool km_is_abnormal(uint64_t bits, km_scalar type) {
    if (type < KM_F16)
        return false;
    unsigned width = 16U << (type - KM_F16);
    unsigned exponent_bits = 5 + 3 * (unsigned)(type - KM_F16);
    uint64_t magnitude = bits << (65 - width), least = (uint64_t)1 << (64 - exponent_bits);
    return (magnitude + least < 2 * least) & (magnitude != 0);
}

#endif
