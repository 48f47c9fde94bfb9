#include "harvest/harvest.h"
#include "cli/command.h"
#include "cli/program.h"

#include <limits.h>
#include <stdio.h>

static char *output, *kind, **defines, **include_folders;
static gboolean serial, as_json;

static const GOptionEntry options[] = {
    {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output, "The dataset to create or add to", "FILE"},
    {"define", 'D', 0, G_OPTION_ARG_FILENAME_ARRAY, &defines, "Define a macro for every kernel",
     "NAME[=VALUE]"},
    {"include", 'I', 0, G_OPTION_ARG_FILENAME_ARRAY, &include_folders,
     "Let #include read from this folder too", "FOLDER"},
    {"kind", 0, 0, G_OPTION_ARG_STRING, &kind,
     "Take only one kind of kernel (default: the first two)", "opencl|openmp|program"},
    {"serial", 0, 0, G_OPTION_ARG_NONE, &serial,
     "Take the loops of serial C that are safe to parallelize too", NULL},
    KM_PROGRAM_ENTRIES,
    {"json", 0, 0, G_OPTION_ARG_NONE, &as_json, "Print the counts as JSON", NULL},
    G_OPTION_ENTRY_NULL};

static void print_counts(const km_harvest_counts *counts) {
    printf("%zu kernel%s in %zu file%s", counts->kernels, km_plural(counts->kernels), counts->files,
           km_plural(counts->files));
    if (counts->found > counts->kernels)
        printf(", after folding %zu duplicate%s", counts->found - counts->kernels,
               km_plural(counts->found - counts->kernels));
    printf("; %zu built", counts->built);
    if (counts->guessed)
        printf(", %zu of them with a guessed macro", counts->guessed);
    puts(".");
    if (counts->empty_files)
        printf("%zu OpenCL %s no kernel.\n", counts->empty_files,
               counts->empty_files == 1 ? "file holds" : "files hold");
    if (counts->cases || counts->refusals)
        printf("%zu case%s; %zu more could not be made.\n", counts->cases, km_plural(counts->cases),
               counts->refusals);
    if (counts->built < counts->kernels || counts->refusals)
        puts("'kernelmill info' gives the reasons for the rest.");
}

static bool run(char **operands, GError **error) {
    bool programs = !g_strcmp0(kind, "program");
    bool skips_openmp = programs || !g_strcmp0(kind, "opencl");
    if (serial && skips_openmp)
        return km_fail_usage(error, "--serial gives OpenMP kernels, which --kind leaves out");
    if (!programs && km_program_options_given())
        return km_fail_usage(error,
                             "the options from --source to --unconfined go with --kind program");
    g_autoptr(GPtrArray) inputs = programs && km_program_options_read(error)
                                      ? km_program_inputs_read(&km_program_options.inputs, error)
                                      : NULL;
    if (programs && !inputs)
        return false;
    km_whole_request whole = {km_program_options.program, km_program_options.bench, inputs};
    whole.program.includes = include_folders;
    km_harvest_request request = {
        operands,     defines,      include_folders,
        output,       &km_terminal, programs || !g_strcmp0(kind, "openmp"),
        skips_openmp, serial,       programs ? &whole : NULL};
    km_harvest_counts counts;
    if (!km_harvest(&request, &counts, error))
        return false;
    if (!counts.found)
        km_terminal.note(
            programs ? "a program is a .c, .cc, .cpp or .cxx file that defines main"
                     : "in a folder, only .cl, .opencl, .ocl, C and C++ files are read; name "
                       "other files on the command line, or use 'kernelmill capture'");
    if (as_json)
        km_print_json(json_pack("{sIsIsIsIsIsIsIsI}", "files", (json_int_t)counts.files,
                                "empty_files", (json_int_t)counts.empty_files, "found",
                                (json_int_t)counts.found, "kernels", (json_int_t)counts.kernels,
                                "built", (json_int_t)counts.built, "guessed",
                                (json_int_t)counts.guessed, "cases", (json_int_t)counts.cases,
                                "refusals", (json_int_t)counts.refusals));
    else
        print_counts(&counts);
    return true;
}

const km_command km_harvest_command = {
    .name = "harvest",
    .operands = "[PATH...] -o FILE",
    .summary = "Find the OpenCL kernels, OpenMP loops or whole programs in files and trees",
    .details = "With no PATH, the built-in suite is harvested. A kernelmill.ini in a tree sets\n"
               "macros, include paths and names for its folder. The options from --source to\n"
               "--unconfined are for --kind program; see docs/programs.md.",
    .options = options,
    .most_operands = UINT_MAX,
    .run = run};
