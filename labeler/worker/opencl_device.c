/* Describes and opens the devices of the one driver that this process loads. */
#include "labeler/worker/opencl.h"

#include "base/id.h"

#include <CL/cl_ext.h>

enum { MOST_PLATFORMS = 8, MOST_DEVICES = 64 };

static cl_uint find_devices(cl_device_id devices[MOST_DEVICES]) {
    cl_platform_id platforms[MOST_PLATFORMS];
    cl_uint platform_count = 0, count = 0;
    clGetPlatformIDs(MOST_PLATFORMS, platforms, &platform_count);
    for (cl_uint i = 0; i < MIN(platform_count, MOST_PLATFORMS) && count < MOST_DEVICES; i++) {
        cl_uint more = 0;
        clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, MOST_DEVICES - count, devices + count,
                       &more);
        count = MIN(count + more, MOST_DEVICES);
    }
    return count;
}

/* Any unsigned property; narrower ones fill the low bytes. 0 if the driver lacks it. */
static cl_ulong number(cl_device_id device, cl_device_info property) {
    cl_ulong value = 0;
    clGetDeviceInfo(device, property, sizeof value, &value, NULL);
    return value;
}

static json_t *text(cl_device_id device, cl_device_info property) {
    char value[1024] = "";
    clGetDeviceInfo(device, property, sizeof value - 1, value, NULL);
    return km_json_string(g_strstrip(value));
}

static json_t *platform_name(cl_device_id device) {
    cl_platform_id platform = NULL;
    char name[1024] = "";
    clGetDeviceInfo(device, CL_DEVICE_PLATFORM, sizeof platform, &platform, NULL);
    clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof name - 1, name, NULL);
    return km_json_string(g_strstrip(name));
}

static bool shares_memory(cl_device_id device) {
    return number(device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU ||
           number(device, CL_DEVICE_HOST_UNIFIED_MEMORY);
}

static json_t *pci_address(cl_device_id device) {
    cl_device_pci_bus_info_khr pci;
    if (clGetDeviceInfo(device, CL_DEVICE_PCI_BUS_INFO_KHR, sizeof pci, &pci, NULL) == CL_SUCCESS)
        return json_sprintf("%04x:%02x:%02x.%x", pci.pci_domain, pci.pci_bus, pci.pci_device,
                            pci.pci_function);
    /* AMD's own extension: a type, 17 unused bytes, then bus, device and function. */
    enum { TOPOLOGY_AMD = 0x4037, TOPOLOGY_IS_PCIE = 1 };
    uint8_t amd[24] = {0};
    clGetDeviceInfo(device, TOPOLOGY_AMD, sizeof amd, amd, NULL);
    if (amd[0] == TOPOLOGY_IS_PCIE)
        return json_sprintf("0000:%02x:%02x.%x", amd[21], amd[22], amd[23]);
    return json_string("");
}

static json_t *uuid(cl_device_id device) {
    km_id id = {0};
    clGetDeviceInfo(device, CL_DEVICE_UUID_KHR, sizeof id.bytes, id.bytes, NULL);
    return json_string(km_id_is_none(id) ? "" : km_hex(id).text);
}

static json_t *describe(cl_device_id device) {
    static const struct {
        const char *key;
        cl_device_info property;
    } numbers[] = {{"compute_units", CL_DEVICE_MAX_COMPUTE_UNITS},
                   {"clock_mhz", CL_DEVICE_MAX_CLOCK_FREQUENCY},
                   {"memory_bytes", CL_DEVICE_GLOBAL_MEM_SIZE},
                   {"max_allocation", CL_DEVICE_MAX_MEM_ALLOC_SIZE},
                   {"local_memory_bytes", CL_DEVICE_LOCAL_MEM_SIZE},
                   {"max_work_group", CL_DEVICE_MAX_WORK_GROUP_SIZE},
                   {"timer_resolution_ns", CL_DEVICE_PROFILING_TIMER_RESOLUTION}};
    cl_ulong type = number(device, CL_DEVICE_TYPE);
    size_t items[16] = {0};
    clGetDeviceInfo(device, CL_DEVICE_MAX_WORK_ITEM_SIZES, sizeof items, items, NULL);
    json_t *json = json_pack(
        "{so so so so so so so sb sb sb s[III]}", "name", text(device, CL_DEVICE_NAME), "vendor",
        text(device, CL_DEVICE_VENDOR), "platform", platform_name(device), "driver_version",
        text(device, CL_DRIVER_VERSION), "opencl_version", text(device, CL_DEVICE_VERSION),
        "pci_address", pci_address(device), "uuid", uuid(device), "is_cpu",
        (type & CL_DEVICE_TYPE_CPU) != 0, "is_gpu", (type & CL_DEVICE_TYPE_GPU) != 0,
        "shares_memory", shares_memory(device), "max_work_items", (json_int_t)items[0],
        (json_int_t)items[1], (json_int_t)items[2]);
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        json_object_set_new(json, numbers[i].key,
                            json_integer((json_int_t)number(device, numbers[i].property)));
    return json;
}

json_t *km_opencl_list(void) {
    cl_device_id devices[MOST_DEVICES];
    json_t *list = json_array();
    for (cl_uint i = 0, count = find_devices(devices); i < count; i++)
        json_array_append_new(list, describe(devices[i]));
    return list;
}

bool km_opencl_open(unsigned index, GError **error) {
    cl_device_id devices[MOST_DEVICES];
    if (index >= find_devices(devices))
        return km_fail(error, "the driver no longer offers the device");
    opencl.device = devices[index];
    opencl.shares_memory = shares_memory(opencl.device);
    opencl.max_allocation = number(opencl.device, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
    cl_int status;
    opencl.context = clCreateContext(NULL, 1, &opencl.device, NULL, NULL, &status);
    if (!km_opencl_ok(status, "clCreateContext", error))
        return false;
    opencl.queue =
        clCreateCommandQueue(opencl.context, opencl.device, CL_QUEUE_PROFILING_ENABLE, &status);
    return km_opencl_ok(status, "clCreateCommandQueue", error);
}
