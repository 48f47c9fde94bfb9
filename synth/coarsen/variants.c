#include "synth/coarsen/variants.h"

#include "formats/variant.h"
#include "formats/views/selection.h"
#include "formats/writer.h"
#include "synth/coarsen/coarsen.h"

typedef struct {
    const km_coarsen_request *request;
    km_dataset *dataset;
    GHashTable *wanted;
    km_batch *launched; /* a case for each build, under the build's id */
    km_writer *writer;
} coarsening;

static bool see_case(const void *row, void *data, GError **error G_GNUC_UNUSED) {
    coarsening *job = data;
    km_case input = *(const km_case *)row;
    input.id = input.build;
    if (*input.launch && g_hash_table_contains(job->wanted, &input.kernel))
        km_batch_add(job->launched, &km_cases, &input);
    return true;
}

/* Returns how many. */
static size_t add_variants(coarsening *job, const km_kernel *kernel, const km_build *build,
                           const km_launch *launch) {
    const GArray *factors = job->request->factors;
    for (guint i = 0; i < factors->len; i++) {
        unsigned factor = g_array_index(factors, unsigned, i);
        g_autofree char *recipe = km_coarsening_recipe(factor);
        g_autofree char *source = km_coarsen(kernel->source, kernel->entry, launch, factor);
        if (!source) {
            km_progress_note(job->request->progress,
                             "kernel %.12s is left alone: a macro hides its definition",
                             km_hex(kernel->id).text);
            return 0;
        }
        km_build variant = {
            .kernel = kernel->id, .recipe = recipe, .options = build->options, .source = source};
        variant.id = km_build_id(&variant);
        km_writer_add(job->writer, &km_builds, &variant);
    }
    return factors->len;
}

static bool coarsen_build(coarsening *job, const km_case *input, km_coarsen_summary *summary,
                          GError **error) {
    g_autoptr(km_batch) rows = km_batch_new();
    const km_kernel *kernel =
        km_dataset_fetch(job->dataset, &km_kernels, input->kernel, rows, error);
    if (!kernel || kernel->kind != KM_KIND_OPENCL)
        return kernel;
    const km_build *build = km_dataset_fetch(job->dataset, &km_builds, input->build, rows, error);
    g_autoptr(km_launch) launch = build ? km_launch_parse(input->launch, error) : NULL;
    if (!launch)
        return false;
    size_t added = add_variants(job, kernel, build, launch);
    summary->variants += added;
    summary->kernels += added && g_hash_table_remove(job->wanted, &kernel->id);
    return km_writer_checkpoint(job->writer, error);
}

bool km_coarsen_dataset(const km_coarsen_request *request, km_coarsen_summary *summary,
                        GError **error) {
    *summary = (km_coarsen_summary){0};
    g_autoptr(km_dataset) dataset = km_dataset_open(request->path, error);
    g_autoptr(GHashTable) wanted =
        dataset ? km_kernels_named(dataset, request->kernels, error) : NULL;
    g_autoptr(km_batch) launched = km_batch_new();
    coarsening job = {request, dataset, wanted, launched, NULL};
    if (!wanted ||
        !km_dataset_scan(dataset, &km_cases, "kernel build launch", see_case, &job, error))
        return false;
    size_t count = km_batch_count(launched, &km_cases);
    if (!count)
        return km_fail(error, "no such kernel has a launch; run 'kernelmill plan' first");
    g_autoptr(km_writer) writer = job.writer = km_writer_open(request->path, error);
    for (size_t i = 0; writer && i < count; i++) {
        if (!coarsen_build(&job, km_batch_row(launched, &km_cases, i), summary, error))
            return false;
        km_progress_step(request->progress, "coarsening", i + 1, count);
    }
    return writer && km_writer_finish(writer, error);
}
