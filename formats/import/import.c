#include "formats/import/import.h"

#include "base/named.h"
#include "formats/dataset.h"
#include "formats/text/sheet.h"
#include "formats/text/text.h"
#include "formats/writer.h"

#include <string.h>

extern const km_importer km_devmap_importer, km_coarsening_importer;
const km_importer *const km_importers[] = {&km_devmap_importer, &km_coarsening_importer, NULL};

typedef struct {
    const km_importer *importer;
    const km_import_request *request;
    km_ir_files *ir;
    km_batch *rows;
} reading;

static bool read_file(const reading *job, const char *path, GError **error) {
    g_autoptr(GBytes) contents = km_read_file(path, KM_MOST_SHEET_MEBIBYTES, error);
    g_autofree char *name = g_filename_display_basename(path);
    return contents && job->importer->read(name, contents, job->ir, job->rows, error);
}

static int compare_names(const void *a, const void *b) {
    return g_ascii_strcasecmp(*(char *const *)a, *(char *const *)b);
}

static bool read_folder(const reading *job, const char *folder, GError **error) {
    const km_importer *importer = job->importer;
    g_autoptr(GDir) listing = g_dir_open(folder, 0, error);
    if (!listing)
        return false;
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    for (const char *name; (name = g_dir_read_name(listing));)
        if (importer->wants(name))
            g_ptr_array_add(paths, g_build_filename(folder, name, NULL));
    if (!paths->len)
        return km_fail(error, "%s holds no %s file, such as %s", folder, importer->name,
                       importer->files[0].name);
    g_ptr_array_sort(paths, compare_names);
    for (guint i = 0; i < paths->len; i++)
        if (!read_file(job, paths->pdata[i], error))
            return false;
    return true;
}

static bool download_ir(const reading *job, GError **error) {
    const km_import_request *request = job->request;
    const km_pinned_ir *pinned = &job->importer->ir;
    g_autoptr(GError) failure = NULL;
    return request->without_ir || !pinned->url ||
           km_ir_files_download(job->ir, request->mirror ? request->mirror : pinned->url, pinned,
                                request->progress, &failure) ||
           km_fail(error, "%s; --no-ir imports without the IR", failure->message);
}

static bool read_download(const reading *job, GError **error) {
    const km_importer *importer = job->importer;
    const km_import_request *request = job->request;
    const char *url = request->mirror ? request->mirror : importer->url;
    km_progress_note(request->progress, "%s", importer->terms);
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    for (size_t i = 0; i < importer->file_count; i++) {
        km_progress_note(request->progress, "downloading %s from %s", importer->files[i].name, url);
        g_ptr_array_add(files, km_download(url, &importer->files[i], error));
        if (!files->pdata[i])
            return false;
    }
    bool ok = download_ir(job, error);
    for (size_t i = 0; ok && i < importer->file_count; i++)
        ok = importer->read(importer->files[i].name, files->pdata[i], job->ir, job->rows, error);
    return ok;
}

static bool read_source(reading job, GError **error) {
    const km_import_request *request = job.request;
    job.importer = km_named_find(km_importers, "importer", request->format, error);
    if (!job.importer)
        return false;
    if (!request->path)
        return read_download(&job, error);
    bool is_folder = g_file_test(request->path, G_FILE_TEST_IS_DIR);
    g_autofree char *folder =
        is_folder ? g_strdup(request->path) : g_path_get_dirname(request->path);
    return (request->without_ir || km_ir_files_read(job.ir, folder, error)) &&
           (is_folder ? read_folder : read_file)(&job, request->path, error);
}

/* Rows never change, so IR cannot be given to cases that are stored without it. */
static bool check_builds(const void *row, void *data, GError **error) {
    const reading *job = data;
    const km_case *stored = row, *read = km_batch_find(job->rows, &km_cases, stored->id);
    if (!read || km_id_same(read->build, stored->build))
        return true;
    const km_build *build = km_batch_find(job->rows, &km_builds, read->build);
    return !build->ir.size ||
           km_fail(error,
                   "%s already holds these cases without this IR; import into a new file, "
                   "or give --no-ir",
                   job->request->output);
}

static void note_unmatched(const reading *job) {
    size_t count = km_ir_files_count(job->ir), lacking = 0;
    for (size_t i = 0; count && i < km_batch_count(job->rows, &km_cases); i++) {
        const km_case *read = km_batch_row(job->rows, &km_cases, i);
        const km_build *build = km_batch_find(job->rows, &km_builds, read->build);
        lacking += !build->ir.size;
    }
    if (lacking)
        km_progress_note(job->request->progress,
                         "cases with no IR file, whose source will be compiled instead: %zu",
                         lacking);
    if (count > km_ir_files_used(job->ir))
        km_progress_note(job->request->progress, "IR files that belong to no case: %zu",
                         count - km_ir_files_used(job->ir));
}

static size_t count_new_platforms(const km_batch *rows, const km_batch *stored,
                                  const km_import_request *request) {
    size_t count = 0;
    for (size_t i = 0; i < km_batch_count(rows, &km_machines); i++) {
        const km_machine *machine = km_batch_row(rows, &km_machines, i);
        if (km_batch_find(stored, &km_machines, machine->id))
            continue;
        count++;
        for (size_t j = 0; j < km_batch_count(stored, &km_machines); j++) {
            const km_machine *other = km_batch_row(stored, &km_machines, j);
            if (strcmp(other->name, machine->name) == 0)
                km_progress_note(request->progress,
                                 "%s already holds different data for '%s' (%.8s); this is added "
                                 "as a separate platform (%.8s)",
                                 request->output, other->name, km_hex(other->id).text,
                                 km_hex(machine->id).text);
        }
    }
    return count;
}

bool km_import(const km_import_request *request, km_import_counts *counts, GError **error) {
    g_autoptr(km_batch) rows = km_batch_new();
    g_autoptr(km_ir_files) ir = km_ir_files_new();
    reading job = {.request = request, .ir = ir, .rows = rows};
    if (!read_source(job, error))
        return false;
    note_unmatched(&job);
    g_autoptr(km_writer) writer = km_writer_open(request->output, error);
    g_autoptr(km_dataset) dataset = writer ? km_dataset_open(request->output, error) : NULL;
    g_autoptr(km_batch) stored = km_batch_new();
    if (!dataset || !km_dataset_load(dataset, &km_machines, "name", stored, error) ||
        !km_dataset_scan(dataset, &km_cases, "id build", check_builds, &job, error))
        return false;
    *counts = (km_import_counts){
        .kernels = km_batch_count(rows, &km_kernels),
        .cases = km_batch_count(rows, &km_cases),
        .platforms = km_batch_count(rows, &km_machines),
        .new_platforms = count_new_platforms(rows, stored, request),
        .ir_files = km_ir_files_used(ir),
    };
    if (counts->new_platforms)
        km_writer_add_batch(writer, rows);
    return km_writer_finish(writer, error);
}
