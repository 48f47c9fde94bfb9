#include "harvest/harvest.h"

#include "analysis/load.h"
#include "base/pool.h"
#include "base/system.h"
#include "formats/dataset.h"
#include "formats/writer.h"
#include "harvest/file.h"

static const double deadline_s = 120;
static const uint64_t memory_bytes = 2ULL << 30;

typedef struct {
    km_harvester harvester;
    km_writer *writer;
    km_harvest_counts *counts;
    GHashTable *seen; /* of the ids of kernels */
    km_batch *plans;  /* the dataset's, where whole programs are taken */
    const km_progress *progress;
} harvest_run;

/* Packed rows, or the reason why the file was passed over. */
static GBytes *work(size_t job, void *data) {
    km_harvester *harvester = &((harvest_run *)data)->harvester;
    g_autoptr(km_batch) rows = km_batch_new();
    g_autoptr(GError) unread = NULL;
    if (km_harvest_file(harvester, harvester->tree->sources->pdata[job], rows, &unread))
        return km_batch_pack(rows);
    return g_bytes_new(unread->message, strlen(unread->message) + 1);
}

static bool was_guessed(const km_batch *rows, km_id kernel) {
    for (size_t i = 0; i < km_batch_count(rows, &km_origins); i++) {
        const km_origin *origin = km_batch_row(rows, &km_origins, i);
        if (km_id_same(origin->kernel, kernel))
            return strstr(origin->macros, "\"source\":\"guessed\"") != NULL;
    }
    return false;
}

/* A kernel that was met before keeps the build that it had then, but a whole program's cases need
 * theirs. */
static void store(harvest_run *run, const km_batch *rows) {
    for (size_t i = 0; i < km_batch_count(rows, &km_builds); i++) {
        const km_build *build = km_batch_row(rows, &km_builds, i);
        if (run->harvester.whole || !g_hash_table_contains(run->seen, &build->kernel))
            km_writer_add(run->writer, &km_builds, build);
    }
    for (size_t i = 0; i < km_batch_count(rows, &km_kernels); i++) {
        const km_kernel *kernel = km_batch_row(rows, &km_kernels, i);
        if (!g_hash_table_add(run->seen, g_memdup2(&kernel->id, sizeof kernel->id)))
            continue;
        km_writer_add(run->writer, &km_kernels, kernel);
        run->counts->kernels++;
        run->counts->built += kernel->outcome == KM_OK;
        run->counts->guessed += kernel->outcome == KM_OK && was_guessed(rows, kernel->id);
    }
    const km_table *const others[] = {&km_origins, &km_traits, &km_cases, &km_blobs};
    for (size_t t = 0; t < G_N_ELEMENTS(others); t++)
        for (size_t i = 0; i < km_batch_count(rows, others[t]); i++)
            km_writer_add(run->writer, others[t], km_batch_row(rows, others[t], i));
    for (size_t i = 0; i < km_batch_count(rows, &km_plans); i++) {
        const km_plan *plan = km_batch_row(rows, &km_plans, i);
        km_writer_add(run->writer, &km_plans, km_number_plan(run->plans, *plan));
        (*(plan->outcome == KM_OK ? &run->counts->cases : &run->counts->refusals))++;
    }
}

static bool collect(size_t job, const km_job_end *end, void *data, GError **error) {
    harvest_run *run = data;
    const km_file *file = run->harvester.tree->sources->pdata[job];
    g_autoptr(km_batch) rows = end->result ? km_batch_unpack(end->result) : km_batch_new();
    if (!rows) {
        km_progress_note(run->progress, "passed over: %s",
                         (const char *)g_bytes_get_data(end->result, NULL));
        return true;
    }
    if (!end->result) {
        g_autofree char *reason = g_strconcat("reading the file ", end->failure, NULL);
        km_harvest_lost_file(&run->harvester, file, end->timed_out ? KM_TIMEOUT : KM_CRASHED,
                             reason, rows);
    }
    size_t found = km_batch_count(rows, &km_origins);
    run->counts->found += found;
    run->counts->files += found > 0;
    run->counts->empty_files +=
        !found && file->kind == KM_FILE_KERNELS && run->harvester.takes_opencl;
    store(run, rows);
    return km_writer_checkpoint(run->writer, error);
}

