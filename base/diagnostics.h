/* What Clang and the linker print. */
#ifndef KM_BASE_DIAGNOSTICS_H
#define KM_BASE_DIAGNOSTICS_H

#include <stdbool.h>
#include <stddef.h>

/* The first line of a log that reports a fault, cut to fit a row's reason; NULL if there is none.
 * Without its place, it is what follows "error: ". */
char *km_first_error(const char *log, bool with_place);

/* The last bytes of an open file, as a string. It is empty if they cannot be read. */
char *km_log_tail(int file, size_t most_bytes);

#endif
