/* Knows which values are handles of live buffers, images and samplers, and what those are. */
#include "harvest/layer/layer.h"

#include <string.h>

static GHashTable *live_memory;
static GHashTable *samplers; /* their CLK_ bits */

static void forget(cl_mem memory, void *data G_GNUC_UNUSED) {
    g_autoptr(GMutexLocker) lock = km_layer_lock();
    g_hash_table_remove(live_memory, memory);
}

static cl_mem remember(cl_mem memory) {
    if (memory && km_next->clSetMemObjectDestructorCallback(memory, forget, NULL) == CL_SUCCESS) {
        g_autoptr(GMutexLocker) lock = km_layer_lock();
        g_hash_table_add(live_memory, memory);
    }
    return memory;
}

static cl_mem create_buffer(cl_context context, cl_mem_flags flags, size_t size, void *host,
                            cl_int *status) {
    return remember(km_next->clCreateBuffer(context, flags, size, host, status));
}

static cl_mem create_buffer_with(cl_context context, const cl_mem_properties *properties,
                                 cl_mem_flags flags, size_t size, void *host, cl_int *status) {
    return remember(
        km_next->clCreateBufferWithProperties(context, properties, flags, size, host, status));
}

static cl_mem create_sub_buffer(cl_mem parent, cl_mem_flags flags, cl_buffer_create_type type,
                                const void *region, cl_int *status) {
    return remember(km_next->clCreateSubBuffer(parent, flags, type, region, status));
}

static cl_mem create_image(cl_context context, cl_mem_flags flags, const cl_image_format *format,
                           const cl_image_desc *shape, void *host, cl_int *status) {
    return remember(km_next->clCreateImage(context, flags, format, shape, host, status));
}

static cl_mem create_image_with(cl_context context, const cl_mem_properties *properties,
                                cl_mem_flags flags, const cl_image_format *format,
                                const cl_image_desc *shape, void *host, cl_int *status) {
    return remember(km_next->clCreateImageWithProperties(context, properties, flags, format, shape,
                                                         host, status));
}

static cl_mem create_image_2d(cl_context context, cl_mem_flags flags, const cl_image_format *format,
                              size_t width, size_t height, size_t pitch, void *host,
                              cl_int *status) {
    return remember(
        km_next->clCreateImage2D(context, flags, format, width, height, pitch, host, status));
}

static cl_mem create_image_3d(cl_context context, cl_mem_flags flags, const cl_image_format *format,
                              size_t width, size_t height, size_t depth, size_t row_pitch,
                              size_t slice_pitch, void *host, cl_int *status) {
    return remember(km_next->clCreateImage3D(context, flags, format, width, height, depth,
                                             row_pitch, slice_pitch, host, status));
}

static cl_uint sampler_info(cl_sampler sampler, cl_sampler_info name) {
    cl_uint value = 0;
    km_next->clGetSamplerInfo(sampler, name, sizeof value, &value, NULL);
    return value;
}

/* OpenCL C lists the addressing and filter modes in the API's order, at other bits. */
static cl_sampler remember_sampler(cl_sampler sampler) {
    if (!sampler)
        return NULL;
    guint bits = (sampler_info(sampler, CL_SAMPLER_NORMALIZED_COORDS) != 0) |
                 (sampler_info(sampler, CL_SAMPLER_ADDRESSING_MODE) - CL_ADDRESS_NONE) << 1 |
                 (sampler_info(sampler, CL_SAMPLER_FILTER_MODE) - CL_FILTER_NEAREST + 1) << 4;
    g_autoptr(GMutexLocker) lock = km_layer_lock();
    g_hash_table_replace(samplers, sampler, GUINT_TO_POINTER(bits));
    return sampler;
}

static cl_sampler create_sampler(cl_context context, cl_bool normalized,
                                 cl_addressing_mode addressing, cl_filter_mode filter,
                                 cl_int *status) {
    return remember_sampler(
        km_next->clCreateSampler(context, normalized, addressing, filter, status));
}

