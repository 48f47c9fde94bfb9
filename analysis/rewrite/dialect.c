/* Where OpenCL C differs from C. */
#include "analysis/rewrite/device.h"

#include "formats/c/tokens.h"

bool km_device_refuse(km_device_code *code, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (!code->refusal)
        code->refusal = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return false;
}

static void put(km_device_code *code, const char *text) {
    g_string_append(code->printer.text, text);
}

static const char *type_name(km_c_printer *printer, const km_c_type *type) {
    static const char *const integers[2][4] = {
        {"unsigned char", "unsigned short", "unsigned int", "unsigned long"},
        {"char", "short", "int", "long"}};
    if (type->kind == KM_C_TYPE_OTHER || (km_c_is_arithmetic(type) && type->size > 8))
        km_device_refuse(printer->data, "OpenCL has no %s", type->name);
    else if (g_str_equal(type->name, "_Bool"))
        return "bool";
    else if (type->kind == KM_C_TYPE_INTEGER)
        return integers[type->is_signed][g_bit_storage((gulong)type->size) - 1];
    return NULL;
}

static bool is_variable_row(const km_c_type *type) {
    return type->kind == KM_C_TYPE_ARRAY && !type->size;
}

void km_device_declarator(km_device_code *code, const km_c_type *type, const char *space,
                          const char *name) {
    km_c_type flat = *type;
    if (type->kind == KM_C_TYPE_POINTER) {
        while (is_variable_row(flat.element) || flat.element->kind == KM_C_TYPE_POINTER)
            flat.element = flat.element->element;
        flat.is_restrict = false;
        put(code, space ? space : "");
    } else if (is_variable_row(type)) {
        km_device_refuse(code, "%s has a variable length", name);
    }
    km_c_print_declarator(&code->printer, &flat, name);
}

/* With its variable lengths, which only declarations and casts have. */
static const km_c_type *full_type(const km_c_node *node) {
    bool selects = node->kind == KM_C_SUBSCRIPT || node->kind == KM_C_DEREFERENCE;
    bool moves = node->kind == KM_C_BINARY && node->type->element;
    if ((!selects && !moves) || !node->children[0]->type->element)
        return node->type;
    const km_c_type *whole = full_type(node->children[0]);
    return selects ? whole->element : whole;
}

static void print_row_length(km_device_code *code, const km_c_type *row) {
    for (; is_variable_row(row); row = row->element) {
        put(code, " * ");
        if (row->length >= 0)
            g_string_append_printf(code->printer.text, "%" G_GINT64_FORMAT, row->length);
        else if (row->extent && km_is_steady(code->usage, row->extent, NULL))
            km_c_print_operand(&code->printer, row->extent);
        else
            km_device_refuse(code,
                             "the length of an array's rows is not known, or may have changed");
    }
}

/* An outlined kernel's table of pointers is one flat block, with a parameter for each length. */
static void print_table_length(km_device_code *code, const km_c_node *row) {
    unsigned level = 0;
    const km_c_node *root = row;
    for (; root->kind == KM_C_SUBSCRIPT; root = root->children[0])
        level++;
    for (const km_c_type *type = row->type; type->kind == KM_C_TYPE_POINTER; type = type->element) {
        const km_c_symbol *table = km_c_variable(km_device_source(code, root));
        g_autofree char *name = g_strdup_printf("%s_extent%u", table ? table->name : "", level++);
        const km_c_symbol *extent = km_c_lookup(code->loops[0], name);
        if (!extent || extent->owner != km_c_function_of(row) || !table ||
            table->owner != extent->owner)
            km_device_refuse(code, "it follows a pointer that is stored in memory");
        g_string_append_printf(code->printer.text, " * %s", name);
    }
}

/* A step along rows of variable length, or through a table of pointers. */
static bool print_row(km_device_code *code, const km_c_node *node) {
    const km_c_node *const *child = node->children;
    bool indexes = node->kind == KM_C_SUBSCRIPT, loads = node->type->kind == KM_C_TYPE_POINTER;
    const km_c_type *row =
        node->kind == KM_C_BINARY ? full_type(child[0])->element : full_type(node);
    if (node->kind == KM_C_BINARY ? !row || !is_variable_row(row) : !is_variable_row(row) && !loads)
        return false;
    if (node->kind == KM_C_BINARY && (!loads || !km_word_in(node->text, "+ -")))
        return km_device_refuse(code,
                                "it compares or subtracts pointers to rows of variable length");
    if ((loads && node->kind == KM_C_DEREFERENCE) || km_c_is_written(node))
        return km_device_refuse(code, "it follows a pointer that is stored in memory");
    put(code, "(");
    km_c_print_operand(&code->printer, child[0]);
    if (node->count > 1) {
        put(code, indexes || node->text[0] == '+' ? " + (long)" : " - (long)");
        km_c_print_operand(&code->printer, child[1]);
        if (indexes && loads)
            print_table_length(code, node);
        else
            print_row_length(code, row);
    }
    put(code, ")");
    return true;
}

