/* Loads a large library on first use, so that other commands start without it and run where it is
 * not installed. */
#ifndef KM_BASE_LIBRARY_H
#define KM_BASE_LIBRARY_H

#include "base/error.h"

typedef struct {
    const char *name;
    void *address; /* of the function pointer that receives it */
} km_symbol;

/* For X-macro lists of functions: a typed pointer with the function's own name, and its symbol. */
#define KM_LIBRARY_POINTER(function) __typeof__(function) *(function);
#define KM_LIBRARY_SYMBOL(table, function) {#function, (void *)&(table).function},

/* The library stays loaded. `purpose` completes "... needs SONAME" in the error. */
bool km_library_load(const char *soname, const char *purpose, const km_symbol *symbols,
                     size_t count, GError **error);

#endif
