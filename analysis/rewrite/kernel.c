/* The text of a kernel around its head: helpers before it, and the loop and its results after. */
#include "analysis/rewrite/device.h"

#include "analysis/loops/patterns.h"
#include "analysis/parse.h"
#include "formats/c/tokens.h"

static const char opening[] = "#ifdef cl_khr_fp64\n"
                              "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n"
                              "#endif\n"
                              "#ifdef cl_khr_int64_base_atomics\n"
                              "#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable\n"
                              "#endif\n";

static bool is_reserved(const km_c_symbol *symbol) {
    return km_word_in(symbol->name,
                      "global local constant private generic kernel half pipe uchar ushort uint "
                      "ulong read_only write_only read_write true false") ||
           (strpbrk(symbol->name, "23468") &&
            g_regex_match_simple("^(u?(char|short|int|long)|float|double|half)(2|3|4|8|16)$",
                                 symbol->name, 0, 0));
}

/* A helper may have the name of a built-in function, and anything that of a keyword. */
static void rename_clashes(km_device_code *code) {
    const GPtrArray *symbols = code->usage->tree->symbols;
    g_autoptr(GHashTable) renamed = g_hash_table_new(g_str_hash, g_str_equal);
    for (unsigned i = 0; i < symbols->len; i++) {
        const km_c_symbol *symbol = symbols->pdata[i];
        bool helper =
            symbol->kind == KM_C_SYMBOL_FUNCTION && g_ptr_array_find(code->needs, symbol, NULL);
        bool printed = symbol->kind != KM_C_SYMBOL_TYPEDEF &&
                       symbol->kind != KM_C_SYMBOL_FUNCTION && !symbol->is_system;
        bool matters = helper ? symbol->value != NULL : printed && is_reserved(symbol);
        if (matters && g_hash_table_add(renamed, (char *)symbol->name))
            g_string_append_printf(code->printer.text, "#undef %s\n#define %s %s_\n", symbol->name,
                                   symbol->name, symbol->name);
    }
}

static void print_helper(km_device_code *code, const km_c_symbol *function, unsigned position) {
    g_autoptr(GPtrArray) calls = km_c_find(function->value, KM_C_CALL);
    for (unsigned i = 0, place = 0; i < calls->len; i++)
        if (g_ptr_array_find(code->needs, ((const km_c_node *)calls->pdata[i])->symbol, &place) &&
            place >= position)
            km_device_refuse(code, "%s is recursive", function->name);
    g_autoptr(GPtrArray) used = km_c_free_variables(function->value);
    for (unsigned i = 0; i < used->len; i++) {
        const km_c_symbol *variable = used->pdata[i];
        if (!variable->owner && !km_is_table(code->usage, variable))
            km_device_refuse(code, "%s uses the global %s", function->name, variable->name);
    }
    if (function->type->element->element)
        km_device_refuse(code, "%s returns a pointer", function->name);
    GString *text = code->printer.text;
    km_c_print_declarator(&code->printer, function->type->element, function->name);
    g_string_append(text, function->member_count ? "(" : "(void");
    for (size_t i = 0; i < function->member_count; i++) {
        const km_c_symbol *parameter = function->members[i];
        g_string_append(text, i ? ", " : "");
        km_device_declarator(code, parameter->type, g_hash_table_lookup(code->spaces, parameter),
                             parameter->name);
    }
    g_string_append(text, ") ");
    km_c_print(&code->printer, function->value);
}

void km_device_begin(km_device_code *code, const km_c_node *root) {
    GString *text = code->printer.text;
    km_c_add_needs(code->needs, root);
    km_infer_spaces(code, root);
    g_string_append(text, opening);
    rename_clashes(code);
    for (unsigned i = 0; i < code->needs->len; i++) {
        const km_c_symbol *symbol = code->needs->pdata[i];
        if (km_c_is_record(symbol)) {
            if (symbol->member_count)
                km_c_print_record(&code->printer, symbol);
        } else if (symbol->kind == KM_C_SYMBOL_FUNCTION && symbol->value) {
            print_helper(code, symbol, i);
        } else if (km_is_table(code->usage, symbol)) {
            g_string_append(text, "__constant ");
            km_c_print_declarator(&code->printer, symbol->type, symbol->name);
            g_string_append(text, " = ");
            km_c_print(&code->printer, symbol->value);
            g_string_append(text, ";\n");
        }
    }
}

static bool rises(const km_c_counted *counted) {
    return counted->relation[0] == '!' ? counted->step > 0 : counted->relation[0] == '<';
}

static void print_step(km_c_printer *printer, const km_c_counted *counted, bool negated) {
    g_string_append(printer->text, counted->subtracts != negated ? "(-(long)" : "((long)");
    if (counted->step_node)
        km_c_print_operand(printer, counted->step_node);
    g_string_append(printer->text, counted->step_node ? ")" : "1)");
}

