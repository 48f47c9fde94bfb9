#include "api/synthesize.h"
#include "cli/command.h"
#include "synth/mutate/mutants.h"

#include <stdio.h>

enum { MOST_KERNELS = 10000000, DEFAULT_TRIES = 200, MOST_TRIES = 100000 };

static char *output, *kind, *family_names, *intensity, *like, *unlike, *parents;
static gint64 count, seed, tries = DEFAULT_TRIES;
static gboolean as_json;

static const GOptionEntry options[] = {
    {"count", 'n', 0, G_OPTION_ARG_INT64, &count, "How many kernels to make", "N"},
    {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output, "The dataset to create or add to", "FILE"},
    {"seed", 0, 0, G_OPTION_ARG_INT64, &seed, "The random seed (default: 0)", "S"},
    {"kind", 0, 0, G_OPTION_ARG_STRING, &kind, "The kind of kernel (default: opencl)",
     "opencl|openmp"},
    {"family", 0, 0, G_OPTION_ARG_STRING, &family_names, "Make only these families", "FAMILY[,..]"},
    {"intensity", 0, 0, G_OPTION_ARG_STRING, &intensity,
     "Kernels of both kinds (the default), that mostly compute, or that mostly move data",
     "mixed|heavy|light"},
    {"like", 0, 0, G_OPTION_ARG_FILENAME, &like, "Search for neighbours of this dataset's kernels",
     "FILE"},
    {"unlike", 0, 0, G_OPTION_ARG_FILENAME, &unlike, "Search for what this dataset covers worst",
     "FILE"},
    {"mutate", 0, 0, G_OPTION_ARG_FILENAME, &parents, "Mutate and recombine this dataset's kernels",
     "FILE"},
    {"tries", 0, 0, G_OPTION_ARG_INT64, &tries,
     "Candidates for each kernel of a search (default: 200)", "N"},
    {"json", 0, 0, G_OPTION_ARG_NONE, &as_json, "Print the count as JSON", NULL},
    G_OPTION_ENTRY_NULL};

static bool run(G_GNUC_UNUSED char **operands, GError **error) {
    if (count < 1 || count > MOST_KERNELS)
        return km_fail_usage(error, "give -n a number of kernels from 1 to %d", MOST_KERNELS);
    if (!!like + !!unlike + !!parents > 1)
        return km_fail_usage(error, "give only one of --like, --unlike and --mutate");
    if (intensity && (like || unlike || parents))
        return km_fail_usage(error, "--intensity applies to neither searches nor --mutate");
    if (parents && family_names)
        return km_fail_usage(error, "--family does not apply to --mutate");
    if (tries < 1 || tries > MOST_TRIES)
        return km_fail_usage(error, "give --tries a number from 1 to %d", MOST_TRIES);
    bool loops = !g_strcmp0(kind, "openmp");
    if (loops && (like || unlike || parents))
        return km_fail_usage(error, "searches and --mutate make OpenCL kernels only");
    km_synth_request request = {output, (uint64_t)seed, (uint64_t)count, 0, 0, &km_terminal, loops};
    request.intensity = km_option_choice(options, &intensity);
    if (family_names && !km_families_parse(family_names, &request.families, error))
        return false;
    km_search_request search = {request, like ? like : unlike, unlike != NULL, (size_t)tries};
    size_t made = (size_t)count;
    bool ok = parents          ? km_synth_mutants(&request, parents, &made, error)
              : search.dataset ? km_synth_search(&search, &made, error)
                               : km_synth(&request, error);
    if (!ok)
        return false;
    if (as_json)
        km_print_json(json_pack("{sI}", "kernels", (json_int_t)made));
    else
        printf("%zu kernel%s.\n", made, km_plural(made));
    return true;
}

const km_command km_synth_command = {.name = "synth",
                                     .operands = "-n N -o FILE",
                                     .summary = "Generate OpenCL kernels or OpenMP loops",
                                     .details =
                                         "A seed always gives the same kernels, in the same order.",
                                     .options = options,
                                     .run = run};
