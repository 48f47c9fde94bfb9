#include "analysis/roles.h"

#include "analysis/ir.h"
#include "analysis/operands.h"
#include "analysis/roles_facts.h"
#include "analysis/space.h"
#include "analysis/symbol.h"

#include <llvm-c/Target.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A second pass sees what comes round a loop or through an array, and a third what follows. */
enum { PASSES = 3, SET_SIZE = 64, SMALL_RANGE = 8 };

/* Removes the lowest element of a set, and returns it. */
static unsigned take(uint64_t *set) {
    unsigned bit = (unsigned)__builtin_ctzll(*set);
    *set &= *set - 1;
    return bit;
}

typedef struct {
    LLVMValueRef counter;
    km_facts start;
    uint64_t ends;
    unsigned end_roles; /* what the uses of the counter say about its ends */
    bool descends;
    bool stepped; /* each turn computes it; else each turn chooses it */
} loop;

typedef struct {
    km_signature *signature;
    LLVMValueRef function;
    LLVMTargetDataRef layout;
    GHashTable *facts;    /* of each value */
    GHashTable *contents; /* facts of what each local or private array holds */
    GHashTable *ranks;    /* each block's place in post-order, from 1 */
    size_t members[SET_SIZE];
    loop loops[SET_SIZE];
    unsigned member_count, loop_count;
} finder;

static bool constant_of(LLVMValueRef value, int64_t *number) {
    if (!LLVMIsAConstantInt(value) || LLVMGetIntTypeWidth(LLVMTypeOf(value)) > 64)
        return false;
    *number = LLVMConstIntGetSExtValue(value);
    return true;
}

static km_facts address_facts(finder *f, LLVMValueRef address);

static km_facts facts_of(finder *f, LLVMValueRef value) {
    const km_facts *known = g_hash_table_lookup(f->facts, value);
    if (known)
        return *known;
    if (LLVMIsAConstantExpr(value) && LLVMGetConstOpcode(value) == LLVMGetElementPtr)
        return address_facts(f, value);
    if (LLVMIsAGlobalVariable(value))
        f->signature->uses_groups |=
            LLVMGetPointerAddressSpace(LLVMTypeOf(value)) == KM_SPACE_LOCAL;
    bool array = LLVMIsAGlobalVariable(value) || LLVMIsAAllocaInst(value);
    return (km_facts){.factor = 1, .root = array ? value : NULL};
}

static km_facts operand(finder *f, LLVMValueRef user, unsigned index) {
    return facts_of(f, LLVMGetOperand(user, index));
}

static void remember(GHashTable *table, LLVMValueRef value, km_facts facts) {
    g_hash_table_insert(table, value, g_memdup2(&facts, sizeof facts));
}

static km_member *member_at(const finder *f, unsigned bit) {
    return km_signature_member(f->signature, f->members[bit]);
}

static void give(finder *f, uint64_t members, unsigned roles) {
    while (members)
        member_at(f, take(&members))->roles |= roles;
}

static uint64_t having(const finder *f, uint64_t members, unsigned role) {
    uint64_t found = 0;
    while (members) {
        unsigned bit = take(&members);
        found |= (uint64_t)((member_at(f, bit)->roles & role) != 0) << bit;
    }
    return found;
}

/* The facts of the number at an offset in a parameter's value or elements. */
static km_facts member_facts(finder *f, const km_parameter *parameter, int64_t offset) {
    km_facts facts = {.degree = 1, .factor = 1};
    if (parameter->pieces->len == 0)
        return facts;
    int64_t size = parameter->size, within = (offset % size + size) % size;
    size_t member = g_array_index(parameter->pieces, km_piece, 0).member;
    for (unsigned i = 0; i < parameter->pieces->len; i++)
        if (g_array_index(parameter->pieces, km_piece, i).offset <= within)
            member = g_array_index(parameter->pieces, km_piece, i).member;
    unsigned bit = 0;
    while (bit < f->member_count && f->members[bit] != member)
        bit++;
    if (bit == SET_SIZE || km_scalar_is_real(km_signature_member(f->signature, member)->type))
        return facts;
    f->members[bit] = member;
    f->member_count = MAX(f->member_count, bit + 1);
    facts.added = UINT64_C(1) << bit;
    return facts;
}