/* It may be negative where there is no turn. */
void km_print_trip_count(km_c_printer *printer, const km_c_node *loop) {
    km_c_counted counted;
    km_c_counted_loop(loop, &counted);
    g_string_append(printer->text, ABS(counted.step) == 1 ? "((long)" : "(((long)");
    km_c_print_operand(printer, rises(&counted) ? counted.limit : counted.first);
    g_string_append(printer->text, " - (long)");
    km_c_print_operand(printer, rises(&counted) ? counted.first : counted.limit);
    g_string_append(printer->text, km_word_in(counted.relation, "<= >=") ? " + 1" : "");
    if (ABS(counted.step) != 1) {
        g_string_append(printer->text, " - 1 + ");
        print_step(printer, &counted, !rises(&counted));
        g_string_append(printer->text, ") / ");
        print_step(printer, &counted, !rises(&counted));
    }
    g_string_append(printer->text, ")");
}

/* How many subscripts of the last dimension move with a loop's counter. */
static size_t adjacency(const km_c_node *loop, const km_c_symbol *counter) {
    g_autoptr(GPtrArray) subscripts = km_c_find(loop, KM_C_SUBSCRIPT);
    size_t count = 0;
    for (unsigned i = 0; i < subscripts->len; i++) {
        const km_c_node *subscript = subscripts->pdata[i],
                        *index = km_c_bare(subscript->children[1]);
        while (km_c_is(index, KM_C_BINARY, "+ -"))
            index = km_c_bare(index->children[km_c_mentions(index->children[1], counter)]);
        count += !subscript->type->element && km_c_variable(index) == counter;
    }
    return count;
}

/* Neighbouring work-items take neighbouring values of the counter that walks along memory. */
static void print_counters(km_device_code *code, const km_c_counted *counted) {
    km_c_printer *printer = &code->printer;
    size_t fastest = code->depth - 1;
    for (size_t i = fastest; i-- > 0;)
        if (adjacency(code->loops[0], counted[i].counter) >
            adjacency(code->loops[0], counted[fastest].counter))
            fastest = i;
    km_c_print_line(printer, "long km_rest = km_turn;");
    for (size_t n = 0, next = code->depth; n < code->depth; n++) {
        next -= !n ? 0U : next - 1 == fastest ? 2U : 1U;
        size_t i = n ? next : fastest;
        g_string_append(printer->text, "        ");
        km_c_print_declarator(printer, counted[i].counter->type, counted[i].counter->name);
        g_string_append_printf(printer->text, " = km_first%zu + ", i);
        if (n + 1 < code->depth)
            g_string_append_printf(
                printer->text,
                "km_rest %% km_count%zu * km_step%zu;\n        km_rest /= km_count%zu;\n", i, i, i);
        else
            g_string_append_printf(printer->text, "km_rest * km_step%zu;\n", i);
    }
}

static void print_bounds(km_device_code *code, km_c_counted *counted) {
    km_c_printer *printer = &code->printer;
    km_c_print_line(printer, "long km_turns = 1;");
    for (size_t i = 0; i < code->depth; i++) {
        g_string_append_printf(printer->text, "    const long km_first%zu = ", i);
        km_c_print_operand(printer, counted[i].first);
        g_string_append_printf(printer->text, ", km_step%zu = ", i);
        print_step(printer, &counted[i], false);
        g_string_append_printf(printer->text, ";\n    const long km_count%zu = ", i);
        km_print_trip_count(printer, code->loops[i]);
        g_string_append_printf(printer->text,
                               ";\n    km_turns *= km_count%zu > 0 ? km_count%zu : 0;\n", i, i);
    }
}

static const char *identity(const char *operation, const km_c_type *type) {
    static const char *const least[2][2] = {{"0", "0"}, {"INT_MIN", "LONG_MIN"}};
    static const char *const most[2][2] = {{"UINT_MAX", "ULONG_MAX"}, {"INT_MAX", "LONG_MAX"}};
    bool is_min = g_str_equal(operation, "min");
    if (operation[0] == 'm' && type->kind == KM_C_TYPE_REAL)
        return is_min ? "INFINITY" : "-INFINITY";
    if (operation[0] == 'm')
        return (is_min ? most : least)[type->is_signed][type->size > 4];
    return km_word_in(operation, "* &&") ? "1" : g_str_equal(operation, "&") ? "-1" : "0";
}

/* A tree in local memory, then one atomic for the group. */
static void print_reduction(km_device_code *code, const km_result_cell *result, size_t number) {
    km_c_printer *printer = &code->printer;
    g_autofree char *own = g_strdup_printf("km_part%zu[km_lane]", number);
    g_autofree char *other = g_strdup_printf("km_part%zu[km_lane + km_half]", number);
    g_autofree char *combined = km_combination(result->operation, own, other);
    km_c_print_line(printer, "%s = %s;", own, result->variable->name);
    km_c_print_line(printer,
                    "for (size_t km_half = get_local_size(0) / 2; km_half > 0; km_half /= 2) {");
    km_c_print_line(printer, "    barrier(CLK_LOCAL_MEM_FENCE);");
    km_c_print_line(printer, "    if (km_lane < km_half)");
    km_c_print_line(printer, "        %s = %s;", own, combined);
    km_c_print_line(printer, "}");
    km_c_print_line(printer, "if (km_lane == 0) {");
    printer->depth++;
    km_device_atomic(code, result->variable->type, result->cell, result->operation, own);
    printer->depth--;
    km_c_print_line(printer, "}");
}

