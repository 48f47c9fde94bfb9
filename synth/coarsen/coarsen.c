/* The kernel's body becomes a loop made with goto, since __local arrays must stay in its outermost
 * block. `km_at` holds the work-group that is being played and the original grid's width; every
 * function that asks for its place in the grid gets it as a first parameter. */
#include "synth/coarsen/coarsen.h"

#include "formats/c/tokens.h"

#define GRID_FUNCTIONS "get_global_id get_global_size get_group_id get_num_groups"

static const char preamble[] =
    "#define km_get_group_id(d) ((d) ? get_group_id(d) : (size_t)km_at.x)\n"
    "#define km_get_global_id(d) \\\n"
    "    (get_global_id(d) + (km_get_group_id(d) - get_group_id(d)) * get_local_size(d))\n"
    "#define km_get_global_size(d) ((d) ? get_global_size(d) : (size_t)km_at.y)\n"
    "#define km_get_num_groups(d) (km_get_global_size(d) / get_local_size(d))\n";

/* A function's or a macro's definition, or a prototype, which has no body. */
typedef struct {
    const km_token *name, *body, *end;
    bool is_macro;
} definition;

typedef struct {
    const km_tokens *tokens;
    GArray *definitions;
    GHashTable *placed;   /* the names of functions and macros that need km_at */
    GHashTable *replaced; /* the text that stands for a token */
} edit;

static const km_token *skip_attributes(const km_token *token) {
    while (km_token_is(token, "__attribute__") && km_token_closing(token + 1)->kind != KM_TOKEN_END)
        token = km_token_closing(token + 1) + 1;
    return token;
}

static void note_macro(edit *job, const km_token *hash) {
    if (km_token_is(hash + 1, "define") && hash[2].kind == KM_TOKEN_NAME)
        g_array_append_vals(job->definitions,
                            &(definition){hash + 2, hash + 3, km_token_next_line(hash), true}, 1);
}

static void note_function(edit *job, const km_token *name) {
    const km_token *closing = km_token_closing(name + 1);
    const km_token *body = closing->kind == KM_TOKEN_END ? closing : skip_attributes(closing + 1);
    if (km_token_in(body, "{ ;"))
        g_array_append_vals(job->definitions,
                            &(definition){name, body,
                                          km_token_is(body, "{") ? km_token_closing(body) : body,
                                          false},
                            1);
}

static void find_definitions(edit *job) {
    int depth = 0;
    for (const km_token *token = job->tokens->at; token->kind != KM_TOKEN_END; token++) {
        if (km_token_is_directive(token)) {
            note_macro(job, token);
            token = km_token_next_line(token) - 1;
            continue;
        }
        if (!depth && token->kind == KM_TOKEN_NAME && km_token_is(token + 1, "(") &&
            !km_token_is(token, "__attribute__"))
            note_function(job, token);
        depth += km_token_nesting(token);
    }
}

static const definition *definition_at(const edit *job, guint index) {
    return &g_array_index(job->definitions, definition, index);
}

static bool needs_place(const edit *job, const definition *made) {
    for (const km_token *token = made->body; token < made->end; token++)
        if (token->kind == KM_TOKEN_NAME &&
            (km_token_in(token, GRID_FUNCTIONS) || g_hash_table_contains(job->placed, token->text)))
            return true;
    return false;
}

static void find_placed(edit *job, const char *entry) {
    for (bool grew = true; grew;) {
        grew = false;
        for (guint i = 0; i < job->definitions->len; i++) {
            const definition *made = definition_at(job, i);
            if (!km_token_is(made->name, entry) &&
                !g_hash_table_contains(job->placed, made->name->text) && needs_place(job, made))
                grew = g_hash_table_add(job->placed, (char *)made->name->text);
        }
    }
    for (guint i = 0; i < job->definitions->len; i++)
        if (definition_at(job, i)->is_macro)
            g_hash_table_remove(job->placed, definition_at(job, i)->name->text);
}

static void replace(edit *job, const km_token *token, char *text) {
    g_hash_table_insert(job->replaced, (km_token *)token, text);
}

static void put_first(edit *job, const km_token *open, const char *text) {
    bool is_void = km_token_is(open + 1, "void") && km_token_is(open + 2, ")");
    if (is_void)
        replace(job, open + 1, g_strdup(""));
    replace(job, open,
            g_strconcat("(", text, is_void || km_token_is(open + 1, ")") ? "" : ", ", NULL));
}

