#include "analysis/loops/walker.h"

#include "formats/c/print.h"
#include "formats/c/tokens.h"

enum { MOST_STEPS = 50000 };

static km_symbolic constant(km_walker *walker, int64_t value, const km_c_type *type) {
    const km_poly *poly = km_poly_constant(walker->algebra, value);
    return poly ? km_walk_integer(poly) : km_walk_unknown(walker, type, KM_INVARIANT);
}

static bool is_followed(const km_walker *walker, const km_c_node *node) {
    return node->kind == KM_C_NAME && km_c_is_variable(node->symbol) &&
           km_is_plain_scalar(walker->survey->usage, node->symbol);
}

static const km_place *pointee(km_walker *walker, const km_c_node *pointer) {
    const km_place *place = km_walk_value(walker, pointer).place;
    return place ? place : km_walk_fresh(walker, pointer->type, false);
}

static const km_place *place_of_name(km_walker *walker, const km_c_node *name) {
    if (!km_c_is_variable(name->symbol))
        return km_walk_fresh(walker, name->type, true);
    if (name->symbol->is_aliased || name->symbol->is_thread_local || name->symbol->is_threadprivate)
        km_refuse_loop(walker->survey, "%s is thread-local, or has a second name",
                       name->symbol->name);
    km_base *base = km_walk_base(walker, name->symbol, false);
    base->reached_otherwise |= walker->frame != NULL;
    return km_walk_start(walker, base);
}

const km_place *km_walk_place(km_walker *walker, const km_c_node *lvalue) {
    const km_c_node *const *child = lvalue->children;
    const km_place *whole = NULL;
    switch (lvalue->kind) {
    case KM_C_NAME:
        return place_of_name(walker, lvalue);
    case KM_C_DEREFERENCE:
        return pointee(walker, child[0]);
    case KM_C_SUBSCRIPT:
        if (child[0]->type->kind == KM_C_TYPE_OTHER)
            km_refuse_loop(walker->survey, "it subscripts a vector");
        whole = pointee(walker, child[0]);
        return km_walk_offset(walker, whole, km_walk_value(walker, child[1]).poly);
    case KM_C_MEMBER:
        whole =
            lvalue->text[0] == '.' ? km_walk_place(walker, child[0]) : pointee(walker, child[0]);
        return km_walk_field(walker, whole, lvalue->symbol);
    case KM_C_COMPOUND:
        km_walk_value(walker, child[0]);
        /* fallthrough */
    case KM_C_STRING:
        return km_walk_fresh(walker, lvalue->type, true);
    default:
        if (lvalue->type->kind == KM_C_TYPE_ARRAY)
            km_refuse_loop(walker->survey, "it has an expression that is not understood");
        else
            km_walk_value(walker, lvalue);
        return km_walk_fresh(walker, lvalue->type, true);
    }
}

km_symbolic km_walk_value_as(km_walker *walker, const km_c_node *node, const km_c_type *type) {
    km_symbolic value = km_walk_value(walker, node);
    bool same = type->kind != KM_C_TYPE_POINTER && !g_strcmp0(type->name, node->type->name);
    return same ? value : km_walk_convert(walker, value, node->type, type);
}

static km_symbolic moved(km_walker *walker, const km_c_type *type, km_symbolic pointer, char sign,
                         km_symbolic amount) {
    const km_poly *offset = km_poly_affine(walker->algebra, sign == '-' ? -1 : 1, amount.poly, 0);
    if (type->element->kind == KM_C_TYPE_VOID)
        offset = NULL; /* it moves by bytes, but its place is counted in what it came from */
    return km_walk_pointer(km_walk_offset(walker, pointer.place, offset));
}

static km_symbolic combine(km_walker *walker, const char *sign, km_symbolic a, km_symbolic b,
                           const km_c_type *type) {
    if (type->kind == KM_C_TYPE_POINTER && !a.place != !b.place)
        return moved(walker, type, a.place ? a : b, sign[0], a.place ? b : a);
    a.depth = MIN(a.depth, km_walk_depth(walker));
    b.depth = MIN(b.depth, km_walk_depth(walker));
    return km_walk_arithmetic(walker, sign, a, b, type);
}

