/* The syntax tree with data edges, after Brauckmann et al., "Compiler-Based Graph Representations
 * for Deep Learning Models of Code" (CC 2020). Code with errors gives what Clang recovers of it. */
#include "analysis/graphs/builder.h"
#include "analysis/ir/subject.h"
#include "analysis/load.h"
#include "analysis/parse.h"

#include <string.h>

typedef struct {
    int32_t node;
    CXCursor callee;
} call;

typedef struct {
    km_graph *graph;
    const char *entry;
    GHashTable *declarations; /* CXCursor -> node */
    GArray *calls;
    int32_t function;
} builder;

/* Where the children of a cursor go. */
typedef struct {
    builder *build;
    int32_t node, children;
} parent;

static const char *class_of(CXType type) {
    enum CXTypeKind kind = clang_getCanonicalType(type).kind;
    switch (kind) {
    case CXType_Void:
        return "void";
    case CXType_Bool:
        return "bool";
    case CXType_Pointer:
        return "pointer";
    case CXType_Half:
    case CXType_Float:
    case CXType_Double:
    case CXType_LongDouble:
        return "float";
    default:
        return kind == CXType_Enum || (kind >= CXType_Char_U && kind <= CXType_Int128) ? "int"
                                                                                       : "other";
    }
}

/* An operator's sign or a declaration's class of type; else NULL. */
static char *attribute_of(CXCursor cursor) {
    switch (cursor.kind) {
    case CXCursor_BinaryOperator:
    case CXCursor_CompoundAssignOperator:
        return km_clang_text(
            clang_getBinaryOperatorKindSpelling(clang_getCursorBinaryOperatorKind(cursor)));
    case CXCursor_UnaryOperator:
        return km_clang_text(
            clang_getUnaryOperatorKindSpelling(clang_getCursorUnaryOperatorKind(cursor)));
    case CXCursor_FunctionDecl:
        return g_strdup(class_of(clang_getCursorResultType(cursor)));
    case CXCursor_ParmDecl:
    case CXCursor_VarDecl:
        return g_strdup(class_of(clang_getCursorType(cursor)));
    default:
        return NULL;
    }
}

static int32_t add_node(builder *build, CXCursor cursor) {
    g_autofree char *kind = km_clang_text(clang_getCursorKindSpelling(cursor.kind));
    g_autofree char *attribute = attribute_of(cursor);
    g_autofree char *label = g_strjoin(" ", kind, attribute, NULL);
    bool is_named = clang_isDeclaration(cursor.kind) || cursor.kind == CXCursor_CallExpr;
    g_autofree char *name = is_named ? km_clang_text(clang_getCursorSpelling(cursor)) : NULL;
    int32_t text = km_graph_add_text(build->graph, label);
    int32_t detail = name ? km_graph_add_text(build->graph, name) : 0;
    int32_t node = km_graph_add_node(
        build->graph, (km_vertex){KM_VERTEX_SYNTAX, text, detail, build->function, KM_MISSING});
    if (clang_isDeclaration(cursor.kind))
        g_hash_table_insert(build->declarations, g_memdup2(&cursor, sizeof cursor),
                            GINT_TO_POINTER(node));
    return node;
}

static int32_t find_declaration(const builder *build, CXCursor declaration) {
    void *node;
    return g_hash_table_lookup_extended(build->declarations, &declaration, NULL, &node)
               ? GPOINTER_TO_INT(node)
               : KM_MISSING;
}

/* What is declared outside the function gets its node when it is first used. */
static void add_reference(parent *to, CXCursor reference) {
    builder *build = to->build;
    CXCursor declaration = clang_getCursorReferenced(reference);
    if (declaration.kind == CXCursor_FunctionDecl) {
        call one = {to->node, clang_getCursorDefinition(declaration)};
        if (!clang_Cursor_isNull(one.callee))
            g_array_append_val(build->calls, one);
    } else if (clang_isDeclaration(declaration.kind)) {
        int32_t node = find_declaration(build, declaration);
        if (node == KM_MISSING)
            node = add_node(build, declaration);
        km_graph_add_edge(build->graph, (km_edge){node, to->node, KM_FLOW_DATA, to->children++});
    }
}

