#include "analysis/formulas.h"

#include "analysis/load.h"
#include "analysis/parse.h"
#include "formats/c/tokens.h"

#define REAL_OPERATORS "+ - * /"
#define INTEGER_OPERATORS "+ - * & | ^ << >>"
#define REAL_FUNCTIONS                                                                             \
    "sqrt rsqrt exp exp2 log log2 log10 sin cos tan tanh atan atan2 fabs floor fmin fmax pow "     \
    "hypot mad fma min max"
#define INTEGER_FUNCTIONS "min max rotate"

enum { DEEPEST = 64 };

typedef struct {
    const char *source;
    GArray *terms;
    km_scalar scalar; /* of the formula that is being read */
    unsigned width;
} reader;

static km_text_span span_of(CXCursor cursor) {
    CXSourceRange range = clang_getCursorExtent(cursor);
    km_text_span span;
    clang_getExpansionLocation(clang_getRangeStart(range), NULL, NULL, NULL, &span.begin);
    clang_getExpansionLocation(clang_getRangeEnd(range), NULL, NULL, NULL, &span.end);
    return span;
}

static bool read_type(CXCursor cursor, km_scalar *scalar, unsigned *width) {
    static const enum CXTypeKind kinds[] = {
        [KM_I8] = CXType_Char_S,  [KM_U8] = CXType_UChar,  [KM_I16] = CXType_Short,
        [KM_U16] = CXType_UShort, [KM_I32] = CXType_Int,   [KM_U32] = CXType_UInt,
        [KM_I64] = CXType_Long,   [KM_U64] = CXType_ULong, [KM_F16] = CXType_Half,
        [KM_F32] = CXType_Float,  [KM_F64] = CXType_Double};
    CXType type = clang_getCanonicalType(clang_getCursorType(cursor));
    *width = type.kind == CXType_ExtVector ? (unsigned)clang_getNumElements(type) : 1;
    type = *width > 1 ? clang_getCanonicalType(clang_getElementType(type)) : type;
    for (*scalar = 0; *scalar < G_N_ELEMENTS(kinds); ++*scalar)
        if (kinds[*scalar] == type.kind)
            return *scalar != KM_F16;
    return false;
}

/* Without parentheses and implicit conversions. */
static CXCursor bare(CXCursor cursor) {
    while (cursor.kind == CXCursor_ParenExpr || cursor.kind == CXCursor_UnexposedExpr) {
        km_children inner = km_first_children(cursor);
        if (inner.count != 1)
            break;
        cursor = inner.at[0];
    }
    return cursor;
}

/* Narrows the span to the text in it, and tells whether that is one of the words. Where a macro
 * is at work, it is not. */
static bool spells(const reader *read, km_text_span *span, const char *words) {
    while (span->begin < span->end && g_ascii_isspace(read->source[span->begin]))
        span->begin++;
    while (span->begin < span->end && g_ascii_isspace(read->source[span->end - 1]))
        span->end--;
    if (span->begin >= span->end)
        return false;
    g_autofree char *text = g_strndup(read->source + span->begin, span->end - span->begin);
    return km_word_in(text, words);
}

static km_term_kind classify(const reader *read, CXCursor cursor, const km_children *parts,
                             km_term *term) {
    if (cursor.kind == CXCursor_FloatingLiteral || cursor.kind == CXCursor_IntegerLiteral) {
        CXEvalResult value = clang_Cursor_Evaluate(cursor);
        term->number = cursor.kind == CXCursor_FloatingLiteral
                           ? clang_EvalResult_getAsDouble(value)
                           : (double)clang_EvalResult_getAsLongLong(value);
        clang_EvalResult_dispose(value);
        return KM_TERM_NUMBER;
    }
    km_scalar scalar;
    unsigned width;
    bool real = km_scalar_is_real(read->scalar);
    if (!read_type(cursor, &scalar, &width) || km_scalar_is_real(scalar) != real ||
        parts->count < 2 || parts->count > KM_MOST_CHILDREN)
        return KM_TERM_LEAF;
    if (cursor.kind == CXCursor_BinaryOperator) {
        term->symbol = (km_text_span){span_of(parts->at[0]).end, span_of(parts->at[1]).begin};
        if (spells(read, &term->symbol, real ? REAL_OPERATORS : INTEGER_OPERATORS))
            return KM_TERM_OPERATOR;
    } else if (cursor.kind == CXCursor_CallExpr) {
        term->symbol = span_of(parts->at[0]);
        if (spells(read, &term->symbol, real ? REAL_FUNCTIONS : INTEGER_FUNCTIONS))
            return KM_TERM_CALL;
    }
    return KM_TERM_LEAF;
}

