/* From a whole program's sources, or the code that stands in for them, to an executable. */
#ifndef KM_LABELER_WORKER_PROGRAM_BUILD_H
#define KM_LABELER_WORKER_PROGRAM_BUILD_H

#include "labeler/worker/backend.h"

/* The same machine code gives the same bytes. */
GBytes *km_program_build(const km_code *code, double limit_s, GError **error);

#endif
