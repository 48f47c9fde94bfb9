/* The lexemes of LLVM's textual IR. Any text is accepted. */
#ifndef KM_ANALYSIS_IR_LEXEME_H
#define KM_ANALYSIS_IR_LEXEME_H

#include <glib.h>
#include <stdbool.h>

typedef enum {
    KM_LEXEME_END,
    KM_LEXEME_WORD,
    KM_LEXEME_LOCAL,      /* %name: a value, a label or a named type */
    KM_LEXEME_GLOBAL,     /* @name */
    KM_LEXEME_METADATA,   /* !name, or the mark alone */
    KM_LEXEME_ATTRIBUTES, /* #number */
    KM_LEXEME_INTEGER,
    KM_LEXEME_FLOAT,
    KM_LEXEME_STRING, /* with its quotes, and its c where it is an array */
    KM_LEXEME_MARK    /* any other character */
} km_lexeme_kind;

typedef struct {
    km_lexeme_kind kind;
    const char *text; /* not terminated */
    size_t length;
    bool spaced; /* white space or a comment is before it */
} km_lexeme;

km_lexeme km_lexeme_first(const char *text);
km_lexeme km_lexeme_next(km_lexeme previous);
bool km_lexeme_is(km_lexeme lexeme, const char *text);

/* 1 for a bracket of any shape that opens, -1 for one that closes, else 0. */
int km_lexeme_nesting(km_lexeme lexeme);

/* The name of a local or a global, without its sign and quotes. */
char *km_lexeme_name(km_lexeme lexeme);

/* The next lexeme of a statement that is neither metadata nor an attribute group. */
km_lexeme km_lexeme_next_plain(km_lexeme previous);

#endif
