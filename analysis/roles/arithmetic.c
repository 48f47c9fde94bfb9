/* The roles that sums, products, divisions and shifts give. */
#include "analysis/roles/finder.h"

#include <math.h>

km_facts km_follow_sum(km_role_finder *f, km_facts a, km_facts b) {
    for (int turn = 0; turn < 2; turn++) {
        const km_facts *one = turn ? &a : &b, *other = turn ? &b : &a;
        bool is_coordinate = one->quotients && !one->strides && !other->ids;
        if (is_coordinate || (one->bare_ids & KM_ANY_GLOBAL_ID && !(other->ids & KM_ANY_GLOBAL_ID)))
            km_give_loop_roles(f, other->bare_loops, KM_ROLE_WINDOW);
        km_axis *axis = km_axis_of(f, one->ids, KM_GROUP_ID);
        if (axis && axis == km_axis_of(f, other->bare_ids, KM_LOCAL_ID) && !other->loops &&
            !(other->ids & KM_ANY_GROUP_ID))
            km_give_roles(f, one->group_strides, KM_ROLE_GROUP_SIZE);
    }
    return km_facts_add(a, b);
}

km_facts km_follow_difference(km_role_finder *f, LLVMValueRef difference) {
    km_facts a = km_operand_facts(f, difference, 0);
    km_facts result = km_follow_sum(f, a, km_facts_negate(km_operand_facts(f, difference, 1)));
    if (LLVMIsAConstantInt(LLVMGetOperand(difference, 1)) && !km_facts_vary(&a))
        result.lessened = a.added;
    return result;
}

static km_facts scale(km_role_finder *f, km_facts a, double factor) {
    km_axis *axis = km_axis_of(f, a.ids, KM_GROUP_ID);
    km_facts scaled = km_facts_scale(a, factor);
    if (axis && factor >= 4 && !(a.ids & KM_ANY_LOCAL_ID)) {
        axis->group_tiles = true;
        if (!axis->tile && a.factor == 1)
            axis->tile = (uint64_t)MIN(factor, 0x1p32);
    }
    return scaled;
}

km_facts km_follow_product(km_role_finder *f, LLVMValueRef left, LLVMValueRef right) {
    km_facts a = km_facts_of(f, left), b = km_facts_of(f, right);
    int64_t number;
    if (km_integer_constant(right, &number))
        return scale(f, a, (double)number);
    if (km_integer_constant(left, &number))
        return scale(f, b, (double)number);
    km_facts product = km_facts_multiply(a, b), multiplier = a.ids ? b : a;
    km_axis *axis = km_axis_of(f, product.ids, KM_GROUP_ID);
    if (axis && multiplier.counted) {
        /* The row of groups that is folded goes on in the counted dimension. */
        axis->folded = true;
        product.ids = (product.ids & ~(unsigned)KM_ANY_GROUP_ID) | multiplier.counted;
        return product;
    }
    bool trimmed_tile = multiplier.subtracted && !multiplier.added;
    if (axis && (multiplier.local_size || trimmed_tile)) {
        km_give_roles(f, multiplier.subtracted, KM_ROLE_MARGIN);
        axis->group_tiles = true;
        product.local_size = false;
    } else if (axis && !(product.ids & KM_ANY_LOCAL_ID) && product.factor >= 4) {
        return scale(f, km_facts_scale(product, 1 / product.factor), product.factor);
    }
    return product;
}

km_facts km_follow_division(km_role_finder *f, LLVMValueRef division, bool remainder) {
    km_facts a = km_operand_facts(f, division, 0), b = km_operand_facts(f, division, 1);
    int64_t number;
    if (km_integer_constant(LLVMGetOperand(division, 1), &number) && number != 0)
        return remainder ? km_facts_blur(a) : km_facts_scale(a, 1 / (double)number);
    km_give_roles(f, b.added, KM_ROLE_DIVISOR);
    km_axis *axis = km_axis_of(f, km_grid_axes(a.ids), KM_GLOBAL_ID);
    if (km_facts_vary(&b) || !b.added)
        return remainder ? km_facts_blur(a) : a;
    a.quotients += b.degree;
    if (axis && !a.loops && !a.strides && !(a.ids & KM_LOADED))
        axis->degree = MAX(axis->degree, MIN(a.quotients + 1, 3));
    a.added = remainder ? 0 : a.added;
    return a;
}

km_facts km_follow_shift(km_role_finder *f, LLVMValueRef instruction, bool left) {
    km_facts a = km_operand_facts(f, instruction, 0), b = km_operand_facts(f, instruction, 1);
    int64_t bits = -1;
    km_integer_constant(LLVMGetOperand(instruction, 1), &bits);
    km_give_roles(f, b.added | b.subtracted, KM_ROLE_SHIFT);
    km_give_loop_roles(f, b.loops, KM_ROLE_SHIFT);
    if (!left)
        km_give_roles(f, a.added, KM_ROLE_BITS);
    if (bits < 0 || bits > 32 || (!left && a.ids & KM_LOADED))
        return km_facts_blur(km_facts_add(a, b));
    return scale(f, a, exp2((double)(left ? bits : -bits)));
}
