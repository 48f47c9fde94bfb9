/* What Clang and the linker print. */
#ifndef KM_BASE_DIAGNOSTICS_H
#define KM_BASE_DIAGNOSTICS_H

#include <stdbool.h>

/* The first line of a log that reports a fault, cut to fit a row's reason; NULL if there is none.
 * Without its place, it is what follows "error: ". */
char *km_first_error(const char *log, bool with_place);

#endif
