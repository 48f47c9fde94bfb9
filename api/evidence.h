/* The evidence for any question, also one whose answers the compiler has to work out. */
#ifndef KM_API_EVIDENCE_H
#define KM_API_EVIDENCE_H

#include "base/progress.h"
#include "eval/evidence.h"
#include "formats/writer.h"

/* `cache` receives the representations that had to be computed; it may be NULL. It may fork. */
km_evidence *km_evidence_gather(km_dataset *dataset, const km_question *question, km_writer *cache,
                                const km_progress *progress, GError **error);

/* Whether the dataset stores labels on nodes, so that gathering them would not start from nothing.
 */
bool km_has_examples(km_dataset *dataset, bool *has, GError **error);

#endif
