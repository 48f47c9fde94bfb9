/* A row for each measurement. */
#include "formats/text/csv.h"
#include "formats/export/export.h"
#include "formats/launch/team.h"
#include "formats/views/ranking.h"

/* The measurements' own numbers, which go out under their own names. */
#define NUMBERS                                                                                    \
    "time_s kernel_time_s energy_j transfer_bytes time_low_s time_high_s kernel_time_low_s "       \
    "kernel_time_high_s upload_s download_s compile_s memory_bytes idle_power_w peak_power_w "     \
    "temperature_c"

typedef struct {
    km_csv csv;
    const km_ranking *ranking;
    GPtrArray *numbers; /* their columns */
} table;

static void write_id(km_csv *csv, km_id id) {
    km_csv_text(csv, km_id_is_none(id) ? "" : km_hex(id).text);
}

char *km_csv_export_header(void) {
    return g_strdelimit(g_strdup("kernel case suite program name payload_bytes work_items platform "
                                 "device work_group outcome best tie devices " NUMBERS
                                 " machine choice run variant threads schedule reason"),
                        " ", ',');
}

static void write_row(const km_measurement *measured, const km_context *context, void *data) {
    table *out = data;
    km_csv *csv = &out->csv;
    write_id(csv, context->input.kernel);
    write_id(csv, measured->case_id);
    km_csv_text(csv, context->origin.suite);
    km_csv_text(csv, context->origin.program);
    km_csv_text(csv, *context->origin.name ? context->origin.name : context->kernel.entry);
    km_csv_int(csv, context->input.payload_bytes);
    km_csv_int(csv, context->input.work_items);
    km_csv_text(csv, context->machine.name);
    km_csv_text(csv, context->device.name);
    km_csv_text(csv, km_choice_work_group(&context->choice).text);
    km_csv_text(csv, km_outcome_names[measured->outcome]);
    const km_verdict *verdict =
        km_ranking_find(out->ranking, measured->case_id, context->device.machine);
    km_csv_int(csv, km_verdict_is_best(verdict, measured));
    km_csv_int(csv, !verdict || !verdict->decided);
    km_csv_int(csv, verdict ? (int64_t)verdict->count : 0);
    for (guint i = 0; i < out->numbers->len; i++) {
        const km_column *column = out->numbers->pdata[i];
        const void *cell = km_cell_get(column, measured).data;
        if (column->type == KM_COLUMN_INT)
            km_csv_int(csv, *(const int64_t *)cell);
        else
            km_csv_real(csv, *(const double *)cell);
    }
    write_id(csv, context->device.machine);
    write_id(csv, measured->choice);
    write_id(csv, measured->run);
    km_csv_text(csv, context->build.recipe);
    g_autofree char *schedule =
        context->choice.threads > 0 ? km_settings_schedule(context->choice.settings) : NULL;
    km_csv_int(csv, context->choice.threads);
    km_csv_text(csv, schedule ? schedule : "");
    km_csv_text(csv, measured->reason);
    km_csv_end_row(csv);
}

static bool write_csv(const km_export *job, FILE *stream, GError **error) {
    g_autoptr(km_ranking) ranking = km_ranking_read(job->dataset, NULL, error);
    if (!ranking)
        return false;
    g_autoptr(GPtrArray) numbers = g_ptr_array_new();
    g_auto(GStrv) names = g_strsplit(NUMBERS, " ", 0);
    for (char **name = names; *name; name++)
        g_ptr_array_add(numbers, (void *)km_table_column(&km_measurements, *name));
    table out = {{.stream = stream}, ranking, numbers};
    g_autofree char *header = km_csv_export_header();
    (void)fprintf(stream, "%s\n", header);
    return km_export_measurements(job, "outcome reason " NUMBERS, stream, write_row, &out, error);
}

const km_exporter km_csv_exporter = {.name = "csv",
                                     .summary = "a row for each measurement",
                                     .selections = KM_SELECT_MEASUREMENTS,
                                     .write_stream = write_csv};
