#include "harvest/capture/capture.h"
#include "base/channel.h"
#include "cli/command.h"
#include "labeler/plan/plan.h"

#include <inttypes.h>

static char *output, *bytes, *suite, *program;
static int shapes = 4, repeats = 1;

static const GOptionEntry options[] = {
    {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output, "The dataset to create or add to", "FILE"},
    {"shapes", 0, 0, G_OPTION_ARG_INT, &shapes,
     "Record up to N launch shapes of each kernel (default: 4)", "N"},
    {"repeats", 0, 0, G_OPTION_ARG_INT, &repeats,
     "Record the first N launches of each shape (default: 1)", "N"},
    {"bytes", 0, 0, G_OPTION_ARG_STRING, &bytes,
     "Record this much memory at most, and a quarter for one launch (default: 1G)", "SIZE"},
    {"suite", 0, 0, G_OPTION_ARG_STRING, &suite, "The kernels' suite (default: captured)", "NAME"},
    {"program", 0, 0, G_OPTION_ARG_STRING, &program,
     "Their program (default: the name of PROGRAM's file)", "NAME"},
    {0}};

static bool read_limits(km_capture_limits *limits, GError **error) {
    if (shapes < 1 || repeats < 1)
        return km_fail_usage(error, "--shapes and --repeats take a positive number");
    g_autoptr(GArray) sizes = km_plan_parse_sizes(bytes ? bytes : "1G", NULL);
    if (!sizes || sizes->len != 1)
        return km_fail_usage(error, "--bytes takes one size, such as 500M or 4G");
    *limits = (km_capture_limits){(uint64_t)shapes, (uint64_t)repeats,
                                  (uint64_t)g_array_index(sizes, int64_t, 0)};
    return true;
}

/* Standard output belongs to the program, so all of this goes to standard error. */
static void report(const km_capture_summary *summary) {
    if (summary->cases + summary->refused)
        km_progress_note(&km_terminal, "stored %zu case%s of %zu kernel%s in %s", summary->cases,
                         km_plural(summary->cases), summary->kernels, km_plural(summary->kernels),
                         output);
    else
        km_progress_note(&km_terminal, "no launch was recorded, so nothing is stored");
    const struct {
        uint64_t count;
        const char *why;
    } left_out[] = {
        {summary->refused, "that cannot be replayed; 'kernelmill info' lists the reasons"},
        {summary->past_repeats, "that repeat a recorded shape; --repeats takes more"},
        {summary->past_shapes, "of further shapes; --shapes takes more"},
        {summary->unwritten, "that did not fit in the temporary folder; TMPDIR chooses another"}};
    for (size_t i = 0; i < G_N_ELEMENTS(left_out); i++)
        if (left_out[i].count)
            km_progress_note(&km_terminal, "left out %" PRIu64 " launches %s", left_out[i].count,
                             left_out[i].why);
}

static bool run(char **operands, GError **error) {
    g_autofree char *name = g_filename_display_basename(operands[0]);
    km_capture_options capture = {.command = operands,
                                  .suite = suite ? suite : "captured",
                                  .program = program ? program : name,
                                  .progress = &km_terminal};
    km_capture_summary summary;
    if (!read_limits(&capture.limits, error) || !km_capture(output, &capture, &summary, error))
        return false;

    g_autofree char *ending = km_child_describe(summary.wait_status);
    if (!summary.reached)
        return km_fail(error,
                       "%s %s, and never reached the capture layer. It must call OpenCL through a "
                       "loader that has layers (ocl-icd 2.3 or later, or Khronos's), find a driver "
                       "there, and keep OPENCL_LAYERS in its environment",
                       name, ending);
    report(&summary);
    if (summary.wait_status != 0)
        return km_fail(error, "%s %s", name, ending);
    km_progress_note(&km_terminal, "%s finished with status 0", name);
    return summary.unwritten == 0 || km_fail(error, "the capture is incomplete");
}

const km_command km_capture_command = {
    .name = "capture",
    .operands = "-o FILE -- PROGRAM [ARGUMENT...]",
    .summary = "Record the kernels and inputs of a running OpenCL program",
    .details =
        "The program runs unmodified, with your own rights. The dataset will hold its kernels'\n"
        "source and the contents of their buffers. A shape is a launch's range and the sizes\n"
        "of its memory.",
    .options = options,
    .least_operands = 1,
    .most_operands = G_MAXUINT,
    .run = run};
