/* The static counts of Grewe, Wang and O'Boyle (CGO 2013), by the rules of the extractor that made
 * DevMap's columns. They count what is written, however often it runs. docs/harvest.md lists them.
 */
#include "analysis/ir/subject.h"
#include "analysis/load.h"
#include "analysis/parse.h"
#include "formats/c/tokens.h"

enum { COMP, RATIONAL, MEM, LOCALMEM, COALESCED, ATOMIC, FEATURES };
enum { COST_OF_MATH = 15 };

typedef struct {
    double counts[FEATURES];
    bool called;
} tally;

typedef struct {
    GHashTable *functions; /* name -> tally */
    tally *current;
    bool is_c;
} counter;

static bool is_in(CXCursor variable, const char *space) {
    g_autofree char *type = km_clang_text(clang_getTypeSpelling(clang_getCursorType(variable)));
    return strstr(type, space) != NULL;
}

/* C has no address spaces, so there every pointer and array stands for global memory. */
static bool is_global(const counter *work, CXCursor variable) {
    if (!work->is_c)
        return is_in(variable, "__global");
    CXType type = clang_getCanonicalType(clang_getCursorType(variable));
    return type.kind == CXType_Pointer || clang_getArrayElementType(type).kind != CXType_Invalid;
}

static bool is_memory(const counter *work, CXCursor declaration) {
    if (declaration.kind == CXCursor_ParmDecl && is_global(work, declaration))
        return true;
    return (declaration.kind == CXCursor_ParmDecl || declaration.kind == CXCursor_VarDecl) &&
           is_in(declaration, "__local");
}

static bool is_zero_or_one(CXCursor operand) {
    CXEvalResult value =
        operand.kind == CXCursor_IntegerLiteral ? clang_Cursor_Evaluate(operand) : NULL;
    if (!value)
        return false;
    bool small = clang_EvalResult_getAsUnsigned(value) <= 1;
    clang_EvalResult_dispose(value);
    return small;
}

static bool counts_as_coalesced(CXCursor index) {
    if (index.kind != CXCursor_BinaryOperator && index.kind != CXCursor_CompoundAssignOperator)
        return index.kind != CXCursor_CallExpr;
    enum CXBinaryOperatorKind sign = clang_getCursorBinaryOperatorKind(index);
    km_children sides = km_first_children(index);
    if (sign < CXBinaryOperator_Mul || sign > CXBinaryOperator_Sub)
        return false;
    return is_zero_or_one(sides.at[0]) || is_zero_or_one(sides.at[1]) ||
           (sides.at[0].kind == CXCursor_IntegerLiteral &&
            sides.at[1].kind == CXCursor_IntegerLiteral);
}

static void count_subscript(const counter *work, CXCursor subscript) {
    tally *sum = work->current;
    km_children parts = km_first_children(subscript);
    if (parts.at[0].kind != CXCursor_UnexposedExpr)
        return;
    CXCursor array = km_first_children(parts.at[0]).at[0];
    if (array.kind != CXCursor_DeclRefExpr)
        return;
    CXCursor variable = clang_getCursorReferenced(array);
    if (is_global(work, variable))
        sum->counts[COALESCED] += counts_as_coalesced(parts.at[1]);
    else
        sum->counts[LOCALMEM] += is_in(variable, "__local");
}

static void count_operator(tally *sum, CXCursor cursor) {
    enum CXBinaryOperatorKind sign = clang_getCursorBinaryOperatorKind(cursor);
    if (sign >= CXBinaryOperator_LT && sign <= CXBinaryOperator_NE)
        sum->counts[RATIONAL]++;
    else if ((sign >= CXBinaryOperator_Mul && sign <= CXBinaryOperator_Or) ||
             sign == CXBinaryOperator_ShlAssign || sign == CXBinaryOperator_ShrAssign)
        sum->counts[COMP]++;
}

static void count_call(counter *work, CXCursor call) {
    g_autofree char *name = km_clang_text(clang_getCursorSpelling(call));
    tally *callee = g_hash_table_lookup(work->functions, name);
    if (callee)
        callee->called = true;
    if (g_str_has_prefix(name, "atomic_"))
        work->current->counts[ATOMIC]++;
    else if (km_word_in(name, "exp log sqrt"))
        work->current->counts[COMP] += COST_OF_MATH;
    else
        for (size_t i = 0; callee && i < FEATURES; i++)
            work->current->counts[i] += callee->counts[i];
}

static enum CXChildVisitResult count(CXCursor cursor, G_GNUC_UNUSED CXCursor parent,
                                     CXClientData data) {
    counter *work = data;
    if (cursor.kind == CXCursor_BinaryOperator || cursor.kind == CXCursor_CompoundAssignOperator)
        count_operator(work->current, cursor);
    else if (cursor.kind == CXCursor_ArraySubscriptExpr)
        count_subscript(work, cursor);
    else if (cursor.kind == CXCursor_CallExpr)
        count_call(work, cursor);
    else if (cursor.kind == CXCursor_DeclRefExpr)
        work->current->counts[MEM] += is_memory(work, clang_getCursorReferenced(cursor));
    return CXChildVisit_Recurse;
}

static enum CXChildVisitResult count_function(CXCursor cursor, G_GNUC_UNUSED CXCursor parent,
                                              CXClientData data) {
    counter *work = data;
    if (cursor.kind == CXCursor_FunctionDecl && clang_isCursorDefinition(cursor) &&
        !clang_Location_isInSystemHeader(clang_getCursorLocation(cursor))) {
        work->current = g_new0(tally, 1);
        clang_visitChildren(cursor, count, work);
        g_hash_table_insert(work->functions, km_clang_text(clang_getCursorSpelling(cursor)),
                            work->current);
    }
    return CXChildVisit_Continue;
}

/* With no entry, the counts are those of all the functions that no other calls. */
static bool extract(km_subject *subject, km_form *form, GError **error) {
    const km_code *code = km_subject_code(subject);
    CXTranslationUnit unit = km_parse(code, NULL, error);
    if (!unit)
        return false;
    g_autoptr(GHashTable) functions =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    clang_visitChildren(clang_getTranslationUnitCursor(unit), count_function,
                        &(counter){.functions = functions, .is_c = code->kind != KM_KIND_OPENCL});
    clang_disposeTranslationUnit(unit);
    if (code->entry && !g_hash_table_contains(functions, code->entry))
        return km_fail(error, "there is no function %s", code->entry);
    g_string_assign(form->labels, "comp rational mem localmem coalesced atomic");
    g_array_set_size(form->values, FEATURES);
    GHashTableIter each;
    g_hash_table_iter_init(&each, functions);
    for (void *name, *value; g_hash_table_iter_next(&each, &name, &value);) {
        const tally *function = value;
        if (code->entry ? strcmp(name, code->entry) == 0 : !function->called)
            for (size_t i = 0; i < FEATURES; i++)
                g_array_index(form->values, double, i) += function->counts[i];
    }
    return true;
}

KM_ANALYSIS_TABLE const km_extractor km_extract_grewe = {.extract = extract, .source_only = true};
