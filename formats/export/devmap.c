/* Like DevMap itself, each file sets one host processor against one other device. */
#include "formats/devmap.h"
#include "formats/export/export.h"
#include "formats/hardware.h"
#include "formats/text/csv.h"
#include "formats/views/ranking.h"

#include <string.h>

typedef struct {
    const km_export *job;
    km_batch *rows; /* inputs, kernels' sources and Grewe's features */
    km_ranking *ranking;
    GHashTable *features; /* by build */
    GArray *pairs;
} export_data;

typedef struct {
    const export_data *data;
    const km_machine *machine;
    const km_device *devices[2];
    char *platform; /* fit for a file's name, and unique */
} pair;

static void clear_pair(void *item) {
    g_free(((pair *)item)->platform);
}

static void release(export_data *data) {
    g_clear_pointer(&data->rows, km_batch_free);
    g_clear_pointer(&data->ranking, km_ranking_free);
    g_clear_pointer(&data->features, g_hash_table_unref);
    g_clear_pointer(&data->pairs, g_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(export_data, release)

/* Whether both devices finished the case; their times are then in DevMap's unit. */
static bool find_times(const pair *both, km_id case_id, double *times) {
    const km_verdict *verdict = km_ranking_find(both->data->ranking, case_id, both->machine->id);
    size_t found = 0;
    for (size_t i = 0; verdict && i < verdict->count; i++) {
        const km_standing *standing = &verdict->standings[i];
        for (size_t side = 0; side < 2; side++) {
            if (standing->outcome == KM_OK &&
                km_id_same(standing->device, both->devices[side]->id)) {
                times[side] = standing->time.value * KM_DEVMAP_UNITS_PER_SECOND;
                found++;
            }
        }
    }
    return found == 2;
}

static char *name_benchmark(const km_origin *origin, const km_kernel *kernel) {
    g_autofree char *program = g_strdup(origin ? origin->program : "");
    g_autofree char *name = g_strdup(origin ? origin->name : kernel->entry);
    return g_strjoin("-", origin ? origin->suite : "", g_strdelimit(program, "-", '_'),
                     g_strdelimit(name, "-", '_'), NULL);
}

static void write_inputs(km_csv *csv, const pair *both, const km_case *input) {
    const export_data *data = both->data;
    const km_representation *features = g_hash_table_lookup(data->features, &input->build);
    bool counted = features && features->values.count == KM_DEVMAP_FEATURE_COUNT;
    for (size_t f = 0; f < KM_DEVMAP_FEATURE_COUNT; f++)
        km_csv_real(csv, counted ? features->values.values[f] : NAN);
    /* The best work-group size is known only after running, so it would leak the label. DevMap
     * writes 0 where the program fixes none. */
    km_input own = {input->id, both->machine->id, input->transfer_bytes, 0};
    const km_input *stored = km_batch_find(data->rows, &km_inputs, km_row_key(&km_inputs, &own));
    km_csv_int(csv, (stored ? stored : &own)->transfer_bytes);
    km_csv_int(csv, (stored ? stored : &own)->work_group);
}

static void write_case(km_csv *csv, const pair *both, const km_case *input, const km_kernel *kernel,
                       const double *times) {
    const km_origin *origin =
        g_hash_table_lookup(both->data->job->catalog->first_origins, &input->kernel);
    g_autofree char *benchmark = name_benchmark(origin, kernel);
    km_csv_text(csv, benchmark);
    if (*input->name)
        km_csv_text(csv, input->name);
    else
        km_csv_int(csv, input->size);
    write_inputs(csv, both, input);
    km_csv_text(csv, km_devmap_sides[times[1] < times[0]]);
    for (size_t side = 0; side < 2; side++) {
        char text[G_ASCII_DTOSTR_BUF_SIZE];
        km_csv_text(csv, g_ascii_formatd(text, sizeof text, KM_DEVMAP_NUMBER_FORMAT, times[side]));
    }
    km_csv_text(csv, kernel->source);
    km_csv_text(csv, "");
}

static bool needs_hardware_columns(const pair *both) {
    for (size_t side = 0; side < 2; side++)
        if (strcmp(both->devices[side]->name, km_devmap_implied_device(both->platform, side)) !=
                0 ||
            both->devices[side]->type != (side ? KM_DEVICE_GPU : KM_DEVICE_CPU))
            return true;
    return false;
}

static bool write_pair(FILE *stream, void *item, GError **error) {
    (void)error;
    const pair *both = item;
    const km_export *job = both->data->job;
    bool hardware = needs_hardware_columns(both);
    km_csv csv = {.stream = stream};
    km_csv_text(&csv, "");
    for (size_t c = 0; c < (hardware ? KM_DEVMAP_COLUMN_COUNT : KM_DEVMAP_DEVICE_CPU); c++)
        km_csv_text(&csv, km_devmap_columns[c].name);
    km_csv_end_row(&csv);

    int64_t written = 0, measured = 0;
    for (size_t i = 0; i < km_batch_count(job->catalog->rows, &km_cases); i++) {
        const km_case *input = km_batch_row(job->catalog->rows, &km_cases, i);
        const km_kernel *kernel = km_batch_find(both->data->rows, &km_kernels, input->kernel);
        double times[2];
        measured += km_ranking_find(both->data->ranking, input->id, both->machine->id) != NULL;
        if (!kernel || !find_times(both, input->id, times))
            continue;
        km_csv_int(&csv, written++);
        write_case(&csv, both, input, kernel, times);
        for (size_t side = 0; hardware && side < 2; side++)
            km_csv_text(&csv, both->devices[side]->name);
        for (size_t side = 0; hardware && side < 2; side++)
            km_csv_text(&csv, km_device_type_names[both->devices[side]->type]);
        km_csv_end_row(&csv);
    }
    km_progress_note(job->request->progress,
                     "%s: %" G_GINT64_FORMAT " of %" G_GINT64_FORMAT
                     " cases finished on both devices; the CPU columns are %s and the GPU columns "
                     "%s%s",
                     both->platform, written, measured, both->devices[0]->name,
                     both->devices[1]->name,
                     both->devices[1]->type == KM_DEVICE_GPU ? "" : ", which is not a GPU");
    return true;
}

static bool is_taken(const GArray *pairs, const char *platform) {
    for (guint i = 0; i < pairs->len; i++)
        if (strcmp(g_array_index(pairs, pair, i).platform, platform) == 0)
            return true;
    return false;
}

static void add_pair(export_data *data, pair both) {
    const km_batch *rows = data->job->catalog->rows;
    bool any = false;
    double times[2];
    for (size_t i = 0; !any && i < km_batch_count(rows, &km_cases); i++)
        any = find_times(&both, ((const km_case *)km_batch_row(rows, &km_cases, i))->id, times);
    if (!any)
        return;
    g_autofree char *name =
        g_strcanon(g_ascii_strdown(both.machine->name, -1), G_CSET_a_2_z G_CSET_DIGITS "_", '-');
    both.platform = g_strdup_printf("%.200s", name);
    for (int n = 2; is_taken(data->pairs, both.platform); n++) {
        g_free(both.platform);
        both.platform = g_strdup_printf("%.200s-%d", name, n);
    }
    g_array_append_val(data->pairs, both);
}

/* The largest CPU meets every GPU. Where all devices are of a kind, the smallest meets the rest. */
static void pair_devices(export_data *data, const km_machine *machine) {
    const km_batch *rows = data->job->catalog->rows;
    g_autoptr(GHashTable) measured = g_hash_table_new(km_id_hash, km_id_equal);
    for (size_t i = 0; i < km_ranking_count(data->ranking); i++) {
        const km_verdict *verdict = km_ranking_verdict(data->ranking, i);
        for (size_t s = 0; s < verdict->count && km_id_same(verdict->machine, machine->id); s++)
            g_hash_table_add(
                measured, (void *)km_batch_find(rows, &km_devices, verdict->standings[s].device));
    }
    guint count, host = 0;
    g_autofree const km_device **devices = (void *)g_hash_table_get_keys_as_array(measured, &count);
    qsort((void *)devices, count, sizeof *devices, km_larger_device_first);
    while (host < count && devices[host]->type != KM_DEVICE_CPU)
        host++;
    if (count && (host == 0 || host == count))
        host = count - 1;
    for (guint other = 0; other < host; other++)
        add_pair(data, (pair){data, machine, {devices[host], devices[other]}, NULL});
}

static bool read_features(export_data *data, GError **error) {
    const km_export *job = data->job;
    g_autoptr(GArray) builds = g_array_new(false, false, sizeof(km_id));
    for (size_t i = 0; i < km_ranking_count(data->ranking); i++) {
        const km_case *input = km_batch_find(job->catalog->rows, &km_cases,
                                             km_ranking_verdict(data->ranking, i)->case_id);
        if (input)
            g_array_append_val(builds, input->build);
    }
    if (!job->request->represent(job->dataset, "grewe", (const km_id *)builds->data, builds->len,
                                 data->rows, error))
        return false;
    for (size_t i = 0; i < km_batch_count(data->rows, &km_representations); i++) {
        const km_representation *row = km_batch_row(data->rows, &km_representations, i);
        g_hash_table_insert(data->features, (void *)&row->build, (void *)row);
    }
    return true;
}

static bool prepare(export_data *data, const km_export *job, GError **error) {
    *data = (export_data){job, km_batch_new(), km_ranking_read(job->dataset, NULL, error),
                          g_hash_table_new(km_id_hash, km_id_equal),
                          g_array_new(false, false, sizeof(pair))};
    g_array_set_clear_func(data->pairs, clear_pair);
    if (!data->ranking)
        return false;
    for (size_t i = 0; i < km_batch_count(job->catalog->rows, &km_machines); i++)
        pair_devices(data, km_batch_row(job->catalog->rows, &km_machines, i));
    if (!data->pairs->len)
        return km_fail(error, "DevMap's format needs cases that finished on two devices of one "
                              "machine, and there are none");
    return km_dataset_load(job->dataset, &km_inputs, NULL, data->rows, error) &&
           km_dataset_load(job->dataset, &km_kernels, "entry source", data->rows, error) &&
           read_features(data, error);
}

static bool write_stream(const km_export *job, FILE *stream, GError **error) {
    g_auto(export_data) data = {0};
    if (!prepare(&data, job, error))
        return false;
    if (data.pairs->len > 1)
        return km_fail_usage(error, "there are %u pairs of devices, a file each; use -o FOLDER",
                             data.pairs->len);
    return write_pair(stream, data.pairs->data, error);
}

static bool write_folder(const km_export *job, GError **error) {
    g_auto(export_data) data = {0};
    bool ok = prepare(&data, job, error);
    for (guint i = 0; ok && i < data.pairs->len; i++) {
        pair *both = &g_array_index(data.pairs, pair, i);
        g_autofree char *name = g_strconcat(KM_DEVMAP_FILE_PREFIX, both->platform, ".csv", NULL);
        ok = km_export_file(job, name, write_pair, both, error);
    }
    return ok;
}

const km_exporter km_devmap_exporter = {
    .name = "devmap",
    .summary = "DevMap's CSV, a file for each pair of a CPU and another device",
    .file_suffixes = ".csv",
    .write_stream = write_stream,
    .write_folder = write_folder,
};
