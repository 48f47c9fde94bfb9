#include "analysis/lower/lowerer.h"

#include "analysis/parse.h"

#include <inttypes.h>
#include <string.h>

km_c_node *km_lower_node(km_lowerer *lowerer, km_c_kind kind, CXCursor cursor) {
    km_c_node *node = KM_LOWER_NEW(lowerer, km_c_node, 1);
    node->kind = kind;
    node->span = km_lower_span(lowerer, clang_getCursorExtent(cursor));
    if (kind < KM_C_EVALUATE)
        node->type = km_lower_type(lowerer, clang_getCursorType(cursor));
    return node;
}

void km_lower_adopt(km_lowerer *lowerer, km_c_node *node, GPtrArray *children) {
    for (unsigned i = 0; i < children->len; i++)
        if (children->pdata[i])
            ((km_c_node *)children->pdata[i])->parent = node;
    node->count = children->len;
    node->children = km_c_keep(lowerer->tree, g_ptr_array_free(children, false));
}

static CXCursor part(const GArray *parts, unsigned index) {
    return g_array_index(parts, CXCursor, index);
}

static km_c_node *with_operands(km_lowerer *lowerer, km_c_kind kind, CXCursor cursor,
                                const GArray *parts) {
    km_c_node *node = km_lower_node(lowerer, kind, cursor);
    GPtrArray *children = g_ptr_array_new();
    for (unsigned i = 0; i < parts->len; i++) {
        if (clang_isExpression(part(parts, i).kind))
            g_ptr_array_add(children, km_lower_expression(lowerer, part(parts, i)));
        else if (clang_isStatement(part(parts, i).kind))
            g_ptr_array_add(children, km_lower_statement(lowerer, part(parts, i)));
    }
    km_lower_adopt(lowerer, node, children);
    return node;
}

static km_c_node *around(km_lowerer *lowerer, km_c_kind kind, CXCursor cursor, km_c_node *operand) {
    km_c_node *node = km_lower_node(lowerer, kind, cursor);
    GPtrArray *children = g_ptr_array_new();
    g_ptr_array_add(children, operand);
    km_lower_adopt(lowerer, node, children);
    return node;
}

/* Only a variable that is converted to its value cannot have a reference bound to it. */
static km_c_node *lower_argument(km_lowerer *lowerer, CXCursor cursor) {
    km_c_node *node = km_lower_expression(lowerer, cursor);
    if (cursor.kind != CXCursor_UnexposedExpr || node->kind != KM_C_NAME ||
        (!km_c_is_arithmetic(node->type) && node->type->kind != KM_C_TYPE_POINTER) ||
        clang_isConstQualifiedType(clang_getCanonicalType(clang_getCursorType(cursor))))
        return node;
    km_c_node *value = around(lowerer, KM_C_CAST, cursor, node);
    value->is_implicit = true;
    return value;
}

/* In C++, declarations hold code too. Nothing is known of the variables that they declare. */
static void add_hidden(km_lowerer *lowerer, CXCursor cursor, GPtrArray *children) {
    if (cursor.kind == CXCursor_VarDecl || cursor.kind == CXCursor_ParmDecl)
        km_lower_symbol(lowerer, cursor)->is_aliased = true;
    g_autoptr(GArray) parts = km_lower_children(cursor);
    for (unsigned i = 0; i < parts->len; i++) {
        CXCursor child = part(parts, i);
        if (clang_isExpression(child.kind))
            g_ptr_array_add(children, lower_argument(lowerer, child));
        else if (clang_isStatement(child.kind))
            g_ptr_array_add(children, km_lower_statement(lowerer, child));
        else if (clang_isDeclaration(child.kind))
            add_hidden(lowerer, child, children);
    }
}

km_c_node *km_lower_opaque(km_lowerer *lowerer, CXCursor cursor) {
    g_autoptr(GArray) parts = km_lower_children(cursor);
    if (lowerer->tree->is_cplusplus)
        g_array_set_size(parts, 0);
    km_c_node *node = with_operands(lowerer, KM_C_OPAQUE, cursor, parts);
    if (lowerer->tree->is_cplusplus) {
        GPtrArray *children = g_ptr_array_new();
        add_hidden(lowerer, cursor, children);
        km_c_node *last = children->len ? children->pdata[children->len - 1] : NULL;
        if (last && last->kind == KM_C_NAME && km_c_is_arithmetic(last->type) &&
            km_lower_is_extraction(cursor)) {
            km_c_node *address = children->pdata[children->len - 1] =
                around(lowerer, KM_C_ADDRESS, cursor, last);
            address->is_implicit = true;
        }
        km_lower_adopt(lowerer, node, children);
    }
    node->text = km_lower_text(lowerer, clang_getCursorKindSpelling(cursor.kind));
    return node;
}

