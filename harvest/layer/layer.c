/* The entry points that the ICD loader calls. */
#include "harvest/layer/layer.h"

#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

const cl_icd_dispatch *km_next;
km_ledger *km_layer_ledger;
const char *km_layer_spool;

static GMutex mutex;

GMutexLocker *km_layer_lock(void) {
    return g_mutex_locker_new(&mutex);
}

static void before_fork(void) {
    g_mutex_lock(&mutex);
}

static void after_fork(void) {
    g_mutex_unlock(&mutex);
}

static km_ledger *map_ledger(const char *spool) {
    g_autofree char *path = g_build_filename(spool, "ledger", NULL);
    int fd = open(path, O_RDWR | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    void *ledger = mmap(NULL, sizeof(km_ledger), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    return ledger == MAP_FAILED ? NULL : ledger;
}

EXPORTED cl_int clGetLayerInfo(cl_layer_info param_name, size_t param_value_size, void *param_value,
                               size_t *param_value_size_ret) {
    const cl_layer_api_version version = CL_LAYER_API_VERSION_100;
    if (param_name != CL_LAYER_API_VERSION || (param_value && param_value_size < sizeof version))
        return CL_INVALID_VALUE;
    if (param_value)
        memcpy(param_value, &version, sizeof version);
    if (param_value_size_ret)
        *param_value_size_ret = sizeof version;
    return CL_SUCCESS;
}

EXPORTED cl_int clInitLayer(cl_uint num_entries, const cl_icd_dispatch *target_dispatch,
                            cl_uint *num_entries_ret, const cl_icd_dispatch **layer_dispatch_ret) {
    /* The loader passes calls straight on where an entry is NULL. */
    static cl_icd_dispatch layer;
    const size_t needed = offsetof(cl_icd_dispatch, clCreateImageWithProperties) / sizeof(void *);
    const char *spool = getenv(KM_SPOOL_VARIABLE);
    /* A second loader in one process would need a second set of tables. */
    if (km_next || !spool || num_entries <= needed)
        return CL_INVALID_VALUE;
    km_layer_ledger = map_ledger(spool);
    if (!km_layer_ledger)
        return CL_INVALID_VALUE;

    km_next = target_dispatch;
    km_layer_spool = g_strdup(spool);
    km_programs_install(&layer);
    km_memory_install(&layer);
    km_kernels_install(&layer);
    km_events_install(&layer);
    km_launches_install(&layer);
    pthread_atfork(before_fork, after_fork, after_fork);
    km_layer_ledger->processes++;

    *num_entries_ret = sizeof layer / sizeof(void *);
    *layer_dispatch_ret = &layer;
    return CL_SUCCESS;
}