static void declare_results(km_device_code *code) {
    bool reduces = false;
    for (unsigned i = 0; i < code->results->len; i++) {
        const km_result_cell *result = &g_array_index(code->results, km_result_cell, i);
        const km_c_type *type = result->variable->type;
        if (!km_c_is_arithmetic(type) ||
            (result->operation && !km_word_in(result->operation, "+ * & | ^ && || min max")))
            km_device_refuse(code, "%s is not a number, or has an operation of its own",
                             result->variable->name);
        g_string_append(code->printer.text, "    ");
        km_c_print_declarator(&code->printer, type, result->variable->name);
        g_string_append_printf(code->printer.text, " = %s;\n",
                               result->operation ? identity(result->operation, type) : "0");
        if (!result->operation)
            continue;
        g_autofree char *part = g_strdup_printf("km_part%u[256]", i);
        g_string_append(code->printer.text, "    __local ");
        km_c_print_declarator(&code->printer, type, part);
        g_string_append(code->printer.text, ";\n");
        reduces = true;
    }
    if (reduces)
        km_c_print_line(&code->printer, "const size_t km_lane = get_local_id(0);");
}

static void print_turns(km_device_code *code, const km_c_counted *counted) {
    km_c_printer *printer = &code->printer;
    const km_c_node *body = code->loops[code->depth - 1]->children[KM_C_FOR_BODY];
    bool continues = km_has_kind(body, KM_C_CONTINUE);
    km_c_print_line(printer, "for (long km_turn = get_global_id(0); km_turn < km_turns; km_turn += "
                             "get_global_size(0)) {");
    printer->depth++;
    print_counters(code, counted);
    km_c_print_line(printer, continues ? "do {" : "{");
    printer->depth++;
    for (size_t i = 0; i < (body->kind == KM_C_BLOCK && !body->pragma_count ? body->count : 1); i++)
        km_c_print(printer,
                   body->kind == KM_C_BLOCK && !body->pragma_count ? body->children[i] : body);
    printer->depth--;
    km_c_print_line(printer, continues ? "} while (0);" : "}");
    for (unsigned i = 0; i < code->results->len; i++) {
        const km_result_cell *result = &g_array_index(code->results, km_result_cell, i);
        if (!result->operation)
            km_c_print_line(printer, "if (km_turn == km_turns - 1) *%s = %s;", result->cell,
                            result->variable->name);
    }
    printer->depth--;
    km_c_print_line(printer, "}");
}

static bool read_loops(km_device_code *code, km_c_counted *counted) {
    for (size_t i = 0; i < code->depth; i++) {
        if (!km_c_counted_loop(code->loops[i], &counted[i]) ||
            counted[i].counter->type->kind != KM_C_TYPE_INTEGER)
            return km_device_refuse(code, "its counter is not an integer");
        for (size_t part = 0; part < KM_C_FOR_BODY; part++)
            for (size_t outer = 0; outer < i; outer++)
                if (km_c_mentions(code->loops[i]->children[part], counted[outer].counter))
                    return km_device_refuse(code, "its collapsed loops are not rectangular");
        for (unsigned k = 0; k < code->results->len; k++)
            if (g_array_index(code->results, km_result_cell, k).variable == counted[i].counter)
                return km_device_refuse(code, "its counter is used after it");
    }
    return true;
}

char *km_device_finish(km_device_code *code, GError **error) {
    km_c_counted counted[KM_MOST_FLATTENED];
    if (read_loops(code, counted)) {
        print_bounds(code, counted);
        declare_results(code);
        print_turns(code, counted);
        for (unsigned i = 0; i < code->results->len; i++)
            if (g_array_index(code->results, km_result_cell, i).operation)
                print_reduction(code, &g_array_index(code->results, km_result_cell, i), i);
        g_string_append(code->printer.text, "}\n");
    }
    if (code->printer.unprintable)
        km_device_refuse(code, "line %u has something that OpenCL lacks",
                         code->printer.unprintable->span.line);
    if (code->refusal) {
        km_fail(error, "%s", code->refusal);
        return NULL;
    }
    CXTranslationUnit unit = km_parse(
        &(km_code){.source = code->printer.text->str, .options = "-cl-std=CL1.2"}, NULL, error);
    clang_disposeTranslationUnit(unit);
    if (!unit)
        g_prefix_error(error, "it is not valid as OpenCL C: ");
    return unit ? g_strdup(code->printer.text->str) : NULL;
}
