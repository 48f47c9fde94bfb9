/* Edits that move a variable: an allocation out of its loop, and a declaration in to its uses. */
#include "analysis/edits/region.h"

#include "analysis/loops/patterns.h"
#include "formats/c/tokens.h"

static const km_c_node *under_casts(const km_c_node *node) {
    while (node && node->kind == KM_C_CAST)
        node = node->children[0];
    return node;
}

static bool calls(const km_c_node *node, const char *names) {
    return node->kind == KM_C_CALL && km_library_kind_of(node->symbol) &&
           km_word_in(node->symbol->name, names);
}

/* Whether it may be worked out before the loop, even if that has no turn. */
static bool is_known_before(const km_candidates *all, const km_c_node *size,
                            const km_c_node *loop) {
    if (size->kind == KM_C_SIZEOF)
        return size->integer >= 0;
    const km_c_symbol *variable = km_c_variable(size);
    bool known = km_is_steady(all->plan.usage, size, loop) &&
                 !(variable && km_c_declared_in(variable, loop)) && !km_c_is_risky_division(size);
    for (size_t i = 0; known && i < size->count; i++)
        known = is_known_before(all, size->children[i], loop);
    return known;
}

/* The statement of the same block that frees a pointer, if every turn that goes on reaches it. */
static const km_c_node *release_of(const km_c_node *declaration, const km_c_symbol *pointer) {
    const km_c_node *block = declaration->parent;
    for (size_t i = 0; i < block->count; i++) {
        const km_c_node *statement = block->children[i];
        if (statement->order < declaration->order)
            continue;
        const km_c_node *call = statement->kind == KM_C_EVALUATE ? statement->children[0] : NULL;
        if (call && calls(call, "free") && call->count == 2 &&
            km_c_variable(under_casts(call->children[1])) == pointer)
            return statement;
        if (km_jumps_out(statement, false))
            break;
    }
    return NULL;
}

static bool declares_types(const km_c_node *loop) {
    g_autoptr(GPtrArray) declarations = km_c_find(loop, KM_C_DECLARE);
    for (unsigned i = 0; i < declarations->len; i++)
        if (!km_c_is_variable(((const km_c_node *)declarations->pdata[i])->symbol))
            return true;
    return false;
}

/* What the declaration's text names must mean the same before the loop. */
static bool may_precede(const km_candidates *all, const km_c_node *loop, const km_c_node *statement,
                        const km_c_node *call) {
    const km_c_symbol *pointer = statement->children[0]->symbol;
    g_autoptr(GPtrArray) names = km_c_find(statement, KM_C_NAME);
    bool may = statement->children[0]->count == 1 && !km_has_namesake(loop, pointer) &&
               !declares_types(loop);
    for (unsigned i = 0; i < names->len; i++) {
        const km_c_symbol *named = ((const km_c_node *)names->pdata[i])->symbol;
        may &= named == pointer || !km_c_declared_in(named, loop);
    }
    for (size_t i = 1; i < call->count; i++)
        may &= is_known_before(all, call->children[i], loop);
    return may;
}

static void offer_hoist(km_candidates *all, const km_c_node *loop, const km_c_node *statement) {
    const km_c_symbol *pointer = statement->children[0]->symbol;
    const km_c_node *call =
        pointer->kind == KM_C_SYMBOL_VARIABLE ? under_casts(pointer->value) : NULL;
    if (!call || !calls(call, "malloc aligned_alloc calloc") ||
        pointer->type->kind != KM_C_TYPE_POINTER || !km_is_plain_scalar(all->plan.usage, pointer) ||
        km_is_assigned_in(all->plan.usage, pointer, NULL))
        return;
    const km_c_node *release = release_of(statement, pointer);
    bool clears = calls(call, "calloc");
    if (!release || !km_stands_alone(all, statement) || !km_stands_alone(all, release) ||
        !may_precede(all, loop, statement, call) ||
        (clears && (call->span.ends_in_macro || call->span.begins_in_macro || call->count != 3 ||
                    call->children[1]->span.end > call->children[2]->span.begin || all->is_c89 ||
                    pointer->type->element->is_const)))
        return;
    unsigned edit = km_offer(all, (km_edit){.kind = "hoist", .prior = 0.7},
                             (km_action){.claim = KM_CLAIM_VARIABLE, .node = statement},
                             "allocate %s once, before the loop", pointer->name);
    g_autofree char *allocation = km_copy_of(&statement->span),
                    *freeing = km_copy_of(&release->span);
    km_add_patch(all, edit,
                 (km_patch){KM_PATCH_LINES_BEFORE, loop->span.begin, 0,
                            g_strconcat("{\n", allocation, NULL)});
    km_patch removal = km_removal_of(&statement->span);
    if (clears) {
        g_autofree char *count = km_operand_text(call->children[1]),
                        *size = km_operand_text(call->children[2]);
        g_free(removal.text);
        removal =
            (km_patch){KM_PATCH_REPLACE, statement->span.begin, statement->span.end,
                       g_strdup_printf("if (%s) __builtin_memset(%s, 0, (__SIZE_TYPE__)%s * %s);",
                                       pointer->name, pointer->name, count, size)};
    }
    km_add_patch(all, edit, removal);
    km_add_patch(all, edit, km_removal_of(&release->span));
    km_add_patch(all, edit,
                 (km_patch){KM_PATCH_LINES_AFTER, loop->span.begin, loop->span.end,
                            g_strconcat(freeing, "\n}", NULL)});
}

