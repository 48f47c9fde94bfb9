#include "cli/command.h"
#include "synth/edits/transforms.h"

#include <stdio.h>

static char *kernel_list;
static gboolean as_json;

static const GOptionEntry options[] = {
    {"kernels", 0, 0, G_OPTION_ARG_STRING, &kernel_list,
     "Only these programs, by name, id or suite", "LIST"},
    {"json", 0, 0, G_OPTION_ARG_NONE, &as_json, "Print the counts as JSON", NULL},
    G_OPTION_ENTRY_NULL};

static bool run(char **operands, GError **error) {
    g_auto(GStrv) names = kernel_list ? g_strsplit(kernel_list, ",", -1) : NULL;
    km_transform_summary made;
    if (!km_transform_dataset(operands[0], (const char *const *)names, &km_terminal, &made, error))
        return false;
    if (as_json)
        km_print_json(json_pack("{sIsIsI}", "programs", (json_int_t)made.programs, "variants",
                                (json_int_t)made.variants, "unchanged",
                                (json_int_t)made.unchanged));
    else
        printf("%zu variant%s of %zu program%s, %zu of them with no edit; 'kernelmill label' "
               "measures them.\n",
               made.variants, km_plural(made.variants), made.programs, km_plural(made.programs),
               made.unchanged);
    return true;
}

const km_command km_transform_command = {
    .name = "transform",
    .operands = "FILE",
    .summary = "Add a variant of each whole program for each family of source edits",
    .details = "'kernelmill label' checks each variant's behaviour and times it, and\n"
               "'kernelmill eval --task transforms' scores the choice of a family.\n",
    .options = options,
    .least_operands = 1,
    .most_operands = 1,
    .run = run};
