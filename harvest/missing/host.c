#include "harvest/missing/host.h"

#include "harvest/literals.h"
#include "harvest/unit/expression.h"

enum { MOST_LOOKUPS = 64 };

typedef struct {
    const km_scope *scope;
    const km_text *text;
    km_unit *unit; /* made when the first value is needed */
    unsigned lookups;
    bool varies;
} host;

static void free_clue(void *data) {
    g_free(((km_clue *)data)->value);
    g_free(data);
}

GHashTable *km_host_options_new(void) {
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_clue);
}

static size_t operand_length(const km_token *first, const km_token *end) {
    const km_token *at = first;
    for (int depth = 0; at < end && (depth || !km_token_in(at, ", ; ) ] }")); at++)
        depth += km_token_nesting(at);
    return (size_t)(at - first);
}

/* A variable's first constant value. It varies unless that is its only one. */
static bool variable_value(const char *name, km_constant *value, void *data) {
    host *code = data;
    const km_token *start = km_token_array(code->unit->expanded);
    const km_token *end = start + code->unit->expanded->len;
    unsigned changes = 0;
    bool found = false;
    for (const km_token *at = start + 1; at + 2 < end && code->lookups < MOST_LOOKUPS; at++) {
        if (!km_token_is(at, name))
            continue;
        bool assigned = km_token_is(at + 1, "=");
        changes += assigned || km_token_in(at + 1, "+= -= *= /= <<= >>= ++ --") ||
                   km_token_in(at - 1, "& ++ -- >>");
        if (assigned && !found) {
            code->lookups++;
            found = km_evaluate(at + 2, operand_length(at + 2, end), variable_value, code, value);
            changes += at[-1].kind != KM_TOKEN_NAME && !km_token_is(at - 1, ",");
        }
    }
    code->varies |= changes > 1;
    return found;
}

static char *hole_value(host *code, const km_hole *hole) {
    if (!code->unit)
        code->unit = km_scope_unit(code->scope, code->text, NULL);
    g_autoptr(GArray) full = km_macros_expand(code->unit->macros, hole->first, hole->count);
    km_constant value;
    code->lookups = 0;
    if (!km_evaluate(km_token_array(full), full->len, variable_value, code, &value))
        return NULL;
    value.is_real = value.is_real || hole->is_real;
    /* A variable that starts at zero or below is only waiting for its real value. */
    return code->varies && value.real <= 0 ? NULL : km_constant_text(value);
}

/* Works out a value whose first hole, if it has one, is the literal's `hole`-th. */
static km_clue fill_holes(host *code, const km_literal *literal, const char *value, guint hole) {
    km_clue clue = {0};
    g_autoptr(GString) filled = g_string_new(NULL);
    bool known = true;
    code->varies = false;
    for (const char *at = value; *at; at++) {
        if (*at != KM_HOLE) {
            g_string_append_c(filled, *at);
            continue;
        }
        const km_hole *place = &g_array_index(literal->holes, km_hole, hole++);
        g_autofree char *part = hole_value(code, place);
        g_string_append(filled, part ? part : "");
        /* "%ff" and the like bring their own suffix. */
        at += part && g_str_has_suffix(part, "f") && g_ascii_tolower(at[1]) == 'f';
        known = known && part;
        clue.is_parameter = true;
        clue.is_real = place->is_real;
    }
    clue.varies = code->varies || !known;
    clue.value = known ? g_strdup(filled->str) : NULL;
    return clue;
}

static void add_clue(GHashTable *options, const char *name, km_clue clue) {
    km_clue *known = g_hash_table_lookup(options, name);
    if (!known) {
        g_hash_table_insert(options, g_strdup(name), g_memdup2(&clue, sizeof clue));
        return;
    }
    known->varies |= clue.varies || g_strcmp0(known->value, clue.value) != 0;
    if (!known->value)
        known->value = g_steal_pointer(&clue.value);
    g_free(clue.value);
}

static char *unquoted(char *value) {
    size_t length = strlen(g_strstrip(value));
    if (length > 2 && strchr("'\"", value[0]) && value[length - 1] == value[0] &&
        (length > 3 || value[1] == KM_HOLE))
        return g_strndup(value + 1, length - 2);
    return g_strdup(value);
}

/* With no `literal`, the text is a build file's, where a variable makes a value unknown. */
static void read_options(GHashTable *options, const char *text, host *code,
                         const km_literal *literal) {
    static GRegex *pattern;
    if (!pattern)
        pattern = g_regex_new("(?|(?<![\\w-])-D *([A-Za-z_]\\w*)(?:=(\"[^\"]*\"|[^\\s\"]+)|"
                              "(=)|(?![^\\s\"']))|#define[ \\t]+([A-Za-z_]\\w*)(?:[ \\t]+(.*)|$))",
                              G_REGEX_RAW | G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    guint holes = 0;
    int counted = 0, start;
    for (g_regex_match(pattern, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *name = g_match_info_fetch(match, 1);
        g_autofree char *written = g_match_info_fetch(match, 2);
        g_autofree char *value = written && *written ? unquoted(written) : g_strdup("1");
        for (g_match_info_fetch_pos(match, 0, &start, NULL); counted < start; counted++)
            holes += text[counted] == KM_HOLE;
        if (g_match_info_get_match_count(match) > 3 || strpbrk(value, literal ? "%" : "$`\001"))
            add_clue(options, name, (km_clue){.is_parameter = true, .varies = true});
        else if (literal)
            add_clue(options, name, fill_holes(code, literal, value, holes));
        else
            add_clue(options, name, (km_clue){.value = g_steal_pointer(&value)});
    }
}

static void read_build_file(GHashTable *options, char *contents) {
    for (char *at = contents; (at = strchr(at, '#'));)
        memset(at, ' ', strcspn(at, "\n"));
    read_options(options, contents, NULL, NULL);
}

void km_host_options_read(GHashTable *options, const km_scope *scope, const km_file *file) {
    g_autofree char *contents = km_tree_read(km_scope_tree(scope), file->path, NULL);
    if (!contents || !(strstr(contents, "-D") || strstr(contents, "\"#define") ||
                       strstr(contents, "\\n#define") || strstr(contents, "\" #define")))
        return;
    if (file->kind == KM_FILE_BUILD) {
        read_build_file(options, contents);
        return;
    }
    host code = {.scope = scope, .text = km_library_text(scope->library, file->path, NULL)};
    if (!code.text)
        return;
    g_autoptr(GPtrArray) literals = km_literals_find(code.text->tokens);
    for (guint i = 0; i < literals->len; i++) {
        const km_literal *literal = literals->pdata[i];
        if (!km_mentions_kernel(literal->text->str))
            read_options(options, literal->text->str, &code, literal);
    }
    km_unit_free(code.unit);
}

char *km_host_constant(const km_scope *scope, const km_text *text, const char *name) {
    g_autoptr(km_unit) unit = km_scope_unit(scope, text, NULL);
    km_token token = {.text = name, .kind = KM_TOKEN_NAME};
    g_autoptr(GArray) full = km_macros_expand(unit->macros, &token, 1);
    km_token *tokens = km_token_array(full);
    for (guint i = 0; i < full->len; i++) {
        tokens[i].text += g_str_has_prefix(tokens[i].text, "cl_") ? 3 : 0;
        if (tokens[i].kind == KM_TOKEN_STRING ||
            (tokens[i].kind == KM_TOKEN_NAME && !km_is_builtin_type(tokens[i].text)))
            return NULL;
        tokens[i].space |= i && tokens[i].kind == tokens[i - 1].kind;
    }
    return full->len ? km_tokens_spell(tokens, full->len) : NULL;
}
