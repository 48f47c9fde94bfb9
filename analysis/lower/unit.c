/* Runs Clang on a file, and lowers what lies outside the system headers. */
#include "analysis/lower/lowerer.h"

#include "analysis/load.h"
#include "analysis/parse.h"
#include "formats/text/text.h"

#include <string.h>

enum { LARGEST_SOURCE_MB = 64 };

static CXTranslationUnit parse(const km_c_source *source, GError **error) {
    g_autoptr(GBytes) read =
        source->text ? NULL : km_read_file(source->path, LARGEST_SOURCE_MB, error);
    if (!source->text && !read)
        return NULL;
    size_t size = source->text && !source->size ? strlen(source->text) : source->size;
    const char *text = read ? g_bytes_get_data(read, &size) : source->text;
    if (text && size >= 2 && (!memcmp(text, "\xFF\xFE", 2) || !memcmp(text, "\xFE\xFF", 2))) {
        km_fail(error, "%s is in UTF-16, which C compilers do not read; save it as UTF-8",
                source->path);
        return NULL;
    }
    g_autoptr(GPtrArray) arguments = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(arguments, g_strdup(source->is_cplusplus ? "-xc++" : "-xc"));
    g_ptr_array_add(arguments, g_strdup("-Wno-everything"));
    g_ptr_array_add(arguments, g_strdup(source->tolerant ? "-ferror-limit=0" : "-ferror-limit=20"));
    for (const char *const *option = source->options; option && *option; option++)
        g_ptr_array_add(arguments, g_strdup(*option));
    struct CXUnsavedFile file = {source->path, size ? text : "", size};
    unsigned flags = CXTranslationUnit_DetailedPreprocessingRecord |
                     (source->tolerant ? CXTranslationUnit_KeepGoing : 0);
    return km_parse_file(&file, arguments, flags, error);
}

static bool read_errors(km_lowerer *lowerer, bool tolerant, GError **error) {
    g_autoptr(GString) report = g_string_new(NULL);
    for (unsigned i = 0, count = clang_getNumDiagnostics(lowerer->unit); i < count; i++) {
        CXDiagnostic diagnostic = clang_getDiagnostic(lowerer->unit, i);
        if (clang_getDiagnosticSeverity(diagnostic) >= CXDiagnostic_Error) {
            CXSourceLocation where = clang_getDiagnosticLocation(diagnostic);
            km_c_error *found = KM_LOWER_NEW(lowerer, km_c_error, 1);
            found->span = km_lower_span(lowerer, clang_getRange(where, where));
            found->message = km_lower_text(lowerer, clang_getDiagnosticSpelling(diagnostic));
            g_ptr_array_add(lowerer->tree->errors, found);
            g_autofree char *line = km_clang_text(clang_formatDiagnostic(
                diagnostic, CXDiagnostic_DisplaySourceLocation | CXDiagnostic_DisplayColumn));
            g_string_append_printf(report, "%s%s", report->len ? "\n" : "", line);
        }
        clang_disposeDiagnostic(diagnostic);
    }
    return tolerant || !report->len || km_fail(error, "%s", report->str);
}

static void note_macro(km_lowerer *lowerer, CXCursor definition) {
    const char *name = km_lower_text(lowerer, clang_getCursorSpelling(definition));
    GArray *definitions = g_hash_table_lookup(lowerer->macros, name);
    if (!definitions) {
        definitions = g_array_new(false, false, sizeof(CXCursor));
        g_hash_table_insert(lowerer->macros, (char *)name, definitions);
    }
    g_array_append_val(definitions, definition);
}

static void note_preprocessing(km_lowerer *lowerer, CXCursor cursor) {
    if (cursor.kind == CXCursor_MacroDefinition) {
        note_macro(lowerer, cursor);
        return;
    }
    CXFile handle = NULL;
    km_macro_use use = {0};
    CXSourceRange extent = clang_getCursorExtent(cursor);
    clang_getFileLocation(clang_getRangeStart(extent), &handle, NULL, NULL, &use.begin);
    km_user_file *user = km_lower_file(lowerer, handle);
    if (!user)
        return;
    clang_getFileLocation(clang_getRangeEnd(extent), NULL, NULL, NULL, &use.end);
    unsigned count = user->uses->len;
    if (cursor.kind == CXCursor_MacroExpansion) {
        if (!count || g_array_index(user->uses, km_macro_use, count - 1).end <= use.begin)
            g_array_append_val(user->uses, use);
    } else if (clang_getIncludedFile(cursor) &&
               !km_lower_file(lowerer, clang_getIncludedFile(cursor))) {
        const char *name = km_lower_text(lowerer, clang_getCursorSpelling(cursor));
        if (!g_ptr_array_find_with_equal_func(lowerer->tree->includes, name, g_str_equal, NULL))
            g_ptr_array_add(lowerer->tree->includes, (char *)name);
    }
}

