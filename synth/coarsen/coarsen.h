/* Thread coarsening, as an edit of OpenCL C: each work-group does the work of `factor` neighbours
 * along the first dimension, one after another. Work-groups are independent, so this holds for any
 * kernel, whatever its barriers and local memory. formats/variant.h has the launch. */
#ifndef KM_SYNTH_COARSEN_COARSEN_H
#define KM_SYNTH_COARSEN_COARSEN_H

#include "formats/launch/launch.h"

/* The launch names the kernel's parameters. NULL if a macro hides the kernel's definition. */
char *km_coarsen(const char *source, const char *entry, const km_launch *launch, unsigned factor);

#endif
