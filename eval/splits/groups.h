/* Which kernels belong together, and so must not be on both sides of a split. */
#ifndef KM_EVAL_SPLITS_GROUPS_H
#define KM_EVAL_SPLITS_GROUPS_H

#include "formats/batch.h"
#include "formats/schema.h"

/* Equal numbers mean the same group. They are small enough to index an array. */
typedef struct {
    size_t family;  /* kernels joined by traits and parents */
    size_t program; /* programs that hold the very same kernel count as one */
    size_t suite_count;
    const size_t *suites;            /* every suite that holds the kernel, by name; at least one */
    const km_origin *const *origins; /* its first in each of them; NULL if it has none */
} km_groups;

typedef struct km_grouping km_grouping;

/* From a batch's cases, builds, origins and traits. Kernels with no origin share one unnamed suite,
 * in which each is a program. */
km_grouping *km_grouping_new(const km_batch *rows);
void km_grouping_free(km_grouping *grouping);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_grouping, km_grouping_free)

/* For the kernel of one of those cases or builds. Its suites live as long as the grouping, and its
 * origins as long as the batch. */
km_groups km_grouping_find(const km_grouping *grouping, km_id kernel);

/* Renumbers groups from 0 in order of first appearance, and returns how many there are. */
size_t km_groups_renumber(size_t *groups, size_t count);

#endif
