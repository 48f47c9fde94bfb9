#include "analysis/roles/facts.h"

/* Which of two terms gives the sum its factor: one with an id, or else one with a member. */
static unsigned weight(const km_facts *facts) {
    return facts->ids & (KM_ANY_GLOBAL_ID | KM_ANY_GROUP_ID) ? 2 : km_facts_members(facts) != 0;
}

km_facts km_facts_add(km_facts a, km_facts b) {
    return (km_facts){
        .added = a.added | b.added,
        .subtracted = a.subtracted | b.subtracted,
        .strides = a.strides | b.strides,
        .group_strides = a.group_strides | b.group_strides,
        .lessened = a.lessened | b.lessened,
        .slices = a.slices | b.slices,
        .slice_degree = MAX(a.slice_degree, b.slice_degree),
        .loops = a.loops | b.loops,
        .bare_loops = a.bare_loops | b.bare_loops,
        .ids = a.ids | b.ids,
        .bare_ids = a.bare_ids | b.bare_ids,
        .degree = MAX(a.degree, b.degree),
        .quotients = MAX(a.quotients, b.quotients),
        .factor = weight(&a) >= weight(&b) ? a.factor : b.factor,
        .local_size = a.local_size || b.local_size,
        .root = a.root ? a.root : b.root,
        .offset = a.root ? a.offset : b.offset,
    };
}

km_facts km_facts_negate(km_facts a) {
    km_facts negated = a;
    negated.added = a.subtracted;
    negated.subtracted = a.added;
    return negated;
}

km_facts km_facts_scale(km_facts a, double factor) {
    if (factor < 0)
        return km_facts_scale(km_facts_negate(a), -factor);
    if (factor != 1) {
        a.bare_ids = 0;
        a.bare_loops = 0;
    }
    a.factor *= factor;
    return a;
}

km_facts km_facts_multiply(km_facts a, km_facts b) {
    if (!km_facts_vary(&a) && km_facts_vary(&b))
        return km_facts_multiply(b, a);
    km_facts product = km_facts_add(a, b);
    product.bare_ids = 0;
    product.bare_loops = 0;
    product.factor = a.factor * b.factor;
    product.degree = a.degree + b.degree;
    if (km_facts_vary(&a) && !km_facts_vary(&b)) {
        product.added = a.added;
        product.lessened = a.lessened;
        product.slices = a.slices;
        product.slice_degree = a.slice_degree;
        product.subtracted = a.subtracted;
        product.strides |= b.added;
        if (a.bare_ids & KM_ANY_GROUP_ID && !(a.ids & KM_ANY_LOCAL_ID))
            product.group_strides |= b.added;
    } else if (!km_facts_vary(&a) && a.degree && b.degree) {
        product.slices = product.added | product.subtracted;
        product.slice_degree = product.degree;
    }
    return product;
}

km_facts km_facts_blur(km_facts a) {
    return (km_facts){.ids = a.ids, .loops = a.loops};
}
