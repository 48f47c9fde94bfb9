/* Binds a launch to a kernel, runs it, and gathers the trace. */
#include "analysis/trace/machine.h"
#include "formats/launch/output.h"

#define UNBOUNDED ((uint64_t)1 << 39)
#define DEFAULT_MEMORY_LIMIT ((uint64_t)1 << 30)

static bool bind_shape(km_interpreter *machine) {
    const km_launch *launch = machine->launch;
    const km_shape *group = &machine->options->work_group,
                   *required = &machine->kernel->required_group;
    km_value *registers = machine->registers;
    uint64_t items = 1;
    for (km_register i = KM_WORK_DIMENSIONS; i < KM_COORDINATES; i++)
        registers[i].sources = KM_FROM_SHAPE;
    registers[KM_WORK_DIMENSIONS].bits = launch->dimensions;
    if (launch->is_loop && launch->argument_count <= KM_SOURCE_LAST_ARGUMENT)
        machine->loop.thread_source = km_source_of(KM_SOURCE_LAST_ARGUMENT);
    for (unsigned axis = 0; axis < 3; axis++) {
        uint64_t global = launch->global.size[axis], local = group->size[axis];
        if (!global || !local || global % local || !g_uint64_checked_mul(&items, items, global))
            return km_raise(machine, KM_FAULT_BAD_LAUNCH,
                            "the work-group size does not divide the global size");
        if (required->size[axis] && required->size[axis] != local)
            return km_raise(machine, KM_FAULT_BAD_LAUNCH,
                            "the kernel requires another work-group size");
        registers[KM_GLOBAL_SIZE + axis].bits = global;
        registers[KM_LOCAL_SIZE + axis].bits = local;
        registers[KM_GROUP_COUNT + axis].bits = global / local;
        registers[KM_GLOBAL_OFFSET + axis].bits = launch->global_offset[axis];
    }
    return true;
}

/* Gives an object a region of its own. */
static void own_region(km_interpreter *machine, size_t number, km_bytes contents,
                       km_sources sources) {
    km_object *object = &machine->objects[number];
    bool local = object->memory == KM_MEMORY_LOCAL;
    object->region = &machine->regions[machine->launch->allocation_count + number];
    *object->region = (km_region){.clock = local ? &machine->local_clock : &machine->global_clock,
                                  .contents = contents,
                                  .sources = sources,
                                  .local = local};
}

static void bind_variables(km_interpreter *machine) {
    for (size_t i = 0; i < machine->object_count; i++) {
        const km_variable *variable = &g_array_index(machine->kernel->variables, km_variable, i);
        machine->objects[i] =
            (km_object){variable->size, variable->start, .memory = variable->memory, .argument = -1,
                        .name = variable->name};
        if (variable->memory == KM_MEMORY_CONSTANT || variable->memory == KM_MEMORY_LOCAL)
            own_region(machine, i,
                       (km_bytes){variable->contents, variable->contents ? variable->size : 0}, 0);
    }
}

static bool bind_allocations(km_interpreter *machine) {
    for (size_t i = 0; i < machine->launch->allocation_count; i++) {
        km_region *region = &machine->regions[i];
        region->clock = &machine->global_clock;
        region->allocation = &machine->launch->allocations[i];
        if (machine->options->blobs)
            region->contents = machine->options->blobs[i];
        if (!km_id_is_none(region->allocation->blob) && !region->contents.size)
            return km_raise(machine, KM_FAULT_BAD_LAUNCH, "the contents of a buffer are missing");
    }
    return true;
}

static bool bind_value(km_interpreter *machine, size_t index,
                       const km_traced_parameter *parameter) {
    GBytes *value = machine->launch->arguments[index].value;
    if (!value || g_bytes_get_size(value) != parameter->bytes)
        return false;
    km_bytes bytes = km_bytes_view(value);
    if (parameter->by_address) {
        machine->objects[1 + index].memory = KM_MEMORY_CONSTANT;
        machine->objects[1 + index].size = bytes.size;
        own_region(machine, 1 + index, bytes, km_source_of(index));
        return true;
    }
    for (size_t i = 0; i < parameter->lanes; i++) {
        km_value *lane = &machine->registers[parameter->first + i];
        *lane = (km_value){0, km_source_of(index)};
        memcpy(&lane->bits, (const uint8_t *)bytes.data + i * parameter->lane_bytes,
               parameter->lane_bytes);
    }
    return true;
}

static bool bind_buffer(km_interpreter *machine, size_t index,
                        const km_traced_parameter *parameter) {
    const km_argument *arguments = machine->launch->arguments, *argument = &arguments[index];
    bool image = argument->kind == KM_ARGUMENT_IMAGE;
    if (argument->allocation == KM_NULL_BUFFER) {
        machine->registers[parameter->first].bits = 0;
        return !image;
    }
    if ((size_t)argument->allocation >= machine->launch->allocation_count)
        return false;
    km_object *object = &machine->objects[1 + index];
    object->region = &machine->regions[argument->allocation];
    object->region->sources |= km_source_of(index);
    object->memory = parameter->constant ? KM_MEMORY_CONSTANT : KM_MEMORY_GLOBAL;
    object->image = image ? &argument->image : NULL;
    object->start = MIN(argument->offset, UNBOUNDED);
    uint64_t bytes = object->region->allocation->bytes;
    object->size = machine->options->unbounded_buffers
                       ? UNBOUNDED
                       : MIN(bytes - MIN(bytes, object->start), UNBOUNDED);
    /* Two arguments that are one buffer compare equal. */
    for (size_t other = index; other-- > 0;) {
        const km_object *twin = &machine->objects[1 + other];
        if (!image && twin->region == object->region && twin->start == object->start &&
            twin->memory == object->memory)
            machine->registers[parameter->first].bits = km_address_of(1 + other);
    }
    return true;
}

