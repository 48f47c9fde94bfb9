#include "analysis/dataflow/print.h"

#include <inttypes.h>
#include <string.h>

enum { COMMENT_COLUMN = 64 };

static const char block_indent[] = "       ";

/* Within a list, a number is an instruction's, and a pair is an object and what defined it. */
static void print_member(GString *out, const json_t *member) {
    const json_t *instruction = json_is_array(member) ? json_array_get(member, 1) : member;
    const char *name =
        json_string_value(json_is_array(member) ? json_array_get(member, 0) : member);
    g_string_append(out, name ? name : "");
    if (json_is_integer(instruction))
        g_string_append_printf(out, "#%" JSON_INTEGER_FORMAT, json_integer_value(instruction));
    else if (json_is_null(instruction))
        g_string_append(out, "#start");
}

/* The fewest digits that give the same number. */
static void print_real(GString *out, double real) {
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    g_ascii_formatd(text, sizeof text, "%.15g", real);
    if (g_ascii_strtod(text, NULL) != real)
        g_ascii_dtostr(text, sizeof text, real);
    g_string_append(out, text);
}

static void print_value(GString *out, const json_t *value) {
    if (json_is_array(value)) {
        g_string_append_c(out, '{');
        for (size_t i = 0; i < json_array_size(value); i++)
            print_member(g_string_append(out, i ? ", " : ""), json_array_get(value, i));
        g_string_append_c(out, '}');
    } else if (json_is_real(value)) {
        print_real(out, json_real_value(value));
    } else if (json_is_integer(value)) {
        g_string_append_printf(out, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    } else {
        g_string_append(out, json_string_value(value));
    }
}

static void print_fact(GString *out, const char *key, const json_t *value) {
    g_string_append(out, json_is_false(value) ? "not " : "");
    for (; *key; key++)
        g_string_append_c(out, *key == '_' ? ' ' : *key);
    if (!json_is_boolean(value))
        print_value(g_string_append_c(out, ' '), value);
}

static void print_line(GString *out, const char *indent, const char *subject, const char *key,
                       const json_t *value) {
    g_string_append_printf(out, "%s; %s%s", indent, subject, *subject ? " " : "");
    print_fact(out, key, value);
    g_string_append_c(out, '\n');
}

static bool is_fact(const char *key) {
    static const char *const others[] = {"name",   "arguments", "blocks", "instructions",
                                         "number", "text",      "out",    NULL};
    return !g_strv_contains(others, key);
}

void km_print_facts(GString *out, const char *indent, json_t *object) {
    const char *key, *subject;
    json_t *value, *each;
    json_object_foreach(object, key, value) {
        json_object_foreach(value, subject, each) print_line(out, indent, subject, key, each);
        if (is_fact(key) && !json_is_object(value))
            print_line(out, indent, "", key, value);
    }
}

static void print_instruction(GString *out, json_t *instruction) {
    size_t start = out->len;
    g_string_append_printf(out, "%5" PRId64 "  ", km_json_get_int(instruction, "number"));
    for (const char *at = km_json_get_text(instruction, "text"); *at; at++) {
        g_string_append_c(out, *at);
        if (*at == '\n') {
            start = out->len;
            g_string_append(out, block_indent + 2);
        }
    }
    const char *key, *separator = " ; ";
    json_t *value;
    json_object_foreach(instruction, key, value) {
        if (!is_fact(key))
            continue;
        while (out->len - start < COMMENT_COLUMN)
            g_string_append_c(out, ' ');
        print_fact(g_string_append(out, separator), key, value);
        separator = "; ";
    }
    g_string_append_c(out, '\n');
}

static void print_block(GString *out, json_t *block) {
    g_string_append_printf(out, "%s:\n", km_json_get_text(block, "name") + strlen("%"));
    km_print_facts(out, block_indent, block);
    const json_t *instructions = json_object_get(block, "instructions");
    for (size_t i = 0; i < json_array_size(instructions); i++)
        print_instruction(out, json_array_get(instructions, i));
    if (json_object_get(block, "out"))
        print_line(out, block_indent, "", "out", json_object_get(block, "out"));
}

void km_print_function(GString *out, json_t *function) {
    const json_t *arguments = json_object_get(function, "arguments"),
                 *blocks = json_object_get(function, "blocks");
    g_string_append_printf(out, "\n%s(", km_json_get_text(function, "name"));
    for (size_t i = 0; i < json_array_size(arguments); i++)
        print_member(g_string_append(out, i ? ", " : ""), json_array_get(arguments, i));
    g_string_append(out, ")\n");
    km_print_facts(out, block_indent, function);
    for (size_t i = 0; i < json_array_size(blocks); i++)
        print_block(out, json_array_get(blocks, i));
}