static void print_converted(km_device_code *code, const km_c_type *type, const km_c_node *operand) {
    put(code, "(");
    km_device_declarator(code, type, type->element ? km_device_space(code, operand) : NULL, "");
    put(code, ")");
    km_c_print_operand(&code->printer, operand);
}

/* OpenCL overloads one name for all precisions, so each argument's type is spelled out. */
static bool print_library_call(km_device_code *code, const km_c_node *call) {
    km_library_kind kind = km_library_kind_of(call->symbol);
    if (!call->symbol)
        return km_device_refuse(code, "it calls a function through a pointer");
    if (call->symbol->value)
        return false;
    if (!km_library_is_pure(kind) && kind != KM_LIBRARY_RETURNS)
        return km_device_refuse(code, "it calls %s", call->symbol->name);
    g_autofree char *name =
        g_strdup(call->symbol->name +
                 (g_str_has_prefix(call->symbol->name, "__builtin_") ? strlen("__builtin_") : 0));
    bool single =
        call->count > 1 &&
        g_str_equal(call->children[1]->type->name ? call->children[1]->type->name : "", "float");
    if (single && g_str_has_suffix(name, "f") && !g_str_equal(name, "isinf"))
        name[strlen(name) - 1] = '\0';
    put(code, "((");
    km_c_print_declarator(&code->printer, call->type, "");
    put(code, ")");
    if (call->count == 1) {
        put(code, "INFINITY)");
        return true;
    }
    put(code, km_word_in(name, "labs llabs") ? "abs" : name);
    for (size_t i = 1; i < call->count; i++) {
        put(code, i > 1 ? ", " : "(");
        print_converted(code, call->children[i]->type, call->children[i]);
    }
    put(code, "))");
    return true;
}

static bool print_expression(km_device_code *code, const km_c_node *node) {
    const char *cell =
        node->kind == KM_C_NAME ? g_hash_table_lookup(code->indirect, node->symbol) : NULL;
    if (cell) {
        g_string_append_printf(code->printer.text, "(*%s)", cell);
        return true;
    }
    if (node->kind == KM_C_DESIGNATED && code->is_outlined &&
        node->children[0]->type->kind == KM_C_TYPE_POINTER) {
        g_string_append_printf(code->printer.text, "%s = 0",
                               node->text); /* it is read at its source */
        return true;
    }
    if (node->type->name)
        type_name(&code->printer, node->type);
    const km_c_type *pointee = node->type->element;
    bool rows = pointee && (is_variable_row(pointee) || pointee->kind == KM_C_TYPE_POINTER);
    switch (node->kind) {
    case KM_C_NAME:
        if (rows && pointee->kind == KM_C_TYPE_POINTER && node->parent->kind != KM_C_SUBSCRIPT)
            km_device_refuse(code, "it follows a pointer that is stored in memory");
        return false;
    case KM_C_SUBSCRIPT:
    case KM_C_DEREFERENCE:
    case KM_C_BINARY:
        return print_row(code, node);
    case KM_C_MEMBER:
        if (km_device_source(code, node) != node &&
            (!rows || node->parent->kind == KM_C_SUBSCRIPT)) {
            put(code, km_device_source(code, node)->symbol->name);
            return true;
        }
        return node->type->kind == KM_C_TYPE_POINTER &&
               km_device_refuse(code, "it follows a pointer that is stored in memory");
    case KM_C_STEP:
    case KM_C_ASSIGN:
    case KM_C_ADDRESS:
    case KM_C_CHOICE:
        return rows && !km_c_is(node, KM_C_ASSIGN, "=") &&
               km_device_refuse(code, "it moves a pointer to rows");
    case KM_C_SIZEOF:
        return node->integer < 0 && km_device_refuse(code, "it takes the size of a variable array");
    case KM_C_CALL:
        return print_library_call(code, node);
    case KM_C_CAST:
        if (node->type->kind != KM_C_TYPE_POINTER)
            return false;
        put(code, "(");
        print_converted(code, node->type, node->children[0]);
        put(code, ")");
        return true;
    default:
        return false;
    }
}

static char *text_of(km_device_code *code, const km_c_node *node) {
    GString *outer = code->printer.text, *text = code->printer.text = g_string_new(NULL);
    km_c_print_operand(&code->printer, node);
    code->printer.text = outer;
    return g_string_free(text, false);
}

char *km_combination(const char *operation, const char *a, const char *b) {
    if (operation[0] == 'm')
        return g_strdup_printf("%s %c %s ? %s : %s", b, operation[1] == 'i' ? '<' : '>', a, b, a);
    return g_strdup_printf("%s %s %s", a, operation, b);
}

