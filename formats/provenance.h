/* What a dataset records of the command that adds to it. writer.h has the setters. */
#ifndef KM_FORMATS_PROVENANCE_H
#define KM_FORMATS_PROVENANCE_H

#include "formats/batch.h"

/* Adds this process's row of `runs`. `started` is in microseconds since 1970. */
void km_provenance_add_run(km_batch *batch, km_id run, int64_t started);

#endif