static km_parameter *parameter_of(const finder *f, LLVMValueRef root) {
    return LLVMIsAArgument(root) ? &f->signature->parameters[km_parameter_index(root)] : NULL;
}

/* The dimension of the only id of a kind in a set of ids, or NULL. */
static km_axis *axis_of(const finder *f, unsigned ids, unsigned kind) {
    for (unsigned d = 0; d < 3; d++)
        if ((ids & 7 * kind) == kind << d)
            return &f->signature->axes[d];
    return NULL;
}

static void lower_to(uint64_t *least, uint64_t value) {
    *least = *least ? MIN(*least, value) : value;
}

static void note_array_index(finder *f, const km_facts *index, uint64_t length) {
    km_axis *global = axis_of(f, index->bare_ids, KM_GLOBAL_ID);
    km_axis *local = axis_of(f, index->bare_ids, KM_LOCAL_ID);
    if (global && length <= SMALL_RANGE)
        lower_to(&global->fixed, length);
    if (local && index->ids == index->bare_ids && !index->loops)
        lower_to(&local->lanes, length);
}

static km_facts address_facts(finder *f, LLVMValueRef address) {
    km_facts sum = operand(f, address, 0);
    LLVMTypeRef type = LLVMGetGEPSourceElementType(address);
    for (unsigned i = 1; i < (unsigned)LLVMGetNumOperands(address); i++) {
        int64_t number = 0;
        constant_of(LLVMGetOperand(address, i), &number);
        uint64_t bytes;
        if (i > 1 && LLVMGetTypeKind(type) == LLVMStructTypeKind) {
            bytes = LLVMOffsetOfElement(f->layout, type, (unsigned)number);
            type = LLVMStructGetTypeAtIndex(type, (unsigned)number);
        } else {
            km_facts index = operand(f, address, i);
            if (i > 1 && LLVMGetTypeKind(type) == LLVMArrayTypeKind)
                note_array_index(f, &index, LLVMGetArrayLength2(type));
            type = i > 1 ? LLVMGetElementType(type) : type;
            bytes = (uint64_t)number * LLVMABISizeOfType(f->layout, type);
            sum = km_facts_add(sum, index);
        }
        sum.offset = (int64_t)((uint64_t)sum.offset + bytes);
    }
    return sum;
}

static void note_loops(finder *f, uint64_t loops, unsigned roles) {
    while (loops)
        f->loops[take(&loops)].end_roles |= roles;
}

static bool is_global(const km_parameter *parameter) {
    return parameter && parameter->kind == KM_ARGUMENT_BUFFER;
}

/* A group id counts as the global id of its dimension. */
static unsigned grid_axes(unsigned ids) {
    return (ids / KM_GLOBAL_ID | ids / KM_GROUP_ID) & 7;
}

static void note_indexing(finder *f, unsigned ids) {
    for (unsigned d = 0; d < 3; d++)
        f->signature->axes[d].indexes |= grid_axes(ids) >> d & 1;
}

static void note_access(finder *f, const km_facts *address, unsigned index_roles) {
    km_parameter *parameter = parameter_of(f, address->root);
    note_indexing(f, address->ids);
    give(f, address->strides, KM_ROLE_STRIDE);
    if (parameter) {
        parameter->accessed = true;
        parameter->indexed_by_data |= (address->ids & KM_LOADED) != 0;
    }
    if (!parameter || !is_global(parameter)) {
        give(f, km_facts_members(address), KM_ROLE_SLOT);
        note_loops(f, address->loops, KM_ROLE_SLOT);
        return;
    }
    give(f, address->added | address->subtracted, KM_ROLE_OFFSET | index_roles);
    give(f, address->lessened & address->added & ~address->slices, KM_ROLE_LENGTH);
    give(f, address->slices, KM_ROLE_SLICE);
    parameter->slice_degree = MAX(parameter->slice_degree, address->slice_degree);
    note_loops(f, address->loops, parameter->constant ? KM_ROLE_SLOT : KM_ROLE_SWEEP);
    parameter->ordered_by_races |= (address->ids & KM_ATOMIC_RESULT) != 0;
}

