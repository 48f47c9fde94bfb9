#include "harvest/openmp/bindings.h"

#include "formats/c/print.h"
#include "formats/launch/launch.h"

#include <string.h>

enum { DEEPEST_RECORD = 4, LEAST_SIZE = 8 };

static void bind(km_bindings *b, const km_c_symbol *variable);

char *km_span_text(km_c_span span) {
    return g_strndup(span.file->text + span.begin, span.end - span.begin);
}

G_GNUC_PRINTF(3, 4)
static void add(km_bindings *b, km_piece_kind piece, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(b->pieces[piece], format, arguments);
    va_end(arguments);
}

static void refuse(km_bindings *b, const char *name, const char *why) {
    if (!b->refusal)
        km_fail(&b->refusal, "%s %s", name, why);
}

/* A record may have no tag, and then only a typedef names it. */
static const char *typedef_of(km_c_printer *printer, const km_c_type *type) {
    const GPtrArray *symbols = ((const km_c_tree *)printer->data)->symbols;
    for (guint i = 0; type->kind == KM_C_TYPE_RECORD && i < symbols->len; i++) {
        const km_c_symbol *symbol = symbols->pdata[i];
        if (symbol->kind == KM_C_SYMBOL_TYPEDEF && symbol->type->kind == KM_C_TYPE_RECORD &&
            symbol->type->record == type->record)
            return symbol->name;
    }
    return NULL;
}

/* Adds `before`, a declaration whose name has the format, and `after`. */
G_GNUC_PRINTF(6, 7)
static void declare(km_bindings *b, GString *into, const char *before, const km_c_type *type,
                    const char *after, const char *format, ...) {
    for (const km_c_type *part = type; part; part = part->element) {
        g_autoptr(GPtrArray) lengths = km_c_free_variables(part->extent);
        for (guint i = 0; i < lengths->len; i++)
            bind(b, lengths->pdata[i]);
    }
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *name = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    km_c_printer printer = {.text = g_string_append(into, before),
                            .type_name = typedef_of,
                            .data = (void *)b->region->tree};
    km_c_print_declarator(&printer, type, name);
    g_string_append(into, after);
}

/* Replaces a whole word of the loop's text, unless it is a member or a part of a number. */
static void replace_word(km_bindings *b, const char *word, const char *after, const char *by) {
    g_autofree char *pattern = g_strdup_printf("(?<![\\w.$])(?<!->)\\Q%s\\E\\b%s", word, after);
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    g_autofree char *text = g_regex_replace_literal(regex, b->loop->str, -1, 0, by, 0, NULL);
    g_string_assign(b->loop, text);
}

static bool is_derived(const km_c_type *type) {
    return type->kind == KM_C_TYPE_POINTER || type->kind == KM_C_TYPE_ARRAY;
}

/* Whether the loop reads a pointer out of such a value. */
static bool holds_pointers(const km_bindings *b, const km_c_type *type) {
    while (type->kind == KM_C_TYPE_ARRAY)
        type = type->element;
    for (size_t i = 0; type->kind == KM_C_TYPE_RECORD && i < type->record->member_count; i++) {
        const km_c_symbol *field = type->record->members[i];
        if (km_region_uses(b->region, field) && holds_pointers(b, field->type))
            return true;
    }
    return type->kind == KM_C_TYPE_POINTER;
}

