/* Integer expressions with known values, and loops that count. */
#include "formats/c/tree.h"

#include "formats/c/tokens.h"

__extension__ typedef __int128 wide;

/* An unsigned 64-bit value past INT64_MAX does not fold. */
static bool convert(wide value, const km_c_type *type, int64_t *result) {
    if (type->kind != KM_C_TYPE_INTEGER || type->size > 8)
        return false;
    wide range = (wide)1 << (8 * type->size);
    if (g_str_equal(type->name, "_Bool"))
        value = value != 0;
    value &= range - 1;
    if (type->is_signed && value >= range / 2)
        value -= range;
    *result = (int64_t)value;
    return value <= INT64_MAX;
}

static bool apply(const char *sign, wide a, wide b, wide *result) {
    bool doubled = sign[1] == sign[0], or_equal = sign[1] == '=';
    if ((strchr("/%", sign[0]) && b == 0) || (km_word_in(sign, "<< >>") && (b < 0 || b > 63)))
        return false;
    switch (sign[0]) {
    case '+':
        return *result = a + b, true;
    case '-':
        return *result = a - b, true;
    case '*':
        return *result = a * b, true;
    case '/':
        return *result = a / b, true;
    case '%':
        return *result = a % b, true;
    case '^':
        return *result = a ^ b, true;
    case '&':
        return *result = doubled ? a && b : a & b, true;
    case '|':
        return *result = doubled ? a || b : a | b, true;
    case '<':
        return *result = doubled ? a * ((wide)1 << b) : a < b + or_equal, true;
    case '>':
        return *result = doubled ? a >> b : a + or_equal > b, true;
    case '=':
        return *result = a == b, true;
    case '!':
        return *result = a != b, true;
    default:
        return false;
    }
}

static bool fold_name(const km_c_symbol *symbol, const km_c_values *values, int64_t *result) {
    if (symbol->kind == KM_C_SYMBOL_ENUMERATOR)
        return *result = symbol->number, true;
    return values && km_c_is_variable(symbol) && values->of(symbol, values->data, result);
}

bool km_c_fold(const km_c_node *node, const km_c_values *values, int64_t *result) {
    if (!node || !node->type || node->type->kind != KM_C_TYPE_INTEGER)
        return false;
    int64_t a = 0, b = 0;
    wide value = 0;
    switch (node->kind) {
    case KM_C_INTEGER:
        return convert(node->integer, node->type, result);
    case KM_C_SIZEOF:
        return *result = node->integer, node->integer >= 0;
    case KM_C_NAME:
        return fold_name(node->symbol, values, result);
    case KM_C_CAST:
        return km_c_fold(node->children[0], values, &a) && convert(a, node->type, result);
    case KM_C_CHOICE:
        return km_c_fold(node->children[0], values, &a) &&
               km_c_fold(node->children[a ? 1 : 2], values, result);
    case KM_C_UNARY:
        if (!km_c_fold(node->children[0], values, &a))
            return false;
        value = *node->text == '-' ? -(wide)a : *node->text == '~' ? ~a : a;
        return convert(*node->text == '!' ? !a : value, node->type, result);
    case KM_C_BINARY:
        return km_c_fold(node->children[0], values, &a) &&
               km_c_fold(node->children[1], values, &b) && apply(node->text, a, b, &value) &&
               convert(value, node->type, result);
    default:
        return false;
    }
}

bool km_c_is_risky_division(const km_c_node *node) {
    int64_t divisor = 0;
    return km_c_is(node, KM_C_BINARY, "/ %") &&
           !(km_c_fold(node->children[1], NULL, &divisor) && divisor > 0);
}

