/* Host memory for a case's allocations, laid out so that stray accesses fault. */
#ifndef KM_LABELER_WORKER_REGIONS_H
#define KM_LABELER_WORKER_REGIONS_H

#include "labeler/worker/backend.h"

/* Maps the next allocation's `size` bytes and gives them their first contents; in observed memory
 * that happens as they are touched. `name` is for the report of a fault. */
void *km_region_add(const km_contents *contents, size_t size, km_memory_mode mode, const char *name,
                    GError **error);

/* How many of a region's bytes are accessible. */
size_t km_region_extent(size_t index);

/* Call before each launch: drivers' compilers replace the handler that catches the faults. It also
 * takes back the pages that observed memory has been given. */
void km_regions_arm(void);

void km_regions_release(void);

#endif
