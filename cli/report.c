#include "api/report.h"
#include "cli/command.h"

#include <stdio.h>
#include <string.h>

static char *output;

static const GOptionEntry options[] = {
    {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output,
     "The page to write, or - for standard output (default: FILE with .html for .h5)", "PAGE"},
    G_OPTION_ENTRY_NULL,
};

static bool run(char **operands, GError **error) {
    const char *path = operands[0];
    size_t stem = strlen(path) - (g_str_has_suffix(path, ".h5") ? strlen(".h5") : 0);
    g_autofree char *page =
        output ? g_strdup(output) : g_strdup_printf("%.*s.html", (int)stem, path);
    if (strcmp(page, "-") == 0)
        return km_report_write(path, NULL, stdout, &km_terminal, error);
    if (!km_report_write(path, page, NULL, &km_terminal, error))
        return false;
    km_progress_note(&km_terminal, "wrote %s", page);
    return true;
}

const km_command km_report_command = {
    .name = "report",
    .operands = "FILE [-o PAGE]",
    .summary = "Write one self-contained HTML page on a dataset",
    .details = "It shows the stored results of `eval` that are of the present measurements. For a\n"
               "platform that has none, the default evaluation is run first.",
    .options = options,
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
};
