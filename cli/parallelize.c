#include "api/loops.h"
#include "cli/command.h"
#include "formats/files.h"

static char **macros, **includes, *standard, *output, *target, *dataset, *suite;
static gboolean in_place, as_diff, as_json, quiet, every_safe_loop, no_alias, exact;

static const GOptionEntry options[] = {
    {"define", 'D', 0, G_OPTION_ARG_STRING_ARRAY, &macros, "Define a macro", "NAME[=VALUE]"},
    {"include", 'I', 0, G_OPTION_ARG_FILENAME_ARRAY, &includes, "Look for headers here", "DIR"},
    {"std", 0, 0, G_OPTION_ARG_STRING, &standard, "The dialect of C (default: Clang's)", "NAME"},
    {"to", 0, 0, G_OPTION_ARG_STRING, &target, "What to write (default: openmp)", "openmp|opencl"},
    {"output", 'o', 0, G_OPTION_ARG_FILENAME, &output,
     "Write the result here (default: standard output)", "PATH"},
    {"in-place", 0, 0, G_OPTION_ARG_NONE, &in_place, "Replace FILE with the result", NULL},
    {"diff", 0, 0, G_OPTION_ARG_NONE, &as_diff, "Make the result a unified diff", NULL},
    {"all", 0, 0, G_OPTION_ARG_NONE, &every_safe_loop, "Take every safe loop, however small", NULL},
    {"no-alias", 0, 0, G_OPTION_ARG_NONE, &no_alias,
     "Promise that different pointers never overlap", NULL},
    {"exact", 0, 0, G_OPTION_ARG_NONE, &exact,
     "Leave floating-point reductions serial, so that rounding stays the same", NULL},
    {"json", 0, 0, G_OPTION_ARG_NONE, &as_json,
     "Print the verdicts as JSON, in place of the result", NULL},
    {"quiet", 'q', 0, G_OPTION_ARG_NONE, &quiet, "Do not print the verdicts", NULL},
    {"dataset", 0, 0, G_OPTION_ARG_FILENAME, &dataset,
     "Rewrite nothing, and store the loops of any number of files here, each with its verdict",
     "PATH"},
    {"suite", 0, 0, G_OPTION_ARG_STRING, &suite, "Their suite (default: each file's folder)",
     "NAME"},
    G_OPTION_ENTRY_NULL};

static bool check_options(const char *path, GError **error) {
    if (in_place && (output || as_diff))
        return km_fail_usage(error, "--in-place goes with neither --output nor --diff");
    if (output && km_is_same_file(path, output))
        return km_fail_usage(error, "%s is the input; --in-place replaces it", output);
    return true;
}

static void print_verdict(const char *path, const json_t *loop) {
    g_autoptr(GString) line = g_string_new(NULL);
    const char *reason = km_json_get_text(loop, "reason"),
               *condition = km_json_get_text(loop, "profitable_if");
    size_t guards = json_array_size(json_object_get(loop, "guards"));
    g_string_printf(line, "%s:%d: ", path, (int)km_json_get_int(loop, "line"));
    if (!json_is_true(json_object_get(loop, "parallel"))) {
        g_string_append_printf(line, "serial: %s", reason);
    } else {
        bool offloaded = strcmp(km_json_get_text(loop, "target"), "opencl") == 0;
        g_string_append(line, offloaded ? "OpenCL kernel"
                                        : km_json_get_text(loop, "directive") + strlen("omp "));
        if (*condition)
            g_string_append_printf(line, ", if %s", condition);
        if (guards)
            g_string_append_printf(line, ", after %zu test%s at run time", guards,
                                   km_plural(guards));
        if (json_is_true(json_object_get(loop, "reorders_reals")))
            g_string_append(line, "; rounding may change");
        if (*reason)
            g_string_append_printf(line, "; not OpenCL: %s", reason);
    }
    km_say("%s", line->str);
}

static bool store_loops(char **paths, GError **error) {
    if (output || in_place || as_diff || target)
        return km_fail_usage(error,
                             "--dataset goes with none of --output, --in-place, --diff and --to");
    km_loop_request request = {.paths = paths,
                               .file = {NULL, macros, includes, standard},
                               .distinct_pointers = no_alias,
                               .dataset = dataset,
                               .suite = suite,
                               .progress = &km_terminal};
    km_loop_counts counts = {0};
    if (!km_store_loops(&request, &counts, error))
        return false;
    if (as_json)
        km_print_json(json_pack("{sI sI sI}", "safe", (json_int_t)counts.safe, "unsafe",
                                (json_int_t)counts.unsafe, "undecided",
                                (json_int_t)counts.undecided));
    else
        printf("%zu safe, %zu unsafe, %zu undecided and left out\n", counts.safe, counts.unsafe,
               counts.undecided);
    return true;
}

static bool run(char **operands, GError **error) {
    if (dataset)
        return store_loops(operands, error);
    if (operands[1] || suite)
        return km_fail_usage(error, "several files, and --suite, go only with --dataset");
    const char *path = operands[0], *destination = in_place                 ? path
                                                   : g_strcmp0(output, "-") ? output
                                                                            : NULL;
    if (!check_options(path, error))
        return false;
    km_parallel_options settings = {.every_safe_loop = every_safe_loop,
                                    .distinct_pointers = no_alias,
                                    .exact = exact,
                                    .to_opencl = !g_strcmp0(target, "opencl"),
                                    .as_diff = as_diff};
    g_autoptr(json_t) loops = NULL;
    g_autoptr(GBytes) result = km_parallelize(&(km_source_file){path, macros, includes, standard},
                                              &settings, &loops, error);
    if (!result || (destination && !km_file_write(destination, km_write_bytes, result, error)))
        return false;
    if (as_json)
        km_print_json(json_pack("{so sO}", "file", km_json_string(path), "loops", loops));
    else if (!destination)
        km_write_bytes(stdout, result, error);
    for (size_t i = 0; !as_json && !quiet && i < json_array_size(loops); i++)
        print_verdict(path, json_array_get(loops, i));
    return true;
}

const km_command km_parallelize_command = {
    .name = "parallelize",
    .operands = "FILE.c",
    .summary = "Turn the safe loops of a serial C file into OpenMP or OpenCL",
    .details = "The result goes to standard output, and a line on each loop to standard error.\n"
               "Build it with the same -D options, and -fopenmp; for OpenCL, -lOpenCL too.",
    .options = options,
    .least_operands = 1,
    .most_operands = G_MAXUINT,
    .run = run};
