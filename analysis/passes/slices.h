/* O3 in pieces, taken from the Clang in use. */
#ifndef KM_ANALYSIS_PASSES_SLICES_H
#define KM_ANALYSIS_PASSES_SLICES_H

#include "formats/program/passes.h"

/* Gives a step that is a slice its pipeline and the options that go with it. */
bool km_slice_resolve(km_step *step, GError **error);

#endif
