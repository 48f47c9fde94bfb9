#include "api/evidence.h"

#include "api/represent.h"
#include "eval/examples.h"

#include <string.h>

km_evidence *km_evidence_gather(km_dataset *dataset, const km_question *question, km_writer *cache,
                                const km_progress *progress, GError **error) {
    g_autoptr(km_evidence) evidence = km_evidence_load(dataset, question, error);
    if (!evidence || !question->axis->labels_nodes)
        return g_steal_pointer(&evidence);
    g_autoptr(GArray) builds = km_example_builds(evidence);
    g_autoptr(km_batch) made = km_batch_new();
    km_represent_request request = {KM_EXAMPLE_GRAPH "," KM_EXAMPLE_LABELS, (void *)builds->data,
                                    builds->len, cache, progress};
    return km_represent(dataset, &request, made, error) &&
                   km_examples_add(evidence, made, km_represented, error)
               ? g_steal_pointer(&evidence)
               : NULL;
}

static bool note_labels(const void *row, void *has, G_GNUC_UNUSED GError **error) {
    *(bool *)has |= strcmp(((const km_representation *)row)->name, KM_EXAMPLE_LABELS) == 0;
    return true;
}

bool km_has_examples(km_dataset *dataset, bool *has, GError **error) {
    *has = false;
    return km_dataset_scan(dataset, &km_representations, "name", note_labels, has, error);
}
