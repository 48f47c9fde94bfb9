/* What may be done with the user's text, given its macros. */
#include "analysis/edits/candidates.h"

static const char *skip_parentheses(const char *text, char which) {
    for (text = km_c_skip_blanks(text); *text == which;)
        text = km_c_skip_blanks(text + 1);
    return text;
}

bool km_has_spelled_operator(const km_c_node *node) {
    if (node->kind != KM_C_BINARY && node->kind != KM_C_ASSIGN)
        return false;
    const km_c_span *left = &node->children[0]->span, *right = &node->children[1]->span;
    if (!left->file || left->file != right->file || left->end > right->begin)
        return false;
    const char *sign = skip_parentheses(left->file->text + left->end, ')');
    return g_str_has_prefix(sign, node->text) &&
           skip_parentheses(sign + strlen(node->text), '(') >= left->file->text + right->begin;
}

static bool follows_sign(const km_c_span *span, char sign) {
    const char *at = span->file->text + span->begin;
    while (at > span->file->text && (g_ascii_isspace(at[-1]) || at[-1] == '('))
        at--;
    return at > span->file->text && at[-1] == sign;
}

bool km_is_spelled(const km_c_node *node) {
    const km_c_node *parent = node->parent;
    if (!node->span.file)
        return false;
    if (!node->span.begins_in_macro && !node->span.ends_in_macro)
        return true;
    switch (parent->kind) {
    case KM_C_CAST:
        return parent->is_implicit && km_is_spelled(parent);
    case KM_C_EVALUATE:
        return !parent->span.ends_in_macro && !km_shares_text(parent);
    case KM_C_FOR:
        return !parent->span.begins_in_macro &&
               follows_sign(&node->span, ';') != (node == parent->children[KM_C_FOR_START]);
    case KM_C_DECLARE:
        return parent->parent->count == 1 && follows_sign(&node->span, '=') &&
               *skip_parentheses(node->span.file->text + node->span.end, ')') == ';';
    default:
        return km_has_spelled_operator(parent) && km_is_spelled(parent);
    }
}

char *km_operand_text(const km_c_node *node) {
    km_c_kind kind = km_c_bare(node)->kind;
    bool tight = kind == KM_C_NAME || kind == KM_C_INTEGER || kind == KM_C_SUBSCRIPT ||
                 kind == KM_C_MEMBER || kind == KM_C_CALL;
    g_autofree char *text = km_copy_of(&node->span);
    return g_strconcat(tight ? "" : "(", text, tight ? "" : ")", NULL);
}

char *km_edited_copy(const km_edits *edits, const km_c_span *span) {
    g_autoptr(GString) text = km_edits_apply(edits);
    km_c_file file = {.text = text->str, .size = text->len};
    uint32_t end = (uint32_t)(text->len - (span->file->size - span->end));
    return km_copy_of(&(km_c_span){.file = &file, .begin = span->begin, .end = end});
}

bool km_shares_text(const km_c_node *statement) {
    const km_c_span *span = &statement->span;
    for (const km_c_node *node = statement; node->parent; node = node->parent)
        for (size_t i = 0; i < node->parent->count; i++) {
            const km_c_node *other = node->parent->children[i];
            if (other && other != node && other->kind != KM_C_DECLARE &&
                other->span.file == span->file && other->span.begin < span->end &&
                span->begin < other->span.end)
                return true;
        }
    return false;
}

km_patch km_removal_of(const km_c_span *span) {
    const char *text = span->file->text;
    uint32_t begin = span->begin, end = span->end + (uint32_t)strspn(text + span->end, " \t\r");
    while (begin && (text[begin - 1] == ' ' || text[begin - 1] == '\t'))
        begin--;
    bool is_line = begin && text[begin - 1] == '\n' && text[end] == '\n';
    return (km_patch){KM_PATCH_REPLACE, is_line ? begin : span->begin,
                      is_line ? end + 1 : span->end, g_strdup("")};
}

bool km_stands_alone(const km_candidates *all, const km_c_node *statement) {
    return statement->span.file == all->file && !statement->span.ends_in_macro &&
           !statement->pragma_count && !km_shares_text(statement);
}

bool km_has_namesake(const km_c_node *node, const km_c_symbol *symbol) {
    bool found = node && (node->kind == KM_C_NAME || node->kind == KM_C_DECLARE) &&
                 node->symbol != symbol && g_str_equal(node->symbol->name, symbol->name);
    for (size_t i = 0; node && !found && i < node->count; i++)
        found = km_has_namesake(node->children[i], symbol);
    return found;
}

void km_open_block_with(km_candidates *all, unsigned edit, const km_c_node *block, char *lines) {
    const char *first = km_c_skip_blanks(all->file->text + block->span.begin + 1);
    km_add_patch(all, edit,
                 (km_patch){KM_PATCH_LINES_AFTER, (uint32_t)(first - all->file->text),
                            block->span.begin + 1, lines});
}

char *km_fresh_name(const km_candidates *all, const char *stem, const char *ending) {
    char *name = g_strconcat(stem, "_", ending, NULL);
    for (unsigned number = 2; g_hash_table_contains(all->words, name); number++) {
        g_free(name);
        name = g_strdup_printf("%s_%s%u", stem, ending, number);
    }
    return name;
}
