/* cldrive's CSV: a row for each timed launch. */
#include "formats/export/export.h"
#include "formats/text/csv.h"
#include "formats/variant.h"

#include <math.h>

typedef struct {
    km_csv csv;
    GHashTable *instances; /* from a case's id in the catalog to its number plus one */
} table;

static const char *outcome_name(km_outcome outcome) {
    switch (outcome) {
    case KM_OK:
        return "PASS";
    case KM_BUILD_FAILED:
        return "PROGRAM_COMPILATION_FAILURE";
    case KM_UNSUPPORTED:
        return "UNSUPPORTED_ARGUMENTS";
    case KM_TOO_LARGE:
        return "INVALID_DYNAMIC_PARAMS";
    case KM_DRIVER_ERROR:
        return "CL_ERROR";
    default:
        return "UNKNOWN_ERROR";
    }
}

static int64_t nanoseconds(double seconds) {
    return isfinite(seconds) ? llround(seconds * 1e9) : KM_MISSING;
}

static double sample_or(km_reals samples, size_t index, double otherwise) {
    return index < samples.count ? samples.values[index] : otherwise;
}

static int64_t group_items(const km_choice *choice) {
    int64_t items = choice->local_x;
    bool overflows = __builtin_mul_overflow(items, MAX(choice->local_y, 1), &items) ||
                     __builtin_mul_overflow(items, MAX(choice->local_z, 1), &items);
    return items > 0 && !overflows ? items : KM_MISSING;
}

static void write_rows(const km_measurement *measured, const km_context *context, void *data) {
    /* The format has no column that would tell a variant from its kernel, or one team from another.
     */
    if (context->choice.threads > 0 ||
        (*context->build.recipe && !g_str_equal(context->build.recipe, KM_TRANSLATION_RECIPE)))
        return;
    table *out = data;
    km_csv *csv = &out->csv;
    bool ok = measured->outcome == KM_OK;
    size_t launches = ok ? MAX(measured->kernel_samples.count, 1) : 1;
    int64_t instance = GPOINTER_TO_INT(g_hash_table_lookup(out->instances, &measured->case_id)) - 1;
    for (size_t i = 0; i < launches; i++) {
        km_csv_int(csv, instance);
        km_csv_text(csv, context->device.name);
        km_csv_text(csv, context->build.options);
        km_csv_text(csv, context->kernel.entry);
        km_csv_int(csv, KM_MISSING);
        km_csv_int(csv, KM_MISSING);
        km_csv_int(csv, context->input.work_items);
        km_csv_int(csv, group_items(&context->choice));
        km_csv_text(csv, outcome_name(measured->outcome));
        double transfer = sample_or(measured->upload_samples, i, measured->upload_s) +
                          sample_or(measured->download_samples, i, measured->download_s);
        double kernel = sample_or(measured->kernel_samples, i, measured->kernel_time_s);
        km_csv_int(csv, ok ? measured->transfer_bytes : KM_MISSING);
        km_csv_int(csv, ok ? nanoseconds(transfer) : KM_MISSING);
        km_csv_int(csv, ok ? nanoseconds(kernel) : KM_MISSING);
        km_csv_end_row(csv);
    }
}

static bool write_cldrive(const km_export *job, FILE *stream, GError **error) {
    g_autoptr(GHashTable) instances = g_hash_table_new(km_id_hash, km_id_equal);
    for (size_t i = 0; i < km_batch_count(job->catalog->rows, &km_cases); i++) {
        const km_case *input = km_batch_row(job->catalog->rows, &km_cases, i);
        g_hash_table_insert(instances, (void *)&input->id, GSIZE_TO_POINTER(i + 1));
    }
    (void)fputs("instance,device,build_opts,kernel,work_item_local_mem_size,"
                "work_item_private_mem_size,global_size,local_size,outcome,transferred_bytes,"
                "transfer_time_ns,kernel_time_ns\n",
                stream);
    return km_export_measurements(job,
                                  "outcome transfer_bytes kernel_time_s upload_s download_s "
                                  "kernel_samples upload_samples download_samples",
                                  stream, write_rows, &(table){{.stream = stream}, instances},
                                  error);
}

const km_exporter km_cldrive_exporter = {.name = "cldrive",
                                         .summary = "cldrive's CSV, a row for each timed launch",
                                         .selections = KM_SELECT_MEASUREMENTS,
                                         .write_stream = write_cldrive};
