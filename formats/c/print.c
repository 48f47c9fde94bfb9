#include "formats/c/print.h"

#include "formats/c/tokens.h"

#include <inttypes.h>
#include <math.h>

/* How tightly an expression binds. The binary operators lie between a choice and a prefix. */
enum { COMMA, ASSIGNMENT, CHOICE, PREFIX = 13, POSTFIX };

static void print_at(km_c_printer *printer, const km_c_node *node, int least);

static void put(km_c_printer *printer, const char *text) {
    g_string_append(printer->text, text);
}

static void give_up(km_c_printer *printer, const km_c_node *node) {
    if (!printer->unprintable)
        printer->unprintable = node;
}

static void indent(km_c_printer *printer) {
    g_string_append_printf(printer->text, "%*s", (int)(4 * printer->depth), "");
}

void km_c_print_line(km_c_printer *printer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    indent(printer);
    g_string_append_vprintf(printer->text, format, arguments);
    put(printer, "\n");
    va_end(arguments);
}

static bool needs_parentheses(const km_c_type *pointer) {
    km_c_type_kind kind = pointer->element->kind;
    return kind == KM_C_TYPE_ARRAY || kind == KM_C_TYPE_FUNCTION;
}

static void print_qualifiers(km_c_printer *printer, const km_c_type *type) {
    put(printer, type->is_const ? "const " : "");
    put(printer, type->is_volatile ? "volatile " : "");
    put(printer, type->is_restrict ? "__restrict " : "");
}

static void print_before_name(km_c_printer *printer, const km_c_type *type) {
    if (!type->element) {
        const char *name = printer->type_name ? printer->type_name(printer, type) : NULL;
        print_qualifiers(printer, type);
        g_string_append_printf(printer->text, "%s ", name ? name : type->name);
        return;
    }
    print_before_name(printer, type->element);
    if (type->kind == KM_C_TYPE_POINTER) {
        put(printer, needs_parentheses(type) ? "(*" : "*");
        print_qualifiers(printer, type);
    }
}

static void print_after_name(km_c_printer *printer, const km_c_type *type) {
    for (; type->element; type = type->element) {
        if (type->kind == KM_C_TYPE_POINTER) {
            put(printer, needs_parentheses(type) ? ")" : "");
        } else if (type->kind == KM_C_TYPE_FUNCTION) {
            put(printer, type->length == 0 ? "(void" : "(");
            for (int64_t i = 0; i < type->length; i++) {
                put(printer, i ? ", " : "");
                km_c_print_declarator(printer, type->parameters[i], "");
            }
            put(printer, type->is_variable && type->length > 0 ? ", ...)" : ")");
        } else if (type->length >= 0) {
            g_string_append_printf(printer->text, "[%" PRId64 "]", type->length);
        } else {
            put(printer, "[");
            if (type->extent)
                print_at(printer, type->extent, ASSIGNMENT);
            else if (type->is_variable)
                put(printer, "*"); /* no compiler takes this outside a prototype */
            put(printer, "]");
        }
    }
}

void km_c_print_declarator(km_c_printer *printer, const km_c_type *type, const char *name) {
    print_before_name(printer, type);
    if (!*name && printer->text->str[printer->text->len - 1] == ' ')
        g_string_truncate(printer->text, printer->text->len - 1);
    put(printer, name);
    print_after_name(printer, type);
}

void km_c_print_record(km_c_printer *printer, const km_c_symbol *record) {
    km_c_print_line(printer, "%s {", record->type->name);
    printer->depth++;
    for (size_t i = 0; i < record->member_count; i++) {
        const km_c_symbol *field = record->members[i];
        const km_c_symbol *inner = *field->name ? NULL : field->type->record;
        if (inner) {
            km_c_type untagged = {.name = inner->kind == KM_C_SYMBOL_UNION ? "union" : "struct"};
            km_c_symbol anonymous = *inner;
            anonymous.type = &untagged;
            km_c_print_record(printer, &anonymous);
            continue;
        }
        indent(printer);
        km_c_print_declarator(printer, field->type, field->name);
        if (field->bits || !*field->name)
            g_string_append_printf(printer->text, " : %u", field->bits);
        put(printer, ";\n");
    }
    printer->depth--;
    km_c_print_line(printer, "};");
    if (record->is_packed)
        give_up(printer, record->declaration);
}

