/* Types, symbols and declarations. */
#include "analysis/lower/lowerer.h"

#include "analysis/parse.h"

#include <string.h>

static bool is_array(CXType type) {
    return type.kind == CXType_ConstantArray || type.kind == CXType_VariableArray ||
           type.kind == CXType_IncompleteArray;
}

static km_c_type *copy_type(km_lowerer *lowerer, const km_c_type *type) {
    return km_c_keep(lowerer->tree, g_memdup2(type, sizeof *type));
}

static const km_c_type *qualified(km_lowerer *lowerer, const km_c_type *type,
                                  const km_c_type *like) {
    if (!like->is_const && !like->is_volatile)
        return type;
    km_c_type *copy = copy_type(lowerer, type);
    copy->is_const |= like->is_const;
    copy->is_volatile |= like->is_volatile;
    if (copy->kind == KM_C_TYPE_ARRAY)
        copy->element = qualified(lowerer, copy->element, like);
    return copy;
}

static void read_function_type(km_lowerer *lowerer, CXType canonical, km_c_type *type) {
    type->kind = KM_C_TYPE_FUNCTION;
    type->size = 0;
    type->element = km_lower_type(lowerer, clang_getResultType(canonical));
    if (canonical.kind == CXType_FunctionNoProto)
        return;
    unsigned count = (unsigned)clang_getNumArgTypes(canonical);
    const km_c_type **parameters = KM_LOWER_NEW(lowerer, const km_c_type *, count);
    for (unsigned i = 0; i < count; i++)
        parameters[i] = km_lower_type(lowerer, clang_getArgType(canonical, i));
    type->parameters = parameters;
    type->length = count;
    type->is_variable = clang_isFunctionTypeVariadic(canonical);
}

static void read_plain_type(km_lowerer *lowerer, CXType canonical, km_c_type *type) {
    if (canonical.kind == CXType_Enum)
        canonical = clang_getCanonicalType(
            clang_getEnumDeclIntegerType(clang_getTypeDeclaration(canonical)));
    enum CXTypeKind kind = canonical.kind;
    if (kind >= CXType_Bool && kind <= CXType_Int128)
        type->kind = KM_C_TYPE_INTEGER;
    else if (kind >= CXType_Float && kind <= CXType_LongDouble)
        type->kind = KM_C_TYPE_REAL;
    else
        type->kind = kind == CXType_Void ? KM_C_TYPE_VOID : KM_C_TYPE_OTHER;
    type->is_signed = kind >= CXType_Char_S && kind <= CXType_LongDouble;
    type->name =
        kind == CXType_Bool ? "_Bool"
        : kind == CXType_Invalid
            ? "int"
            : km_lower_text(lowerer, clang_getTypeSpelling(clang_getUnqualifiedType(canonical)));
}

static const char *record_name(km_lowerer *lowerer, const km_c_symbol *record, CXType canonical) {
    if (record->is_system)
        return km_lower_text(lowerer, clang_getTypeSpelling(clang_getUnqualifiedType(canonical)));
    const char *keyword = record->kind == KM_C_SYMBOL_UNION ? "union " : "struct ";
    return km_c_keep(lowerer->tree, g_strconcat(keyword, record->name, NULL));
}

const km_c_type *km_lower_type(km_lowerer *lowerer, CXType written) {
    km_c_type *type = g_hash_table_lookup(lowerer->types, written.data[0]);
    if (type)
        return type;
    type = KM_LOWER_NEW(lowerer, km_c_type, 1);
    g_hash_table_insert(lowerer->types, written.data[0], type);
    CXType canonical = clang_getCanonicalType(written);
    /* libclang crashes on the size of a built-in or overloaded function's name. */
    bool measurable = canonical.kind != CXType_Unexposed && canonical.kind != CXType_Dependent &&
                      canonical.kind != CXType_Overload;
    *type = (km_c_type){.spelling = km_lower_text(lowerer, clang_getTypeSpelling(written)),
                        .size = measurable ? MAX(clang_Type_getSizeOf(canonical), 0) : 0,
                        .is_const = clang_isConstQualifiedType(canonical),
                        .is_volatile = clang_isVolatileQualifiedType(canonical),
                        .is_restrict = clang_isRestrictQualifiedType(canonical),
                        .length = -1};
    if (canonical.kind == CXType_Pointer) {
        type->kind = KM_C_TYPE_POINTER;
        type->element = km_lower_type(lowerer, clang_getPointeeType(canonical));
    } else if (is_array(canonical)) {
        type->kind = KM_C_TYPE_ARRAY;
        type->length = clang_getArraySize(canonical);
        type->is_variable = canonical.kind == CXType_VariableArray;
        type->element =
            qualified(lowerer, km_lower_type(lowerer, clang_getArrayElementType(canonical)), type);
    } else if (canonical.kind == CXType_Record) {
        type->kind = KM_C_TYPE_RECORD;
        type->record = km_lower_symbol(lowerer, clang_getTypeDeclaration(canonical));
        type->name = record_name(lowerer, type->record, canonical);
    } else if (canonical.kind == CXType_FunctionProto || canonical.kind == CXType_FunctionNoProto) {
        read_function_type(lowerer, canonical, type);
    } else {
        read_plain_type(lowerer, canonical, type);
    }
    return type;
}

