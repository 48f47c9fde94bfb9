/* Brings published datasets in, from files or by download. */
#ifndef KM_FORMATS_IMPORT_IMPORT_H
#define KM_FORMATS_IMPORT_IMPORT_H

#include "base/progress.h"
#include "formats/batch.h"
#include "formats/import/ir_files.h"

typedef struct {
    const char *name;
    const char *terms; /* shown before a download */
    const char *url;   /* the folder that holds `files` */
    const km_pinned_file *files;
    size_t file_count;
    km_pinned_ir ir;
    /* Whether a file in a folder is one to read. */
    bool (*wants)(const char *file_name);
    /* Adds one platform. Its machine's id must cover everything that the file says. */
    bool (*read)(const char *file_name, GBytes *contents, km_ir_files *ir, km_batch *into,
                 GError **error);
} km_importer;

/* Ends with NULL. */
extern const km_importer *const km_importers[];

typedef struct {
    const char *format;
    const char *path;   /* a folder or one file; NULL downloads */
    const char *mirror; /* replaces the importer's address; may be NULL */
    const char *output;
    const km_progress *progress;
    bool without_ir;
} km_import_request;

typedef struct {
    size_t kernels, cases, platforms; /* that were read */
    size_t new_platforms;             /* that the dataset did not hold yet */
    size_t ir_files;                  /* that a build was given */
} km_import_counts;

/* Reads everything before it writes anything. */
bool km_import(const km_import_request *request, km_import_counts *counts, GError **error);

#endif