static void pass_place(edit *job, const char *entry) {
    for (const km_token *token = job->tokens->at; token->kind != KM_TOKEN_END; token++)
        if (km_token_in(token, GRID_FUNCTIONS))
            replace(job, token, g_strconcat("km_", token->text, NULL));
        else if (km_token_is(token + 1, "(") && g_hash_table_contains(job->placed, token->text))
            put_first(job, token + 1, "km_at");
    for (guint i = 0; i < job->definitions->len; i++) {
        const definition *made = definition_at(job, i);
        if (g_hash_table_contains(job->placed, made->name->text))
            put_first(job, made->name + 1, "const ulong2 km_at");
        else if (!made->is_macro && km_token_is(made->name, entry))
            replace(job, km_token_closing(made->name + 1), g_strdup(", const ulong km_width)"));
    }
}

/* The body may change its parameters, so each turn works on copies. Images cannot be changed. */
static void copy_parameters(edit *job, const definition *kernel, const km_launch *launch,
                            GString *opening) {
    const km_token *closing = km_token_closing(kernel->name + 1);
    for (size_t i = 0; i < launch->argument_count; i++) {
        const km_argument *argument = &launch->arguments[i];
        if (!argument->name || argument->kind == KM_ARGUMENT_IMAGE ||
            argument->kind == KM_ARGUMENT_SAMPLER)
            continue;
        const km_token *token = closing;
        while (token > kernel->name && !km_token_is(token, argument->name))
            token--;
        if (token == kernel->name)
            continue;
        replace(job, token, g_strdup_printf("km_%zu", i));
        g_string_append_printf(opening, "    __typeof__(km_%zu) %s = km_%zu;\n", i, token->text, i);
    }
}

static bool has_local_memory(const km_tokens *tokens) {
    for (size_t i = 0; i < tokens->count; i++)
        if (km_token_in(&tokens->at[i], "local __local"))
            return true;
    return false;
}

static void loop_body(edit *job, const definition *kernel, const km_launch *launch,
                      unsigned factor) {
    GString *opening = g_string_new(NULL);
    g_string_printf(opening,
                    "{\n"
                    "    uint km_turn = 0;\n"
                    "km_again:;\n"
                    "    const ulong2 km_at = (ulong2)(get_group_id(0) * %u + km_turn, km_width);\n"
                    "    if (km_at.x * get_local_size(0) >= km_width)\n"
                    "        goto km_done;\n",
                    factor);
    copy_parameters(job, kernel, launch, opening);
    g_string_append(opening, "#define return goto km_next\n");
    replace(job, kernel->body, g_string_free(opening, false));
    replace(
        job, kernel->end,
        g_strdup_printf("\n#undef return\n"
                        "km_next:\n"
                        "%s"
                        "    if (++km_turn < %u)\n"
                        "        goto km_again;\n"
                        "km_done:;\n"
                        "}",
                        has_local_memory(job->tokens) ? "    barrier(CLK_LOCAL_MEM_FENCE);\n" : "",
                        factor));
}

static char *print(const edit *job) {
    GString *text = g_string_new(preamble);
    for (const km_token *token = job->tokens->at; token->kind != KM_TOKEN_END; token++) {
        km_token shown = *token;
        const char *replacement = g_hash_table_lookup(job->replaced, token);
        shown.text = replacement ? replacement : token->text;
        km_token_print(text, &shown);
    }
    return g_string_free(g_string_append_c(text, '\n'), false);
}

char *km_coarsen(const char *source, const char *entry, const km_launch *launch, unsigned factor) {
    g_autoptr(km_tokens) tokens = km_tokenize(source, 1);
    g_autoptr(GArray) definitions = g_array_new(false, false, sizeof(definition));
    g_autoptr(GHashTable) placed = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) replaced = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    edit job = {tokens, definitions, placed, replaced};
    find_definitions(&job);
    find_placed(&job, entry);
    pass_place(&job, entry);
    for (guint i = 0; i < definitions->len; i++) {
        const definition *made = definition_at(&job, i);
        if (!made->is_macro && km_token_is(made->name, entry) && km_token_is(made->end, "}")) {
            loop_body(&job, made, launch, factor);
            return print(&job);
        }
    }
    return NULL;
}
