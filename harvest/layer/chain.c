/* Reads memory with commands that take their turn in the program's own queue. Nothing blocks, so a
 * launch may wait for a user event that the program sets only later. */
#include "harvest/layer/layer.h"

void km_chain_extend(km_chain *chain, cl_event event) {
    if (chain->last)
        km_next->clReleaseEvent(chain->last);
    chain->last = event;
    chain->count = 1;
    chain->waits = &chain->last;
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
