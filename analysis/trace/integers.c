/* OpenCL C's integer and atomic functions, and its conversions. */
#include "analysis/trace/functions.h"

#include <math.h>

__extension__ typedef unsigned __int128 unsigned_wide;

#define FUNCTION(name, value)                                                                      \
    static km_wide name(const km_integers *x) {                                                    \
        return value;                                                                              \
    }

static uint64_t bits_of(km_wide value, const km_integers *x) {
    return (uint64_t)value & km_width_mask(x->width);
}

static km_wide saturated(km_wide value, const km_integers *x) {
    return km_saturate(value, x->width, x->is_signed);
}

/* The product of two ulongs needs all 128 bits. */
static unsigned_wide product(const km_integers *x) {
    return (unsigned_wide)x->a * (unsigned_wide)x->b;
}

static km_wide rotate(const km_integers *x) {
    unsigned_wide shifted = (unsigned_wide)bits_of(x->a, x) << bits_of(x->b, x) % x->width;
    return (uint64_t)(shifted | shifted >> x->width);
}

static km_wide multiply_add_saturated(const km_integers *x) {
    if (!x->is_signed && product(x) >> 64)
        return UINT64_MAX;
    return saturated((km_wide)product(x) + x->c, x);
}

FUNCTION(magnitude, ABS(x->a))
FUNCTION(difference, ABS(x->a - x->b))
FUNCTION(add_saturated, saturated(x->a + x->b, x))
FUNCTION(subtract_saturated, saturated(x->a - x->b, x))
FUNCTION(half_sum, (x->a + x->b) >> 1)
FUNCTION(rounded_half_sum, (x->a + x->b + 1) >> 1)
FUNCTION(larger, MAX(x->a, x->b))
FUNCTION(smaller, MIN(x->a, x->b))
FUNCTION(clamp_between, MIN(MAX(x->a, x->b), x->c))
FUNCTION(leading_zeros, x->a ? x->width - g_bit_storage(bits_of(x->a, x)) : x->width)
FUNCTION(population, __builtin_popcountll(bits_of(x->a, x)))
FUNCTION(high_product, (uint64_t)(product(x) >> x->width))
FUNCTION(high_product_plus, high_product(x) + x->c)
FUNCTION(join, bits_of(x->a, x) << x->width | bits_of(x->b, x))
FUNCTION(select_bits, (x->a & ~x->c) | (x->b & x->c))
FUNCTION(add, x->a + x->b)
FUNCTION(subtract, x->a - x->b)
FUNCTION(increment, x->a + 1)
FUNCTION(decrement, x->a - 1)
FUNCTION(exchange, x->b)
FUNCTION(compare_exchange, x->a == x->b ? x->c : x->a)
FUNCTION(both, x->a & x->b)
FUNCTION(either, x->a | x->b)
FUNCTION(just_one, x->a ^ x->b)

static const km_integer_function functions[] = {
    {"abs", magnitude},
    {"abs_diff", difference},
    {"add_sat", add_saturated},
    {"bitselect", select_bits},
    {"clamp", clamp_between},
    {"clz", leading_zeros},
    {"hadd", half_sum},
    {"mad_hi", high_product_plus},
    {"mad_sat", multiply_add_saturated},
    {"max", larger},
    {"min", smaller},
    {"mul_hi", high_product},
    {"popcount", population},
    {"rhadd", rounded_half_sum},
    {"rotate", rotate},
    {"sub_sat", subtract_saturated},
    {"upsample", join},
    {NULL, NULL},
};

static const km_integer_function atomics[] = {
    {"add", add},     {"sub", subtract}, {"inc", increment}, {"dec", decrement},
    {"min", smaller}, {"max", larger},   {"xchg", exchange}, {"cmpxchg", compare_exchange},
    {"and", both},    {"or", either},    {"xor", just_one},  {NULL, NULL},
};

static const km_integer_function *find(const km_integer_function *table, const char *name) {
    for (; table->name; table++)
        if (g_str_equal(table->name, name))
            return table;
    return NULL;
}

const km_integer_function *km_integer_function_named(const char *name) {
    return find(functions, name);
}

const km_integer_function *km_atomic_function_named(const char *name) {
    return find(atomics, name);
}

uint64_t km_integer_apply(const km_integer_function *function, km_scalar type, uint64_t a,
                          uint64_t b, uint64_t c) {
    km_integers x = {km_integer_value(a, type), km_integer_value(b, type),
                     km_integer_value(c, type), km_integer_width(type), km_integer_is_signed(type)};
    return (uint64_t)function->compute(&x);
}

/* A long double holds every 64-bit integer, so `exact` has not been rounded yet. */
static uint64_t round_to_real(long double exact, km_scalar to, km_rounding rounding) {
    uint64_t bits = to == KM_F32 ? km_f32_bits((float)exact) : km_real_bits((double)exact, to);
    if (rounding == KM_TO_NEAREST)
        return bits;
    long double nearest = fabs(km_real_value(bits, to));
    bool outward = rounding == (exact < 0 ? KM_DOWNWARD : KM_UPWARD);
    if (outward)
        return bits + (nearest < fabsl(exact));
    return bits - (nearest > fabsl(exact));
}

static km_wide round_to_integer(double value, km_rounding rounding) {
    static double (*const round_by[])(double) = {rint, trunc, ceil, floor};
    if (rounding == KM_TO_ZERO && fabs(value) < 0x1p63)
        return (int64_t)value;
    return isnan(value) ? 0 : (km_wide)round_by[rounding](CLAMP(value, -0x1p65, 0x1p65));
}

uint64_t km_convert(uint64_t bits, km_scalar from, km_scalar to, unsigned mode, bool *unspecified) {
    km_rounding rounding = mode % KM_SATURATE;
    bool from_real = from >= KM_F16;
    if (to >= KM_F16) {
        if (rounding == KM_TO_NEAREST && (from_real || from < KM_I64))
            return km_real_bits(from_real ? km_real_value(bits, from)
                                          : (double)(int64_t)km_integer_value(bits, from),
                                to);
        return round_to_real(from_real ? km_real_value(bits, from)
                                       : (long double)km_integer_value(bits, from),
                             to, rounding);
    }
    double real = from_real ? km_real_value(bits, from) : 0;
    km_wide value = from_real ? round_to_integer(real, rounding) : km_integer_value(bits, from);
    km_wide fitted = km_saturate(value, km_integer_width(to), km_integer_is_signed(to));
    if (mode & KM_SATURATE)
        value = fitted;
    else
        *unspecified = from_real && (fitted != value || isnan(real));
    return (uint64_t)value & km_width_mask(km_integer_width(to));
}