static km_facts load(finder *f, km_facts address) {
    note_access(f, &address, 0);
    const km_parameter *parameter = parameter_of(f, address.root);
    if (!parameter || parameter->kind == KM_ARGUMENT_LOCAL) {
        const km_facts *held = g_hash_table_lookup(f->contents, address.root);
        km_facts loaded = {.ids = KM_LOADED, .factor = 1};
        if (held) {
            loaded.added = having(f, held->added, KM_ROLE_VARYING);
            loaded.ids |= held->ids & KM_ATOMIC_RESULT;
        }
        return loaded;
    }
    km_facts loaded = member_facts(f, parameter, address.offset);
    if (km_facts_vary(&address)) {
        give(f, loaded.added, KM_ROLE_VARYING);
        loaded.ids = KM_LOADED | (address.ids & KM_ATOMIC_RESULT);
    }
    return loaded;
}

static void store(finder *f, km_facts address, km_facts value) {
    note_access(f, &address, KM_ROLE_SCATTER);
    km_parameter *parameter = parameter_of(f, address.root);
    const km_facts *held = g_hash_table_lookup(f->contents, address.root);
    value.ids |= address.ids & KM_ATOMIC_RESULT;
    if (is_global(parameter))
        parameter->ordered_by_races |= (value.ids & KM_ATOMIC_RESULT) != 0;
    else
        remember(f->contents, address.root, held ? km_facts_add(*held, value) : value);
}

static km_facts atomic(finder *f, km_facts address, const char *name) {
    f->signature->uses_atomics = true;
    unsigned extreme = g_str_has_suffix(name, "_min") ? KM_ROLE_MINIMUM : 0;
    km_facts old = load(f, address);
    if (is_global(parameter_of(f, address.root)))
        give(f, old.added, KM_ROLE_COUNTER | extreme);
    old.ids |= KM_LOADED | KM_ATOMIC_RESULT;
    return old;
}

static km_facts add(finder *f, km_facts a, km_facts b) {
    for (int turn = 0; turn < 2; turn++) {
        const km_facts *one = turn ? &a : &b, *other = turn ? &b : &a;
        bool is_coordinate = one->quotients && !one->strides && !other->ids;
        if (is_coordinate || (one->bare_ids & KM_ANY_GLOBAL_ID && !(other->ids & KM_ANY_GLOBAL_ID)))
            note_loops(f, other->bare_loops, KM_ROLE_WINDOW);
        km_axis *axis = axis_of(f, one->ids, KM_GROUP_ID);
        if (axis && axis == axis_of(f, other->bare_ids, KM_LOCAL_ID) && !other->loops &&
            !(other->ids & KM_ANY_GROUP_ID))
            give(f, one->group_strides, KM_ROLE_GROUP_SIZE);
    }
    return km_facts_add(a, b);
}

static km_facts subtract(finder *f, LLVMValueRef difference) {
    km_facts a = operand(f, difference, 0);
    km_facts result = add(f, a, km_facts_negate(operand(f, difference, 1)));
    if (LLVMIsAConstantInt(LLVMGetOperand(difference, 1)) && !km_facts_vary(&a))
        result.lessened = a.added;
    return result;
}