const km_c_type *km_lower_decayed(km_lowerer *lowerer, const km_c_type *type) {
    if (type->kind != KM_C_TYPE_ARRAY && type->kind != KM_C_TYPE_FUNCTION)
        return type;
    return copy_type(lowerer,
                     &(km_c_type){.kind = KM_C_TYPE_POINTER,
                                  .spelling = type->spelling,
                                  .size = sizeof(void *),
                                  .element = type->kind == KM_C_TYPE_ARRAY ? type->element : type,
                                  .length = -1});
}

typedef struct {
    GPtrArray *lengths; /* a node for each size that is written; NULL where it is constant */
    unsigned taken;
} written_sizes;

static const km_c_type *with_extents(km_lowerer *lowerer, CXType written, const km_c_type *type,
                                     written_sizes *sizes) {
    if (written.kind != CXType_Pointer && !is_array(written))
        return type;
    km_c_type *copy = copy_type(lowerer, type);
    CXType inner =
        is_array(written) ? clang_getArrayElementType(written) : clang_getPointeeType(written);
    copy->element = with_extents(lowerer, inner, type->element, sizes);
    if (is_array(written) && sizes->taken < sizes->lengths->len) {
        const km_c_node *length = sizes->lengths->pdata[sizes->taken++];
        copy->extent = copy->is_variable ? length : NULL;
    }
    return copy;
}

static bool is_variably_modified(const km_c_type *type) {
    for (; type; type = type->element)
        if (type->kind == KM_C_TYPE_ARRAY && type->is_variable)
            return true;
    return false;
}

const km_c_type *km_lower_sized_type(km_lowerer *lowerer, CXType written, const CXCursor *sizes,
                                     size_t count, GPtrArray *variable) {
    const km_c_type *type = km_lower_type(lowerer, written);
    if (!is_variably_modified(type))
        return type;
    g_autoptr(GPtrArray) lengths = g_ptr_array_new();
    for (size_t i = 0; i < count; i++)
        if (clang_isExpression(sizes[i].kind))
            g_ptr_array_add(lengths, km_lower_expression(lowerer, sizes[i]));
    g_ptr_array_extend(variable, lengths, NULL, NULL);
    written_sizes state = {.lengths = lengths};
    const km_c_type *sized = with_extents(lowerer, written, type, &state);
    return state.taken == lengths->len ? sized : type;
}

static bool kind_of(CXCursor cursor, km_c_symbol_kind *kind) {
    static const enum CXCursorKind kinds[] = {[KM_C_SYMBOL_VARIABLE] = CXCursor_VarDecl,
                                              [KM_C_SYMBOL_PARAMETER] = CXCursor_ParmDecl,
                                              [KM_C_SYMBOL_FUNCTION] = CXCursor_FunctionDecl,
                                              [KM_C_SYMBOL_FIELD] = CXCursor_FieldDecl,
                                              [KM_C_SYMBOL_STRUCT] = CXCursor_StructDecl,
                                              [KM_C_SYMBOL_UNION] = CXCursor_UnionDecl,
                                              [KM_C_SYMBOL_ENUM] = CXCursor_EnumDecl,
                                              [KM_C_SYMBOL_ENUMERATOR] = CXCursor_EnumConstantDecl,
                                              [KM_C_SYMBOL_TYPEDEF] = CXCursor_TypedefDecl};
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (kinds[i] == cursor.kind)
            return *kind = (km_c_symbol_kind)i, true;
    *kind = cursor.kind == CXCursor_ClassDecl ? KM_C_SYMBOL_STRUCT : KM_C_SYMBOL_FUNCTION;
    return cursor.kind == CXCursor_ClassDecl || km_lower_is_function(cursor);
}

static enum CXVisitorResult collect_field(CXCursor field, void *data) {
    g_array_append_val((GArray *)data, field);
    return CXVisit_Continue;
}

