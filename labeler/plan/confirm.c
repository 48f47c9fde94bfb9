#include "labeler/plan/confirm.h"

#include "formats/launch/output.h"
#include "labeler/native.h"
#include "labeler/plan/rule.h"
#include "labeler/plan/translate.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

#define BUILD_TIMEOUT_S 120.0
#define MOST_WHOLE_STEPS 1e8
#define MOST_WHOLE_BYTES 0x1p25

enum { WHOLE_CASES = 2, SAMPLED_GROUPS = 3, MOST_GROUP_SIZES = 7, ENOUGH_GROUP_SIZES = 5 };

/* A work-group size, and what it needs of each __local argument. */
typedef struct {
    km_shape shape;
    uint64_t *local_bytes;
} group_size;

typedef struct {
    km_confirmer *confirmer;
    km_subject *subject;
    km_probe *probe;
    km_launch *launch;
    bool whole;    /* whether all its groups are traced */
    bool observed; /* whether it ran in observed memory, which starts at a guard */
    GBytes *reference, *traced_output;
    km_team team; /* for a loop */
    uint64_t static_local_bytes;
    size_t group_count;
    group_size groups[MOST_GROUP_SIZES];
} trial;

static void trial_clear(trial *t) {
    g_bytes_unref(t->reference);
    g_bytes_unref(t->traced_output);
    for (size_t i = 0; i < t->group_count; i++)
        g_free(t->groups[i].local_bytes);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(trial, trial_clear)

static bool agree(const trial *t, GBytes *a, GBytes *b) {
    return km_output_error(km_bytes_view(a), km_bytes_view(b)) <= km_probe_tolerance(t->probe);
}

static bool worker_did(trial *t, km_outcome outcome) {
    if (outcome != KM_OK)
        km_probe_fail(t->probe, outcome, t->probe->inputs, "%s",
                      km_worker_reason(t->confirmer->worker));
    return outcome == KM_OK;
}

static km_outcome run_natively(const trial *t, km_shape group, km_memory_mode mode,
                               km_checked *checked) {
    km_worker *worker = t->confirmer->worker;
    km_worker_set_team(worker, t->team);
    km_outcome outcome = km_worker_prepare(worker, t->subject->kernel, &t->probe->variant->build,
                                           BUILD_TIMEOUT_S, &(km_prepared){0});
    if (outcome == KM_OK)
        outcome = km_worker_fill(worker, t->launch, NULL, mode);
    if (outcome == KM_OK && t->reference)
        km_worker_expect(worker, km_bytes_view(t->reference));
    if (outcome == KM_OK)
        outcome = km_worker_check(worker, group, BUILD_TIMEOUT_S + t->probe->steps * 1e-7, checked);
    return outcome;
}

static km_trace *trace_exactly(const trial *t, km_shape group, bool whole) {
    km_trace_options options = {.work_group = group,
                                .group_limit = whole ? 0 : SAMPLED_GROUPS,
                                .step_limit = (uint64_t)(16 * t->probe->steps) + 1000000,
                                .unbounded_locals = true,
                                .races = true,
                                .digest = whole};
    return km_subject_trace(t->subject, t->probe->variant, t->launch, &options);
}

/* Replaces estimates with what every group does. */
static bool probe_whole(trial *t) {
    km_probe *probe = t->probe;
    g_autoptr(km_probe) whole = km_probe_run(t->subject, probe->variant, km_launch_copy(t->launch),
                                             INFINITY, 16 * probe->steps);
    km_probe estimate = *probe;
    *probe = *whole;
    *whole = estimate;
    t->launch = probe->launch;
    return probe->outcome == KM_OK;
}

static bool may_stray(const km_signature *signature) {
    bool indexed = false;
    for (size_t i = 0; i < signature->parameter_count; i++)
        indexed |= signature->parameters[i].indexed_by_data &&
                   signature->parameters[i].kind == KM_ARGUMENT_BUFFER;
    return indexed;
}

/* Lets the buffers grow to the pages that the whole launch touches. */
static bool observe_extents(trial *t) {
    km_launch *launch = t->launch;
    g_autofree uint64_t *extents = g_new0(uint64_t, launch->allocation_count);
    if (!worker_did(t, run_natively(t, launch->work_groups[0], KM_MEMORY_OBSERVED,
                                    &(km_checked){.extents = extents})))
        return false;
    t->observed = true;
    uint64_t constant_bytes = 0;
    for (size_t i = 0; i < launch->argument_count; i++) {
        if (launch->arguments[i].kind != KM_ARGUMENT_BUFFER)
            continue;
        int index = launch->arguments[i].allocation;
        km_allocation_cover(&launch->allocations[index], extents[index]);
        if (t->probe->variant->signature->parameters[i].constant)
            constant_bytes += launch->allocations[index].bytes;
    }
    if (constant_bytes > KM_MOST_CONSTANT_BYTES)
        km_probe_fail(t->probe, KM_TOO_LARGE, t->probe->inputs,
                      "it needs over %d KB of constant memory", KM_MOST_CONSTANT_BYTES >> 10);
    return t->probe->outcome == KM_OK;
}

static bool make_reference(trial *t) {
    km_shape group = t->launch->work_groups[0];
    if (!t->probe->whole && may_stray(t->probe->variant->signature) && !observe_extents(t))
        return false;
    km_checked checked = {0};
    km_outcome outcome = run_natively(t, group, KM_MEMORY_GUARD_END, &checked);
    if (outcome == KM_OUT_OF_BOUNDS && !t->observed && !t->probe->whole) {
        if (!observe_extents(t))
            return false;
        outcome = run_natively(t, group, KM_MEMORY_GUARD_END, &checked);
    }
    t->reference = checked.output;
    if (!worker_did(t, outcome))
        return false;
    if (km_output_abnormal_share(km_bytes_view(t->reference)) > 0 && !t->probe->abnormal_constants)
        km_probe_fail(t->probe, KM_ABNORMAL_VALUES, t->probe->inputs,
                      "its output holds NaNs, infinities or denormals");
    return t->probe->outcome == KM_OK;
}

/* Makes each __local argument a linear function of the group's size that is enough for all. */
static void fit_locals(trial *t) {
    const group_size *groups = t->groups;
    for (size_t a = 0; a < t->launch->argument_count; a++) {
        km_argument *argument = &t->launch->arguments[a];
        if (argument->kind != KM_ARGUMENT_LOCAL)
            continue;
        uint64_t element = t->probe->variant->signature->parameters[a].size;
        argument->bytes_per_item = UINT64_MAX;
        for (size_t g = 0; g < t->group_count; g++)
            argument->bytes_per_item =
                MIN(argument->bytes_per_item,
                    groups[g].local_bytes[a] / km_shape_items(groups[g].shape) / element * element);
        argument->bytes = argument->bytes_per_item ? 0 : element;
        for (size_t g = 0; g < t->group_count; g++)
            argument->bytes = MAX(argument->bytes,
                                  groups[g].local_bytes[a] -
                                      argument->bytes_per_item * km_shape_items(groups[g].shape));
    }
}

static bool locals_fit(const trial *t) {
    for (size_t g = 0; g < t->group_count; g++) {
        uint64_t bytes = t->static_local_bytes;
        for (size_t a = 0; a < t->launch->argument_count; a++)
            if (t->launch->arguments[a].kind == KM_ARGUMENT_LOCAL)
                bytes += km_argument_local_bytes(&t->launch->arguments[a], t->groups[g].shape);
        if (bytes > KM_MOST_LOCAL_BYTES)
            return false;
    }
    return true;
}

static void drop_last_group(trial *t) {
    g_free(t->groups[--t->group_count].local_bytes);
    fit_locals(t);
}

/* Adds a size whose trace is clean, with the local memory that it and the probe showed. */
static void push_group(trial *t, km_shape shape, const km_trace *trace) {
    group_size *group = &t->groups[t->group_count++];
    *group =
        (group_size){.shape = shape, .local_bytes = g_new0(uint64_t, t->launch->argument_count)};
    for (size_t a = 0; a < t->launch->argument_count; a++) {
        const km_parameter *parameter = &t->probe->variant->signature->parameters[a];
        if (parameter->kind != KM_ARGUMENT_LOCAL)
            continue;
        uint64_t bytes =
            MAX(trace->local_extents[a], t->group_count == 1 ? t->launch->arguments[a].bytes : 1);
        uint64_t elements = (bytes + parameter->size - 1) / parameter->size;
        /* A sample may not meet the largest index in the data. */
        if (parameter->indexed_by_data && !t->whole)
            elements = UINT64_C(1) << g_bit_storage(elements - 1);
        group->local_bytes[a] = elements * parameter->size;
    }
    t->static_local_bytes = trace->static_local_bytes;
    fit_locals(t);
}

/* Sets the probe's outcome only if the worker itself fails. */
static bool is_legal(trial *t, km_shape shape) {
    const km_signature *signature = t->probe->variant->signature;
    if (!signature->uses_groups && !signature->uses_atomics) {
        t->groups[t->group_count++] = (group_size){.shape = shape};
        return true;
    }
    km_trace *trace = trace_exactly(t, shape, false);
    if (trace->outcome == KM_OK && t->whole) {
        t->subject->tracer->release(trace);
        trace = trace_exactly(t, shape, true);
    }
    bool legal =
        trace->outcome == KM_OK && (!trace->digest || agree(t, trace->digest, t->traced_output));
    if (legal)
        push_group(t, shape, trace);
    t->subject->tracer->release(trace);
    if (!legal)
        return false;
    km_checked checked = {0};
    km_outcome outcome =
        locals_fit(t) ? run_natively(t, shape, KM_MEMORY_GUARD_END, &checked) : KM_TOO_LARGE;
    g_autoptr(GBytes) output = checked.output;
    if (outcome == KM_UNKNOWN)
        worker_did(t, outcome);
    legal = outcome == KM_OK && agree(t, output, t->reference);
    if (!legal)
        drop_last_group(t);
    return legal;
}

static bool add_other_groups(trial *t) {
    km_launch *launch = t->launch;
    const km_shape *ordinary = km_ordinary_groups(launch->dimensions);
    unsigned *illegal = &t->confirmer->illegal_groups;
    bool required = t->probe->variant->signature->required.size[0];
    for (unsigned i = 0; !required && ordinary[i].size[0] && t->group_count < ENOUGH_GROUP_SIZES &&
                         t->probe->outcome == KM_OK;
         i++) {
        bool first = memcmp(&ordinary[i], launch->work_groups, sizeof *ordinary) == 0;
        if (!first && !(*illegal >> i & 1) && km_shape_divides(ordinary[i], launch->global) &&
            !is_legal(t, ordinary[i]))
            *illegal |= 1U << i;
    }
    launch->work_groups = g_renew(km_shape, launch->work_groups, t->group_count);
    launch->work_group_count = t->group_count;
    for (size_t g = 0; g < t->group_count; g++)
        launch->work_groups[g] = t->groups[g].shape;
    return t->probe->outcome == KM_OK;
}

/* Traces the first work-group size on exact buffers. */
static bool trace_first_group(trial *t) {
    if (!t->whole && !t->probe->variant->signature->uses_groups) {
        t->groups[t->group_count++] = (group_size){.shape = t->launch->work_groups[0]};
        return true;
    }
    km_trace *trace = trace_exactly(t, t->launch->work_groups[0], t->whole);
    if (trace->outcome != KM_OK)
        km_probe_fail(t->probe, trace->outcome, t->probe->inputs, "%s", trace->reason);
    else
        push_group(t, t->launch->work_groups[0], trace);
    t->traced_output = g_steal_pointer(&trace->digest);
    t->subject->tracer->release(trace);
    if (t->probe->outcome == KM_OK && !locals_fit(t))
        km_probe_fail(t->probe, KM_TOO_LARGE, t->probe->inputs,
                      "it needs over %d KB of local memory", KM_MOST_LOCAL_BYTES >> 10);
    return t->probe->outcome == KM_OK;
}

/* Drivers miscompile some kernels, and some results hang on the last bit of a function. */
static bool check_reference(trial *t) {
    if (t->traced_output && !agree(t, t->traced_output, t->reference))
        km_probe_fail(t->probe, KM_WRONG_OUTPUT, t->probe->inputs,
                      "the %s and the interpreter give different outputs",
                      t->launch->is_loop ? "compiled code" : "driver");
    return t->probe->outcome == KM_OK;
}

/* A buffer that ends at a guard starts at one only if it is made of whole pages. */
static bool check_starts(trial *t) {
    bool paged = true;
    for (size_t i = 0; i < t->launch->allocation_count; i++)
        paged &= t->launch->allocations[i].bytes % (uint64_t)sysconf(_SC_PAGESIZE) == 0;
    if (t->probe->whole || t->observed || paged)
        return true;
    km_checked checked = {0};
    km_outcome outcome =
        run_natively(t, t->launch->work_groups[0], KM_MEMORY_GUARD_START, &checked);
    g_autoptr(GBytes) output = checked.output;
    if (worker_did(t, outcome) && !agree(t, output, t->reference))
        km_probe_fail(t->probe, KM_RACE, t->probe->inputs, "two runs give different outputs");
    return t->probe->outcome == KM_OK;
}

/* An odd number of threads, taking turns, stands in for all the teams that will be timed. */
static bool check_team(trial *t) {
    km_checked checked = {0};
    t->team = (km_team){3, {KM_SCHEDULE_STATIC, 1}};
    km_outcome outcome = run_natively(t, t->launch->work_groups[0], KM_MEMORY_GUARD_END, &checked);
    g_autoptr(GBytes) output = checked.output;
    if (worker_did(t, outcome) && !agree(t, output, t->reference))
        km_probe_fail(t->probe, KM_RACE, t->probe->inputs,
                      "three threads give another output than one");
    return t->probe->outcome == KM_OK;
}

/* With a build's first case, its machine code and its translation are stored. */
static bool add_loop_builds(trial *t) {
    km_confirmer *confirmer = t->confirmer;
    const km_variant *variant = t->probe->variant;
    km_prepared prepared;
    if (confirmer->last_variant == variant)
        return true;
    if (!worker_did(t, km_worker_prepare(confirmer->worker, t->subject->kernel, &variant->build,
                                         BUILD_TIMEOUT_S, &prepared)))
        return false;
    km_build native = {.kernel = variant->build.kernel,
                       .recipe = km_native_recipe(),
                       .options = variant->build.options};
    native.id = km_build_id(&native);
    if (prepared.binary) {
        native.binary = km_bytes_view(prepared.binary);
        km_batch_add(confirmer->rows, &km_builds, &native);
    }
    g_autoptr(GError) error = NULL;
    km_plan_translation(t->subject, t->probe, t->reference, confirmer->rows, &error);
    g_prefix_error(&error, "not translated to OpenCL: ");
    confirmer->untranslated = error ? g_intern_string(error->message) : NULL;
    confirmer->last_variant = variant;
    return true;
}

static bool depends_on_input(const trial *t) {
    g_autoptr(km_launch) other = km_launch_copy(t->launch);
    bool drawn = false;
    for (size_t i = 0; i < other->argument_count; i++) {
        const km_argument *argument = &other->arguments[i];
        if (argument->kind != KM_ARGUMENT_BUFFER && argument->kind != KM_ARGUMENT_IMAGE)
            continue;
        km_allocation *allocation = &other->allocations[argument->allocation];
        if (!allocation->read || !(t->probe->inputs & km_source_of(i)))
            continue;
        /* No seed changes such contents, so that they reach the output must do. */
        km_fill fill = allocation->fields->fill;
        if (fill == KM_FILL_CONSTANT || fill == KM_FILL_ASCENDING || !t->traced_output)
            return true;
        allocation->seed = ~allocation->seed >> 32;
        drawn = true;
    }
    if (!drawn)
        return false;
    km_trace_options options = {.work_group = other->work_groups[0],
                                .digest = true,
                                .step_limit = (uint64_t)(16 * t->probe->steps)};
    km_trace *trace = km_subject_trace(t->subject, t->probe->variant, other, &options);
    bool differs = !trace->digest || !g_bytes_equal(trace->digest, t->traced_output);
    t->subject->tracer->release(trace);
    return differs;
}

static km_id store_case(const trial *t, int64_t size) {
    const km_build *build = &t->probe->variant->build;
    km_launch stored = *t->launch;
    stored.work_group_count = stored.is_loop ? 0 : stored.work_group_count;
    g_autofree char *text = km_launch_to_text(&stored);
    km_case row;
    km_row_clear(&km_cases, &row);
    row.kernel = build->kernel;
    row.build = build->id;
    row.source = KM_CASE_PLANNED;
    row.size = size;
    row.payload_bytes = (int64_t)km_launch_payload(t->launch);
    row.transfer_bytes = (int64_t)km_launch_transfer(t->launch);
    row.work_items = (int64_t)km_shape_items(t->launch->global);
    row.launch = text;
    row.reference = km_bytes_view(t->reference);
    row.tolerance = km_probe_tolerance(t->probe);
    row.active_share = t->probe->active_share;
    row.steps = round(t->probe->steps);
    row.input_dependent = t->confirmer->input_dependent;
    row.id = km_case_id(&row);
    if (!km_id_same(build->id, t->subject->build->id))
        km_batch_add(t->confirmer->rows, &km_builds, build);
    km_batch_add(t->confirmer->rows, &km_cases, &row);
    return row.id;
}

bool km_confirm_traces_whole(const km_probe *probe) {
    return probe->steps <= MOST_WHOLE_STEPS && probe->payload <= MOST_WHOLE_BYTES;
}

km_id km_confirm(km_confirmer *confirmer, km_probe *probe, int64_t size) {
    g_auto(trial)
        t = {.confirmer = confirmer,
             .subject = confirmer->subject,
             .probe = probe,
             .launch = probe->launch,
             .team = {probe->launch->is_loop, {KM_SCHEDULE_STATIC, 0}},
             .whole = confirmer->confirmed < WHOLE_CASES && km_confirm_traces_whole(probe)};
    if ((t.whole && !probe->whole && !probe_whole(&t)) || !make_reference(&t) ||
        !trace_first_group(&t) || !check_reference(&t) || !check_starts(&t) ||
        !(t.launch->is_loop ? check_team(&t) && add_loop_builds(&t) : add_other_groups(&t)))
        return (km_id){0};
    if (confirmer->confirmed++ == 0)
        confirmer->input_dependent = depends_on_input(&t);
    return store_case(&t, size);
}
