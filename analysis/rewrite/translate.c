/* An outlined OpenMP kernel: declarations, one loop, and stores of the scalars that it changed. */
#include "analysis/translate.h"

#include "analysis/ir/compile.h"
#include "analysis/load.h"
#include "analysis/lower.h"
#include "analysis/rewrite/device.h"

static const km_c_pragma *loop_directive(const km_c_node *node) {
    for (const char *const *word =
             (const char *[]){"for", "simd", "loop", "distribute", "taskloop", NULL};
         *word; word++)
        if (node->kind == KM_C_FOR && km_c_directive(node, *word))
            return km_c_directive(node, *word);
    return NULL;
}

static const km_c_clause *clause_with(const km_c_pragma *pragma, const char *name,
                                      const km_c_symbol *variable) {
    for (size_t i = 0; i < pragma->clause_count; i++)
        for (size_t k = 0;
             g_str_equal(pragma->clauses[i].name, name) && k < pragma->clauses[i].count; k++)
            if (pragma->clauses[i].symbols[k] == variable)
                return &pragma->clauses[i];
    return NULL;
}

static void read_collapse(km_device_code *code, const km_c_pragma *pragma) {
    const km_c_clause *collapse = km_c_clause_named(pragma, "collapse");
    guint64 depth = 1;
    if (collapse && !g_ascii_string_to_unsigned(collapse->text ? collapse->text : "", 10, 1,
                                                KM_MOST_FLATTENED, &depth, NULL))
        km_device_refuse(code, "it collapses too many loops");
    while (code->depth < depth &&
           (code->loops[code->depth] = km_c_only_inner_loop(code->loops[code->depth - 1])))
        code->depth++;
    if (code->depth < depth)
        km_device_refuse(code, "its collapsed loops are not perfectly nested");
}

/* `*cell = variable;` */
static void read_store(km_device_code *code, const km_c_pragma *pragma, const km_c_node *statement,
                       GPtrArray *stored) {
    const km_c_node *store = statement->kind == KM_C_EVALUATE ? statement->children[0] : NULL;
    bool plain =
        store && km_c_is(store, KM_C_ASSIGN, "=") && store->children[0]->kind == KM_C_DEREFERENCE;
    const km_c_symbol *cell = plain ? km_c_variable(store->children[0]->children[0]) : NULL;
    const km_c_symbol *variable = plain ? km_c_variable(store->children[1]) : NULL;
    if (!cell || !variable) {
        km_device_refuse(code, "it has statements after its loop");
        return;
    }
    g_ptr_array_add(stored, (void *)variable);
    const km_c_clause *reduction = clause_with(pragma, "reduction", variable);
    km_result_cell result = {variable, cell->name, reduction ? reduction->modifier : NULL};
    if (!g_strcmp0(result.operation, "-"))
        result.operation = "+";
    if (clause_with(pragma, "firstprivate", variable))
        km_device_refuse(code, "%s is both firstprivate and lastprivate", variable->name);
    if (reduction || clause_with(pragma, "lastprivate", variable)) {
        g_array_append_val(code->results, result);
    } else {
        g_hash_table_insert(code->indirect, (void *)variable, (char *)cell->name);
        g_hash_table_insert(code->spaces, (void *)variable, "__global ");
    }
}

/* What each work-item has its own copy of must be private, or never change. */
static void check_sharing(km_device_code *code, const km_c_pragma *pragma, GPtrArray *stored) {
    const km_c_node *loop = code->loops[0];
    g_autoptr(GPtrArray) used = km_c_free_variables(loop);
    for (unsigned i = 0; i < used->len; i++) {
        const km_c_symbol *variable = used->pdata[i];
        bool own = clause_with(pragma, "private", variable) ||
                   clause_with(pragma, "firstprivate", variable) ||
                   g_ptr_array_find(stored, variable, NULL);
        km_c_counted counted;
        for (size_t k = 0; k < code->depth; k++)
            own |= km_c_counted_loop(code->loops[k], &counted) && counted.counter == variable;
        if (!variable->owner && !km_is_table(code->usage, variable))
            km_device_refuse(code, "it uses the global %s", variable->name);
        else if (!own && clause_with(pragma, "reduction", variable))
            km_device_refuse(code, "it reduces the array %s", variable->name);
        else if (!own && km_is_assigned_in(code->usage, variable, loop))
            km_device_refuse(code, "its threads share %s", variable->name);
    }
    if (km_c_clause_named(pragma, "linear") || km_c_clause_named(pragma, "ordered"))
        km_device_refuse(code, "it has a linear or an ordered clause");
}

