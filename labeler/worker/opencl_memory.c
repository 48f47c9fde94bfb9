/* A case's buffers, images and arguments. A device that shares host memory works in the worker's
 * own regions; any other is fed from pinned memory, as a program that cared for speed would do. */
#include "labeler/worker/opencl.h"

#include "labeler/worker/regions.h"

#include <string.h>

#define MOST_OBSERVED_BYTES (UINT64_C(1) << 30)

typedef struct {
    const km_allocation *allocation;
    const km_image *image; /* or NULL */
    cl_mem object;
    void *first;   /* its first contents, where they are needed again */
    void *result;  /* where a download goes */
    bool observed; /* its region resets it */
    bool dirty;    /* the device does not hold the first contents */
} memory;

static memory *memories;
static GPtrArray *views, *samplers; /* sub-buffers and samplers to release */

/* Pinning is slow, so one block serves case after case. */
static struct {
    cl_mem object;
    uint8_t *start;
    size_t size;
} pinned;

static size_t padded(uint64_t bytes) {
    return (bytes / 4096 + 1) * 4096;
}

static bool pin(size_t size, GError **error) {
    if (size <= pinned.size)
        return true;
    if (pinned.start)
        clEnqueueUnmapMemObject(opencl.queue, pinned.object, pinned.start, 0, NULL, NULL);
    if (pinned.object)
        clReleaseMemObject(pinned.object);
    clFinish(opencl.queue);
    cl_int status;
    pinned.object = clCreateBuffer(opencl.context, CL_MEM_ALLOC_HOST_PTR, size, NULL, &status);
    pinned.start =
        status ? NULL
               : clEnqueueMapBuffer(opencl.queue, pinned.object, CL_TRUE,
                                    CL_MAP_READ | CL_MAP_WRITE, 0, size, 0, NULL, NULL, &status);
    pinned.size = status ? 0 : size;
    return km_opencl_ok(status, "pinning host memory", error);
}

static cl_mem create_object(const memory *made, size_t size, void *host, GError **error) {
    cl_mem_flags flags = CL_MEM_READ_WRITE | (host ? CL_MEM_USE_HOST_PTR : 0);
    cl_int status;
    cl_mem object;
    if (made->image) {
        const uint64_t *sides = made->image->size;
        cl_image_format format = {made->image->channel_order, made->image->channel_type};
        cl_image_desc shape = {.image_type = sides[2]   ? CL_MEM_OBJECT_IMAGE3D
                                             : sides[1] ? CL_MEM_OBJECT_IMAGE2D
                                                        : CL_MEM_OBJECT_IMAGE1D,
                               .image_width = sides[0],
                               .image_height = sides[1],
                               .image_depth = sides[2]};
        object = clCreateImage(opencl.context, flags, &format, &shape, host, &status);
    } else {
        object = clCreateBuffer(opencl.context, flags, MAX(size, 1), host, &status);
    }
    km_opencl_ok(status, made->image ? "clCreateImage" : "clCreateBuffer", error);
    return object;
}

static bool make_shared(memory *made, const km_contents *contents, km_memory_mode mode,
                        const char *name, GError **error) {
    if (mode == KM_MEMORY_OBSERVED && (made->image || contents->blob))
        mode = KM_MEMORY_GUARD_END;
    made->observed = mode == KM_MEMORY_OBSERVED;
    size_t size =
        made->observed ? MIN(opencl.max_allocation, MOST_OBSERVED_BYTES) : made->allocation->bytes;
    void *host = km_region_add(contents, size, mode, name, error);
    if (!host)
        return false;
    if (made->allocation->written && !made->observed) {
        made->first = g_try_malloc(MAX(size, 1));
        if (!made->first)
            return km_fail_as(error, KM_TOO_LARGE, "no memory for a copy of %s", name);
        memcpy(made->first, host, size);
    }
    made->object = create_object(made, size, host, error);
    return made->object;
}

