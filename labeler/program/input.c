#include "labeler/program/input.h"

#include "formats/launch/output.h"

#include <string.h>

void km_program_input_free(km_program_input *input) {
    g_free(input->name);
    g_strfreev(input->arguments);
    g_bytes_unref(input->standard_input);
    g_clear_pointer(&input->files, g_hash_table_unref);
    g_free(input);
}

static void add_file(km_launch *launch, const char *name, GBytes *contents, km_batch *blobs) {
    km_blob blob = {.data = km_bytes_view(contents)};
    blob.id = km_id_of_bytes(blob.data.data, blob.data.size);
    km_batch_add(blobs, &km_blobs, &blob);
    size_t index = launch->argument_count++;
    launch->allocation_count++;
    launch->arguments = g_renew(km_argument, launch->arguments, index + 1);
    launch->allocations = g_renew(km_allocation, launch->allocations, index + 1);
    launch->arguments[index] =
        (km_argument){.kind = KM_ARGUMENT_BUFFER, .name = g_strdup(name), .allocation = (int)index};
    launch->allocations[index] =
        (km_allocation){.bytes = blob.data.size, .stride = 1, .blob = blob.id, .read = true};
}

km_launch *km_program_launch(const km_program_input *input, km_batch *blobs) {
    km_launch *launch = g_new(km_launch, 1);
    *launch = (km_launch){.dimensions = 1,
                          .global = {{1, 1, 1}},
                          .command = input && input->arguments ? g_strdupv(input->arguments)
                                                               : g_new0(char *, 1)};
    if (input && input->standard_input)
        add_file(launch, "", input->standard_input, blobs);
    g_autoptr(GList) names =
        input && input->files
            ? g_list_sort(g_hash_table_get_keys(input->files), (GCompareFunc)strcmp)
            : NULL;
    for (const GList *name = names; name; name = name->next)
        add_file(launch, name->data, g_hash_table_lookup(input->files, name->data), blobs);
    return launch;
}

const km_case *km_program_case(km_program *program, const km_build *build,
                               const km_program_input *input, const km_launch *launch,
                               const json_t *reference) {
    g_autofree char *text = km_launch_to_text(launch), *behaviour = km_json_text(reference);
    km_case row;
    km_row_clear(&km_cases, &row);
    row.kernel = program->kernel->id;
    row.build = build->id;
    row.source = KM_CASE_CAPTURED;
    row.name = input ? input->name : "";
    row.payload_bytes = row.transfer_bytes = (int64_t)km_launch_payload(launch);
    row.launch = text;
    row.reference = (km_bytes){behaviour, strlen(behaviour)};
    row.tolerance = 0;
    row.id = km_case_id(&row);
    return km_batch_add(program->rows, &km_cases, &row);
}
