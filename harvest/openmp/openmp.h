/* From a loop directive in a unit of C to a self-contained kernel. It calls Clang, so it runs in a
 * pool's child. */
#ifndef KM_HARVEST_OPENMP_OPENMP_H
#define KM_HARVEST_OPENMP_OPENMP_H

#include "harvest/extract.h"
#include "harvest/unit/slice.h"

typedef struct {
    km_slice *slice; /* the kernel; after an early failure, the function that has the loop */
    char *name;
    km_outcome
        outcome; /* KM_UNKNOWN for a loop that is a part of another's kernel, or stays serial */
    char *reason;
} km_loop_kernel;

/* `unknown` receives the names whose definitions might help. */
km_loop_kernel km_openmp_kernel(const km_extraction *job, const km_unit *unit,
                                const km_entry *entry, GPtrArray *unknown);

#endif
