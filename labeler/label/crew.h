/* The workers of a labelling run. A device has several, so that all processors can compile; each
 * kernel is then measured in the worker that compiled it. */
#ifndef KM_LABELER_LABEL_CREW_H
#define KM_LABELER_LABEL_CREW_H

#include "labeler/label/label.h"
#include "labeler/label/trial.h"

typedef struct km_crew km_crew;

/* A kernel's place on one device. */
typedef struct {
    const km_local_device *device;
    km_worker *worker;
    km_id refused; /* a build that the device's compiler refused, and why */
    km_outcome outcome;
    char *reason;
} km_seat;

typedef struct {
    GPtrArray *trials; /* of km_trial */
    size_t seat_count;
    km_seat *seats;          /* one for each device */
    GHashTable *executables; /* of a whole program: from km_program_work to km_executable */
} km_assignment;

km_crew *km_crew_new(const km_host *host, const GPtrArray *devices);
void km_crew_free(km_crew *crew);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_crew, km_crew_free)

/* How many kernels are compiled at once for each device. */
size_t km_crew_lanes(const km_crew *crew);

/* Takes the trials. */
km_assignment *km_assignment_new(const km_crew *crew, GPtrArray *trials);
void km_assignment_free(km_assignment *assignment);

/* Seats each assignment, and has the drivers generate all the code that its trials will need.
 * Failures are left for the trials to meet and record. Past `share_end`, only each kernel's first
 * trial is prepared, and past `deadline` none; both are on km_now's clock. */
void km_crew_compile(km_crew *crew, GPtrArray *assignments, const km_label_options *options,
                     double share_end, double deadline);

/* Gives each entrant of a whole program's trial its executable, and builds the missing ones side by
 * side. It fails if the deadline came first, or a worker cannot be kept alive. */
bool km_crew_build(km_crew *crew, km_assignment *assignment, km_trial *trial, double timeout_s,
                   double deadline, GError **error);

/* A device's first worker. */
km_worker *km_crew_worker(const km_crew *crew, size_t device);

/* Calls `job` for each number below `count`, side by side. There may be one for each worker. */
void km_crew_parallel(km_crew *crew, size_t count, void (*job)(size_t index, void *data),
                      void *data);

/* Summed over the workers, except that drivers at work side by side count once. */
km_worker_usage km_crew_used(const km_crew *crew);

#endif
