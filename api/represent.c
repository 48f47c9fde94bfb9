#include "api/represent.h"

#include "analysis/frontend.h"
#include "analysis/load.h"
#include "base/pool.h"

#include <string.h>

typedef struct {
    const char *name;
    int64_t version; /* raised whenever the values change, so that cached rows are not used */
    const char *table;
} representation;

static const representation representations[] = {
    {"grewe", 1, "km_features_grewe"},
    {"ir-counts", 1, "km_features_ir_counts"},
};

/* The version of rows that came with imported data. They are preferred to any that are computed. */
enum { PUBLISHED = 0 };

static const double deadline_s = 60;
static const uint64_t memory_bytes = 4ULL << 30;

typedef struct {
    const representation *kind;
    const km_represent_request *request;
    GHashTable *wanted; /* of ids: the builds, and later their kernels too */
    GArray *missing;    /* km_id */
    km_batch *into, *code;
    const km_features_table *features;
    char *labels;
} job_list;

static const representation *find_kind(const char *name) {
    for (size_t i = 0; i < G_N_ELEMENTS(representations); i++)
        if (strcmp(name, representations[i].name) == 0)
            return &representations[i];
    return NULL;
}

const km_representation *km_represented(const km_batch *batch, const char *name, km_id build) {
    const representation *kind = find_kind(name);
    km_representation key = {.build = build, .name = name, .version = PUBLISHED};
    const km_representation *row =
        km_batch_find(batch, &km_representations, km_row_key(&km_representations, &key));
    if (row || !kind)
        return row;
    key.version = kind->version;
    return km_batch_find(batch, &km_representations, km_row_key(&km_representations, &key));
}

static bool take_cached(const void *stored, void *data, G_GNUC_UNUSED GError **error) {
    job_list *jobs = data;
    const km_representation *row = stored;
    if (strcmp(row->name, jobs->kind->name) == 0 &&
        (row->version == PUBLISHED || row->version == jobs->kind->version) &&
        g_hash_table_contains(jobs->wanted, &row->build))
        km_batch_add(jobs->into, &km_representations, row);
    return true;
}

static bool take_build(const void *stored, void *data, G_GNUC_UNUSED GError **error) {
    job_list *jobs = data;
    if (g_hash_table_contains(jobs->wanted, &((const km_build *)stored)->id)) {
        const km_build *build = km_batch_add(jobs->code, &km_builds, stored);
        g_hash_table_add(jobs->wanted, (km_id *)&build->kernel);
    }
    return true;
}

static bool take_kernel(const void *stored, void *data, G_GNUC_UNUSED GError **error) {
    job_list *jobs = data;
    if (g_hash_table_contains(jobs->wanted, &((const km_kernel *)stored)->id))
        km_batch_add(jobs->code, &km_kernels, stored);
    return true;
}

static GBytes *work(size_t job, void *data) {
    const job_list *jobs = data;
    km_id id = g_array_index(jobs->missing, km_id, job);
    const km_build *build = km_batch_find(jobs->code, &km_builds, id);
    const km_kernel *kernel = build ? km_batch_find(jobs->code, &km_kernels, build->kernel) : NULL;
    g_autoptr(GArray) values =
        kernel ? jobs->features->extract(&(km_code){kernel->source, build->options, kernel->entry},
                                         NULL)
               : NULL;
    return g_bytes_new(values ? values->data : NULL, values ? values->len * sizeof(double) : 0);
}

static bool collect(size_t job, const km_job_end *end, void *data, GError **error) {
    const job_list *jobs = data;
    km_representation row = {.build = g_array_index(jobs->missing, km_id, job),
                             .name = jobs->kind->name,
                             .version = jobs->kind->version,
                             .labels = jobs->labels};
    gsize size = 0;
    row.values.values = end->result ? g_bytes_get_data(end->result, &size) : NULL;
    row.values.count = size / sizeof(double);
    km_batch_add(jobs->into, &km_representations, &row);
    /* A child that died or was late may do better another time. */
    km_writer *cache = end->result ? jobs->request->cache : NULL;
    if (cache)
        km_writer_add(cache, &km_representations, &row);
    return !cache || km_writer_checkpoint(cache, error);
}

static bool compute(km_dataset *dataset, job_list *jobs, GError **error) {
    jobs->features = km_analysis_load(jobs->kind->table, error);
    if (!jobs->features ||
        !km_dataset_scan(dataset, &km_builds, "id kernel options", take_build, jobs, error) ||
        !km_dataset_scan(dataset, &km_kernels, "id entry source", take_kernel, jobs, error))
        return false;
    g_autofree char *labels = jobs->labels = jobs->features->labels();
    km_pool pool = {.jobs = jobs->missing->len,
                    .deadline_s = deadline_s,
                    .memory_bytes = memory_bytes,
                    .stage = "extracting features",
                    .progress = jobs->request->progress,
                    .data = jobs,
                    .work = work,
                    .collect = collect};
    return km_pool_run(&pool, error);
}

bool km_represent(km_dataset *dataset, const km_represent_request *request, km_batch *into,
                  GError **error) {
    const representation *kind = find_kind(request->name);
    if (!kind)
        return km_fail(error, "there is no representation '%s'", request->name);
    g_autoptr(GHashTable) wanted = g_hash_table_new(km_id_hash, km_id_equal);
    g_autoptr(GArray) missing = g_array_new(false, false, sizeof(km_id));
    g_autoptr(km_batch) code = km_batch_new();
    job_list jobs = {kind, request, wanted, missing, into, code, NULL, NULL};
    for (size_t i = 0; i < request->build_count; i++)
        g_hash_table_add(wanted, (km_id *)&request->builds[i]);
    if (!km_dataset_scan(dataset, &km_representations, NULL, take_cached, &jobs, error))
        return false;
    g_hash_table_remove_all(wanted);
    for (size_t i = 0; i < request->build_count; i++)
        if (!km_represented(into, kind->name, request->builds[i]) &&
            g_hash_table_add(wanted, (km_id *)&request->builds[i]))
            g_array_append_val(missing, request->builds[i]);
    return !missing->len || compute(dataset, &jobs, error);
}
