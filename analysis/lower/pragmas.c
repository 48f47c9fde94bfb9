/* Pragmas come from the tokens: with -fopenmp, libclang would hide the statements under them. */
#include "analysis/lower/lowerer.h"

#include "analysis/parse.h"
#include "formats/c/tokens.h"

enum { DEEPEST_MACRO = 16, LONGEST_PRAGMA = 1 << 16 };

typedef struct {
    km_lowerer *lowerer;
    km_user_file *user;
    uint32_t offset; /* macros are taken as they are defined here */
} reader;

static char *text_of(const km_lowerer *lowerer, CXSourceRange range) {
    CXFile handle = NULL;
    unsigned begin = 0, end = 0;
    clang_getSpellingLocation(clang_getRangeStart(range), &handle, NULL, NULL, &begin);
    clang_getSpellingLocation(clang_getRangeEnd(range), NULL, NULL, NULL, &end);
    const char *text = handle ? clang_getFileContents(lowerer->unit, handle, NULL) : NULL;
    if (text)
        return g_strndup(text + begin, end - begin);
    /* A macro from the command line is in no file. */
    GString *joined = g_string_new(NULL);
    CXToken *tokens = NULL;
    unsigned count = 0;
    clang_tokenize(lowerer->unit, range, &tokens, &count);
    for (unsigned i = 0; i < count; i++) {
        g_autofree char *token = km_clang_text(clang_getTokenSpelling(lowerer->unit, tokens[i]));
        g_string_append_printf(joined, "%s ", token);
    }
    clang_disposeTokens(lowerer->unit, tokens, count);
    return g_string_free(joined, false);
}

/* The tokens of a macro's definition, from its name on; or NULL. */
static km_tokens *definition_of(const reader *from, const char *name, bool *has_parameters) {
    const GArray *definitions = g_hash_table_lookup(from->lowerer->macros, name);
    for (unsigned i = definitions ? definitions->len : 0; i-- > 0;) {
        CXCursor cursor = g_array_index(definitions, CXCursor, i);
        km_c_span span = km_lower_span(from->lowerer, clang_getCursorExtent(cursor));
        if (span.file == from->user->file && span.begin > from->offset)
            continue;
        *has_parameters = clang_Cursor_isMacroFunctionLike(cursor);
        g_autofree char *text = text_of(from->lowerer, clang_getCursorExtent(cursor));
        return km_tokenize(text, 1);
    }
    return NULL;
}

static void expand(const reader *from, const km_token *token, unsigned depth, GString *text) {
    for (bool first = true; token->kind != KM_TOKEN_END && text->len < LONGEST_PRAGMA; token++) {
        bool has_parameters = false;
        g_autoptr(km_tokens) macro = token->kind == KM_TOKEN_NAME && depth < DEEPEST_MACRO
                                         ? definition_of(from, token->text, &has_parameters)
                                         : NULL;
        if (!first && (token->space || token->breaks || token->continued))
            g_string_append_c(text, ' ');
        if (macro && macro->count && !has_parameters)
            expand(from, macro->at + 1, depth + 1, text);
        else
            g_string_append(text, token->text);
        first = false;
    }
}

static void add_pragma(const reader *from, km_c_span span, const char *words) {
    g_autoptr(km_tokens) tokens = km_tokenize(words, 1);
    GString *text = g_string_new(NULL);
    expand(from, tokens->at, km_token_is(tokens->at, "omp") ? 0 : DEEPEST_MACRO, text);
    km_c_pragma *pragma = KM_LOWER_NEW(from->lowerer, km_c_pragma, 1);
    pragma->span = span;
    pragma->text = km_c_keep(from->lowerer->tree, g_string_free(text, false));
    km_lower_parse_directive(from->lowerer, pragma);
    g_ptr_array_add(from->user->pragmas, pragma);
    g_ptr_array_add(from->lowerer->tree->pragmas, pragma);
}

/* Finds _Pragma in tokens and the macros that they name. Where its operand is no literal, it is
 * taken to be made of `arguments`, those of the last macro on the way. */
static void add_operators(const reader *from, km_c_span span, const km_token *token,
                          const char *arguments, unsigned depth) {
    for (; token->kind != KM_TOKEN_END && depth < DEEPEST_MACRO; token++) {
        if (token->kind != KM_TOKEN_NAME)
            continue;
        bool called = km_token_is(token + 1, "("), has_parameters = false;
        if (called && km_token_is(token, "_Pragma")) {
            const char *literal = token[2].kind == KM_TOKEN_STRING ? token[2].text : NULL;
            g_autofree char *inside = literal ? g_strndup(literal + 1, strlen(literal) - 2) : NULL;
            g_autofree char *words = inside ? g_strcompress(inside) : g_strdup(arguments);
            add_pragma(from, span, words);
            continue;
        }
        g_autoptr(km_tokens) macro = definition_of(from, token->text, &has_parameters);
        if (!macro || !macro->count || (has_parameters && !called))
            continue;
        g_autofree char *own = NULL;
        if (has_parameters)
            own =
                km_tokens_spell(token + 2, (size_t)MAX(km_token_closing(token + 1) - token - 2, 0));
        bool passed_on = depth && !g_str_has_prefix(own ? own : "", "omp");
        add_operators(from, span, macro->at + 1, own && !passed_on ? own : arguments, depth + 1);
    }
}

