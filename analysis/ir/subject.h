/* The one way from a build to its LLVM module. Only code inside the shared object calls this. */
#ifndef KM_ANALYSIS_IR_SUBJECT_H
#define KM_ANALYSIS_IR_SUBJECT_H

#include "analysis/extractor.h"

#include <llvm-c/Types.h>

typedef enum {
    KM_IR_PLAIN,     /* as Clang emits it, with no pass run: variables live in memory */
    KM_IR_SSA,       /* with those that need no address in registers, and nothing else changed */
    KM_IR_OPTIMIZED, /* inlined and simplified, with loops left rolled and scalars scalar */
    KM_IR_LEVEL_COUNT
} km_ir_level;

extern const km_subjects_table km_subjects;

const km_code *km_subject_code(const km_subject *subject);

/* The subject owns the module and shares it between representations, so clone it to change it.
 * It lacks the functions that a named entry has no use for. No pass is run on imported IR. */
LLVMModuleRef km_subject_module(km_subject *subject, km_ir_level level, GError **error);

/* The functions (LLVMValueRef) of that module where the code starts: the one that `entry` names.
 * For a whole file, and for imported IR that has no such function, they are the kernels, or if
 * there are none, the defined functions that nothing calls. Never empty. */
GPtrArray *km_subject_entries(km_subject *subject, km_ir_level level, GError **error);

#endif
