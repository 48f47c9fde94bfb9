/* The texts that C and C++ code builds from string literals: kernels, and build options. */
#ifndef KM_HARVEST_LITERALS_H
#define KM_HARVEST_LITERALS_H

#include "formats/c/tokens.h"

/* Stands in a literal's text for a value that the code puts there, by a format or by joining. */
#define KM_HOLE '\001'

typedef struct {
    const km_token *first;
    size_t count;
    bool is_real; /* its format says so */
} km_hole;

typedef struct {
    GString *text;
    GArray *holes; /* a km_hole for each KM_HOLE */
    unsigned line;
} km_literal;

/* Every km_literal of the code, outside #if 0. Adjacent literals, the lines of an array, and pieces
 * that statements in a row append to one variable are joined. */
GPtrArray *km_literals_find(const km_tokens *code);

/* Whether the text looks as if it defines a kernel, and is worth reading as OpenCL C. */
bool km_mentions_kernel(const char *text);

/* The OpenCL C in a file that is wholly string literals or one stringifying macro's argument, so
 * that host code can include it; NULL for any other file. */
km_tokens *km_unwrap(const km_tokens *file);

/* Adds, as km_tokens, each macro argument in host code that holds a kernel. */
void km_stringified_find(const km_tokens *code, GPtrArray *into);

#endif
