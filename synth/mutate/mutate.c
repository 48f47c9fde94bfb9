#include "synth/mutate/mutate.h"

#include "formats/c/tokens.h"
#include "synth/generate/statements.h"

#include <math.h>

enum { MOST_EDITS = 4, LARGEST_GRAFT = 40, WIDENED_PERCENT = 12 };

typedef struct {
    km_draft draft; /* for its random numbers, names and helpers */
    const km_parent *host, *mate;
    bool crossed;
} mutation;

/* Each gives the text that replaces a formula, or NULL if it does not apply. */
typedef const char *operation(mutation *work, const km_term *root);

static const km_term *first_term(const km_parent *parent) {
    return (const km_term *)(void *)parent->terms->data;
}

static const char *text_in(mutation *work, const km_parent *parent, km_text_span span) {
    return km_text_of(&work->draft, "%.*s", (int)(span.end - span.begin),
                      parent->source + span.begin);
}

static const char *with_replaced(mutation *work, const km_term *root, km_text_span part,
                                 const char *text) {
    return km_text_of(&work->draft, "%s%s%s",
                      text_in(work, work->host, (km_text_span){root->text.begin, part.begin}), text,
                      text_in(work, work->host, (km_text_span){part.end, root->text.end}));
}

static const km_term *some_term(mutation *work, const km_term *root, km_term_kind kind) {
    const km_term *chosen = NULL;
    for (unsigned i = 0, seen = 0; i < root->size; i++)
        if (root[i].kind == kind && km_below(&work->draft, ++seen) == 0)
            chosen = &root[i];
    return chosen;
}

static const char *swap_operator(mutation *work, const km_term *root) {
    const km_term *term = some_term(work, root, KM_TERM_OPERATOR);
    if (!term)
        return NULL;
    bool adds = work->host->source[term->symbol.begin] == '+';
    const char *other = km_scalar_is_real(root->scalar) ? "*" : "^";
    return with_replaced(work, root, term->symbol, adds ? other : "+");
}

/* The new functions take any argument. */
static const char *swap_function(mutation *work, const km_term *root) {
    const km_term *term = some_term(work, root, KM_TERM_CALL);
    if (!term || term[1].size + 1 != term->size)
        return NULL;
    return with_replaced(work, root, term->symbol,
                         km_word(&work->draft, "sin cos tanh atan fabs erf cbrt"));
}

static const char *drop_operand(mutation *work, const km_term *root) {
    const km_term *term = some_term(work, root, KM_TERM_OPERATOR);
    if (!term)
        return NULL;
    const km_term *left = term + 1, *right = left + left->size;
    const km_term *kept = km_chance(&work->draft, 50) ? left : right;
    if (kept->kind == KM_TERM_NUMBER)
        return NULL;
    return with_replaced(work, root, term->text,
                         km_text_of(&work->draft, "(%s)", text_in(work, work->host, kept->text)));
}

/* Integers are worked on without sign, so that nothing overflows. */
static void adopt_type(km_draft *draft, const km_term *root) {
    bool real = km_scalar_is_real(root->scalar), large = km_scalar_size(root->scalar) == 8;
    draft->element = (km_element){.scalar = real ? km_scalar_names[root->scalar]
                                                 : km_scalar_names[large ? KM_U64 : KM_U32],
                                  .suffix = real ? (large ? "" : "f") : (large ? "UL" : "u"),
                                  .bytes = large ? 8 : 4,
                                  .width = root->width,
                                  .real = real};
    draft->type = km_vector_of(draft, draft->element.scalar);
    draft->theme = real ? &km_real_themes[km_below(draft, KM_REAL_THEMES)]
                        : &km_integer_themes[km_below(draft, KM_INTEGER_THEMES)];
}

static const char *define_function(km_draft *draft, const char *parameters, const char *body) {
    const char *name = km_name(draft, draft->theme->helpers);
    g_string_append_printf(draft->parts[KM_PART_HELPERS], "%s %s(%s)\n{\n%s}\n\n", draft->type,
                           name, parameters, body);
    return name;
}

/* Puts the value through generated code. A real is brought into that code's range, and is then
 * changed by a factor between a half and one. */
static const char *add_work(mutation *work, const km_term *root) {
    km_draft *draft = &work->draft;
    adopt_type(draft, root);
    draft->function_percent = KM_PICK(draft, 0, 0, 10, 30);
    km_helper helper = km_define_helper(draft, exp2(km_between(draft, 3, 8)));
    const char *type = draft->type, *f = draft->element.suffix;
    const char *v = km_name(draft, "value"), *x = draft->element.real ? km_name(draft, "level") : v;
    const char *call = km_text_of(draft, "%s(%s", helper.result.text, x);
    for (unsigned i = 1; i < helper.arity; i++)
        call = km_text_of(draft, "%s, %s", call, x);
    const char *body = draft->element.real
                           ? km_text_of(draft,
                                        "    const %s %s = 1.0%s - 0.9%s / (1.0%s + fabs(%s));\n"
                                        "    return %s * (1.0%s - 0.5%s / (1.0%s + %s)));\n",
                                        type, x, f, f, f, v, v, f, f, f, call)
                           : km_text_of(draft, "    return %s);\n", call);
    const char *name = define_function(draft, km_text_of(draft, "%s %s", type, v), body);
    return km_text_of(draft, "%s(%s)", name, text_in(work, work->host, root->text));
}

