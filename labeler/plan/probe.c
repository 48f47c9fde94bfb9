#include "labeler/plan/probe.h"

#include "formats/launch/output.h"
#include "labeler/plan/loop.h"

#include <math.h>

#define LEAST_ACTIVE_SHARE 0.5
#define MOST_ABNORMAL_SHARE 1e-3
#define ANYTHING (~(km_sources)0)

enum { FAIR_SAMPLE = 48, LEAST_WIDTH = 4 };

static void fail_with(km_probe *probe, km_outcome outcome, const char *format, va_list arguments)
    G_GNUC_PRINTF(3, 0);

static void fail_with(km_probe *probe, km_outcome outcome, const char *format, va_list arguments) {
    g_free(probe->reason);
    probe->outcome = outcome;
    probe->reason = g_strdup_vprintf(format, arguments);
}

km_probe *km_probe_failure(km_outcome outcome, const char *format, ...) {
    km_probe *probe = g_new0(km_probe, 1);
    probe->suspects = ANYTHING;
    va_list arguments;
    va_start(arguments, format);
    fail_with(probe, outcome, format, arguments);
    va_end(arguments);
    return probe;
}

void km_probe_fail(km_probe *probe, km_outcome outcome, km_sources suspects, const char *format,
                   ...) {
    probe->suspects = suspects;
    va_list arguments;
    va_start(arguments, format);
    fail_with(probe, outcome, format, arguments);
    va_end(arguments);
}

km_probe *km_probe_summary(const km_probe *probe) {
    km_probe *copy = g_memdup2(probe, sizeof *probe);
    copy->reason = g_strdup(probe->reason);
    copy->launch = NULL;
    return copy;
}

void km_probe_free(km_probe *probe) {
    if (!probe)
        return;
    g_free(probe->reason);
    km_launch_free(probe->launch);
    g_free(probe);
}

void km_allocation_cover(km_allocation *allocation, uint64_t extent) {
    uint64_t elements = (extent + allocation->stride - 1) / allocation->stride;
    allocation->bytes = MAX(allocation->bytes, elements * allocation->stride);
}

double km_probe_tolerance(const km_probe *probe) {
    return probe->real ? KM_REAL_TOLERANCE : 0;
}

static double active_share(const km_trace *trace) {
    return (double)trace->active_items / (double)MAX(trace->items, 1);
}

/* The size that is traced. Where sizes cannot be told apart, small groups make a finer sample. */
static km_shape traced_group(const km_probe *probe) {
    km_shape group = probe->launch->work_groups[0];
    if (probe->launch->is_loop)
        return (km_shape){{1, 1, 1}};
    if (probe->variant->signature->uses_groups || probe->variant->signature->required.size[0])
        return group;
    return (km_shape){{group.size[0] % LEAST_WIDTH ? 1 : LEAST_WIDTH, 1, 1}};
}

/* The whole launch over the part of it that ran. */
static double magnification(const km_probe *probe, const km_trace *trace) {
    return (double)km_shape_items(probe->launch->global) /
           (double)km_shape_items(traced_group(probe)) / (double)MAX(trace->groups, 1);
}

/* Whether all groups together would write more places than there are, so that some must meet. */
static bool is_crowded(const km_probe *probe, const km_trace *trace) {
    for (size_t i = 0; i < probe->launch->allocation_count; i++) {
        const km_allocation_use *use = &trace->allocations[i];
        double room = (double)(use->written.to - use->written.from);
        if (!use->atomic && !use->per_thread && room > (double)use->written_bytes &&
            (double)use->written_bytes * magnification(probe, trace) > 1.2 * room)
            return true;
    }
    return false;
}

/* How many groups to trace after these. The edges of a launch come first and are its idlest part,
 * so a low active share asks for a wider look, as does a likely race. */
