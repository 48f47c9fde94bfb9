#include "harvest/unit/macros.h"

enum { MOST_TOKENS = 4000000, DEEPEST = 256, MOST_PARAMETERS = 1024 };

/* A token that waits to be rescanned, or the mark where a macro's replacement ends. */
typedef struct {
    km_token token;
    km_macro *ends;
} pending;

typedef struct {
    km_macros *macros;
    const km_token *at, *end;
    GArray *stack; /* of pending; the last comes first */
} reader;

km_macros *km_macros_new(void) {
    km_macros *macros = g_new0(km_macros, 1);
    macros->defined = g_hash_table_new(g_str_hash, g_str_equal);
    macros->used = g_ptr_array_new();
    macros->all = g_ptr_array_new_with_free_func(g_free);
    macros->texts = g_string_chunk_new(256);
    macros->budget = MOST_TOKENS;
    macros->overrun = "includes and macros grow past the limit of 4 million tokens";
    return macros;
}

void km_macros_free(km_macros *macros) {
    g_hash_table_unref(macros->defined);
    g_ptr_array_unref(macros->used);
    g_ptr_array_unref(macros->all);
    g_string_chunk_free(macros->texts);
    g_free(macros);
}

void km_macros_stop(km_macros *macros, const char *overrun) {
    if (macros->budget)
        macros->overrun = overrun;
    macros->budget = 0;
}

GArray *km_token_array_new(void) {
    return g_array_sized_new(false, false, sizeof(km_token), 8);
}

km_macro *km_macros_define(km_macros *macros, const km_token *name, const km_token *end) {
    km_macro *macro = g_new0(km_macro, 1);
    macro->name = name->text;
    const km_token *at = name + 1;
    if (at < end && km_token_is(at, "(") && !at->space) {
        macro->parameters = ++at;
        for (; at < end && !km_token_is(at, ")"); at++)
            macro->variadic = km_token_is(at, "...");
        macro->parameter_count = (size_t)(at - macro->parameters + 1) / 2;
        at += at < end;
        if (macro->parameter_count > MOST_PARAMETERS)
            km_macros_stop(macros, "macro parameters are past the limit of 1,024");
    }
    macro->body = at;
    macro->body_count = (size_t)(end - at);
    g_ptr_array_add(macros->all, macro);
    g_hash_table_replace(macros->defined, (char *)macro->name, macro);
    return macro;
}

/* The next token to rescan, if any, after ending the replacements that are used up. */
static const km_token *peek_pending(reader *read) {
    while (read->stack && read->stack->len) {
        pending *top = &g_array_index(read->stack, pending, read->stack->len - 1);
        if (!top->ends)
            return &top->token;
        top->ends->expanding = false;
        read->stack->len--;
    }
    return NULL;
}

static const km_token *peek(reader *read) {
    const km_token *token = peek_pending(read);
    return token ? token : read->at < read->end ? read->at : NULL;
}

static km_token take(reader *read) {
    const km_token *token = peek_pending(read);
    if (!token)
        return *read->at++;
    read->stack->len--;
    return *token;
}

/* An invocation that never closes must not swallow the kernels after it. */
static bool starts_next_kernel(const km_token *token, const GPtrArray *arguments) {
    const GArray *last = arguments->pdata[arguments->len - 1];
    return token->breaks && km_token_is_kernel(token) && last->len &&
           km_token_is(&km_token_array(last)[last->len - 1], "}");
}

static GPtrArray *take_arguments(reader *read, const km_macro *macro) {
    GPtrArray *arguments = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    g_ptr_array_add(arguments, km_token_array_new());
    take(read);
    for (int depth = 0; peek(read) && !starts_next_kernel(peek(read), arguments);) {
        km_token token = take(read);
        read->macros->budget -= read->macros->budget > 0;
        depth += km_token_is(&token, "(") - km_token_is(&token, ")");
        if (depth < 0)
            break;
        bool gathers_rest = macro->variadic && arguments->len == macro->parameter_count;
        if (depth == 0 && km_token_is(&token, ",") && !gathers_rest)
            g_ptr_array_add(arguments, km_token_array_new());
        else
            g_array_append_val(arguments->pdata[arguments->len - 1], token);
    }
    while (arguments->len < macro->parameter_count)
        g_ptr_array_add(arguments, km_token_array_new());
    return arguments;
}

static const GArray *argument_for(const km_macro *macro, const GPtrArray *arguments,
                                  const km_token *token) {
    for (size_t i = 0; token->kind == KM_TOKEN_NAME && i < macro->parameter_count; i++) {
        const km_token *parameter = &macro->parameters[2 * i];
        if (km_token_is(token, km_token_is(parameter, "...") ? "__VA_ARGS__" : parameter->text))
            return arguments->pdata[i];
    }
    return NULL;
}

