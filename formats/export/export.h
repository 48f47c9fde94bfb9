/* Writes a dataset in another format. A format is one file, and one line in export.c. */
#ifndef KM_FORMATS_EXPORT_EXPORT_H
#define KM_FORMATS_EXPORT_EXPORT_H

#include "base/progress.h"
#include "formats/files.h"
#include "formats/views/catalog.h"

/* What the user asked for; any pointer but `format`, `stream` and `represent` may be NULL. */
typedef struct {
    const char *format, *path;
    FILE *stream; /* takes a one-file format when there is no path */
    const char *kernel, *input, *work_group;
    bool all;
    const km_progress *progress;
    /* Adds each build's representation to a batch; formats/ cannot compute one itself. */
    bool (*represent)(km_dataset *dataset, const char *name, const km_id *builds, size_t count,
                      km_batch *into, GError **error);
} km_export_request;

typedef struct {
    const km_export_request *request;
    km_dataset *dataset;
    const km_catalog *catalog;
    /* The catalog's rows for the request's --kernel and --case, or NULL. */
    const km_kernel *kernel;
    const km_case *input;
} km_export;

enum { KM_SELECT_KERNEL = 1, KM_SELECT_CASE = 2, KM_SELECT_WORK_GROUP = 4, KM_SELECT_ALL = 8 };

typedef struct {
    const char *name, *summary;
    unsigned selections; /* those it takes; the others are refused for it */
    /* With both writers, a path is a folder unless it ends in one of these, which have spaces
     * between. */
    const char *file_suffixes;
    /* The stream need not be checked for errors. The folder is the request's path, and exists;
     * km_export_file writes in it. */
    bool (*write_stream)(const km_export *job, FILE *stream, GError **error);
    bool (*write_folder)(const km_export *job, GError **error);
} km_exporter;

/* Ends with NULL. */
extern const km_exporter *const km_exporters[];

bool km_export_run(const char *dataset_path, const km_export_request *request, GError **error);

/* Writes one file of the folder, whole or not at all, and never over the dataset. */
bool km_export_file(const km_export *job, const char *name, km_stream_writer write, void *data,
                    GError **error);

/* Visits the measurements that --kernel, --case and --work-group select. `columns` are those that
 * are needed beside the key. */
typedef void (*km_measurement_visitor)(const km_measurement *measurement, const km_context *context,
                                       void *data);
enum { KM_SELECT_MEASUREMENTS = KM_SELECT_KERNEL | KM_SELECT_CASE | KM_SELECT_WORK_GROUP };
bool km_export_measurements(const km_export *job, const char *columns, FILE *stream,
                            km_measurement_visitor visit, void *data, GError **error);

/* The first line of the CSV export, without its end. */
char *km_csv_export_header(void);

#endif