static bool make_separate(memory *made, const km_contents *contents, size_t *used, GError **error) {
    made->first = pinned.start + *used;
    *used += padded(made->allocation->bytes);
    if (made->allocation->written) {
        made->result = pinned.start + *used;
        *used += padded(made->allocation->bytes);
    }
    km_contents_write(contents, made->allocation->bytes, made->first);
    made->dirty = true;
    made->object = create_object(made, made->allocation->bytes, NULL, error);
    return made->object;
}

/* The bits are OpenCL C's: 1 normalizes, the next three choose the addressing, 0x20 interpolates.
 */
static cl_sampler make_sampler(uint32_t bits, cl_int *status) {
    cl_sampler sampler =
        clCreateSampler(opencl.context, bits & 1, CL_ADDRESS_NONE + (bits >> 1 & 7),
                        bits & 0x20 ? CL_FILTER_LINEAR : CL_FILTER_NEAREST, status);
    if (sampler)
        g_ptr_array_add(samplers, sampler);
    return sampler;
}

static cl_mem make_view(const km_argument *argument, cl_int *status) {
    if (argument->allocation == KM_NULL_BUFFER)
        return NULL;
    const memory *whole = &memories[argument->allocation];
    if (!argument->offset)
        return whole->object;
    size_t size = 0;
    clGetMemObjectInfo(whole->object, CL_MEM_SIZE, sizeof size, &size, NULL);
    cl_buffer_region part = {argument->offset, size - argument->offset};
    cl_mem view = clCreateSubBuffer(whole->object, 0, CL_BUFFER_CREATE_TYPE_REGION, &part, status);
    if (view)
        g_ptr_array_add(views, view);
    return view;
}

static bool set_argument(cl_uint index, const km_argument *argument, GError **error) {
    cl_int status = CL_SUCCESS;
    if (argument->kind == KM_ARGUMENT_VALUE) {
        status = clSetKernelArg(opencl.kernel, index, g_bytes_get_size(argument->value),
                                g_bytes_get_data(argument->value, NULL));
    } else if (argument->kind == KM_ARGUMENT_SAMPLER) {
        cl_sampler sampler = make_sampler(argument->sampler, &status);
        status = status ? status : clSetKernelArg(opencl.kernel, index, sizeof sampler, &sampler);
    } else if (argument->kind != KM_ARGUMENT_LOCAL) {
        cl_mem view = make_view(argument, &status);
        status = status ? status : clSetKernelArg(opencl.kernel, index, sizeof view, &view);
    }
    g_autofree char *call = status ? g_strconcat("setting argument ", argument->name, NULL) : NULL;
    return km_opencl_ok(status, call, error);
}

static const km_argument *first_user(const km_launch *launch, size_t allocation) {
    for (size_t i = 0; i < launch->argument_count; i++)
        if (launch->arguments[i].allocation == (int)allocation)
            return &launch->arguments[i];
    return NULL;
}

static void release_view(void *view) {
    clReleaseMemObject(view);
}

static void release_sampler(void *sampler) {
    clReleaseSampler(sampler);
}

bool km_opencl_fill(const km_launch *launch, const km_contents *contents, km_memory_mode mode,
                    GError **error) {
    opencl.launch = launch;
    memories = g_new0(memory, launch->allocation_count);
    views = g_ptr_array_new_with_free_func(release_view);
    samplers = g_ptr_array_new_with_free_func(release_sampler);
    if (!opencl.kernel || (mode != KM_MEMORY_PLAIN && !opencl.shares_memory))
        return km_fail(error, "the worker is not ready for this case");

    size_t needed = 0, used = 0;
    for (size_t i = 0; i < launch->allocation_count; i++)
        needed += padded(launch->allocations[i].bytes) * (launch->allocations[i].written ? 2 : 1);
    if (!opencl.shares_memory && !pin(needed, error))
        return false;
    for (size_t i = 0; i < launch->allocation_count; i++) {
        const km_argument *user = first_user(launch, i);
        memory *made = &memories[i];
        made->allocation = &launch->allocations[i];
        made->image = user && user->kind == KM_ARGUMENT_IMAGE ? &user->image : NULL;
        if (opencl.shares_memory
                ? !make_shared(made, &contents[i], mode, user ? user->name : "", error)
                : !make_separate(made, &contents[i], &used, error))
            return false;
    }
    for (cl_uint i = 0; i < launch->argument_count; i++)
        if (!set_argument(i, &launch->arguments[i], error))
            return false;
    return true;
}

