/* C's integer arithmetic on symbols. Signed overflow is undefined, and so does not happen. */
#include "analysis/loops/walker.h"

#include "formats/c/tokens.h"

/* Unsigned code with a larger factor is hashing, and means to wrap. */
enum { LARGEST_UNSIGNED_FACTOR = 1 << 20, MOST_COMPARED_TERMS = 16 };

km_symbolic km_walk_integer(const km_poly *poly) {
    return (km_symbolic){.poly = poly, .depth = poly->depth, .is_set = true};
}

static const km_poly *constant(km_walker *walker, int64_t value) {
    return km_poly_constant(walker->algebra, value);
}

static void set_range(km_walker *walker, km_atom *atom, int64_t low, int64_t high) {
    const km_poly *value = km_poly_of(walker->algebra, atom);
    atom->low = constant(walker, low);
    atom->high = constant(walker, high);
    atom->definition = km_both(walker->algebra, km_at_least(walker->algebra, value, atom->low, 0),
                               km_at_least(walker->algebra, atom->high, value, 0));
}

static void range_of(const km_c_type *type, int64_t *low, int64_t *high) {
    int64_t count = g_str_equal(type->name, "_Bool") ? 2 : (int64_t)1 << (8 * type->size);
    *low = type->is_signed ? -count / 2 : 0;
    *high = *low + count - 1;
}

km_symbolic km_walk_unknown(km_walker *walker, const km_c_type *type, int depth) {
    if (type->kind == KM_C_TYPE_POINTER)
        return km_walk_pointer(km_walk_fresh(walker, type->element, false));
    if (type->kind != KM_C_TYPE_INTEGER)
        return (km_symbolic){.depth = depth, .is_set = true};
    km_atom *atom = km_atom_new(walker->algebra, KM_ATOM_UNKNOWN, depth);
    const km_poly *value = km_poly_of(walker->algebra, atom);
    int64_t low = 0, high = 0;
    atom->is_unsigned = !type->is_signed;
    if (type->size < 4) {
        range_of(type, &low, &high);
        set_range(walker, atom, low, high);
    } else if (atom->is_unsigned) {
        atom->definition = km_at_least(walker->algebra, value, constant(walker, 0), 0);
    }
    return km_walk_integer(value);
}

const km_formula *km_walk_unknown_truth(km_walker *walker, int depth) {
    const km_atom *atom = km_atom_new(walker->algebra, KM_ATOM_UNKNOWN, depth);
    return km_at_least(walker->algebra, km_poly_of(walker->algebra, atom), constant(walker, 0), 0);
}

bool km_walk_proves(km_walker *walker, const km_poly *at_least_zero) {
    if (!at_least_zero)
        return false;
    const km_formula *claim = km_at_least(walker->algebra, at_least_zero, constant(walker, 0), 0);
    return km_follows(walker->survey->solver, walker->algebra, walker->condition, claim);
}

/* An unknown that depends on these alone. If `printable`, an invariant one can be evaluated. */
static km_symbolic function_of(km_walker *walker, const char *how, const km_poly *a,
                               const km_poly *b, const km_c_type *type, bool printable) {
    const void **slot = km_algebra_slot(walker->algebra, how,
                                        km_algebra_slot(walker->algebra, type->name, a, b), NULL);
    if (*slot)
        return km_walk_integer(*slot);
    km_symbolic value = km_walk_unknown(walker, type, MAX(a->depth, b->depth));
    const char *left = printable ? km_poly_text(walker->survey, a) : NULL;
    const char *right = left ? km_poly_text(walker->survey, b) : NULL;
    if (right)
        ((km_atom *)km_poly_atom(value.poly))->text =
            km_walk_format(walker, "((%s)(%s) %s (%s))", type->name, left, how, right);
    *slot = value.poly;
    return value;
}

