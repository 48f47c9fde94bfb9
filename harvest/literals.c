#include "harvest/literals.h"

#include "harvest/unit/declarations.h"

typedef struct {
    const km_token *start; /* of the code */
    GPtrArray *literals;
    km_literal *open;     /* the one that a next statement may append to */
    const char *variable; /* what it is being put into */
    const km_token *end;  /* where its statement ended */
} finder;

static void free_literal(void *data) {
    km_literal *literal = data;
    g_string_free(literal->text, true);
    g_array_unref(literal->holes);
    g_free(literal);
}

static const char *take_escape(const char *at, GString *text) {
    static const char letters[] = "ntrfvab", meanings[] = "\n\t\r\f\v  ";
    const char *letter = strchr(letters, *at);
    size_t digits = *at == 'x' ? strspn(at + 1, "0123456789abcdefABCDEF") : strspn(at, "01234567");
    if (!digits) {
        g_string_append_c(text, letter ? meanings[letter - letters] : *at);
        return at + 1;
    }
    bool hexadecimal = *at == 'x';
    g_autofree char *number = g_strndup(at + hexadecimal, hexadecimal ? digits : MIN(digits, 3));
    guint64 code = g_ascii_strtoull(number, NULL, hexadecimal ? 16 : 8);
    g_string_append_c(text, code > (guint64)KM_HOLE && code < 0x80 ? (char)code : ' ');
    return at + hexadecimal + strlen(number);
}

static void append_contents(GString *text, const km_token *string) {
    const char *at = string->text, *end = at + strlen(at) - 1;
    size_t start = text->len;
    if (*at == 'R') {
        size_t opening = strcspn(at, "(") + 1;
        g_string_append_len(text, at + opening, end - (opening - 2) - (at + opening));
    } else {
        for (at++; at < end;)
            if (*at++ == '\\')
                at = take_escape(at, text);
            else
                g_string_append_c(text, at[-1]);
    }
    g_strdelimit(text->str + start, (char[]){KM_HOLE, '\0'}, ' ');
}

/* Code that is written as lines with no line ends gets them back, where that changes nothing. */
static void end_line(GString *text, bool always) {
    const char *newline = memrchr(text->str, '\n', text->len);
    const char *line = newline ? newline + 1 : text->str;
    const char *last = text->str + text->len;
    while (last > line && g_ascii_isspace(last[-1]))
        last--;
    bool plain = last > line && strchr(";{}", last[-1]) && !strpbrk(line, "#\"") &&
                 !strstr(line, "//") && !(newline && newline > text->str && newline[-1] == '\\');
    if (plain || (always && *line))
        g_string_append_c(text, '\n');
}

static const km_token *append_adjacent(km_literal *literal, const km_token *at) {
    for (; at->kind == KM_TOKEN_STRING; at++) {
        if (at->breaks || at->continued)
            end_line(literal->text, false);
        append_contents(literal->text, at);
    }
    return at;
}

/* The token after an expression that ends at one of `stops`, or with its enclosing bracket. */
static const km_token *end_of_operand(const km_token *at, const char *stops) {
    while (at->kind != KM_TOKEN_END && km_token_nesting(at) >= 0 && !km_token_in(at, stops) &&
           !km_token_is_directive(at)) {
        at = km_token_nesting(at) ? km_token_closing(at) : at;
        at += at->kind != KM_TOKEN_END;
    }
    return at;
}

static void append_hole(km_literal *literal, const km_token *first, const km_token *end,
                        bool is_real) {
    if (end > first && km_token_is(end - 1, "endl")) {
        g_string_append_c(literal->text, '\n');
        return;
    }
    /* A call that only turns its argument into text is looked through. */
    const km_token *call = first + (km_token_is(first, "std") && end - first > 2 ? 2 : 0);
    if (end - call > 3 && km_token_is(call + 1, "(") && km_token_closing(call + 1) == end - 1 &&
        (strstr(call->text, "tring") || km_token_in(call, "str itoa lexical_cast"))) {
        first = call + 2;
        end--;
    }
    g_array_append_val(literal->holes, ((km_hole){first, (size_t)(end - first), is_real}));
    g_string_append_c(literal->text, KM_HOLE);
}

