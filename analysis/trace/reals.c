/* OpenCL C's math, common and relational functions of reals. */
#include "analysis/trace/functions.h"

#include <math.h>

#define UNARY(name, value)                                                                         \
    static double name(double x) {                                                                 \
        return value;                                                                              \
    }
#define BINARY(name, value)                                                                        \
    static double name(double x, double y) {                                                       \
        return value;                                                                              \
    }
#define TERNARY(name, value)                                                                       \
    static double name(double x, double y, double z) {                                             \
        return value;                                                                              \
    }

/* Reduced first, so that multiples of a half give exact results. */
static double sine_of_turns(double x) {
    double near = x - 2 * rint(x / 2);
    return sin(G_PI * (fabs(near) > 0.5 ? copysign(1, near) - near : near));
}

UNARY(cosine_of_turns, sine_of_turns(0.5 - fabs(x - 2 * rint(x / 2))))
UNARY(tangent_of_turns, sine_of_turns(x) / cosine_of_turns(x))
UNARY(arc_cosine_turns, acos(x) / G_PI)
UNARY(arc_sine_turns, asin(x) / G_PI)
UNARY(arc_tangent_turns, atan(x) / G_PI)
UNARY(inverse_root, 1 / sqrt(x))
UNARY(reciprocal, 1 / x)
UNARY(to_degrees, (180 / G_PI) * x)
UNARY(to_radians, (G_PI / 180) * x)
UNARY(sign_of, isnan(x) ? 0 : x == 0 ? x : copysign(1, x))
UNARY(exponent_of, isnan(x) ? INT32_MAX : ilogb(x))
UNARY(past_point, isinf(x) ? copysign(0, x) : copysign(x - trunc(x), x))
UNARY(is_finite, isfinite(x) != 0)
UNARY(is_infinite, isinf(x) != 0)
UNARY(is_nan, isnan(x) != 0)
UNARY(is_negative, signbit(x) != 0)
UNARY(quiet_nan, copysign(NAN, fabs(x)))
BINARY(add, x + y)
BINARY(subtract, x - y)
BINARY(multiply, (x)*y)
BINARY(divide, x / y)
BINARY(share_of_length, y == 0 ? x : x / y)
BINARY(angle_turns, atan2(x, y) / G_PI)
BINARY(larger_magnitude, fabs(x) > fabs(y) ? x : fabs(y) > fabs(x) ? y : fmax(x, y))
BINARY(smaller_magnitude, fabs(x) < fabs(y) ? x : fabs(y) < fabs(x) ? y : fmin(x, y))
BINARY(scale, ldexp(x, (int)y))
BINARY(positive_power, x < 0 ? NAN : pow(x, y))
BINARY(step_at, y < x ? 0 : 1)
BINARY(is_equal, x == y)
BINARY(is_not_equal, x != y)
BINARY(is_greater, x > y)
BINARY(is_at_least, x >= y)
BINARY(is_less, x < y)
BINARY(is_at_most, x <= y)
BINARY(is_apart, islessgreater(x, y))
BINARY(is_ordered, !isunordered(x, y))
BINARY(is_unordered, isunordered(x, y))
TERNARY(clamp_between, fmin(fmax(x, y), z))
TERNARY(blend, x + (y - x) * z)

static double smooth_step(double low, double high, double x) {
    double t = clamp_between((x - low) / (high - low), 0, 1);
    return t * t * (3 - 2 * t);
}

static double root(double x, double n) {
    bool odd = fmod(n, 2) != 0;
    if (n == 0 || (x < 0 && !odd))
        return NAN;
    return copysign(pow(fabs(x), 1 / n), odd ? x : 1);
}

static double mantissa(double x) {
    int exponent;
    return frexp(x, &exponent);
}

UNARY(mantissa_exponent, isfinite(x) && x != 0 ? ilogb(x) + 1 : 0)

static double log_gamma(double x) {
    int sign;
    return lgamma_r(x, &sign);
}

static double gamma_sign(double x) {
    int sign;
    lgamma_r(x, &sign);
    return sign;
}

/* OpenCL asks for seven bits of the quotient, where C promises three. */
static double low_quotient(double x, double y) {
    double part = fmod(fabs(x), 128 * fabs(y));
    double quotient = fmod(rint((part - remainder(part, y)) / fabs(y)), 128);
    return isnan(quotient) ? 0 : (x < 0) == (y < 0) ? quotient : -quotient;
}

static double next_after(double x, double y, km_scalar type) {
    if (isunordered(x, y) || x == y)
        return isnan(x) ? x : y;
    if (x == 0)
        return copysign(km_real_value(1, type), y);
    uint64_t bits = km_real_bits(x, type);
    return km_real_value((x < y) == (x > 0) ? bits + 1 : bits - 1, type);
}

static double fraction(double x, double unused G_GNUC_UNUSED, km_scalar type) {
    if (!isfinite(x))
        return past_point(x);
    return fmin(x - floor(x), next_after(1, 0, type));
}

static double is_normal(double x, double unused G_GNUC_UNUSED, km_scalar type) {
    return x != 0 && !km_is_abnormal(km_real_bits(x, type), type);
}