/* libclang has no name for an implicit conversion, which spans just what its operand does. */
static bool is_implicit(CXCursor cursor) {
    if (cursor.kind != CXCursor_UnexposedExpr)
        return false;
    CXCursor operand = km_first_children(cursor).at[0];
    return clang_equalRanges(clang_getCursorExtent(cursor), clang_getCursorExtent(operand));
}

static enum CXChildVisitResult add_child(CXCursor cursor, G_GNUC_UNUSED CXCursor above,
                                         CXClientData data) {
    parent *to = data;
    if (cursor.kind == CXCursor_DeclStmt || is_implicit(cursor)) {
        clang_visitChildren(cursor, add_child, to);
    } else if (cursor.kind == CXCursor_DeclRefExpr) {
        add_reference(to, cursor);
    } else if (clang_isExpression(cursor.kind) || clang_isStatement(cursor.kind) ||
               cursor.kind == CXCursor_VarDecl || cursor.kind == CXCursor_ParmDecl) {
        int32_t node = add_node(to->build, cursor);
        km_graph_add_edge(to->build->graph,
                          cursor.kind == CXCursor_IntegerLiteral
                              ? (km_edge){node, to->node, KM_FLOW_DATA, to->children}
                              : (km_edge){to->node, node, KM_FLOW_CHILD, to->children});
        to->children++;
        clang_visitChildren(cursor, add_child, &(parent){to->build, node, 0});
    }
    return CXChildVisit_Continue;
}

static int32_t add_function(builder *build, CXCursor definition) {
    int32_t node = find_declaration(build, definition);
    if (node != KM_MISSING)
        return node;
    g_autofree char *name = km_clang_text(clang_getCursorSpelling(definition));
    build->function = km_graph_add_function(build->graph, name);
    node = add_node(build, definition);
    clang_visitChildren(definition, add_child, &(parent){build, node, 0});
    return node;
}

static enum CXChildVisitResult add_entry(CXCursor cursor, G_GNUC_UNUSED CXCursor above,
                                         CXClientData data) {
    builder *build = data;
    if (cursor.kind != CXCursor_FunctionDecl || !clang_isCursorDefinition(cursor) ||
        clang_Location_isInSystemHeader(clang_getCursorLocation(cursor)))
        return CXChildVisit_Continue;
    g_autofree char *name = km_clang_text(clang_getCursorSpelling(cursor));
    if (!build->entry || strcmp(name, build->entry) == 0)
        add_function(build, cursor);
    return CXChildVisit_Continue;
}

static bool extract(km_subject *subject, km_form *form, GError **error) {
    const km_code *code = km_subject_code(subject);
    CXTranslationUnit unit = km_parse_leniently(code, error);
    if (!unit)
        return false;
    g_autoptr(km_graph) graph = km_graph_new();
    g_autoptr(GHashTable) declarations = km_cursor_table_new();
    g_autoptr(GArray) calls = g_array_new(false, false, sizeof(call));
    builder build = {graph, code->entry, declarations, calls, KM_MISSING};
    clang_visitChildren(clang_getTranslationUnitCursor(unit), add_entry, &build);
    for (size_t i = 0; i < calls->len; i++) {
        call one = g_array_index(calls, call, i);
        km_graph_add_edge(graph,
                          (km_edge){one.node, add_function(&build, one.callee), KM_FLOW_CALL, 0});
    }
    clang_disposeTranslationUnit(unit);
    if (!graph->nodes->len)
        return km_fail(error, "there is no function %s", code->entry ? code->entry : "at all");
    km_graph_drop_repeats(graph);
    km_graph_pack(graph, form->data);
    return true;
}

KM_ANALYSIS_TABLE const km_extractor km_extract_ast = {.extract = extract, .source_only = true};
