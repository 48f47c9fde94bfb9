#include "labeler/plan/plan.h"
#include "cli/command.h"

static char *size_list, *kernel_list;
static double most_steps;
static gboolean unconfined, verbose;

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
    G_OPTION_ENTRY_NULL};

static bool run(char **operands, GError **error) {
    g_autoptr(GArray) sizes = size_list ? km_plan_parse_sizes(size_list, error) : NULL;
    if (size_list && !sizes)
        return false;
    if (!(most_steps >= 0 && most_steps <= 1e15))
        return km_fail_usage(error, "--max-steps takes a positive number up to 1e15");
    g_auto(GStrv) kernels = kernel_list ? g_strsplit(kernel_list, ",", -1) : NULL;
    km_plan_options settings = {.sizes = sizes,
                                .kernels = (const char *const *)kernels,
                                .most_steps = most_steps,
                                .scale_captured = true,
                                .unconfined = unconfined,
                                .verbose = verbose,
                                .progress = &km_terminal};
    return km_plan_dataset(operands[0], &settings, error);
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
