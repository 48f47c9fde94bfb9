#include "formats/program/programs.h"

#include "formats/launch/launch.h"
#include "formats/views/selection.h"

typedef struct {
    km_dataset *dataset;
    GHashTable *named;
    km_batch *rows;      /* the programs' kernels, and their cases */
    GHashTable *origins; /* a kernel's id to a batch */
} loading;

static bool take_kernel(const void *row, void *data, GError **error G_GNUC_UNUSED) {
    const km_kernel *kernel = row;
    loading *work = data;
    if (km_program_main_file(kernel) && g_hash_table_contains(work->named, &kernel->id)) {
        km_batch_add(work->rows, &km_kernels, kernel);
        g_hash_table_insert(work->origins, g_memdup2(&kernel->id, sizeof(km_id)), km_batch_new());
    }
    return true;
}

static bool take_case(const void *row, void *data, GError **error G_GNUC_UNUSED) {
    loading *work = data;
    if (km_batch_find(work->rows, &km_kernels, ((const km_case *)row)->kernel))
        km_batch_add(work->rows, &km_cases, row);
    return true;
}

static bool take_origin(const void *row, void *data, GError **error G_GNUC_UNUSED) {
    loading *work = data;
    km_batch *origins = g_hash_table_lookup(work->origins, &((const km_origin *)row)->kernel);
    if (origins)
        km_batch_add(origins, &km_origins, row);
    return true;
}

static km_program *start_program(const loading *work, const km_case *input, GError **error) {
    const km_build *build =
        km_dataset_fetch(work->dataset, &km_builds, input->build, work->rows, error);
    if (!build)
        return NULL;
    km_program *program =
        km_program_new(km_batch_find(work->rows, &km_kernels, input->kernel), build);
    km_batch_add_all(program->rows, g_hash_table_lookup(work->origins, &input->kernel));
    return program;
}

static bool add_case(const loading *work, km_program *program, const km_case *input,
                     GError **error) {
    g_autoptr(km_launch) launch = km_launch_parse(input->launch, error);
    km_batch_add(program->rows, &km_cases, input);
    for (size_t i = 0; launch && i < launch->allocation_count; i++)
        if (!km_dataset_fetch(work->dataset, &km_blobs, launch->allocations[i].blob, program->rows,
                              error))
            return false;
    return launch != NULL;
}

GPtrArray *km_programs_load(km_dataset *dataset, const char *const *names, GError **error) {
    g_autoptr(GHashTable) named = km_kernels_named(dataset, names, error);
    g_autoptr(km_batch) rows = km_batch_new();
    g_autoptr(GHashTable) origins =
        g_hash_table_new_full(km_id_hash, km_id_equal, g_free, (GDestroyNotify)km_batch_free);
    loading work = {dataset, named, rows, origins};
    if (!named || !km_dataset_scan(dataset, &km_kernels, NULL, take_kernel, &work, error) ||
        !km_dataset_scan(dataset, &km_cases, NULL, take_case, &work, error) ||
        !km_dataset_scan(dataset, &km_origins, NULL, take_origin, &work, error))
        return NULL;
    g_autoptr(GPtrArray) programs = g_ptr_array_new_with_free_func((GDestroyNotify)km_program_free);
    g_autoptr(GHashTable) by_build = g_hash_table_new(km_id_hash, km_id_equal);
    for (size_t i = 0; i < km_batch_count(rows, &km_cases); i++) {
        const km_case *input = km_batch_row(rows, &km_cases, i);
        km_program *program = g_hash_table_lookup(by_build, &input->build);
        if (!program) {
            program = start_program(&work, input, error);
            if (!program)
                return NULL;
            g_ptr_array_add(programs, program);
            g_hash_table_insert(by_build, (km_id *)&input->build, program);
        }
        if (!add_case(&work, program, input, error))
            return NULL;
    }
    return g_steal_pointer(&programs);
}
