/* Computes an instruction from numbers. LLVM's own folding makes constants in its context, which
 * threads cannot share. */
#ifndef KM_ANALYSIS_DATAFLOW_FOLD_H
#define KM_ANALYSIS_DATAFLOW_FOLD_H

#include "analysis/dataflow/flat.h"

/* An integer's bits are zero above its width. A real's are those of the double that equals it. */
int64_t km_signed_value(uint64_t bits, km_number_type type);
double km_real_value(uint64_t bits);

/* Arithmetic, a comparison or a conversion, of operands of type `from`. False if it is none of
 * these, or if the result is undefined or not a number. */
bool km_fold(const km_flat_value *instruction, km_number_type from, uint64_t a, uint64_t b,
             uint64_t *result);

#endif
