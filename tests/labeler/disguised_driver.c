/* An OpenCL driver for tests: PoCL, made to describe itself as the JSON in CL_DISGUISE says. That
 * takes the labeler down the paths of a GPU with its own memory. With "clock": "backwards", its
 * timestamps are nonsense. */
#include "base/json.h"

#include <CL/cl_icd.h>
#include <dlfcn.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

static cl_icd_dispatch real;
static json_t *disguise;

static cl_int device_info(cl_device_id device, cl_device_info property, size_t room, void *value,
                          size_t *size) {
    static const struct {
        cl_device_info property;
        const char *key;
    } keys[] = {{CL_DEVICE_NAME, "name"},
                {CL_DEVICE_VENDOR, "vendor"},
                {CL_DEVICE_HOST_UNIFIED_MEMORY, "shares_memory"},
                {CL_DEVICE_MAX_COMPUTE_UNITS, "compute_units"},
                {CL_DEVICE_GLOBAL_MEM_SIZE, "memory_bytes"},
                {CL_DEVICE_MAX_MEM_ALLOC_SIZE, "max_allocation"},
                {CL_DEVICE_LOCAL_MEM_SIZE, "local_memory_bytes"},
                {CL_DEVICE_MAX_WORK_GROUP_SIZE, "max_work_group"}};
    cl_int status = real.clGetDeviceInfo(device, property, room, value, size);
    if (status != CL_SUCCESS || !value)
        return status;
    if (property == CL_DEVICE_TYPE)
        *(cl_device_type *)value =
            (json_is_true(json_object_get(disguise, "is_gpu")) ? CL_DEVICE_TYPE_GPU : 0) |
            (json_is_true(json_object_get(disguise, "is_cpu")) ? CL_DEVICE_TYPE_CPU : 0);
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        const json_t *given = json_object_get(disguise, keys[i].key);
        json_int_t number = json_integer_value(given) + json_is_true(given);
        if (keys[i].property == property && json_is_string(given))
            g_strlcpy(value, json_string_value(given), room);
        else if (keys[i].property == property && given)
            memcpy(value, &number, MIN(room, sizeof number));
    }
    return status;
}

static cl_int profiling_info(cl_event event, cl_profiling_info which, size_t room, void *value,
                             size_t *size) {
    if (strcmp(km_json_get_text(disguise, "clock"), "backwards") == 0)
        which = which == CL_PROFILING_COMMAND_END ? CL_PROFILING_COMMAND_START
                                                  : CL_PROFILING_COMMAND_END;
    return real.clGetEventProfilingInfo(event, which, room, value, size);
}

EXPORTED void *clGetExtensionFunctionAddress(const char *name) {
    static void *(*find)(const char *);
    if (!find) {
        disguise = json_loads(g_getenv("CL_DISGUISE"), 0, NULL);
        *(void **)&find = dlsym(dlopen("libpocl.so.2", RTLD_NOW), "clGetExtensionFunctionAddress");
        clIcdGetPlatformIDsKHR_fn list;
        *(void **)&list = find("clIcdGetPlatformIDsKHR");
        cl_platform_id platform;
        list(1, &platform, NULL);
        cl_icd_dispatch *table = *(cl_icd_dispatch **)platform;
        size_t into_page = (uintptr_t)table % (size_t)getpagesize();
        mprotect((char *)table - into_page, into_page + sizeof *table, PROT_READ | PROT_WRITE);
        real = *table;
        table->clGetDeviceInfo = device_info;
        table->clGetEventProfilingInfo = profiling_info;
    }
    return find(name);
}
