/* Asks the parallelizer which loops of serial C can be OpenMP loops. It calls Clang. */
#ifndef KM_HARVEST_OPENMP_SERIAL_H
#define KM_HARVEST_OPENMP_SERIAL_H

#include "analysis/parallelize.h"

/* Keeps the last answer, since a function's loops are asked about one after another. */
typedef struct {
    const km_parallelizer_table *parallelizer;
    char *question, *answer;
    GError *error;
} km_serial;

void km_serial_clear(km_serial *serial);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(km_serial, km_serial_clear)

/* The _Pragma for the loop at that offset; "" if it is unsafe, or inside one that is safe. */
char *km_serial_directive(km_serial *serial, const km_c_source *source, size_t mark,
                          GError **error);

#endif
