#include "synth/mutate/mutants.h"

#include "analysis/load.h"
#include "base/pool.h"
#include "formats/dataset.h"
#include "formats/launch/contents.h"
#include "formats/traits.h"
#include "synth/mutate/mutate.h"

#include <string.h>

enum { MOST_TRIES = 8 };

static const double deadline_s = 60;

typedef struct parent {
    const km_kernel *kernel;
    const km_origin *origin;
    const km_build *build;
    struct parent *mate;
    GArray *terms; /* found in the child that first needs them */
} parent;

typedef struct {
    const km_synth_request *request;
    const km_formulas_table *formulas;
    const km_frontend_table *frontend;
    GArray *parents;
    size_t first_job;
    GHashTable *known; /* the ids of the kernels in the parents' file, and of the mutants */
    size_t made;
    km_writer *writer;
} breeding;

static parent *parent_at(const breeding *job, size_t index) {
    return &g_array_index(job->parents, parent, index % job->parents->len);
}

static int compare_terms_of_use(const km_origin *a, const km_origin *b) {
    int order = strcmp(a->suite, b->suite);
    return order ? order : strcmp(a->licence, b->licence);
}

static int compare_parents(const void *first, const void *second) {
    const parent *a = *(parent *const *)first, *b = *(parent *const *)second;
    int order = compare_terms_of_use(a->origin, b->origin);
    return order ? order : memcmp(&a->kernel->id, &b->kernel->id, sizeof(km_id));
}

/* A child joins its parents' families. With free mating they would soon all be one, and no split
 * would have anything left to train on; so each kernel has one mate, whatever the seed. */
static void pair_off(const breeding *job) {
    g_autoptr(GPtrArray) order = g_ptr_array_new();
    for (guint i = 0; i < job->parents->len; i++)
        g_ptr_array_add(order, parent_at(job, i));
    g_ptr_array_sort(order, compare_parents);
    for (guint i = 1; i < order->len; i++) {
        parent *a = order->pdata[i - 1], *b = order->pdata[i];
        if (!a->mate && compare_terms_of_use(a->origin, b->origin) == 0) {
            a->mate = b;
            b->mate = a;
        }
    }
}

static bool read_parents(breeding *job, const char *path, km_batch *rows, GError **error) {
    g_autoptr(km_dataset) dataset = km_dataset_open(path, error);
    if (!dataset || !km_dataset_load(dataset, &km_kernels, NULL, rows, error) ||
        !km_dataset_load(dataset, &km_origins, NULL, rows, error) ||
        !km_dataset_load(dataset, &km_builds, "kernel recipe options open_macros", rows, error))
        return false;
    g_autoptr(GHashTable) origins = g_hash_table_new(km_id_hash, km_id_equal);
    for (size_t i = km_batch_count(rows, &km_origins); i-- > 0;) {
        const km_origin *origin = km_batch_row(rows, &km_origins, i);
        g_hash_table_insert(origins, (km_id *)&origin->kernel, (km_origin *)origin);
    }
    for (size_t i = 0; i < km_batch_count(rows, &km_builds); i++) {
        const km_build *build = km_batch_row(rows, &km_builds, i);
        parent found = {.kernel = km_batch_find(rows, &km_kernels, build->kernel),
                        .origin = g_hash_table_lookup(origins, &build->kernel),
                        .build = build};
        if (found.kernel && found.origin && !*build->recipe && found.kernel->outcome == KM_OK &&
            found.kernel->kind == KM_KIND_OPENCL &&
            g_hash_table_add(job->known, g_memdup2(&build->kernel, sizeof(km_id))))
            g_array_append_val(job->parents, found);
    }
    pair_off(job);
    return job->parents->len || km_fail(error, "%s has no OpenCL kernel that builds", path);
}

static km_code code_of(const parent *from, const char *source) {
    return (km_code){
        .source = source, .options = from->build->options, .entry = from->kernel->entry};
}

static km_parent analysed(const breeding *job, parent *from) {
    km_code code = code_of(from, from->kernel->source);
    if (!from->terms)
        from->terms = job->formulas->find(&code, NULL);
    return (km_parent){code.source, from->terms};
}

