/* Ascending orders, for qsort and g_ptr_array_sort. */
#ifndef KM_BASE_COMPARE_H
#define KM_BASE_COMPARE_H

#include "base/id.h"

#include <string.h>

/* Of pointers to strings, byte by byte. */
static inline int km_compare_strings(const void *a, const void *b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* Of ids, or of structs that begin with one. */
static inline int km_compare_ids(const void *a, const void *b) {
    return memcmp(a, b, sizeof(km_id));
}

static inline int km_compare_indices(const void *a, const void *b) {
    uint32_t x = *(const uint32_t *)a, y = *(const uint32_t *)b;
    return (x > y) - (x < y);
}

static inline int km_compare_doubles(const void *a, const void *b) {
    double x = *(const double *)a, y = *(const double *)b;
    return (x > y) - (x < y);
}

#endif
