#include "harvest/hoist.h"

#include "formats/c/tokens.h"

/* The semicolon of a declaration of local memory that starts at `first`, or NULL. Its name must be
 * new, or moving it could hide another. */
static const km_token *end_of_local(GHashTable *earlier, const km_token *first) {
    if (!km_token_in(first - 1, "; { }") ||
        !km_token_in(first + km_token_is(first, "volatile"), "__local local"))
        return NULL;
    const km_token *at = first, *name = NULL;
    for (int depth = 0; !km_token_is(at, ";"); at++) {
        if (!name && at->kind == KM_TOKEN_NAME && km_token_in(at + 1, "[ ;"))
            name = at;
        depth += km_token_is(at, "[") - km_token_is(at, "]");
        if (at->kind == KM_TOKEN_END || km_token_in(at, depth ? "{ }" : "* = , { }"))
            return NULL;
    }
    return !name || g_hash_table_add(earlier, (char *)name->text) ? at : NULL;
}

char *km_hoist_locals(const char *source) {
    g_autoptr(km_tokens) tokens = km_tokenize(source, 1);
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GHashTable) earlier = g_hash_table_new(g_str_hash, g_str_equal);
    size_t top = 0;
    int depth = 0;
    bool moved = false, in_directive = false;
    for (const km_token *at = tokens->at; at->kind != KM_TOKEN_END; at++) {
        in_directive = at->breaks ? km_token_is_directive(at) : in_directive;
        const km_token *end = depth > 1 && !in_directive ? end_of_local(earlier, at) : NULL;
        if (end) {
            g_autofree char *declaration = km_tokens_spell(at, (size_t)(end - at) + 1);
            g_autofree char *line = g_strconcat("\n    ", declaration, NULL);
            g_string_insert(text, (gssize)top, line);
            top += strlen(line);
            moved = true;
            at = end;
            continue;
        }
        g_hash_table_add(earlier, (char *)at->text);
        km_token_print(text, at);
        if (!in_directive && km_token_is(at, "{") && depth++ == 0)
            top = text->len;
        depth -= !in_directive && km_token_is(at, "}");
    }
    return moved ? g_strconcat(text->str, "\n", NULL) : NULL;
}
