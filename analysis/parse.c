#include "analysis/parse.h"

#include "analysis/ir/compile.h"
#include "analysis/load.h"

#include <llvm/Config/llvm-config.h>
#include <string.h>

char *km_clang_text(CXString text) {
    const char *bytes = clang_getCString(text);
    char *copy = g_strdup(bytes ? bytes : "");
    clang_disposeString(text);
    return copy;
}

static enum CXChildVisitResult take_child(CXCursor child, G_GNUC_UNUSED CXCursor parent,
                                          CXClientData data) {
    km_children *found = data;
    if (found->count < KM_MOST_CHILDREN)
        found->at[found->count] = child;
    found->count++;
    return CXChildVisit_Continue;
}

km_children km_first_children(CXCursor cursor) {
    km_children found = {0};
    for (size_t i = 0; i < KM_MOST_CHILDREN; i++)
        found.at[i] = clang_getNullCursor();
    clang_visitChildren(cursor, take_child, &found);
    return found;
}

static unsigned hash_cursor(const void *cursor) {
    return clang_hashCursor(*(const CXCursor *)cursor);
}

static int equal_cursors(const void *a, const void *b) {
    return (int)clang_equalCursors(*(const CXCursor *)a, *(const CXCursor *)b);
}

GHashTable *km_cursor_table_new(void) {
    return g_hash_table_new_full(hash_cursor, equal_cursors, g_free, NULL);
}

static void note_unknown(const char *message, GPtrArray *unknown) {
    static const char *const openings[] = {"use of undeclared identifier '", "unknown type name '",
                                           "call to undeclared function '",
                                           "implicit declaration of function '"};
    for (size_t i = 0; i < G_N_ELEMENTS(openings); i++) {
        if (!g_str_has_prefix(message, openings[i]))
            continue;
        const char *start = message + strlen(openings[i]);
        g_autofree char *name = g_strndup(start, strcspn(start, "'"));
        if (!g_ptr_array_find_with_equal_func(unknown, name, g_str_equal, NULL))
            g_ptr_array_add(unknown, g_steal_pointer(&name));
    }
}

static bool is_accepted(CXTranslationUnit unit, GPtrArray *unknown, GError **error) {
    bool accepted = true;
    for (unsigned i = 0, count = clang_getNumDiagnostics(unit); i < count; i++) {
        CXDiagnostic diagnostic = clang_getDiagnostic(unit, i);
        if (clang_getDiagnosticSeverity(diagnostic) >= CXDiagnostic_Error) {
            g_autofree char *message = km_clang_text(clang_getDiagnosticSpelling(diagnostic));
            if (accepted)
                accepted = km_fail(error, "%s", message);
            if (unknown)
                note_unknown(message, unknown);
        }
        clang_disposeDiagnostic(diagnostic);
    }
    return accepted;
}

CXTranslationUnit km_parse_file(struct CXUnsavedFile *file, GPtrArray *arguments, unsigned flags,
                                GError **error) {
    static CXIndex index;
    if (!index)
        index = clang_createIndex(false, false);
    g_ptr_array_insert(arguments, 0, g_strdup(KM_CLANG));
    /* The library, unlike the program, does not know where Clang's own headers are. */
    g_autofree char *programs = g_path_get_dirname(KM_CLANG);
    g_ptr_array_add(arguments, g_strdup_printf("-isystem%s/../lib/clang/%d/include", programs,
                                               LLVM_VERSION_MAJOR));
    CXTranslationUnit unit = NULL;
    enum CXErrorCode status = clang_parseTranslationUnit2FullArgv(
        index, file->Filename, (const char *const *)arguments->pdata, (int)arguments->len, file, 1,
        flags, &unit);
    if (status != CXError_Success)
        km_fail(error, status == CXError_Crashed ? "Clang crashed" : "Clang refused the options");
    return unit;
}

static CXTranslationUnit parse_code(const km_code *code, const char *error_limit, GError **error) {
    g_autoptr(GPtrArray) arguments = km_clang_arguments(code, error);
    if (!arguments)
        return NULL;
    g_ptr_array_add(arguments, g_strdup(error_limit));
    struct CXUnsavedFile file = {"kernel.cl", code->source, strlen(code->source)};
    return km_parse_file(&file, arguments, CXTranslationUnit_None, error);
}

CXTranslationUnit km_parse(const km_code *code, GPtrArray *unknown, GError **error) {
    CXTranslationUnit unit = parse_code(code, "-ferror-limit=200", error);
    if (unit && !is_accepted(unit, unknown, error))
        g_clear_pointer(&unit, clang_disposeTranslationUnit);
    return unit;
}

CXTranslationUnit km_parse_leniently(const km_code *code, GError **error) {
    static const char no_limit[] = "-ferror-limit=0";
    g_autoptr(GPtrArray) unknown = g_ptr_array_new_with_free_func(g_free);
    CXTranslationUnit unit = parse_code(code, no_limit, error);
    if (!unit || is_accepted(unit, unknown, NULL) || !unknown->len)
        return unit;
    clang_disposeTranslationUnit(unit);
    /* Clang drops a statement that has an undeclared name, and keeps one that misuses a constant.
     */
    g_autoptr(GString) source = g_string_new(NULL);
    for (size_t i = 0; i < unknown->len; i++)
        g_string_append_printf(source, "enum { %s };\n", (const char *)unknown->pdata[i]);
    km_code amended = *code;
    amended.source = g_string_append(source, code->source)->str;
    return parse_code(&amended, no_limit, error);
}

static bool check(const km_code *code, GPtrArray *unknown, GError **error) {
    CXTranslationUnit unit = km_parse(code, unknown, error);
    clang_disposeTranslationUnit(unit);
    return unit != NULL;
}

KM_ANALYSIS_TABLE const km_frontend_table km_frontend = {.check = check};
