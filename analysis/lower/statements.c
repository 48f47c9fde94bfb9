#include "analysis/lower/lowerer.h"

static CXCursor part(const GArray *parts, unsigned index) {
    return g_array_index(parts, CXCursor, index);
}

/* Releases the array. */
static void give_pragmas(km_lowerer *lowerer, km_c_node *node, GPtrArray *pragmas) {
    for (unsigned i = 0; i < pragmas->len; i++)
        ((km_c_pragma *)pragmas->pdata[i])->statement = node;
    node->pragma_count = pragmas->len;
    node->pragmas = km_c_keep(lowerer->tree, g_ptr_array_free(pragmas, false));
}

static km_c_node *lone_pragma(km_lowerer *lowerer, km_c_pragma *pragma) {
    km_c_node *node = KM_LOWER_NEW(lowerer, km_c_node, 1);
    *node = (km_c_node){.kind = KM_C_EMPTY, .span = pragma->span};
    GPtrArray *pragmas = g_ptr_array_new();
    g_ptr_array_add(pragmas, pragma);
    give_pragmas(lowerer, node, pragmas);
    return node;
}

static km_c_node *lower_bare(km_lowerer *lowerer, CXCursor cursor);

/* Directives that stand alone are added to `block`, if there is one. */
static km_c_node *lower_marked(km_lowerer *lowerer, CXCursor cursor, GPtrArray *block) {
    /* A loop hint wraps its loop in a statement that starts at the pragma. */
    g_autoptr(GArray) parts =
        cursor.kind == CXCursor_UnexposedStmt ? km_lower_children(cursor) : NULL;
    if (parts && parts->len == 1)
        return lower_marked(lowerer, part(parts, 0), block);
    km_c_span span = km_lower_span(lowerer, clang_getCursorExtent(cursor));
    GPtrArray *pragmas = g_ptr_array_new();
    for (km_c_pragma *pragma; (pragma = km_lower_next_pragma(lowerer, &span, span.begin));) {
        if (block && km_lower_stands_alone(pragma))
            g_ptr_array_add(block, lone_pragma(lowerer, pragma));
        else
            g_ptr_array_add(pragmas, pragma);
    }
    km_c_node *node = lower_bare(lowerer, cursor);
    give_pragmas(lowerer, node, pragmas);
    return node;
}

km_c_node *km_lower_statement(km_lowerer *lowerer, CXCursor cursor) {
    return lower_marked(lowerer, cursor, NULL);
}

static void lower_block(km_lowerer *lowerer, const km_c_span *span, const GArray *parts,
                        GPtrArray *children) {
    for (unsigned i = 0; i < parts->len; i++)
        g_ptr_array_add(children, lower_marked(lowerer, part(parts, i), children));
    for (km_c_pragma *pragma; (pragma = km_lower_next_pragma(lowerer, span, span->end - 1));)
        g_ptr_array_add(children, lone_pragma(lowerer, pragma));
}

/* A letter for each child: e an expression, s a statement, and - where there is none. */
static void lower_shape(km_lowerer *lowerer, const char *shape, const GArray *parts,
                        GPtrArray *children) {
    for (unsigned next = 0; *shape; shape++) {
        km_c_node *child = NULL;
        if (*shape != '-' && next < parts->len) {
            CXCursor cursor = part(parts, next++);
            child = *shape == 's'                      ? km_lower_statement(lowerer, cursor)
                    : cursor.kind == CXCursor_DeclStmt ? lower_bare(lowerer, cursor)
                                                       : km_lower_expression(lowerer, cursor);
            /* Declarations that are opaque start a loop as an expression does. */
            if (*shape == 'e' && child->kind == KM_C_EVALUATE)
                child = (km_c_node *)child->children[0];
        }
        g_ptr_array_add(children, child);
    }
}

static bool for_shape(km_lowerer *lowerer, CXCursor loop, unsigned count, char shape[5]) {
    bool present[3] = {count == 4, count == 4, count == 4};
    if (count != 1 && count != 4 && !km_lower_for_parts(lowerer, loop, present))
        return false;
    for (size_t i = 0; i < 3; i++) {
        shape[i] = present[i] ? 'e' : '-';
        count -= present[i];
    }
    return count == 1;
}