static int binding(const km_c_node *node) {
    static const char *const levels[] = {"||",    "&&",        "|",     "^",   "&",
                                         "== !=", "< <= > >=", "<< >>", "+ -", "* / %"};
    switch (node->kind) {
    case KM_C_BINARY:
        for (int i = 0; i < (int)G_N_ELEMENTS(levels); i++)
            if (km_word_in(node->text, levels[i]))
                return CHOICE + 1 + i;
        return COMMA;
    case KM_C_ASSIGN:
        return ASSIGNMENT;
    case KM_C_CHOICE:
        return CHOICE;
    case KM_C_STEP:
        return node->is_prefix ? PREFIX : POSTFIX;
    case KM_C_CAST:
        return node->is_implicit ? binding(node->children[0]) : PREFIX;
    case KM_C_UNARY:
    case KM_C_ADDRESS:
    case KM_C_DEREFERENCE:
        return PREFIX;
    default:
        return POSTFIX;
    }
}

static void print_integer(km_c_printer *printer, int64_t value, const km_c_type *type) {
    const char *suffix = type->size > 4 ? "L" : "";
    if (!type->is_signed && type->size >= 4)
        g_string_append_printf(printer->text, "%" PRIu64 "U%s", (uint64_t)value, suffix);
    else if (value < 0)
        g_string_append_printf(printer->text, "(%" PRId64 "%s - 1)", value + 1, suffix);
    else
        g_string_append_printf(printer->text, "%" PRId64 "%s", value, suffix);
}

/* With the fewest digits that give the same value. */
static void print_real(km_c_printer *printer, const km_c_node *node) {
    if (node->text) {
        put(printer, node->text);
        return;
    }
    bool single = node->type->size == 4;
    char digits[G_ASCII_DTOSTR_BUF_SIZE], format[8];
    for (int precision = 6; precision <= 17; precision++) {
        g_snprintf(format, sizeof format, "%%.%dg", precision);
        double read =
            g_ascii_strtod(g_ascii_formatd(digits, sizeof digits, format, node->real), NULL);
        if ((single ? (double)(float)read : read) == node->real)
            break;
    }
    g_string_append_printf(printer->text, "%s%s%s", digits, strpbrk(digits, ".e") ? "" : ".0",
                           single ? "f" : "");
    if (!isfinite(node->real))
        give_up(printer, node);
}

static void print_list(km_c_printer *printer, const km_c_node *node, size_t first,
                       const char *opening, const char *closing) {
    put(printer, opening);
    for (size_t i = first; i < node->count; i++) {
        put(printer, i > first ? ", " : "");
        print_at(printer, node->children[i], ASSIGNMENT);
    }
    put(printer, closing);
}

static void print_cast(km_c_printer *printer, const km_c_node *node) {
    if (!node->is_implicit) {
        put(printer, "(");
        km_c_print_declarator(printer, node->type, "");
        put(printer, ")");
    }
    print_at(printer, node->children[0], binding(node));
}

static void print_sizeof(km_c_printer *printer, const km_c_node *node) {
    if (node->integer >= 0)
        print_integer(printer, node->integer, node->type);
    else if (node->count == 1 && node->children[0]->type->kind == KM_C_TYPE_ARRAY)
        print_list(printer, node, 0, "(sizeof(", "))");
    else
        give_up(printer, node);
}