/* The answer is a byte that tells whether the mate took part, and the source. */
static GBytes *work(size_t number, void *data) {
    const breeding *job = data;
    number += job->first_job;
    parent *from = parent_at(job, number);
    km_parent host = analysed(job, from);
    km_parent mate = from->mate ? analysed(job, from->mate) : (km_parent){0};
    for (uint64_t attempt = 0; host.terms && attempt < MOST_TRIES; attempt++) {
        uint64_t seed = km_mix(km_mix(job->request->seed + 1) + number * MOST_TRIES + attempt);
        bool crossed = false;
        g_autofree char *source = km_mutate(&host, mate.terms ? &mate : NULL, seed, &crossed);
        km_code code = code_of(from, source);
        if (source && job->frontend->check(&code, NULL, NULL))
            return g_bytes_new_take(g_strconcat(crossed ? "2" : "1", source, NULL),
                                    strlen(source) + 2);
    }
    return g_bytes_new(NULL, 0);
}

/* The parent's traits come along, so that its copies are kept apart from the mutant even in a
 * dataset that lacks the parent itself. */
static void add_descent(km_batch *rows, const km_kernel *mutant, const parent *host,
                        const parent *from) {
    g_autofree char *program = g_strdup_printf("%.12s", km_hex(host->kernel->id).text);
    g_autofree char *graft = g_strdup_printf("graft-%.12s", km_hex(from->kernel->id).text);
    km_origin origin = *from->origin;
    origin.kernel = mutant->id;
    origin.parent = from->kernel->id;
    origin.suite = "mutants";
    origin.program = program;
    origin.name = from == host ? origin.name : graft;
    origin.id = km_origin_id(&origin);
    km_batch_add(rows, &km_origins, &origin);
    km_kernel likeness = *from->kernel;
    likeness.id = mutant->id;
    km_traits_add_text(rows, &likeness);
}

static bool collect(size_t number, const km_job_end *end, void *data, GError **error) {
    breeding *job = data;
    if (!end->result || !g_bytes_get_size(end->result))
        return true;
    const char *answer = g_bytes_get_data(end->result, NULL);
    const parent *from = parent_at(job, job->first_job + number);
    km_kernel mutant = *from->kernel;
    mutant.source = answer + 1;
    mutant.id = km_kernel_id(&mutant);
    if (!g_hash_table_add(job->known, g_memdup2(&mutant.id, sizeof mutant.id)))
        return true;
    km_build build = *from->build;
    build.kernel = mutant.id;
    build.id = km_build_id(&build);
    g_autoptr(km_batch) rows = km_batch_new();
    km_batch_add(rows, &km_kernels, &mutant);
    km_batch_add(rows, &km_builds, &build);
    add_descent(rows, &mutant, from, from);
    if (*answer == '2')
        add_descent(rows, &mutant, from, from->mate);
    km_writer_add_batch(job->writer, rows);
    km_progress_step(job->request->progress, "mutating", ++job->made, job->request->count);
    return km_writer_checkpoint(job->writer, error);
}

/* The parents take turns, until there are enough or none of them has yielded for a whole round. */
static bool breed(breeding *job, GError **error) {
    for (size_t barren = 0; job->made < job->request->count && barren < job->parents->len;) {
        size_t before = job->made;
        km_pool pool = {.jobs = job->request->count - job->made,
                        .deadline_s = deadline_s,
                        .data = job,
                        .work = work,
                        .collect = collect};
        if (!km_pool_run(&pool, error))
            return false;
        job->first_job += pool.jobs;
        barren = job->made > before ? 0 : barren + pool.jobs;
    }
    return true;
}

bool km_synth_mutants(const km_synth_request *request, const char *parents, size_t *made,
                      GError **error) {
    km_provenance_set_seed((int64_t)request->seed);
    g_autoptr(km_batch) rows = km_batch_new();
    g_autoptr(GArray) found = g_array_new(false, false, sizeof(parent));
    g_autoptr(GHashTable) known = g_hash_table_new_full(km_id_hash, km_id_equal, g_free, NULL);
    breeding job = {.request = request, .parents = found, .known = known};
    if (!read_parents(&job, parents, rows, error))
        return false;
    job.formulas = km_analysis_load("km_formulas", error);
    job.frontend = job.formulas ? km_analysis_load("km_frontend", error) : NULL;
    g_autoptr(km_writer) writer = job.frontend ? km_writer_open(request->output, error) : NULL;
    job.writer = writer;
    if (!writer || !breed(&job, error))
        return false;
    *made = job.made;
    return km_writer_finish(writer, error);
}
