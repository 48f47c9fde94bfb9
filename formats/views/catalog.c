#include "formats/views/catalog.h"

#include <string.h>

enum { LISTED_CANDIDATES = 20 };

km_catalog *km_catalog_read(km_dataset *dataset, GError **error) {
    static const struct {
        const km_table *table;
        const char *columns;
    } wanted[] = {
        {&km_kernels, "kind entry outcome reason"},
        {&km_origins, NULL},
        {&km_builds, "kernel recipe options"},
        {&km_cases, "kernel build source name size payload_bytes transfer_bytes work_items"},
        {&km_choices, NULL},
        {&km_devices, NULL},
        {&km_machines, NULL},
    };
    g_autoptr(km_catalog) catalog = g_new(km_catalog, 1);
    *catalog = (km_catalog){km_batch_new(), g_hash_table_new(km_id_hash, km_id_equal)};
    for (size_t i = 0; i < G_N_ELEMENTS(wanted); i++)
        if (!km_dataset_load(dataset, wanted[i].table, wanted[i].columns, catalog->rows, error))
            return NULL;
    for (size_t i = km_batch_count(catalog->rows, &km_origins); i-- > 0;) {
        const km_origin *origin = km_batch_row(catalog->rows, &km_origins, i);
        g_hash_table_insert(catalog->first_origins, (void *)&origin->kernel, (void *)origin);
    }
    return g_steal_pointer(&catalog);
}

void km_catalog_free(km_catalog *catalog) {
    if (!catalog)
        return;
    g_hash_table_unref(catalog->first_origins);
    km_batch_free(catalog->rows);
    g_free(catalog);
}

/* The distinct rows that match, and a line on each of the first few. */
typedef struct {
    GHashTable *rows;
    GString *lines;
    const void *last;
} matches;

static matches no_matches(void) {
    return (matches){g_hash_table_new(NULL, NULL), g_string_new(NULL), NULL};
}

static bool add_match(matches *found, const void *row) {
    found->last = row;
    return g_hash_table_add(found->rows, (void *)row) &&
           g_hash_table_size(found->rows) <= LISTED_CANDIDATES;
}

static const void *only_match(matches found, const char *noun, const char *wanted, GError **error) {
    guint count = g_hash_table_size(found.rows);
    if (count == 0)
        km_fail(error, "no %s matches '%s'", noun, wanted);
    if (count > 1)
        km_fail(error, "%u %ss match '%s'; name one by its id:%s%s", count, noun, wanted,
                found.lines->str, count > LISTED_CANDIDATES ? "\n  ..." : "");
    g_hash_table_unref(found.rows);
    g_string_free(found.lines, true);
    return count == 1 ? found.last : NULL;
}

static bool starts_id(const char *text, km_id id) {
    return *text && g_ascii_strncasecmp(text, km_hex(id).text, strlen(text)) == 0;
}

static void add_kernel(matches *found, const km_kernel *kernel, const km_origin *origin) {
    if (!kernel || !add_match(found, kernel))
        return;
    g_string_append_printf(found->lines, "\n  %.12s  ", km_hex(kernel->id).text);
    if (origin)
        g_string_append_printf(found->lines, "%s/%s/%s  %s", origin->suite, origin->program,
                               origin->name, origin->path);
    else
        g_string_append(found->lines, kernel->entry);
}

static bool is_named(const km_origin *origin, const char *wanted) {
    g_autofree char *full = g_strjoin("/", origin->suite, origin->program, origin->name, NULL);
    return strcmp(wanted, origin->name) == 0 || strcmp(wanted, full) == 0 ||
           strcmp(wanted, full + strlen(origin->suite) + 1) == 0;
}

const km_kernel *km_catalog_find_kernel(const km_catalog *catalog, const char *wanted,
                                        GError **error) {
    matches found = no_matches();
    for (size_t i = 0; i < km_batch_count(catalog->rows, &km_origins); i++) {
        const km_origin *origin = km_batch_row(catalog->rows, &km_origins, i);
        if (is_named(origin, wanted))
            add_kernel(&found, km_batch_find(catalog->rows, &km_kernels, origin->kernel), origin);
    }
    /* A name such as "add" is also the start of some ids, so those come last. */
    for (int by_id = 0; by_id < 2 && !found.last; by_id++) {
        for (size_t i = 0; i < km_batch_count(catalog->rows, &km_kernels); i++) {
            const km_kernel *kernel = km_batch_row(catalog->rows, &km_kernels, i);
            if (by_id ? starts_id(wanted, kernel->id) : strcmp(wanted, kernel->entry) == 0)
                add_kernel(&found, kernel,
                           g_hash_table_lookup(catalog->first_origins, &kernel->id));
        }
    }
    return only_match(found, "kernel", wanted, error);
}

const km_case *km_catalog_find_case(const km_catalog *catalog, const km_kernel *kernel,
                                    const char *wanted, GError **error) {
    matches found = no_matches();
    for (int by_id = 0; by_id < 2 && !found.last; by_id++) {
        for (size_t i = 0; i < km_batch_count(catalog->rows, &km_cases); i++) {
            const km_case *input = km_batch_row(catalog->rows, &km_cases, i);
            if ((!kernel || km_id_same(input->kernel, kernel->id)) &&
                (by_id ? starts_id(wanted, input->id) : strcmp(wanted, input->name) == 0) &&
                add_match(&found, input))
                g_string_append_printf(found.lines, "\n  %s  %s", km_hex(input->id).text,
                                       input->name);
        }
    }
    return only_match(found, "case", wanted, error);
}

static void copy_or_clear(const km_table *table, const void *row, void *into) {
    if (row)
        memcpy(into, row, table->row_size);
    else
        km_row_clear(table, into);
}

static void look_up(const km_catalog *catalog, const km_table *table, km_id id, void *into) {
    copy_or_clear(table, km_batch_find(catalog->rows, table, id), into);
}

void km_catalog_context(const km_catalog *catalog, const km_measurement *measurement,
                        km_context *context) {
    look_up(catalog, &km_cases, measurement->case_id, &context->input);
    look_up(catalog, &km_kernels, context->input.kernel, &context->kernel);
    copy_or_clear(&km_origins, g_hash_table_lookup(catalog->first_origins, &context->input.kernel),
                  &context->origin);
    look_up(catalog, &km_choices, measurement->choice, &context->choice);
    km_id variant = context->choice.build;
    look_up(catalog, &km_builds, km_id_is_none(variant) ? context->input.build : variant,
            &context->build);
    look_up(catalog, &km_devices, context->choice.device, &context->device);
    look_up(catalog, &km_machines, context->device.machine, &context->machine);
}

km_work_group_text km_choice_work_group(const km_choice *choice) {
    if (choice->local_x <= 0)
        return choice->local_x == 0 ? (km_work_group_text){"auto"} : (km_work_group_text){""};
    const int64_t sizes[] = {choice->local_x, choice->local_y, choice->local_z};
    int dimensions = sizes[2] > 1 ? 3 : sizes[1] > 1 ? 2 : 1;
    km_work_group_text shape;
    for (int i = 0, used = 0; i < dimensions; i++)
        used += g_snprintf(shape.text + used, sizeof shape.text - (size_t)used,
                           "%s%" G_GINT64_FORMAT, i ? "x" : "", sizes[i]);
    return shape;
}
