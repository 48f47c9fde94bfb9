/* Runs a compiler or a whole program as the worker's child, and times it. */
#ifndef KM_LABELER_WORKER_PROCESS_H
#define KM_LABELER_WORKER_PROCESS_H

#include "labeler/worker/backend.h"

typedef struct {
    const char *path, *folder;
    char **arguments, **environment;
    int input;      /* a file, which is read from its start */
    double limit_s; /* NaN: none */
} km_process;

typedef struct {
    int status; /* as from wait */
    double seconds;
    GBytes *output, *errors;
} km_process_end;

/* Its whole process group ends with it. It fails as KM_TIMEOUT at the limit, and as KM_TOO_LARGE
 * if it writes too much. */
bool km_process_run(const km_process *process, km_process_end *end, GError **error);
void km_process_end_clear(km_process_end *end);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(km_process_end, km_process_end_clear)

/* A file in memory that cannot be changed, or -1. */
int km_sealed_file(km_bytes contents, GError **error);

#endif
