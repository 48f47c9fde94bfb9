/* Chooses the launches to record, and puts each between reads of its memory. */
#include "harvest/layer/record.h"

#include <unistd.h>

typedef struct {
    cl_kernel kernel;
    bool task; /* clEnqueueTask, whose event has a type of its own */
    cl_uint dimensions;
    const size_t *offset, *global, *local;
} request;

static cl_int enqueue(const request *asked, const km_chain *chain, cl_event *event) {
    if (asked->task)
        return km_next->clEnqueueTask(chain->queue, asked->kernel, chain->count, chain->waits,
                                      event);
    return km_next->clEnqueueNDRangeKernel(chain->queue, asked->kernel, asked->dimensions,
                                           asked->offset, asked->global, asked->local, chain->count,
                                           chain->waits, event);
}

/* NULL for a launch that does nothing or that the driver is bound to refuse. */
static km_record *describe(const request *asked) {
    if (asked->dimensions < 1 || asked->dimensions > 3 || !asked->global)
        return NULL;
    g_autoptr(km_record) record = km_record_new(asked->kernel);
    if (!record)
        return NULL;
    km_spooled_launch *launch = record->launch;
    launch->dimensions = asked->dimensions;
    for (cl_uint i = 0; i < 3; i++) {
        bool used = i < asked->dimensions;
        launch->global.size[i] = used ? asked->global[i] : 1;
        launch->local.size[i] = !asked->local ? 0 : used ? asked->local[i] : 1;
        launch->global_offset[i] = used && asked->offset ? asked->offset[i] : 0;
    }
    return km_shape_items(launch->global) ? g_steal_pointer(&record) : NULL;
}

/* For each kernel, a table of how often each of its shapes was taken. */
static GHashTable *taken;

static GHashTable *shapes_of(const km_kernel_state *kernel) {
    g_autofree char *key = g_strconcat(kernel->entry, " ", kernel->units, NULL);
    GHashTable *shapes = g_hash_table_lookup(taken, key);
    if (!shapes) {
        shapes = g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref,
                                       g_free);
        g_hash_table_insert(taken, g_steal_pointer(&key), shapes);
    }
    return shapes;
}

static GBytes *shape_of(const km_spooled_launch *launch) {
    GByteArray *key = g_byte_array_new();
    g_byte_array_append(key, (const guint8 *)&launch->global, sizeof launch->global);
    g_byte_array_append(key, (const guint8 *)&launch->local, sizeof launch->local);
    for (uint32_t i = 0; i < launch->argument_count; i++) {
        const uint64_t sizes[] = {launch->arguments[i].size, launch->arguments[i].before.size};
        g_byte_array_append(key, (const guint8 *)sizes, sizeof sizes);
    }
    return g_byte_array_free_to_bytes(key);
}

/* Counts the launch against its kernel's limits. Returns the ledger's count for the limit that
 * leaves it out, or NULL if it is to be recorded. */
static _Atomic uint64_t *claim_shape(const km_record *record) {
    g_autoptr(GBytes) shape = shape_of(record->launch);
    g_autoptr(GMutexLocker) lock = km_layer_lock();
    GHashTable *shapes = shapes_of(record->kernel);
    uint64_t *count = g_hash_table_lookup(shapes, shape);
    if (!count && g_hash_table_size(shapes) >= km_layer_ledger->limits.shapes)
        return &km_layer_ledger->past_shapes;
    if (!count)
        g_hash_table_insert(shapes, g_bytes_ref(shape), count = g_new0(uint64_t, 1));
    if (*count >= km_layer_ledger->limits.repeats)
        return &km_layer_ledger->past_repeats;
    ++*count;
    return NULL;
}

/* One launch gets a quarter at most, so that it cannot crowd out all the later kernels. */
static bool claim_bytes(uint64_t bytes) {
    if (bytes > km_layer_ledger->limits.bytes / 4)
        return false;
    uint64_t used = km_layer_ledger->bytes;
    while (bytes <= km_layer_ledger->limits.bytes - used)
        if (atomic_compare_exchange_weak(&km_layer_ledger->bytes, &used, used + bytes))
            return true;
    return false;
}

