#include "synth/generate/values.h"

#include <math.h>
#include <string.h>

km_value km_datum(const char *text, bool wide) {
    return (km_value){text, KM_RANK_ATOM, wide, .low = 0.1, .high = 1, .typical = 0.55};
}

km_value km_number(km_draft *draft, double number) {
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    bool real = draft->element.real;
    g_ascii_formatd(digits, sizeof digits, real && number < 100 ? "%.2g" : "%.0f", number);
    number = g_ascii_strtod(digits, NULL);
    const char *text =
        !real && number > 0xffff
            ? km_text_of(draft, "0x%08X%s", (unsigned)number, draft->element.suffix)
            : km_text_of(draft, "%s%s%s", digits, real && !strpbrk(digits, ".e") ? ".0" : "",
                         draft->element.suffix);
    return (km_value){text, KM_RANK_ATOM, false, number, number, number, number * KM_ROUNDING};
}

km_value km_renamed(km_value value, const char *text) {
    value.text = text;
    value.rank = KM_RANK_ATOM;
    value.wide = true;
    return value;
}

km_value km_either(km_value a, km_value b) {
    a.low = fmin(a.low, b.low);
    a.high = fmax(a.high, b.high);
    a.typical = (a.typical + b.typical) / 2;
    a.error = fmax(a.error, b.error) + a.typical * KM_ROUNDING;
    return a;
}

const char *km_within(km_draft *draft, km_value value, km_rank rank) {
    return value.rank > rank ? km_text_of(draft, "(%s)", value.text) : value.text;
}

const char *km_lane(km_draft *draft, km_value value) {
    const char *text = km_within(draft, value, KM_RANK_ATOM);
    if (!value.wide || draft->element.width == 1)
        return text;
    return km_text_of(draft, "%s.%s", text, draft->element.width > 4 ? "s0" : "x");
}

/* Integers get numbers that only say that they have been computed. */
static km_value rounded(const km_draft *draft, km_value value) {
    if (!draft->element.real)
        value.low = value.high = value.typical = value.error = 1;
    value.error += value.typical * KM_ROUNDING;
    return value;
}

static km_value infix(km_draft *draft, km_value result, km_value a, const char *symbol,
                      km_value b) {
    bool bits = result.rank == KM_RANK_BITS;
    const char *left = km_within(draft, a, bits ? KM_RANK_ATOM : result.rank);
    const char *right = km_within(draft, b, bits ? KM_RANK_ATOM : result.rank - 1);
    result.text = km_text_of(draft, "%s %s %s", left, symbol, right);
    result.wide = a.wide || b.wide;
    return rounded(draft, result);
}

km_value km_plus(km_draft *draft, km_value a, km_value b) {
    km_value sum = {.rank = KM_RANK_SUM,
                    .low = a.low + b.low,
                    .high = a.high + b.high,
                    .typical = a.typical + b.typical,
                    .error = a.error + b.error};
    return infix(draft, sum, a, "+", b);
}

km_value km_minus(km_draft *draft, km_value a, km_value b) {
    km_value gap = {.rank = KM_RANK_SUM,
                    .low = a.low - b.high,
                    .high = a.high - b.low,
                    .typical = fmax(fabs(a.typical - b.typical), 0.4 * a.typical),
                    .error = a.error + b.error};
    return infix(draft, gap, a, "-", b);
}

static km_value product_of(km_value a, km_value b) {
    double ends[] = {a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high};
    return (km_value){.rank = KM_RANK_PRODUCT,
                      .low = fmin(fmin(ends[0], ends[1]), fmin(ends[2], ends[3])),
                      .high = fmax(fmax(ends[0], ends[1]), fmax(ends[2], ends[3])),
                      .typical = a.typical * b.typical,
                      .error = a.error * b.typical + b.error * a.typical};
}

km_value km_times(km_draft *draft, km_value a, km_value b) {
    km_value product = product_of(a, b);
    if (strcmp(a.text, b.text) == 0)
        product.low = fmax(product.low, 0);
    return infix(draft, product, a, "*", b);
}

km_value km_over(km_draft *draft, km_value a, km_value positive) {
    double inverse = 1 / positive.typical;
    km_value factor = {.low = 1 / positive.high,
                       .high = 1 / positive.low,
                       .typical = inverse,
                       .error = (positive.error * inverse + 2 * KM_ROUNDING) * inverse};
    return infix(draft, product_of(a, factor), a, "/", positive);
}

km_value km_bitwise(km_draft *draft, km_value a, const char *symbol, km_value b) {
    return infix(draft, (km_value){.rank = KM_RANK_BITS}, a, symbol, b);
}

km_value km_call(km_draft *draft, const char *name, km_value like, unsigned count,
                 const km_value *arguments) {
    like.wide = false;
    for (unsigned i = 0; i < count; i++)
        like.wide |= arguments[i].wide;
    g_autoptr(GString) list = g_string_new(NULL);
    for (unsigned i = 0; i < count; i++) {
        g_string_append(list, i ? ", " : "");
        if (like.wide && !arguments[i].wide && draft->element.width > 1)
            g_string_append_printf(list, "(%s)(%s)", draft->type, arguments[i].text);
        else
            g_string_append(list, arguments[i].text);
    }
    like.text = km_text_of(draft, "%s(%s)", name, list->str);
    like.rank = KM_RANK_ATOM;
    return rounded(draft, like);
}

km_value km_monotone(km_draft *draft, const char *name, double (*function)(double), km_value a) {
    double first = function(a.low), last = function(a.high), middle = function(a.typical);
    double slope = fabs(function(a.typical * 1.01) - middle) / (a.typical * 0.01);
    km_value result = {.low = fmin(first, last),
                       .high = fmax(first, last),
                       .typical = middle,
                       .error = slope * a.error + 4 * KM_ROUNDING * middle};
    return km_call(draft, name, result, 1, &a);
}

static km_value extreme(km_draft *draft, const char *name, double (*function)(double, double),
                        km_value a, km_value b) {
    km_value result = {.low = function(a.low, b.low),
                       .high = function(a.high, b.high),
                       .typical = function(a.typical, b.typical),
                       .error = fmax(a.error, b.error)};
    /* The integers' functions lack the f. */
    return km_call(draft, name + !draft->element.real, result, 2, (km_value[]){a, b});
}

km_value km_larger(km_draft *draft, km_value a, km_value b) {
    return extreme(draft, "fmax", fmax, a, b);
}

km_value km_smaller(km_draft *draft, km_value a, km_value b) {
    return extreme(draft, "fmin", fmin, a, b);
}

km_value km_settle(km_draft *draft, km_value value) {
    if (!draft->element.real)
        return value;
    if (value.typical < 0.15 || value.typical > 2.5)
        value = km_times(draft, value, km_number(draft, 0.7 / value.typical));
    if (value.low < KM_LEAST_VALUE)
        value = km_plus(draft, value, km_number(draft, km_between(draft, 0.01, 0.1)));
    while (value.error > KM_MOST_ERROR * value.typical)
        value = km_monotone(draft, "sqrt", sqrt, value);
    if (value.high > KM_MOST_VALUE)
        value = km_smaller(draft, value, km_number(draft, KM_PICK(draft, 6, 8, 10)));
    return value;
}