static void print_expression(km_c_printer *printer, const km_c_node *node) {
    const km_c_node *const *child = node->children;
    int own = binding(node);
    switch (node->kind) {
    case KM_C_INTEGER:
        print_integer(printer, node->integer, node->type);
        break;
    case KM_C_REAL:
        print_real(printer, node);
        break;
    case KM_C_STRING:
        put(printer, node->text);
        break;
    case KM_C_NAME:
        if (node->symbol->kind == KM_C_SYMBOL_ENUMERATOR)
            print_integer(printer, node->symbol->number, node->type);
        else
            put(printer, node->symbol->name);
        break;
    case KM_C_UNARY:
    case KM_C_ADDRESS:
    case KM_C_DEREFERENCE:
    case KM_C_STEP:
        put(printer, own == PREFIX ? node->text : "");
        print_at(printer, child[0], POSTFIX); /* so that - -x does not become --x */
        put(printer, own == PREFIX ? "" : node->text);
        break;
    case KM_C_BINARY:
    case KM_C_ASSIGN:
        print_at(printer, child[0], own + (own == ASSIGNMENT));
        g_string_append_printf(printer->text, own == COMMA ? "%s " : " %s ", node->text);
        print_at(printer, child[1], own + (own != ASSIGNMENT));
        break;
    case KM_C_CHOICE:
        for (size_t i = 0; i < 3; i++) {
            put(printer, (const char *[]){"", " ? ", " : "}[i]);
            print_at(printer, child[i], CHOICE + 1);
        }
        break;
    case KM_C_CALL:
    case KM_C_SUBSCRIPT:
        print_at(printer, child[0], POSTFIX);
        print_list(printer, node, 1, node->kind == KM_C_CALL ? "(" : "[",
                   node->kind == KM_C_CALL ? ")" : "]");
        break;
    case KM_C_MEMBER:
        print_at(printer, child[0], POSTFIX);
        g_string_append_printf(printer->text, "%s%s", node->text, node->symbol->name);
        break;
    case KM_C_CAST:
    case KM_C_COMPOUND:
        print_cast(printer, node);
        break;
    case KM_C_SIZEOF:
        print_sizeof(printer, node);
        break;
    case KM_C_LIST:
        print_list(printer, node, 0, "{", "}");
        break;
    case KM_C_DESIGNATED:
        put(printer, node->text);
        print_list(printer, node, 0, " = ", "");
        break;
    case KM_C_BLOCK_VALUE:
        put(printer, "(\n");
        km_c_print(printer, child[0]);
        indent(printer);
        put(printer, ")");
        break;
    default:
        give_up(printer, node);
    }
}

static void print_at(km_c_printer *printer, const km_c_node *node, int least) {
    if (printer->replace && printer->replace(printer, node))
        return;
    bool wrapped = binding(node) < least;
    put(printer, wrapped ? "(" : "");
    print_expression(printer, node);
    put(printer, wrapped ? ")" : "");
}

void km_c_print_operand(km_c_printer *printer, const km_c_node *node) {
    print_at(printer, node, POSTFIX);
}

static void print_function(km_c_printer *printer, const km_c_node *node) {
    const km_c_symbol *function = node->symbol;
    const km_c_node *body = node->children[0];
    g_autoptr(GString) head = g_string_new(function->name);
    GString *text = printer->text;
    printer->text = head;
    put(printer, function->member_count ? "(" : "(void");
    for (size_t i = 0; i < function->member_count; i++) {
        put(printer, i ? ", " : "");
        km_c_print_declarator(printer, function->members[i]->type, function->members[i]->name);
    }
    put(printer, function->type->is_variable ? ", ...)" : ")");
    printer->text = text;
    if (body)
        km_c_print_declarator(printer, function->type->element, head->str);
    else
        km_c_print_declarator(printer, function->type, function->name);
    put(printer, body ? "\n" : ";\n");
    if (body)
        km_c_print(printer, body);
}

static void print_variable(km_c_printer *printer, const km_c_node *node) {
    km_c_print_declarator(printer, node->symbol->type, node->symbol->name);
    if (node->children[0]) {
        put(printer, " = ");
        print_at(printer, node->children[0], ASSIGNMENT);
    }
    if (node->symbol->is_aliased)
        give_up(printer, node);
}

static void print_declaration(km_c_printer *printer, const km_c_node *node) {
    const km_c_symbol *symbol = node->symbol;
    if (km_c_is_record(symbol)) {
        if (symbol->declaration == node && symbol->member_count)
            km_c_print_record(printer, symbol);
        else
            km_c_print_line(printer, "%s;", symbol->type->name);
    } else if (symbol->kind == KM_C_SYMBOL_FUNCTION) {
        indent(printer);
        put(printer, symbol->is_static ? "static " : "");
        print_function(printer, node);
    } else if (symbol->kind == KM_C_SYMBOL_VARIABLE) {
        bool elsewhere = symbol->is_extern || symbol->declaration != node;
        indent(printer);
        put(printer, symbol->is_static ? "static " : elsewhere ? "extern " : "");
        put(printer, symbol->is_thread_local ? "_Thread_local " : "");
        print_variable(printer, node);
        put(printer, ";\n");
    }
}