static bool in_user_file(km_lowerer *lowerer, CXCursor cursor) {
    CXFile handle = NULL;
    clang_getExpansionLocation(clang_getCursorLocation(cursor), &handle, NULL, NULL, NULL);
    return km_lower_file(lowerer, handle);
}

/* Numbers the nodes, and notes whose address is taken. */
static void finish(km_c_node *node, uint32_t *next) {
    node->order = (*next)++;
    for (size_t i = 0; i < node->count; i++)
        if (node->children[i])
            finish((km_c_node *)node->children[i], next);
    node->last = *next - 1;
    const km_c_symbol *taken = NULL;
    if (node->kind == KM_C_ADDRESS)
        taken = km_c_storage_of(node->children[0]);
    else if (node->kind == KM_C_NAME && node->symbol->kind == KM_C_SYMBOL_FUNCTION &&
             (node->parent->kind != KM_C_CALL || node->parent->children[0] != node))
        taken = node->symbol;
    if (taken)
        ((km_c_symbol *)taken)->address_taken = true;
}

static void lower_unit(km_lowerer *lowerer) {
    g_autoptr(GArray) parts = km_lower_children(clang_getTranslationUnitCursor(lowerer->unit));
    const CXCursor *at = (const CXCursor *)parts->data;
    for (unsigned i = 0; i < parts->len; i++)
        if (clang_isPreprocessing(at[i].kind))
            note_preprocessing(lowerer, at[i]);
    for (unsigned i = 0; i < lowerer->files->len; i++)
        km_lower_read_pragmas(lowerer, lowerer->files->pdata[i]);
    g_autoptr(GArray) own = g_array_new(false, false, sizeof(CXCursor));
    for (unsigned i = 0; i < parts->len; i++) {
        if (!clang_isDeclaration(at[i].kind) || !in_user_file(lowerer, at[i]))
            continue;
        if (lowerer->tree->is_cplusplus)
            km_lower_flatten(at[i], own);
        else
            g_array_append_val(own, at[i]);
    }
    at = (const CXCursor *)own->data;
    GPtrArray *declarations = g_ptr_array_new();
    for (unsigned i = 0; i < own->len; i++) {
        km_c_span span = km_lower_span(lowerer, clang_getCursorExtent(at[i]));
        while (km_lower_next_pragma(lowerer, &span, span.begin))
            continue;
        km_c_node *declaration = km_lower_declaration(lowerer, at[i]);
        if (declaration)
            g_ptr_array_add(declarations, declaration);
    }
    km_c_node *unit = KM_LOWER_NEW(lowerer, km_c_node, 1);
    const km_c_file *file = lowerer->tree->files->pdata[0];
    *unit =
        (km_c_node){.kind = KM_C_UNIT,
                    .span = {.file = file, .end = (uint32_t)file->size, .line = 1, .column = 1}};
    km_lower_adopt(lowerer, unit, declarations);
    finish(unit, &(uint32_t){0});
    lowerer->tree->unit = unit;
    if (lowerer->tree->is_cplusplus)
        km_lower_mark_references(lowerer->tree);
    for (unsigned i = 0; i < lowerer->tree->pragmas->len; i++)
        km_lower_resolve_clauses(lowerer, lowerer->tree->pragmas->pdata[i]);
}

static void free_file(void *item) {
    km_user_file *user = item;
    g_array_unref(user->uses);
    g_ptr_array_unref(user->pragmas);
    g_free(user);
}

km_c_tree *km_c_lower(const km_c_source *source, GError **error) {
    CXTranslationUnit unit = parse(source, error);
    if (!unit)
        return NULL;
    g_autoptr(km_c_tree) tree = km_c_tree_new();
    tree->is_cplusplus = source->is_cplusplus;
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(free_file);
    g_autoptr(GHashTable) handles = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) types = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) symbols = km_cursor_table_new();
    g_autoptr(GHashTable) macros =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_array_unref);
    km_lowerer lowerer = {tree, unit, files, handles, symbols, types, macros};
    bool accepted = km_lower_file(&lowerer, clang_getFile(unit, source->path))
                        ? read_errors(&lowerer, source->tolerant, error)
                        : km_fail(error, "Clang could not read %s", source->path);
    if (accepted)
        lower_unit(&lowerer);
    clang_disposeTranslationUnit(unit);
    return accepted ? g_steal_pointer(&tree) : NULL;
}

KM_ANALYSIS_TABLE const km_lowering_table km_lowering = {.lower = km_c_lower};