static double wider_sample(const km_probe *probe, const km_trace *trace, double effort) {
    double groups = (double)trace->groups, each = (double)MAX(trace->steps, 1) / groups;
    bool idle = active_share(trace) < LEAST_ACTIVE_SHARE && groups < 8 * FAIR_SAMPLE;
    if (effort / each >= 2 * groups)
        return MIN(effort / each, 0x1p40);
    if (groups < FAIR_SAMPLE && FAIR_SAMPLE * each < 10 * effort)
        return FAIR_SAMPLE;
    return (idle || is_crowded(probe, trace)) && groups * each < 2e6 ? 4 * groups : 0;
}

static km_trace *trace_sample(km_subject *subject, const km_probe *probe, double effort,
                              double patience) {
    km_trace_options options = {.work_group = traced_group(probe),
                                .group_limit = probe->launch->is_loop ? 3 : 2,
                                .step_limit = (uint64_t)patience,
                                .unbounded_buffers = true,
                                .unbounded_locals = true,
                                .races = true};
    for (;;) {
        km_trace *trace = probe->launch->is_loop
                              ? km_loop_trace(subject, probe->variant, probe->launch, &options)
                              : km_subject_trace(subject, probe->variant, probe->launch, &options);
        uint64_t groups =
            km_shape_items(probe->launch->global) / km_shape_items(options.work_group);
        if (trace->outcome != KM_OK || trace->groups >= groups)
            return trace;
        uint64_t wider = (uint64_t)wider_sample(probe, trace, effort);
        if (wider <= trace->groups)
            return trace;
        /* The first and last groups may be idle ones, which say little about the cost of others. */
        if (trace->groups < FAIR_SAMPLE && isfinite(effort))
            wider = MIN(wider, FAIR_SAMPLE);
        subject->tracer->release(trace);
        options.group_limit = wider < groups / 2 ? wider : groups;
        options.step_limit = (uint64_t)MIN(8 * patience + 32 * effort, 4 * subject->most_steps);
    }
}

typedef struct {
    uint64_t constant_bytes, local_bytes;
    double touched_bytes, spanned_bytes;
    km_sources constant_sources;
    bool changed;
} totals;

static totals size_arguments(km_probe *probe, const km_trace *trace) {
    totals sum = {.local_bytes = trace->static_local_bytes};
    for (size_t i = 0; i < probe->launch->argument_count; i++) {
        km_argument *argument = &probe->launch->arguments[i];
        const km_parameter *parameter = &probe->variant->signature->parameters[i];
        if (argument->kind == KM_ARGUMENT_LOCAL) {
            argument->bytes = MAX(trace->local_extents[i], parameter->size);
            sum.local_bytes += argument->bytes;
        }
        if (argument->kind != KM_ARGUMENT_BUFFER && argument->kind != KM_ARGUMENT_IMAGE)
            continue;
        km_allocation *allocation = &probe->launch->allocations[argument->allocation];
        const km_allocation_use *use = &trace->allocations[argument->allocation];
        if (argument->kind == KM_ARGUMENT_BUFFER)
            km_allocation_cover(allocation, MAX(use->read.to, use->written.to));
        if (probe->launch->is_loop)
            km_loop_finish_array(probe->launch, i, parameter, use);
        allocation->read |= use->initial_read;
        allocation->written |= use->written.to > 0;
        probe->inputs |= use->address_sources | use->value_sources;
        probe->unused += parameter->accessed && use->touched_bytes == 0;
        sum.changed |= use->changed && !use->per_thread;
        double extent = (double)MAX(use->read.to, use->written.to);
        sum.touched_bytes += MIN((double)use->touched_bytes * magnification(probe, trace), extent);
        sum.spanned_bytes += use->per_thread ? 0 : extent;
        sum.constant_bytes += parameter->constant ? allocation->bytes : 0;
        sum.constant_sources |= parameter->constant ? use->address_sources : 0;
    }
    return sum;
}