static void read_members(km_lowerer *lowerer, km_c_symbol *symbol, CXCursor cursor) {
    g_autoptr(GArray) cursors = symbol->kind == KM_C_SYMBOL_ENUM
                                    ? km_lower_children(cursor)
                                    : g_array_new(false, false, sizeof(CXCursor));
    if (km_c_is_record(symbol))
        clang_Type_visitFields(clang_getCursorType(cursor), collect_field, cursors);
    for (int i = 0; i < clang_Cursor_getNumArguments(cursor); i++)
        collect_field(clang_Cursor_getArgument(cursor, (unsigned)i), cursors);
    const km_c_symbol **members = KM_LOWER_NEW(lowerer, const km_c_symbol *, cursors->len);
    symbol->members = members;
    for (unsigned i = 0; i < cursors->len; i++) {
        CXCursor member = g_array_index(cursors, CXCursor, i);
        const km_c_symbol *lowered = km_lower_symbol(lowerer, member);
        if (lowered)
            members[symbol->member_count++] = lowered;
        symbol->is_packed |= member.kind == CXCursor_FieldDecl && clang_Cursor_hasAttrs(member);
    }
}

static const char *name_of(km_lowerer *lowerer, const km_c_symbol *symbol, CXCursor cursor) {
    const char *name = km_lower_text(lowerer, clang_getCursorSpelling(cursor));
    if (symbol->kind == KM_C_SYMBOL_FIELD && strchr(name, '('))
        return "";
    if (cursor.kind != CXCursor_StructDecl && cursor.kind != CXCursor_UnionDecl)
        return name;
    g_autofree char *type = km_clang_text(clang_getTypeSpelling(clang_getCursorType(cursor)));
    if (strchr(type, ' ') && !strchr(type, '('))
        return name;
    return km_c_keep(lowerer->tree, g_strdup_printf("km_record_%zu", symbol->index));
}

static bool has_hidden_ties(CXCursor cursor) {
    if (!clang_Cursor_hasAttrs(cursor))
        return false;
    g_autofree char *text = km_clang_text(clang_getCursorPrettyPrinted(cursor, NULL));
    return strstr(text, "alias(") || strstr(text, "weakref") || strstr(text, "asm(") ||
           strstr(text, "cleanup(");
}

/* libclang gives an array parameter's type as written, and the qualifiers only in its spelling. */
static void set_type(km_lowerer *lowerer, km_c_symbol *symbol, const km_c_type *type) {
    symbol->declared = symbol->type = type;
    if (symbol->kind != KM_C_SYMBOL_PARAMETER || km_lower_decayed(lowerer, type) == type)
        return;
    km_c_type *pointer = (km_c_type *)km_lower_decayed(lowerer, type);
    const char *bracket = strchr(type->spelling, '[');
    pointer->is_restrict =
        bracket &&
        g_regex_match_simple("^\\[(const |volatile |static )*(__)?restrict\\b", bracket, 0, 0);
    symbol->type = pointer;
}

static void read_symbol(km_lowerer *lowerer, km_c_symbol *symbol, CXCursor cursor) {
    enum CX_StorageClass storage = clang_Cursor_getStorageClass(cursor);
    enum CXLinkageKind linkage = clang_getCursorLinkage(cursor);
    bool object = symbol->kind == KM_C_SYMBOL_VARIABLE || symbol->kind == KM_C_SYMBOL_FUNCTION;
    bool linked = object && linkage != CXLinkage_NoLinkage;
    symbol->is_static = storage == CX_SC_Static || (linked && linkage == CXLinkage_Internal);
    symbol->is_extern = linked && !symbol->is_static; /* until its definition is lowered */
    symbol->is_register = storage == CX_SC_Register;
    symbol->is_thread_local = clang_getCursorTLSKind(cursor) != CXTLS_None;
    symbol->is_aliased = symbol->kind == KM_C_SYMBOL_VARIABLE && has_hidden_ties(cursor);
    symbol->is_packed = !object && clang_Cursor_hasAttrs(cursor);
    if (symbol->kind == KM_C_SYMBOL_ENUMERATOR)
        symbol->number = clang_getEnumConstantDeclValue(cursor);
    if (symbol->kind == KM_C_SYMBOL_FIELD) {
        symbol->number = clang_Cursor_getOffsetOfField(cursor);
        symbol->bits = (unsigned)MAX(clang_getFieldDeclBitWidth(cursor), 0);
    }
    set_type(lowerer, symbol,
             km_lower_type(lowerer, symbol->kind == KM_C_SYMBOL_TYPEDEF
                                        ? clang_getTypedefDeclUnderlyingType(cursor)
                                        : clang_getCursorType(cursor)));
    CXCursor parent = clang_getCursorSemanticParent(cursor);
    if (!linked)
        symbol->owner = km_lower_symbol(lowerer, parent);
    /* Its initializers, which are not lowered, may bind references. */
    symbol->is_aliased |=
        symbol->kind == KM_C_SYMBOL_PARAMETER && parent.kind == CXCursor_Constructor;
    read_members(lowerer, symbol, cursor);
}

