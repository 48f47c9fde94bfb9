#include "analysis/roles/roles.h"

#include "analysis/ir/operands.h"
#include "analysis/ir/symbol.h"
#include "analysis/roles/finder.h"

#include <string.h>

/* A second pass sees what comes round a loop or through an array, and a third what follows. */
enum { PASSES = 3 };

static km_facts query(km_role_finder *f, LLVMValueRef call, const char *name) {
    km_signature *signature = f->signature;
    km_facts facts = {.factor = 1, .local_size = strcmp(name, "get_local_size") == 0};
    signature->uses_groups |= strstr(name, "local") != NULL;
    int64_t d = 0;
    if (LLVMGetNumArgOperands(call) != 1)
        return facts;
    km_integer_constant(LLVMGetOperand(call, 0), &d);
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

static km_facts merge_operands(km_role_finder *f, LLVMValueRef user, unsigned first, unsigned end) {
    km_facts merged = {.factor = 1};
    for (unsigned i = first; i < end; i++)
        merged = km_facts_add(merged, km_operand_facts(f, user, i));
    return merged;
}

static km_facts call(km_role_finder *f, LLVMValueRef instruction) {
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
        return km_follow_atomic(f, km_operand_facts(f, instruction, 0), name);
    if (g_str_has_prefix(name, "vload"))
        return km_follow_load(f, merged);
    if (g_str_has_prefix(name, "convert_") || strcmp(name, "abs") == 0)
        return merged;
    if (strcmp(name, "km_loop_begin") == 0)
        km_note_bound(f, &(km_facts){.ids = KM_GLOBAL_ID, .factor = 1}, &merged);
    if (strcmp(name, "omp_get_thread_num") == 0)
        return (km_facts){.ids = KM_LOCAL_ID, .factor = 1};
    if (!first)
        return km_facts_blur(merged);
    if (strcmp(name, "mul24") == 0 || strcmp(name, "mad24") == 0)
        return km_follow_sum(f, km_follow_product(f, first, second),
                             merge_operands(f, instruction, 2, count));
    if (strcmp(name, "min") == 0 || strcmp(name, "max") == 0 || strcmp(name, "clamp") == 0) {
        km_facts value = km_facts_of(f, first), limit = km_operand_facts(f, instruction, count - 1);
        if (km_facts_vary(&value) && !km_facts_vary(&limit) && strcmp(name, "max") != 0)
            km_give_roles(f, limit.added, KM_ROLE_BOUND);
        return merged;
    }
    if (strstr(name, "_image")) {
        km_facts coordinates = merge_operands(f, instruction, 1, count - (name[0] == 'w'));
        km_note_indexing(f, coordinates.ids);
        km_give_loop_roles(f, coordinates.loops, KM_ROLE_SWEEP);
    } else if (g_str_has_prefix(name, "vstore")) {
        km_follow_store(f, merge_operands(f, instruction, 1, count), km_facts_of(f, first));
    } else if (g_str_has_prefix(name, "llvm.memcpy") || g_str_has_prefix(name, "async_")) {
        km_follow_store(f, km_facts_of(f, first), km_follow_load(f, km_facts_of(f, second)));
    }
    return km_facts_blur(merged);
}

static km_facts evaluate(km_role_finder *f, LLVMValueRef at) {
    unsigned count = (unsigned)LLVMGetNumOperands(at);
    LLVMOpcode opcode = LLVMGetInstructionOpcode(at);
    switch (opcode) {
    case LLVMAdd:
        return km_follow_sum(f, km_operand_facts(f, at, 0), km_operand_facts(f, at, 1));
    case LLVMSub:
        return km_follow_difference(f, at);
    case LLVMMul:
        return km_follow_product(f, LLVMGetOperand(at, 0), LLVMGetOperand(at, 1));
    case LLVMSDiv:
    case LLVMUDiv:
    case LLVMSRem:
    case LLVMURem:
        return km_follow_division(f, at, opcode == LLVMSRem || opcode == LLVMURem);
    case LLVMShl:
    case LLVMLShr:
    case LLVMAShr:
        return km_follow_shift(f, at, opcode == LLVMShl);
    case LLVMAnd:
    case LLVMXor:
        km_give_roles(f, merge_operands(f, at, 0, 2).added, KM_ROLE_BITS);
        return km_facts_blur(merge_operands(f, at, 0, 2));
    case LLVMICmp: {
        LLVMIntPredicate test = LLVMGetICmpPredicate(at);
        for (unsigned side = 0; side < 2; side++)
            km_follow_comparison(f, LLVMGetOperand(at, side), LLVMGetOperand(at, 1 - side),
                                 test == LLVMIntEQ || test == LLVMIntNE);
        return (km_facts){.factor = 1};
    }
    case LLVMSwitch:
        for (unsigned i = 2; i < km_ir_operand_count(at); i += 2)
            km_follow_comparison(f, LLVMGetOperand(at, 0), km_ir_operand(at, i), true);
        return (km_facts){.factor = 1};
    case LLVMGetElementPtr:
        return km_address_facts(f, at);
    case LLVMLoad: {
        km_facts loaded = km_follow_load(f, km_operand_facts(f, at, 0));
        if (LLVMGetMetadata(at, LLVMGetMDKindIDInContext(LLVMGetTypeContext(LLVMTypeOf(at)),
                                                         "range", strlen("range"))))
            km_give_roles(f, loaded.added, KM_ROLE_BOOLEAN);
        return loaded;
    }
    case LLVMStore:
        km_follow_store(f, km_operand_facts(f, at, 1), km_operand_facts(f, at, 0));
        return (km_facts){.factor = 1};
    case LLVMAlloca:
        return km_facts_of(f, at);
    case LLVMPHI:
        return km_follow_phi(f, at);
    case LLVMCall:
        return call(f, at);
    case LLVMSelect:
        return merge_operands(f, at, 1, count);
    case LLVMSIToFP:
    case LLVMUIToFP:
        return km_facts_blur(km_operand_facts(f, at, 0));
    default:
        return count == 1 ? km_operand_facts(f, at, 0) : merge_operands(f, at, 0, count);
    }
}

static void seed_parameters(km_role_finder *f) {
    for (unsigned i = 0; i < f->signature->parameter_count; i++) {
        const km_parameter *parameter = &f->signature->parameters[i];
        LLVMValueRef value = LLVMGetParam(f->function, i);
        bool pointer = km_ir_is_pointer(value);
        f->signature->uses_groups |= parameter->kind == KM_ARGUMENT_LOCAL;
        if (pointer)
            km_remember_facts(f->facts, value, (km_facts){.factor = 1, .root = value});
        else if (parameter->kind == KM_ARGUMENT_VALUE)
            km_remember_facts(f->facts, value, km_member_facts(f, parameter, 0));
    }
}

void km_roles_find(LLVMValueRef function, km_signature *signature) {
    g_autoptr(GHashTable) facts = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) contents = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) ranks = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) blocks = km_blocks_in_order(function, KM_FIRST_SUCCESSOR_FIRST);
    km_role_finder f = {.signature = signature,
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
                km_remember_facts(facts, at, evaluate(&f, at));
    for (unsigned i = 0; i < f.loop_count; i++)
        km_give_roles(&f, f.loops[i].ends, KM_ROLE_LOOP_END | f.loops[i].end_roles);
    for (unsigned d = 0; d < 3; d++)
        if (signature->required.size[d] > 1)
            signature->dimensions = MAX(signature->dimensions, d + 1);
}
