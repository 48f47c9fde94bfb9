/* Products with a small factor, such as the weights between states of 16 values. A BLAS call spends
 * more on preparing one of these than on computing it. */
#ifndef KM_EVAL_NN_NARROW_H
#define KM_EVAL_NN_NARROW_H

#include "eval/nn/matrix.h"

/* As km_multiply, if the shapes and the processor suit it; else it does nothing and says so. */
bool km_multiply_narrow(km_matrix out, km_matrix left, km_matrix right, int flags);

#endif