static void add_term(reader *read, CXCursor outer, unsigned depth) {
    CXCursor cursor = bare(outer);
    km_children parts = km_first_children(cursor);
    km_term term = {.text = span_of(outer), .scalar = read->scalar, .width = read->width};
    term.kind = depth < DEEPEST ? classify(read, cursor, &parts, &term) : KM_TERM_LEAF;
    guint place = read->terms->len;
    g_array_append_val(read->terms, term);
    if (term.kind == KM_TERM_OPERATOR || term.kind == KM_TERM_CALL)
        for (unsigned i = term.kind == KM_TERM_CALL; i < parts.count; i++)
            add_term(read, parts.at[i], depth + 1);
    g_array_index(read->terms, km_term, place).size = read->terms->len - place;
}

static bool is_global(CXCursor target) {
    g_autofree char *type = km_clang_text(clang_getTypeSpelling(clang_getCursorType(target)));
    return strstr(type, "__global") != NULL;
}

/* Whether the value is a formula. `sign` is the text that must end in the assignment's. */
static bool add_formula(reader *read, CXCursor target, CXCursor value, km_text_span sign) {
    if (!read_type(target, &read->scalar, &read->width) ||
        !spells(read, &sign, "= += -= *= /= ^= |=") ||
        (!km_scalar_is_real(read->scalar) && (read->width > 1 || !is_global(target))))
        return false;
    guint first = read->terms->len;
    add_term(read, value, 0);
    bool usable = g_array_index(read->terms, km_term, first).kind != KM_TERM_NUMBER;
    for (guint i = first; i < read->terms->len; i++) {
        km_text_span text = g_array_index(read->terms, km_term, i).text;
        usable = usable && text.begin < text.end;
    }
    if (!usable)
        g_array_set_size(read->terms, first);
    return usable;
}

static enum CXChildVisitResult visit(CXCursor cursor, CXCursor parent G_GNUC_UNUSED,
                                     CXClientData data) {
    reader *read = data;
    if (!clang_Location_isFromMainFile(clang_getCursorLocation(cursor)) &&
        clang_isDeclaration(cursor.kind))
        return CXChildVisit_Continue;
    bool taken = false;
    if (cursor.kind == CXCursor_VarDecl && !clang_Cursor_hasVarDeclGlobalStorage(cursor)) {
        CXCursor value = clang_Cursor_getVarDeclInitializer(cursor);
        CXSourceRange name = clang_Cursor_getSpellingNameRange(cursor, 0, 0);
        km_text_span sign = {.end = span_of(value).begin};
        clang_getExpansionLocation(clang_getRangeEnd(name), NULL, NULL, NULL, &sign.begin);
        taken = !clang_Cursor_isNull(value) && value.kind != CXCursor_InitListExpr &&
                add_formula(read, cursor, value, sign);
    } else if (cursor.kind == CXCursor_BinaryOperator ||
               cursor.kind == CXCursor_CompoundAssignOperator) {
        km_children sides = km_first_children(cursor);
        taken = sides.count == 2 &&
                add_formula(read, sides.at[0], sides.at[1],
                            (km_text_span){span_of(sides.at[0]).end, span_of(sides.at[1]).begin});
    }
    return taken ? CXChildVisit_Continue : CXChildVisit_Recurse;
}

static GArray *find(const km_code *code, GError **error) {
    CXTranslationUnit unit = km_parse(code, NULL, error);
    if (!unit)
        return NULL;
    reader read = {.source = code->source, .terms = g_array_new(false, false, sizeof(km_term))};
    clang_visitChildren(clang_getTranslationUnitCursor(unit), visit, &read);
    clang_disposeTranslationUnit(unit);
    return read.terms;
}

KM_ANALYSIS_TABLE const km_formulas_table km_formulas = {find};
