#include "formats/hardware.h"

#include <string.h>

int km_larger_device_first(const void *first, const void *second) {
    const km_device *a = *(const km_device *const *)first, *b = *(const km_device *const *)second;
    if ((a->type == KM_DEVICE_CPU) != (b->type == KM_DEVICE_CPU))
        return a->type == KM_DEVICE_CPU ? 1 : -1;
    if (a->compute_units != b->compute_units)
        return a->compute_units < b->compute_units ? 1 : -1;
    return strcmp(a->name, b->name);
}