const km_poly *km_walk_exact(km_walker *walker, km_symbolic value, const km_c_type *type) {
    if (type->is_signed || type->size < 4)
        return value.poly;
    bool natural = true;
    for (unsigned i = 0; i < value.poly->count; i++) {
        const km_term *term = &value.poly->terms[i];
        natural &= term->coefficient > 0;
        for (size_t k = 0; k < KM_MOST_FACTORS && term->factors[k]; k++)
            natural &= term->factors[k]->is_unsigned;
    }
    if (natural || km_walk_proves(walker, value.poly))
        return value.poly;
    return function_of(walker, "+", value.poly, constant(walker, 0), type, true).poly;
}

static km_symbolic checked(km_walker *walker, const km_poly *poly, const km_c_type *type, int depth,
                           bool may_wrap) {
    for (unsigned i = 0; poly && may_wrap && i < poly->count && poly->terms[0].factors[0]; i++)
        if (ABS(poly->terms[i].coefficient) >
            (poly->terms[i].factors[0] ? LARGEST_UNSIGNED_FACTOR : INT32_MAX / 2))
            poly = NULL;
    int64_t value = 0;
    if (may_wrap && type->size == 4 && km_poly_is_constant(poly, &value) && ABS(value) > INT32_MAX)
        poly = constant(walker, type->is_signed ? (int64_t)(int32_t)value : (uint32_t)value);
    return poly ? km_walk_integer(poly) : km_walk_unknown(walker, type, depth);
}

km_symbolic km_walk_convert(km_walker *walker, km_symbolic value, const km_c_type *from,
                            const km_c_type *to) {
    if (to->kind == KM_C_TYPE_POINTER && value.place)
        return km_walk_pointer(km_walk_retype(walker, value.place, to->element));
    if (value.place)
        value.place->base->reached_otherwise |= to->kind != KM_C_TYPE_VOID;
    if (to->kind != KM_C_TYPE_INTEGER || !value.poly || from->kind != KM_C_TYPE_INTEGER)
        return km_walk_unknown(walker, to, value.depth);
    if (to->size >= 4)
        return to->size > from->size
                   ? km_walk_integer(km_walk_exact(walker, value, from))
                   : checked(walker, value.poly, to, value.depth,
                             to->size < from->size || to->is_signed != from->is_signed);
    int64_t low = 0, high = 0;
    range_of(to, &low, &high);
    bool fits = km_walk_proves(walker, km_poly_affine(walker->algebra, 1, value.poly, -low)) &&
                km_walk_proves(walker, km_poly_affine(walker->algebra, -1, value.poly, high));
    return fits ? value : km_walk_unknown(walker, to, value.depth);
}

/* C rounds toward zero. */
static const km_poly *quotient(km_walker *walker, const km_poly *a, int64_t divisor) {
    km_algebra *algebra = walker->algebra;
    const km_poly *negated = km_poly_affine(algebra, -1, a, 0);
    if (divisor < 0)
        return quotient(walker, negated, -divisor);
    const km_poly *down = km_poly_floor(algebra, a, divisor);
    const km_poly *up = km_poly_affine(algebra, -1, km_poly_floor(algebra, negated, divisor), 0);
    if (down == up || km_walk_proves(walker, a))
        return down;
    if (km_walk_proves(walker, negated))
        return up;
    const km_poly *either =
        km_poly_choice(algebra, km_at_least(algebra, a, constant(walker, 0), 0), down, up);
    const char *text = km_poly_atom(either) ? km_poly_text(walker->survey, a) : NULL;
    if (text)
        ((km_atom *)km_poly_atom(either))->text =
            km_walk_format(walker, "((%s) / %" G_GINT64_FORMAT ")", text, divisor);
    return either;
}

/* An atom of its own, so that its range is not lost when its parts are bounded one by one. */
static const km_poly *residue(km_walker *walker, const km_poly *a, const km_poly *times,
                              int64_t divisor, bool is_natural) {
    const km_poly *rest = km_poly_add(walker->algebra, a, -divisor, times);
    if (!rest || km_poly_is_constant(rest, &(int64_t){0}))
        return rest;
    const void **slot = km_algebra_slot(walker->algebra, is_natural ? "modulo" : "rest", rest,
                                        constant(walker, divisor));
    if (!*slot) {
        km_atom *atom = km_atom_new(walker->algebra, KM_ATOM_CHOICE, rest->depth);
        *slot = km_poly_of(walker->algebra, atom);
        set_range(walker, atom, is_natural ? 0 : 1 - ABS(divisor), ABS(divisor) - 1);
        atom->definition =
            km_both(walker->algebra, atom->definition, km_same(walker->algebra, *slot, rest));
    }
    return *slot;
}