static km_facts scale(finder *f, km_facts a, double factor) {
    km_axis *axis = axis_of(f, a.ids, KM_GROUP_ID);
    km_facts scaled = km_facts_scale(a, factor);
    if (axis && factor >= 4 && !(a.ids & KM_ANY_LOCAL_ID)) {
        axis->group_tiles = true;
        if (!axis->tile && a.factor == 1)
            axis->tile = (uint64_t)MIN(factor, 0x1p32);
    }
    return scaled;
}

static km_facts multiply(finder *f, LLVMValueRef left, LLVMValueRef right) {
    km_facts a = facts_of(f, left), b = facts_of(f, right);
    int64_t number;
    if (constant_of(right, &number))
        return scale(f, a, (double)number);
    if (constant_of(left, &number))
        return scale(f, b, (double)number);
    km_facts product = km_facts_multiply(a, b), multiplier = a.ids ? b : a;
    km_axis *axis = axis_of(f, product.ids, KM_GROUP_ID);
    if (axis && multiplier.counted) {
        /* The row of groups that is folded goes on in the counted dimension. */
        axis->folded = true;
        product.ids = (product.ids & ~(unsigned)KM_ANY_GROUP_ID) | multiplier.counted;
        return product;
    }
    bool trimmed_tile = multiplier.subtracted && !multiplier.added;
    if (axis && (multiplier.local_size || trimmed_tile)) {
        give(f, multiplier.subtracted, KM_ROLE_MARGIN);
        axis->group_tiles = true;
        product.local_size = false;
    } else if (axis && !(product.ids & KM_ANY_LOCAL_ID) && product.factor >= 4) {
        return scale(f, km_facts_scale(product, 1 / product.factor), product.factor);
    }
    return product;
}

static km_facts divide(finder *f, LLVMValueRef division, bool remainder) {
    km_facts a = operand(f, division, 0), b = operand(f, division, 1);
    int64_t number;
    if (constant_of(LLVMGetOperand(division, 1), &number) && number != 0)
        return remainder ? km_facts_blur(a) : km_facts_scale(a, 1 / (double)number);
    give(f, b.added, KM_ROLE_DIVISOR);
    km_axis *axis = axis_of(f, grid_axes(a.ids), KM_GLOBAL_ID);
    if (km_facts_vary(&b) || !b.added)
        return remainder ? km_facts_blur(a) : a;
    a.quotients += b.degree;
    if (axis && !a.loops && !a.strides && !(a.ids & KM_LOADED))
        axis->degree = MAX(axis->degree, MIN(a.quotients + 1, 3));
    a.added = remainder ? 0 : a.added;
    return a;
}

static km_facts shift(finder *f, LLVMValueRef instruction, bool left) {
    km_facts a = operand(f, instruction, 0), b = operand(f, instruction, 1);
    int64_t bits = -1;
    constant_of(LLVMGetOperand(instruction, 1), &bits);
    give(f, b.added | b.subtracted, KM_ROLE_SHIFT);
    note_loops(f, b.loops, KM_ROLE_SHIFT);
    if (!left)
        give(f, a.added, KM_ROLE_BITS);
    if (bits < 0 || bits > 32 || (!left && a.ids & KM_LOADED))
        return km_facts_blur(km_facts_add(a, b));
    return scale(f, a, exp2((double)(left ? bits : -bits)));
}

static void note_bound(finder *f, const km_facts *id, const km_facts *bound) {
    unsigned axes = grid_axes(id->ids);
    give(f, bound->added, KM_ROLE_BOUND);
    give(f, bound->subtracted | id->added, KM_ROLE_MARGIN);
    if (id->quotients || !bound->added || id->ids & KM_LOADED)
        return;
    for (uint64_t left = bound->degree == 1 ? bound->added : 0; left;)
        member_at(f, take(&left))->axes |= axes;
    km_axis *axis = axis_of(f, axes, KM_GLOBAL_ID);
    if (!axis || id->strides)
        return;
    axis->degree = MAX(axis->degree, MIN(bound->degree, 3));
    if (axis->factor == 0 && id->factor > 0 && id->ids & KM_ANY_GLOBAL_ID)
        axis->factor = bound->factor / id->factor;
}