static bool read_request(const km_harvest_request *request, km_tree *tree, GError **error) {
    g_autoptr(GPtrArray) supplies = km_supplies_new();
    for (char *const *define = request->defines; define && *define; define++)
        if (!km_supply_option(supplies, *define, "option"))
            return km_fail_usage(error, "-D needs NAME or NAME=VALUE, not '%s'", *define);
    for (char *const *folder = request->include_folders; folder && *folder; folder++)
        if (!km_tree_add_includes(tree, *folder, error))
            return false;
    for (char **source = request->whole ? request->whole->program.sources : NULL; source && *source;
         source++) {
        g_autofree char *folder = g_path_get_dirname(*source);
        if (!km_tree_add_includes(tree, folder, error))
            return false;
    }
    g_autofree char *built_in = km_resource_path(request->whole ? "suites/programs" : "suites");
    char *const *path = request->paths;
    if (!path || !*path)
        return km_tree_add(tree, built_in, request->progress, error);
    for (; *path; path++)
        if (!km_tree_add(tree, *path, request->progress, error))
            return false;
    return true;
}

/* Fails at once where no program could be run. */
static bool ready_for_programs(const km_harvest_request *request, km_batch *plans, GError **error) {
    g_autoptr(km_bench) bench = km_bench_new(&request->whole->bench, error);
    g_autoptr(km_dataset) dataset = bench ? km_dataset_open(request->output, error) : NULL;
    return dataset && km_dataset_load(dataset, &km_plans, NULL, plans, error);
}

bool km_harvest(const km_harvest_request *request, km_harvest_counts *counts, GError **error) {
    *counts = (km_harvest_counts){0};
    g_autoptr(km_tree) tree = km_tree_new();
    g_autofree char *catalogue = km_resource_path("suites/catalogue.ini");
    g_autoptr(km_layout) layout =
        read_request(request, tree, error) ? km_layout_new(catalogue, error) : NULL;
    /* Loaded here, so that each child does not pay for it; only the children call it. */
    const km_frontend_table *frontend = layout ? km_analysis_load("km_frontend", error) : NULL;
    const km_lowering_table *lowering = frontend ? km_analysis_load("km_lowering", error) : NULL;
    const km_parallelizer_table *parallelizer =
        lowering ? km_analysis_load("km_parallelizer", error) : NULL;
    g_autoptr(km_writer) writer = parallelizer ? km_writer_open(request->output, error) : NULL;
    g_autoptr(km_batch) plans = km_batch_new();
    if (!writer || (request->whole && !ready_for_programs(request, plans, error)))
        return false;
    g_autoptr(km_library) library = km_library_new(tree);
    g_autoptr(GHashTable) licences = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(km_id_hash, km_id_equal, g_free, NULL);
    harvest_run run = {{frontend, tree, layout, request->defines, library, km_clues_new(), licences,
                        lowering, !request->skips_opencl, !request->skips_openmp,
                        request->takes_serial ? parallelizer : NULL, request->whole},
                       writer,
                       counts,
                       seen,
                       plans,
                       request->progress};
    km_pool pool = {.jobs = tree->sources->len,
                    /* A whole program's builds and runs have deadlines of their own. */
                    .deadline_s = request->whole ? 0 : deadline_s,
                    .memory_bytes = request->whole ? 0 : memory_bytes,
                    .stage = "harvesting",
                    .progress = request->progress,
                    .data = &run,
                    .work = work,
                    .collect = collect};
    bool ok = km_pool_run(&pool, error) && km_writer_finish(writer, error);
    km_clues_free(run.harvester.clues);
    return ok;
}
