#include "analysis/loops/patterns.h"

#include "formats/c/tokens.h"

bool km_has_kind(const km_c_node *node, km_c_kind kind) {
    for (size_t i = 0; node && i < node->count; i++)
        if (km_has_kind(node->children[i], kind))
            return true;
    return node && node->kind == kind;
}

bool km_has_effects(const km_c_node *node) {
    if (!node)
        return false;
    for (size_t i = 0; i < node->count; i++)
        if (km_has_effects(node->children[i]))
            return true;
    if (node->kind != KM_C_CALL)
        return node->kind == KM_C_ASSIGN || node->kind == KM_C_STEP || node->kind == KM_C_OPAQUE;
    return !km_library_is_pure(km_library_kind_of(node->symbol));
}

static bool alike(const km_c_node *a, const km_c_node *b) {
    return km_c_equal(km_c_bare(a), km_c_bare(b));
}

static bool add_operand(km_accumulation *found, const km_c_node *operand) {
    if (found->count == KM_MOST_OPERANDS)
        return false;
    found->operands[found->count++] = operand;
    return true;
}

/* The target lies in a chain of one operator, and is not what is subtracted. */
static bool read_chain(const km_c_node *node, const char *operators, km_accumulation *found) {
    node = km_c_bare(node);
    if (km_c_equal(node, found->target))
        return true;
    if (!km_c_is(node, KM_C_BINARY, operators) || node->type->kind != found->target->type->kind)
        return false;
    for (size_t side = 0; side < (node->text[0] == '-' ? 1U : 2U); side++) {
        size_t before = found->count;
        if (read_chain(node->children[side], operators, found)) {
            if (!add_operand(found, node->children[!side]))
                return false;
            found->is_skippable[found->count - 1] = side == 0 && km_is_lazy(operators);
            return true;
        }
        found->count = before;
    }
    return false;
}

/* `taken` replaces the target when `test` is as `when`. */
static bool read_extreme(const km_c_node *test, bool when, const km_c_node *taken,
                         km_accumulation *found) {
    if (!km_c_is(test, KM_C_BINARY, "< <= > >=") || km_has_effects(test))
        return false;
    size_t side = !alike(test->children[0], found->target);
    const km_c_node *own = test->children[side], *other = test->children[!side];
    bool exact = own == km_c_bare(own) ||
                 !g_strcmp0(km_c_bare(other)->type->name, found->target->type->name);
    bool other_is_greater = (test->text[0] == '<') == (side == 0);
    found->operation = other_is_greater == when ? "max" : "min";
    return exact && alike(own, found->target) && alike(other, taken) && add_operand(found, other);
}

static bool read_call(const km_c_node *call, km_accumulation *found) {
    if (call->count != 3 || !km_library_kind_of(call->symbol) ||
        !km_word_in(call->symbol->name, "fmin fminf fminl fmax fmaxf fmaxl") ||
        found->target->type->kind != KM_C_TYPE_REAL || call->type->size < found->target->type->size)
        return false;
    found->operation = call->symbol->name[2] == 'i' ? "min" : "max";
    size_t side = alike(call->children[1], found->target) ? 1 : 2;
    return alike(call->children[side], found->target) &&
           add_operand(found, call->children[3 - side]);
}

static bool is_truth(const km_c_node *node) {
    int64_t value = 0;
    node = km_c_bare(node);
    return km_c_is(node, KM_C_BINARY, "&& || < <= > >= == !=") ||
           (km_c_fold(node, NULL, &value) && (value == 0 || value == 1));
}

/* Combining turns any other value into 1, even where no turn would have. */
static bool holds_only_truths(const km_usage *usage, const km_c_node *target) {
    const km_c_symbol *variable = km_c_variable(target);
    if (g_str_equal(target->type->name, "_Bool"))
        return true;
    if (!variable || variable->kind == KM_C_SYMBOL_PARAMETER || km_c_is_global(variable) ||
        !km_is_plain_scalar(usage, variable) || (variable->value && !is_truth(variable->value)))
        return false;
    const GPtrArray *writes = km_use_of(usage, variable)->writes;
    for (unsigned i = 0; i < writes->len; i++) {
        const km_c_node *write = writes->pdata[i];
        if (!km_c_is(write, KM_C_ASSIGN, "=") || !is_truth(write->children[1]))
            return false;
    }
    return true;
}