void km_opencl_release(void) {
    g_clear_pointer(&views, g_ptr_array_unref);
    g_clear_pointer(&samplers, g_ptr_array_unref);
    for (size_t i = 0; i < opencl.launch->allocation_count; i++) {
        if (memories[i].object)
            clReleaseMemObject(memories[i].object);
        if (opencl.shares_memory)
            g_free(memories[i].first);
    }
    g_clear_pointer(&memories, g_free);
    km_regions_release();
    opencl.launch = NULL;
}

/* Queues a copy between `host` and the device. Without a list of events, it waits for the copy. */
static bool copy(const memory *which, bool to_device, void *host, GPtrArray *events,
                 GError **error) {
    if (!which->allocation->bytes)
        return true;
    cl_event event = NULL, *wanted = events ? &event : NULL;
    cl_int status;
    if (which->image) {
        const uint64_t *sides = which->image->size;
        const size_t origin[3] = {0}, whole[3] = {sides[0], MAX(sides[1], 1), MAX(sides[2], 1)};
        status = to_device ? clEnqueueWriteImage(opencl.queue, which->object, !events, origin,
                                                 whole, 0, 0, host, 0, NULL, wanted)
                           : clEnqueueReadImage(opencl.queue, which->object, !events, origin, whole,
                                                0, 0, host, 0, NULL, wanted);
    } else {
        size_t size = which->allocation->bytes;
        status = to_device ? clEnqueueWriteBuffer(opencl.queue, which->object, !events, 0, size,
                                                  host, 0, NULL, wanted)
                           : clEnqueueReadBuffer(opencl.queue, which->object, !events, 0, size,
                                                 host, 0, NULL, wanted);
    }
    if (event)
        g_ptr_array_add(events, event);
    return km_opencl_ok(status, to_device ? "an upload" : "a download", error);
}

bool km_opencl_restore(bool afresh, GError **error) {
    for (size_t i = 0; i < opencl.launch->allocation_count; i++) {
        memory *each = &memories[i];
        bool wanted = each->allocation->read ? opencl.shares_memory : afresh;
        if (each->dirty && wanted && !copy(each, true, each->first, NULL, error))
            return false;
        each->dirty = (each->dirty && !wanted) || (each->allocation->written && !each->observed);
    }
    return true;
}

bool km_opencl_upload(GPtrArray *events, GError **error) {
    for (size_t i = 0; !opencl.shares_memory && i < opencl.launch->allocation_count; i++)
        if (memories[i].allocation->read &&
            !copy(&memories[i], true, memories[i].first, events, error))
            return false;
    return true;
}

bool km_opencl_download(GPtrArray *events, GError **error) {
    for (size_t i = 0; !opencl.shares_memory && i < opencl.launch->allocation_count; i++)
        if (memories[i].result && !copy(&memories[i], false, memories[i].result, events, error))
            return false;
    return true;
}

bool km_opencl_read(void (*inspect)(const void *const *memory, void *data), void *data,
                    GError **error) {
    size_t count = opencl.launch->allocation_count;
    g_autofree const void **outputs = g_new0(const void *, count);
    for (size_t i = 0; i < count; i++) {
        const memory *each = &memories[i];
        void *host = each->result;
        /* Reading an object into the very memory that it uses is allowed, and copies nothing. */
        if (opencl.shares_memory && each->allocation->written) {
            clGetMemObjectInfo(each->object, CL_MEM_HOST_PTR, sizeof host, &host, NULL);
            if (!copy(each, false, host, NULL, error))
                return false;
        }
        outputs[i] = host;
    }
    inspect(outputs, data);
    return true;
}
