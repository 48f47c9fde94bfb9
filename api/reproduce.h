/* Runs the models of published tables, and sets their scores beside the published ones. */
#ifndef KM_API_REPRODUCE_H
#define KM_API_REPRODUCE_H

#include "api/evaluate.h"
#include "eval/scores/published.h"

/* The ways in which a row runs. */
typedef enum {
    KM_RUN_PUBLISHED,
    KM_RUN_NO_SIZES,
    KM_RUN_PROGRAM,
    KM_RUN_SUITE,
    KM_RUN_COUNT
} km_way;

/* Ends with NULL. */
extern const char *const km_way_names[];

typedef struct {
    const km_published_table *table;       /* NULL: each that has one of the candidates */
    const km_candidate *const *candidates; /* ends with NULL */
    bool with_composition;                 /* where no table is named */
    bool ways[KM_RUN_COUNT];
    uint32_t seed;      /* of the models; the folds are always the same */
    const json_t *kept; /* predictions to score, in place of running the models; may be NULL */
    const km_progress *progress;
} km_reproduce_request;

typedef struct km_reproduction km_reproduction;

/* What the request points to must outlive it. */
km_reproduction *km_reproduction_new(const km_reproduce_request *request, GError **error);
void km_reproduction_free(km_reproduction *reproduction);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_reproduction, km_reproduction_free)

/* Brings the data that the tables need into a dataset: from a folder, or if that is NULL and the
 * dataset lacks it, by download. */
bool km_reproduction_import(const km_reproduction *reproduction, const char *dataset,
                            const char *folder, GError **error);

/* Adds every run to a study, in place of any study that it was given before. */
bool km_reproduction_fill(km_study *study, void *reproduction, GError **error);

/* After that study has run: an object for each table, as docs/reproduce.md describes. */
json_t *km_reproduction_tables(const km_reproduction *reproduction);

/* Likewise: puts the predictions into an array of kept ones. */
bool km_reproduction_keep(const km_reproduction *reproduction, json_t *kept, GError **error);

#endif