/* `open` of the inner dimensions get their lengths from parameters; so do all row pointers. */
static void pass_array(km_bindings *b, const km_c_type *type, const char *name, unsigned open) {
    const km_c_type *element = type->element;
    g_autoptr(GString) declarator = g_string_new(NULL);
    bool is_table = element->kind == KM_C_TYPE_POINTER;
    g_string_printf(declarator, open && !is_table ? "%s[]" : "%s", name);
    for (unsigned d = 1; is_table ? element->kind == KM_C_TYPE_POINTER : d <= open; d++) {
        add(b, KM_PIECE_ARRAYS, "long %s" KM_EXTENT_MARK "%u\n", name, d);
        if (!is_table)
            g_string_append_printf(declarator, "[%s" KM_EXTENT_MARK "%u]", name, d);
        element = element->element;
    }
    if (element->kind == KM_C_TYPE_FUNCTION)
        refuse(b, name, "points to a function");
    else if (holds_pointers(b, element))
        refuse(b, name, "has elements that hold pointers, which no recipe can fill");
    km_c_type pointer = {
        .kind = KM_C_TYPE_POINTER, .element = type->element, .is_restrict = type->is_restrict};
    declare(b, b->pieces[KM_PIECE_ARRAYS], "", open && !is_table ? element : &pointer, "\n", "%s",
            declarator->str);
}

static void pass_value(km_bindings *b, const km_c_type *type, const char *name, unsigned depth);

/* Element by element, since the planner learns an array's type from how it is accessed. */
static void copy_array(GString *into, const km_c_type *type, const char *to, const char *from) {
    g_autoptr(GString) indices = g_string_new(NULL);
    for (int d = 1; type->kind == KM_C_TYPE_ARRAY; type = type->element, d++) {
        g_string_append_printf(into, "%*sfor (int at%d = 0; at%d < %" G_GINT64_FORMAT "; at%d++)\n",
                               4 * d, "", d, d, type->length, d);
        g_string_append_printf(indices, "[at%d]", d);
    }
    g_string_append_printf(into, "%*s%s%s = %s%s;\n", 4 + 4 * (int)(indices->len / strlen("[at1]")),
                           "", to, indices->str, from, indices->str);
}

/* A record with pointers is put together from a parameter for each field that is used. */
static void assemble_record(km_bindings *b, const km_c_type *type, const char *name,
                            const char *stem, unsigned depth) {
    g_autoptr(GString) fields = g_string_new(" = {");
    g_autoptr(GString) copies = g_string_new(NULL);
    for (size_t i = 0; i < type->record->member_count && !b->refusal; i++) {
        const km_c_symbol *field = type->record->members[i];
        g_autofree char *part = g_strconcat(stem, "_", field->name, NULL);
        g_autofree char *member = g_strconcat(name, ".", field->name, NULL);
        if (!km_region_uses(b->region, field))
            continue;
        if (km_region_assigns_field(b->region, field) || depth == DEEPEST_RECORD)
            refuse(b, stem,
                   "is a structure with pointers that the loop changes, or that are linked");
        pass_value(b, field->type, part, depth + 1);
        if (field->type->kind == KM_C_TYPE_ARRAY)
            copy_array(copies, field->type, member, part);
        else
            g_string_append_printf(fields, "%s.%s = %s",
                                   g_str_has_suffix(fields->str, "{") ? "" : ", ", field->name,
                                   part);
    }
    km_c_type changeable = *type;
    changeable.is_const = false;
    g_string_append_printf(fields, "};\n%s", copies->str);
    declare(b, b->pieces[KM_PIECE_OPENING], "    ", &changeable, fields->str, "%s", name);
}

/* Makes `name` a value of that type that comes from the caller. */
static void pass_value(km_bindings *b, const km_c_type *type, const char *name, unsigned depth) {
    if (km_c_is_arithmetic(type)) {
        declare(b, b->pieces[KM_PIECE_SCALARS], "", type, "\n", "%s", name);
    } else if (type->kind == KM_C_TYPE_RECORD) {
        assemble_record(b, type, name, name, depth);
    } else if (!is_derived(type)) {
        refuse(b, name, "has a type that no launch can hold");
    } else if (type->kind == KM_C_TYPE_POINTER && type->element->kind == KM_C_TYPE_RECORD &&
               holds_pointers(b, type->element)) {
        g_autofree char *record = g_strconcat(name, "_record", NULL);
        g_autofree char *value = g_strdup_printf(" = &%s;\n", record);
        assemble_record(b, type->element, record, name, depth);
        declare(b, b->pieces[KM_PIECE_OPENING], "    ", type, value, "%s", name);
    } else {
        pass_array(b, type, name, 0);
    }
}