km_c_symbol *km_lower_symbol(km_lowerer *lowerer, CXCursor declaration) {
    km_c_symbol_kind kind = KM_C_SYMBOL_VARIABLE;
    if (!kind_of(declaration, &kind))
        return NULL;
    CXCursor first = clang_getCanonicalCursor(declaration);
    km_c_symbol *symbol = g_hash_table_lookup(lowerer->symbols, &first);
    if (symbol)
        return symbol;
    CXCursor cursor = clang_getCursorDefinition(declaration);
    if (clang_Cursor_isNull(cursor))
        cursor = declaration;
    symbol = KM_LOWER_NEW(lowerer, km_c_symbol, 1);
    *symbol = (km_c_symbol){.kind = kind,
                            .index = lowerer->tree->symbols->len,
                            .span = km_lower_span(lowerer, clang_getCursorExtent(cursor))};
    g_ptr_array_add(lowerer->tree->symbols, symbol);
    g_hash_table_insert(lowerer->symbols, g_memdup2(&first, sizeof first), symbol);
    symbol->name = name_of(lowerer, symbol, cursor);
    symbol->is_system = !symbol->span.file || g_str_has_prefix(symbol->name, "__builtin_");
    read_symbol(lowerer, symbol, cursor);
    return symbol;
}

/* Gives the symbol its variable lengths, and adds their nodes to `lengths`. */
static void read_lengths(km_lowerer *lowerer, km_c_symbol *symbol, CXCursor cursor,
                         GPtrArray *lengths) {
    CXType written = symbol->kind == KM_C_SYMBOL_TYPEDEF
                         ? clang_getTypedefDeclUnderlyingType(cursor)
                         : clang_getCursorType(cursor);
    g_autoptr(GArray) parts = km_lower_children(cursor);
    bool initialized = !clang_Cursor_isNull(clang_Cursor_getVarDeclInitializer(cursor));
    set_type(lowerer, symbol,
             km_lower_sized_type(lowerer, written, (const CXCursor *)parts->data,
                                 parts->len - (initialized && parts->len), lengths));
}

static km_c_node *lower_body(km_lowerer *lowerer, CXCursor function, GPtrArray *lengths) {
    for (int i = 0; i < clang_Cursor_getNumArguments(function); i++) {
        CXCursor parameter = clang_Cursor_getArgument(function, (unsigned)i);
        read_lengths(lowerer, km_lower_symbol(lowerer, parameter), parameter, lengths);
    }
    g_autoptr(GArray) parts = km_lower_children(function);
    for (unsigned i = 0; i < parts->len; i++)
        if (clang_isStatement(g_array_index(parts, CXCursor, i).kind))
            return km_lower_statement(lowerer, g_array_index(parts, CXCursor, i));
    return NULL;
}

km_c_node *km_lower_declaration(km_lowerer *lowerer, CXCursor cursor) {
    km_c_symbol *symbol = km_lower_symbol(lowerer, cursor);
    if (!symbol)
        return NULL;
    km_c_node *node = km_lower_node(lowerer, KM_C_DECLARE, cursor), *value = NULL;
    node->symbol = symbol;
    GPtrArray *children = g_ptr_array_new();
    bool defines = clang_isCursorDefinition(cursor);
    if (symbol->kind == KM_C_SYMBOL_FUNCTION && defines) {
        value = lower_body(lowerer, cursor, children);
    } else if (symbol->kind == KM_C_SYMBOL_VARIABLE || symbol->kind == KM_C_SYMBOL_TYPEDEF) {
        defines |= !symbol->value && clang_Cursor_getStorageClass(cursor) != CX_SC_Extern;
        if (defines)
            read_lengths(lowerer, symbol, cursor, children);
        CXCursor initializer = clang_Cursor_getVarDeclInitializer(cursor);
        value = clang_Cursor_isNull(initializer) ? NULL : km_lower_expression(lowerer, initializer);
    }
    if (defines) {
        symbol->is_extern = symbol->is_system = false;
        symbol->value = value;
        symbol->span = node->span;
    }
    /* A declaration in a block of something outside it must not make that thing look local. */
    bool in_block = clang_getCursorLexicalParent(cursor).kind != CXCursor_TranslationUnit;
    if (defines || (!symbol->declaration && !in_block))
        symbol->declaration = node;
    g_ptr_array_insert(children, 0, value);
    km_lower_adopt(lowerer, node, children);
    return node;
}
