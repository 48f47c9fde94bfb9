/* Runs one command as a Slurm job array, a shard to each task. */
#ifndef KM_LABELER_SLURM_H
#define KM_LABELER_SLURM_H

#include "base/progress.h"

typedef struct {
    const char *const *command; /* ends with NULL; each task appends `--shard I/N`, I from 1 to N */
    unsigned shards;
    const char *const *options; /* for sbatch, one word each, ending with NULL; may be NULL */
    /* On a file system that the nodes share. A folder named after it holds the shards' output, and
     * is kept only if one fails. */
    const char *beside;
    const km_progress *progress;
} km_job_array;

/* Submits the array from the current folder, to nodes that run nothing else, and waits for it. The
 * error names each shard that failed; the others have done their work all the same. */
bool km_slurm_run(const km_job_array *array, GError **error);

#endif
