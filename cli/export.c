#include "formats/export/export.h"
#include "api/represent.h"
#include "cli/command.h"

static char *format, *output, *kernel, *input, *work_group;
static gboolean all;

static gboolean list_formats(const char *option G_GNUC_UNUSED, const char *value G_GNUC_UNUSED,
                             void *data G_GNUC_UNUSED, GError **error G_GNUC_UNUSED) {
    for (const km_exporter *const *exporter = km_exporters; *exporter; exporter++)
        printf("%-9s %s\n", (*exporter)->name, (*exporter)->summary);
    exit(0);
}

static const GOptionEntry options[] = {
    {"format", 'f', 0, G_OPTION_ARG_STRING, &format, "What to write (default: csv)", "FORMAT"},
    {"list-formats", 0, G_OPTION_FLAG_NO_ARG, G_OPTION_ARG_CALLBACK, (void *)list_formats,
     "List the formats, and stop", NULL},
    {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output,
     "The file or folder to write (default: standard output)", "PATH"},
    {"kernel", 0, 0, G_OPTION_ARG_STRING, &kernel, "Only this kernel, by name or id", "KERNEL"},
    {"case", 0, 0, G_OPTION_ARG_STRING, &input, "Only this case, by name or id", "CASE"},
    {"work-group", 0, 0, G_OPTION_ARG_STRING, &work_group,
     "Only this work-group size, such as 64 or 16x16", "SIZE"},
    {"all", 0, 0, G_OPTION_ARG_NONE, &all, "Everything, where a format writes less by default",
     NULL},
    G_OPTION_ENTRY_NULL};

static bool represent(km_dataset *dataset, const char *name, const km_id *builds, size_t count,
                      km_batch *into, GError **error) {
    km_represent_request request = {name, builds, count, NULL, &km_terminal};
    return km_represent(dataset, &request, into, error);
}

static bool run(char **operands, GError **error) {
    km_export_request request = {.format = format ? format : "csv",
                                 .path = g_strcmp0(output, "-") == 0 ? NULL : output,
                                 .stream = stdout,
                                 .kernel = kernel,
                                 .input = input,
                                 .work_group = work_group,
                                 .all = all,
                                 .progress = &km_terminal,
                                 .represent = represent};
    return km_export_run(operands[0], &request, error);
}

const km_command km_export_command = {.name = "export",
                                      .operands = "FILE",
                                      .summary = "Write a dataset in another format",
                                      .options = options,
                                      .least_operands = 1,
                                      .most_operands = 1,
                                      .run = run};
