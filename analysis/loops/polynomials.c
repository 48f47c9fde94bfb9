#include "analysis/loops/algebra.h"

#include <string.h>

enum { MOST_TERMS = 24 };
static const int64_t largest_coefficient = (int64_t)1 << 48;

static unsigned hash_poly(const void *key) {
    const km_poly *poly = key;
    unsigned hash = poly->count;
    for (unsigned i = 0; i < poly->count; i++) {
        hash = hash * 31 + (unsigned)poly->terms[i].coefficient;
        for (size_t k = 0; k < KM_MOST_FACTORS && poly->terms[i].factors[k]; k++)
            hash = hash * 131 + poly->terms[i].factors[k]->number;
    }
    return hash;
}

static int equal_polys(const void *first, const void *second) {
    const km_poly *a = first, *b = second;
    return a->count == b->count && memcmp(a->terms, b->terms, a->count * sizeof(km_term)) == 0;
}

typedef struct {
    const void *key[3], *value;
} slot;

static unsigned hash_slot(const void *item) {
    const slot *s = item;
    return (g_str_hash(s->key[0]) * 31 + g_direct_hash(s->key[1])) * 131 + g_direct_hash(s->key[2]);
}

static int equal_slots(const void *first, const void *second) {
    const slot *a = first, *b = second;
    return a->key[1] == b->key[1] && a->key[2] == b->key[2] && g_str_equal(a->key[0], b->key[0]);
}

void km_algebra_init(km_algebra *algebra) {
    *algebra = (km_algebra){.interned = g_hash_table_new_full(hash_poly, equal_polys, g_free, NULL),
                            .derived = g_hash_table_new_full(hash_slot, equal_slots, g_free, NULL),
                            .memory = g_ptr_array_new_with_free_func(g_free)};
}

void km_algebra_clear(km_algebra *algebra) {
    g_hash_table_unref(algebra->interned);
    g_hash_table_unref(algebra->derived);
    g_ptr_array_unref(algebra->memory);
}

void *km_algebra_keep(km_algebra *algebra, void *block) {
    g_ptr_array_add(algebra->memory, block);
    return block;
}

const void **km_algebra_slot(km_algebra *algebra, const char *how, const void *a, const void *b) {
    slot wanted = {.key = {how, a, b}}, *found = g_hash_table_lookup(algebra->derived, &wanted);
    if (!found)
        g_hash_table_add(algebra->derived, found = g_memdup2(&wanted, sizeof wanted));
    return &found->value;
}

km_atom *km_atom_new(km_algebra *algebra, km_atom_kind kind, int depth) {
    km_atom *atom = km_algebra_keep(algebra, g_new(km_atom, 1));
    *atom = (km_atom){.kind = kind, .number = ++algebra->atom_count, .depth = depth};
    return atom;
}

static size_t degree(const km_term *term) {
    size_t count = 0;
    while (count < KM_MOST_FACTORS && term->factors[count])
        count++;
    return count;
}

int km_term_depth(const km_term *term) {
    int depth = KM_INVARIANT;
    for (size_t k = 0; k < degree(term); k++)
        depth = MAX(depth, term->factors[k]->depth);
    return depth;
}

static int compare_terms(const void *first, const void *second) {
    const km_term *a = first, *b = second;
    if (degree(a) != degree(b))
        return degree(a) > degree(b) ? -1 : 1;
    for (size_t k = 0; k < degree(a); k++)
        if (a->factors[k] != b->factors[k])
            return a->factors[k]->number > b->factors[k]->number ? -1 : 1;
    return 0;
}

/* Sorts the terms in place, and adds those that are alike. */
static const km_poly *intern(km_algebra *algebra, km_term *terms, size_t count) {
    qsort(terms, count, sizeof *terms, compare_terms);
    g_autofree km_poly *poly = g_malloc(sizeof(km_poly) + count * sizeof(km_term));
    poly->depth = KM_INVARIANT;
    poly->count = 0;
    for (size_t i = 0; i < count;) {
        km_term sum = terms[i];
        for (i++; i < count && compare_terms(&sum, &terms[i]) == 0; i++)
            sum.coefficient += terms[i].coefficient;
        if (sum.coefficient > largest_coefficient || sum.coefficient < -largest_coefficient)
            return NULL;
        if (sum.coefficient) {
            poly->terms[poly->count++] = sum;
            poly->depth = MAX(poly->depth, km_term_depth(&sum));
        }
    }
    const km_poly *known = g_hash_table_lookup(algebra->interned, poly);
    if (known || poly->count > MOST_TERMS)
        return known;
    g_hash_table_add(algebra->interned, poly);
    return g_steal_pointer(&poly);
}