static void print_head(km_device_code *code, const km_c_symbol *entry, const km_c_node *loop,
                       GPtrArray *stored) {
    GString *text = code->printer.text;
    g_string_append_printf(text, "__kernel void %s(", entry->name);
    for (size_t i = 0; i < entry->member_count; i++) {
        const km_c_symbol *parameter = entry->members[i];
        g_string_append(text, i ? ", " : "");
        if (!g_strcmp0(parameter->type->name, "_Bool"))
            g_string_append_printf(text, "unsigned char %s", parameter->name);
        else
            km_device_declarator(code, parameter->type, "__global ", parameter->name);
    }
    g_string_append(text, ") {\n");
    code->printer.depth = 1;
    for (const km_c_node *const *statement = entry->value->children; *statement != loop;
         statement++) {
        if ((*statement)->kind != KM_C_DECLARATIONS)
            km_device_refuse(code, "it has statements before its loop");
        for (size_t i = 0; !code->refusal && i < (*statement)->count; i++)
            if (!g_ptr_array_find(stored, (*statement)->children[i]->symbol, NULL))
                km_c_print(&code->printer, (*statement)->children[i]);
    }
}

static char *translate(const km_c_tree *tree, const km_c_symbol *entry, GError **error) {
    const km_c_node *body = entry->value;
    size_t place = 0;
    while (place < body->count && !loop_directive(body->children[place]))
        place++;
    if (place == body->count) {
        km_fail(error, "it has no parallel loop");
        return NULL;
    }
    const km_c_node *loop = body->children[place];
    const km_c_pragma *pragma = loop_directive(loop);
    g_autoptr(km_usage) usage = km_usage_new(tree);
    g_autoptr(GPtrArray) stored = g_ptr_array_new();
    g_auto(km_device_code) code;
    km_device_code_init(&code, usage, loop);
    code.is_outlined = true;
    read_collapse(&code, pragma);
    for (size_t i = place + 1; i < body->count; i++)
        read_store(&code, pragma, body->children[i], stored);
    check_sharing(&code, pragma, stored);
    for (size_t i = 0; i < entry->member_count; i++) {
        km_c_add_type_needs(code.needs, entry->members[i]->type);
        if (entry->members[i]->type->element)
            g_hash_table_insert(code.spaces, (void *)entry->members[i], "__global ");
    }
    km_device_begin(&code, body);
    print_head(&code, entry, loop, stored);
    return km_device_finish(&code, error);
}

static char *kernel_to_opencl(const char *source, const char *options, const char *entry,
                              GError **error) {
    g_autoptr(GPtrArray) words =
        km_clang_arguments(&(km_code){.options = options, .kind = KM_KIND_OPENMP}, error);
    if (!words)
        return NULL;
    g_ptr_array_add(words, NULL);
    g_autoptr(km_c_tree) tree = km_c_lower(
        &(km_c_source){
            .path = "kernel.c", .text = source, .options = (const char *const *)words->pdata},
        error);
    const km_c_symbol *function = tree ? km_c_lookup(tree->unit, entry) : NULL;
    if (function && function->kind == KM_C_SYMBOL_FUNCTION && function->value)
        return translate(tree, function, error);
    if (tree)
        km_fail(error, "there is no function %s", entry);
    return NULL;
}

KM_ANALYSIS_TABLE const km_translator_table km_translator = {kernel_to_opencl};
