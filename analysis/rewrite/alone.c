/* A loop by itself, for models to read. It has no directive, so the answer is not in the text. */
#include "analysis/loops/patterns.h"
#include "analysis/rewrite/plan.h"
#include "formats/c/print.h"

static int by_declaration(const void *first, const void *second) {
    const km_c_symbol *a = *(const km_c_symbol *const *)first,
                      *b = *(const km_c_symbol *const *)second;
    return (a->index > b->index) - (a->index < b->index);
}

GPtrArray *km_captured_by(const km_c_node *loop) {
    GPtrArray *variables = km_c_free_variables(loop);
    for (unsigned i = 0; i < variables->len; i++)
        for (const km_c_type *row = ((km_c_symbol *)variables->pdata[i])->type; row;
             row = row->element) {
            g_autoptr(GPtrArray) lengths =
                row->extent ? km_c_free_variables(row->extent) : g_ptr_array_new();
            for (unsigned k = 0; k < lengths->len; k++)
                if (!g_ptr_array_find(variables, lengths->pdata[k], NULL))
                    g_ptr_array_add(variables, lengths->pdata[k]);
        }
    g_ptr_array_sort(variables, by_declaration);
    return variables;
}

static void print_needs(km_c_printer *printer, const km_usage *usage, const km_c_node *loop) {
    g_autoptr(GPtrArray) needs = g_ptr_array_new();
    km_c_add_needs(needs, loop);
    for (unsigned i = 0; i < usage->tree->includes->len; i++)
        km_c_print_line(printer, "#include <%s>", (const char *)usage->tree->includes->pdata[i]);
    for (unsigned i = 0; i < needs->len; i++) {
        const km_c_symbol *symbol = needs->pdata[i];
        if (km_c_is_record(symbol)) {
            km_c_print_record(printer, symbol);
        } else if (symbol->kind == KM_C_SYMBOL_FUNCTION && symbol->value) {
            km_c_print(printer, symbol->declaration);
        } else {
            g_string_append(printer->text, "extern ");
            km_c_print_declarator(printer, symbol->type, symbol->name);
            g_string_append(printer->text, ";\n");
        }
    }
}

char *km_loop_alone(const km_usage *usage, const km_c_node *loop) {
    g_autoptr(GString) text = g_string_new(NULL), head = g_string_new("loop("),
                       kept = g_string_new(NULL);
    km_c_printer printer = {.text = head};
    g_autoptr(GPtrArray) variables = km_captured_by(loop);
    for (unsigned i = 0; i < variables->len; i++) {
        const km_c_symbol *variable = variables->pdata[i];
        if (!variable->owner)
            continue;
        g_string_append(head, g_str_has_suffix(head->str, "(") ? "" : ", ");
        km_c_print_declarator(&printer, variable->type, variable->name);
        /* What is used afterwards must not be optimized away. */
        if (km_is_plain_scalar(usage, variable) && km_is_assigned_in(usage, variable, loop) &&
            km_is_live_after(usage, variable, loop))
            g_string_append_printf(kept, ", %s", variable->name);
    }
    g_string_append(head, g_str_has_suffix(head->str, "(") ? "void)" : ")");
    printer.text = text;
    print_needs(&printer, usage, loop);
    g_string_append(text, "void used_afterwards(int, ...);\n");
    static const km_c_type nothing = {.name = "void"};
    km_c_print_declarator(
        &printer, km_has_kind(loop, KM_C_RETURN) ? km_c_function_of(loop)->type->element : &nothing,
        head->str);
    g_string_append(text, " {\n");
    printer.depth = 1;
    km_c_print(&printer, loop);
    g_string_append_printf(text, "    used_afterwards(0%s);\n}\n", kept->str);
    return printer.unprintable || km_has_kind(loop, KM_C_GOTO) ? NULL : g_strdup(text->str);
}
