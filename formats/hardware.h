/* The order in which devices are offered when the user names none. */
#ifndef KM_FORMATS_HARDWARE_H
#define KM_FORMATS_HARDWARE_H

#include "formats/schema.h"

/* Compares pointers to pointers to km_device: GPUs and accelerators before CPUs, and among those
 * the one with the most compute units first. */
int km_larger_device_first(const void *first, const void *second);

#endif
