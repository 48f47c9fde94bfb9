#include "formats/traits.h"

#include "formats/c/tokens.h"
#include "formats/launch/contents.h"

/* Two kernels that share a part J of their runs of tokens agree in a band with chance J^BAND_ROWS.
 * Short kernels are all much alike, so they get no bands. */
enum { RUN_TOKENS = 6, BANDS = 8, BAND_ROWS = 12, FEWEST_TOKENS = 120 };

static const char statements[] = "if else for while do switch case default break continue return "
                                 "goto sizeof";
static const char qualifiers[] =
    "const restrict __restrict __restrict__ volatile inline __inline static unsigned signed kernel "
    "__kernel global __global local __local constant __constant private __private";

typedef struct {
    const km_token *name, *body, *end;
} function;

/* The functions that a source defines; `own` receives their names and those of its macros. */
static GArray *find_functions(const km_tokens *tokens, GHashTable *own) {
    GArray *functions = g_array_new(false, false, sizeof(function));
    const km_token *name = NULL;
    for (const km_token *at = tokens->at; at->kind != KM_TOKEN_END;) {
        if (km_token_is_directive(at)) {
            if (km_token_is(at + 1, "define"))
                g_hash_table_add(own, (char *)at[2].text);
            at = km_token_next_line(at);
            continue;
        }
        const km_token *last = km_token_nesting(at) > 0 ? km_token_closing(at) : at;
        if (km_token_is(at, "{") && name) {
            g_array_append_val(functions, ((function){name, at, last}));
            g_hash_table_add(own, (char *)name->text);
        }
        if (km_token_in(at, "{ ; ="))
            name = NULL;
        else if (at->kind == KM_TOKEN_NAME && km_token_is(at + 1, "(") &&
                 !g_str_has_prefix(at->text, "__attribute"))
            name = at;
        at = last + (last->kind != KM_TOKEN_END);
    }
    return functions;
}

/* What is left of a token once names and constants are ignored; NULL for a name. */
static const char *essence(const km_token *token, GHashTable *own) {
    if (token->kind == KM_TOKEN_SYMBOL || km_token_in(token, statements))
        return token->text;
    if (token->kind != KM_TOKEN_NAME)
        return "0";
    return km_token_is(token + 1, "(") && !g_hash_table_contains(own, token->text) ? token->text
                                                                                   : NULL;
}

/* The tokens of [from, to) that say what is computed. */
static void gather(GPtrArray *into, const km_token *from, const km_token *to) {
    for (const km_token *at = from; at < to; at++) {
        if (km_token_is_directive(at))
            at = km_token_next_line(at) - 1;
        else if (!km_token_in(at, "{ }") && !km_token_in(at, qualifiers))
            g_ptr_array_add(into, (km_token *)at);
    }
}

static void add_trait(km_batch *batch, km_id kernel, const char *kind, const char *text) {
    km_trait row = {.kernel = kernel, .trait = km_id_of(kind, text, NULL), .kind = kind};
    km_batch_add(batch, &km_traits, &row);
}

/* Names are numbered as they first appear in each function. */
static void append_renamed(GString *text, const function *code, GHashTable *own) {
    g_autoptr(GPtrArray) tokens = g_ptr_array_new();
    g_autoptr(GHashTable) numbers = g_hash_table_new(g_str_hash, g_str_equal);
    gather(tokens, code->name + 1, code->end);
    for (guint i = 0; i < tokens->len; i++) {
        const km_token *token = tokens->pdata[i];
        const char *kept = essence(token, own);
        if (kept) {
            g_string_append(text, kept);
        } else {
            if (!g_hash_table_contains(numbers, token->text))
                g_hash_table_insert(numbers, (char *)token->text, GUINT_TO_POINTER(i));
            guint number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, token->text));
            char digits[16];
            g_snprintf(digits, sizeof digits, "$%x", number);
            g_string_append(text, digits);
        }
        g_string_append_c(text, ' ');
    }
}

/* MinHash over the kernel's own body: helpers that unrelated kernels share must not join them. */
static void add_bands(km_batch *batch, km_id kernel, const function *entry, GHashTable *own) {
    g_autoptr(GPtrArray) tokens = g_ptr_array_new();
    gather(tokens, entry->body, entry->end);
    if (tokens->len < FEWEST_TOKENS)
        return;
    g_autofree guint *hashes = g_new(guint, tokens->len);
    uint64_t least[BANDS * BAND_ROWS];
    memset(least, 0xff, sizeof least);
    for (guint i = 0; i < tokens->len; i++) {
        const char *kept = essence(tokens->pdata[i], own);
        hashes[i] = g_str_hash(kept ? kept : "0");
        if (i + 1 < RUN_TOKENS)
            continue;
        uint64_t run = 0;
        for (guint back = 0; back < RUN_TOKENS; back++)
            run = km_mix(run + hashes[i - back]);
        for (size_t row = 0; row < G_N_ELEMENTS(least); row++)
            least[row] = MIN(least[row], km_mix(run + row));
    }
    for (size_t band = 0; band < BANDS; band++) {
        uint64_t mark = band;
        for (size_t row = 0; row < BAND_ROWS; row++)
            mark = km_mix(mark + least[band * BAND_ROWS + row]);
        g_autofree char *text = g_strdup_printf("%" G_GUINT64_FORMAT, mark);
        add_trait(batch, kernel, "near", text);
    }
}

void km_traits_add_text(km_batch *batch, const km_kernel *kernel) {
    g_autoptr(km_tokens) tokens = km_tokenize(kernel->source ? kernel->source : "", 1);
    g_autoptr(GHashTable) own = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GArray) functions = find_functions(tokens, own);
    if (!functions->len)
        return;
    g_autoptr(GString) renamed = g_string_new(NULL);
    const function *entry = &g_array_index(functions, function, functions->len - 1);
    for (guint i = 0; i < functions->len; i++) {
        const function *code = &g_array_index(functions, function, i);
        append_renamed(renamed, code, own);
        if (g_strcmp0(code->name->text, kernel->entry) == 0)
            entry = code;
    }
    add_trait(batch, kernel->id, "tokens", renamed->str);
    add_bands(batch, kernel->id, entry, own);
}

char *km_without_variant(const char *name) {
    static GRegex *variant;
    if (!variant)
        variant =
            g_regex_new("(?i:[_-](?:cpu|gpu|opt|optimi[sz]ed|naive|base|fast|slow|simple|"
                        "nvidia|amd|intel|sp|dp|float|double|single|scalar|vector|vec\\d*|"
                        "v\\d+|old|new|kernels?))(?=$|[_-])|"
                        "(?<=[a-z0-9])(?:MultiGPU|CPU|GPU|Cpu|Gpu|Opt|Naive|Fast|DP|Kernels?)$|"
                        "^(?i:cpu|gpu)_",
                        G_REGEX_RAW, 0, NULL);
    return g_regex_replace_literal(variant, name, -1, 0, "", 0, NULL);
}

void km_traits_add_twin(km_batch *batch, const km_origin *origin) {
    g_autofree char *stem = km_without_variant(origin->name ? origin->name : "");
    g_autofree char *text = g_strdup_printf("%s\n%s\n%s", origin->suite ? origin->suite : "",
                                            origin->program ? origin->program : "", stem);
    add_trait(batch, origin->kernel, "twin", text);
}