static bool read_start(const km_c_node *start, km_c_counted *counted) {
    if (km_c_is(start, KM_C_ASSIGN, "=")) {
        counted->counter = km_c_variable(start->children[0]);
        counted->first = start->children[1];
    } else if (start && start->kind == KM_C_DECLARATIONS && start->count == 1) {
        counted->counter = start->children[0]->symbol;
        counted->first = counted->counter->value;
    }
    return counted->counter && counted->first && counted->first->kind != KM_C_LIST &&
           (counted->counter->type->kind == KM_C_TYPE_INTEGER ||
            counted->counter->type->kind == KM_C_TYPE_POINTER);
}

static bool read_condition(const km_c_node *condition, km_c_counted *counted) {
    static const char *const mirrored[][2] = {
        {"<", ">"}, {"<=", ">="}, {">", "<"}, {">=", "<="}, {"!=", "!="}};
    for (size_t i = 0; i < G_N_ELEMENTS(mirrored); i++)
        for (size_t side = 0; side < 2; side++)
            if (km_c_is(condition, KM_C_BINARY, mirrored[i][0]) &&
                km_c_variable(condition->children[side]) == counted->counter) {
                counted->relation = mirrored[i][side];
                counted->limit = condition->children[!side];
                return counted->limit->type->kind != KM_C_TYPE_REAL;
            }
    return false;
}

static bool read_step(const km_c_node *step, km_c_counted *counted) {
    if (!step || (step->kind != KM_C_STEP && step->kind != KM_C_ASSIGN) ||
        km_c_variable(step->children[0]) != counted->counter)
        return false;
    counted->subtracts = step->text[0] == '-';
    const km_c_node *sum = step->kind == KM_C_ASSIGN ? km_c_bare(step->children[1]) : NULL;
    if (km_c_is(step, KM_C_ASSIGN, "+= -=")) {
        counted->step_node = step->children[1];
    } else if (km_c_is(step, KM_C_ASSIGN, "=") && sum && km_c_is(sum, KM_C_BINARY, "+ -")) {
        counted->subtracts = sum->text[0] == '-';
        bool left = km_c_variable(sum->children[0]) == counted->counter;
        if (!left && (counted->subtracts || km_c_variable(sum->children[1]) != counted->counter))
            return false;
        counted->step_node = sum->children[left];
    } else if (step->kind != KM_C_STEP) {
        return false;
    }
    int64_t amount = 1;
    if (counted->step_node &&
        (!km_c_fold(counted->step_node, NULL, &amount) || amount == INT64_MIN))
        amount = 0;
    counted->step = counted->subtracts ? -amount : amount;
    return !counted->step_node || counted->step_node->type->kind == KM_C_TYPE_INTEGER;
}

bool km_c_counted_loop(const km_c_node *loop, km_c_counted *counted) {
    *counted = (km_c_counted){0};
    return loop->kind == KM_C_FOR && read_start(loop->children[KM_C_FOR_START], counted) &&
           read_condition(loop->children[KM_C_FOR_CONDITION], counted) &&
           read_step(loop->children[KM_C_FOR_STEP], counted);
}

bool km_c_trip_count(const km_c_counted *counted, const km_c_values *values, int64_t *trips) {
    int64_t first = 0, limit = 0, amount = 1;
    if (!km_c_fold(counted->first, values, &first) || !km_c_fold(counted->limit, values, &limit) ||
        (counted->step_node && !km_c_fold(counted->step_node, values, &amount)))
        return false;
    wide step = counted->subtracts ? -(wide)amount : amount, distance = (wide)limit - first;
    if (counted->relation[0] == '>' || (counted->relation[0] == '!' && step < 0)) {
        step = -step;
        distance = -distance;
    }
    distance += km_word_in(counted->relation, "<= >=");
    if (step <= 0 || distance > INT64_MAX)
        return false;
    *trips = distance <= 0 ? 0 : (int64_t)((distance + step - 1) / step);
    return true;
}

const km_c_node *km_c_only_inner_loop(const km_c_node *loop) {
    const km_c_node *body = loop->children[KM_C_FOR_BODY];
    while (body->kind == KM_C_BLOCK && body->count == 1)
        body = body->children[0];
    return body->kind == KM_C_FOR ? body : NULL;
}