/* Tuners try shapes that the driver refuses. Those never ran, so they use up no limit. */
static void withdraw(const km_record *record) {
    unlink(record->path);
    g_autoptr(GBytes) shape = shape_of(record->launch);
    g_autoptr(GMutexLocker) lock = km_layer_lock();
    GHashTable *shapes = shapes_of(record->kernel);
    uint64_t *count = g_hash_table_lookup(shapes, shape);
    if (--*count == 0)
        g_hash_table_remove(shapes, shape);
}

static bool read_memory(km_record *record, km_chain *chain, bool after) {
    for (uint32_t i = 0; i < record->launch->argument_count; i++) {
        const km_spooled_argument *argument = &record->launch->arguments[i];
        char *into = (char *)record->launch + (after ? argument->after : argument->before).start;
        if (record->memory[i] && !km_chain_read(chain, record->memory[i], argument, into))
            return false;
    }
    return true;
}

static cl_int enqueue_between_reads(const request *asked, km_record *record, km_chain *chain,
                                    cl_event *event) {
    bool whole = read_memory(record, chain, false);
    cl_event kernel_event;
    cl_int status = enqueue(asked, chain, &kernel_event);
    if (status != CL_SUCCESS)
        return status;
    km_chain_extend(chain, kernel_event);
    if (!whole || !read_memory(record, chain, true) ||
        !km_chain_signal(chain, &record->launch->finished))
        record->launch->state = KM_SPOOLED_READ_REFUSED;

    if (event) {
        *event = km_chain_end(chain);
        km_next->clRetainEvent(*event);
        km_next->clRetainEvent(kernel_event);
        km_event_stand_in(*event, kernel_event);
    }
    return CL_SUCCESS;
}

/* Takes over the record, whose mapping the queued reads use until the chain's end. */
static cl_int record_launch(const request *asked, km_record *record, km_chain *chain,
                            cl_event *event) {
    uint64_t bytes = record->launch->memory_bytes;
    if (record->launch->state == KM_SPOOLED_CONTENTS && !claim_bytes(bytes))
        record->launch->state = KM_SPOOLED_PAST_BYTES;
    bool contents = record->launch->state == KM_SPOOLED_CONTENTS;
    bool created = km_record_create(record);
    cl_int status = created && contents ? enqueue_between_reads(asked, record, chain, event)
                                        : enqueue(asked, chain, event);
    if (status != CL_SUCCESS)
        withdraw(record);
    else if (!created)
        km_layer_ledger->unwritten++;
    if (contents && (status != CL_SUCCESS || !created))
        km_layer_ledger->bytes -= bytes;
    km_chain_finish(chain, (GDestroyNotify)km_record_free, record);
    return status;
}

static cl_int intercept(const request *asked, km_chain *chain, cl_event *event) {
    g_autoptr(km_record) record = describe(asked);
    if (!record)
        return enqueue(asked, chain, event);
    _Atomic uint64_t *left_out = claim_shape(record);
    if (!left_out)
        return record_launch(asked, g_steal_pointer(&record), chain, event);
    cl_int status = enqueue(asked, chain, event);
    *left_out += status == CL_SUCCESS;
    return status;
}

static cl_int enqueue_range(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                            const size_t *offset, const size_t *global, const size_t *local,
                            cl_uint count, const cl_event *waits, cl_event *event) {
    return intercept(&(request){kernel, false, dimensions, offset, global, local},
                     &(km_chain){.queue = queue, .count = count, .waits = waits}, event);
}

static cl_int enqueue_task(cl_command_queue queue, cl_kernel kernel, cl_uint count,
                           const cl_event *waits, cl_event *event) {
    const size_t one = 1;
    return intercept(&(request){kernel, true, 1, NULL, &one, &one},
                     &(km_chain){.queue = queue, .count = count, .waits = waits}, event);
}

void km_launches_install(cl_icd_dispatch *layer) {
    taken = g_hash_table_new(g_str_hash, g_str_equal);
    layer->clEnqueueNDRangeKernel = enqueue_range;
    layer->clEnqueueTask = enqueue_task;
}
