#include "formats/c/tree.h"

#include "formats/c/tokens.h"

km_c_tree *km_c_tree_new(void) {
    km_c_tree *tree = g_new0(km_c_tree, 1);
    tree->files = g_ptr_array_new();
    tree->symbols = g_ptr_array_new();
    tree->pragmas = g_ptr_array_new();
    tree->includes = g_ptr_array_new();
    tree->errors = g_ptr_array_new();
    tree->memory = g_ptr_array_new_with_free_func(g_free);
    return tree;
}

void km_c_tree_free(km_c_tree *tree) {
    if (!tree)
        return;
    g_ptr_array_unref(tree->files);
    g_ptr_array_unref(tree->symbols);
    g_ptr_array_unref(tree->pragmas);
    g_ptr_array_unref(tree->includes);
    g_ptr_array_unref(tree->errors);
    g_ptr_array_unref(tree->memory);
    g_free(tree);
}

void *km_c_keep(km_c_tree *tree, void *block) {
    g_ptr_array_add(tree->memory, block);
    return block;
}

const char *km_c_skip_blanks(const char *text) {
    for (;;) {
        text += strspn(text, " \t\r\n\f\v\\");
        const char *end = g_str_has_prefix(text, "/*") ? strstr(text + 2, "*/") : NULL;
        if (end) {
            text = end + 2;
        } else if (g_str_has_prefix(text, "//")) {
            for (; *text && *text != '\n' && *text != '\r'; text++)
                text += g_str_has_prefix(text, "\\\r\n") ? 2 : g_str_has_prefix(text, "\\\n");
        } else {
            return text;
        }
    }
}

void km_c_walk(const km_c_node *node, km_c_visitor visit, void *data) {
    if (node && visit(node, data))
        for (size_t i = 0; i < node->count; i++)
            km_c_walk(node->children[i], visit, data);
}

static void find(const km_c_node *node, km_c_kind kind, GPtrArray *found) {
    if (!node)
        return;
    if (node->kind == kind)
        g_ptr_array_add(found, (void *)node);
    for (size_t i = 0; i < node->count; i++)
        find(node->children[i], kind, found);
}

GPtrArray *km_c_find(const km_c_node *node, km_c_kind kind) {
    GPtrArray *found = g_ptr_array_new();
    find(node, kind, found);
    return found;
}

bool km_c_is(const km_c_node *node, km_c_kind kind, const char *operators) {
    return node && node->kind == kind && km_word_in(node->text, operators);
}

const km_c_node *km_c_bare(const km_c_node *node) {
    while (node && node->kind == KM_C_CAST && node->is_implicit)
        node = node->children[0];
    return node;
}

const km_c_symbol *km_c_variable(const km_c_node *node) {
    node = km_c_bare(node);
    return node && node->kind == KM_C_NAME && km_c_is_variable(node->symbol) ? node->symbol : NULL;
}

const km_c_symbol *km_c_function_of(const km_c_node *node) {
    for (node = node->parent; node; node = node->parent)
        if (node->kind == KM_C_DECLARE && node->symbol->kind == KM_C_SYMBOL_FUNCTION)
            return node->symbol;
    return NULL;
}

static const km_c_symbol *member_named(const km_c_symbol *owner, const char *name) {
    for (size_t i = 0; i < owner->member_count; i++)
        if (g_str_equal(owner->members[i]->name, name))
            return owner->members[i];
    return NULL;
}

/* Among the children of `scope` that precede `limit`. */
static const km_c_symbol *declared_before(const km_c_node *scope, uint32_t limit,
                                          const char *name) {
    for (size_t i = scope->count; i-- > 0;) {
        const km_c_node *child = scope->children[i];
        if (!child || child->order >= limit)
            continue;
        const km_c_symbol *found = NULL, *symbol = child->symbol;
        if (child->kind == KM_C_DECLARATIONS)
            found = declared_before(child, limit, name);
        else if (child->kind != KM_C_DECLARE)
            continue;
        else if (symbol->kind == KM_C_SYMBOL_ENUM)
            found = member_named(symbol, name);
        else if (!km_c_is_record(symbol))
            found = g_str_equal(symbol->name, name) ? symbol : NULL;
        if (found)
            return found;
    }
    return NULL;
}

