/* What models read of a build, by name, computed once and cached in the dataset.
 * docs/representations.md describes each. */
#ifndef KM_API_REPRESENT_H
#define KM_API_REPRESENT_H

#include "analysis/frontend.h"
#include "base/json.h"
#include "base/progress.h"
#include "formats/dataset.h"
#include "formats/writer.h"

typedef struct {
    const char *name;
    int64_t version;   /* raised whenever the result changes, so that cached rows are not used */
    const char *table; /* its km_extractor */
    /* Its `data` as a JSON object, for `analyze`; NULL if it has only values. */
    json_t *(*describe)(km_bytes data, GError **error);
    const char *summary;
} km_representation_kind;

/* Ends with one that has no name. */
extern const km_representation_kind km_representation_kinds[];

const km_representation_kind *km_representation_kind_find(const char *name, GError **error);

typedef struct {
    const char *name;    /* or several, with commas between: a build is compiled once for all */
    const km_id *builds; /* may repeat */
    size_t build_count;
    km_writer *cache; /* receives the rows that had to be computed; may be NULL */
    const km_progress *progress;
} km_represent_request;

/* Adds one km_representations row for each build and name to `into`, unless that is NULL. One that
 * cannot be made has no values and no data, but a reason. It may fork, so call it before any thread
 * is started. */
bool km_represent(km_dataset *dataset, const km_represent_request *request, km_batch *into,
                  GError **error);

/* What is represented of a build. It points into both; `kernel` may be NULL. */
km_code km_code_of(const km_kernel *kernel, const km_build *build);

/* Like km_represent, for code that is in no dataset; its rows get the id `build`. One that
 * cannot be made is an error. */
bool km_represent_code(const km_code *code, const char *name, km_id build, km_batch *into,
                       GError **error);

/* Likewise, for a caller that is a pool's child already. */
bool km_represent_here(const km_code *code, const char *name, km_id build, km_batch *into,
                       GError **error);

/* The row that was added for a build, or NULL. */
const km_representation *km_represented(const km_batch *batch, const char *name, km_id build);

#endif
