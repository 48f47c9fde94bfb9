/* Describes this machine by what its timings depend on, so that a cluster's like nodes share a row.
 */
#ifndef KM_LABELER_MACHINE_H
#define KM_LABELER_MACHINE_H

#include "formats/batch.h"
#include "formats/schema.h"

const km_machine *km_machine_describe(km_batch *into);

#endif