static bool bind_argument(km_interpreter *machine, size_t index) {
    const km_argument *argument = &machine->launch->arguments[index];
    const km_traced_parameter *parameter =
        &g_array_index(machine->kernel->parameters, km_traced_parameter, index);
    km_object *object = &machine->objects[1 + index];
    object->argument = (int)index;
    object->name = argument->name;
    machine->registers[parameter->first].bits = km_address_of(1 + index);
    if (argument->kind != parameter->kind)
        return false;
    switch (argument->kind) {
    case KM_ARGUMENT_VALUE:
        return bind_value(machine, index, parameter);
    case KM_ARGUMENT_SAMPLER:
        machine->registers[parameter->first].bits = argument->sampler;
        return true;
    case KM_ARGUMENT_LOCAL:
        object->memory = KM_MEMORY_LOCAL;
        object->size =
            machine->options->unbounded_locals
                ? UNBOUNDED
                : MIN(km_argument_local_bytes(argument, machine->options->work_group), UNBOUNDED);
        own_region(machine, 1 + index, (km_bytes){0}, 0);
        return true;
    default:
        return bind_buffer(machine, index, parameter);
    }
}

static bool bind_arguments(km_interpreter *machine) {
    if (machine->launch->argument_count != machine->kernel->parameters->len)
        return km_raise(machine, KM_FAULT_BAD_LAUNCH, "the kernel takes %u arguments, not %zu",
                        machine->kernel->parameters->len, machine->launch->argument_count);
    for (size_t i = 0; i < machine->launch->argument_count; i++) {
        if (bind_argument(machine, i)) {
            if (machine->kernel->arrays)
                km_bind_rows(machine, i);
            continue;
        }
        machine->trace->fault.argument = (int)i;
        return km_raise(machine, KM_FAULT_BAD_LAUNCH, "argument %zu does not fit its parameter", i);
    }
    return true;
}

static void make_digest(km_interpreter *machine) {
    const km_launch *launch = machine->launch;
    g_autoptr(GPtrArray) memory = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < launch->allocation_count; i++) {
        const km_allocation *allocation = &launch->allocations[i];
        bool compared = allocation->written && allocation->compare != KM_COMPARE_NOTHING;
        g_ptr_array_add(memory,
                        compared ? km_region_contents(machine, &machine->regions[i]) : NULL);
        if (machine->trace->reason)
            return;
    }
    machine->trace->digest = km_output_digest(launch, (const void *const *)memory->pdata);
}

static void measure(km_interpreter *machine) {
    km_trace *trace = machine->trace;
    for (size_t i = 0; i < machine->launch->allocation_count; i++) {
        km_measure_region(&machine->regions[i]);
        trace->allocations[i] = machine->regions[i].use;
        trace->allocations[i].per_thread =
            trace->allocations[i].address_sources & machine->loop.thread_source;
    }
    for (size_t i = 0; i < MIN(machine->launch->argument_count, machine->kernel->parameters->len);
         i++) {
        km_region *region = machine->objects[1 + i].region;
        if (!region || !region->local)
            continue;
        km_measure_region(region);
        trace->local_extents[i] = MAX(region->use.read.to, region->use.written.to);
    }
    km_trace_count_blocks(machine->kernel, machine->entered, trace);
    trace->branch_sources &= ~KM_MARKS;
}

km_trace *km_trace_run(km_traced_kernel *kernel, const km_launch *launch,
                       const km_trace_options *options) {
    km_trace *trace = g_new(km_trace, 1);
    *trace = (km_trace){KM_OK,
                        .fault.argument = -1,
                        .allocations = g_new0(km_allocation_use, launch->allocation_count),
                        .local_extents = g_new0(uint64_t, launch->argument_count),
                        .static_local_bytes = kernel->local_bytes,
                        .private_bytes = kernel->private_bytes};
    size_t region_count = launch->allocation_count + kernel->variables->len;
    g_autofree km_value *registers =
        g_memdup2(kernel->registers->data, kernel->registers->len * sizeof *registers);
    g_autofree km_object *objects = g_new0(km_object, kernel->variables->len);
    g_autofree km_region *regions = g_new0(km_region, region_count);
    g_autofree bool *entered = g_new0(bool, kernel->code->len);
    g_autofree km_rows *rows = kernel->arrays ? g_new(km_rows, launch->argument_count) : NULL;
    km_interpreter machine = {kernel,
                              launch,
                              options,
                              trace,
                              registers,
                              objects,
                              kernel->variables->len,
                              regions,
                              entered,
                              .rows = rows,
                              .step_limit = options->step_limit ? options->step_limit : UINT64_MAX,
                              .memory_left = options->memory_limit ? options->memory_limit
                                                                   : DEFAULT_MEMORY_LIMIT};
    bind_variables(&machine);
    bool ran = bind_shape(&machine) && bind_allocations(&machine) && bind_arguments(&machine) &&
               km_run_groups(&machine);
    measure(&machine);
    if (ran && options->digest && !options->unbounded_buffers &&
        trace->items == (kernel->arrays ? trace->iterations : km_shape_items(launch->global)))
        make_digest(&machine);
    for (size_t i = 0; i < region_count; i++)
        g_free(regions[i].tables);
    km_trim_chunks(kernel);
    return trace;
}
