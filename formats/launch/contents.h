/* Makes a buffer's contents from its recipe, the same on every machine. */
#ifndef KM_FORMATS_LAUNCH_CONTENTS_H
#define KM_FORMATS_LAUNCH_CONTENTS_H

#include "formats/launch/launch.h"

/* Writes bytes [from, from + size) of the contents to `into`. The range may begin or end inside an
 * element, and may lie past the allocation's end. */
void km_contents_fill(const km_allocation *allocation, uint64_t from, size_t size, void *into);

/* One scalar, at any alignment. Storing rounds toward zero and wraps, for integers. */
double km_scalar_load(km_scalar type, const void *from);
void km_scalar_store(km_scalar type, double value, void *into);

/* A well-mixed function of a counter (SplitMix64's). */
static inline uint64_t km_mix(uint64_t x) {
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9U;
    x = (x ^ (x >> 27)) * 0x94d049bb133111ebU;
    return x ^ (x >> 31);
}

#endif