static void note_loop_test(finder *f, loop *tested, const km_facts *limit) {
    const km_facts *high = tested->descends ? &tested->start : limit;
    const km_facts *low = tested->descends ? limit : &tested->start;
    uint64_t ends =
        (high->added | high->strides) & ~(high->ids & ~(unsigned)KM_LOADED ? low->strides : 0);
    bool loaded_ends = low->ids & high->ids & KM_LOADED;
    if (loaded_ends && low->added & high->added && high->added & ~low->added)
        ends &= ~low->added;
    else if (loaded_ends)
        give(f, ends, KM_ROLE_RANGE_END);
    if (low->bare_ids & high->bare_ids & KM_ANY_GLOBAL_ID)
        tested->end_roles |= KM_ROLE_WINDOW;
    tested->ends |= ends;
    give(f, low->added, KM_ROLE_LOOP_START);
    give(f, high->subtracted & ~ends, KM_ROLE_MARGIN);
}

static void note_constant(finder *f, const km_facts *value, int64_t number, bool equality) {
    km_axis *axis = axis_of(f, value->bare_ids, KM_GLOBAL_ID);
    if (axis && !equality && !value->loops && number >= 3 && number <= SMALL_RANGE && !axis->degree)
        lower_to(&axis->fixed, (uint64_t)number);
    if (axis && equality)
        axis->singles_out = true;
    if (value->loops || value->degree > 1)
        return;
    for (uint64_t left = value->added; left;) {
        km_member *member = member_at(f, take(&left));
        member->roles |= equality ? KM_ROLE_FLAG : 0;
        size_t i = 0;
        while (i < member->constant_count && member->constants[i] != number)
            i++;
        if (i == member->constant_count && i < KM_MOST_CONSTANTS)
            member->constants[member->constant_count++] = number;
    }
}

/* The counter that a value is, apart from casts and constant terms; or NULL. */
static loop *counter_of(finder *f, LLVMValueRef value) {
    while (LLVMIsACastInst(value) ||
           (LLVMIsABinaryOperator(value) && LLVMIsAConstantInt(LLVMGetOperand(value, 1))))
        value = LLVMGetOperand(value, 0);
    for (unsigned i = 0; i < f->loop_count; i++)
        if (f->loops[i].counter == value)
            return &f->loops[i];
    return NULL;
}

/* Loops are found from the outside in. */
static bool is_inner(const loop *one, const loop *other) {
    return one && one > other;
}

static void compare(finder *f, LLVMValueRef left, LLVMValueRef right, bool equality) {
    km_facts a = facts_of(f, left), b = facts_of(f, right);
    loop *tested = counter_of(f, left);
    int64_t number;
    loop *other = counter_of(f, right);
    if (tested && other && !tested->stepped && !other->stepped) {
        /* Two ends that close in on each other, as in a bisection. */
        give(f, tested->start.added, KM_ROLE_LOOP_END | KM_ROLE_SWEEP);
    } else if (tested && (tested->stepped || !(tested->start.ids & KM_LOADED)) &&
               !(b.loops >> (tested - f->loops) & 1) && !is_inner(other, tested)) {
        note_loop_test(f, tested, &b);
    }
    if (constant_of(right, &number))
        note_constant(f, &a, number, equality);
    else if (grid_axes(a.ids) && !grid_axes(b.ids) && !b.loops && !(equality && b.ids))
        note_bound(f, &a, &b);
    else if (a.bare_ids & KM_ANY_LOCAL_ID && !km_facts_vary(&b) && !tested)
        give(f, b.added, KM_ROLE_GROUP_SIZE);
    else if (!equality && !tested && !km_facts_vary(&b) &&
             having(f, having(f, a.added, KM_ROLE_VARYING), KM_ROLE_OFFSET | KM_ROLE_STRIDE))
        give(f, b.added, KM_ROLE_LIMIT);
}

