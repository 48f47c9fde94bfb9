/* Andersen's points-to analysis of a module: by inclusion, with no regard to order, callers or
 * fields. The module may be a part of a program. Once made, any thread may read it. */
#ifndef KM_ANALYSIS_DATAFLOW_POINTS_TO_H
#define KM_ANALYSIS_DATAFLOW_POINTS_TO_H

#include "analysis/dataflow/inclusions.h"

#include <llvm-c/Types.h>

/* The object that stands for all memory that the module does not make, and for all that escaped. */
enum { KM_OUTSIDE = 0 };

typedef struct {
    LLVMValueRef source;     /* a global, an alloca, a call that allocates, or a byval argument */
    km_target_set *contents; /* what the pointers that it holds may point to */
    uint64_t size;           /* in bytes, if there is one of it for the program or a call; or 0 */
    LLVMValueRef function;   /* that makes it; NULL for a global */
    bool may_hold_pointers;  /* by its type */
    bool has_escaped;        /* code outside the module may know its address */
    bool is_shared;          /* a call or another thread may change it */
} km_pointee;

typedef struct km_points_to km_points_to;

km_points_to *km_points_to_new(LLVMModuleRef module, GError **error);
void km_points_to_free(km_points_to *analysis);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_points_to, km_points_to_free)

uint32_t km_pointee_count(const km_points_to *analysis);
const km_pointee *km_pointee_at(const km_points_to *analysis, uint32_t index);

/* The object that a value makes, or NULL. */
const km_pointee *km_pointee_of(const km_points_to *analysis, LLVMValueRef value);

/* Of an argument, an instruction or one of their operands; NULL if it holds no pointer. */
const km_target_set *km_targets_of(const km_points_to *analysis, LLVMValueRef value);

#endif
