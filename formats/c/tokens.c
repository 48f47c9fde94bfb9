#include "formats/c/tokens.h"

enum { TAB_COLUMNS = 4, MOST_COLUMNS = 80, LONGEST_RAW_DELIMITER = 16 };

typedef struct {
    const char *text, *at;
    GArray *splices; /* offsets in `text` where a backslash and a line end were removed */
    guint splices_passed;
    uint32_t line;
    /* After a quote that is not closed, no other of its kind on that line is, and after such a raw
     * string none is looked for. Seeking each one's end would take quadratic time. */
    const char *unclosed_until[2];
    bool has_unclosed_raw;
} scanner;

/* The character at *at, where a trigraph or a CR LF pair counts as one. */
static char take_character(const char **at) {
    static const char trigraphs[] = "=/'()!<>-", meanings[] = "#\\^[]|{}~";
    const char *from = (*at)++;
    if (from[0] == '\r') {
        *at += from[1] == '\n';
        return '\n';
    }
    const char *trigraph =
        from[0] == '?' && from[1] == '?' && from[2] ? strchr(trigraphs, from[2]) : NULL;
    if (!trigraph)
        return from[0];
    *at += 2;
    return meanings[trigraph - trigraphs];
}

static char *join_lines(const char *text, GArray *splices) {
    char *joined = g_malloc(strlen(text) + 1);
    size_t size = 0;
    for (const char *at = text; *at;) {
        char c = take_character(&at);
        const char *after = c == '\\' ? at + strspn(at, " \t\f\v") : "";
        if (*after == '\n' || *after == '\r') {
            take_character(&after);
            at = after;
            g_array_append_val(splices, size);
        } else {
            joined[size++] = c;
        }
    }
    joined[size] = '\0';
    return joined;
}

static bool pass_splice(scanner *scan, const char *before) {
    if (scan->splices_passed == scan->splices->len ||
        scan->text + g_array_index(scan->splices, size_t, scan->splices_passed) > before)
        return false;
    scan->splices_passed++;
    scan->line++;
    return true;
}

static void skip_comment(scanner *scan) {
    if (scan->at[1] == '/') {
        scan->at += strcspn(scan->at, "\n");
        return;
    }
    for (scan->at += 2; *scan->at && !(scan->at[0] == '*' && scan->at[1] == '/'); scan->at++)
        scan->line += *scan->at == '\n';
    scan->at += *scan->at ? 2 : 0;
}

/* Code that is copied from a web page has these, and not every driver takes them for spaces. */
static bool is_no_break_space(const char *at) {
    return at[0] == '\302' && at[1] == '\240';
}

/* Notes in `token` how it is set off from the one before. */
static void skip_space(scanner *scan, km_token *token) {
    unsigned columns = 0;
    bool line_is_empty = false;
    for (;;) {
        while (pass_splice(scan, scan->at)) {
            token->continued = columns > 0 || g_ascii_isspace(*scan->at);
            columns = MIN(columns, 1);
        }
        char c = *scan->at;
        if (c == '/' && (scan->at[1] == '/' || scan->at[1] == '*')) {
            skip_comment(scan);
            line_is_empty = false;
            columns += !columns && !token->breaks;
            continue;
        }
        if (c == '\n') {
            token->breaks = line_is_empty || token->breaks == 2 ? 2 : 1;
            token->continued = false;
            line_is_empty = true;
            columns = 0;
            scan->line++;
        } else if (g_ascii_isspace(c) || c == '\v' || c == '\032') {
            columns += c == '\t' ? TAB_COLUMNS : 1;
        } else if (is_no_break_space(scan->at)) {
            columns++;
            scan->at++;
        } else if (c == '\357' && g_str_has_prefix(scan->at, "\357\273\277")) {
            scan->at += 2; /* a byte order mark */
        } else {
            break;
        }
        scan->at++;
    }
    token->space = (uint8_t)MIN(columns, MOST_COLUMNS);
    token->line = scan->line;
}

static bool continues_name(const char *at) {
    return g_ascii_isalnum(*at) || *at == '_' || *at == '$' ||
           ((unsigned char)*at >= 0x80 && !is_no_break_space(at));
}

static const char *end_of_number(const char *at) {
    while (continues_name(at) || *at == '.' || (*at == '\'' && g_ascii_isxdigit(at[1])) ||
           ((*at == '+' || *at == '-') && strchr("eEpP", at[-1])))
        at++;
    return at;
}

/* These two give NULL where the literal does not end. */
static const char *end_of_quoted(scanner *scan, const char *quote) {
    const char **unclosed_until = &scan->unclosed_until[*quote == '"'], *at = quote + 1;
    if (*unclosed_until && quote < *unclosed_until)
        return NULL;
    for (; *at && *at != '\n'; at++) {
        if (*at == *quote)
            return at + 1;
        at += *at == '\\' && at[1] && at[1] != '\n';
    }
    *unclosed_until = at;
    return NULL;
}

static const char *end_of_raw(scanner *scan, const char *quote) {
    size_t length = strcspn(quote + 1, "()\\ \n\"");
    if (length > LONGEST_RAW_DELIMITER || quote[1 + length] != '(' || scan->has_unclosed_raw)
        return NULL;
    g_autofree char *closing = g_strdup_printf(")%.*s\"", (int)length, quote + 1);
    const char *end = strstr(quote, closing);
    scan->has_unclosed_raw = !end;
    return end ? end + strlen(closing) : NULL;
}

