#include "base/words.h"
#include "cli/command.h"
#include "cli/grid.h"
#include "formats/launch/contents.h"
#include "formats/views/detail.h"

#include <stdio.h>

static gboolean json, samples;

static const GOptionEntry options[] = {
    {"json", 0, 0, G_OPTION_ARG_NONE, &json, "Print JSON, with every column", NULL},
    {"samples", 0, 0, G_OPTION_ARG_NONE, &samples, "With --json, include the raw samples", NULL},
    G_OPTION_ENTRY_NULL};

static void print_shape(km_shape shape, unsigned dimensions) {
    putchar(' ');
    if (shape.size[0] == 0)
        printf("auto");
    for (unsigned i = 0; shape.size[0] && i < dimensions; i++)
        printf("%s%" G_GUINT64_FORMAT, i ? "x" : "", shape.size[i]);
}

static void print_value(const km_argument *argument) {
    enum { SHOWN = 16 };
    size_t size, width = km_scalar_size(argument->type);
    const char *bytes = g_bytes_get_data(argument->value, &size);
    printf("%s", km_scalar_names[argument->type]);
    for (size_t i = 0; i < MIN(size / width, SHOWN); i++)
        printf(km_scalar_is_real(argument->type) ? " %g" : " %.0f",
               km_scalar_load(argument->type, bytes + i * width));
    printf("%s", size / width > SHOWN ? " ..." : "");
}

static void print_memory(const km_launch *launch, const km_argument *argument) {
    if (argument->allocation == KM_NULL_BUFFER) {
        printf("null");
        return;
    }
    const km_allocation *memory = &launch->allocations[argument->allocation];
    printf("%s #%d, %" G_GUINT64_FORMAT " B",
           argument->kind == KM_ARGUMENT_IMAGE ? "image" : "buffer", argument->allocation,
           memory->bytes);
    if (memory->field_count == 1)
        printf(" of %s", km_scalar_names[memory->fields[0].type]);
    if (argument->pointer_levels)
        printf(", behind row pointers");
    if (argument->offset)
        printf(", from byte %" G_GUINT64_FORMAT, argument->offset);
    printf("%s%s", memory->read ? ", read" : "", memory->written ? ", written" : "");
}

static void print_command(const km_launch *launch) {
    g_autofree char *words = km_words_join((const char *const *)launch->command);
    km_print_safely("  arguments: %s\n", *words ? words : "none");
    for (size_t i = 0; i < launch->argument_count; i++) {
        const km_argument *file = &launch->arguments[i];
        km_print_safely("    %s: %" G_GUINT64_FORMAT " B\n",
                        *file->name ? file->name : "standard input",
                        launch->allocations[file->allocation].bytes);
    }
}

static void print_launch(const km_launch *launch) {
    printf(launch->is_loop ? "  iterations" : "  global");
    print_shape(launch->global, launch->dimensions);
    printf("%s", launch->is_loop ? "" : "; work-groups");
    for (size_t i = 0; i < launch->work_group_count; i++)
        print_shape(launch->work_groups[i], launch->dimensions);
    putchar('\n');
    for (size_t i = 0; i < launch->argument_count; i++) {
        const km_argument *argument = &launch->arguments[i];
        km_print_safely("    %s: ", argument->name ? argument->name : "");
        if (argument->kind == KM_ARGUMENT_VALUE)
            print_value(argument);
        else if (argument->kind == KM_ARGUMENT_LOCAL)
            printf("local, %" G_GUINT64_FORMAT " B + %" G_GUINT64_FORMAT " B a work-item",
                   argument->bytes, argument->bytes_per_item);
        else if (argument->kind == KM_ARGUMENT_SAMPLER)
            printf("sampler %#x", argument->sampler);
        else
            print_memory(launch, argument);
        putchar('\n');
    }
}

static char *format_joules(double value) {
    return g_strdup_printf("%.4g J", value);
}

