#include "harvest/unit/declarations.h"

#include "harvest/unit/expression.h"

static const char keywords[] =
    "struct union enum typedef const volatile restrict static extern inline __inline constant "
    "__constant global __global local __local private __private sizeof";

static const char c_keywords[] =
    "struct union enum typedef const volatile restrict static extern inline __inline __inline__ "
    "register sizeof void char short int long float double signed unsigned _Bool _Complex";

static bool is_reserved(const km_unit *unit, const km_token *token) {
    return unit->is_c ? km_token_in(token, c_keywords)
                      : km_token_in(token, keywords) || km_is_builtin_type(token->text);
}

static void declare(km_unit *unit, const char *name, km_declaration declaration) {
    GArray *known = g_hash_table_lookup(unit->declarations, name);
    if (!known) {
        known = g_array_new(false, false, sizeof(km_declaration));
        g_hash_table_insert(unit->declarations, (char *)name, known);
    }
    g_array_append_val(known, declaration);
}

static void finish(km_declarer *state, km_unit *unit, km_position at, bool defined) {
    if (state->function)
        declare(unit, state->function, (km_declaration){at.item, true, defined});
    if (state->is_kernel && defined && at.text) {
        km_entry entry = {.name = state->function ? state->function : "",
                          .text = at.text,
                          .line = state->function_line,
                          .item = at.item};
        g_array_append_val(unit->entries, entry);
    }
    *state = (km_declarer){0};
}

void km_declarer_abandon(km_declarer *state, km_unit *unit, km_position at) {
    finish(state, unit, at, true);
}

static bool skips_attribute(km_declarer *state, const km_token *token) {
    if (token->kind == KM_TOKEN_NAME && token->text[0] == '_' && !state->in_attribute) {
        state->in_attribute = km_token_in(token, "__attribute__ __attribute __declspec _Pragma");
        return state->in_attribute;
    }
    if (!state->in_attribute)
        return false;
    state->attribute_depth += km_token_nesting(token);
    if (state->attribute_depth <= 0 || km_token_in(token, "; {")) {
        state->in_attribute = false;
        state->attribute_depth = 0;
    }
    return !km_token_in(token, "; {");
}

/* Whether the name before `next` is one that the declaration introduces, other than a function. */
static bool introduces(const km_declarer *state, const km_token *next) {
    if (state->enum_depth && state->depth == state->enum_depth)
        return km_token_in(next, ", = }");
    if (state->after_tag_word)
        return km_token_is(next, "{");
    if (state->in_initializer || state->is_extern || state->function)
        return false;
    return state->depth == 0 && km_token_in(next, "; , = [");
}

static void note_names(km_declarer *state, km_unit *unit, const km_token *token, km_position at) {
    const char *name = state->last_name;
    /* In "typedef float (*rows)[5]", the name stands between a star and a parenthesis. */
    bool is_pointer = state->depth == 1 && !state->function && !state->has_name &&
                      !state->in_initializer && km_token_is(token, ")");
    if (name && (introduces(state, token) || is_pointer)) {
        declare(unit, name, (km_declaration){at.item, false, true});
        state->has_name = true;
    } else if (name && state->depth == 0 && !state->in_initializer && km_token_is(token, "(")) {
        state->function = name;
        state->function_line = at.line;
    }
    if (state->depth == 1 && km_token_is(token, "*") && km_token_is(&state->previous, "("))
        state->function = NULL;
    bool is_name = token->kind == KM_TOKEN_NAME && !is_reserved(unit, token);
    state->last_name = is_name ? token->text : NULL;
    state->after_tag_word = is_name && km_token_in(&state->previous, "struct union enum");
}

static void note_structure(km_declarer *state, const km_unit *unit, const km_token *token,
                           km_position at) {
    if (km_token_is(token, "{") && state->after_enum)
        state->enum_depth = state->depth + 1;
    else if (km_token_is(token, "}") && state->depth == state->enum_depth)
        state->enum_depth = 0;
    state->after_enum = km_token_is(token, "enum") || (state->after_enum && state->after_tag_word);
    if (state->depth)
        return;
    if (!unit->is_c && km_token_is_kernel(token)) {
        state->is_kernel = true;
        state->function_line = at.line;
    }
    state->is_extern = state->is_extern || (!unit->is_c && km_token_is(token, "extern"));
    if (km_token_in(token, "= ,"))
        state->in_initializer = km_token_is(token, "=");
    state->in_body = km_token_is(token, "{") && !state->in_initializer &&
                     (state->is_kernel || km_token_is(&state->previous, ")"));
}

/* Whether the token lies between an old definition's list of names and its body. */
static bool declares_parameter(km_declarer *state, const km_unit *unit, const km_token *token) {
    bool is_name = token->kind == KM_TOKEN_NAME;
    if (state->depth && state->function && !km_token_in(token, ", )"))
        state->has_typed_parameter |=
            !is_name || is_reserved(unit, token) || state->previous.kind == KM_TOKEN_NAME;
    state->is_old_style |= !state->depth && state->function && !state->has_typed_parameter &&
                           is_name && token->text[0] != '_' && km_token_is(&state->previous, ")");
    if (state->is_old_style && km_token_is(token, "{")) {
        state->in_body = true;
        state->depth = 1;
    }
    return state->is_old_style;
}

void km_declarer_feed(km_declarer *state, km_unit *unit, const km_token *token, km_position at) {
    if (state->in_body) {
        state->depth += km_token_is(token, "{") - km_token_is(token, "}");
        if (state->depth == 0)
            finish(state, unit, at, true);
        return;
    }
    if (!state->started)
        *state = (km_declarer){.started = true, .previous = {.text = ""}};
    if (skips_attribute(state, token) || (unit->is_c && declares_parameter(state, unit, token)))
        return;
    note_names(state, unit, token, at);
    note_structure(state, unit, token, at);
    state->depth += km_token_nesting(token);
    state->previous = *token;
    if (state->depth < 0 && state->is_kernel)
        state->depth = 0;
    if (state->depth < 0 || (state->depth == 0 && km_token_is(token, ";")))
        finish(state, unit, at, false);
}

static const km_token *function_name(const km_token *at) {
    while (km_token_is(at, "__attribute__") && km_token_is(at + 1, "(")) {
        at = km_token_closing(at + 1);
        at += at->kind != KM_TOKEN_END;
    }
    return at->kind == KM_TOKEN_NAME && km_token_is(at + 1, "(") ? at : NULL;
}

const km_token *km_kernel_name(const km_token *token) {
    enum { FARTHEST = 64 };
    if (km_token_is(token, "void") && km_token_is_kernel(token + 1))
        return function_name(token + 2);
    if (!km_token_is_kernel(token))
        return NULL;
    for (const km_token *at = token; at->kind != KM_TOKEN_END && at - token < FARTHEST; at++) {
        if (km_token_in(at, "; { } ="))
            break;
        if (km_token_is(at, "void") && at[1].kind == KM_TOKEN_NAME)
            return function_name(at + 1);
    }
    return NULL;
}
