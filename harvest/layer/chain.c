/* Reads memory with commands that take their turn in the program's own queue. Nothing blocks, so a
 * launch may wait for a user event that the program sets only later. */
#include "harvest/layer/layer.h"

static void release_event(gpointer event) {
    km_next->clReleaseEvent(event);
}

void km_chain_extend(km_chain *chain, cl_event event) {
    if (!chain->events) {
        chain->events = g_ptr_array_new_with_free_func(release_event);
        chain->list = g_ptr_array_new();
        for (cl_uint i = 0; i < chain->count; i++)
            g_ptr_array_add(chain->list, chain->waits[i]);
        g_ptr_array_add(chain->list, NULL);
        chain->count = chain->list->len;
        chain->waits = (const cl_event *)chain->list->pdata;
    }
    chain->list->pdata[chain->count - 1] = event;
    g_ptr_array_add(chain->events, event);
}

cl_event km_chain_end(const km_chain *chain) {
    return chain->waits[chain->count - 1];
}

typedef struct {
    GPtrArray *events;
    GDestroyNotify release;
    void *data;
} cleanup;

/* After a failure all stays allocated: earlier reads may still be running, and PoCL crashes when it
 * fails an event that nobody holds. */
static void clean_up(cl_event event G_GNUC_UNUSED, cl_int status, void *data) {
    g_autofree cleanup *left = data;
    if (status == CL_COMPLETE) {
        g_ptr_array_unref(left->events);
        left->release(left->data);
    }
}

void km_chain_finish(km_chain *chain, GDestroyNotify release, void *data) {
    if (!chain->events) {
        release(data);
        return;
    }
    /* The callback may run before the call returns. */
    cl_event end = km_chain_end(chain);
    cleanup left = {chain->events, release, data};
    km_next->clRetainEvent(end);
    km_next->clSetEventCallback(end, CL_COMPLETE, clean_up, g_memdup2(&left, sizeof left));
    km_next->clReleaseEvent(end);
    g_ptr_array_unref(chain->list);
}

static bool extend_if(km_chain *chain, cl_int status, const cl_event *event) {
    if (status == CL_SUCCESS)
        km_chain_extend(chain, *event);
    return status == CL_SUCCESS;
}

static cl_mem new_buffer(const km_chain *chain, size_t size, void *contents) {
    cl_context context = NULL;
    km_next->clGetCommandQueueInfo(chain->queue, CL_QUEUE_CONTEXT, sizeof(cl_context), &context,
                                   NULL);
    cl_mem_flags flags = CL_MEM_READ_WRITE | (contents ? CL_MEM_COPY_HOST_PTR : 0);
    return km_next->clCreateBuffer(context, flags, size, contents, NULL);
}

static bool read_buffer(km_chain *chain, cl_mem buffer, size_t size, void *into) {
    cl_event event;
    cl_int status = km_next->clEnqueueReadBuffer(chain->queue, buffer, CL_FALSE, 0, size, into,
                                                 chain->count, chain->waits, &event);
    return extend_if(chain, status, &event);
}

static bool copy_to_buffer(km_chain *chain, cl_mem memory, const km_spooled_argument *argument,
                           cl_mem copy) {
    const uint64_t *size = argument->image.size;
    const size_t origin[3] = {0}, region[3] = {size[0], MAX(size[1], 1), MAX(size[2], 1)};
    cl_event event;
    cl_int status =
        argument->pixel_bytes
            ? km_next->clEnqueueCopyImageToBuffer(chain->queue, memory, copy, origin, region, 0,
                                                  chain->count, chain->waits, &event)
            : km_next->clEnqueueCopyBuffer(chain->queue, memory, copy, 0, 0, argument->before.size,
                                           chain->count, chain->waits, &event);
    return extend_if(chain, status, &event);
}

bool km_chain_read(km_chain *chain, cl_mem memory, const km_spooled_argument *argument,
                   void *into) {
    size_t size = argument->before.size;
    cl_mem_flags flags = 0;
    km_next->clGetMemObjectInfo(memory, CL_MEM_FLAGS, sizeof flags, &flags, NULL);
    if (!argument->pixel_bytes && !(flags & (CL_MEM_HOST_NO_ACCESS | CL_MEM_HOST_WRITE_ONLY)))
        return read_buffer(chain, memory, size, into);

    /* The device may copy what the host may not read. The queued commands keep the copy alive. */
    cl_mem copy = new_buffer(chain, size, NULL);
    if (!copy)
        return false;
    bool queued =
        copy_to_buffer(chain, memory, argument, copy) && read_buffer(chain, copy, size, into);
    km_next->clReleaseMemObject(copy);
    return queued;
}

bool km_chain_signal(km_chain *chain, uint32_t *into) {
    uint32_t one = 1;
    cl_mem word = new_buffer(chain, sizeof one, &one);
    if (!word)
        return false;
    bool queued = read_buffer(chain, word, sizeof one, into);
    km_next->clReleaseMemObject(word);
    return queued;
}