static size_t symbol_length(const char *at) {
    if (at[0] == '.')
        return at[1] == '.' && at[2] == '.' ? 3 : 1;
    if ((at[0] == '<' || at[0] == '>') && at[1] == at[0])
        return at[2] == '=' ? 3 : 2;
    if (at[1] == '=' && strchr("+-*/%&|^<>=!", at[0]))
        return 2;
    if (at[1] == at[0] && strchr("+-&|#:", at[0]))
        return 2;
    return (at[0] == '-' && at[1] == '>') || (at[0] == '%' && at[1] == ':') ? 2 : 1;
}

static const char *end_of_token(scanner *scan, km_token *token) {
    const char *at = scan->at, *end = NULL;
    if (at[0] == 'R' && at[1] == '"')
        end = end_of_raw(scan, at + 1);
    else if (*at == '"' || *at == '\'')
        end = end_of_quoted(scan, at);
    if (end) {
        token->kind = *at == '\'' ? KM_TOKEN_CHARACTER : KM_TOKEN_STRING;
        return end;
    }
    if (g_ascii_isdigit(at[0]) || (at[0] == '.' && g_ascii_isdigit(at[1]))) {
        token->kind = KM_TOKEN_NUMBER;
        return end_of_number(at);
    }
    for (end = at; continues_name(end);)
        end++;
    token->kind = end > at ? KM_TOKEN_NAME : KM_TOKEN_SYMBOL;
    return end > at ? end : at + symbol_length(at);
}

/* A raw string keeps its line ends, those after a backslash too. */
static const char *copy_raw(scanner *scan, const char *end, GStringChunk *texts) {
    g_autoptr(GString) raw = g_string_new(NULL);
    for (const char *at = scan->at; at < end; at++) {
        while (pass_splice(scan, at))
            g_string_append(raw, "\\\n");
        scan->line += *at == '\n';
        g_string_append_c(raw, *at);
    }
    return g_string_chunk_insert(texts, raw->str);
}

km_tokens *km_tokenize(const char *text, unsigned first_line) {
    g_autoptr(GArray) splices = g_array_new(false, false, sizeof(size_t));
    g_autofree char *joined = join_lines(text, splices);
    scanner scan = {.text = joined, .at = joined, .splices = splices, .line = first_line};
    km_tokens *tokens = g_new0(km_tokens, 1);
    tokens->texts = g_string_chunk_new(strnlen(joined, 2048) * 2 + 1);
    for (size_t room = 0;; tokens->count++) {
        if (tokens->count == room)
            tokens->at = g_renew(km_token, tokens->at, room = 2 * room + 16);
        km_token *token = &tokens->at[tokens->count];
        *token = (km_token){.text = "", .breaks = tokens->count == 0};
        skip_space(&scan, token);
        if (!*scan.at) {
            token->breaks = 1;
            return tokens;
        }
        if (*scan.at == 'u' && g_str_has_prefix(scan.at, "u8R\""))
            scan.at += strlen("u8");
        const char *end = end_of_token(&scan, token);
        if (token->kind == KM_TOKEN_STRING && *scan.at == 'R')
            token->text = copy_raw(&scan, end, tokens->texts);
        else if (scan.at[0] == '%' && scan.at[1] == ':')
            token->text = "#";
        else
            token->text = g_string_chunk_insert_len(tokens->texts, scan.at, end - scan.at);
        scan.at = end;
    }
}

void km_tokens_free(km_tokens *tokens) {
    if (!tokens)
        return;
    g_string_chunk_free(tokens->texts);
    g_free(tokens->at);
    g_free(tokens);
}

bool km_word_in(const char *word, const char *list) {
    size_t length = strlen(word);
    for (const char *at = list; length && (at = strstr(at, word)); at++)
        if ((at == list || at[-1] == ' ') && (at[length] == ' ' || !at[length]))
            return true;
    return false;
}

int km_token_nesting(const km_token *token) {
    char c = token->text[0];
    return (c == '(' || c == '[' || c == '{') - (c == ')' || c == ']' || c == '}');
}

const km_token *km_token_next_line(const km_token *token) {
    if (token->kind != KM_TOKEN_END)
        for (token++; !token->breaks;)
            token++;
    return token;
}

const km_token *km_token_closing(const km_token *open) {
    const km_token *at = open;
    for (int depth = 0; at->kind != KM_TOKEN_END && (depth += km_token_nesting(at)) > 0;)
        at++;
    return at;
}

char *km_tokens_spell(const km_token *first, size_t count) {
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < count; i++) {
        if (i && (first[i].space || first[i].breaks))
            g_string_append_c(text, ' ');
        g_string_append(text, first[i].text);
    }
    return g_string_free(text, false);
}

void km_token_print(GString *text, const km_token *token) {
    unsigned columns = token->breaks || token->continued ? token->space : MIN(token->space, 1);
    /* Question marks that a backslash kept apart must not become a trigraph. */
    if (!columns && text->len && text->str[text->len - 1] == '?' && token->text[0] == '?')
        columns = 1;
    if (text->len && token->breaks)
        g_string_append(text, token->breaks > 1 ? "\n\n" : "\n");
    else if (text->len && token->continued)
        g_string_append(text, " \\\n");
    while (text->len && columns--)
        g_string_append_c(text, ' ');
    g_string_append(text, token->text);
}
