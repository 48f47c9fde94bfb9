/* C++ on the tree of C. Whatever C cannot say is opaque, and a variable that opaque code could bind
 * a reference to stands directly under it, where the analyses take it to escape. */
#include "analysis/lower/lowerer.h"

#include "analysis/parse.h"

static bool is_plain_type(CXType type) {
    type = clang_getCanonicalType(type);
    enum CXTypeKind kind = type.kind;
    if (kind == CXType_Pointer || kind == CXType_IncompleteArray)
        return true;
    if (kind == CXType_ConstantArray || kind == CXType_VariableArray)
        return is_plain_type(clang_getArrayElementType(type));
    return (kind >= CXType_Void && kind <= CXType_NullPtr) || kind == CXType_Enum ||
           kind == CXType_FunctionProto || (kind == CXType_Record && clang_isPODType(type));
}

/* Whether its bare name means it at file scope. */
static bool is_unqualified(CXCursor declaration) {
    CXCursor parent = clang_getCursorSemanticParent(declaration);
    if (parent.kind == CXCursor_LinkageSpec ||
        (parent.kind == CXCursor_Namespace && clang_Cursor_isAnonymous(parent)))
        return is_unqualified(parent);
    return parent.kind == CXCursor_TranslationUnit || km_lower_is_function(parent);
}

static bool is_system(CXCursor declaration) {
    return clang_Location_isInSystemHeader(
        clang_getCursorLocation(clang_getCanonicalCursor(declaration)));
}

static bool is_plain_call(CXCursor call, const GArray *parts) {
    CXCursor callee = clang_getCursorReferenced(call);
    g_autofree char *name = km_clang_text(clang_getCursorSpelling(callee));
    CXType type = clang_getCursorType(callee);
    bool is_plain =
        callee.kind == CXCursor_FunctionDecl && !g_str_has_prefix(name, "operator") &&
        (int)parts->len == 1 + clang_Cursor_getNumArguments(call) &&
        is_plain_type(clang_getResultType(type)) &&
        (is_system(callee) || (is_unqualified(callee) &&
                               clang_Cursor_isNull(clang_getSpecializedCursorTemplate(callee))));
    for (int i = 0; is_plain && i < clang_getNumArgTypes(type); i++)
        is_plain = is_plain_type(clang_getArgType(type, (unsigned)i));
    return is_plain;
}

static bool is_reference(CXType type) {
    enum CXTypeKind kind = clang_getCanonicalType(type).kind;
    return kind == CXType_LValueReference || kind == CXType_RValueReference;
}

static bool casts_to_reference(CXCursor cast) {
    CXTranslationUnit unit = clang_Cursor_getTranslationUnit(cast);
    CXToken *tokens = NULL;
    unsigned count = 0;
    clang_tokenize(unit, clang_getCursorExtent(cast), &tokens, &count);
    bool found = false, closed = false;
    for (unsigned i = 0; i < count && !closed; i++) {
        g_autofree char *token = km_clang_text(clang_getTokenSpelling(unit, tokens[i]));
        found |= *token == '&';
        closed = *token == ')';
    }
    clang_disposeTokens(unit, tokens, count);
    return found;
}

bool km_lower_is_plain_expression(CXCursor cursor, const GArray *parts) {
    CXCursor target = clang_getCursorReferenced(cursor);
    for (unsigned i = 0; i < parts->len; i++) {
        CXCursor part = g_array_index(parts, CXCursor, i);
        if (clang_isExpression(part.kind) && !is_plain_type(clang_getCursorType(part)))
            return false;
    }
    if (!is_plain_type(clang_getCursorType(cursor)))
        return false;
    switch (cursor.kind) {
    case CXCursor_CallExpr:
        return is_plain_call(cursor, parts);
    case CXCursor_DeclRefExpr:
        return !is_reference(clang_getCursorType(target)) &&
               (target.kind != CXCursor_VarDecl || is_unqualified(target));
    case CXCursor_MemberRefExpr:
        return target.kind == CXCursor_FieldDecl && !is_reference(clang_getCursorType(target));
    case CXCursor_BinaryOperator:
        return clang_getCursorBinaryOperatorKind(cursor) > CXBinaryOperator_PtrMemI;
    case CXCursor_CStyleCastExpr:
        return !casts_to_reference(cursor);
    case CXCursor_InitListExpr: /* a struct's may bind references */
        return clang_getCanonicalType(clang_getCursorType(cursor)).kind != CXType_Record;
    default:
        return true;
    }
}

