/* Hands out the iterations of an OpenMP loop. To the search for races, each is a work-item of one
 * group, and the loop's start and end are barriers. */
#include "analysis/trace/machine.h"

#include <inttypes.h>

static void stamp_as(km_interpreter *machine, uint32_t stamp, bool fence) {
    km_clock *clocks[] = {&machine->local_clock, &machine->global_clock};
    for (size_t i = 0; i < G_N_ELEMENTS(clocks); i++) {
        clocks[i]->item = stamp;
        clocks[i]->interval = fence ? stamp : clocks[i]->interval;
    }
}

static bool take_stamp(km_interpreter *machine, bool fence) {
    if (machine->global_clock.item > UINT32_MAX - 2 * KM_STAMP_STEP)
        return km_raise(machine, KM_FAULT_MEMORY_LIMIT, "has too many iterations to be traced");
    stamp_as(machine, machine->global_clock.item + KM_STAMP_STEP, fence);
    return true;
}

static bool begin(km_interpreter *machine, km_value last) {
    km_loop_state *loop = &machine->loop;
    if (loop->count)
        return km_raise(machine, KM_FAULT_UNSUPPORTED,
                        "a second loop asks for its iterations as it runs");
    if (last.sources & KM_UNSET)
        return km_raise_unset(machine, last.sources, "the loop's length");
    if (last.bits >= INT32_MAX)
        return km_raise(machine, KM_FAULT_MEMORY_LIMIT, "has over 2^31 iterations");
    machine->trace->branch_sources |= last.sources;
    machine->trace->serial_steps = machine->trace->steps;
    machine->trace->iterations = loop->count = last.bits + 1;
    uint64_t wanted = machine->options->group_limit;
    if (wanted && wanted < loop->count)
        loop->next = loop->sample =
            km_sample_groups((km_value[]){{loop->count, 0}, {1, 0}, {1, 0}}, loop->count, wanted);
    return take_stamp(machine, true);
}

/* Also in reverse the last iteration comes last, since `lastprivate` takes its values. */
static uint64_t pick(km_interpreter *machine) {
    km_loop_state *loop = &machine->loop;
    uint64_t turn = loop->taken++;
    if (loop->sample) {
        turn = GPOINTER_TO_SIZE(loop->next->data);
        loop->next = loop->next->next;
    }
    return machine->options->reversed && turn + 1 < loop->count ? loop->count - 2 - turn : turn;
}

static bool next(km_interpreter *machine, km_value *more) {
    km_loop_state *loop = &machine->loop;
    km_trace *trace = machine->trace;
    if (loop->taken) {
        /* One read is all the work that an iteration of a sum has to do. */
        bool active = machine->effort + machine->kernel->reduces >= KM_ACTIVE_EFFORT;
        trace->groups = trace->items = loop->taken;
        trace->active_items += active;
    }
    machine->effort = 0;
    *more = (km_value){loop->sample ? loop->next != NULL : loop->taken < loop->count, 0};
    if (more->bits)
        machine->registers[KM_GLOBAL_ID].bits = pick(machine);
    else
        loop->last_step = trace->steps;
    return take_stamp(machine, !more->bits);
}

static bool guard(km_interpreter *machine, int change) {
    machine->loop.guards += change;
    uint32_t plain = machine->global_clock.item & ~(uint32_t)KM_STAMP_ATOMIC;
    stamp_as(machine, machine->loop.guards ? plain | KM_STAMP_ATOMIC : plain, false);
    return true;
}

bool km_loop_step(km_interpreter *machine, const km_instruction *event) {
    km_value *result = &machine->registers[event->d];
    switch (event->mode) {
    case KM_LOOP_BEGIN:
        return begin(machine, machine->registers[event->a]);
    case KM_LOOP_NEXT:
        return next(machine, result);
    case KM_LOOP_ENTER:
        return guard(machine, 1);
    case KM_LOOP_LEAVE:
        return guard(machine, -1);
    case KM_LOOP_THREAD:
        *result = (km_value){KM_TRACED_THREADS - 1U - machine->options->reversed,
                             machine->loop.thread_source};
        return true;
    case KM_LOOP_THREADS:
        *result = (km_value){KM_TRACED_THREADS, 0};
        return true;
    default:
        machine->trace->fault.sources = machine->trace->branch_sources;
        return km_raise(machine, KM_FAULT_UNREACHABLE, "prints, exits or reads the clock");
    }
}

void km_bind_rows(km_interpreter *machine, size_t argument) {
    const km_c_array *array = &machine->kernel->arrays[argument];
    km_object *object = &machine->objects[1 + argument];
    if (!array->extents || !object->region)
        return;
    km_rows *rows = object->rows = &machine->rows[argument];
    unsigned room = KM_OBJECT_SHIFT - 2 - MIN(g_bit_storage(array->element_bytes), 24);
    *rows = (km_rows){array->extents, room / (array->extents + 1), array->element_bytes, {0}};
    for (unsigned d = 0; d < array->extents; d++) {
        size_t index = argument - array->extents + d;
        const km_traced_parameter *extent =
            &g_array_index(machine->kernel->parameters, km_traced_parameter, index);
        rows->extents[d] = km_launch_extent(machine->launch, index);
        machine->registers[extent->first] = (km_value){UINT64_C(1) << rows->bits, 0};
    }
}

static bool leave_row(km_interpreter *machine, km_value pointer, uint64_t index, uint64_t extent,
                      bool write) {
    const km_object *object = km_object_at(machine, pointer.bits);
    km_fault *fault = &machine->trace->fault;
    *fault = (km_fault){.memory = object->memory,
                        .argument = object->argument,
                        .write = write,
                        .inner = true,
                        .sources = pointer.sources};
    const char *verb = write ? "writes" : "reads";
    if (index >> (object->rows->bits - 1))
        return km_raise(machine, KM_FAULT_BEFORE_START, "%s %s with a negative or huge index", verb,
                        object->name);
    return km_raise(machine, KM_FAULT_PAST_END,
                    "%s %s with index %" PRIu64 " into a dimension of %" PRIu64, verb, object->name,
                    index, extent);
}

bool km_pack_offset(km_interpreter *machine, km_value pointer, uint64_t size, bool write,
                    uint64_t *offset) {
    const km_object *object = km_object_at(machine, pointer.bits);
    const km_rows *rows = object->rows;
    if ((int64_t)*offset < 0)
        return leave_row(machine, pointer, UINT64_MAX, 0, write);
    uint64_t rest = *offset / rows->element_bytes, within = *offset % rows->element_bytes;
    uint64_t packed = within, step = rows->element_bytes;
    uint64_t span = size <= step - within ? 1 : (within + MIN(size, KM_OFFSET_BIAS) - 1) / step + 1;
    for (unsigned d = rows->count; d-- > 0; span = 1) {
        uint64_t index = rest & ((UINT64_C(1) << rows->bits) - 1), last = index + span - 1;
        bool outside = last >= rows->extents[d];
        if (last >> (rows->bits - 1) || (outside && !machine->options->unbounded_buffers))
            return leave_row(machine, pointer, last, rows->extents[d], write);
        km_extent *seen = &object->region->use.indices[d];
        *seen = (km_extent){seen->to ? MIN(seen->from, index) : index, MAX(seen->to, last + 1)};
        machine->trace->rows_overlap |= outside;
        packed += index * step;
        step *= rows->extents[d];
        rest >>= rows->bits;
    }
    *offset = packed + rest * step;
    return true;
}
