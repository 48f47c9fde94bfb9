/* Finds out what a captured launch reads and writes, and whether it is valid. That it ran in its
 * own program does not show this: a GPU reports no stray access. */
#include "formats/launch/output.h"
#include "harvest/capture/rows.h"

enum { SAMPLED_GROUPS = 16, MOST_STEPS = 20000000, MOST_CHOSEN_ITEMS = 64 };

/* A size that the driver might have chosen, where the program left it open. */
static km_shape group_to_trace(const km_launch *launch, km_shape required) {
    if (km_shape_items(launch->work_groups[0]))
        return launch->work_groups[0];
    if (km_shape_items(required))
        return required;
    km_shape group = {{MOST_CHOSEN_ITEMS, 1, 1}};
    while (launch->global.size[0] % group.size[0])
        group.size[0]--;
    return group;
}

static bool is_whole(const km_trace *trace, const km_launch *launch) {
    return trace->outcome == KM_OK && trace->items == km_shape_items(launch->global);
}

static double whole_steps(const km_trace *trace, const km_launch *launch) {
    return (double)trace->steps / (double)trace->items * (double)km_shape_items(launch->global);
}

/* A sample of the work-groups, or all of them if the sample shows that to be affordable. */
static km_trace *trace_launch(const km_tracer *tracer, km_traced_kernel *kernel,
                              km_shape required_group, const km_capture_input *input) {
    const km_launch *launch = input->launch;
    g_autofree km_bytes *blobs = g_new(km_bytes, launch->allocation_count);
    for (size_t i = 0; i < launch->allocation_count; i++)
        blobs[i] = km_bytes_view(input->before->pdata[i]);
    km_trace_options options = {.work_group = group_to_trace(launch, required_group),
                                .group_limit = SAMPLED_GROUPS,
                                .step_limit = MOST_STEPS,
                                .races = true,
                                .blobs = blobs};
    km_trace *sample = tracer->run(kernel, launch, &options);
    if (sample->outcome != KM_OK || is_whole(sample, launch) ||
        whole_steps(sample, launch) > MOST_STEPS / 2.0)
        return sample;
    tracer->release(sample);
    options.group_limit = 0;
    return tracer->run(kernel, launch, &options);
}

/* The arguments whose atomics hand out places or tickets, in an order that the schedule decides. */
static km_sources ticket_counters(const km_trace *trace, const km_launch *launch) {
    km_sources counters = 0;
    for (size_t i = 0; i < launch->argument_count; i++) {
        int allocation = launch->arguments[i].allocation;
        if (allocation != KM_NULL_BUFFER && trace->allocations[allocation].atomic_result_used)
            counters |= km_source_of(i);
    }
    return counters;
}

static void mark_allocations(const km_trace *trace, km_capture_input *input) {
    km_launch *launch = input->launch;
    km_sources counters = ticket_counters(trace, launch);
    for (size_t i = 0; i < launch->allocation_count; i++) {
        km_allocation *allocation = &launch->allocations[i];
        const km_allocation_use *use = &trace->allocations[i];
        allocation->written =
            use->written.to || !g_bytes_equal(input->before->pdata[i], input->after->pdata[i]);
        /* What the traced work-items left alone, the others may read. */
        allocation->read = use->initial_read || (!input->wholly_traced && !use->written.to);
        if (!use->atomic_result_used && ((use->address_sources | use->value_sources) & counters))
            allocation->compare = KM_COMPARE_UNORDERED;
    }
}

static bool holds_reals(const km_launch *launch) {
    for (size_t i = 0; i < launch->allocation_count; i++)
        for (size_t f = 0; f < launch->allocations[i].field_count; f++)
            if (km_scalar_is_real(launch->allocations[i].fields[f].type))
                return true;
    return false;
}

km_outcome km_capture_trace(const km_tracer *tracer, km_traced_kernel *kernel,
                            km_shape required_group, km_capture_input *input, km_case *row,
                            GError **error) {
    km_trace *trace = trace_launch(tracer, kernel, required_group, input);
    /* The tracer's own limits only end the trace early. */
    km_outcome outcome =
        trace->outcome == KM_TIMEOUT || trace->outcome == KM_TOO_LARGE ? KM_OK : trace->outcome;
    if (outcome != KM_OK) {
        km_fail(error, "%s", trace->reason);
    } else {
        input->wholly_traced = is_whole(trace, input->launch);
        mark_allocations(trace, input);
        bool reals =
            trace->real_operations > 0 || (!input->wholly_traced && holds_reals(input->launch));
        row->tolerance = reals ? KM_REAL_TOLERANCE : 0;
    }
    if (trace->outcome == KM_OK) {
        row->active_share = (double)trace->active_items / (double)trace->items;
        row->steps = whole_steps(trace, input->launch);
    }
    tracer->release(trace);
    return outcome;
}