void km_device_atomic(km_device_code *code, const km_c_type *type, const char *cell,
                      const char *operation, const char *value) {
    km_c_printer *printer = &code->printer;
    if (!km_c_is_arithmetic(type) || (type->size != 4 && type->size != 8)) {
        km_device_refuse(code, "OpenCL has no atomics on %s", type->spelling);
        return;
    }
    const char *own = type_name(printer, type), *name = own ? own : type->name;
    const char *word = type->size == 4 ? "int" : "long",
               *prefix = type->size == 4 ? "atomic" : "atom";
    g_autofree char *combined = km_combination(operation, "km_old.value", value);
    km_c_print_line(printer, "volatile __global %s *km_word = (volatile __global %s *)%s;", word,
                    word, cell);
    km_c_print_line(printer, "union { %s bits; %s value; } km_old, km_new;", word, name);
    km_c_print_line(printer, "%s km_seen = %s_add(km_word, 0);", word, prefix);
    km_c_print_line(printer, "do {");
    km_c_print_line(printer, "    km_old.bits = km_seen;");
    km_c_print_line(printer, "    km_new.value = %s;", combined);
    km_c_print_line(printer, "    km_seen = %s_cmpxchg(km_word, km_old.bits, km_new.bits);",
                    prefix);
    km_c_print_line(printer, "} while (km_seen != km_old.bits);");
}

static void print_atomic(km_device_code *code, const km_c_node *statement) {
    const km_c_node *change = statement->kind == KM_C_EVALUATE ? statement->children[0] : statement;
    const km_c_pragma *pragma = km_c_directive(statement, "atomic");
    if ((change->kind != KM_C_STEP && !km_c_is(change, KM_C_ASSIGN, "+= -= *= /= &= |= ^=")) ||
        !km_c_is_arithmetic(change->type) ||
        (pragma->clause_count && !km_c_clause_named(pragma, "update"))) {
        km_device_refuse(code, "line %u has an atomic that is not a plain update",
                         statement->span.line);
        return;
    }
    const km_c_node *operand = change->children[change->count - 1];
    g_autofree char *target = text_of(code, change->children[0]),
                    *cell = g_strconcat("&", target, NULL);
    g_autofree char *value = change->kind == KM_C_STEP ? g_strdup("1") : text_of(code, operand);
    bool adds = strchr("+-", change->text[0]) && operand->type->kind == KM_C_TYPE_INTEGER;
    if (adds && change->type->kind == KM_C_TYPE_INTEGER && change->type->size == 4) {
        km_c_print_line(&code->printer, "atomic_%s(%s, %s);",
                        change->text[0] == '+' ? "add" : "sub", cell, value);
        return;
    }
    km_c_print_line(&code->printer, "{");
    code->printer.depth++;
    const char *name = type_name(&code->printer, operand->type);
    km_c_print_line(&code->printer, "%s km_amount = %s;", name ? name : operand->type->name, value);
    km_device_atomic(code, change->type, cell, (char[]){change->text[0], '\0'}, "km_amount");
    code->printer.depth--;
    km_c_print_line(&code->printer, "}");
}

static bool print_declaration(km_device_code *code, const km_c_node *node) {
    const km_c_symbol *variable = node->symbol;
    if (variable->kind != KM_C_SYMBOL_VARIABLE)
        return true; /* records are defined once, before the kernel */
    if (km_c_is_global(variable))
        km_device_refuse(code, "it declares the static variable %s", variable->name);
    if (variable->type->element && variable->type->element->kind == KM_C_TYPE_POINTER)
        km_device_refuse(code, "it follows a pointer that is stored in memory");
    g_string_append_printf(code->printer.text, "%*s", (int)(4 * code->printer.depth), "");
    km_device_declarator(code, variable->type, g_hash_table_lookup(code->spaces, variable),
                         variable->name);
    if (node->children[0]) {
        put(code, " = ");
        if (km_c_is(node->children[0], KM_C_BINARY, ","))
            km_c_print_operand(&code->printer, node->children[0]);
        else
            km_c_print(&code->printer, node->children[0]);
    }
    put(code, ";\n");
    return true;
}

static bool replace(km_c_printer *printer, const km_c_node *node) {
    km_device_code *code = printer->data;
    if (node->kind < KM_C_EVALUATE)
        return print_expression(code, node);
    if (km_c_directive(node, "atomic")) {
        print_atomic(code, node);
        return true;
    }
    for (size_t i = 0; i < node->pragma_count; i++)
        if (node->pragmas[i]->directive && !g_str_equal(node->pragmas[i]->directive, "simd"))
            km_device_refuse(code, "it has the directive '%s' inside", node->pragmas[i]->directive);
    return node->kind == KM_C_DECLARE && print_declaration(code, node);
}

void km_device_code_init(km_device_code *code, const km_usage *usage, const km_c_node *loop) {
    *code = (km_device_code){.usage = usage,
                             .loops = {loop},
                             .depth = 1,
                             .printer = {.text = g_string_new(NULL),
                                         .replace = replace,
                                         .type_name = type_name,
                                         .data = code},
                             .results = g_array_new(false, false, sizeof(km_result_cell)),
                             .spaces = g_hash_table_new(NULL, NULL),
                             .indirect = g_hash_table_new(NULL, NULL),
                             .needs = g_ptr_array_new()};
}

void km_device_code_clear(km_device_code *code) {
    g_string_free(code->printer.text, true);
    g_array_unref(code->results);
    g_hash_table_unref(code->spaces);
    g_hash_table_unref(code->indirect);
    g_ptr_array_unref(code->needs);
    g_free(code->refusal);
}