bool km_lower_is_plain_statement(CXCursor cursor, const GArray *parts) {
    for (unsigned i = 0; i < parts->len; i++) {
        CXCursor part = g_array_index(parts, CXCursor, i);
        bool is_plain =
            cursor.kind == CXCursor_DeclStmt
                ? part.kind == CXCursor_TypedefDecl ||
                      (part.kind == CXCursor_VarDecl && is_plain_type(clang_getCursorType(part)))
                : !clang_isDeclaration(part.kind);
        if (!is_plain)
            return false;
    }
    /* An if or a switch may start with a statement of its own. */
    CXCursor first = parts->len ? g_array_index(parts, CXCursor, 0) : cursor;
    if (cursor.kind != CXCursor_IfStmt && cursor.kind != CXCursor_SwitchStmt)
        return true;
    const char *text = NULL;
    CXFile file = NULL;
    unsigned end = 0;
    clang_getExpansionLocation(clang_getRangeEnd(clang_getCursorExtent(first)), &file, NULL, NULL,
                               &end);
    text = file ? clang_getFileContents(clang_Cursor_getTranslationUnit(cursor), file, NULL) : NULL;
    return clang_isExpression(first.kind) && parts->len <= 2U + (cursor.kind == CXCursor_IfStmt) &&
           text && *km_c_skip_blanks(text + end) != ';';
}

bool km_lower_is_extraction(CXCursor cursor) {
    CXCursor callee = clang_getCursorReferenced(cursor);
    g_autofree char *name = km_clang_text(clang_getCursorSpelling(callee));
    return cursor.kind == CXCursor_CallExpr && g_str_equal(name, "operator>>") && is_system(callee);
}

bool km_lower_is_function(CXCursor cursor) {
    return cursor.kind == CXCursor_FunctionDecl || cursor.kind == CXCursor_CXXMethod ||
           cursor.kind == CXCursor_Constructor || cursor.kind == CXCursor_Destructor ||
           cursor.kind == CXCursor_ConversionFunction || cursor.kind == CXCursor_FunctionTemplate;
}

void km_lower_flatten(CXCursor cursor, GArray *declarations) {
    g_array_append_val(declarations, cursor);
    if (km_lower_is_function(cursor) || cursor.kind == CXCursor_VarDecl ||
        cursor.kind == CXCursor_TypedefDecl)
        return;
    g_autoptr(GArray) parts = km_lower_children(cursor);
    for (unsigned i = 0; i < parts->len; i++) {
        CXCursor part = g_array_index(parts, CXCursor, i);
        if (clang_isDeclaration(part.kind) && part.kind != CXCursor_FieldDecl &&
            part.kind != CXCursor_EnumConstantDecl)
            km_lower_flatten(part, declarations);
    }
}

/* In C++ these yield the variable itself. */
static bool passes_place(const km_c_node *node) {
    return node->kind == KM_C_CHOICE || node->kind == KM_C_ASSIGN ||
           km_c_is(node, KM_C_BINARY, ",") || (node->kind == KM_C_STEP && node->is_prefix);
}

static bool may_be_bound(const km_c_node *node) {
    const km_c_node *parent = node->parent;
    const km_c_symbol *function = parent->kind == KM_C_RETURN ? km_c_function_of(node) : NULL;
    return parent->kind == KM_C_OPAQUE || parent->kind == KM_C_ADDRESS || km_c_is_written(node) ||
           km_c_is(parent, KM_C_MEMBER, ".") ||
           (parent->kind == KM_C_DECLARE && parent->symbol->type->kind == KM_C_TYPE_OTHER) ||
           (function &&
            (!function->type->element || function->type->element->kind == KM_C_TYPE_OTHER));
}

static bool mark_captured(const km_c_node *node, void *lambda) {
    const km_c_symbol *variable = node->kind == KM_C_NAME ? km_c_variable(node) : NULL;
    if (variable && !variable->type->is_const && !km_c_declared_in(variable, lambda))
        ((km_c_symbol *)variable)->is_aliased = true;
    return true;
}

static bool mark_bound(const km_c_node *node, G_GNUC_UNUSED void *data) {
    km_c_symbol *variable = node->type ? (km_c_symbol *)km_c_storage_of(node) : NULL;
    if (passes_place(node) && may_be_bound(node)) {
        ((km_c_node *)node)->kind = KM_C_OPAQUE;
        ((km_c_node *)node)->text = "Reference";
    } else if (variable && may_be_bound(node) && node->parent->kind >= KM_C_EVALUATE) {
        variable->is_aliased = true;
    }
    if (km_c_is(node, KM_C_OPAQUE, "LambdaExpr"))
        km_c_walk(node, mark_captured, (void *)node);
    return true;
}

void km_lower_mark_references(km_c_tree *tree) {
    km_c_walk(tree->unit, mark_bound, NULL);
}
