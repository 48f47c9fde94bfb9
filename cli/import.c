#include "formats/import/import.h"
#include "cli/command.h"

#include <stdio.h>

static char *output, *mirror;
static gboolean without_ir, as_json;

static const GOptionEntry options[] = {
    {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output, "The dataset to create or add to", "FILE"},
    {"url", 0, 0, G_OPTION_ARG_STRING, &mirror, "Download from this folder on a mirror", "URL"},
    {"no-ir", 0, 0, G_OPTION_ARG_NONE, &without_ir, "Leave out the published LLVM IR", NULL},
    {"json", 0, 0, G_OPTION_ARG_NONE, &as_json, "Print the counts as JSON", NULL},
    G_OPTION_ENTRY_NULL,
};

static bool run(char **operands, GError **error) {
    if (mirror && operands[1])
        return km_fail_usage(error, "give a folder or --url, not both");
    km_import_request request = {operands[0], operands[1],  mirror,
                                 output,      &km_terminal, without_ir};
    km_import_counts counts;
    if (!km_import(&request, &counts, error))
        return false;
    if (as_json)
        km_print_json(json_pack("{sIsIsIsIsI}", "kernels", (json_int_t)counts.kernels, "cases",
                                (json_int_t)counts.cases, "platforms", (json_int_t)counts.platforms,
                                "new_platforms", (json_int_t)counts.new_platforms, "ir_files",
                                (json_int_t)counts.ir_files));
    else
        printf("%zu kernels, %zu cases, %zu platform%s, %zu IR file%s%s\n", counts.kernels,
               counts.cases, counts.platforms, km_plural(counts.platforms), counts.ir_files,
               km_plural(counts.ir_files),
               counts.new_platforms ? "" : ": all there already, so nothing was added");
    return true;
}

const km_command km_import_command = {
    .name = "import",
    .operands = "SOURCE [DIR] -o FILE",
    .summary = "Add a published dataset",
    .details =
        "For devmap, DIR holds cgo17-PLATFORM.csv for each platform; for coarsening,\n"
        "pact-2014-runtimes.csv. It may also be one such file. IR is taken from kernels_ir/\n"
        "beside them. With no DIR, the published files are downloaded and checked against\n"
        "pinned hashes.",
    .options = options,
    .least_operands = 1,
    .most_operands = 2,
    .run = run,
};
