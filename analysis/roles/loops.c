/* The roles that comparisons and loops' counters give: bounds, ends and steps. */
#include "analysis/roles/finder.h"

void km_note_bound(km_role_finder *f, const km_facts *id, const km_facts *bound) {
    unsigned axes = km_grid_axes(id->ids);
    km_give_roles(f, bound->added, KM_ROLE_BOUND);
    km_give_roles(f, bound->subtracted | id->added, KM_ROLE_MARGIN);
    if (id->quotients || !bound->added || id->ids & KM_LOADED)
        return;
    for (uint64_t left = bound->degree == 1 ? bound->added : 0; left;)
        km_role_member(f, km_take_lowest(&left))->axes |= axes;
    km_axis *axis = km_axis_of(f, axes, KM_GLOBAL_ID);
    if (!axis || id->strides)
        return;
    axis->degree = MAX(axis->degree, MIN(bound->degree, 3));
    if (axis->factor == 0 && id->factor > 0 && id->ids & KM_ANY_GLOBAL_ID)
        axis->factor = bound->factor / id->factor;
}

static void note_loop_test(km_role_finder *f, km_role_loop *tested, const km_facts *limit) {
    const km_facts *high = tested->descends ? &tested->start : limit;
    const km_facts *low = tested->descends ? limit : &tested->start;
    uint64_t ends =
        (high->added | high->strides) & ~(high->ids & ~(unsigned)KM_LOADED ? low->strides : 0);
    bool loaded_ends = low->ids & high->ids & KM_LOADED;
    if (loaded_ends && low->added & high->added && high->added & ~low->added)
        ends &= ~low->added;
    else if (loaded_ends)
        km_give_roles(f, ends, KM_ROLE_RANGE_END);
    if (low->bare_ids & high->bare_ids & KM_ANY_GLOBAL_ID)
        tested->end_roles |= KM_ROLE_WINDOW;
    tested->ends |= ends;
    km_give_roles(f, low->added, KM_ROLE_LOOP_START);
    km_give_roles(f, high->subtracted & ~ends, KM_ROLE_MARGIN);
}

static void note_constant(km_role_finder *f, const km_facts *value, int64_t number, bool equality) {
    km_axis *axis = km_axis_of(f, value->bare_ids, KM_GLOBAL_ID);
    if (axis && !equality && !value->loops && number >= 3 && number <= KM_SMALL_RANGE &&
        !axis->degree)
        km_lower_to(&axis->fixed, (uint64_t)number);
    if (axis && equality)
        axis->singles_out = true;
    if (value->loops || value->degree > 1)
        return;
    for (uint64_t left = value->added; left;) {
        km_member *member = km_role_member(f, km_take_lowest(&left));
        member->roles |= equality ? KM_ROLE_FLAG : 0;
        size_t i = 0;
        while (i < member->constant_count && member->constants[i] != number)
            i++;
        if (i == member->constant_count && i < KM_MOST_CONSTANTS)
            member->constants[member->constant_count++] = number;
    }
}

/* The counter that a value is, apart from casts and constant terms; or NULL. */
static km_role_loop *counter_of(km_role_finder *f, LLVMValueRef value) {
    while (LLVMIsACastInst(value) ||
           (LLVMIsABinaryOperator(value) && LLVMIsAConstantInt(LLVMGetOperand(value, 1))))
        value = LLVMGetOperand(value, 0);
    for (unsigned i = 0; i < f->loop_count; i++)
        if (f->loops[i].counter == value)
            return &f->loops[i];
    return NULL;
}

/* Loops are found from the outside in. */
static bool is_inner(const km_role_loop *one, const km_role_loop *other) {
    return one && one > other;
}

