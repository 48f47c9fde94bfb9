/* Finds the kernels in files and trees, and adds them to a dataset. */
#ifndef KM_HARVEST_HARVEST_H
#define KM_HARVEST_HARVEST_H

#include "harvest/program/whole.h"

/* Each list ends with NULL, and may be NULL. */
typedef struct {
    char *const *paths; /* none: the built-in suite */
    char *const *defines, *const *include_folders;
    const char *output;
    const km_progress *progress;
    bool skips_opencl, skips_openmp, takes_serial;
    const km_whole_request *whole; /* if set, whole programs are taken, and nothing else */
} km_harvest_request;

typedef struct {
    size_t files;           /* that held a kernel, or could not be read */
    size_t empty_files;     /* kernel files that held none */
    size_t found, kernels;  /* with duplicates, and without */
    size_t built, guessed;  /* of `kernels`; those that build thanks to a guess are in both */
    size_t cases, refusals; /* whole programs on an input, whose behaviour can be checked or not */
} km_harvest_counts;

bool km_harvest(const km_harvest_request *request, km_harvest_counts *counts, GError **error);

#endif
