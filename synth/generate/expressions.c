#include "synth/generate/expressions.h"

#include <math.h>
#include <string.h>

enum { LONG_TEXT = 44, ATTEMPTS = 3 };

static km_variable *variable_at(const km_draft *draft, unsigned index) {
    return &g_array_index(draft->scope, km_variable, index);
}

km_value km_offer(km_draft *draft, km_value variable) {
    g_array_append_val(draft->scope, ((km_variable){variable, false}));
    return variable;
}

static km_value declare(km_draft *draft, const char *words, km_value value) {
    value = km_settle(draft, value);
    const char *name = km_name(draft, words ? words : draft->theme->variables);
    km_line(draft, "const %s %s = %s;", draft->type, name, value.text);
    return km_renamed(value, name);
}

km_value km_let(km_draft *draft, const char *words, km_value value) {
    return km_offer(draft, declare(draft, words, value));
}

km_value km_keep(km_draft *draft, km_value value) {
    value = km_settle(draft, value);
    return strchr(value.text, ' ') ? km_let(draft, NULL, value) : km_offer(draft, value);
}

km_value km_operand(km_draft *draft) {
    unsigned count = draft->scope->len, seen = count - draft->floor;
    for (unsigned i = count; i-- > draft->floor;) {
        km_variable *variable = variable_at(draft, i);
        if (!variable->used) {
            variable->used = true;
            return variable->value;
        }
    }
    unsigned reach = km_chance(draft, 50) ? MIN(seen, 3) : seen;
    return variable_at(draft, count - 1 - km_below(draft, reach))->value;
}

const km_value *km_exact_variable(km_draft *draft) {
    unsigned seen = draft->scope->len - draft->floor, start = km_below(draft, seen);
    for (unsigned i = 0; i < seen; i++) {
        const km_value *value = &variable_at(draft, draft->floor + (start + i) % seen)->value;
        if (value->error == 0)
            return value;
    }
    return NULL;
}

km_value km_coefficient(km_draft *draft) {
    if (draft->in_helper || km_chance(draft, 70)) {
        if (draft->element.real)
            return km_number(draft, km_between(draft, 0.15, 1.6));
        unsigned limit = KM_PICK(draft, 16, 512, 0x7fffffff);
        return km_number(draft, 3 + 2.0 * km_below(draft, limit - 1));
    }
    unsigned which = km_below(draft, KM_MOST_COEFFICIENTS);
    if (which >= draft->coefficient_count) {
        which = draft->coefficient_count++;
        draft->coefficients[which] = km_parameter_of(
            draft, KM_PART_SCALARS, km_text_of(draft, "const %s ", draft->element.scalar),
            draft->theme->coefficients);
    }
    return km_datum(draft->coefficients[which], false);
}

static double inverse_root(double x) {
    return 1 / sqrt(x);
}

/* Like km_minus, but never of a value and itself. */
static km_value difference(km_draft *draft, km_value a, km_value b) {
    return km_minus(draft, a, strcmp(a.text, b.text) == 0 ? km_coefficient(draft) : b);
}

static km_value decay(km_draft *draft, km_value a) {
    km_value result = {.low = exp(-a.high), .high = exp(-a.low), .typical = exp(-a.typical)};
    result.error = result.typical * (a.error + 4 * KM_ROUNDING);
    a.text = km_text_of(draft, "-%s", km_within(draft, a, KM_RANK_PRODUCT));
    return km_call(draft, "exp", result, 1, &a);
}

static km_value wave(km_draft *draft, km_value a) {
    km_value swing = {.low = -1, .high = 1, .typical = 0.3, .error = a.error + 4 * KM_ROUNDING};
    swing = km_call(draft, km_word(draft, "sin cos"), swing, 1, &a);
    return km_plus(draft, km_number(draft, km_between(draft, 1.1, 1.6)), swing);
}

static km_value power(km_draft *draft, km_value a) {
    km_value exponent = km_number(draft, km_between(draft, 0.4, 1.8));
    double by = exponent.typical, middle = pow(a.typical, by);
    km_value result = {.low = pow(a.low, by),
                       .high = pow(a.high, by),
                       .typical = middle,
                       .error = middle * (by * a.error / a.typical + 16 * KM_ROUNDING)};
    return km_call(draft, "pow", result, 2, (km_value[]){a, exponent});
}

static km_value real_function(km_draft *draft, km_value a) {
    /* Past these, some functions lose their precision, underflow or flatten out. */
    bool moderate = a.high <= 20 && a.typical <= 2;
    switch (km_below(draft, moderate ? 12 : 5)) {
    case 0:
    case 1:
        return km_monotone(draft, "sqrt", sqrt, a);
    case 2:
        return km_monotone(draft, "rsqrt", inverse_root, a);
    case 3:
        return km_monotone(draft, "log", log, km_plus(draft, km_number(draft, 1.5), a));
    case 4:
        return km_over(draft, a, km_plus(draft, km_number(draft, 1), a));
    case 5:
    case 6:
        return decay(draft, a);
    case 7:
    case 8:
        return wave(draft, a);
    case 9:
        return km_monotone(draft, "tanh", tanh, a);
    case 10:
        return km_monotone(draft, "atan", atan, a);
    default:
        return power(draft, a);
    }
}

