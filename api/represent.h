/* What models read of a build: feature vectors, by name, computed once and cached in the dataset.
 *   grewe      comp rational mem localmem coalesced atomic, counted in the source
 *   ir-counts  opcodes and kinds of operation, counted in optimized IR
 */
#ifndef KM_API_REPRESENT_H
#define KM_API_REPRESENT_H

#include "base/progress.h"
#include "formats/dataset.h"
#include "formats/writer.h"

typedef struct {
    const char *name;
    const km_id *builds; /* may repeat */
    size_t build_count;
    km_writer *cache; /* receives the rows that had to be computed; may be NULL */
    const km_progress *progress;
} km_represent_request;

/* Adds one km_representations row for each build to `into`. A build that does not compile gets a
 * row with no values. It may fork, so call it before any thread is started. */
bool km_represent(km_dataset *dataset, const km_represent_request *request, km_batch *into,
                  GError **error);

/* The row that km_represent added for a build, or NULL. */
const km_representation *km_represented(const km_batch *batch, const char *name, km_id build);

#endif
