/* Cross-validation: each fold's model is fitted in a child process, without the fold's costs. The
 * folds of many validations share the processors, and none is trained twice. */
#ifndef KM_EVAL_VALIDATE_H
#define KM_EVAL_VALIDATE_H

#include "base/progress.h"
#include "eval/model.h"
#include "eval/splits/split.h"
#include "formats/writer.h"

typedef struct {
    const km_task *task;
    const km_split *split;
    const km_candidate *candidate;
    const km_model_input *inputs; /* for each sample */
    uint32_t seed;
    /* The rest starts as zeros, and is filled in. */
    size_t *picks;        /* the model's, for the samples that are tested; the caller's */
    size_t folds_missing; /* left to other shards */
    double cpu_s;         /* of all its folds, whenever they were trained */
    int64_t peak_bytes;   /* of the largest */
} km_validation;

/* All zeros trains every fold that is not stored, on every processor. */
typedef struct {
    unsigned processes;
    unsigned shard, shards; /* from 1; shard 0 of any number trains nothing */
    bool read_only;         /* nothing is stored */
    bool again;             /* even those that are stored */
    const km_progress *progress;
} km_fold_options;

/* `stored` holds rows of `folds`, and `cache` receives each new one as it ends. Either may be NULL.
 */
bool km_validate_all(km_validation *const *validations, size_t count,
                     const km_fold_options *options, const km_batch *stored, km_writer *cache,
                     GError **error);

/* The picks of one validation, with no cache. */
size_t *km_validate(km_validation *validation, GError **error);

#endif
