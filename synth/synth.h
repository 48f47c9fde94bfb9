/* Adds generated kernels to a dataset. */
#ifndef KM_SYNTH_SYNTH_H
#define KM_SYNTH_SYNTH_H

#include "base/progress.h"
#include "formats/writer.h"
#include "synth/generate/generate.h"

typedef struct {
    const char *output;
    uint64_t seed, count;
    unsigned families;
    km_intensity intensity;
    const km_progress *progress;
    bool makes_loops; /* of OpenMP; for km_synth only */
} km_synth_request;

/* Reads names that are separated by commas. */
bool km_families_parse(const char *names, unsigned *families, GError **error);

/* Adds the rows of a kernel, and returns its build. `parent` is what it was made to resemble, if
 * anything. */
km_build km_synth_rows(km_batch *into, const km_generated *made, km_id parent);

bool km_synth(const km_synth_request *request, GError **error);

#endif
