/* How C becomes machine code. A plan stores that code, so that a machine with no compiler can time
 * it; hence it is made for a common level of the instruction set, not for one processor. */
#ifndef KM_LABELER_NATIVE_H
#define KM_LABELER_NATIVE_H

#include "base/error.h"

#define KM_OPENMP_LIBRARY "libomp.so.5"

/* Stands for a library in the device that runs whole programs, which loads none. */
#define KM_PROGRAM_LIBRARY "whole-programs"

/* In a build's options: signed integers wrap round, as they do in the tracer. */
#define KM_WRAP_OPTION "-fwrapv"

/* Clang's -march for this machine. */
const char *km_native_target(void);

/* The recipe of the builds that hold code for this machine, such as "native x86-64-v3 clang 19". */
const char *km_native_recipe(void);

bool km_native_compiler_present(void);

#endif