/* The mate's formula, with the parameters taking turns in place of its leaves. */
static const char *abstracted(mutation *work, const km_term *term, const GPtrArray *parameters,
                              guint *used) {
    km_draft *draft = &work->draft;
    if (term->kind == KM_TERM_LEAF)
        return parameters->pdata[(*used)++ % parameters->len];
    if (term->kind == KM_TERM_NUMBER)
        return draft->element.real
                   ? km_text_of(draft, "(%s)%#.7g%s", draft->type, term->number,
                                draft->element.suffix)
                   : km_text_of(draft, "%.0f%s", term->number, draft->element.suffix);
    const char *symbol = text_in(work, work->mate, term->symbol);
    bool is_call = term->kind == KM_TERM_CALL;
    const char *between = is_call ? ", " : km_text_of(draft, " %s ", symbol), *list = NULL;
    for (const km_term *part = term + 1; part < term + term->size; part += part->size) {
        const char *text = abstracted(work, part, parameters, used);
        list = list ? km_text_of(draft, "%s%s%s", list, between, text) : text;
    }
    return km_text_of(draft, "%s(%s)", is_call ? symbol : "", list);
}

static const km_term *some_graft(mutation *work, bool real) {
    const km_term *chosen = NULL, *terms = first_term(work->mate);
    for (guint i = 0, seen = 0; i < work->mate->terms->len; i += terms[i].size)
        if (terms[i].size > 1 && terms[i].size <= LARGEST_GRAFT &&
            km_scalar_is_real(terms[i].scalar) == real && km_below(&work->draft, ++seen) == 0)
            chosen = &terms[i];
    return chosen;
}

/* Every leaf of the host is still evaluated once, so its loads stay. */
static const char *cross(mutation *work, const km_term *root) {
    km_draft *draft = &work->draft;
    const km_term *graft = work->mate ? some_graft(work, km_scalar_is_real(root->scalar)) : NULL;
    if (!graft || root->size > LARGEST_GRAFT || !some_term(work, root, KM_TERM_LEAF))
        return NULL;
    adopt_type(draft, root);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    const char *parameters = "", *arguments = "";
    for (const km_term *leaf = root; leaf < root + root->size; leaf++) {
        if (leaf->kind != KM_TERM_LEAF)
            continue;
        const char *comma = names->len ? ", " : "", *name = km_name(draft, "term part");
        g_ptr_array_add(names, (char *)name);
        parameters = km_text_of(draft, "%s%s%s %s", parameters, comma, draft->type, name);
        arguments =
            km_text_of(draft, "%s%s%s", arguments, comma, text_in(work, work->host, leaf->text));
    }
    guint used = 0;
    const char *formula = abstracted(work, graft, names, &used);
    for (; used < names->len; used++)
        formula = km_text_of(draft, "%s + %s", formula, (char *)names->pdata[used]);
    work->crossed = true;
    const char *body = km_text_of(draft, "    return %s;\n", formula);
    return km_text_of(draft, "%s(%s)", define_function(draft, parameters, body), arguments);
}

static const char *edited(mutation *work, const km_term *root) {
    static operation *const operations[] = {swap_operator, swap_function, drop_operand,
                                            cross,         cross,         add_work};
    const char *text = NULL;
    while (!text)
        text = operations[km_below(&work->draft, G_N_ELEMENTS(operations))](work, root);
    return text;
}

/* Takes the source. */
static char *in_double_precision(char *source) {
    g_autoptr(km_tokens) tokens = km_tokenize(source, 1);
    g_free(source);
    GString *text = g_string_new("#pragma OPENCL EXTENSION cl_khr_fp64 : enable");
    for (km_token *token = tokens->at; token->kind != KM_TOKEN_END; token++) {
        g_autofree char *wide = NULL;
        if (km_token_in(token, "float float2 float3 float4 float8 float16"))
            token->text = wide = g_strconcat("double", token->text + strlen("float"), NULL);
        else if (token->kind == KM_TOKEN_NUMBER && g_str_has_suffix(token->text, "f") &&
                 !strpbrk(token->text, "xX"))
            token->text = wide = g_strndup(token->text, strlen(token->text) - 1);
        km_token_print(text, token);
    }
    return g_string_free(g_string_append_c(text, '\n'), false);
}

static char *mutated(mutation *work, guint formulas) {
    km_draft *draft = &work->draft;
    const km_term *root = first_term(work->host);
    g_autoptr(GString) body = g_string_new(NULL);
    unsigned edits = 1 + km_below(draft, MIN(formulas, MOST_EDITS)), copied = 0;
    bool has_floats = false;
    for (guint left = formulas; left; left--, root += root->size) {
        has_floats |= root->scalar == KM_F32;
        if (km_below(draft, left) >= edits || root->text.begin < copied)
            continue;
        edits--;
        g_string_append_len(body, work->host->source + copied, root->text.begin - copied);
        g_string_append(body, edited(work, root));
        copied = root->text.end;
    }
    char *source =
        g_strconcat(draft->parts[KM_PART_MACROS]->str, draft->parts[KM_PART_HELPERS]->str,
                    body->str, work->host->source + copied, NULL);
    return has_floats && km_chance(draft, WIDENED_PERCENT) ? in_double_precision(source) : source;
}

char *km_mutate(const km_parent *host, const km_parent *mate, uint64_t seed, bool *crossed) {
    guint formulas = 0;
    for (guint i = 0; i < host->terms->len; i += first_term(host)[i].size)
        formulas++;
    if (!formulas)
        return NULL;
    mutation work = {.host = host, .mate = mate};
    km_draft_init(&work.draft, seed);
    g_autoptr(km_tokens) tokens = km_tokenize(host->source, 1);
    for (size_t i = 0; i < tokens->count; i++)
        g_hash_table_add(work.draft.names, (char *)tokens->at[i].text);
    char *source = mutated(&work, formulas);
    *crossed = work.crossed;
    km_draft_clear(&work.draft);
    return source;
}
