/* For a recorded launch the program gets the event of the last read after it, so that nothing that
 * waits for the kernel can change its output first. That event answers with the kernel's times. */
#include "harvest/layer/layer.h"

typedef struct {
    cl_event kernel_event;
    int references; /* that the program holds to the stand-in */
} disguise;

static GHashTable *stand_ins;

void km_event_stand_in(cl_event stand_in, cl_event kernel_event) {
    disguise made = {kernel_event, 1};
    g_autoptr(GMutexLocker) lock = km_layer_lock();
    g_hash_table_replace(stand_ins, stand_in, g_memdup2(&made, sizeof made));
}

static cl_event meant(cl_event event) {
    g_autoptr(GMutexLocker) lock = km_layer_lock();
    const disguise *found = g_hash_table_lookup(stand_ins, event);
    return found ? found->kernel_event : event;
}

/* Returns the kernel's event when the stand-in's last reference goes. */
static cl_event count_reference(cl_event event, bool gained) {
    g_autoptr(GMutexLocker) lock = km_layer_lock();
    disguise *found = g_hash_table_lookup(stand_ins, event);
    if (found)
        found->references += gained ? 1 : -1;
    if (!found || found->references > 0)
        return NULL;
    cl_event kernel_event = found->kernel_event;
    g_hash_table_remove(stand_ins, event);
    return kernel_event;
}

static cl_int retain(cl_event event) {
    count_reference(event, true);
    return km_next->clRetainEvent(event);
}

static cl_int release(cl_event event) {
    cl_event kernel_event = count_reference(event, false);
    if (kernel_event)
        km_next->clReleaseEvent(kernel_event);
    return km_next->clReleaseEvent(event);
}

static cl_int get_info(cl_event event, cl_event_info name, size_t size, void *value,
                       size_t *size_needed) {
    return km_next->clGetEventInfo(name == CL_EVENT_COMMAND_TYPE ? meant(event) : event, name, size,
                                   value, size_needed);
}

static cl_int get_times(cl_event event, cl_profiling_info name, size_t size, void *value,
                        size_t *size_needed) {
    return km_next->clGetEventProfilingInfo(meant(event), name, size, value, size_needed);
}

void km_events_install(cl_icd_dispatch *layer) {
    stand_ins = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    layer->clRetainEvent = retain;
    layer->clReleaseEvent = release;
    layer->clGetEventInfo = get_info;
    layer->clGetEventProfilingInfo = get_times;
}
