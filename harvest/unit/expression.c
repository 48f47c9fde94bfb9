#include "harvest/unit/expression.h"

#include "formats/launch/launch.h"

#include <math.h>

enum { DEEPEST = 256 };

typedef struct {
    const km_token *at, *end;
    km_name_value value_of;
    void *data;
    unsigned depth;
    bool failed, too_deep;
} parser;

static km_constant whole(int64_t value) {
    return (km_constant){.whole = value, .real = (double)value};
}

static km_constant real(double value) {
    return (km_constant){
        .whole = fabs(value) < 9e18 ? (int64_t)value : 0, .real = value, .is_real = true};
}

static km_constant fail(parser *parse) {
    parse->failed = true;
    parse->at = parse->end;
    return whole(0);
}

static bool accept(parser *parse, const char *text) {
    bool found = parse->at < parse->end && km_token_is(parse->at, text);
    parse->at += found;
    return found;
}

static int scalar_named(const char *word, size_t length) {
    for (int type = KM_I8; type <= KM_F64; type++)
        if (strlen(km_scalar_names[type]) == length &&
            !strncmp(word, km_scalar_names[type], length))
            return type;
    return -1;
}

bool km_is_builtin_type(const char *word) {
    size_t letters = strcspn(word, "0123456789");
    return km_word_in(word, "void bool unsigned signed size_t") ||
           (scalar_named(word, letters) >= 0 &&
            (!word[letters] || km_word_in(word + letters, "2 3 4 8 16")));
}

/* Reads "(type)", and gives its scalar; or reads nothing and gives -1. */
static int accept_type(parser *parse) {
    if (!parse->value_of || parse->at == parse->end || !km_token_is(parse->at, "("))
        return -1;
    int type = -1;
    const km_token *at = parse->at + 1;
    for (; at < parse->end && at->kind == KM_TOKEN_NAME; at++) {
        const char *word = at->text + (g_str_has_prefix(at->text, "cl_") ? 3 : 0);
        word = km_word_in(word, "unsigned signed") ? "int" : word;
        word = strcmp(word, "size_t") == 0 ? "ulong" : word;
        type = scalar_named(word, strlen(word));
        if (type < 0)
            return -1;
    }
    if (type < 0 || at == parse->end || !km_token_is(at, ")"))
        return -1;
    parse->at = at + 1;
    return type;
}

static km_constant read_number(parser *parse, const char *text) {
    bool hexadecimal = text[0] == '0' && g_ascii_tolower(text[1]) == 'x';
    char *suffix;
    if (strpbrk(text, hexadecimal ? ".pP" : ".eE"))
        return real(g_ascii_strtod(text, NULL));
    km_constant value = whole((int64_t)g_ascii_strtoull(text, &suffix, 0));
    value.is_unsigned = strpbrk(suffix, "uU") || value.whole < 0;
    return suffix[strspn(suffix, "uUlL")] ? fail(parse) : value;
}

static km_constant read_character(const char *text) {
    g_autofree char *plain = g_strcompress(text + 1);
    return whole(plain[0]);
}

static km_constant read_name(parser *parse, const km_token *name) {
    km_constant value = whole(km_token_is(name, "true"));
    if (parse->value_of) {
        int type = km_token_is(name, "sizeof") ? accept_type(parse) : -1;
        if (type >= 0)
            return whole((int64_t)km_scalar_size((km_scalar)type));
        return parse->value_of(name->text, &value, parse->data) ? value : fail(parse);
    }
    if (accept(parse, "("))
        for (int depth = 1; depth && parse->at < parse->end; parse->at++)
            depth += km_token_nesting(parse->at);
    return value;
}

static km_constant read_expression(parser *parse);
static km_constant read_operand(parser *parse);

static km_constant apply_prefix(parser *parse, char sign) {
    km_constant value = read_operand(parse);
    uint64_t bits = (uint64_t)value.whole;
    if (sign == '!')
        return whole(value.real == 0);
    if (value.is_real)
        return real(sign == '-' ? -value.real : value.real);
    km_constant result = whole((int64_t)(sign == '-' ? 0 - bits : sign == '~' ? ~bits : bits));
    result.is_unsigned = value.is_unsigned;
    return result;
}

static km_constant read_primary(parser *parse) {
    int cast = accept_type(parse);
    if (cast >= 0) {
        km_constant value = read_operand(parse);
        return km_scalar_is_real((km_scalar)cast) ? real(value.real) : whole(value.whole);
    }
    if (accept(parse, "(")) {
        km_constant value = read_expression(parse);
        return accept(parse, ")") ? value : fail(parse);
    }
    const km_token *token = parse->at++;
    if (token->kind == KM_TOKEN_NUMBER)
        return read_number(parse, token->text);
    if (token->kind == KM_TOKEN_CHARACTER)
        return read_character(token->text);
    if (token->kind == KM_TOKEN_NAME)
        return read_name(parse, token);
    return km_token_in(token, "+ - ! ~") ? apply_prefix(parse, token->text[0]) : fail(parse);
}