/* The result of `old OPERATOR= operand`, which is computed in the wider of their types. */
static km_symbolic updated(km_walker *walker, const km_c_node *node, km_symbolic old,
                           km_symbolic operand) {
    static const km_c_type int_type = {
        .kind = KM_C_TYPE_INTEGER, .name = "int", .size = sizeof(int), .is_signed = true};
    const km_c_type *type = node->children[0]->type, *wide = type;
    if (km_c_is_arithmetic(type) && !strchr("<>", node->text[0]))
        wide = node->kind == KM_C_ASSIGN ? node->children[1]->type : type;
    if (wide->kind == KM_C_TYPE_INTEGER && wide->size < int_type.size)
        wide = &int_type;
    if (wide == type)
        return combine(walker, node->text, old, operand, type);
    km_symbolic result =
        combine(walker, node->text, km_walk_convert(walker, old, type, wide), operand, wide);
    return km_walk_convert(walker, result, wide, type);
}

static km_symbolic assign(km_walker *walker, const km_c_node *node) {
    const km_c_node *target = node->children[0];
    bool plain = km_c_is(node, KM_C_ASSIGN, "="), followed = is_followed(walker, target);
    km_symbolic value = node->kind == KM_C_STEP ? constant(walker, 1, target->type)
                        : plain ? km_walk_value_as(walker, node->children[1], target->type)
                                : km_walk_value(walker, node->children[1]);
    const km_place *place = followed ? NULL : km_walk_place(walker, target);
    km_symbolic old = value;
    if (!plain) {
        old = followed ? km_walk_get(walker, target) : km_walk_load(walker, place, target);
        value = updated(walker, node, old, value);
    }
    if (followed) {
        km_walk_set(walker, target, value);
    } else {
        km_walk_access(walker, place, target, true);
        if (value.place)
            value.place->base->reached_otherwise = true;
        if (target->kind == KM_C_MEMBER && target->symbol->bits)
            value = km_walk_unknown(walker, target->type, km_walk_depth(walker));
    }
    return node->kind == KM_C_STEP && !node->is_prefix ? old : value;
}

const km_formula *km_walk_test(km_walker *walker, const km_c_node *node) {
    km_algebra *algebra = walker->algebra;
    const km_c_node *const *child = node->children;
    if (km_c_is(node, KM_C_UNARY, "!"))
        return km_not(algebra, km_walk_test(walker, child[0]));
    if (km_c_is(node, KM_C_BINARY, "&& ||")) {
        bool both = node->text[0] == '&';
        const km_formula *left = km_walk_test(walker, child[0]), *outer = walker->condition;
        km_walk_assume(walker, both ? left : km_not(algebra, left));
        g_autoptr(GArray) before = g_array_copy(walker->values);
        walker->branches++;
        const km_formula *right = km_walk_test(walker, child[1]);
        walker->branches--;
        walker->condition = outer;
        g_array_set_size(walker->values, 0);
        g_array_append_vals(walker->values, before->data, before->len);
        km_walk_forget(walker, child[1]);
        return (both ? km_both : km_either)(algebra, left, right);
    }
    bool compares = km_c_is(node, KM_C_BINARY, "< <= > >= == !=");
    const km_c_node *left = compares ? child[0] : node;
    km_symbolic a = km_walk_value(walker, left);
    km_symbolic b = compares ? km_walk_value(walker, child[1]) : constant(walker, 0, node->type);
    a.depth = MIN(a.depth, km_walk_depth(walker));
    b.depth = MIN(b.depth, km_walk_depth(walker));
    return km_walk_compare(walker, compares ? node->text : "!=", a, b, left->type);
}

static km_symbolic truth_value(km_walker *walker, const km_c_node *node) {
    km_algebra *algebra = walker->algebra;
    return km_walk_integer(km_poly_choice(algebra, km_walk_test(walker, node),
                                          km_poly_constant(algebra, 1),
                                          km_poly_constant(algebra, 0)));
}

static km_symbolic binary(km_walker *walker, const km_c_node *node) {
    if (km_word_in(node->text, "&& || < <= > >= == !="))
        return truth_value(walker, node);
    km_symbolic a = km_walk_value(walker, node->children[0]);
    km_symbolic b = km_walk_value(walker, node->children[1]);
    return node->text[0] == ',' ? b : combine(walker, node->text, a, b, node->type);
}

static km_symbolic unary(km_walker *walker, const km_c_node *node) {
    if (node->text[0] == '!')
        return truth_value(walker, node);
    km_symbolic value = km_walk_value(walker, node->children[0]);
    if (node->text[0] == '+' || !value.poly)
        return value;
    return km_walk_arithmetic(walker, "-",
                              constant(walker, node->text[0] == '~' ? -1 : 0, node->type), value,
                              node->type);
}

