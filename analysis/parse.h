/* Source to libclang's syntax tree. Only code inside the shared object calls this. */
#ifndef KM_ANALYSIS_PARSE_H
#define KM_ANALYSIS_PARSE_H

#include "analysis/frontend.h"

#include <clang-c/Index.h>

/* NULL if Clang rejects the code. `unknown` is as for km_frontend_table's check, or NULL. */
CXTranslationUnit km_parse(const km_code *code, GPtrArray *unknown, GError **error);

/* Of code with errors, what Clang recovers. */
CXTranslationUnit km_parse_leniently(const km_code *code, GError **error);

/* Any file, whatever errors it has. `arguments` frees its strings, and gains some. */
CXTranslationUnit km_parse_file(struct CXUnsavedFile *file, GPtrArray *arguments, unsigned flags,
                                GError **error);

/* A copy of the string, which is released. */
char *km_clang_text(CXString text);

enum { KM_MOST_CHILDREN = 4 };

/* The first of a cursor's children, and null cursors after them. `count` goes on past the room. */
typedef struct {
    CXCursor at[KM_MOST_CHILDREN];
    unsigned count;
} km_children;

km_children km_first_children(CXCursor cursor);

/* Its keys are copies of cursors, which it frees. */
GHashTable *km_cursor_table_new(void);

#endif
