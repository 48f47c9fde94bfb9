#include "formats/views/detail.h"

#include "formats/launch/team.h"
#include "formats/views/catalog.h"
#include "formats/views/ranking.h"

#include <string.h>

typedef struct {
    km_dataset *dataset;
    const km_catalog *catalog;
    km_id kernel;
    bool samples;
    json_t *plans;
    GHashTable *cases; /* from an id to the case's object */
    const km_ranking *ranking;
} gathering;

static json_t *cell_json(const km_column *column, km_bytes cell) {
    switch (column->type) {
    case KM_COLUMN_ID: {
        km_id id = *(const km_id *)cell.data;
        return km_id_is_none(id) ? json_null() : json_string(km_hex(id).text);
    }
    case KM_COLUMN_ENUM:
        return json_string(column->names[*(const int *)cell.data]);
    case KM_COLUMN_INT: {
        int64_t value = *(const int64_t *)cell.data;
        return value == KM_MISSING ? json_null() : json_integer(value);
    }
    case KM_COLUMN_REAL:
        return km_json_real(*(const double *)cell.data);
    case KM_COLUMN_TEXT:
        return json_string(cell.data);
    case KM_COLUMN_BYTES:
        return km_json_bytes(cell.data, cell.size);
    default: {
        json_t *list = json_array();
        for (size_t i = 0; i < cell.size / sizeof(double); i++)
            json_array_append_new(list, km_json_real(((const double *)cell.data)[i]));
        return list;
    }
    }
}

static json_t *row_json(const km_table *table, const void *row, bool reals) {
    json_t *object = json_object();
    for (size_t i = 0; i < table->column_count; i++) {
        const km_column *column = &table->columns[i];
        if (reals || column->type != KM_COLUMN_REALS)
            json_object_set_new(object, column->name, cell_json(column, km_cell_get(column, row)));
    }
    return object;
}

static json_t *fetch_json(km_dataset *dataset, const km_table *table, km_id key, GError **error) {
    g_autoptr(km_batch) batch = km_batch_new();
    const void *row = km_dataset_fetch(dataset, table, key, batch, error);
    return row ? row_json(table, row, false) : NULL;
}

static void prepare_case(gathering *job, const km_case *input, json_t *object) {
    json_t *launch = json_loads(km_json_get_text(object, "launch"), 0, NULL);
    json_object_set_new(object, "launch", launch ? launch : json_null());
    json_object_set_new(object, "measurements", json_array());
    json_object_set_new(object, "verdicts", json_array());
    g_hash_table_insert(job->cases, (void *)&input->id, object);
}

/* Lists the kernel's rows of one of the catalog's tables, whole. */
static bool add_rows(gathering *job, const km_table *table, json_t *detail, GError **error) {
    const km_column *owner = km_table_column(table, "kernel");
    json_t *list = json_array();
    json_object_set_new(detail, table->name, list);
    for (size_t i = 0; i < km_batch_count(job->catalog->rows, table); i++) {
        const void *row = km_batch_row(job->catalog->rows, table, i);
        if (!km_id_equal(km_cell_get(owner, row).data, &job->kernel))
            continue;
        json_t *object = fetch_json(job->dataset, table, km_row_key(table, row), error);
        if (!object)
            return false;
        json_array_append_new(list, object);
        if (table == &km_cases)
            prepare_case(job, row, object);
    }
    return true;
}

static bool add_plan(const void *row, void *data, GError **error G_GNUC_UNUSED) {
    const gathering *job = data;
    if (km_id_same(((const km_plan *)row)->kernel, job->kernel))
        json_array_append_new(job->plans, row_json(&km_plans, row, false));
    return true;
}

static bool add_measurement(const void *row, void *data, GError **error G_GNUC_UNUSED) {
    const km_measurement *measured = row;
    const gathering *job = data;
    json_t *input = g_hash_table_lookup(job->cases, &measured->case_id);
    if (!input)
        return true;
    km_context context;
    km_catalog_context(job->catalog, measured, &context);
    const km_verdict *verdict =
        km_ranking_find(job->ranking, measured->case_id, context.device.machine);
    bool best = km_verdict_is_best(verdict, measured);
    json_t *object =
        json_pack("{sssssssssb}", "platform", context.machine.name, "device", context.device.name,
                  "work_group", km_choice_work_group(&context.choice).text, "variant",
                  context.build.recipe, "best", best);
    if (context.choice.threads > 0) {
        g_autofree char *schedule = km_settings_schedule(context.choice.settings);
        json_object_update_new(object,
                               json_pack("{sIss}", "threads", (json_int_t)context.choice.threads,
                                         "schedule", schedule));
    }
    json_object_update_new(object, row_json(&km_measurements, row, job->samples));
    json_array_append_new(json_object_get(input, "measurements"), object);
    if (best)
        json_array_append_new(json_object_get(input, "verdicts"),
                              json_pack("{sssssIsb}", "platform", context.machine.name, "winner",
                                        context.device.name, "devices", (json_int_t)verdict->count,
                                        "decided", verdict->decided));
    return true;
}

static bool add_measurements(gathering *job, GError **error) {
    if (g_hash_table_size(job->cases) == 0)
        return true;
    /* The samples are most of a file. */
    g_autoptr(GString) columns = g_string_new(NULL);
    for (size_t i = 0; i < km_measurements.column_count; i++)
        if (job->samples || km_measurements.columns[i].type != KM_COLUMN_REALS)
            g_string_append_printf(columns, "%s ", km_measurements.columns[i].name);
    g_autoptr(km_ranking) ranking = km_ranking_read(job->dataset, job->cases, error);
    job->ranking = ranking;
    return ranking && km_dataset_scan(job->dataset, &km_measurements, columns->str, add_measurement,
                                      job, error);
}

json_t *km_kernel_detail(km_dataset *dataset, const char *wanted, bool samples, GError **error) {
    g_autoptr(km_catalog) catalog = km_catalog_read(dataset, error);
    const km_kernel *kernel = catalog ? km_catalog_find_kernel(catalog, wanted, error) : NULL;
    g_autoptr(json_t) detail = kernel ? fetch_json(dataset, &km_kernels, kernel->id, error) : NULL;
    if (!detail)
        return NULL;
    g_autoptr(json_t) plans = json_array();
    g_autoptr(GHashTable) cases = g_hash_table_new(km_id_hash, km_id_equal);
    gathering job = {dataset, catalog, kernel->id, samples, plans, cases, NULL};
    bool read = add_rows(&job, &km_origins, detail, error) &&
                add_rows(&job, &km_builds, detail, error) &&
                json_object_set(detail, "plans", plans) == 0 &&
                km_dataset_scan(dataset, &km_plans, NULL, add_plan, &job, error) &&
                add_rows(&job, &km_cases, detail, error) && add_measurements(&job, error);
    return read ? g_steal_pointer(&detail) : NULL;
}
