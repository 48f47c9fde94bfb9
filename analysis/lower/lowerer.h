/* What the parts of the lowering share. */
#ifndef KM_ANALYSIS_LOWER_LOWERER_H
#define KM_ANALYSIS_LOWER_LOWERER_H

#include "analysis/lower.h"

#include <clang-c/Index.h>

typedef struct {
    uint32_t begin, end;
} km_macro_use;

/* A file outside the system headers. */
typedef struct {
    km_c_file *file;
    CXFile handle;
    GArray *uses;       /* km_macro_use: the outermost ones, in order */
    GPtrArray *pragmas; /* km_c_pragma, in order */
    unsigned placed;    /* how many of those have been given their statement */
} km_user_file;

typedef struct {
    km_c_tree *tree;
    CXTranslationUnit unit;
    GPtrArray *files;    /* km_user_file */
    GHashTable *handles; /* CXFile to km_user_file, or to NULL for the system's */
    GHashTable *symbols, *types;
    GHashTable *macros; /* names to arrays of CXCursor: their definitions, in order */
} km_lowerer;

#define KM_LOWER_NEW(lowerer, type, count) ((type *)km_c_keep((lowerer)->tree, g_new0(type, count)))

/* places.c */
const char *km_lower_text(km_lowerer *lowerer, CXString text);
GArray *km_lower_children(CXCursor cursor);
km_user_file *km_lower_file(km_lowerer *lowerer, CXFile handle);
km_user_file *km_lower_file_of(const km_lowerer *lowerer, const km_c_span *span);
km_c_span km_lower_span(km_lowerer *lowerer, CXSourceRange range);
CXSourceRange km_lower_range(const km_lowerer *lowerer, CXFile handle, size_t begin, size_t end);
void km_lower_take_semicolon(km_c_span *span);
/* Which of its three parts a for statement's head has. False if that cannot be told. */
bool km_lower_for_parts(km_lowerer *lowerer, CXCursor loop, bool present[3]);

/* symbols.c */
const km_c_type *km_lower_type(km_lowerer *lowerer, CXType written);
/* An array or a function as the pointer that it decays to. */
const km_c_type *km_lower_decayed(km_lowerer *lowerer, const km_c_type *type);
/* The type with its variable lengths, which are taken from `sizes`, innermost first. Those that are
 * not constant are added to `variable`. */
const km_c_type *km_lower_sized_type(km_lowerer *lowerer, CXType written, const CXCursor *sizes,
                                     size_t count, GPtrArray *variable);
km_c_symbol *km_lower_symbol(km_lowerer *lowerer, CXCursor declaration);
/* NULL for a declaration that declares nothing, such as a static assertion. */
km_c_node *km_lower_declaration(km_lowerer *lowerer, CXCursor cursor);

/* expressions.c and statements.c */
km_c_node *km_lower_node(km_lowerer *lowerer, km_c_kind kind, CXCursor cursor);
/* Releases the array. */
void km_lower_adopt(km_lowerer *lowerer, km_c_node *node, GPtrArray *children);
km_c_node *km_lower_expression(km_lowerer *lowerer, CXCursor cursor);
km_c_node *km_lower_opaque(km_lowerer *lowerer, CXCursor cursor);
km_c_node *km_lower_statement(km_lowerer *lowerer, CXCursor cursor);

/* cplusplus.c. Whether a cursor with these children means what it would in C. */
bool km_lower_is_plain_expression(CXCursor cursor, const GArray *parts);
bool km_lower_is_plain_statement(CXCursor cursor, const GArray *parts);
/* Whether it is the library's >>, which keeps no reference to what it reads into. */
bool km_lower_is_extraction(CXCursor cursor);
bool km_lower_is_function(CXCursor cursor);
/* Appends a declaration, and those of its members that are not fields. */
void km_lower_flatten(CXCursor cursor, GArray *declarations);
/* Marks the variables that a reference or a lambda may reach. */
void km_lower_mark_references(km_c_tree *tree);

/* pragmas.c */
void km_lower_read_pragmas(km_lowerer *lowerer, km_user_file *user);
/* The next pragma that starts no later than `offset` in the span's file, or NULL. */
km_c_pragma *km_lower_next_pragma(km_lowerer *lowerer, const km_c_span *span, uint32_t offset);

/* directives.c */
void km_lower_parse_directive(km_lowerer *lowerer, km_c_pragma *pragma);
bool km_lower_stands_alone(const km_c_pragma *pragma);
void km_lower_resolve_clauses(km_lowerer *lowerer, const km_c_pragma *pragma);

#endif