void km_follow_comparison(km_role_finder *f, LLVMValueRef left, LLVMValueRef right, bool equality) {
    km_facts a = km_facts_of(f, left), b = km_facts_of(f, right);
    km_role_loop *tested = counter_of(f, left);
    int64_t number;
    km_role_loop *other = counter_of(f, right);
    if (tested && other && !tested->stepped && !other->stepped) {
        /* Two ends that close in on each other, as in a bisection. */
        km_give_roles(f, tested->start.added, KM_ROLE_LOOP_END | KM_ROLE_SWEEP);
    } else if (tested && (tested->stepped || !(tested->start.ids & KM_LOADED)) &&
               !(b.loops >> (tested - f->loops) & 1) && !is_inner(other, tested)) {
        note_loop_test(f, tested, &b);
    }
    if (km_integer_constant(right, &number))
        note_constant(f, &a, number, equality);
    else if (km_grid_axes(a.ids) && !km_grid_axes(b.ids) && !b.loops && !(equality && b.ids))
        km_note_bound(f, &a, &b);
    else if (a.bare_ids & KM_ANY_LOCAL_ID && !km_facts_vary(&b) && !tested)
        km_give_roles(f, b.added, KM_ROLE_GROUP_SIZE);
    else if (!equality && !tested && !km_facts_vary(&b) &&
             km_having_role(f, km_having_role(f, a.added, KM_ROLE_VARYING),
                            KM_ROLE_OFFSET | KM_ROLE_STRIDE))
        km_give_roles(f, b.added, KM_ROLE_LIMIT);
}

static unsigned rank(const km_role_finder *f, LLVMBasicBlockRef block) {
    return GPOINTER_TO_UINT(g_hash_table_lookup(f->ranks, block));
}

static bool steps_down(LLVMValueRef next) {
    int64_t number = 0;
    if (!LLVMIsABinaryOperator(next))
        return false;
    LLVMOpcode opcode = LLVMGetInstructionOpcode(next);
    if (opcode == LLVMAdd)
        return km_integer_constant(LLVMGetOperand(next, 1), &number) && number < 0;
    return opcode != LLVMMul && opcode != LLVMShl;
}

km_facts km_follow_phi(km_role_finder *f, LLVMValueRef phi) {
    km_facts start = {.factor = 1};
    LLVMValueRef next = NULL;
    for (unsigned i = 0; i < LLVMCountIncoming(phi); i++) {
        if (rank(f, LLVMGetIncomingBlock(phi, i)) <= rank(f, LLVMGetInstructionParent(phi)))
            next = LLVMGetIncomingValue(phi, i);
        else
            start = km_facts_add(km_facts_of(f, LLVMGetIncomingValue(phi, i)), start);
    }
    if (!next)
        return start;
    km_facts turned = km_facts_of(f, next), counter = start;
    bool stepped = LLVMIsABinaryOperator(next) || LLVMIsAGetElementPtrInst(next);
    uint64_t step = stepped ? km_operand_facts(f, next, 1).added : 0;
    uint64_t data = km_having_role(f, km_facts_members(&turned), KM_ROLE_VARYING);
    counter.strides |= step & ~data;
    counter.added |= data;
    counter.ids |= turned.ids & (KM_LOADED | KM_ATOMIC_RESULT);
    km_role_loop *found = counter_of(f, phi);
    if (!found && f->loop_count < KM_SET_SIZE &&
        LLVMGetTypeKind(LLVMTypeOf(phi)) == LLVMIntegerTypeKind)
        found = &f->loops[f->loop_count++];
    if (!found) {
        counter.ids |= KM_LOADED;
        return counter;
    }
    *found = (km_role_loop){phi, start, found->ends, found->end_roles, steps_down(next), stepped};
    uint64_t bit = UINT64_C(1) << (found - f->loops);
    counter.loops |= bit;
    int64_t stride;
    if (stepped && km_integer_constant(LLVMGetOperand(next, 1), &stride)) {
        counter.bare_loops |= bit;
        km_axis *axis = km_axis_of(f, start.bare_ids, KM_LOCAL_ID);
        if (axis && start.ids == start.bare_ids && stride >= KM_SMALL_RANGE)
            km_lower_to(&axis->lanes, (uint64_t)stride);
    }
    if (found->ends)
        km_give_roles(f, step & ~data,
                      KM_ROLE_LOOP_STEP | (km_grid_axes(start.ids) ? KM_ROLE_GRID_STEP : 0));
    return counter;
}