static bool evaluate(CXCursor cursor, int64_t *integer, double *real) {
    CXEvalResult result = clang_Cursor_Evaluate(cursor);
    if (!result)
        return false;
    CXEvalResultKind kind = clang_EvalResult_getKind(result);
    if (kind == CXEval_Int)
        *integer = clang_EvalResult_isUnsignedInt(result)
                       ? (int64_t)clang_EvalResult_getAsUnsigned(result)
                       : clang_EvalResult_getAsLongLong(result);
    else if (kind == CXEval_Float && real)
        *real = clang_EvalResult_getAsDouble(result);
    clang_EvalResult_dispose(result);
    return kind == CXEval_Int || (kind == CXEval_Float && real);
}

static km_c_node *lower_number(km_lowerer *lowerer, km_c_kind kind, CXCursor cursor) {
    km_c_node *node = km_lower_node(lowerer, kind, cursor);
    return evaluate(cursor, &node->integer, &node->real) ? node : NULL;
}

/* libclang gives no value that is wider than a double, so such a literal keeps its spelling. */
static km_c_node *lower_real(km_lowerer *lowerer, CXCursor cursor) {
    km_c_node *node = lower_number(lowerer, KM_C_REAL, cursor);
    if (!node || node->type->size <= (int)sizeof(double))
        return node;
    CXSourceLocation start = clang_getCursorLocation(cursor);
    CXToken *tokens = NULL;
    unsigned count = 0;
    clang_tokenize(lowerer->unit, clang_getRange(start, start), &tokens, &count);
    if (count)
        node->text = km_lower_text(lowerer, clang_getTokenSpelling(lowerer->unit, *tokens));
    clang_disposeTokens(lowerer->unit, tokens, count);
    return count ? node : NULL;
}

static km_c_node *lower_name(km_lowerer *lowerer, CXCursor cursor) {
    const km_c_symbol *symbol = km_lower_symbol(lowerer, clang_getCursorReferenced(cursor));
    if (!symbol)
        return NULL;
    km_c_node *node = km_lower_node(lowerer, KM_C_NAME, cursor);
    node->symbol = symbol;
    if (symbol->kind != KM_C_SYMBOL_ENUMERATOR)
        node->type = symbol->type;
    return node;
}

static km_c_node *lower_unary(km_lowerer *lowerer, CXCursor cursor, const GArray *parts) {
    static const struct {
        km_c_kind kind;
        const char *text;
    } operators[] = {[CXUnaryOperator_PostInc] = {KM_C_STEP, "++"},
                     [CXUnaryOperator_PostDec] = {KM_C_STEP, "--"},
                     [CXUnaryOperator_PreInc] = {KM_C_STEP, "++"},
                     [CXUnaryOperator_PreDec] = {KM_C_STEP, "--"},
                     [CXUnaryOperator_AddrOf] = {KM_C_ADDRESS, "&"},
                     [CXUnaryOperator_Deref] = {KM_C_DEREFERENCE, "*"},
                     [CXUnaryOperator_Plus] = {KM_C_UNARY, "+"},
                     [CXUnaryOperator_Minus] = {KM_C_UNARY, "-"},
                     [CXUnaryOperator_Not] = {KM_C_UNARY, "~"},
                     [CXUnaryOperator_LNot] = {KM_C_UNARY, "!"}};
    enum CXUnaryOperatorKind which = clang_getCursorUnaryOperatorKind(cursor);
    if (which == CXUnaryOperator_Extension)
        return km_lower_expression(lowerer, part(parts, 0));
    if (which >= G_N_ELEMENTS(operators) || !operators[which].text)
        return NULL;
    km_c_node *node = with_operands(lowerer, operators[which].kind, cursor, parts);
    node->text = operators[which].text;
    node->is_prefix = which > CXUnaryOperator_PostDec;
    return node;
}

static km_c_node *lower_binary(km_lowerer *lowerer, CXCursor cursor, const GArray *parts) {
    enum CXBinaryOperatorKind which = clang_getCursorBinaryOperatorKind(cursor);
    bool assigns = which >= CXBinaryOperator_Assign && which <= CXBinaryOperator_OrAssign;
    km_c_node *node = with_operands(lowerer, assigns ? KM_C_ASSIGN : KM_C_BINARY, cursor, parts);
    node->text = km_lower_text(lowerer, clang_getBinaryOperatorKindSpelling(which));
    return node;
}

