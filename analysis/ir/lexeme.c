#include "analysis/ir/lexeme.h"

#include <string.h>

static const char *past_name(const char *at) {
    while (g_ascii_isalnum(*at) || (*at && strchr("-$._\\", *at)))
        at++;
    return at;
}

/* A quote inside a string is always written as \22. */
static const char *past_string(const char *quote) {
    const char *end = strchrnul(quote + 1, '"');
    return *end ? end + 1 : end;
}

static const char *past_number(const char *at, km_lexeme_kind *kind) {
    *kind = KM_LEXEME_INTEGER;
    for (at++; g_ascii_isalnum(*at) || *at == '.' || (at[-1] == 'e' && *at && strchr("+-", *at));
         at++)
        if (!g_ascii_isdigit(*at))
            *kind = KM_LEXEME_FLOAT;
    return at;
}

static const char *past_lexeme(const char *at, km_lexeme_kind *kind) {
    static const char signs[] = "%@!#";
    const char *sign = strchr(signs, *at);
    if (sign) {
        *kind = (km_lexeme_kind)(KM_LEXEME_LOCAL + (sign - signs));
        return at[1] == '"' ? past_string(at + 1) : past_name(at + 1);
    }
    if (*at == '"' || (*at == 'c' && at[1] == '"')) {
        *kind = KM_LEXEME_STRING;
        return past_string(strchr(at, '"'));
    }
    if (g_ascii_isdigit(at[*at == '-']))
        return past_number(at, kind);
    const char *end = past_name(at);
    *kind = end == at ? KM_LEXEME_MARK : KM_LEXEME_WORD;
    return end == at ? at + 1 : end;
}

km_lexeme km_lexeme_first(const char *text) {
    const char *at = text;
    while (g_ascii_isspace(*at) || *at == ';')
        at = *at == ';' ? strchrnul(at, '\n') : at + 1;
    km_lexeme found = {.text = at, .spaced = at != text};
    if (*at)
        found.length = (size_t)(past_lexeme(at, &found.kind) - at);
    return found;
}

km_lexeme km_lexeme_next(km_lexeme previous) {
    return km_lexeme_first(previous.text + previous.length);
}

bool km_lexeme_is(km_lexeme lexeme, const char *text) {
    return lexeme.length == strlen(text) && memcmp(lexeme.text, text, lexeme.length) == 0;
}

int km_lexeme_nesting(km_lexeme lexeme) {
    if (lexeme.kind != KM_LEXEME_MARK)
        return 0;
    return (strchr("([{<", *lexeme.text) != NULL) - (strchr(")]}>", *lexeme.text) != NULL);
}

char *km_lexeme_name(km_lexeme lexeme) {
    size_t quoted = lexeme.length > 2 && lexeme.text[1] == '"';
    return g_strndup(lexeme.text + 1 + quoted, lexeme.length - 1 - 2 * quoted);
}

km_lexeme km_lexeme_next_plain(km_lexeme previous) {
    km_lexeme next = km_lexeme_next(previous);
    /* Only an argument's metadata is followed by more of the statement. */
    if (km_lexeme_is(previous, "metadata") && next.kind == KM_LEXEME_METADATA)
        return km_lexeme_next(next);
    while (next.kind == KM_LEXEME_ATTRIBUTES)
        next = km_lexeme_next(next);
    km_lexeme after = km_lexeme_is(next, ",") ? km_lexeme_next(next) : next;
    return after.kind == KM_LEXEME_METADATA ? km_lexeme_first("") : next;
}