static unsigned rank(const finder *f, LLVMBasicBlockRef block) {
    return GPOINTER_TO_UINT(g_hash_table_lookup(f->ranks, block));
}

static bool steps_down(LLVMValueRef next) {
    int64_t number = 0;
    if (!LLVMIsABinaryOperator(next))
        return false;
    LLVMOpcode opcode = LLVMGetInstructionOpcode(next);
    if (opcode == LLVMAdd)
        return constant_of(LLVMGetOperand(next, 1), &number) && number < 0;
    return opcode != LLVMMul && opcode != LLVMShl;
}

static km_facts join(finder *f, LLVMValueRef phi) {
    km_facts start = {.factor = 1};
    LLVMValueRef next = NULL;
    for (unsigned i = 0; i < LLVMCountIncoming(phi); i++) {
        if (rank(f, LLVMGetIncomingBlock(phi, i)) <= rank(f, LLVMGetInstructionParent(phi)))
            next = LLVMGetIncomingValue(phi, i);
        else
            start = km_facts_add(facts_of(f, LLVMGetIncomingValue(phi, i)), start);
    }
    if (!next)
        return start;
    km_facts turned = facts_of(f, next), counter = start;
    bool stepped = LLVMIsABinaryOperator(next) || LLVMIsAGetElementPtrInst(next);
    uint64_t step = stepped ? operand(f, next, 1).added : 0;
    uint64_t data = having(f, km_facts_members(&turned), KM_ROLE_VARYING);
    counter.strides |= step & ~data;
    counter.added |= data;
    counter.ids |= turned.ids & (KM_LOADED | KM_ATOMIC_RESULT);
    loop *found = counter_of(f, phi);
    if (!found && f->loop_count < SET_SIZE &&
        LLVMGetTypeKind(LLVMTypeOf(phi)) == LLVMIntegerTypeKind)
        found = &f->loops[f->loop_count++];
    if (!found) {
        counter.ids |= KM_LOADED;
        return counter;
    }
    *found = (loop){phi, start, found->ends, found->end_roles, steps_down(next), stepped};
    uint64_t bit = UINT64_C(1) << (found - f->loops);
    counter.loops |= bit;
    int64_t stride;
    if (stepped && constant_of(LLVMGetOperand(next, 1), &stride)) {
        counter.bare_loops |= bit;
        km_axis *axis = axis_of(f, start.bare_ids, KM_LOCAL_ID);
        if (axis && start.ids == start.bare_ids && stride >= SMALL_RANGE)
            lower_to(&axis->lanes, (uint64_t)stride);
    }
    if (found->ends)
        give(f, step & ~data, KM_ROLE_LOOP_STEP | (grid_axes(start.ids) ? KM_ROLE_GRID_STEP : 0));
    return counter;
}

static km_facts query(finder *f, LLVMValueRef call, const char *name) {
    km_signature *signature = f->signature;
    km_facts facts = {.factor = 1, .local_size = strcmp(name, "get_local_size") == 0};
    signature->uses_groups |= strstr(name, "local") != NULL;
    int64_t d = 0;
    if (LLVMGetNumArgOperands(call) != 1)
        return facts;
    constant_of(LLVMGetOperand(call, 0), &d);
    if (d < 0 || d > 2)
        return facts;
    facts.counted = strcmp(name, "get_num_groups") == 0 ? (unsigned)KM_GROUP_ID << d : 0;
    if (!g_str_has_suffix(name, "_id"))
        return facts;
    km_axis *axis = &signature->axes[d];
    unsigned kind = strstr(name, "global")  ? KM_GLOBAL_ID
                    : strstr(name, "local") ? KM_LOCAL_ID
                                            : KM_GROUP_ID;
    axis->global_id |= kind == KM_GLOBAL_ID;
    axis->local_id |= kind == KM_LOCAL_ID;
    axis->group_id |= kind == KM_GROUP_ID;
    signature->dimensions = MAX(signature->dimensions, (unsigned)d + 1);
    facts.ids = facts.bare_ids = kind << d;
    return facts;
}

