/* The state of the search for roles, and what its parts share. Each km_follow_ function gives the
 * roles that an operation implies, and returns the facts of its result. */
#ifndef KM_ANALYSIS_ROLES_FINDER_H
#define KM_ANALYSIS_ROLES_FINDER_H

#include "analysis/ir/queries.h"
#include "analysis/roles/facts.h"
#include "analysis/signature.h"

#include <llvm-c/Target.h>

enum { KM_SET_SIZE = 64, KM_SMALL_RANGE = 8 };

typedef struct {
    LLVMValueRef counter;
    km_facts start;
    uint64_t ends;
    unsigned end_roles; /* what the uses of the counter say about its ends */
    bool descends;
    bool stepped; /* each turn computes it; else each turn chooses it */
} km_role_loop;

typedef struct {
    km_signature *signature;
    LLVMValueRef function;
    LLVMTargetDataRef layout;
    GHashTable *facts;    /* of each value */
    GHashTable *contents; /* facts of what each local or private array holds */
    GHashTable *ranks;    /* each block's place in post-order, from 1 */
    size_t members[KM_SET_SIZE];
    km_role_loop loops[KM_SET_SIZE];
    unsigned member_count, loop_count;
} km_role_finder;

/* Removes the lowest element of a set, and returns it. */
static inline unsigned km_take_lowest(uint64_t *set) {
    unsigned bit = (unsigned)__builtin_ctzll(*set);
    *set &= *set - 1;
    return bit;
}

static inline km_member *km_role_member(const km_role_finder *f, unsigned bit) {
    return km_signature_member(f->signature, f->members[bit]);
}

static inline void km_give_roles(km_role_finder *f, uint64_t members, unsigned roles) {
    while (members)
        km_role_member(f, km_take_lowest(&members))->roles |= roles;
}

static inline uint64_t km_having_role(const km_role_finder *f, uint64_t members, unsigned role) {
    uint64_t found = 0;
    while (members) {
        unsigned bit = km_take_lowest(&members);
        found |= (uint64_t)((km_role_member(f, bit)->roles & role) != 0) << bit;
    }
    return found;
}

/* The dimension of the only id of a kind in a set of ids, or NULL. */
static inline km_axis *km_axis_of(const km_role_finder *f, unsigned ids, unsigned kind) {
    for (unsigned d = 0; d < 3; d++)
        if ((ids & 7 * kind) == kind << d)
            return &f->signature->axes[d];
    return NULL;
}

static inline void km_lower_to(uint64_t *least, uint64_t value) {
    *least = *least ? MIN(*least, value) : value;
}

static inline void km_give_loop_roles(km_role_finder *f, uint64_t loops, unsigned roles) {
    while (loops)
        f->loops[km_take_lowest(&loops)].end_roles |= roles;
}

/* A group id counts as the global id of its dimension. */
static inline unsigned km_grid_axes(unsigned ids) {
    return (ids / KM_GLOBAL_ID | ids / KM_GROUP_ID) & 7;
}

static inline void km_note_indexing(km_role_finder *f, unsigned ids) {
    for (unsigned d = 0; d < 3; d++)
        f->signature->axes[d].indexes |= km_grid_axes(ids) >> d & 1;
}

static inline void km_remember_facts(GHashTable *table, LLVMValueRef value, km_facts facts) {
    g_hash_table_insert(table, value, g_memdup2(&facts, sizeof facts));
}

static inline bool km_integer_constant(LLVMValueRef value, int64_t *number) {
    if (!LLVMIsAConstantInt(value) || LLVMGetIntTypeWidth(LLVMTypeOf(value)) > 64)
        return false;
    *number = LLVMConstIntGetSExtValue(value);
    return true;
}

/* memory.c */
/* The facts of the number at an offset in a parameter's value or elements. */
km_facts km_member_facts(km_role_finder *f, const km_parameter *parameter, int64_t offset);
km_facts km_address_facts(km_role_finder *f, LLVMValueRef address);
km_facts km_facts_of(km_role_finder *f, LLVMValueRef value);
km_facts km_follow_load(km_role_finder *f, km_facts address);
void km_follow_store(km_role_finder *f, km_facts address, km_facts value);
km_facts km_follow_atomic(km_role_finder *f, km_facts address, const char *name);

static inline km_facts km_operand_facts(km_role_finder *f, LLVMValueRef user, unsigned index) {
    return km_facts_of(f, LLVMGetOperand(user, index));
}

/* arithmetic.c */
km_facts km_follow_sum(km_role_finder *f, km_facts a, km_facts b);
km_facts km_follow_difference(km_role_finder *f, LLVMValueRef difference);
km_facts km_follow_product(km_role_finder *f, LLVMValueRef left, LLVMValueRef right);
km_facts km_follow_division(km_role_finder *f, LLVMValueRef division, bool remainder);
km_facts km_follow_shift(km_role_finder *f, LLVMValueRef instruction, bool left);

/* loops.c */
void km_note_bound(km_role_finder *f, const km_facts *id, const km_facts *bound);
void km_follow_comparison(km_role_finder *f, LLVMValueRef left, LLVMValueRef right, bool equality);
km_facts km_follow_phi(km_role_finder *f, LLVMValueRef phi);

#endif