static km_constant read_operand(parser *parse) {
    parse->too_deep |= parse->depth > DEEPEST;
    if (parse->at == parse->end || parse->too_deep)
        return fail(parse);
    parse->depth++;
    km_constant value = read_primary(parse);
    parse->depth--;
    return value;
}

static km_constant compare(const char *sign, km_constant a, km_constant b) {
    int order = (a.whole > b.whole) - (a.whole < b.whole);
    if (a.is_real || b.is_real)
        order = (a.real > b.real) - (a.real < b.real);
    else if ((a.is_unsigned || b.is_unsigned) && (a.whole < 0) != (b.whole < 0))
        order = -order;
    return whole(km_word_in(sign, order < 0 ? "< <= !=" : order > 0 ? "> >= !=" : "<= >= =="));
}

/* Sums wrap, and a division by zero gives zero, as it may stand in a branch that is not taken. */
static uint64_t apply_to_bits(char sign, int64_t a, int64_t b, bool is_unsigned) {
    uint64_t x = (uint64_t)a, y = (uint64_t)b;
    switch (sign) {
    case '+':
        return x + y;
    case '-':
        return x - y;
    case '*':
        return x * y;
    case '/':
        return b == 0 ? 0 : is_unsigned ? x / y : b == -1 ? 0 - x : (uint64_t)(a / b);
    case '%':
        return b == 0 ? 0 : is_unsigned ? x % y : b == -1 ? 0 : (uint64_t)(a % b);
    case '<':
        return x << (y & 63);
    case '>':
        return is_unsigned ? x >> (y & 63) : (uint64_t)(a >> (y & 63));
    case '&':
        return x & y;
    case '|':
        return x | y;
    default:
        return x ^ y;
    }
}

static km_constant apply(const char *sign, km_constant a, km_constant b) {
    if (km_word_in(sign, "&& ||"))
        return whole(*sign == '&' ? a.real != 0 && b.real != 0 : a.real != 0 || b.real != 0);
    if (km_word_in(sign, "< <= > >= == !="))
        return compare(sign, a, b);
    if ((a.is_real || b.is_real) && km_word_in(sign, "+ -"))
        return real(*sign == '+' ? a.real + b.real : a.real - b.real);
    if ((a.is_real || b.is_real) && km_word_in(sign, "* /"))
        return real(*sign == '*' ? a.real * b.real : a.real / b.real);
    bool is_unsigned = a.is_unsigned || (b.is_unsigned && !km_word_in(sign, "<< >>"));
    km_constant result = whole((int64_t)apply_to_bits(*sign, a.whole, b.whole, is_unsigned));
    result.is_unsigned = is_unsigned;
    return result;
}

static km_constant read_binary(parser *parse, size_t level) {
    static const char *const levels[] = {"||",    "&&",        "|",     "^",   "&",
                                         "== !=", "< <= > >=", "<< >>", "+ -", "* / %"};
    if (level == G_N_ELEMENTS(levels))
        return read_operand(parse);
    km_constant value = read_binary(parse, level + 1);
    while (parse->at < parse->end && km_token_in(parse->at, levels[level])) {
        const char *sign = (parse->at++)->text;
        value = apply(sign, value, read_binary(parse, level + 1));
    }
    return value;
}

static km_constant read_expression(parser *parse) {
    km_constant condition = read_binary(parse, 0);
    if (!accept(parse, "?"))
        return condition;
    parse->depth++;
    km_constant yes = read_expression(parse);
    km_constant no = accept(parse, ":") ? read_expression(parse) : fail(parse);
    parse->depth--;
    yes.is_unsigned = no.is_unsigned = yes.is_unsigned || no.is_unsigned;
    return condition.real != 0 ? yes : no;
}

bool km_evaluate(const km_token *first, size_t count, km_name_value value_of, void *data,
                 km_constant *value) {
    *value = whole(0);
    if (!count)
        return false;
    parser parse = {.at = first, .end = first + count, .value_of = value_of, .data = data};
    *value = read_expression(&parse);
    value->is_too_deep = parse.too_deep;
    return !parse.failed && parse.at == parse.end && isfinite(value->real);
}

char *km_constant_text(km_constant value) {
    if (!value.is_real)
        return g_strdup_printf("%" G_GINT64_FORMAT, value.whole);
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    g_ascii_formatd(digits, sizeof digits, "%.9g", value.real);
    return g_strconcat(digits, strpbrk(digits, ".e") ? "f" : ".0f", NULL);
}
