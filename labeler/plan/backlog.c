#include "labeler/plan/backlog.h"

#include "formats/views/selection.h"
#include "labeler/plan/ladder.h"

typedef struct {
    const km_plan_options *options;
    GPtrArray *jobs;
    GHashTable *by_kernel;
    GHashTable *named;
} backlog;

static void job_free(void *pointer) {
    km_plan_job *job = pointer;
    g_free(job->name);
    g_clear_pointer(&job->sizes, g_array_unref);
    g_free(job);
}

static bool see_kernel(const void *row, void *data, GError **error) {
    (void)error;
    const km_kernel *kernel = row;
    backlog *b = data;
    if (kernel->kind == KM_KIND_PROGRAM || kernel->outcome != KM_OK)
        return true;
    km_plan_job *job = g_new0(km_plan_job, 1);
    *job = (km_plan_job){.kernel = kernel->id,
                         .kind = kernel->kind,
                         .name = g_strdup(kernel->entry),
                         .wanted = g_hash_table_contains(b->named, &kernel->id),
                         .sizes =
                             b->options->sizes ? g_array_copy((GArray *)b->options->sizes) : NULL};
    g_ptr_array_add(b->jobs, job);
    g_hash_table_insert(b->by_kernel, &job->kernel, job);
    return true;
}

/* A kernel's own build is its first without a recipe; imported IR has no source to launch. */
static bool see_build(const void *row, void *data, GError **error) {
    (void)error;
    const km_build *build = row;
    km_plan_job *job = g_hash_table_lookup(((backlog *)data)->by_kernel, &build->kernel);
    if (job && km_id_is_none(job->build) && !*build->recipe)
        job->build = build->id;
    return true;
}

static bool see_case(const void *row, void *data, GError **error) {
    (void)error;
    const km_case *input = row;
    km_plan_job *job = g_hash_table_lookup(((backlog *)data)->by_kernel, &input->kernel);
    if (job && input->source == KM_CASE_IMPORTED)
        job->wanted = false;
    if (job && input->source == KM_CASE_CAPTURED && input->payload_bytes > job->captured_bytes) {
        job->captured = input->id;
        job->captured_bytes = input->payload_bytes;
        job->build = input->build;
        if (!job->sizes && ((backlog *)data)->options->scale_captured)
            job->sizes = km_default_sizes();
    }
    return true;
}

static bool see_plan(const void *row, void *data, GError **error) {
    (void)error;
    const km_plan *plan = row;
    km_plan_job *job = g_hash_table_lookup(((backlog *)data)->by_kernel, &plan->kernel);
    if (!job)
        return true;
    for (unsigned i = 0; job->sizes && i < job->sizes->len; i++)
        if (g_array_index(job->sizes, int64_t, i) == plan->size)
            g_array_remove_index(job->sizes, i);
    job->planned = !job->sizes || job->sizes->len == 0;
    return true;
}

GPtrArray *km_plan_backlog(km_dataset *dataset, const km_plan_options *options, GError **error) {
    g_autoptr(GPtrArray) jobs = g_ptr_array_new_with_free_func(job_free);
    g_autoptr(GHashTable) by_kernel = g_hash_table_new(km_id_hash, km_id_equal);
    g_autoptr(GHashTable) named = km_kernels_named(dataset, options->kernels, error);
    backlog b = {options, jobs, by_kernel, named};
    if (!named ||
        !km_dataset_scan(dataset, &km_kernels, "id kind entry outcome", see_kernel, &b, error) ||
        !km_dataset_scan(dataset, &km_builds, "id kernel recipe", see_build, &b, error) ||
        !km_dataset_scan(dataset, &km_cases, "id kernel build source payload_bytes", see_case, &b,
                         error) ||
        !km_dataset_scan(dataset, &km_plans, "kernel size", see_plan, &b, error))
        return NULL;
    GPtrArray *left = g_ptr_array_new_with_free_func(job_free);
    g_ptr_array_set_free_func(jobs, NULL);
    for (unsigned i = 0; i < jobs->len; i++) {
        km_plan_job *job = jobs->pdata[i];
        if (job->wanted && !job->planned && !km_id_is_none(job->build))
            g_ptr_array_add(left, job);
        else
            job_free(job);
    }
    return left;
}
