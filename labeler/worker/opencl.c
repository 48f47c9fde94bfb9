/* The OpenCL backend's table, and its timed launch. */
#include "labeler/worker/opencl.h"

#include "base/system.h"
#include "labeler/worker/regions.h"

#include <math.h>

km_opencl opencl;

#define STATUS(name, outcome) {name, outcome, #name}
static const struct {
    cl_int status;
    km_outcome outcome;
    const char *name;
} statuses[] = {STATUS(CL_MEM_OBJECT_ALLOCATION_FAILURE, KM_TOO_LARGE),
                STATUS(CL_OUT_OF_HOST_MEMORY, KM_TOO_LARGE),
                STATUS(CL_INVALID_BUFFER_SIZE, KM_TOO_LARGE),
                STATUS(CL_INVALID_IMAGE_SIZE, KM_TOO_LARGE),
                STATUS(CL_INVALID_WORK_GROUP_SIZE, KM_TOO_LARGE),
                STATUS(CL_INVALID_WORK_ITEM_SIZE, KM_TOO_LARGE),
                STATUS(CL_INVALID_GLOBAL_WORK_SIZE, KM_TOO_LARGE),
                STATUS(CL_IMAGE_FORMAT_NOT_SUPPORTED, KM_UNSUPPORTED),
                STATUS(CL_MISALIGNED_SUB_BUFFER_OFFSET, KM_UNSUPPORTED),
                STATUS(CL_INVALID_OPERATION, KM_UNSUPPORTED),
                STATUS(CL_INVALID_KERNEL_NAME, KM_BUILD_FAILED),
                STATUS(CL_INVALID_BUILD_OPTIONS, KM_BUILD_FAILED),
                STATUS(CL_OUT_OF_RESOURCES, KM_DRIVER_ERROR),
                STATUS(CL_INVALID_COMMAND_QUEUE, KM_DRIVER_ERROR),
                STATUS(CL_INVALID_ARG_SIZE, KM_DRIVER_ERROR),
                STATUS(CL_INVALID_KERNEL_ARGS, KM_DRIVER_ERROR),
                STATUS(CL_INVALID_VALUE, KM_DRIVER_ERROR)};

bool km_opencl_ok(cl_int status, const char *call, GError **error) {
    if (status == CL_SUCCESS)
        return true;
    for (size_t i = 0; i < G_N_ELEMENTS(statuses); i++)
        if (statuses[i].status == status)
            return km_fail_as(error, (int)statuses[i].outcome, "%s gave %s", call,
                              statuses[i].name);
    return km_fail_as(error, KM_DRIVER_ERROR, "%s gave error %d", call, status);
}

static bool size_local_arguments(km_shape work_group, GError **error) {
    for (cl_uint i = 0; i < opencl.launch->argument_count; i++) {
        const km_argument *argument = &opencl.launch->arguments[i];
        if (argument->kind != KM_ARGUMENT_LOCAL)
            continue;
        size_t size = MAX(km_argument_local_bytes(argument, work_group), 1);
        if (!km_opencl_ok(clSetKernelArg(opencl.kernel, i, size, NULL), "clSetKernelArg", error))
            return false;
    }
    /* Some drivers crash, rather than refuse, when a launch needs more than there is. */
    cl_ulong needed = 0, present = 0;
    clGetKernelWorkGroupInfo(opencl.kernel, opencl.device, CL_KERNEL_LOCAL_MEM_SIZE, sizeof needed,
                             &needed, NULL);
    clGetDeviceInfo(opencl.device, CL_DEVICE_LOCAL_MEM_SIZE, sizeof present, &present, NULL);
    return needed <= present ||
           km_fail_as(error, KM_TOO_LARGE, "needs %lu bytes of local memory, of %lu", needed,
                      present);
}

static bool enqueue_kernel(km_shape work_group, GPtrArray *events, GError **error) {
    const km_launch *launch = opencl.launch;
    const uint64_t *local = km_shape_items(work_group) ? work_group.size : NULL;
    cl_event event;
    cl_int status =
        clEnqueueNDRangeKernel(opencl.queue, opencl.kernel, launch->dimensions,
                               launch->global_offset, launch->global.size, local, 0, NULL, &event);
    /* NVIDIA's limit for a kernel is a cautious one, so it explains a refusal but predicts none. */
    if (status == CL_OUT_OF_RESOURCES && km_shape_items(work_group) > opencl.max_work_group)
        return km_fail_as(error, KM_TOO_LARGE,
                          "the kernel needs too much for so large a work-group");
    if (!km_opencl_ok(status, "clEnqueueNDRangeKernel", error))
        return false;
    g_ptr_array_add(events, event);
    return true;
}

/* From the first event's start to the last one's end. Drivers have reported success with times that
 * run backwards or are never written, so a span must fit in what the host's clock saw. */
static double span_seconds(const GPtrArray *events, guint from, guint to, double host_s) {
    if (from == to)
        return 0;
    cl_ulong start = 0, end = 0;
    clGetEventProfilingInfo(events->pdata[from], CL_PROFILING_COMMAND_START, sizeof start, &start,
                            NULL);
    clGetEventProfilingInfo(events->pdata[to - 1], CL_PROFILING_COMMAND_END, sizeof end, &end,
                            NULL);
    double seconds = (double)(end - start) * 1e-9;
    return end > start && seconds <= host_s * 1.02 + 2e-6 ? seconds : NAN;
}

static bool completed(const GPtrArray *events, GError **error) {
    cl_int status = CL_COMPLETE;
    for (guint i = 0; i < events->len && status >= 0; i++)
        clGetEventInfo(events->pdata[i], CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status,
                       NULL);
    return km_opencl_ok(MIN(status, 0), "the launch", error);
}

static void release_event(void *event) {
    clReleaseEvent(event);
}

static bool run(km_shape work_group, bool afresh, km_sample *sample, GError **error) {
    g_autoptr(GPtrArray) events = g_ptr_array_new_full(16, release_event);
    if (!size_local_arguments(work_group, error) || !km_opencl_restore(afresh, error))
        return false;
    if (afresh)
        km_regions_arm();

    double began = km_now();
    bool queued = km_opencl_upload(events, error);
    guint kernel = events->len;
    queued =
        queued && enqueue_kernel(work_group, events, error) && km_opencl_download(events, error);
    cl_int status = clFinish(opencl.queue);
    double host_s = km_now() - began;

    if (!queued || !km_opencl_ok(status, "clFinish", error) || !completed(events, error))
        return false;
    *sample = (km_sample){.time_s = host_s,
                          .upload_s = span_seconds(events, 0, kernel, host_s),
                          .kernel_s = span_seconds(events, kernel, kernel + 1, host_s),
                          .download_s = span_seconds(events, kernel + 1, events->len, host_s)};
    return true;
}

const km_backend km_opencl_backend = {.name = "opencl",
                                      .list = km_opencl_list,
                                      .open = km_opencl_open,
                                      .prepare = km_opencl_prepare,
                                      .fill = km_opencl_fill,
                                      .release = km_opencl_release,
                                      .run = run,
                                      .read = km_opencl_read};