static km_value integer_function(km_draft *draft, km_value a) {
    km_value bits = km_number(draft, 1 + km_below(draft, 23));
    if (a.rank != KM_RANK_ATOM || strchr(a.text, '('))
        return km_call(draft, "rotate", a, 2, (km_value[]){a, bits});
    switch (km_below(draft, 6)) {
    case 0:
        return km_plus(draft, a, km_call(draft, km_word(draft, "popcount clz"), a, 1, &a));
    case 1:
        return km_plus(draft, a,
                       km_over(draft, a, km_number(draft, KM_PICK(draft, 3, 7, 10, 255))));
    case 2:
        return km_bitwise(draft, a, "%", km_number(draft, KM_PICK(draft, 251, 8191, 65521)));
    case 3:
        return km_plus(draft, a, km_bitwise(draft, a, "<<", bits));
    default:
        return km_bitwise(draft, a, "^", km_bitwise(draft, a, ">>", bits));
    }
}

static km_value magnitude(km_draft *draft, km_value signed_value) {
    km_value size = signed_value;
    size.low = 0;
    size.high = fmax(-signed_value.low, signed_value.high);
    return km_call(draft, "fabs", size, 1, &signed_value);
}

static km_value combine_reals(km_draft *draft, km_value a, km_value b) {
    bool same = strcmp(a.text, b.text) == 0, brief = strlen(a.text) + strlen(b.text) < 24;
    switch (km_below(draft, same ? 7 : 12)) {
    case 0:
    case 1:
        return km_times(draft, a, b);
    case 2:
        return km_plus(draft, km_times(draft, km_coefficient(draft), a), b);
    case 3: {
        km_value c = km_coefficient(draft), like = km_plus(draft, km_times(draft, a, b), c);
        if (km_chance(draft, 60))
            return like;
        return km_call(draft, km_word(draft, "mad fma"), like, 3, (km_value[]){a, b, c});
    }
    case 4:
        return km_over(draft, a, km_plus(draft, b, km_coefficient(draft)));
    case 5: {
        km_value gap = difference(draft, a, b);
        gap = brief ? km_times(draft, gap, gap) : magnitude(draft, gap);
        return km_plus(draft, gap, km_number(draft, km_between(draft, 0.05, 0.3)));
    }
    case 6:
        return km_times(draft, a, km_plus(draft, km_coefficient(draft), b));
    case 7:
        return km_chance(draft, 50) ? km_larger(draft, a, b) : km_smaller(draft, a, b);
    case 8: {
        km_value share = km_number(draft, km_between(draft, 0.2, 0.8));
        return km_call(draft, "mix", km_either(a, b), 3, (km_value[]){a, b, share});
    }
    case 9:
        return km_plus(draft, magnitude(draft, km_minus(draft, a, b)), km_coefficient(draft));
    default:
        return km_plus(draft, a, b);
    }
}

static km_value combine_integers(km_draft *draft, km_value a, km_value b) {
    switch (km_below(draft, strcmp(a.text, b.text) == 0 ? 3 : 9)) {
    case 0:
        return km_plus(draft, km_times(draft, a, km_coefficient(draft)), b);
    case 1:
        return km_bitwise(draft, a, "^",
                          km_bitwise(draft, b, ">>", km_number(draft, 1 + km_below(draft, 6))));
    case 2:
        return km_times(draft, a, km_bitwise(draft, b, "|", km_number(draft, 1)));
    case 3:
        return km_chance(draft, 50) ? km_larger(draft, a, b) : km_smaller(draft, a, b);
    case 4:
        return km_call(draft, km_word(draft, "hadd abs_diff"), a, 2, (km_value[]){a, b});
    case 5:
        return km_plus(draft, a,
                       km_bitwise(draft, b, "&", km_number(draft, KM_PICK(draft, 15, 255, 4095))));
    case 6:
        return km_bitwise(draft, a, "^", b);
    default:
        return km_plus(draft, a, b);
    }
}

static km_value combine_lightly(km_draft *draft, km_value a, km_value b) {
    unsigned roll = km_below(draft, 3);
    if (roll == 0 && draft->element.real)
        return km_times(draft, a, b);
    return km_plus(draft, roll == 1 ? km_times(draft, km_coefficient(draft), a) : a, b);
}

km_value km_combine(km_draft *draft, km_value a, km_value b) {
    if (draft->light)
        return combine_lightly(draft, a, b);
    return draft->element.real ? combine_reals(draft, a, b) : combine_integers(draft, a, b);
}

km_value km_expression(km_draft *draft, unsigned depth) {
    if (depth == 0)
        return km_operand(draft);
    km_value a = km_expression(draft, depth - 1);
    if (km_chance(draft, draft->function_percent))
        return draft->element.real ? real_function(draft, a) : integer_function(draft, a);
    km_value b = km_expression(draft, strlen(a.text) > LONG_TEXT / 2 ? 0 : km_below(draft, depth));
    for (int i = 0; i < ATTEMPTS && strcmp(a.text, b.text) == 0; i++)
        b = km_operand(draft);
    return km_combine(draft, a, b);
}

km_value km_conclude(km_draft *draft, unsigned mark) {
    km_value result = variable_at(draft, draft->scope->len - 1)->value;
    unsigned joined = 0;
    for (unsigned i = draft->scope->len - 1; i-- > mark;) {
        if (variable_at(draft, i)->used)
            continue;
        if (strlen(result.text) > LONG_TEXT || ++joined % 3 == 0)
            result = declare(draft, NULL, result);
        result = km_combine(draft, result, variable_at(draft, i)->value);
    }
    g_array_set_size(draft->scope, mark);
    return km_settle(draft, result);
}