static cl_sampler create_sampler_with(cl_context context, const cl_sampler_properties *properties,
                                      cl_int *status) {
    return remember_sampler(km_next->clCreateSamplerWithProperties(context, properties, status));
}

static size_t memory_size(cl_mem memory, cl_mem_info name) {
    size_t value = 0;
    km_next->clGetMemObjectInfo(memory, name, sizeof value, &value, NULL);
    return value;
}

static size_t image_size(cl_mem image, cl_image_info name) {
    size_t value = 0;
    km_next->clGetImageInfo(image, name, sizeof value, &value, NULL);
    return value;
}

/* Returns the image's bytes, without padding. */
static uint64_t describe_image(cl_mem image, cl_mem_object_type type,
                               km_spooled_argument *argument) {
    cl_image_format format = {0};
    km_next->clGetImageInfo(image, CL_IMAGE_FORMAT, sizeof format, &format, NULL);
    uint64_t width = image_size(image, CL_IMAGE_WIDTH);
    uint64_t height = type == CL_MEM_OBJECT_IMAGE1D ? 0 : image_size(image, CL_IMAGE_HEIGHT);
    uint64_t depth = type == CL_MEM_OBJECT_IMAGE3D ? image_size(image, CL_IMAGE_DEPTH) : 0;
    argument->image = (km_image){
        {width, height, depth}, format.image_channel_order, format.image_channel_data_type};
    argument->pixel_bytes = (uint32_t)image_size(image, CL_IMAGE_ELEMENT_SIZE);
    return argument->pixel_bytes * width * MAX(height, 1) * MAX(depth, 1);
}

static void describe_memory(cl_mem memory, km_spooled_argument *argument, km_spooled_state *state) {
    cl_mem_object_type type = 0;
    km_next->clGetMemObjectInfo(memory, CL_MEM_TYPE, sizeof type, &type, NULL);
    argument->root = (uintptr_t)memory;
    if (type == CL_MEM_OBJECT_BUFFER) {
        cl_mem parent = NULL;
        km_next->clGetMemObjectInfo(memory, CL_MEM_ASSOCIATED_MEMOBJECT, sizeof(cl_mem), &parent,
                                    NULL);
        if (parent) {
            argument->root = (uintptr_t)parent;
            argument->origin = memory_size(memory, CL_MEM_OFFSET);
        }
        argument->before.size = memory_size(memory, CL_MEM_SIZE);
    } else if (type == CL_MEM_OBJECT_IMAGE1D || type == CL_MEM_OBJECT_IMAGE2D ||
               type == CL_MEM_OBJECT_IMAGE3D) {
        argument->before.size = describe_image(memory, type, argument);
    } else {
        *state = KM_SPOOLED_IMAGE_KIND;
    }
    argument->after.size = argument->before.size;
}

static bool look_up(void *handle, uint32_t *sampler) {
    g_autoptr(GMutexLocker) lock = km_layer_lock();
    *sampler = GPOINTER_TO_UINT(g_hash_table_lookup(samplers, handle));
    return g_hash_table_contains(live_memory, handle);
}

cl_mem km_handle_describe(GBytes *value, km_spooled_argument *argument, km_spooled_state *state) {
    void *handle;
    if (!value || g_bytes_get_size(value) != sizeof handle)
        return NULL;
    memcpy(&handle, g_bytes_get_data(value, NULL), sizeof handle);
    if (!look_up(handle, &argument->sampler))
        return NULL;
    describe_memory(handle, argument, state);
    return handle;
}

void km_memory_install(cl_icd_dispatch *layer) {
    live_memory = g_hash_table_new(NULL, NULL);
    samplers = g_hash_table_new(NULL, NULL);
    layer->clCreateBuffer = create_buffer;
    layer->clCreateBufferWithProperties = create_buffer_with;
    layer->clCreateSubBuffer = create_sub_buffer;
    layer->clCreateImage = create_image;
    layer->clCreateImageWithProperties = create_image_with;
    layer->clCreateImage2D = create_image_2d;
    layer->clCreateImage3D = create_image_3d;
    layer->clCreateSampler = create_sampler;
    layer->clCreateSamplerWithProperties = create_sampler_with;
}
