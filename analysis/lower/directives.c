/* An OpenMP directive's name and clauses. */
#include "analysis/lower/lowerer.h"

#include "formats/c/tokens.h"

/* Words that continue a directive's name, as in "target teams distribute parallel for simd". */
static const char later_words[] = "for simd sections parallel teams distribute loop taskloop data "
                                  "enter exit master masked point";

static char *spell(km_lowerer *lowerer, const km_token *first, const km_token *end) {
    return km_c_keep(lowerer->tree, km_tokens_spell(first, (size_t)(end - first)));
}

/* The first of these symbols that lies outside all brackets and belongs to no ?; or `end`. */
static const km_token *separator(const km_token *token, const km_token *end, const char *symbol) {
    for (int depth = 0, choices = 0; token < end; token++) {
        if (depth == 0 && choices == 0 && km_token_is(token, symbol))
            break;
        depth += km_token_nesting(token);
        choices += depth ? 0 : km_token_is(token, "?") - (choices && km_token_is(token, ":"));
    }
    return token;
}

static void read_arguments(km_lowerer *lowerer, km_c_clause *clause, const km_token *first,
                           const km_token *end) {
    clause->text = spell(lowerer, first, end);
    const km_token *colon = separator(first, end, ":");
    /* In these, the list comes first. */
    if (colon < end && km_word_in(clause->name, "linear aligned")) {
        clause->modifier = spell(lowerer, colon + 1, end);
        end = colon;
    } else if (colon < end) {
        clause->modifier = spell(lowerer, first, colon);
        first = colon + 1;
    }
    GPtrArray *items = g_ptr_array_new();
    for (const km_token *comma = NULL; first < end; first = comma + 1) {
        comma = separator(first, end, ",");
        g_ptr_array_add(items, spell(lowerer, first, comma));
    }
    clause->count = items->len;
    clause->items = km_c_keep(lowerer->tree, g_ptr_array_free(items, false));
}

void km_lower_parse_directive(km_lowerer *lowerer, km_c_pragma *pragma) {
    g_autoptr(km_tokens) tokens = km_tokenize(pragma->text, 1);
    if (!km_token_is(tokens->at, "omp") || tokens->count < 2)
        return;
    const km_token *token = tokens->at + 2;
    while (token->kind == KM_TOKEN_NAME &&
           (km_token_in(token - 1, "declare end begin") ||
            (km_token_is(token - 1, "target") && km_token_is(token, "update")) ||
            (!km_token_is(token - 1, "ordered") && km_token_in(token, later_words))))
        token++;
    pragma->directive = spell(lowerer, tokens->at + 1, token);
    GArray *clauses = g_array_new(false, false, sizeof(km_c_clause));
    while (token->kind != KM_TOKEN_END) {
        km_c_clause clause = {.name = ""};
        if (token->kind == KM_TOKEN_NAME) {
            clause.name = spell(lowerer, token, token + 1);
            token++;
        } else if (!km_token_is(token, "(")) {
            token++;
            continue;
        }
        if (km_token_is(token, "(")) {
            const km_token *closing = km_token_closing(token);
            read_arguments(lowerer, &clause, token + 1, closing);
            token = closing;
            token += token->kind != KM_TOKEN_END;
        }
        g_array_append_val(clauses, clause);
    }
    pragma->clause_count = clauses->len;
    pragma->clauses = km_c_keep(lowerer->tree, g_array_free(clauses, false));
}

bool km_lower_stands_alone(const km_c_pragma *pragma) {
    static const char *const words[] = {
        "barrier", "flush",  "taskwait", "taskyield", "cancel", "point", "threadprivate",
        "declare", "update", "enter",    "exit",      "scan",   "depobj"};
    for (size_t i = 0; pragma->directive && i < G_N_ELEMENTS(words); i++)
        if (km_word_in(words[i], pragma->directive))
            return true;
    return !g_strcmp0(pragma->directive, "ordered") && km_c_clause_named(pragma, "depend");
}

void km_lower_resolve_clauses(km_lowerer *lowerer, const km_c_pragma *pragma) {
    const km_c_node *scope = pragma->statement ? pragma->statement : lowerer->tree->unit;
    for (size_t i = 0; i < pragma->clause_count; i++) {
        km_c_clause *clause = (km_c_clause *)&pragma->clauses[i];
        const km_c_symbol **symbols = KM_LOWER_NEW(lowerer, const km_c_symbol *, clause->count);
        clause->symbols = symbols;
        for (size_t k = 0; k < clause->count; k++) {
            g_autoptr(km_tokens) tokens = km_tokenize(clause->items[k], 1);
            symbols[k] = tokens->count ? km_c_lookup(scope, tokens->at->text) : NULL;
            if (symbols[k] && g_str_equal(pragma->directive, "threadprivate"))
                ((km_c_symbol *)symbols[k])->is_threadprivate = true;
        }
    }
}