static void print_case(const json_t *input) {
    static const km_grid_column measurements[] = {{"platform", "platform", NULL},
                                                  {"device", "device", NULL},
                                                  {"work-group", "work_group", NULL},
                                                  {"threads", "threads", NULL},
                                                  {"schedule", "schedule", NULL},
                                                  {"variant", "variant", NULL},
                                                  {"outcome", "outcome", NULL},
                                                  {"time", "time_s", km_format_seconds},
                                                  {"low", "time_low_s", km_format_seconds},
                                                  {"high", "time_high_s", km_format_seconds},
                                                  {"kernel", "kernel_time_s", km_format_seconds},
                                                  {"energy", "energy_j", format_joules},
                                                  {"best", "best", NULL},
                                                  {"reason", "reason", NULL},
                                                  {0}};
    const char *name = km_json_get_text(input, "name");
    km_print_safely("\ncase %s, %s%s%s", km_json_get_text(input, "id"),
                    km_json_get_text(input, "source"), *name ? ", " : "", name);
    if (json_is_integer(json_object_get(input, "payload_bytes"))) {
        g_autofree char *payload = km_format_bytes(km_json_get_real(input, "payload_bytes"));
        printf(", %s", payload);
    }
    putchar('\n');
    const json_t *stored = json_object_get(input, "launch");
    g_autoptr(GError) error = NULL;
    g_autoptr(km_launch) launch = json_is_null(stored) ? NULL : km_launch_from_json(stored, &error);
    if (launch)
        (launch->command ? print_command : print_launch)(launch);
    if (error)
        km_print_safely("  %s\n", error->message);
    km_print_grid(json_object_get(input, "measurements"), measurements, 2);
    size_t i;
    const json_t *verdict;
    json_array_foreach(json_object_get(input, "verdicts"), i, verdict) {
        bool decided = json_is_true(json_object_get(verdict, "decided"));
        km_print_safely("  on %s, %s %s\n", km_json_get_text(verdict, "platform"),
                        km_json_get_text(verdict, "winner"),
                        km_json_get_int(verdict, "devices") < 2 ? "is the only device that ran it"
                        : decided                               ? "wins"
                                                                : "leads, but ties with another");
    }
}

static void print_detail(const json_t *detail) {
    static const km_grid_column origins[] = {
        {"suite", "suite", NULL},   {"program", "program", NULL},
        {"name", "name", NULL},     {"path", "path", NULL},
        {"line", "line", NULL},     {"licence", "licence", NULL},
        {"macros", "macros", NULL}, {0}};
    static const km_grid_column builds[] = {
        {"build", "id", NULL}, {"recipe", "recipe", NULL}, {"options", "options", NULL}, {0}};
    static const km_grid_column plans[] = {{"size asked", "size", km_format_bytes},
                                           {"outcome", "outcome", NULL},
                                           {"case", "case", NULL},
                                           {"reason", "reason", NULL},
                                           {0}};
    const char *reason = km_json_get_text(detail, "reason");
    km_print_safely("kernel %s, %s, %s: %s%s%s\n", km_json_get_text(detail, "id"),
                    km_json_get_text(detail, "kind"), km_json_get_text(detail, "entry"),
                    km_json_get_text(detail, "outcome"), *reason ? ": " : "", reason);
    km_print_grid(json_object_get(detail, "origins"), origins, 2);
    km_print_grid(json_object_get(detail, "builds"), builds, 2);
    g_autoptr(GString) source = g_string_new(km_json_get_text(detail, "source"));
    g_string_replace(source, "\r\n", "\n", 0);
    km_print_safely("\n%s\n", g_strchomp(source->str));
    const json_t *planned = json_object_get(detail, "plans");
    if (json_array_size(planned))
        puts("\nplans");
    km_print_grid(planned, plans, 2);
    size_t i;
    const json_t *input;
    json_array_foreach(json_object_get(detail, "cases"), i, input) {
        print_case(input);
    }
}

static bool run(char **operands, GError **error) {
    if (samples && !json)
        return km_fail_usage(error, "--samples needs --json");
    g_autoptr(km_dataset) dataset = km_dataset_open(operands[0], error);
    g_autoptr(json_t) detail =
        dataset ? km_kernel_detail(dataset, operands[1], samples, error) : NULL;
    if (!detail)
        return false;
    if (json)
        km_print_json(g_steal_pointer(&detail));
    else
        print_detail(detail);
    return true;
}

const km_command km_show_command = {
    .name = "show",
    .operands = "FILE KERNEL",
    .summary = "Print a kernel's source, plans and measurements",
    .details = "KERNEL is a name, program/name, suite/program/name, or the start of an id.\n"
               "'kernelmill info FILE --kernels' lists them.",
    .options = options,
    .least_operands = 2,
    .most_operands = 2,
    .run = run};
