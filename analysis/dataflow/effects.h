/* What an instruction does to memory. */
#ifndef KM_ANALYSIS_DATAFLOW_EFFECTS_H
#define KM_ANALYSIS_DATAFLOW_EFFECTS_H

#include "analysis/ir/queries.h"

/* The library's functions that keep no pointer that they are given. */
typedef enum {
    KM_CALL_OTHER,
    KM_CALL_ALLOCATES,
    KM_CALL_REALLOCATES,
    KM_CALL_FREES,
    KM_CALL_COPIES,
    KM_CALL_FILLS,
    KM_CALL_MARKS /* the start or the end of a lifetime */
} km_call_role;

typedef struct {
    LLVMValueRef through[KM_ACCESS_COUNT]; /* the pointer that it uses, or NULL */
    bool anywhere[KM_ACCESS_COUNT];        /* also all that other functions and threads can reach */
    uint64_t size;                         /* in bytes, of a load or a store that is plain; or 0 */
    bool must_stay;                        /* even if nothing reads its result or what it writes */
    bool is_marker;
} km_effects;

/* A call, an invoke or a callbr. */
bool km_is_call(LLVMValueRef instruction);

km_call_role km_role_of(LLVMValueRef call);

km_effects km_effects_of(LLVMModuleRef module, LLVMValueRef instruction);

/* The bytes that a store of the type writes; 0 if that is not known before running. */
uint64_t km_stored_size(LLVMModuleRef module, LLVMTypeRef type);

#endif
