/* The whole programs of a dataset. */
#ifndef KM_FORMATS_PROGRAM_PROGRAMS_H
#define KM_FORMATS_PROGRAM_PROGRAMS_H

#include "formats/dataset.h"
#include "formats/program/program.h"

/* An array of km_program: one for each build that has a case, with its cases, their blobs and its
 * origins, and without its variants. `names` is as km_kernels_named takes them. */
GPtrArray *km_programs_load(km_dataset *dataset, const char *const *names, GError **error);

#endif
