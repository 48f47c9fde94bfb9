#include "formats/export/export.h"

#include "base/named.h"
#include "formats/text/shapes.h"

#include "formats/c/tokens.h"

#include <string.h>
#include <unistd.h>

/* clang-format off */
#define EXPORTERS(X) \
    X(csv) \
    X(croissant) \
    X(oclgrind) \
    X(devmap) \
    X(cldrive) \
    X(programl) \
    X(t4)
/* clang-format on */

#define DECLARE(name) extern const km_exporter km_##name##_exporter;
#define ADDRESS(name) &km_##name##_exporter,
EXPORTERS(DECLARE)
const km_exporter *const km_exporters[] = {EXPORTERS(ADDRESS) NULL};

static bool check_request(const km_exporter *exporter, const km_export_request *request,
                          GError **error) {
    const struct {
        bool given;
        unsigned selection;
        const char *option;
    } selections[] = {
        {request->kernel != NULL, KM_SELECT_KERNEL, "--kernel"},
        {request->input != NULL, KM_SELECT_CASE, "--case"},
        {request->work_group != NULL, KM_SELECT_WORK_GROUP, "--work-group"},
        {request->all, KM_SELECT_ALL, "--all"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(selections); i++)
        if (selections[i].given && !(exporter->selections & selections[i].selection))
            return km_fail_usage(error, "the format %s does not take %s", exporter->name,
                                 selections[i].option);
    return request->path || exporter->write_stream ||
           km_fail_usage(error, "the format %s needs -o FOLDER", exporter->name);
}

bool km_export_file(const km_export *job, const char *name, km_stream_writer write, void *data,
                    GError **error) {
    g_autofree char *path = g_build_filename(job->request->path, name, NULL);
    return km_dataset_check_output(job->dataset, path, error) &&
           km_file_write(path, write, data, error);
}

typedef struct {
    const km_exporter *exporter;
    const km_export *job;
} streaming;

static bool write_stream(FILE *stream, void *data, GError **error) {
    const streaming *stage = data;
    return stage->exporter->write_stream(stage->job, stream, error);
}

static bool write_output(const km_exporter *exporter, const km_export *job, GError **error) {
    const char *path = job->request->path;
    if (!path)
        return exporter->write_stream(job, job->request->stream, error);
    if (!km_dataset_check_output(job->dataset, path, error))
        return false;
    const char *suffix = strrchr(path, '.');
    if (!exporter->write_folder ||
        (exporter->file_suffixes && suffix && km_word_in(suffix, exporter->file_suffixes)))
        return km_file_write(path, write_stream, &(streaming){exporter, job}, error);
    bool existed = access(path, F_OK) == 0;
    if (g_mkdir_with_parents(path, 0777) != 0)
        return km_fail_errno(error, "cannot make the folder %s", path);
    bool written = exporter->write_folder(job, error);
    if (!written && !existed)
        rmdir(path);
    return written;
}

bool km_export_run(const char *dataset_path, const km_export_request *request, GError **error) {
    const km_exporter *exporter = km_named_find(km_exporters, "format", request->format, error);
    if (!exporter || !check_request(exporter, request, error))
        return false;
    g_autoptr(km_dataset) dataset = km_dataset_open(dataset_path, error);
    g_autoptr(km_catalog) catalog = dataset ? km_catalog_read(dataset, error) : NULL;
    if (!catalog)
        return false;
    km_export job = {.request = request, .dataset = dataset, .catalog = catalog};
    if (request->kernel) {
        job.kernel = km_catalog_find_kernel(catalog, request->kernel, error);
        if (!job.kernel)
            return false;
    }
    if (request->input) {
        job.input = km_catalog_find_case(catalog, job.kernel, request->input, error);
        if (!job.input)
            return false;
    }
    return write_output(exporter, &job, error);
}

typedef struct {
    const km_export *job;
    FILE *stream;
    km_measurement_visitor visit;
    void *data;
    size_t selected;
    km_written_shape work_group;
} selection;

/* An imported choice may know only its width, and one of an OpenMP loop has no size at all. */
static bool has_work_group(const km_choice *choice, const km_written_shape *wanted) {
    km_shape shape = {{(uint64_t)choice->local_x, (uint64_t)MAX(choice->local_y, 1),
                       (uint64_t)MAX(choice->local_z, 1)}};
    return choice->local_x >= 0 && km_shape_matches(wanted, shape);
}

static bool select_measurement(const void *row, void *data, GError **error) {
    selection *select = data;
    const km_export *job = select->job;
    const char *work_group = job->request->work_group;
    km_context context;
    km_catalog_context(job->catalog, row, &context);
    if ((job->kernel && !km_id_same(job->kernel->id, context.kernel.id)) ||
        (job->input && !km_id_same(job->input->id, context.input.id)) ||
        (work_group && !has_work_group(&context.choice, &select->work_group)))
        return true;
    select->selected++;
    select->visit(row, &context, select->data);
    return !ferror(select->stream) || km_fail_errno(error, "cannot write the export");
}

bool km_export_measurements(const km_export *job, const char *columns, FILE *stream,
                            km_measurement_visitor visit, void *data, GError **error) {
    g_autofree char *with_key = g_strconcat("case choice run ", columns, NULL);
    selection select = {.job = job, .stream = stream, .visit = visit, .data = data};
    const char *work_group = job->request->work_group;
    if (work_group && !km_shape_parse(work_group, &select.work_group))
        return km_fail_usage(error, "--work-group takes a size such as 64 or 16x16, or 'auto'");
    if (!km_dataset_scan(job->dataset, &km_measurements, with_key, select_measurement, &select,
                         error))
        return false;
    if (select.selected == 0)
        km_progress_note(job->request->progress, "there are no measurements to export");
    return true;
}
