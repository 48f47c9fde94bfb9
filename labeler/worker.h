/* A confined, long-lived process that runs kernels on one device: prepare, fill, then run or check.
 * It starts on first use. After a crash or a deadline it restarts, and must be prepared again. */
#ifndef KM_LABELER_WORKER_H
#define KM_LABELER_WORKER_H

#include "formats/launch/launch.h"
#include "formats/launch/team.h"
#include "labeler/devices.h"

typedef struct km_worker km_worker;

typedef enum {
    KM_WORKER_MEASURING, /* the driver's default code generation */
    KM_WORKER_PLANNING   /* compiles quickly and once for all work-group sizes; not for timing */
} km_worker_purpose;

km_worker *km_worker_new(const km_host *host, const km_local_device *device,
                         km_worker_purpose purpose);
void km_worker_free(km_worker *worker);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_worker, km_worker_free)

/* Why the last call did not return KM_OK. KM_UNKNOWN means that the worker itself could not run or
 * was killed from outside, which says nothing about the kernel and must not be stored. */
const char *km_worker_reason(const km_worker *worker);

/* A worker keeps this many programs; preparing one of them again costs nothing. */
enum { KM_WORKER_PROGRAMS = 64 };

typedef struct {
    double compile_s;
    uint64_t max_work_group; /* for this kernel on this device; known inside the worker only */
    GBytes *binary; /* native code that it compiled, or NULL; kept until it is prepared again */
} km_prepared;

km_outcome km_worker_prepare(km_worker *worker, const km_kernel *kernel, const km_build *build,
                             double timeout_s, km_prepared *prepared);

/* All but the first need a CPU device. */
typedef enum {
    KM_MEMORY_PLAIN,
    KM_MEMORY_GUARD_END,   /* each buffer ends at an inaccessible region */
    KM_MEMORY_GUARD_START, /* each begins after one */
    KM_MEMORY_OBSERVED     /* buffers have no end: pages are filled from the recipe when touched */
} km_memory_mode;

/* Makes the launch's memory. `blobs` holds the rows that its allocations name, or is NULL. */
km_outcome km_worker_fill(km_worker *worker, const km_launch *launch, const km_batch *blobs,
                          km_memory_mode mode);

/* Seconds. The whole is by the host's clock, and the parts by the device's; a part is NaN if its
 * timestamps cannot be right. */
typedef struct {
    double time_s, kernel_s, upload_s, download_s;
} km_sample;

typedef struct {
    GBytes *output; /* km_output_digest's, or a program's behaviour; the caller's to release. NULL
                       for observed memory. */
    km_sample sample;
    /* If not NULL, the caller's room for each allocation's touched extent in observed memory,
     * rounded up to whole pages. */
    uint64_t *extents;
} km_checked;

/* Launches once, on fresh contents. A touched guard gives KM_OUT_OF_BOUNDS. */
km_outcome km_worker_check(km_worker *worker, km_shape work_group, double timeout_s,
                           km_checked *checked);

enum { KM_MOST_SAMPLES = 8 };

typedef struct {
    double warm_up_s; /* launches for this long, and at least one if it is not 0, are not kept */
    size_t count;
    km_sample samples[KM_MOST_SAMPLES];
} km_visit;

/* Warms up, then takes `count` samples. `timeout_s` is for each launch. */
km_outcome km_worker_sample(km_worker *worker, km_shape work_group, double timeout_s,
                            km_visit *visit);

/* Tells the worker which output to expect, which saves it from digesting that output again. */
void km_worker_expect(km_worker *worker, km_bytes reference);

/* The team for all later launches on the OpenMP host, or of whole programs. */
void km_worker_set_team(km_worker *worker, km_team team);

/* Frees the case's memory. */
void km_worker_release(km_worker *worker);

/* The most memory that a worker may use: three quarters of the machine's. */
uint64_t km_worker_memory_cap(void);

bool km_worker_running(const km_worker *worker);
void km_worker_stop(km_worker *worker);

/* Totals over the worker's life, restarts included. */
typedef struct {
    double processor_s; /* the processor time that it and its children used */
    double driver_s;    /* the wall time that it spent inside the driver */
} km_worker_usage;

km_worker_usage km_worker_used(const km_worker *worker);

/* The devices of a worker's driver, as the driver describes them; NULL if that fails. */
json_t *km_worker_list(km_worker *worker);

#endif
