/* Marks that copies of a kernel share, made from its text alone, so that it need not compile. */
#ifndef KM_FORMATS_TRAITS_H
#define KM_FORMATS_TRAITS_H

#include "formats/batch.h"
#include "formats/schema.h"

/* Adds the km_traits rows that a kernel has in common with its renamed, reformatted and lightly
 * edited copies. */
void km_traits_add_text(km_batch *batch, const km_kernel *kernel);

/* Adds the one it has in common with its twins: kernels of the same program whose names are the
 * same but for a word such as _cpu or _gpu. */
void km_traits_add_twin(km_batch *batch, const km_origin *origin);

/* A name without the words that only tell its variants apart. */
char *km_without_variant(const char *name);

#endif