static km_facts merge_operands(finder *f, LLVMValueRef user, unsigned first, unsigned end) {
    km_facts merged = {.factor = 1};
    for (unsigned i = first; i < end; i++)
        merged = km_facts_add(merged, operand(f, user, i));
    return merged;
}

static km_facts call(finder *f, LLVMValueRef instruction) {
    g_autofree char *name = km_callee_name(instruction);
    unsigned count = LLVMGetNumArgOperands(instruction);
    km_facts merged = merge_operands(f, instruction, 0, count);
    LLVMValueRef callee = LLVMGetCalledValue(instruction);
    LLVMValueRef first = count > 1 ? LLVMGetOperand(instruction, 0) : NULL;
    LLVMValueRef second = count > 1 ? LLVMGetOperand(instruction, 1) : NULL;
    f->signature->uses_groups |= strstr(name, "barrier") || strstr(name, "group") ||
                                 !LLVMIsAFunction(callee) || !LLVMIsDeclaration(callee);
    if (g_str_has_prefix(name, "get_") && !g_str_has_prefix(name, "get_image"))
        return query(f, instruction, name);
    if (g_str_has_prefix(name, "atom") && count > 0)
        return atomic(f, operand(f, instruction, 0), name);
    if (g_str_has_prefix(name, "vload"))
        return load(f, merged);
    if (g_str_has_prefix(name, "convert_") || strcmp(name, "abs") == 0)
        return merged;
    if (strcmp(name, "km_loop_begin") == 0)
        note_bound(f, &(km_facts){.ids = KM_GLOBAL_ID, .factor = 1}, &merged);
    if (strcmp(name, "omp_get_thread_num") == 0)
        return (km_facts){.ids = KM_LOCAL_ID, .factor = 1};
    if (!first)
        return km_facts_blur(merged);
    if (strcmp(name, "mul24") == 0 || strcmp(name, "mad24") == 0)
        return add(f, multiply(f, first, second), merge_operands(f, instruction, 2, count));
    if (strcmp(name, "min") == 0 || strcmp(name, "max") == 0 || strcmp(name, "clamp") == 0) {
        km_facts value = facts_of(f, first), limit = operand(f, instruction, count - 1);
        if (km_facts_vary(&value) && !km_facts_vary(&limit) && strcmp(name, "max") != 0)
            give(f, limit.added, KM_ROLE_BOUND);
        return merged;
    }
    if (strstr(name, "_image")) {
        km_facts coordinates = merge_operands(f, instruction, 1, count - (name[0] == 'w'));
        note_indexing(f, coordinates.ids);
        note_loops(f, coordinates.loops, KM_ROLE_SWEEP);
    } else if (g_str_has_prefix(name, "vstore")) {
        store(f, merge_operands(f, instruction, 1, count), facts_of(f, first));
    } else if (g_str_has_prefix(name, "llvm.memcpy") || g_str_has_prefix(name, "async_")) {
        store(f, facts_of(f, first), load(f, facts_of(f, second)));
    }
    return km_facts_blur(merged);
}

