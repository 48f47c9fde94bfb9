#include "api/report.h"
#include "cli/board.h"
#include "cli/command.h"

#include <stdio.h>
#include <string.h>

static char *output;
static int most_kernels = 5000;

static const GOptionEntry options[] = {
    {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output,
     "The page to write, or - for standard output (default: FILE with .html for .h5)", "PAGE"},
    {"kernels", 0, 0, G_OPTION_ARG_INT, &most_kernels,
     "Give at most N kernels a page (default: 5000)", "N"},
    KM_BOARD_OPTION,
    G_OPTION_ENTRY_NULL,
};

static bool run(char **operands, GError **error) {
    const char *path = operands[0];
    size_t stem = strlen(path) - (g_str_has_suffix(path, ".h5") ? strlen(".h5") : 0);
    g_autofree char *page =
        output ? g_strdup(output) : g_strdup_printf("%.*s.html", (int)stem, path);
    km_report_request request = {path,
                                 strcmp(page, "-") ? page : NULL,
                                 stdout,
                                 km_board_given.folder,
                                 (size_t)most_kernels,
                                 &km_terminal};
    if (!km_report_write(&request, error))
        return false;
    if (request.page)
        km_progress_note(&km_terminal, "wrote %s", page);
    return true;
}

const km_command km_report_command = {
    .name = "report",
    .operands = "FILE [-o PAGE]",
    .summary = "Write one self-contained HTML page on a dataset",
    .details =
        "It shows the leaderboards of the dataset's benchmarks, the stored results of `eval` that\n"
        "are of the present measurements, and each kernel. For a platform that has no results,\n"
        "the default evaluation is run first.",
    .options = options,
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
};
