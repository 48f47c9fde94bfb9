#include "harvest/capture/rows.h"

#include "analysis/load.h"
#include "formats/launch/output.h"
#include "labeler/worker.h"

#include <string.h>

enum { BUILD_SECONDS = 60, GUARDED_SECONDS = 10 };

/* One kernel of one program, as far as it could be prepared. */
typedef struct {
    char *units, *entry;
    km_batch *rows;
    km_outcome outcome;
    GError *failure;
    km_traced_kernel *traced;
    km_signature *signature;
} prepared_kernel;

struct km_capture_converter {
    const char *spool;
    km_origin origin;
    const km_tracer *tracer;
    const km_inspector *inspector;
    prepared_kernel last;
    bool sought_worker;
    km_host *host;
    km_worker *worker; /* NULL without a CPU device, or without confinement */
};

km_capture_converter *km_capture_converter_new(const char *spool, const km_origin *origin) {
    km_capture_converter converter = {.spool = spool, .origin = *origin};
    return g_memdup2(&converter, sizeof converter);
}

static void drop_kernel(km_capture_converter *converter) {
    prepared_kernel *last = &converter->last;
    if (last->signature)
        converter->inspector->release(last->signature);
    if (last->traced)
        converter->tracer->unload(last->traced);
    g_clear_pointer(&last->rows, km_batch_free);
    g_clear_error(&last->failure);
    g_free(last->units);
    g_free(last->entry);
    *last = (prepared_kernel){0};
}

void km_capture_converter_free(km_capture_converter *converter) {
    drop_kernel(converter);
    g_clear_pointer(&converter->worker, km_worker_free);
    km_host_free(converter->host);
    g_free(converter);
}

static km_outcome inspect_kernel(km_capture_converter *converter) {
    prepared_kernel *last = &converter->last;
    const km_kernel *kernel = km_batch_row(last->rows, &km_kernels, 0);
    if (kernel->outcome != KM_OK) {
        km_fail(&last->failure, "%s", kernel->reason);
        return kernel->outcome;
    }
    converter->tracer = km_analysis_load("km_tracer_table", &last->failure);
    if (!converter->tracer)
        return KM_UNSUPPORTED;
    converter->inspector = km_analysis_load("km_inspector_table", &last->failure);
    if (!converter->inspector)
        return KM_UNSUPPORTED;
    const km_build *build = km_batch_row(last->rows, &km_builds, 0);
    km_outcome outcome = KM_UNSUPPORTED;
    last->traced = converter->tracer->load(kernel->source, build->options, kernel->entry, &outcome,
                                           &last->failure);
    if (!last->traced)
        return outcome;
    last->signature = converter->inspector->inspect(last->traced, &last->failure);
    return last->signature ? KM_OK : KM_UNSUPPORTED;
}

static void prepare_kernel(km_capture_converter *converter, const km_capture_record *record) {
    prepared_kernel *last = &converter->last;
    if (last->rows && strcmp(last->units, record->units) == 0 &&
        strcmp(last->entry, record->entry) == 0)
        return;
    drop_kernel(converter);
    *last = (prepared_kernel){.units = g_strdup(record->units),
                              .entry = g_strdup(record->entry),
                              .rows = km_batch_new(),
                              .outcome = KM_UNSUPPORTED};
    if (!km_capture_harvest(converter->spool, record, &converter->origin, last->rows,
                            &last->failure))
        return;
    if (km_batch_count(last->rows, &km_kernels))
        last->outcome = inspect_kernel(converter);
    else
        km_fail(&last->failure, "its source has no such kernel without the driver's own macros");
}

static km_outcome check_recording(const km_spooled_launch *launch, GError **error) {
    static const struct {
        km_outcome outcome;
        const char *reason;
    } endings[KM_SPOOLED_STATE_COUNT] = {
        [KM_SPOOLED_CONTENTS] = {KM_CRASHED, "the launch failed, or the program ended before it"},
        [KM_SPOOLED_PAST_BYTES] = {KM_TOO_LARGE,
                                   "its memory is over a quarter of --bytes, or over what is left"},
        [KM_SPOOLED_SHARED_MEMORY] = {KM_UNSUPPORTED, "it uses shared virtual memory"},
        [KM_SPOOLED_IMAGE_KIND] = {KM_UNSUPPORTED, "it uses an image array or a buffer's image"},
        [KM_SPOOLED_READ_REFUSED] = {KM_DRIVER_ERROR, "the driver refused to read its memory"}};
    if (launch->state == KM_SPOOLED_CONTENTS && launch->finished)
        return KM_OK;
    km_fail(error, "%s", endings[launch->state].reason);
    return endings[launch->state].outcome;
}

static void add_blobs(km_capture_input *input, km_batch *rows) {
    for (size_t i = 0; i < input->launch->allocation_count; i++) {
        km_blob blob = {.data = km_bytes_view(input->before->pdata[i])};
        blob.id = km_id_of_bytes(blob.data.data, blob.data.size);
        input->launch->allocations[i].blob = blob.id;
        km_batch_add(rows, &km_blobs, &blob);
    }
}

static GBytes *digest_output(const km_capture_input *input) {
    g_autofree const void **memory = g_new(const void *, input->after->len);
    for (guint i = 0; i < input->after->len; i++)
        memory[i] = g_bytes_get_data(input->after->pdata[i], NULL);
    return km_output_digest(input->launch, memory);
}