static const char *keep_text(km_macros *macros, const char *text) {
    macros->budget -= MIN(macros->budget, strlen(text));
    return g_string_chunk_insert(macros->texts, text);
}

static km_token stringify(km_macros *macros, const GArray *argument) {
    g_autofree char *spelt = km_tokens_spell(km_token_array(argument), argument->len);
    g_autofree char *escaped = g_strescape(spelt, NULL);
    g_autofree char *quoted = g_strconcat("\"", escaped, "\"", NULL);
    return (km_token){.text = keep_text(macros, quoted), .kind = KM_TOKEN_STRING};
}

static void paste(km_macros *macros, km_token *left, const km_token *right) {
    g_autofree char *joined = g_strconcat(left->text, right->text, NULL);
    left->text = keep_text(macros, joined);
    left->spent = false;
}

/* Appends what one token of a macro's body stands for. */
static void append_piece(km_macros *macros, GArray *out, const km_token *first, size_t count,
                         bool pasted) {
    if (pasted && count && !km_token_is(&km_token_array(out)[out->len - 1], ",")) {
        paste(macros, &km_token_array(out)[out->len - 1], first++);
        count--;
    }
    g_array_append_vals(out, first, (guint)count);
    macros->budget -= MIN(macros->budget, count + 1);
}

static GArray *substitute(km_macros *macros, const km_macro *macro, const GPtrArray *arguments) {
    GArray *out = km_token_array_new();
    const km_token *end = macro->body + macro->body_count;
    guint left_start = 0;
    for (const km_token *at = macro->body; at < end && macros->budget; at++) {
        bool pasted = km_token_is(at, "##") && at + 1 < end;
        at += pasted;
        left_start = pasted ? left_start : out->len;
        bool joins = pasted && out->len > left_start;
        const GArray *argument = argument_for(macro, arguments, at);
        const GArray *quoted =
            km_token_is(at, "#") && at + 1 < end ? argument_for(macro, arguments, at + 1) : NULL;
        if (quoted) {
            km_token text = stringify(macros, quoted);
            append_piece(macros, out, &text, 1, false);
            at++;
        } else if (!argument) {
            append_piece(macros, out, at, 1, joins);
        } else if (pasted || (at + 1 < end && km_token_is(at + 1, "##"))) {
            append_piece(macros, out, km_token_array(argument), argument->len, joins);
        } else {
            g_autoptr(GArray) full =
                km_macros_expand(macros, km_token_array(argument), argument->len);
            append_piece(macros, out, km_token_array(full), full->len, false);
        }
    }
    return out;
}

static void replace(reader *read, km_macro *macro) {
    g_autoptr(GPtrArray) arguments = macro->parameters ? take_arguments(read, macro) : NULL;
    g_autoptr(GArray) body = substitute(read->macros, macro, arguments);
    g_ptr_array_add(read->macros->used, macro);
    read->macros->budget -= read->macros->budget > 0;
    if (!read->stack)
        read->stack = g_array_sized_new(false, false, sizeof(pending), body->len + 1);
    g_array_append_val(read->stack, ((pending){.ends = macro}));
    for (guint i = body->len; i-- > 0;) {
        pending next = {.token = km_token_array(body)[i]};
        next.token.breaks = 0;
        g_array_append_val(read->stack, next);
    }
    macro->expanding = true;
}

size_t km_macros_expand_first(km_macros *macros, const km_token *first, size_t count, GArray *out) {
    reader read = {.macros = macros, .at = first, .end = first + count};
    do {
        km_token token = take(&read);
        km_macro *macro = token.kind == KM_TOKEN_NAME && !token.spent && macros->budget
                              ? g_hash_table_lookup(macros->defined, token.text)
                              : NULL;
        token.spent = token.spent || (macro && macro->expanding);
        if (macro && !token.spent &&
            (!macro->parameters || (peek(&read) && km_token_is(peek(&read), "("))))
            replace(&read, macro);
        else
            g_array_append_val(out, token);
    } while (peek_pending(&read));
    if (read.stack)
        g_array_unref(read.stack);
    return (size_t)(read.at - first);
}

GArray *km_macros_expand(km_macros *macros, const km_token *first, size_t count) {
    GArray *out = km_token_array_new();
    if (++macros->depth > DEEPEST)
        km_macros_stop(macros, "macro arguments nest past the limit of 256");
    for (size_t done = 0; done < count;)
        done += km_macros_expand_first(macros, first + done, count - done, out);
    macros->depth--;
    return out;
}
