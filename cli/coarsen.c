#include "cli/command.h"
#include "formats/variant.h"
#include "synth/coarsen/variants.h"

#include <stdio.h>

#define DEFAULT_FACTORS "2,4,8,16,32"

static char *factor_list, *kernel_list;
static gboolean as_json;

static const GOptionEntry options[] = {
    {"factors", 0, 0, G_OPTION_ARG_STRING, &factor_list,
     "How many work-items become one (default: " DEFAULT_FACTORS ")", "LIST"},
    {"kernels", 0, 0, G_OPTION_ARG_STRING, &kernel_list,
     "Only these kernels, by name, id, program or suite", "LIST"},
    {"json", 0, 0, G_OPTION_ARG_NONE, &as_json, "Print the counts as JSON", NULL},
    G_OPTION_ENTRY_NULL};

/* Factor 1 is the kernel itself, which is always measured. */
static bool read_factors(GArray *factors, GError **error) {
    g_auto(GStrv) words = g_strsplit(factor_list ? factor_list : DEFAULT_FACTORS, ",", -1);
    for (char **word = words; *word; word++) {
        guint64 factor;
        if (!g_ascii_string_to_unsigned(g_strstrip(*word), 10, 1, KM_MOST_COARSENING, &factor,
                                        NULL))
            return km_fail_usage(error, "--factors takes numbers from 1 to %d, not '%s'",
                                 KM_MOST_COARSENING, *word);
        if (factor > 1)
            g_array_append_vals(factors, &(unsigned){(unsigned)factor}, 1);
    }
    return factors->len || km_fail_usage(error, "--factors needs a factor above 1");
}

static bool run(char **operands, GError **error) {
    g_autoptr(GArray) factors = g_array_new(false, false, sizeof(unsigned));
    g_auto(GStrv) kernels = kernel_list ? g_strsplit(kernel_list, ",", -1) : NULL;
    km_coarsen_request request = {operands[0], (const char *const *)kernels, factors, &km_terminal};
    km_coarsen_summary made;
    if (!read_factors(factors, error) || !km_coarsen_dataset(&request, &made, error))
        return false;
    if (as_json)
        km_print_json(json_pack("{sIsI}", "kernels", (json_int_t)made.kernels, "variants",
                                (json_int_t)made.variants));
    else
        printf("%zu variant%s of %zu kernel%s; 'kernelmill label' measures them.\n", made.variants,
               km_plural(made.variants), made.kernels, km_plural(made.kernels));
    return true;
}

const km_command km_coarsen_command = {
    .name = "coarsen",
    .operands = "FILE",
    .summary = "Add thread-coarsened variants of planned kernels",
    .details = "'kernelmill label' checks each variant's output and times it, and\n"
               "'kernelmill eval --task coarsening' scores the choice of a factor.\n",
    .options = options,
    .least_operands = 1,
    .most_operands = 1,
    .run = run};