static bool is_subscripted(const km_bindings *b, const km_c_symbol *variable) {
    g_autoptr(GPtrArray) subscripts = km_c_find(b->region->loop, KM_C_SUBSCRIPT);
    for (guint i = 0; i < subscripts->len; i++)
        if (km_c_variable(((const km_c_node *)subscripts->pdata[i])->children[0]) == variable)
            return true;
    return false;
}

static void pass_variable(km_bindings *b, const km_c_symbol *variable) {
    const km_c_type *type = variable->type;
    const char *name = variable->name;
    if (type->kind == KM_C_TYPE_RECORD && !holds_pointers(b, type)) {
        g_autofree char *member = g_strconcat(name, "->", NULL);
        g_autofree char *whole = g_strdup_printf("(*%s)", name);
        replace_word(b, name, "(?!\\s*\\.)", whole);
        replace_word(b, name, "\\s*\\.", member);
        declare(b, b->pieces[KM_PIECE_ARRAYS], "", type, "\n", "*%s", name);
    } else if (is_derived(type) && is_subscripted(b, variable)) {
        pass_array(b, type, name, km_region_open_dimensions(b->region, variable));
    } else {
        pass_value(b, type, name, 0);
    }
}

/* A variable of the function's own, whose first value comes from memory. */
static void copy_in(km_bindings *b, const km_c_symbol *variable, bool copies_out) {
    const km_c_type *type = variable->type;
    const char *name = variable->name;
    g_autofree char *outside = g_strconcat(name, copies_out ? "_result" : "_first", NULL);
    if (holds_pointers(b, type) || type->is_variable)
        refuse(b, name, "would have to be copied, and holds pointers or has no fixed size");
    if (type->kind == KM_C_TYPE_ARRAY) {
        pass_array(b, type, outside, 0);
        declare(b, b->pieces[KM_PIECE_OPENING], "    ", type, ";\n", "%s", name);
        copy_array(b->pieces[KM_PIECE_OPENING], type, name, outside);
        if (copies_out)
            copy_array(b->pieces[KM_PIECE_CLOSING], type, outside, name);
        return;
    }
    g_autofree char *value = g_strdup_printf(" = *%s;\n", outside);
    declare(b, b->pieces[KM_PIECE_ARRAYS], "", type, "\n", "*%s", outside);
    declare(b, b->pieces[KM_PIECE_OPENING], "    ", type, value, "%s", name);
    if (copies_out)
        add(b, KM_PIECE_CLOSING, "    *%s = %s;\n", outside, name);
}

/* A sum that each iteration starts afresh is only a private variable, whatever its clause says. */
static void pass_result(km_bindings *b, const km_c_symbol *variable) {
    bool is_scratch = km_c_is_arithmetic(variable->type) &&
                      km_region_sets_first(b->region, variable) &&
                      !km_region_result_is_read(b->region, variable);
    if (is_scratch || variable->type->kind == KM_C_TYPE_POINTER)
        pass_variable(b, variable);
    else
        copy_in(b, variable, true);
}

static void bind_names_in(km_bindings *b, const char *text) {
    g_auto(GStrv) words = g_regex_split_simple("\\W+", text ? text : "", G_REGEX_RAW, 0);
    for (char **word = words; *word; word++) {
        const km_c_symbol *symbol = km_c_lookup(b->region->loop, *word);
        if (symbol && km_c_is_variable(symbol))
            bind(b, symbol);
    }
}