static void judge(km_probe *probe, const km_trace *trace, const km_subject *subject) {
    totals sum = size_arguments(probe, trace);
    bool made_abnormal = trace->nans || trace->infinities || trace->denormals;
    probe->whole = magnification(probe, trace) == 1;
    probe->real = trace->real_operations > 0;
    probe->abnormal_constants = trace->abnormal_operations > 0 && !made_abnormal;
    probe->payload = (double)km_launch_payload(probe->launch);
    probe->steps = (double)(trace->steps - trace->serial_steps) * magnification(probe, trace) +
                   (double)trace->serial_steps;
    probe->density = sum.touched_bytes / MAX(sum.spanned_bytes, 1);
    probe->active_share = active_share(trace);
    probe->coverage = (double)trace->blocks_run / (double)MAX(trace->blocks, 1);
    probe->conditions = trace->branch_sources;
    probe->inputs |= trace->branch_sources;
    probe->fault = trace->fault;
    if (trace->outcome != KM_OK)
        km_probe_fail(probe, trace->outcome, trace->fault.sources, "%s", trace->reason);
    else if (!sum.changed)
        km_probe_fail(probe, KM_DEGENERATE, probe->inputs, "it writes no output");
    else if (probe->active_share < LEAST_ACTIVE_SHARE)
        km_probe_fail(probe, KM_DEGENERATE, probe->conditions, "only %.0f%% of its %s do work",
                      floor(100 * probe->active_share),
                      probe->launch->is_loop ? "iterations" : "work-items");
    else if (sum.local_bytes > KM_MOST_LOCAL_BYTES)
        km_probe_fail(probe, KM_TOO_LARGE, ANYTHING, "it needs over %d KB of local memory",
                      KM_MOST_LOCAL_BYTES >> 10);
    else if (sum.constant_bytes > KM_MOST_CONSTANT_BYTES)
        km_probe_fail(probe, KM_TOO_LARGE, sum.constant_sources | probe->conditions,
                      "it needs over %d KB of constant memory", KM_MOST_CONSTANT_BYTES >> 10);
    else if (made_abnormal && (double)trace->abnormal_operations >
                                  MOST_ABNORMAL_SHARE * (double)trace->real_operations)
        km_probe_fail(probe, KM_ABNORMAL_VALUES, trace->abnormal_sources, "it computes %s",
                      trace->nans         ? "NaNs"
                      : trace->infinities ? "infinities"
                                          : "denormals");
    else if (probe->steps > subject->most_steps)
        km_probe_fail(probe, KM_TOO_LARGE, ANYTHING, "it takes %.2g steps, past the cap of %.2g",
                      probe->steps, subject->most_steps);
}

/* Atomics are not races to the tracer, but their order can still decide the output. So can a
 * private variable that one iteration leaves to the next. */
static void judge_order(km_probe *probe, km_subject *subject) {
    km_trace_options options = {.work_group = probe->launch->work_groups[0],
                                .digest = true,
                                .step_limit = (uint64_t)(8 * probe->steps)};
    km_trace *forward = km_subject_trace(subject, probe->variant, probe->launch, &options);
    options.reversed = true;
    km_trace *backward = km_subject_trace(subject, probe->variant, probe->launch, &options);
    if (!forward->digest || !backward->digest ||
        km_output_error(km_bytes_view(forward->digest), km_bytes_view(backward->digest)) >
            km_probe_tolerance(probe))
        km_probe_fail(probe, KM_RACE, probe->inputs, "its output depends on the order of its %s",
                      probe->launch->is_loop ? "iterations" : "atomics");
    else if (km_loop_threads_meet(probe->launch, forward, backward))
        km_probe_fail(probe, KM_RACE, probe->inputs, "two threads' own parts of an array overlap");
    subject->tracer->release(forward);
    subject->tracer->release(backward);
}

km_probe *km_probe_run(km_subject *subject, const km_variant *variant, km_launch *launch,
                       double effort, double patience) {
    km_probe *probe = g_new0(km_probe, 1);
    probe->outcome = KM_OK;
    probe->variant = variant;
    probe->launch = launch;
    km_trace *trace = trace_sample(subject, probe, effort, patience);
    judge(probe, trace, subject);
    subject->tracer->release(trace);
    if (probe->outcome == KM_OK && probe->whole &&
        (variant->signature->uses_atomics || launch->is_loop))
        judge_order(probe, subject);
    return probe;
}