const km_poly *km_poly_term(km_algebra *algebra, km_term term) {
    return intern(algebra, &term, 1);
}

const km_poly *km_poly_constant(km_algebra *algebra, int64_t value) {
    return km_poly_term(algebra, (km_term){.coefficient = value});
}

const km_poly *km_poly_of(km_algebra *algebra, const km_atom *atom) {
    return km_poly_term(algebra, (km_term){1, {atom}});
}

static bool multiply_terms(const km_term *a, const km_term *b, km_term *product) {
    size_t left = degree(a), right = degree(b);
    *product = (km_term){0};
    if (left + right > KM_MOST_FACTORS ||
        __builtin_mul_overflow(a->coefficient, b->coefficient, &product->coefficient))
        return false;
    for (size_t i = 0, k = 0; i + k < left + right;) {
        bool from_a = k == right || (i < left && a->factors[i]->number > b->factors[k]->number);
        product->factors[i + k] = from_a ? a->factors[i] : b->factors[k];
        *(from_a ? &i : &k) += 1;
    }
    return product->coefficient <= largest_coefficient &&
           product->coefficient >= -largest_coefficient;
}

const km_poly *km_poly_add(km_algebra *algebra, const km_poly *a, int64_t scale, const km_poly *b) {
    if (!a || !b)
        return NULL;
    km_term terms[2 * MOST_TERMS];
    memcpy(terms, a->terms, a->count * sizeof(km_term));
    for (unsigned i = 0; i < b->count; i++)
        if (!multiply_terms(&(km_term){.coefficient = scale}, &b->terms[i], &terms[a->count + i]))
            return NULL;
    return intern(algebra, terms, a->count + b->count);
}

const km_poly *km_poly_affine(km_algebra *algebra, int64_t scale, const km_poly *a,
                              int64_t offset) {
    return km_poly_add(algebra, km_poly_constant(algebra, offset), scale, a);
}

const km_poly *km_poly_multiply(km_algebra *algebra, const km_poly *a, const km_poly *b) {
    if (!a || !b)
        return NULL;
    km_term terms[MOST_TERMS * MOST_TERMS];
    size_t count = 0;
    for (unsigned i = 0; i < a->count; i++)
        for (unsigned k = 0; k < b->count; k++)
            if (!multiply_terms(&a->terms[i], &b->terms[k], &terms[count++]))
                return NULL;
    return intern(algebra, terms, count);
}

static bool divide_terms(const km_term *a, const km_term *divisor, km_term *quotient) {
    *quotient = (km_term){.coefficient = a->coefficient / divisor->coefficient};
    size_t matched = 0, kept = 0;
    for (size_t i = 0; i < degree(a); i++) {
        if (matched < degree(divisor) && a->factors[i] == divisor->factors[matched])
            matched++;
        else
            quotient->factors[kept++] = a->factors[i];
    }
    return matched == degree(divisor) && a->coefficient % divisor->coefficient == 0;
}

const km_poly *km_poly_divide(km_algebra *algebra, const km_poly *a, const km_poly *divisor,
                              const km_poly **remainder) {
    const km_poly *quotient = km_poly_constant(algebra, 0);
    for (unsigned i = 0; a && i < a->count; i++) {
        km_term term;
        if (!divide_terms(&a->terms[i], &divisor->terms[0], &term))
            continue;
        const km_poly *part = km_poly_term(algebra, term);
        quotient = km_poly_add(algebra, quotient, 1, part);
        a = km_poly_add(algebra, a, -1, km_poly_multiply(algebra, part, divisor));
        i--; /* only lesser terms took its place */
    }
    *remainder = a;
    return a ? quotient : NULL;
}

bool km_poly_is_constant(const km_poly *a, int64_t *value) {
    if (!a || (a->count && a->terms[0].factors[0]))
        return false;
    *value = a->count ? a->terms[0].coefficient : 0;
    return true;
}

const km_atom *km_poly_atom(const km_poly *a) {
    bool single = a && a->count == 1 && a->terms[0].coefficient == 1 && !a->terms[0].factors[1];
    return single ? a->terms[0].factors[0] : NULL;
}

bool km_is_made_of_counters(const km_poly *poly, const km_atom *excluded) {
    for (unsigned i = 0; poly && i < poly->count; i++)
        for (size_t k = 0; k < KM_MOST_FACTORS && poly->terms[i].factors[k]; k++) {
            const km_atom *atom = poly->terms[i].factors[k];
            bool plain = atom->kind == KM_ATOM_FLOOR
                             ? km_is_made_of_counters(atom->left, excluded)
                             : atom->kind == KM_ATOM_COUNTER && atom != excluded;
            if (atom->depth != KM_INVARIANT && !plain)
                return false;
        }
    return true;
}