/* Whether a clause carries the variable's value out of the loop. */
static bool bind_by_clause(km_bindings *b, const km_c_symbol *variable) {
    const char *item;
    const km_c_clause *sum = km_region_clause(b->region, "reduction", variable, &item);
    const km_c_clause *linear = km_region_clause(b->region, "linear", variable, NULL);
    if (sum && sum->modifier) {
        add(b, KM_PIECE_CLAUSES, " reduction(%s : %s)", sum->modifier, item);
        bind_names_in(b, item);
    } else if (linear) {
        add(b, KM_PIECE_CLAUSES, " linear(%s : %s)", variable->name,
            linear->modifier ? linear->modifier : "1");
        bind_names_in(b, linear->modifier);
    } else if (km_region_clause(b->region, "lastprivate", variable, NULL)) {
        if (km_region_clause(b->region, "firstprivate", variable, NULL))
            add(b, KM_PIECE_CLAUSES, " firstprivate(%s)", variable->name);
        add(b, KM_PIECE_CLAUSES, " lastprivate(%s)", variable->name);
    } else {
        return false;
    }
    pass_result(b, variable);
    return true;
}

/* For a variable that each thread has for itself, and that the loop changes. */
static void bind_own(km_bindings *b, const km_c_symbol *variable) {
    const km_region *region = b->region;
    const km_c_clause *clause = km_region_clause(region, "private", variable, NULL);
    bool starts_unset = clause && clause >= region->directive->clauses &&
                        clause < region->directive->clauses + region->directive->clause_count;
    if (starts_unset || km_region_sets_first(region, variable)) {
        declare(b, b->pieces[KM_PIECE_OPENING], "    ", variable->type, ";\n", "%s",
                variable->name);
        add(b, KM_PIECE_PRIVATE, ", %s", variable->name);
    } else if (km_region_only_adds_to(region, variable) &&
               variable->type->kind != KM_C_TYPE_RECORD) {
        /* The program adds up the threads' parts after the loop. */
        add(b, KM_PIECE_CLAUSES, " reduction(+ : %s)", variable->name);
        copy_in(b, variable, true);
    } else {
        add(b, KM_PIECE_CLAUSES, " firstprivate(%s)", variable->name);
        if (km_c_is_arithmetic(variable->type) || variable->type->kind == KM_C_TYPE_POINTER)
            pass_variable(b, variable);
        else
            copy_in(b, variable, false);
    }
}

static bool bind_by_formula(km_bindings *b, const km_c_symbol *variable) {
    const km_c_node *formula = km_region_formula(b->region, variable);
    if (!formula)
        return false;
    g_autoptr(GPtrArray) operands = km_c_free_variables(formula);
    for (guint i = 0; i < operands->len; i++)
        bind(b, operands->pdata[i]);
    g_autofree char *text = km_c_text(formula), *value = g_strdup_printf(" = %s;\n", text);
    bool each = km_region_follows_thread(b->region, formula);
    declare(b, b->pieces[each ? KM_PIECE_EACH_THREAD : KM_PIECE_OPENING], "    ", variable->type,
            value, "%s", variable->name);
    return true;
}

/* Whether the variable is a table or a number that the program states and never changes. A zero is
 * more likely to be filled in by code that is not in view. */
static bool keeps_first_value(const km_bindings *b, const km_c_symbol *variable) {
    const km_c_node *value = km_c_bare(variable->value);
    const km_c_type *type = variable->type;
    g_autoptr(GPtrArray) operands = km_c_free_variables(value);
    if (!value || type->kind == KM_C_TYPE_POINTER || (operands->len && !km_c_is_global(variable)))
        return false;
    g_autoptr(GPtrArray) calls = km_c_find(value, KM_C_CALL);
    while (type->kind == KM_C_TYPE_ARRAY)
        type = type->element;
    int64_t number = 1;
    km_c_fold(value, NULL, &number);
    bool is_zero = number == 0 || (value->kind == KM_C_REAL && value->real == 0) ||
                   (value->kind == KM_C_LIST && value->count < 2);
    if (type->is_const || is_zero || calls->len)
        return type->is_const && !calls->len;
    bool is_input =
        km_c_is_arithmetic(variable->type) && !km_region_helper_uses(b->region, variable);
    return !is_input && !km_may_change(b->region->tree->unit, variable);
}