static km_facts evaluate(finder *f, LLVMValueRef at) {
    unsigned count = (unsigned)LLVMGetNumOperands(at);
    LLVMOpcode opcode = LLVMGetInstructionOpcode(at);
    switch (opcode) {
    case LLVMAdd:
        return add(f, operand(f, at, 0), operand(f, at, 1));
    case LLVMSub:
        return subtract(f, at);
    case LLVMMul:
        return multiply(f, LLVMGetOperand(at, 0), LLVMGetOperand(at, 1));
    case LLVMSDiv:
    case LLVMUDiv:
    case LLVMSRem:
    case LLVMURem:
        return divide(f, at, opcode == LLVMSRem || opcode == LLVMURem);
    case LLVMShl:
    case LLVMLShr:
    case LLVMAShr:
        return shift(f, at, opcode == LLVMShl);
    case LLVMAnd:
    case LLVMXor:
        give(f, merge_operands(f, at, 0, 2).added, KM_ROLE_BITS);
        return km_facts_blur(merge_operands(f, at, 0, 2));
    case LLVMICmp: {
        LLVMIntPredicate test = LLVMGetICmpPredicate(at);
        for (unsigned side = 0; side < 2; side++)
            compare(f, LLVMGetOperand(at, side), LLVMGetOperand(at, 1 - side),
                    test == LLVMIntEQ || test == LLVMIntNE);
        return (km_facts){.factor = 1};
    }
    case LLVMSwitch:
        for (unsigned i = 2; i < km_ir_operand_count(at); i += 2)
            compare(f, LLVMGetOperand(at, 0), km_ir_operand(at, i), true);
        return (km_facts){.factor = 1};
    case LLVMGetElementPtr:
        return address_facts(f, at);
    case LLVMLoad: {
        km_facts loaded = load(f, operand(f, at, 0));
        if (LLVMGetMetadata(at, LLVMGetMDKindIDInContext(LLVMGetTypeContext(LLVMTypeOf(at)),
                                                         "range", strlen("range"))))
            give(f, loaded.added, KM_ROLE_BOOLEAN);
        return loaded;
    }
    case LLVMStore:
        store(f, operand(f, at, 1), operand(f, at, 0));
        return (km_facts){.factor = 1};
    case LLVMAlloca:
        return facts_of(f, at);
    case LLVMPHI:
        return join(f, at);
    case LLVMCall:
        return call(f, at);
    case LLVMSelect:
        return merge_operands(f, at, 1, count);
    case LLVMSIToFP:
    case LLVMUIToFP:
        return km_facts_blur(operand(f, at, 0));
    default:
        return count == 1 ? operand(f, at, 0) : merge_operands(f, at, 0, count);
    }
}

static void seed_parameters(finder *f) {
    for (unsigned i = 0; i < f->signature->parameter_count; i++) {
        const km_parameter *parameter = &f->signature->parameters[i];
        LLVMValueRef value = LLVMGetParam(f->function, i);
        bool pointer = km_ir_is_pointer(value);
        f->signature->uses_groups |= parameter->kind == KM_ARGUMENT_LOCAL;
        if (pointer)
            remember(f->facts, value, (km_facts){.factor = 1, .root = value});
        else if (parameter->kind == KM_ARGUMENT_VALUE)
            remember(f->facts, value, member_facts(f, parameter, 0));
    }
}

void km_roles_find(LLVMValueRef function, km_signature *signature) {
    g_autoptr(GHashTable) facts = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) contents = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) ranks = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) blocks = km_blocks_in_order(function, KM_FIRST_SUCCESSOR_FIRST);
    finder f = {.signature = signature,
                .function = function,
                .layout = LLVMGetModuleDataLayout(LLVMGetGlobalParent(function)),
                .facts = facts,
                .contents = contents,
                .ranks = ranks};
    signature->dimensions = 1;
    seed_parameters(&f);
    for (unsigned i = 0; i < blocks->len; i++)
        g_hash_table_insert(ranks, blocks->pdata[i], GUINT_TO_POINTER(blocks->len - i));
    for (unsigned pass = 0; pass < PASSES; pass++)
        for (unsigned i = 0; i < blocks->len; i++)
            for (LLVMValueRef at = LLVMGetFirstInstruction(blocks->pdata[i]); at;
                 at = LLVMGetNextInstruction(at))
                remember(facts, at, evaluate(&f, at));
    for (unsigned i = 0; i < f.loop_count; i++)
        give(&f, f.loops[i].ends, KM_ROLE_LOOP_END | f.loops[i].end_roles);
    for (unsigned d = 0; d < 3; d++)
        if (signature->required.size[d] > 1)
            signature->dimensions = MAX(signature->dimensions, d + 1);
}