/* Turns the conversions in the text from `start` into holes for the arguments that follow `at`. */
static const km_token *fill_format(km_literal *literal, size_t start, const km_token *at) {
    g_autofree char *format = g_strdup(literal->text->str + start);
    g_string_truncate(literal->text, start);
    for (const char *c = format; *c; c++) {
        if (*c != '%' || c[1] == '%' || !km_token_is(at, ",")) {
            g_string_append_c(literal->text, *c);
            c += c[0] == '%' && c[1] == '%';
            continue;
        }
        c += 1 + strspn(c + 1, "0123456789.+- #lhzjtL");
        if (!*c)
            break;
        const km_token *end = end_of_operand(at + 1, ", ;");
        append_hole(literal, at + 1, end, strchr("fFeEgGaA", *c) != NULL);
        at = end;
    }
    return at;
}

/* The first token of the statement or list that a token is in, within a short reach. */
static const km_token *statement_start(const finder *find, const km_token *at) {
    enum { REACH = 40 };
    const km_token *limit = at - MIN(at - find->start, REACH);
    while (at > limit && !km_token_in(at - 1, "; { }"))
        at--;
    return at;
}

/* The variable that a statement starts or extends with the literal at `string`, or NULL. */
static const char *target_of(const km_token *start, const km_token *string, bool *appends) {
    for (const km_token *at = start; at < string; at++) {
        if (at->kind != KM_TOKEN_NAME)
            continue;
        *appends = km_token_in(at + 1, "+= <<") ||
                   (km_token_is(at + 1, ".") && km_token_in(at + 2, "append push_back"));
        if (*appends || km_token_is(at + 1, "="))
            return at->text;
        if (km_token_in(at, "strcat strcpy") && km_token_is(at + 1, "(")) {
            *appends = km_token_is(at, "strcat");
            return at[2].text;
        }
    }
    return NULL;
}

static bool calls_format(const km_token *start, const km_token *string) {
    for (const km_token *at = start; at < string; at++)
        if (at->kind == KM_TOKEN_NAME && strstr(at->text, "printf"))
            return true;
    return false;
}

static const km_token *read_pieces(km_literal *literal, const km_token *at, bool is_array) {
    for (at = append_adjacent(literal, at);; at = append_adjacent(literal, at)) {
        if (is_array && km_token_is(at, ",") && at[1].kind == KM_TOKEN_STRING) {
            end_line(literal->text, true);
            at++;
        } else if (km_token_in(at, "<< +") && at[1].kind == KM_TOKEN_STRING) {
            at++;
        } else if (km_token_in(at, "<< +")) {
            const km_token *end = end_of_operand(at + 1, at->text[0] == '+' ? "+ , ;" : "<< , ;");
            append_hole(literal, at + 1, end, false);
            at = end;
        } else {
            return at;
        }
    }
}

static const km_token *read_literal(finder *find, const km_token *string) {
    const km_token *start = statement_start(find, string);
    bool appends = false;
    const char *variable = target_of(start, string, &appends);
    km_literal *literal = find->open;
    /* A piece that is appended under a condition or in a loop may not be there just once. */
    bool follows = literal && start > find->end && start - find->end <= 2 &&
                   km_token_is(start - 1, ";") &&
                   !km_token_in(start, "if else for while do case default");
    if (follows && variable && appends && !g_strcmp0(variable, find->variable)) {
        end_line(literal->text, false);
    } else {
        literal = g_new(km_literal, 1);
        *literal = (km_literal){g_string_new(NULL), g_array_new(false, false, sizeof(km_hole)),
                                string->line};
        g_ptr_array_add(find->literals, literal);
    }
    size_t from = literal->text->len;
    const km_token *end;
    if (calls_format(start, string))
        end = fill_format(literal, from, append_adjacent(literal, string));
    else
        end = read_pieces(literal, string, string > find->start && km_token_is(string - 1, "{"));
    find->open = literal;
    find->variable = variable;
    find->end = end;
    return end;
}

/* The line after the #if 0 group that starts at `hash`. */
static const km_token *skip_disabled(const km_token *hash) {
    const km_token *at = km_token_next_line(hash);
    for (int depth = 1; depth && at->kind != KM_TOKEN_END; at = km_token_next_line(at)) {
        if (!km_token_is_directive(at))
            continue;
        depth += km_token_in(at + 1, "if ifdef ifndef") - km_token_is(at + 1, "endif");
        depth -= depth == 1 && km_token_in(at + 1, "else elif");
    }
    return at;
}