static km_c_node *lower_call(km_lowerer *lowerer, CXCursor cursor, const GArray *parts) {
    km_c_node *node = with_operands(lowerer, KM_C_CALL, cursor, parts);
    const km_c_node *callee = node->children[0];
    if (callee->kind == KM_C_NAME && callee->symbol->kind == KM_C_SYMBOL_FUNCTION)
        node->symbol = callee->symbol;
    return node;
}

static km_c_node *lower_subscript(km_lowerer *lowerer, CXCursor cursor, const GArray *parts) {
    km_c_node *node = with_operands(lowerer, KM_C_SUBSCRIPT, cursor, parts);
    const km_c_node **children = (const km_c_node **)node->children, *first = children[0];
    if (first->type->kind == KM_C_TYPE_INTEGER) {
        children[0] = children[1];
        children[1] = first;
    }
    return node;
}

static km_c_node *lower_member(km_lowerer *lowerer, CXCursor cursor, const GArray *parts) {
    const km_c_symbol *field = km_lower_symbol(lowerer, clang_getCursorReferenced(cursor));
    if (!field || parts->len != 1)
        return NULL;
    if (!*field->name)
        return km_lower_expression(lowerer, part(parts, 0));
    km_c_node *node = with_operands(lowerer, KM_C_MEMBER, cursor, parts);
    node->symbol = field;
    node->text = node->children[0]->type->kind == KM_C_TYPE_RECORD ? "." : "->";
    return node;
}

/* Variable lengths in the type follow the operand. */
static km_c_node *lower_cast(km_lowerer *lowerer, km_c_kind kind, CXCursor cursor,
                             const GArray *parts) {
    km_c_node *node = km_lower_node(lowerer, kind, cursor);
    GPtrArray *children = g_ptr_array_new();
    g_ptr_array_add(children, km_lower_expression(lowerer, part(parts, parts->len - 1)));
    node->type = km_lower_sized_type(lowerer, clang_getCursorType(cursor),
                                     (const CXCursor *)parts->data, parts->len - 1, children);
    km_lower_adopt(lowerer, node, children);
    return node;
}

static km_c_node *lower_conversion(km_lowerer *lowerer, CXCursor cursor, CXCursor inner) {
    km_c_node *operand = km_lower_expression(lowerer, inner);
    const km_c_type *type = km_lower_type(lowerer, clang_getCursorType(cursor));
    if (!km_c_is_arithmetic(type) || !km_c_is_arithmetic(operand->type) ||
        g_str_equal(type->name, operand->type->name))
        return operand;
    km_c_node *node = around(lowerer, KM_C_CAST, cursor, operand);
    node->is_implicit = true;
    return node;
}

static km_c_node *lower_designated(km_lowerer *lowerer, CXCursor cursor, const GArray *parts) {
    g_autoptr(GString) designator = g_string_new(NULL);
    for (unsigned i = 0; i + 1 < parts->len; i++) {
        int64_t index = 0;
        g_autofree char *name = km_clang_text(clang_getCursorSpelling(part(parts, i)));
        if (part(parts, i).kind == CXCursor_MemberRef && *name && !strchr(name, '('))
            g_string_append_printf(designator, ".%s", name);
        else if (evaluate(part(parts, i), &index, NULL))
            g_string_append_printf(designator, "[%" PRId64 "]", index);
    }
    km_c_span span = km_lower_span(lowerer, clang_getCursorExtent(cursor));
    /* A range's two ends look like two subscripts. */
    if (strstr(designator->str, "][") &&
        (span.begins_in_macro || !span.file ||
         memmem(span.file->text + span.begin, span.end - span.begin, "...", 3)))
        return NULL;
    km_c_node *node = around(lowerer, KM_C_DESIGNATED, cursor,
                             km_lower_expression(lowerer, part(parts, parts->len - 1)));
    node->text = km_c_keep(lowerer->tree, g_strdup(designator->str));
    return node;
}