/* Names with a space cannot be called from a kernel. */
static const km_real_function functions[] = {
    {"x + y", .binary = add},
    {"x - y", .binary = subtract},
    {"x * y", .binary = multiply},
    {"x / length", .binary = share_of_length},
    {"acos", .unary = acos},
    {"acosh", .unary = acosh},
    {"acospi", .unary = arc_cosine_turns},
    {"asin", .unary = asin},
    {"asinh", .unary = asinh},
    {"asinpi", .unary = arc_sine_turns},
    {"atan", .unary = atan},
    {"atan2", .binary = atan2},
    {"atan2pi", .binary = angle_turns},
    {"atanh", .unary = atanh},
    {"atanpi", .unary = arc_tangent_turns},
    {"cbrt", .unary = cbrt},
    {"ceil", .unary = ceil},
    {"clamp", .ternary = clamp_between, .inspects = true},
    {"copysign", .binary = copysign, .inspects = true},
    {"cos", .unary = cos},
    {"cosh", .unary = cosh},
    {"cospi", .unary = cosine_of_turns},
    {"degrees", .unary = to_degrees},
    {"divide", .binary = divide},
    {"erf", .unary = erf},
    {"erfc", .unary = erfc},
    {"exp", .unary = exp},
    {"exp10", .unary = exp10},
    {"exp2", .unary = exp2},
    {"expm1", .unary = expm1},
    {"fabs", .unary = fabs, .inspects = true},
    {"fdim", .binary = fdim},
    {"floor", .unary = floor},
    {"fma", .ternary = fma},
    {"fmax", .binary = fmax, .inspects = true},
    {"fmin", .binary = fmin, .inspects = true},
    {"fmod", .binary = fmod},
    {"fract", .typed = fraction, .also = "floor"},
    {"frexp", .unary = mantissa, .also = "frexp exponent"},
    {"frexp exponent", .unary = mantissa_exponent},
    {"hypot", .binary = hypot},
    {"ilogb", .unary = exponent_of},
    {"isequal", .binary = is_equal, .inspects = true, .test = true},
    {"isfinite", .unary = is_finite, .inspects = true, .test = true},
    {"isgreater", .binary = is_greater, .inspects = true, .test = true},
    {"isgreaterequal", .binary = is_at_least, .inspects = true, .test = true},
    {"isinf", .unary = is_infinite, .inspects = true, .test = true},
    {"isless", .binary = is_less, .inspects = true, .test = true},
    {"islessequal", .binary = is_at_most, .inspects = true, .test = true},
    {"islessgreater", .binary = is_apart, .inspects = true, .test = true},
    {"isnan", .unary = is_nan, .inspects = true, .test = true},
    {"isnormal", .typed = is_normal, .inspects = true, .test = true},
    {"isnotequal", .binary = is_not_equal, .inspects = true, .test = true},
    {"isordered", .binary = is_ordered, .inspects = true, .test = true},
    {"isunordered", .binary = is_unordered, .inspects = true, .test = true},
    {"ldexp", .binary = scale},
    {"lgamma", .unary = log_gamma},
    {"lgamma sign", .unary = gamma_sign},
    {"lgamma_r", .unary = log_gamma, .also = "lgamma sign"},
    {"log", .unary = log},
    {"log10", .unary = log10},
    {"log1p", .unary = log1p},
    {"log2", .unary = log2},
    {"logb", .unary = logb},
    {"max", .binary = fmax, .inspects = true},
    {"maxmag", .binary = larger_magnitude, .inspects = true},
    {"min", .binary = fmin, .inspects = true},
    {"minmag", .binary = smaller_magnitude, .inspects = true},
    {"mix", .ternary = blend},
    {"modf", .unary = past_point, .also = "trunc"},
    {"nan", .unary = quiet_nan},
    {"nextafter", .typed = next_after},
    {"pow", .binary = pow},
    {"pown", .binary = pow},
    {"powr", .binary = positive_power},
    {"radians", .unary = to_radians},
    {"recip", .unary = reciprocal},
    {"remainder", .binary = remainder},
    {"remquo", .binary = remainder, .also = "remquo quotient"},
    {"remquo quotient", .binary = low_quotient},
    {"rint", .unary = rint},
    {"rootn", .binary = root},
    {"round", .unary = round},
    {"rsqrt", .unary = inverse_root},
    {"sign", .unary = sign_of, .inspects = true},
    {"signbit", .unary = is_negative, .inspects = true, .test = true},
    {"sin", .unary = sin},
    {"sincos", .unary = sin, .also = "cos"},
    {"sinh", .unary = sinh},
    {"sinpi", .unary = sine_of_turns},
    {"smoothstep", .ternary = smooth_step},
    {"sqrt", .unary = sqrt},
    {"step", .binary = step_at, .inspects = true},
    {"tan", .unary = tan},
    {"tanh", .unary = tanh},
    {"tanpi", .unary = tangent_of_turns},
    {"tgamma", .unary = tgamma},
    {"trunc", .unary = trunc},
};

const km_real_function *km_real_function_named(const char *name) {
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++)
        if (g_str_equal(functions[i].name, name))
            return &functions[i];
    return NULL;
}