static const km_poly *by_constant(km_walker *walker, char sign, const km_poly *a, int64_t by) {
    if (!a)
        return NULL;
    if (sign == '>' && by >= 0 && by < 40)
        return km_poly_floor(walker->algebra, a, (int64_t)1 << by);
    if (sign == '&' && by >= 0 && !(by & (by + 1)))
        return residue(walker, a, km_poly_floor(walker->algebra, a, by + 1), by + 1, true);
    if (!by || !strchr("/%", sign))
        return NULL;
    const km_poly *times = quotient(walker, a, by);
    return sign == '/' ? times : residue(walker, a, times, by, km_walk_proves(walker, a));
}

km_symbolic km_walk_arithmetic(km_walker *walker, const char *sign, km_symbolic a, km_symbolic b,
                               const km_c_type *type) {
    km_algebra *algebra = walker->algebra;
    int depth = MAX(a.depth, b.depth);
    int64_t by = 0;
    bool fixed = km_poly_is_constant(b.poly, &by);
    if (strchr("/%", sign[0]) && !fixed)
        km_walk_count(walker, KM_WORK_DIVISION, depth == km_walk_depth(walker));
    else if (type->kind == KM_C_TYPE_REAL)
        km_walk_count(walker, KM_WORK_ARITHMETIC, depth == km_walk_depth(walker));
    if (type->kind != KM_C_TYPE_INTEGER || !a.poly || !b.poly)
        return km_walk_unknown(walker, type, depth);
    if (walker->lazy && strchr("/%", sign[0]) &&
        !km_walk_proves(walker, km_poly_affine(algebra, 1, b.poly, -1)))
        km_walk_risk(walker);
    const km_poly *result = NULL;
    if (sign[0] == '+' || sign[0] == '-') {
        result = km_poly_add(algebra, a.poly, sign[0] == '+' ? 1 : -1, b.poly);
    } else if (sign[0] == '*') {
        result = km_poly_multiply(algebra, a.poly, b.poly);
    } else if (sign[0] == '<') {
        const km_poly *power =
            fixed && by >= 0 && by < 40
                ? constant(walker, (int64_t)1 << by)
                : function_of(walker, "<<", constant(walker, 1), b.poly, type, true).poly;
        result = km_poly_multiply(algebra, a.poly, power);
    } else if (fixed && (type->is_signed || by >= 0)) {
        result = by_constant(walker, sign[0], km_walk_exact(walker, a, type), by);
    }
    if (result || strchr("+-*<", sign[0]))
        return checked(walker, result, type, depth, !type->is_signed);
    const char *plain = g_intern_string(sign[0] == '>' ? ">>" : (char[]){sign[0], '\0'});
    return function_of(walker, plain, a.poly, b.poly, type, !strchr("/%", sign[0]));
}

const km_formula *km_walk_compare(km_walker *walker, const char *sign, km_symbolic a, km_symbolic b,
                                  const km_c_type *type) {
    km_algebra *algebra = walker->algebra;
    bool integers = a.poly && b.poly && type->kind == KM_C_TYPE_INTEGER;
    const km_poly *left = integers ? km_walk_exact(walker, a, type) : NULL;
    const km_poly *right = integers ? km_walk_exact(walker, b, type) : NULL;
    const km_poly *difference =
        km_poly_affine(algebra, 2, km_poly_add(algebra, left, -1, right), 0);
    if (!difference || difference->count > MOST_COMPARED_TERMS)
        return km_walk_unknown_truth(walker, MAX(a.depth, b.depth));
    if (sign[0] == '<')
        return km_at_least(algebra, right, left, !sign[1]);
    if (sign[0] == '>')
        return km_at_least(algebra, left, right, !sign[1]);
    const km_formula *same = km_same(algebra, left, right);
    return sign[0] == '=' ? same : km_not(algebra, same);
}