/* Takes a global's declarations out of use, and defines it anew before the first helper. */
static void redefine(km_bindings *b, const km_c_symbol *global, const km_c_type *type,
                     const char *storage) {
    const km_c_node *unit = b->region->tree->unit, *first_user = NULL;
    g_autofree char *pattern = g_strdup_printf("\\b\\Q%s\\E\\b", global->name);
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    bool is_declared = false;
    for (size_t i = 0; i < unit->count; i++) {
        const km_c_node *node = unit->children[i];
        g_autoptr(GMatchInfo) match = NULL;
        int end;
        bool names =
            node->span.file && g_regex_match_full(regex, node->span.file->text, node->span.end,
                                                  (int)node->span.begin, 0, &match, NULL);
        /* The tree does not show it as the length of a parameter's rows. */
        bool may_size = names && is_declared && km_c_is_arithmetic(type) && node->symbol &&
                        node->symbol->kind == KM_C_SYMBOL_FUNCTION;
        if (!first_user && (may_size || km_c_mentions(node, global)))
            first_user = node;
        is_declared |= node->symbol == global;
        if (node->symbol == global && names && g_match_info_fetch_pos(match, 0, NULL, &end))
            km_edits_replace(b->edits, (size_t)end, (size_t)end, "_as_written");
    }
    g_autoptr(GString) definition = g_string_new(NULL);
    declare(b, definition, storage, type, ";\n\n", "%s", global->name);
    if (first_user)
        km_edits_replace(b->edits, first_user->span.begin, first_user->span.begin, definition->str);
}

/* Helpers cannot see parameters, so the function sets the global, and an array becomes a pointer.
 */
static void bind_for_helpers(km_bindings *b, const km_c_symbol *global) {
    if (km_region_is_thread_private(b->region, global)) {
        redefine(b, global, global->type, "static _Thread_local ");
        return;
    }
    km_c_type pointer = {.kind = KM_C_TYPE_POINTER, .element = global->type->element};
    km_c_type changeable = global->type->kind == KM_C_TYPE_ARRAY ? pointer : *global->type;
    changeable.is_const = false;
    g_autofree char *name = g_strconcat(global->name, "_value", NULL);
    redefine(b, global, &changeable, "static ");
    pass_value(b, &changeable, name, 0);
    add(b, KM_PIECE_OPENING, "    %s = %s;\n", global->name, name);
}

static void bind(km_bindings *b, const km_c_symbol *variable) {
    const km_region *region = b->region;
    if (variable->is_system || km_c_declared_in(variable, region->loop) ||
        !g_hash_table_add(b->bound, (void *)variable))
        return;
    bool for_helpers = km_region_helper_uses(region, variable);
    bool stays = keeps_first_value(b, variable) &&
                 (for_helpers || !km_region_is_bounded_by(region, variable));
    if (for_helpers && !stays)
        bind_for_helpers(b, variable);
    if (for_helpers || (stays && !variable->owner))
        return;
    g_ptr_array_add(b->hides, g_strdup(variable->name));
    bool changes = km_may_change(region->loop, variable),
         is_own = km_region_is_own(region, variable);
    if (stays) {
        g_autofree char *text = km_c_text(variable->value),
                        *value = g_strdup_printf(" = %s;\n", text);
        declare(b, b->pieces[KM_PIECE_OPENING], is_derived(variable->type) ? "    static " : "    ",
                variable->type, value, "%s", variable->name);
    } else if (km_region_counts_with(region, variable)) {
        declare(b, b->pieces[KM_PIECE_OPENING], "    ", variable->type, ";\n", "%s",
                variable->name);
    } else if (bind_by_clause(b, variable) || (!changes && bind_by_formula(b, variable))) {
        return;
    } else if (changes && is_own) {
        bind_own(b, variable);
    } else if (changes && km_c_is_arithmetic(variable->type)) {
        copy_in(b, variable, true);
    } else if (is_own && region->team && km_region_is_allocated(region, variable) &&
               km_writes_through(region->loop, variable)) {
        refuse(b, variable->name, "points to memory that each thread allocates for itself");
    } else {
        pass_variable(b, variable);
    }
}

