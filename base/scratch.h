/* Temporary folders. */
#ifndef KM_BASE_SCRATCH_H
#define KM_BASE_SCRATCH_H

#include "base/error.h"

/* The path of a private folder, which goes with all that it holds when it is freed. */
typedef char km_scratch;

km_scratch *km_scratch_new(GError **error);
void km_scratch_free(km_scratch *folder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_scratch, km_scratch_free)

#endif