static km_symbolic name_value(km_walker *walker, const km_c_node *node) {
    const km_c_symbol *symbol = node->symbol;
    if (symbol->kind == KM_C_SYMBOL_ENUMERATOR)
        return constant(walker, symbol->number, node->type);
    if (symbol->is_thread_local || symbol->is_threadprivate)
        km_refuse_loop(walker->survey, "%s is thread-local", symbol->name);
    if (is_followed(walker, node))
        return km_walk_get(walker, node);
    return km_walk_load(walker, km_walk_place(walker, node), node);
}

/* Runs the children from `first` on, for their accesses alone. */
static km_symbolic run_parts(km_walker *walker, const km_c_node *node, size_t first) {
    for (size_t i = first; i < node->count; i++) {
        const km_place *place = km_walk_value(walker, node->children[i]).place;
        if (place && !first)
            place->base->reached_otherwise = true;
    }
    return km_walk_unknown(walker, node->type, km_walk_depth(walker));
}

static km_symbolic evaluate(km_walker *walker, const km_c_node *node) {
    const km_c_node *const *child = node->children;
    if (node->type->kind == KM_C_TYPE_ARRAY && node->kind != KM_C_LIST)
        return km_walk_pointer(km_walk_decay(walker, km_walk_place(walker, node)));
    switch (node->kind) {
    case KM_C_INTEGER:
        return constant(walker,
                        node->integer < 0 && !node->type->is_signed ? INT64_MAX : node->integer,
                        node->type);
    case KM_C_REAL:
        return km_walk_unknown(walker, node->type, KM_INVARIANT);
    case KM_C_NAME:
        return name_value(walker, node);
    case KM_C_UNARY:
        return unary(walker, node);
    case KM_C_BINARY:
        return binary(walker, node);
    case KM_C_STEP:
    case KM_C_ASSIGN:
        return assign(walker, node);
    case KM_C_ADDRESS:
        return km_walk_pointer(km_walk_loosen(walker, km_walk_place(walker, child[0])));
    case KM_C_DEREFERENCE:
    case KM_C_SUBSCRIPT:
    case KM_C_MEMBER:
    case KM_C_COMPOUND:
        return km_walk_load(walker, km_walk_place(walker, node), node);
    case KM_C_CHOICE:
        return km_walk_branch(walker, km_walk_test(walker, child[0]), child[1], child[2],
                              node->type);
    case KM_C_CALL:
        return km_walk_call(walker, node);
    case KM_C_CAST:
        if (node->count > 1 && !walker->outside)
            run_parts(walker, node, 1);
        return km_walk_value_as(walker, child[0], node->type);
    case KM_C_SIZEOF:
        return node->integer >= 0 ? constant(walker, node->integer, node->type)
                                  : run_parts(walker, node, 0);
    case KM_C_LIST:
    case KM_C_DESIGNATED:
        return run_parts(walker, node, 0);
    case KM_C_BLOCK_VALUE:
        if (km_has_kind(node, KM_C_BREAK) || km_has_kind(node, KM_C_CONTINUE) ||
            km_has_kind(node, KM_C_RETURN))
            km_refuse_loop(walker->survey, "it jumps inside an expression");
        km_walk_statement(walker, child[0]);
        return km_walk_unknown(walker, node->type, km_walk_depth(walker));
    default:
        km_refuse_loop(walker->survey,
                       "line %u has assembly, an atomic or something else that is "
                       "not understood",
                       node->span.line);
        return km_walk_unknown(walker, node->type, km_walk_depth(walker));
    }
}

km_symbolic km_walk_value(km_walker *walker, const km_c_node *node) {
    if (++walker->steps > MOST_STEPS)
        km_refuse_loop(walker->survey, "it is too large to analyse");
    if (walker->survey->refusal)
        return km_walk_unknown(walker, node->type, km_walk_depth(walker));
    km_symbolic value = evaluate(walker, node);
    /* The head is evaluated before the loop in any case, so its text can be used there. */
    km_atom *atom = walker->in_head && !walker->outside && !walker->frame && !walker->branches
                        ? (km_atom *)km_poly_atom(value.poly)
                        : NULL;
    if (atom && !atom->text && atom->depth == KM_INVARIANT && atom->kind == KM_ATOM_UNKNOWN) {
        km_c_printer printer = {.text = g_string_new(NULL)};
        km_c_print_operand(&printer, node);
        const char *text = km_algebra_keep(walker->algebra, g_string_free(printer.text, false));
        atom->text = printer.unprintable ? NULL : text;
    }
    return value;
}