/* A jump could enter or leave the loop past the allocation, and a directive shares it. */
static bool is_plain_function(const km_candidates *all, const km_c_symbol *function) {
    for (unsigned i = 0; function && i < all->tree->pragmas->len; i++) {
        const km_c_pragma *pragma = all->tree->pragmas->pdata[i];
        if (pragma->directive && pragma->statement &&
            km_c_contains(function->declaration, pragma->statement))
            return false;
    }
    return function && !km_use_of(all->plan.usage, function)->has_labels;
}

void km_offer_hoisting(km_candidates *all) {
    for (unsigned i = 0; i < all->plan.loops->len; i++) {
        const km_c_node *loop = ((const km_loop_plan *)all->plan.loops->pdata[i])->loop;
        const km_c_node *body = km_c_loop_body(loop);
        if (body->kind != KM_C_BLOCK || !km_is_hot(all, loop) || !km_stands_alone(all, loop) ||
            loop->span.begins_in_macro || !is_plain_function(all, km_c_function_of(loop)) ||
            km_copying_fault(loop))
            continue;
        for (size_t k = 0; k < body->count; k++)
            if (body->children[k]->kind == KM_C_DECLARATIONS && body->children[k]->count == 1)
                offer_hoist(all, loop, body->children[k]);
    }
}

/* The first statement that names a variable, in the innermost block that holds all that do. */
static const km_c_node *first_user(const km_c_node *node, const km_c_symbol *variable) {
    const km_c_node *first = NULL;
    unsigned users = 0;
    for (size_t i = 0; i < node->count; i++)
        if (km_c_mentions(node->children[i], variable) && !users++)
            first = node->children[i];
    const km_c_node *inner =
        users == 1 && first->kind > KM_C_EVALUATE ? first_user(first, variable) : NULL;
    return inner ? inner : node->kind == KM_C_BLOCK ? first : NULL;
}

static void offer_declaration(km_candidates *all, const km_c_symbol *variable) {
    const km_c_node *declaration = variable->declaration->parent, *block = declaration->parent;
    if (variable->value || declaration->count != 1 || block->kind != KM_C_BLOCK || all->is_c89 ||
        !km_stands_alone(all, declaration) || km_has_kind(block, KM_C_CASE) ||
        declares_types(block))
        return;
    const km_c_node *first = first_user(block, variable);
    const km_c_node *assignment = first && first->kind == KM_C_EVALUATE ? first->children[0] : NULL;
    if (!assignment || !km_c_is(assignment, KM_C_ASSIGN, "=") ||
        km_c_variable(assignment->children[0]) != variable ||
        km_c_mentions(assignment->children[1], variable) || first->parent == block ||
        !km_is_hot(all, first->parent->parent) || !km_stands_alone(all, first) ||
        first->span.begins_in_macro || first->span.begin != assignment->children[0]->span.begin ||
        km_has_namesake(block, variable))
        return;
    unsigned edit = km_offer(all, (km_edit){.kind = "narrow", .prior = KM_IDLE},
                             (km_action){.claim = KM_CLAIM_VARIABLE, .node = first},
                             "declare %s in the loop that uses it", variable->name);
    km_add_patch(all, edit, km_removal_of(&declaration->span));
    km_add_patch(all, edit,
                 (km_patch){KM_PATCH_REPLACE, first->span.begin, first->span.begin,
                            g_strconcat(variable->type->spelling, " ", NULL)});
}

/* A global that only ever holds a function's temporary must be stored and reloaded around every
 * access through a pointer. */
static void offer_own_copies(km_candidates *all, const km_c_symbol *function) {
    const km_c_node *body = function->value;
    g_autoptr(GPtrArray) variables = km_c_free_variables(body);
    g_autoptr(GString) names = g_string_new(NULL), lines = g_string_new(NULL);
    for (unsigned i = 0; i < variables->len; i++) {
        const km_c_symbol *variable = variables->pdata[i];
        if (variable->owner || !km_c_is_arithmetic(variable->type) ||
            !km_is_plain_scalar(all->plan.usage, variable) || variable->is_threadprivate ||
            !km_is_scratch(all->plan.usage, variable) ||
            km_has_namesake(function->declaration, variable) ||
            km_c_lookup(body, variable->name) != variable)
            continue;
        g_string_append_printf(names, "%s%s", names->len ? ", " : "", variable->name);
        g_string_append_printf(lines, "%s %s;\n", variable->type->spelling, variable->name);
    }
    if (names->len && body->span.file == all->file && !body->span.begins_in_macro &&
        !declares_types(body))
        km_open_block_with(all,
                           km_offer(all, (km_edit){.kind = "narrow", .prior = 0.6},
                                    (km_action){.node = function->declaration},
                                    "give %s its own %s", function->name, names->str),
                           body, g_strdup(lines->str));
}

void km_offer_narrowing(km_candidates *all) {
    for (unsigned i = 0; i < all->tree->symbols->len; i++) {
        const km_c_symbol *symbol = all->tree->symbols->pdata[i];
        const km_c_symbol *function = symbol->kind == KM_C_SYMBOL_FUNCTION ? symbol : symbol->owner;
        if (!function || !function->value || !km_is_hot(all, function->declaration) ||
            !is_plain_function(all, function))
            continue;
        if (symbol == function)
            offer_own_copies(all, function);
        else if (symbol->kind == KM_C_SYMBOL_VARIABLE && symbol->declaration &&
                 !km_c_is_global(symbol) && km_c_is_arithmetic(symbol->type) &&
                 km_is_plain_scalar(all->plan.usage, symbol))
            offer_declaration(all, symbol);
    }
}