static const struct {
    enum CXCursorKind cursor;
    km_c_kind kind;
    const char *shape;
    bool semicolon; /* follows libclang's extent */
} forms[] = {
    {CXCursor_CompoundStmt, KM_C_BLOCK, "", false},
    {CXCursor_DeclStmt, KM_C_DECLARATIONS, "", false},
    {CXCursor_IfStmt, KM_C_IF, "ess", false},
    {CXCursor_ForStmt, KM_C_FOR, "eees", false},
    {CXCursor_WhileStmt, KM_C_WHILE, "es", false},
    {CXCursor_DoStmt, KM_C_DO, "se", true},
    {CXCursor_SwitchStmt, KM_C_SWITCH, "es", false},
    {CXCursor_CaseStmt, KM_C_CASE, "e-s", false},
    {CXCursor_DefaultStmt, KM_C_CASE, "--s", false},
    {CXCursor_LabelStmt, KM_C_LABEL, "s", false},
    {CXCursor_GotoStmt, KM_C_GOTO, "", true},
    {CXCursor_BreakStmt, KM_C_BREAK, "", true},
    {CXCursor_ContinueStmt, KM_C_CONTINUE, "", true},
    {CXCursor_ReturnStmt, KM_C_RETURN, "e", true},
    {CXCursor_NullStmt, KM_C_EMPTY, "", false},
};

static km_c_node *lower_evaluation(km_lowerer *lowerer, CXCursor cursor) {
    km_c_node *node = km_lower_node(lowerer, KM_C_EVALUATE, cursor);
    GPtrArray *children = g_ptr_array_new();
    g_ptr_array_add(children, clang_isExpression(cursor.kind) ? km_lower_expression(lowerer, cursor)
                                                              : km_lower_opaque(lowerer, cursor));
    km_lower_adopt(lowerer, node, children);
    km_lower_take_semicolon(&node->span);
    return node;
}

static void end_with_last_statement(km_c_node *node) {
    const km_c_node *last = NULL;
    for (size_t i = 0; i < node->count; i++)
        last = node->children[i] ? node->children[i] : last;
    if (last && last->span.file == node->span.file && last->span.end >= node->span.end) {
        node->span.end = last->span.end;
        node->span.ends_in_macro = last->span.ends_in_macro;
    }
}

static km_c_node *lower_bare(km_lowerer *lowerer, CXCursor cursor) {
    size_t form = 0;
    while (form < G_N_ELEMENTS(forms) && forms[form].cursor != cursor.kind)
        form++;
    if (form == G_N_ELEMENTS(forms))
        return lower_evaluation(lowerer, cursor);
    g_autoptr(GArray) parts = km_lower_children(cursor);
    if (lowerer->tree->is_cplusplus && !km_lower_is_plain_statement(cursor, parts))
        return lower_evaluation(lowerer, cursor);
    char shape[5];
    g_strlcpy(shape,
              cursor.kind == CXCursor_CaseStmt && parts->len == 3 ? "ees" : forms[form].shape,
              sizeof shape);
    if (cursor.kind == CXCursor_ForStmt && !for_shape(lowerer, cursor, parts->len, shape))
        return lower_evaluation(lowerer, cursor);
    km_c_node *node = km_lower_node(lowerer, forms[form].kind, cursor);
    GPtrArray *children = g_ptr_array_new();
    lower_shape(lowerer, shape, parts, children);
    if (node->kind == KM_C_BLOCK)
        lower_block(lowerer, &node->span, parts, children);
    for (unsigned i = 0; node->kind == KM_C_DECLARATIONS && i < parts->len; i++) {
        km_c_node *declaration = km_lower_declaration(lowerer, part(parts, i));
        if (declaration)
            g_ptr_array_add(children, declaration);
    }
    if (node->kind == KM_C_LABEL || node->kind == KM_C_GOTO)
        node->text = km_lower_text(
            lowerer, clang_getCursorSpelling(node->kind == KM_C_GOTO ? part(parts, 0) : cursor));
    km_lower_adopt(lowerer, node, children);
    if (forms[form].semicolon)
        km_lower_take_semicolon(&node->span);
    else if (*shape)
        end_with_last_statement(node);
    return node;
}