static bool bind_clause_names(const km_c_node *node, void *data) {
    km_bindings *b = data;
    for (size_t p = 0; node != b->region->loop && p < node->pragma_count; p++)
        for (size_t c = 0; c < node->pragmas[p]->clause_count; c++) {
            const km_c_clause *clause = &node->pragmas[p]->clauses[c];
            for (size_t i = 0; i < clause->count; i++)
                if (clause->symbols[i] && km_c_is_variable(clause->symbols[i]))
                    bind(b, clause->symbols[i]);
        }
    return true;
}

/* A literal or an enumerator that fixes the loop's length becomes a parameter. Macros are opened
 * later, where they are defined. */
static bool open_size(const km_c_node *node, void *data) {
    km_bindings *b = data;
    g_autofree char *text = node->span.begins_in_macro ? NULL : km_span_text(node->span);
    bool is_name = node->kind == KM_C_NAME && node->symbol->kind == KM_C_SYMBOL_ENUMERATOR;
    if (is_name && node->symbol->number >= LEAST_SIZE &&
        !km_region_helper_uses(b->region, node->symbol) &&
        g_hash_table_add(b->bound, (void *)node->symbol)) {
        add(b, KM_PIECE_SCALARS, "int %s\n", node->symbol->name);
        g_ptr_array_add(b->hides, g_strdup(node->symbol->name));
    } else if (text && node->kind == KM_C_INTEGER && node->integer >= LEAST_SIZE) {
        g_autofree char *name = g_strconcat("size_", text, NULL);
        g_autofree char *loop = km_span_text(b->region->loop->span);
        if (strstr(loop, name))
            return true; /* the name is the program's own */
        if (g_hash_table_add(b->bound, (void *)g_intern_string(name)))
            declare(b, b->pieces[KM_PIECE_SCALARS], "", node->type, "\n", "%s", name);
        replace_word(b, text, "(?!\\.)", name);
    }
    return true;
}

static void bind_all(km_bindings *b, const km_c_node *code, bool globals_only) {
    g_autoptr(GPtrArray) variables = km_c_free_variables(code);
    for (guint i = 0; i < variables->len; i++)
        if (!globals_only || !((const km_c_symbol *)variables->pdata[i])->owner)
            bind(b, variables->pdata[i]);
}

km_bindings km_bindings_of(const km_region *region) {
    const km_c_file *file = region->loop->span.file;
    g_autofree char *text = km_span_text(region->loop->span);
    km_bindings b = {.region = region,
                     .loop = g_string_new(text),
                     .edits = km_edits_new(file->text, file->size),
                     .hides = g_ptr_array_new_with_free_func(g_free),
                     .bound = g_hash_table_new(NULL, NULL)};
    for (size_t i = 0; i < KM_PIECE_COUNT; i++)
        b.pieces[i] = g_string_new(NULL);
    if (km_region_is_fixed(region)) {
        km_c_walk(region->loop->children[KM_C_FOR_START], open_size, &b);
        km_c_walk(region->loop->children[KM_C_FOR_CONDITION], open_size, &b);
    }
    for (guint i = 0; i < region->helpers->len; i++)
        bind_all(&b, ((const km_c_symbol *)region->helpers->pdata[i])->value, true);
    bind_all(&b, region->loop, false);
    km_c_walk(region->loop, bind_clause_names, &b);
    return b;
}

void km_bindings_clear(km_bindings *b) {
    for (size_t i = 0; i < KM_PIECE_COUNT; i++)
        g_string_free(b->pieces[i], true);
    g_string_free(b->loop, true);
    km_edits_free(b->edits);
    g_ptr_array_unref(b->hides);
    g_hash_table_unref(b->bound);
    g_clear_error(&b->refusal);
}