/* The next token after `at` that is not disabled, or `at` itself. */
static const km_token *skip_unread(const km_token *at) {
    while (km_token_is_directive(at)) {
        if (km_token_is(at + 1, "if") && km_token_is(at + 2, "0") && at[3].breaks)
            at = skip_disabled(at);
        else if (km_token_is(at + 1, "define"))
            break;
        else
            at = km_token_next_line(at);
    }
    return at;
}

GPtrArray *km_literals_find(const km_tokens *code) {
    finder find = {.start = code->at, .literals = g_ptr_array_new_with_free_func(free_literal)};
    for (const km_token *at = skip_unread(code->at); at->kind != KM_TOKEN_END; at = skip_unread(at))
        at = at->kind == KM_TOKEN_STRING ? read_literal(&find, at) : at + 1;
    return find.literals;
}

static bool follows_void(const char *text, const char *word) {
    const size_t length = strlen("void");
    while (word > text && (word[-1] == '_' || g_ascii_isspace(word[-1])))
        word--;
    return (size_t)(word - text) >= length && g_str_has_prefix(word - length, "void");
}

bool km_mentions_kernel(const char *text) {
    enum { REACH = 200 };
    for (const char *at = text; (at = strstr(at, "kernel")); at++) {
        const char *after = at + strlen("kernel");
        /* In a host's text, the letter before may belong to an escape. */
        bool starts_word = at == text || !g_ascii_isalnum(at[-1]) || strchr("nrt", at[-1]);
        if (!starts_word || g_ascii_isalnum(*after) || *after == '_')
            continue;
        if (follows_void(text, at))
            return true;
        size_t room = strnlen(after, REACH);
        const char *type = memmem(after, room, "void", strlen("void"));
        if (type && !memchr(after, ';', (size_t)(type - after)))
            return true;
    }
    return false;
}

/* The tokens between a parenthesis and its partner. */
static km_tokens *enclosed(const km_token *open, const km_token *close) {
    g_autoptr(GString) text = g_string_new(NULL);
    unsigned line = open[1].line;
    for (const km_token *at = open + 1; at < close; at++) {
        /* Within a stringified argument, \n stands for a line end that a directive needs. */
        bool escaped = km_token_is(at, "\\") && at[1].text[0] == 'n' && !at[1].space;
        for (; line < at->line && !at->continued; line++)
            g_string_append_c(text, '\n');
        g_string_append_printf(text, "%*s%s", at->space, "", escaped ? "\n" : at->text);
        if (escaped) {
            g_string_append(text, (++at)->text + 1);
            line++;
        }
    }
    return km_tokenize(text->str, open[1].line);
}

km_tokens *km_unwrap(const km_tokens *file) {
    const km_token *first = file->at, *end = first + file->count;
    end -= file->count && km_token_is(end - 1, ";");
    if (first->kind == KM_TOKEN_NAME && km_token_is(first + 1, "(") &&
        km_token_closing(first + 1) == end - 1 && end - first > 3)
        return enclosed(first + 1, end - 1);
    if (first->kind != KM_TOKEN_STRING)
        return NULL;
    g_autoptr(GString) text = g_string_new(NULL);
    if (append_adjacent(&(km_literal){.text = text}, first) != end)
        return NULL;
    return km_tokenize(text->str, first->line);
}

void km_stringified_find(const km_tokens *code, GPtrArray *into) {
    g_autoptr(GPtrArray) unclosed = g_ptr_array_new();
    for (const km_token *at = skip_unread(code->at); at->kind != KM_TOKEN_END;) {
        const km_token *open = unclosed->len ? unclosed->pdata[unclosed->len - 1] : NULL;
        if (open && open > code->at && open[-1].kind == KM_TOKEN_NAME && km_kernel_name(at) &&
            km_token_closing(open) > at) {
            at = km_token_closing(open);
            g_ptr_array_add(into, enclosed(open, at));
        }
        if (km_token_is(at, "("))
            g_ptr_array_add(unclosed, (km_token *)at);
        else if (open && km_token_is(at, ")"))
            g_ptr_array_remove_index(unclosed, unclosed->len - 1);
        at += at->kind != KM_TOKEN_END;
        at = unclosed->len ? at : skip_unread(at);
    }
}
