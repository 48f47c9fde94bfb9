/* Cases as files for Oclgrind, so that an independent tool can judge the plans. */
#include "formats/export/export.h"
#include "formats/export/simulation.h"
#include "formats/text/shapes.h"
#include "formats/variant.h"

#include <inttypes.h>
#include <string.h>

enum { NAME_LETTERS = 64, ID_DIGITS = 16 };

typedef enum { PICK_FIRST, PICK_SMALLEST, PICK_LARGEST, PICK_GIVEN } pick_rule;

typedef struct {
    pick_rule rule;
    km_shape given;
} group_wish;

static bool parse_wish(const char *text, group_wish *wish, GError **error) {
    *wish = (group_wish){PICK_GIVEN, {{1, 1, 1}}};
    km_written_shape given;
    if (!text)
        wish->rule = PICK_FIRST;
    else if (g_ascii_strcasecmp(text, "smallest") == 0)
        wish->rule = PICK_SMALLEST;
    else if (g_ascii_strcasecmp(text, "largest") == 0)
        wish->rule = PICK_LARGEST;
    else if (km_shape_parse(text, &given) && given.sides)
        wish->given = given.shape;
    else
        return km_fail_usage(error, "--work-group takes a size such as 64 or 16x16, "
                                    "'smallest' or 'largest'");
    return true;
}

/* Where a case leaves the size to the driver, single items are a size that always divides it. */
static km_shape pick_group(const km_launch *launch, const group_wish *wish) {
    if (wish->rule == PICK_GIVEN)
        return wish->given;
    km_shape best = {{1, 1, 1}};
    uint64_t most = 0;
    for (size_t i = 0; i < launch->work_group_count; i++) {
        uint64_t items = km_shape_items(launch->work_groups[i]);
        if (items && (!most || (wish->rule == PICK_SMALLEST && items < most) ||
                      (wish->rule == PICK_LARGEST && items > most))) {
            best = launch->work_groups[i];
            most = items;
        }
    }
    return best;
}

static char *file_name(const char *entry, km_id input, km_shape group) {
    g_autofree char *safe =
        g_strcanon(g_strndup(entry, NAME_LETTERS), G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS, '_');
    return g_strdup_printf("%s_%.*s_%" PRIu64 "x%" PRIu64 "x%" PRIu64, safe, ID_DIGITS,
                           km_hex(input).text, group.size[0], group.size[1], group.size[2]);
}

static bool fetch_blobs(km_dataset *dataset, const km_launch *launch, km_batch *rows,
                        km_bytes *blobs, GError **error) {
    for (size_t i = 0; i < launch->allocation_count; i++) {
        if (km_id_is_none(launch->allocations[i].blob))
            continue;
        const km_blob *blob =
            km_dataset_fetch(dataset, &km_blobs, launch->allocations[i].blob, rows, error);
        if (!blob)
            return false;
        blobs[i] = blob->data;
    }
    return true;
}

static bool write_case(const km_export *job, km_id id, const group_wish *wish, size_t *written,
                       GError **error) {
    g_autoptr(km_batch) rows = km_batch_new();
    const km_case *input = km_dataset_fetch(job->dataset, &km_cases, id, rows, error);
    if (!input || !*input->launch)
        return input != NULL;
    g_autoptr(km_launch) launch = km_launch_parse(input->launch, error);
    const km_build *build =
        launch ? km_dataset_fetch(job->dataset, &km_builds, input->build, rows, error) : NULL;
    const km_kernel *kernel =
        build ? km_dataset_fetch(job->dataset, &km_kernels, input->kernel, rows, error) : NULL;
    if (!kernel)
        return false;
    if (launch->command)
        return true;
    if (launch->is_loop) {
        g_autoptr(km_launch) loop = launch;
        launch = km_variant_launch(KM_TRANSLATION_RECIPE, loop);
        km_id translation = km_variant_id(build, KM_TRANSLATION_RECIPE);
        if (!km_batch_find(job->catalog->rows, &km_builds, translation)) {
            km_progress_note(job->request->progress,
                             "%s is left out: it has no translation to OpenCL", kernel->entry);
            return true;
        }
        build = km_dataset_fetch(job->dataset, &km_builds, translation, rows, error);
        if (!build)
            return false;
    }
    g_autofree km_bytes *blobs = g_new0(km_bytes, launch->allocation_count);
    km_simulation simulation = {
        km_build_source(build, kernel), build->options, kernel->entry, launch,
        pick_group(launch, wish),       blobs};
    g_autofree char *name = file_name(kernel->entry, id, simulation.work_group);
    if (!km_shape_divides(simulation.work_group, launch->global)) {
        km_progress_note(job->request->progress,
                         "%s is left out: the work-group size does not divide its global size",
                         name);
        return true;
    }
    const char *obstacle = km_oclgrind_obstacle(&simulation);
    if (obstacle)
        km_progress_note(job->request->progress,
                         "%s has %s, which no .sim file can hold; it is written as .json and .bin "
                         "files for a host program",
                         name, obstacle);
    ++*written;
    return fetch_blobs(job->dataset, launch, rows, blobs, error) &&
           km_oclgrind_write(&simulation, job->request->path, name, error);
}

/* Imported cases have no launch. */
static bool is_wanted(const km_export *job, const km_case *input) {
    if (job->input)
        return km_id_same(job->input->id, input->id);
    return input->source != KM_CASE_IMPORTED &&
           (!job->kernel || km_id_same(job->kernel->id, input->kernel));
}

static bool write_folder(const km_export *job, GError **error) {
    group_wish wish;
    if (!parse_wish(job->request->work_group, &wish, error))
        return false;
    const km_batch *rows = job->catalog->rows;
    size_t count = km_batch_count(rows, &km_cases), written = 0;
    g_autoptr(GHashTable) smallest = g_hash_table_new(km_id_hash, km_id_equal);
    for (size_t i = 0; i < count; i++) {
        const km_case *input = km_batch_row(rows, &km_cases, i);
        const km_case *known = g_hash_table_lookup(smallest, &input->kernel);
        if (is_wanted(job, input) && (!known || input->payload_bytes < known->payload_bytes))
            g_hash_table_insert(smallest, (void *)&input->kernel, (void *)input);
    }
    for (size_t i = 0; i < count; i++) {
        const km_case *input = km_batch_row(rows, &km_cases, i);
        bool chosen = job->request->all ? is_wanted(job, input)
                                        : g_hash_table_lookup(smallest, &input->kernel) == input;
        if (chosen && !write_case(job, input->id, &wish, &written, error))
            return false;
    }
    return written ||
           km_fail(error, g_hash_table_size(smallest)
                              ? "no case fits the request"
                              : "there is no case to export; 'kernelmill plan' makes them");
}

const km_exporter km_oclgrind_exporter = {
    "oclgrind", "A folder of .sim files and sources, for each kernel's smallest case",
    KM_SELECT_KERNEL | KM_SELECT_CASE | KM_SELECT_WORK_GROUP | KM_SELECT_ALL,
    .write_folder = write_folder};