static bool read_assignment(const km_usage *usage, const km_c_node *value, km_accumulation *found) {
    const km_c_node *const *child = value->children;
    if (value->kind == KM_C_CALL)
        return read_call(value, found);
    if (value->kind == KM_C_CHOICE) {
        size_t kept = alike(child[1], found->target) ? 1 : 2;
        return alike(child[kept], found->target) &&
               read_extreme(child[0], kept == 2, child[3 - kept], found);
    }
    if (!km_c_is(value, KM_C_BINARY, "+ - * & | ^ && ||") ||
        (value->text[1] && (km_has_effects(value) || !holds_only_truths(usage, found->target))))
        return false;
    bool adds = km_word_in(value->text, "+ -");
    found->operation = adds ? "+" : value->text;
    return read_chain(value, adds ? "+ -" : value->text, found);
}

static const km_c_node *only_expression(const km_c_node *statement) {
    while (statement->kind == KM_C_BLOCK && statement->count == 1)
        statement = statement->children[0];
    return statement->kind == KM_C_EVALUATE && !statement->pragma_count ? statement->children[0]
                                                                        : NULL;
}

static bool read_accumulation(const km_usage *usage, const km_c_node *statement,
                              km_accumulation *found) {
    bool tests = statement->kind == KM_C_IF && !statement->children[2];
    const km_c_node *change = tests ? only_expression(statement->children[1])
                              : statement->kind == KM_C_EVALUATE ? statement->children[0]
                                                                 : NULL;
    if (!change || (change->kind != KM_C_ASSIGN && change->kind != KM_C_STEP) ||
        !km_c_is_arithmetic(change->type))
        return false;
    *found = (km_accumulation){.target = change->children[0], .operation = "+"};
    if (km_c_is(change, KM_C_ASSIGN, "="))
        return !km_has_effects(found->target) &&
               (tests ? read_extreme(statement->children[0], true, change->children[1], found)
                      : read_assignment(usage, km_c_bare(change->children[1]), found));
    if (tests || change->kind == KM_C_STEP)
        return !tests;
    if (km_c_is(change, KM_C_ASSIGN, "*= &= |= ^="))
        found->operation = g_intern_string((char[]){change->text[0], '\0'});
    else if (!km_c_is(change, KM_C_ASSIGN, "+= -="))
        return false;
    return change->children[1]->type->kind == change->type->kind &&
           add_operand(found, change->children[1]);
}

bool km_accumulation_of(const km_usage *usage, const km_c_node *statement, km_accumulation *found) {
    if (!read_accumulation(usage, statement, found))
        return false;
    found->operation = g_intern_string(found->operation);
    return !g_str_equal(found->target->type->name, "_Bool") ||
           km_word_in(found->operation, "&& || & |");
}

static bool is_always_reached(const km_c_node *node, const km_c_node *loop) {
    for (const km_c_node *up = node->parent; up != loop; node = up, up = up->parent)
        if (up->kind == KM_C_CHOICE || up->kind == KM_C_SIZEOF ||
            km_c_is(up, KM_C_BINARY, "&& ||") || up->kind > KM_C_BLOCK)
            return false;
    return node != loop->children[KM_C_FOR_CONDITION] &&
           !km_has_kind(loop->children[KM_C_FOR_BODY], KM_C_CONTINUE);
}

int64_t km_induction_step(const km_usage *usage, const km_c_symbol *variable,
                          const km_c_node *loop) {
    const GPtrArray *writes = km_use_of(usage, variable)->writes;
    const km_c_node *only = NULL;
    for (unsigned i = 0; i < writes->len; i++) {
        if (!km_c_contains(loop, writes->pdata[i]))
            continue;
        if (only)
            return 0;
        only = writes->pdata[i];
    }
    if (!only || only->kind == KM_C_ADDRESS || variable->type->kind == KM_C_TYPE_REAL ||
        variable->type->size < 4 || km_c_declared_in(variable, loop) ||
        !is_always_reached(only, loop))
        return 0;
    int64_t amount = 1;
    const km_c_node *change = only->kind == KM_C_ASSIGN ? only->children[1] : NULL;
    if (km_c_is(only, KM_C_ASSIGN, "=")) {
        only = km_c_bare(change);
        if (!km_c_is(only, KM_C_BINARY, "+ -") || km_c_variable(only->children[0]) != variable)
            return 0;
        change = only->children[1];
    }
    if (!strchr("+-", only->text[0]) || (change && !km_c_fold(change, NULL, &amount)) ||
        amount > INT16_MAX || amount < INT16_MIN)
        return 0;
    return only->text[0] == '-' ? -amount : amount;
}
