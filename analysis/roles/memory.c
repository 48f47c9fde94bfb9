/* The roles that addresses give, and the facts of what is loaded. */
#include "analysis/ir/space.h"
#include "analysis/roles/finder.h"

km_facts km_member_facts(km_role_finder *f, const km_parameter *parameter, int64_t offset) {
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
    if (bit == KM_SET_SIZE || km_scalar_is_real(km_signature_member(f->signature, member)->type))
        return facts;
    f->members[bit] = member;
    f->member_count = MAX(f->member_count, bit + 1);
    facts.added = UINT64_C(1) << bit;
    return facts;
}

static km_parameter *parameter_of(const km_role_finder *f, LLVMValueRef root) {
    return LLVMIsAArgument(root) ? &f->signature->parameters[km_parameter_index(root)] : NULL;
}

static void note_array_index(km_role_finder *f, const km_facts *index, uint64_t length) {
    km_axis *global = km_axis_of(f, index->bare_ids, KM_GLOBAL_ID);
    km_axis *local = km_axis_of(f, index->bare_ids, KM_LOCAL_ID);
    if (global && length <= KM_SMALL_RANGE)
        km_lower_to(&global->fixed, length);
    if (local && index->ids == index->bare_ids && !index->loops)
        km_lower_to(&local->lanes, length);
}

km_facts km_address_facts(km_role_finder *f, LLVMValueRef address) {
    km_facts sum = km_operand_facts(f, address, 0);
    LLVMTypeRef type = LLVMGetGEPSourceElementType(address);
    for (unsigned i = 1; i < (unsigned)LLVMGetNumOperands(address); i++) {
        int64_t number = 0;
        km_integer_constant(LLVMGetOperand(address, i), &number);
        uint64_t bytes;
        if (i > 1 && LLVMGetTypeKind(type) == LLVMStructTypeKind) {
            bytes = LLVMOffsetOfElement(f->layout, type, (unsigned)number);
            type = LLVMStructGetTypeAtIndex(type, (unsigned)number);
        } else {
            km_facts index = km_operand_facts(f, address, i);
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

km_facts km_facts_of(km_role_finder *f, LLVMValueRef value) {
    const km_facts *known = g_hash_table_lookup(f->facts, value);
    if (known)
        return *known;
    if (LLVMIsAConstantExpr(value) && LLVMGetConstOpcode(value) == LLVMGetElementPtr)
        return km_address_facts(f, value);
    if (LLVMIsAGlobalVariable(value))
        f->signature->uses_groups |=
            LLVMGetPointerAddressSpace(LLVMTypeOf(value)) == KM_SPACE_LOCAL;
    bool array = LLVMIsAGlobalVariable(value) || LLVMIsAAllocaInst(value);
    return (km_facts){.factor = 1, .root = array ? value : NULL};
}

static bool is_global(const km_parameter *parameter) {
    return parameter && parameter->kind == KM_ARGUMENT_BUFFER;
}

static void note_access(km_role_finder *f, const km_facts *address, unsigned index_roles) {
    km_parameter *parameter = parameter_of(f, address->root);
    km_note_indexing(f, address->ids);
    km_give_roles(f, address->strides, KM_ROLE_STRIDE);
    if (parameter) {
        parameter->accessed = true;
        parameter->indexed_by_data |= (address->ids & KM_LOADED) != 0;
    }
    if (!parameter || !is_global(parameter)) {
        km_give_roles(f, km_facts_members(address), KM_ROLE_SLOT);
        km_give_loop_roles(f, address->loops, KM_ROLE_SLOT);
        return;
    }
    km_give_roles(f, address->added | address->subtracted, KM_ROLE_OFFSET | index_roles);
    km_give_roles(f, address->lessened & address->added & ~address->slices, KM_ROLE_LENGTH);
    km_give_roles(f, address->slices, KM_ROLE_SLICE);
    parameter->slice_degree = MAX(parameter->slice_degree, address->slice_degree);
    km_give_loop_roles(f, address->loops, parameter->constant ? KM_ROLE_SLOT : KM_ROLE_SWEEP);
    parameter->ordered_by_races |= (address->ids & KM_ATOMIC_RESULT) != 0;
}

km_facts km_follow_load(km_role_finder *f, km_facts address) {
    note_access(f, &address, 0);
    const km_parameter *parameter = parameter_of(f, address.root);
    if (!parameter || parameter->kind == KM_ARGUMENT_LOCAL) {
        const km_facts *held = g_hash_table_lookup(f->contents, address.root);
        km_facts loaded = {.ids = KM_LOADED, .factor = 1};
        if (held) {
            loaded.added = km_having_role(f, held->added, KM_ROLE_VARYING);
            loaded.ids |= held->ids & KM_ATOMIC_RESULT;
        }
        return loaded;
    }
    km_facts loaded = km_member_facts(f, parameter, address.offset);
    if (km_facts_vary(&address)) {
        km_give_roles(f, loaded.added, KM_ROLE_VARYING);
        loaded.ids = KM_LOADED | (address.ids & KM_ATOMIC_RESULT);
    }
    return loaded;
}

void km_follow_store(km_role_finder *f, km_facts address, km_facts value) {
    note_access(f, &address, KM_ROLE_SCATTER);
    km_parameter *parameter = parameter_of(f, address.root);
    const km_facts *held = g_hash_table_lookup(f->contents, address.root);
    value.ids |= address.ids & KM_ATOMIC_RESULT;
    if (is_global(parameter))
        parameter->ordered_by_races |= (value.ids & KM_ATOMIC_RESULT) != 0;
    else
        km_remember_facts(f->contents, address.root, held ? km_facts_add(*held, value) : value);
}

km_facts km_follow_atomic(km_role_finder *f, km_facts address, const char *name) {
    f->signature->uses_atomics = true;
    unsigned extreme = g_str_has_suffix(name, "_min") ? KM_ROLE_MINIMUM : 0;
    km_facts old = km_follow_load(f, address);
    if (is_global(parameter_of(f, address.root)))
        km_give_roles(f, old.added, KM_ROLE_COUNTER | extreme);
    old.ids |= KM_LOADED | KM_ATOMIC_RESULT;
    return old;
}
