/* The kernels that a user names on a command line. */
#ifndef KM_FORMATS_VIEWS_SELECTION_H
#define KM_FORMATS_VIEWS_SELECTION_H

#include "formats/dataset.h"

/* A set of the ids of the built kernels that have one of `names` as their name, program, suite or
 * the start of their id; of all built kernels if it is NULL. A name that fits none is an error. */
GHashTable *km_kernels_named(km_dataset *dataset, const char *const *names, GError **error);

#endif
