/* What the OpenCL backend's files share. */
#ifndef KM_LABELER_WORKER_OPENCL_H
#define KM_LABELER_WORKER_OPENCL_H

#include "labeler/worker/backend.h"

#include <CL/cl.h>

typedef struct {
    cl_device_id device;
    cl_context context;
    cl_command_queue queue;
    bool shares_memory;
    cl_ulong max_allocation;
    cl_kernel kernel;        /* the one last prepared */
    uint64_t max_work_group; /* for that kernel */
    const km_launch *launch; /* the one last filled */
} km_opencl;

extern km_opencl opencl;

/* True for CL_SUCCESS; otherwise an error that names the call and the status. */
bool km_opencl_ok(cl_int status, const char *call, GError **error);

/* opencl_device.c */
json_t *km_opencl_list(void);
bool km_opencl_open(unsigned index, GError **error);

/* opencl_program.c */
bool km_opencl_prepare(const km_code *code, km_prepared *prepared, GError **error);

/* opencl_memory.c */
bool km_opencl_fill(const km_launch *launch, const km_contents *contents, km_memory_mode mode,
                    GError **error);
void km_opencl_release(void);
bool km_opencl_read(void (*inspect)(const void *const *memory, void *data), void *data,
                    GError **error);

/* Undoes earlier launches' writes, as far as the next launch's own upload will not. */
bool km_opencl_restore(bool afresh, GError **error);

/* These queue the copies that a device with its own memory needs, and add their events. */
bool km_opencl_upload(GPtrArray *events, GError **error);
bool km_opencl_download(GPtrArray *events, GError **error);

#endif
