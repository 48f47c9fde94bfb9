/* A small digest of a launch's output, from which two outputs can be compared within a tolerance,
 * on other machines and years apart, without keeping either. docs/launch.md gives the method. */
#ifndef KM_FORMATS_LAUNCH_OUTPUT_H
#define KM_FORMATS_LAUNCH_OUTPUT_H

#include "formats/launch/launch.h"
#include "formats/table.h"

/* The tolerance for kernels that compute with floating-point numbers; others get 0. */
#define KM_REAL_TOLERANCE 1e-3

/* `memory[i]` holds allocation i after the launch. Only written, compared ones are looked at. */
GBytes *km_output_digest(const km_launch *launch, const void *const *memory);

/* `known` if it was made from these very bytes, which is quick to tell; else a new digest. */
GBytes *km_output_digest_again(const km_launch *launch, const void *const *memory, GBytes *known);

/* 0 if the outputs are identical; else an estimate, above 0, of the largest relative error in the
 * Euclidean norm of any field; INFINITY if they differ in form or in their non-finite values. */
double km_output_error(km_bytes a, km_bytes b);

/* The largest share, in any field, of values that are NaN, infinite or denormal. */
double km_output_abnormal_share(km_bytes digest);

km_bytes km_bytes_view(GBytes *bytes);

#endif
