/* Finds this machine's devices. Each driver is asked in a worker of its own. */
#ifndef KM_LABELER_DEVICES_H
#define KM_LABELER_DEVICES_H

#include "base/confine.h"
#include "base/progress.h"
#include "formats/batch.h"
#include "formats/schema.h"

typedef struct {
    const km_device *row;
    const char *library;     /* the driver that offers it */
    unsigned index;          /* among that driver's devices */
    const char *pci_address; /* as sysfs writes it, or "" */
    const char *uuid;        /* 32 hex digits, or "" */
    bool simulator;
    uint64_t max_allocation, max_work_group, max_work_items[3];
} km_local_device;

/* Whether it is the host as OpenMP's threads, which runs kernels in C and no others. */
bool km_device_is_openmp(const km_local_device *device);

/* Whether it is the host as it builds and runs whole programs, and nothing else. */
bool km_device_is_for_programs(const km_local_device *device);

typedef struct {
    const km_machine *machine;
    km_confinement confinement;
    size_t count;
    km_local_device *devices;
    km_batch *rows; /* owns the rows above */
    GStringChunk *strings;
} km_host;

/* Fails if workers cannot be confined, unless `unconfined`. Having no device is not a failure.
 * Drivers that do not load are noted. */
km_host *km_host_discover(bool unconfined, const km_progress *progress, GError **error);

/* The same, with no device yet. */
km_host *km_host_new(bool unconfined, GError **error);

/* Adds the device for whole programs, as the last. It needs Clang. */
bool km_host_add_programs(km_host *host, GError **error);

void km_host_free(km_host *host);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_host, km_host_free)

/* The CPU device to check a kind of kernel's plans on: single-threaded if there is one, so that
 * runs repeat exactly. NULL if there is none. */
const km_local_device *km_host_planning_device(const km_host *host, km_kernel_kind kind);

/* The devices that a list with commas between picks, each by its number, its type or a part of its
 * name. With no list, all but the simulators. The OpenMP host comes only `with_openmp`.
 * Picking none is an error. */
GPtrArray *km_host_select(const km_host *host, const char *list, bool with_openmp, GError **error);

#endif
