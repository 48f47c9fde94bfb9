/* What is known of a value while roles are found: roughly, the polynomial that computes it. */
#ifndef KM_ANALYSIS_ROLES_FACTS_H
#define KM_ANALYSIS_ROLES_FACTS_H

#include "analysis/signature.h"

#include <llvm-c/Types.h>

/* What makes a value differ between work-items or turns. Ids have a bit for each dimension. */
enum {
    KM_GLOBAL_ID = 1 << 0,
    KM_GROUP_ID = 1 << 3,
    KM_LOCAL_ID = 1 << 6,
    KM_LOADED = 1 << 9,
    KM_ATOMIC_RESULT = 1 << 10,
    KM_ANY_GLOBAL_ID = 7 * KM_GLOBAL_ID,
    KM_ANY_GROUP_ID = 7 * KM_GROUP_ID,
    KM_ANY_LOCAL_ID = 7 * KM_LOCAL_ID
};

/* Sets of members have a bit for each of the first 64 that the code uses; sets of loops likewise.
 */
typedef struct {
    uint64_t added, subtracted; /* members that are terms, or factors of terms that do not vary */
    uint64_t strides;           /* members that multiply something that varies */
    uint64_t group_strides;     /* those that multiply a bare group id */
    uint64_t slices;       /* added ones in a product of members, such as a row and its length */
    unsigned slice_degree; /* how many are in that product */
    uint64_t lessened;     /* added ones that a constant was taken from */
    uint64_t loops, bare_loops; /* counters in it; those that are terms by themselves */
    unsigned ids, bare_ids;
    unsigned degree;    /* the most members in one product */
    unsigned quotients; /* how many members the ids were divided by */
    double factor;      /* the constant that multiplies it */
    bool local_size;    /* it is a work-group's size */
    unsigned counted;   /* it is a dimension's number of groups: that dimension's group id */
    LLVMValueRef root;  /* for a pointer: the parameter or array that it points into */
    int64_t offset;     /* and the constant part of its offset */
} km_facts;

static inline bool km_facts_vary(const km_facts *facts) {
    return facts->ids || facts->loops;
}

static inline uint64_t km_facts_members(const km_facts *facts) {
    return facts->added | facts->subtracted | facts->strides;
}

km_facts km_facts_add(km_facts a, km_facts b);
km_facts km_facts_negate(km_facts a);
km_facts km_facts_scale(km_facts a, double factor);
km_facts km_facts_multiply(km_facts a, km_facts b);

/* A value that varies as another does, but whose range no member decides. */
km_facts km_facts_blur(km_facts a);

#endif
