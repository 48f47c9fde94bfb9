/* The preprocessing tokens of C, C++ and OpenCL C text, without its comments. Any text is accepted.
 */
#ifndef KM_FORMATS_C_TOKENS_H
#define KM_FORMATS_C_TOKENS_H

#include "base/error.h"

#include <string.h>

typedef enum {
    KM_TOKEN_END,
    KM_TOKEN_NAME,
    KM_TOKEN_NUMBER,
    KM_TOKEN_STRING, /* with its quotes, and its R where it is raw */
    KM_TOKEN_CHARACTER,
    KM_TOKEN_SYMBOL
} km_token_kind;

typedef struct {
    const char *text;
    uint32_t line;
    uint8_t kind;
    uint8_t space;      /* columns of white space before it */
    uint8_t breaks;     /* 1 at the start of a line, 2 after an empty line */
    bool continued : 1; /* it follows a backslash at the end of a line */
    bool spent : 1;     /* a macro's name that may no longer be expanded */
} km_token;

/* at[count] has the kind KM_TOKEN_END, empty text, and starts a line. */
typedef struct {
    km_token *at;
    size_t count;
    GStringChunk *texts;
} km_tokens;

km_tokens *km_tokenize(const char *text, unsigned first_line);
void km_tokens_free(km_tokens *tokens);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_tokens, km_tokens_free)

static inline bool km_token_is(const km_token *token, const char *text) {
    return token->text[0] == text[0] && strcmp(token->text, text) == 0;
}

/* Whether a word is in a list that has one space between its words. */
bool km_word_in(const char *word, const char *list);

static inline bool km_token_in(const km_token *token, const char *list) {
    return km_word_in(token->text, list);
}

static inline bool km_token_is_directive(const km_token *token) {
    return token->breaks && km_token_is(token, "#");
}

static inline bool km_token_is_kernel(const km_token *token) {
    return km_token_is(token, "__kernel") || km_token_is(token, "kernel");
}

/* 1 for a bracket of any shape that opens, -1 for one that closes, else 0. */
int km_token_nesting(const km_token *token);

/* These stop at the end token: the first token of the next line; the bracket that closes `open`. */
const km_token *km_token_next_line(const km_token *token);
const km_token *km_token_closing(const km_token *open);

/* The tokens on one line, with a space wherever they had any. */
char *km_tokens_spell(const km_token *first, size_t count);

/* Appends a token with the line breaks and indentation that it had. */
void km_token_print(GString *text, const km_token *token);

#endif
