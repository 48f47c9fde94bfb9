#include "labeler/plan/plan.h"
#include "cli/command.h"
#include "formats/views/summary.h"

#include <stdio.h>

static char *size_list, *kernel_list;
static double most_steps;
static gboolean unconfined, verbose, json;

static const GOptionEntry options[] = {
    {"sizes", 0, 0, G_OPTION_ARG_STRING, &size_list, "Payload sizes (default: 16K,64K,256K,2M,16M)",
     "LIST"},
    {"kernels", 0, 0, G_OPTION_ARG_STRING, &kernel_list,
     "Only these kernels, by name, id, program or suite", "LIST"},
    {"max-steps", 0, 0, G_OPTION_ARG_DOUBLE, &most_steps,
     "The most IR instructions in one launch (default: 1e8, more past 16M)", "N"},
    {"unconfined", 0, 0, G_OPTION_ARG_NONE, &unconfined, "Go on where workers cannot be confined",
     NULL},
    {"verbose", 'v', 0, G_OPTION_ARG_NONE, &verbose,
     "Show each launch that was tried, and why it failed", NULL},
    {"json", 0, 0, G_OPTION_ARG_NONE, &json, "Print the counts as JSON", NULL},
    G_OPTION_ENTRY_NULL};

bool km_print_coverage(const char *path, bool as_json, GError **error) {
    g_autoptr(km_dataset) dataset = km_dataset_open(path, error);
    g_autoptr(json_t) summary = dataset ? km_summarize(dataset, NULL, false, error) : NULL;
    if (!summary)
        return false;
    size_t kernels = (size_t)km_json_get_int(summary, "kernels");
    size_t planned = (size_t)km_json_get_int(summary, "planned");
    size_t cases = (size_t)km_json_get_int(summary, "cases");
    if (as_json) {
        km_print_json(json_pack("{sIsIsI}", "kernels", (json_int_t)kernels, "planned",
                                (json_int_t)planned, "cases", (json_int_t)cases));
        return true;
    }
    printf("The dataset has %zu case%s, for %zu of its %zu kernel%s.\n", cases, km_plural(cases),
           planned, kernels, km_plural(kernels));
    if (planned < kernels)
        puts("'kernelmill info --kernels' shows how far the others got.");
    return true;
}

static bool run(char **operands, GError **error) {
    g_autoptr(GArray) sizes = size_list ? km_plan_parse_sizes(size_list, error) : NULL;
    if (size_list && !sizes)
        return false;
    if (most_steps > 1e15)
        return km_fail_usage(error, "--max-steps takes a positive number up to 1e15");
    g_auto(GStrv) kernels = kernel_list ? g_strsplit(kernel_list, ",", -1) : NULL;
    km_plan_options settings = {.sizes = sizes,
                                .kernels = (const char *const *)kernels,
                                .most_steps = most_steps,
                                .scale_captured = true,
                                .unconfined = unconfined,
                                .verbose = verbose,
                                .progress = &km_terminal};
    return km_plan_dataset(operands[0], &settings, error) &&
           km_print_coverage(operands[0], json, error);
}

const km_command km_plan_command = {
    .name = "plan",
    .operands = "FILE",
    .summary = "Work out valid launches for each kernel",
    .details =
        "Kernels and sizes that are already planned are left alone. 'kernelmill info' counts\n"
        "the outcomes, and 'kernelmill show' prints a kernel's plans.\n",
    .options = options,
    .least_operands = 1,
    .most_operands = 1,
    .run = run};
