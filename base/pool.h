/* Runs numbered jobs in forked, long-lived children, so that a crash or a hang costs one job.
 * Children see the parent's memory as it was when they were forked. They must not use its HDF5
 * handles, and the parent must not have started threads or an OpenCL driver. */
#ifndef KM_BASE_POOL_H
#define KM_BASE_POOL_H

#include "base/progress.h"

typedef struct {
    GBytes *result; /* what `work` returned; NULL if the child died or ran out of time */
    char *failure;  /* why it is NULL */
    bool timed_out;
    bool was_killed; /* from outside, as for lack of memory, which says nothing about the job */
} km_job_end;

typedef struct {
    size_t jobs;
    unsigned processes;    /* 0: one for each processor */
    double deadline_s;     /* for each job; 0: none */
    uint64_t memory_bytes; /* each child's cap; 0: none */
    bool any_order;        /* each job is collected as soon as it ends */
    const char *stage;
    const km_progress *progress;
    void *data;
    /* In a child. What it leaves in `data` is there for that child's next job. */
    GBytes *(*work)(size_t job, void *data);
    /* In a child, after its last job; may be NULL. */
    void (*leave)(void *data);
    /* In the parent, in job order unless `any_order`. Returning false stops the run. */
    bool (*collect)(size_t job, const km_job_end *end, void *data, GError **error);
} km_pool;

bool km_pool_run(const km_pool *pool, GError **error);

/* One such child that answers requests in turn, and keeps what it learns. It is forked when it is
 * first asked, and again after a crash. */
typedef struct km_aide km_aide;
typedef GBytes *(*km_answer)(GBytes *request, void *data, GError **error);

/* `name` is the subject of the message on a crash or a deadline. No cap if `memory_bytes` is 0. */
km_aide *km_aide_new(const char *name, km_answer answer, void *data, uint64_t memory_bytes);
void km_aide_free(km_aide *aide);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_aide, km_aide_free)

GBytes *km_aide_ask(km_aide *aide, const void *request, size_t size, double timeout_s,
                    GError **error);

/* Caps this process's writable memory. Reserved, inaccessible address space stays free. */
void km_limit_memory(uint64_t bytes);

#endif