static km_worker *guarded_worker(km_capture_converter *converter) {
    if (converter->sought_worker)
        return converter->worker;
    converter->sought_worker = true;
    converter->host = km_host_discover(false, NULL, NULL);
    const km_local_device *device =
        converter->host ? km_host_planning_device(converter->host, KM_KIND_OPENCL) : NULL;
    if (device)
        converter->worker = km_worker_new(converter->host, device, KM_WORKER_PLANNING);
    return converter->worker;
}

/* Only a touched guard speaks against the launch: it may be too much for a CPU in other ways. */
static bool passes_guards(km_worker *worker, const km_launch *launch, const km_batch *rows,
                          GError **error) {
    static const km_memory_mode modes[] = {KM_MEMORY_GUARD_END, KM_MEMORY_GUARD_START};
    if (!worker)
        return true;
    km_outcome outcome =
        km_worker_prepare(worker, km_batch_row(rows, &km_kernels, 0),
                          km_batch_row(rows, &km_builds, 0), BUILD_SECONDS, &(km_prepared){0});
    for (size_t i = 0; outcome == KM_OK && i < G_N_ELEMENTS(modes); i++) {
        km_checked checked = {0};
        outcome = km_worker_fill(worker, launch, rows, modes[i]);
        if (outcome == KM_OK)
            outcome = km_worker_check(worker, launch->work_groups[0], GUARDED_SECONDS, &checked);
        g_bytes_unref(checked.output);
    }
    bool passes = outcome != KM_OUT_OF_BOUNDS || km_fail(error, "%s", km_worker_reason(worker));
    km_worker_release(worker);
    return passes;
}

static km_outcome add_case(km_capture_converter *converter, const km_capture_record *record,
                           km_batch *rows, GError **error) {
    const prepared_kernel *last = &converter->last;
    g_autoptr(km_capture_input) input = km_capture_input_new(record, last->signature, error);
    if (!input)
        return KM_UNSUPPORTED;
    km_case row;
    km_row_clear(&km_cases, &row);
    km_outcome outcome = km_capture_trace(converter->tracer, last->traced,
                                          last->signature->required, input, &row, error);
    if (outcome != KM_OK)
        return outcome;

    add_blobs(input, rows);
    if (!input->wholly_traced &&
        !passes_guards(guarded_worker(converter), input->launch, rows, error))
        return KM_OUT_OF_BOUNDS;
    g_autofree char *launch = km_launch_to_text(input->launch);
    g_autoptr(GBytes) reference = digest_output(input);
    const km_build *build = km_batch_row(rows, &km_builds, 0);
    row.kernel = build->kernel;
    row.build = build->id;
    row.source = KM_CASE_CAPTURED;
    row.size = row.payload_bytes = (int64_t)km_launch_payload(input->launch);
    row.transfer_bytes = (int64_t)km_launch_transfer(input->launch);
    row.work_items = (int64_t)km_shape_items(input->launch->global);
    row.launch = launch;
    row.reference = km_bytes_view(reference);
    row.id = km_case_id(&row);
    km_batch_add(rows, &km_cases, &row);
    return KM_OK;
}

static void add_plan(km_batch *rows, const km_capture_record *record, km_outcome outcome,
                     const char *reason) {
    const km_kernel *kernel = km_batch_row(rows, &km_kernels, 0);
    km_plan plan = {.kernel = kernel->id,
                    .size = (int64_t)record->launch->memory_bytes,
                    .outcome = outcome,
                    .reason = reason};
    if (outcome == KM_OK) {
        const km_case *made = km_batch_row(rows, &km_cases, 0);
        plan.size = made->size;
        plan.case_id = made->id;
    }
    km_batch_add(rows, &km_plans, &plan);
}

km_batch *km_capture_sourceless(const km_capture_record *record, const km_origin *origin,
                                km_outcome outcome, const char *reason) {
    km_batch *rows = km_batch_new();
    km_kernel kernel = {.entry = record->entry, .source = "", .outcome = outcome, .reason = reason};
    kernel.id = km_kernel_id(&kernel);
    km_batch_add(rows, &km_kernels, &kernel);
    km_origin own = *origin;
    own.kernel = kernel.id;
    own.name = record->entry;
    own.id = km_origin_id(&own);
    km_batch_add(rows, &km_origins, &own);
    add_plan(rows, record, outcome, reason);
    return rows;
}

km_batch *km_capture_convert(km_capture_converter *converter, const km_capture_record *record) {
    prepare_kernel(converter, record);
    const prepared_kernel *last = &converter->last;
    if (!km_batch_count(last->rows, &km_kernels))
        return km_capture_sourceless(record, &converter->origin, last->outcome,
                                     last->failure->message);
    km_batch *rows = km_batch_new();
    km_batch_add_all(rows, last->rows);
    g_autoptr(GError) error = last->failure ? g_error_copy(last->failure) : NULL;
    km_outcome outcome = error ? last->outcome : check_recording(record->launch, &error);
    if (outcome == KM_OK)
        outcome = add_case(converter, record, rows, &error);
    add_plan(rows, record, outcome, error ? error->message : "");
    return rows;
}