const km_c_symbol *km_c_lookup(const km_c_node *statement, const char *name) {
    if (statement->kind == KM_C_UNIT)
        return declared_before(statement, UINT32_MAX, name);
    for (const km_c_node *scope = statement->parent; scope; scope = scope->parent) {
        bool function = scope->kind == KM_C_DECLARE && scope->symbol->kind == KM_C_SYMBOL_FUNCTION;
        const km_c_symbol *found = function ? member_named(scope->symbol, name)
                                            : declared_before(scope, statement->order, name);
        if (found)
            return found;
    }
    return NULL;
}

GPtrArray *km_c_free_variables(const km_c_node *node) {
    g_autoptr(GPtrArray) names = km_c_find(node, KM_C_NAME);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    GPtrArray *variables = g_ptr_array_new();
    for (unsigned i = 0; i < names->len; i++) {
        const km_c_symbol *variable = km_c_variable(names->pdata[i]);
        if (variable && !km_c_declared_in(variable, node) &&
            g_hash_table_add(seen, (void *)variable))
            g_ptr_array_add(variables, (void *)variable);
    }
    return variables;
}

bool km_c_mentions(const km_c_node *node, const km_c_symbol *symbol) {
    if (!node)
        return false;
    for (size_t i = 0; i < node->count; i++)
        if (km_c_mentions(node->children[i], symbol))
            return true;
    return node->kind == KM_C_NAME && node->symbol == symbol;
}

bool km_c_is_written(const km_c_node *node) {
    const km_c_node *parent = node->parent;
    return parent && (parent->kind == KM_C_ASSIGN || parent->kind == KM_C_STEP) &&
           parent->children[0] == node;
}

const km_c_symbol *km_c_storage_of(const km_c_node *lvalue) {
    if (lvalue->kind != KM_C_SUBSCRIPT && lvalue->kind != KM_C_MEMBER &&
        lvalue->kind != KM_C_DEREFERENCE)
        return lvalue->kind == KM_C_NAME ? km_c_variable(lvalue) : NULL;
    const km_c_node *whole = lvalue->children[0];
    return whole->type->kind == KM_C_TYPE_POINTER ? NULL : km_c_storage_of(whole);
}

static bool same_type(const km_c_type *a, const km_c_type *b) {
    if (!a || !b)
        return a == b;
    return a->kind == b->kind && a->size == b->size && a->record == b->record &&
           !g_strcmp0(a->name, b->name) && same_type(a->element, b->element);
}

bool km_c_equal(const km_c_node *a, const km_c_node *b) {
    if (!a || !b)
        return a == b;
    if (a->kind != b->kind || a->kind == KM_C_OPAQUE || a->count != b->count ||
        a->symbol != b->symbol || a->integer != b->integer || a->real != b->real ||
        a->is_prefix != b->is_prefix || g_strcmp0(a->text, b->text) != 0 ||
        !same_type(a->type, b->type))
        return false;
    for (size_t i = 0; i < a->count; i++)
        if (!km_c_equal(a->children[i], b->children[i]))
            return false;
    return true;
}

const km_c_pragma *km_c_directive(const km_c_node *statement, const char *word) {
    for (size_t i = 0; statement && i < statement->pragma_count; i++) {
        const km_c_pragma *pragma = statement->pragmas[i];
        if (pragma->directive && km_word_in(word, pragma->directive))
            return pragma;
    }
    return NULL;
}

const km_c_clause *km_c_clause_named(const km_c_pragma *pragma, const char *name) {
    for (size_t i = 0; pragma && i < pragma->clause_count; i++)
        if (g_str_equal(pragma->clauses[i].name, name))
            return &pragma->clauses[i];
    return NULL;
}