/* libclang has no kinds for conversions, designators and offsetof. */
static km_c_node *lower_unexposed(km_lowerer *lowerer, CXCursor cursor, CXCursor parent,
                                  const GArray *parts) {
    if (parts->len == 1 && clang_isExpression(part(parts, 0).kind) &&
        clang_equalRanges(clang_getCursorExtent(cursor), clang_getCursorExtent(part(parts, 0))))
        return lower_conversion(lowerer, cursor, part(parts, 0));
    if (parts->len > 1 && parent.kind == CXCursor_InitListExpr &&
        clang_getCursorType(cursor).kind == CXType_Void)
        return lower_designated(lowerer, cursor, parts);
    bool names_member = parts->len > 1 && clang_isReference(part(parts, 0).kind);
    return names_member ? lower_number(lowerer, KM_C_INTEGER, cursor) : NULL;
}

static km_c_node *lower_under(km_lowerer *lowerer, CXCursor cursor, CXCursor parent);

static km_c_node *lower_list(km_lowerer *lowerer, CXCursor cursor, const GArray *parts) {
    km_c_node *node = km_lower_node(lowerer, KM_C_LIST, cursor);
    GPtrArray *children = g_ptr_array_sized_new(parts->len);
    for (unsigned i = 0; i < parts->len; i++)
        g_ptr_array_add(children, lower_under(lowerer, part(parts, i), cursor));
    km_lower_adopt(lowerer, node, children);
    return node;
}

static km_c_node *lower_known(km_lowerer *lowerer, CXCursor cursor, CXCursor parent) {
    g_autoptr(GArray) parts = km_lower_children(cursor);
    km_c_node *node = NULL;
    if (lowerer->tree->is_cplusplus && !km_lower_is_plain_expression(cursor, parts))
        return NULL;
    switch (cursor.kind) {
    case CXCursor_IntegerLiteral:
    case CXCursor_CharacterLiteral:
    case CXCursor_CXXBoolLiteralExpr:
        return lower_number(lowerer, KM_C_INTEGER, cursor);
    case CXCursor_FloatingLiteral:
        return lower_real(lowerer, cursor);
    case CXCursor_StringLiteral:
        node = km_lower_node(lowerer, KM_C_STRING, cursor);
        node->text = km_lower_text(lowerer, clang_getCursorSpelling(cursor));
        return node;
    case CXCursor_DeclRefExpr:
        return lower_name(lowerer, cursor);
    case CXCursor_ParenExpr:
        return km_lower_expression(lowerer, part(parts, 0));
    case CXCursor_UnaryOperator:
        return lower_unary(lowerer, cursor, parts);
    case CXCursor_BinaryOperator:
    case CXCursor_CompoundAssignOperator:
        return lower_binary(lowerer, cursor, parts);
    case CXCursor_ConditionalOperator:
        return with_operands(lowerer, KM_C_CHOICE, cursor, parts);
    case CXCursor_CallExpr:
        return lower_call(lowerer, cursor, parts);
    case CXCursor_ArraySubscriptExpr:
        return lower_subscript(lowerer, cursor, parts);
    case CXCursor_MemberRefExpr:
        return lower_member(lowerer, cursor, parts);
    case CXCursor_CStyleCastExpr:
        return lower_cast(lowerer, KM_C_CAST, cursor, parts);
    case CXCursor_CompoundLiteralExpr:
        return lower_cast(lowerer, KM_C_COMPOUND, cursor, parts);
    case CXCursor_UnaryExpr:
        node = with_operands(lowerer, KM_C_SIZEOF, cursor, parts);
        if (!evaluate(cursor, &node->integer, NULL))
            node->integer = -1;
        return node;
    case CXCursor_InitListExpr:
        return lower_list(lowerer, cursor, parts);
    case CXCursor_StmtExpr:
        return with_operands(lowerer, KM_C_BLOCK_VALUE, cursor, parts);
    case CXCursor_UnexposedExpr:
        return lower_unexposed(lowerer, cursor, parent, parts);
    default:
        return NULL;
    }
}

static km_c_node *lower_under(km_lowerer *lowerer, CXCursor cursor, CXCursor parent) {
    km_c_node *node = lower_known(lowerer, cursor, parent);
    if (!node)
        return km_lower_opaque(lowerer, cursor);
    /* What is computed from an array parameter is a pointer, though libclang calls it an array. */
    if (node->kind == KM_C_BINARY || node->kind == KM_C_ASSIGN || node->kind == KM_C_STEP ||
        node->kind == KM_C_CHOICE || node->kind == KM_C_BLOCK_VALUE)
        node->type = km_lower_decayed(lowerer, node->type);
    return node;
}

km_c_node *km_lower_expression(km_lowerer *lowerer, CXCursor cursor) {
    return lower_under(lowerer, cursor, clang_getNullCursor());
}