typedef struct {
    uint32_t begin, end;
    bool comment;
} place;

static GArray *places_of(const reader *from) {
    CXTranslationUnit unit = from->lowerer->unit;
    CXToken *tokens = NULL;
    unsigned count = 0;
    clang_tokenize(unit,
                   km_lower_range(from->lowerer, from->user->handle, 0, from->user->file->size),
                   &tokens, &count);
    GArray *places = g_array_sized_new(false, false, sizeof(place), count);
    for (unsigned i = 0; i < count; i++) {
        CXSourceRange extent = clang_getTokenExtent(unit, tokens[i]);
        place token = {.comment = clang_getTokenKind(tokens[i]) == CXToken_Comment};
        clang_getFileLocation(clang_getRangeStart(extent), NULL, NULL, NULL, &token.begin);
        clang_getFileLocation(clang_getRangeEnd(extent), NULL, NULL, NULL, &token.end);
        g_array_append_val(places, token);
    }
    clang_disposeTokens(unit, tokens, count);
    return places;
}

static bool breaks_line(const char *text, uint32_t begin, uint32_t end) {
    bool escaped = false;
    for (uint32_t i = begin; i < end; i++) {
        bool newline = text[i] == '\n' || (text[i] == '\r' && text[i + 1] != '\n');
        if (newline && !escaped)
            return true;
        escaped = text[i] == '\\' || (escaped && !newline);
    }
    return false;
}

static bool is_skipped(const CXSourceRangeList *skipped, uint32_t offset) {
    for (unsigned i = 0; i < skipped->count; i++) {
        unsigned begin = 0, end = 0;
        clang_getFileLocation(clang_getRangeStart(skipped->ranges[i]), NULL, NULL, NULL, &begin);
        clang_getFileLocation(clang_getRangeEnd(skipped->ranges[i]), NULL, NULL, NULL, &end);
        if (begin <= offset && offset < end)
            return true;
    }
    return false;
}

/* The text is a directive, a macro's use or a _Pragma with its operand. */
static void read_piece(reader *from, const CXSourceRangeList *skipped, uint32_t begin,
                       uint32_t end) {
    g_autofree char *text = g_strndup(from->user->file->text + begin, end - begin);
    g_autoptr(km_tokens) tokens = km_tokenize(text, 1);
    bool directive = km_token_is(tokens->at, "#");
    if ((directive && !km_token_is(tokens->at + 1, "pragma")) || is_skipped(skipped, begin))
        return;
    from->offset = begin;
    km_c_span span =
        km_lower_span(from->lowerer, km_lower_range(from->lowerer, from->user->handle, begin, end));
    g_autofree char *words = directive ? km_tokens_spell(tokens->at + 2, tokens->count - 2) : NULL;
    if (directive)
        add_pragma(from, span, words);
    else
        add_operators(from, span, tokens->at, "", 0);
}

static bool any_file_has(const km_c_tree *tree, const char *word) {
    for (unsigned i = 0; i < tree->files->len; i++)
        if (strstr(((const km_c_file *)tree->files->pdata[i])->text, word))
            return true;
    return false;
}

void km_lower_read_pragmas(km_lowerer *lowerer, km_user_file *user) {
    const char *text = user->file->text;
    bool operators = any_file_has(lowerer->tree, "_Pragma");
    if (!operators && !memmem(text, user->file->size, "pragma", strlen("pragma")))
        return;
    reader from = {lowerer, user, 0};
    g_autoptr(GArray) places = places_of(&from);
    const place *at = (const place *)places->data;
    CXSourceRangeList *skipped = clang_getSkippedRanges(lowerer->unit, user->handle);
    const km_macro_use *uses = (const km_macro_use *)user->uses->data;
    for (unsigned i = 0, use = 0; i < places->len; i++) {
        uint32_t begin = at[i].begin, end = begin;
        while (use < user->uses->len && uses[use].begin < begin)
            use++;
        if (text[begin] == '#') {
            for (; i + 1 < places->len && !breaks_line(text, at[i].end, at[i + 1].begin); i++)
                end = at[i + 1].comment ? end : at[i + 1].end;
        } else if (i + 3 < places->len && g_str_has_prefix(text + begin, "_Pragma")) {
            end = at[i + 3].end;
        } else if (operators && use < user->uses->len && uses[use].begin == begin) {
            end = uses[use].end;
        }
        if (end > begin)
            read_piece(&from, skipped, begin, end);
        while (i + 1 < places->len && at[i + 1].begin < end)
            i++;
    }
    clang_disposeSourceRangeList(skipped);
}

km_c_pragma *km_lower_next_pragma(km_lowerer *lowerer, const km_c_span *span, uint32_t offset) {
    km_user_file *user = km_lower_file_of(lowerer, span);
    if (!user || user->placed == user->pragmas->len)
        return NULL;
    km_c_pragma *pragma = user->pragmas->pdata[user->placed];
    if (pragma->span.begin > offset)
        return NULL;
    user->placed++;
    return pragma;
}