/* Always in braces, so that a hook may print several statements for one. */
static void print_body(km_c_printer *printer, const km_c_node *body, const char *closing) {
    bool bare = body->kind == KM_C_BLOCK && !body->pragma_count;
    put(printer, "{\n");
    printer->depth++;
    for (size_t i = 0; i < (bare ? body->count : 1); i++)
        km_c_print(printer, bare ? body->children[i] : body);
    printer->depth--;
    indent(printer);
    put(printer, closing);
}

static void print_head(km_c_printer *printer, const char *before, const km_c_node *value,
                       const char *after) {
    put(printer, before);
    if (value)
        print_at(printer, value, COMMA);
    put(printer, after);
}

static void print_for(km_c_printer *printer, const km_c_node *node) {
    const km_c_node *start = node->children[KM_C_FOR_START];
    bool declares = start && start->kind == KM_C_DECLARATIONS;
    bool hoisted = declares && (start->count > 1 || start->children[0]->symbol->type->element);
    if (hoisted) {
        put(printer, "{\n");
        printer->depth++;
        km_c_print(printer, start);
        indent(printer);
    }
    print_head(printer, "for (", declares ? NULL : start, "");
    if (declares && !hoisted)
        print_variable(printer, start->children[0]);
    print_head(printer, "; ", node->children[KM_C_FOR_CONDITION], "; ");
    print_head(printer, "", node->children[KM_C_FOR_STEP], ") ");
    print_body(printer, node->children[KM_C_FOR_BODY], "}\n");
    if (hoisted) {
        printer->depth--;
        km_c_print_line(printer, "}");
    }
}

static void print_statement(km_c_printer *printer, const km_c_node *node) {
    const km_c_node *const *child = node->children;
    indent(printer);
    switch (node->kind) {
    case KM_C_EVALUATE:
        print_head(printer, "", child[0], ";\n");
        break;
    case KM_C_BLOCK: {
        km_c_node unmarked = *node;
        unmarked.pragma_count = 0;
        print_body(printer, &unmarked, "}\n");
        break;
    }
    case KM_C_IF:
        print_head(printer, "if (", child[0], ") ");
        print_body(printer, child[1], child[2] ? "} else " : "}\n");
        if (child[2])
            print_body(printer, child[2], "}\n");
        break;
    case KM_C_FOR:
        print_for(printer, node);
        break;
    case KM_C_WHILE:
    case KM_C_SWITCH:
        print_head(printer, node->kind == KM_C_WHILE ? "while (" : "switch (", child[0], ") ");
        print_body(printer, child[1], "}\n");
        break;
    case KM_C_DO:
        put(printer, "do ");
        print_body(printer, child[0], "} ");
        print_head(printer, "while (", child[1], ");\n");
        break;
    case KM_C_CASE:
        print_head(printer, child[0] ? "case " : "default", child[0], child[1] ? " ... " : "");
        print_head(printer, "", child[1], ":;\n");
        km_c_print(printer, child[2]);
        break;
    case KM_C_LABEL:
        print_head(printer, node->text, NULL, ":;\n");
        km_c_print(printer, child[0]);
        break;
    case KM_C_GOTO:
        g_string_append_printf(printer->text, "goto %s;\n", node->text);
        break;
    case KM_C_RETURN:
        print_head(printer, child[0] ? "return " : "return", child[0], ";\n");
        break;
    default:
        put(printer, node->kind == KM_C_BREAK      ? "break;\n"
                     : node->kind == KM_C_CONTINUE ? "continue;\n"
                                                   : ";\n");
    }
}

void km_c_print(km_c_printer *printer, const km_c_node *node) {
    if (printer->replace && printer->replace(printer, node))
        return;
    if (node->kind < KM_C_EVALUATE)
        print_expression(printer, node);
    else if (node->kind == KM_C_DECLARE)
        print_declaration(printer, node);
    else if (node->kind == KM_C_DECLARATIONS || node->kind == KM_C_UNIT)
        for (size_t i = 0; i < node->count; i++)
            km_c_print(printer, node->children[i]);
    else
        print_statement(printer, node);
}

char *km_c_text(const km_c_node *node) {
    km_c_printer printer = {.text = g_string_new(NULL)};
    km_c_print(&printer, node);
    return g_string_free(printer.text, false);
}
