#include "harvest/hoist.h"

#include "formats/tokens.h"

/* The semicolon of a declaration of local memory that starts at `first`, or NULL. Its name must be
 * new, or moving it could hide another. */
static const km_token *end_of_local(const km_token *start, const km_token *first) {
    if (!km_token_in(first - 1, "; { }") ||
        !km_token_in(first + km_token_is(first, "volatile"), "__local local"))
        return NULL;
    const km_token *at = first, *name = NULL;
    for (; !km_token_is(at, ";"); at++) {
        if (!name && at->kind == KM_TOKEN_NAME && km_token_in(at + 1, "[ ;"))
            name = at;
        if (km_token_is(at, "["))
            at = km_token_closing(at);
        if (at->kind == KM_TOKEN_END || km_token_in(at, "* = , {"))
            return NULL;
    }
    for (const km_token *earlier = start; name && earlier < first; earlier++)
        if (km_token_is(earlier, name->text))
            return NULL;
    return at;
}

char *km_hoist_locals(const char *source) {
    g_autoptr(km_tokens) tokens = km_tokenize(source, 1);
    g_autoptr(GString) text = g_string_new(NULL);
    size_t top = 0;
    int depth = 0;
    bool moved = false, in_directive = false;
    for (const km_token *at = tokens->at; at->kind != KM_TOKEN_END; at++) {
        in_directive = at->breaks ? km_token_is_directive(at) : in_directive;
        const km_token *end = depth > 1 && !in_directive ? end_of_local(tokens->at, at) : NULL;
        if (end) {
            g_autofree char *declaration = km_tokens_spell(at, (size_t)(end - at) + 1);
            g_autofree char *line = g_strconcat("\n    ", declaration, NULL);
            g_string_insert(text, (gssize)top, line);
            top += strlen(line);
            moved = true;
            at = end;
            continue;
        }
        km_token_print(text, at);
        if (!in_directive && km_token_is(at, "{") && depth++ == 0)
            top = text->len;
        depth -= !in_directive && km_token_is(at, "}");
    }
    return moved ? g_strconcat(text->str, "\n", NULL) : NULL;
}
