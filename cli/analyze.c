#include "api/analyze.h"
#include "api/dataflow.h"
#include "api/represent.h"
#include "api/source.h"
#include "cli/command.h"

#include <stdio.h>

static char *names, *analyses, *form, *kernel, *vocabulary, *pretrained, **macros, **includes;
static gint64 seed;
static gboolean syntax_tree, as_json;

static gboolean list_kinds(const char *option G_GNUC_UNUSED, const char *value G_GNUC_UNUSED,
                           void *data G_GNUC_UNUSED, GError **error G_GNUC_UNUSED) {
    for (const km_representation_kind *kind = km_representation_kinds; kind->name; kind++)
        printf("%-16s %s\n", kind->name, kind->summary);
    exit(0);
}

static const GOptionEntry options[] = {
    {"representation", 'r', 0, G_OPTION_ARG_STRING, &names, "What to make (default: ir-counts)",
     "REPRESENTATION[,..]"},
    {"list", 0, G_OPTION_FLAG_NO_ARG, G_OPTION_ARG_CALLBACK, (void *)list_kinds,
     "List the representations, and stop", NULL},
    {"dataflow", 'd', 0, G_OPTION_ARG_STRING, &analyses,
     "Print the code's IR with what these analyses find, or all of them", "ANALYSIS[,..]"},
    {"form", 0, 0, G_OPTION_ARG_STRING, &form,
     "Run them with variables in memory, or in registers (default: ssa, but plain for "
     "definitions and for IR)",
     "plain|ssa"},
    {"syntax-tree", 0, 0, G_OPTION_ARG_NONE, &syntax_tree, "Print a C file's syntax tree as JSON",
     NULL},
    {"kernel", 0, 0, G_OPTION_ARG_STRING, &kernel, "Only this function, and those it calls",
     "NAME"},
    {"define", 'D', 0, G_OPTION_ARG_STRING_ARRAY, &macros, "Define a macro", "NAME[=VALUE]"},
    {"include", 'I', 0, G_OPTION_ARG_FILENAME_ARRAY, &includes, "Look for headers here", "DIR"},
    {"vocabulary", 0, 0, G_OPTION_ARG_FILENAME, &vocabulary,
     "Make IR2Vec's vectors with this vocabulary", "FILE"},
    {"pretrain", 0, 0, G_OPTION_ARG_FILENAME, &pretrained,
     "Learn a vocabulary for ir2vec or inst2vec from the dataset, and write it here", "FILE"},
    {"seed", 0, 0, G_OPTION_ARG_INT64, &seed, "The seed of --pretrain (default: 0)", "N"},
    {"json", 0, 0, G_OPTION_ARG_NONE, &as_json, "Print JSON", NULL},
    G_OPTION_ENTRY_NULL};

/* On one line. Text is quoted unless it can be read as it is. */
static void print_value(const json_t *value) {
    const char *text = json_string_value(value);
    bool plain = text && *text > ' ' && *text != '"' && !strpbrk(text, "\n\t");
    g_autofree char *line = json_is_real(value) ? g_strdup_printf("%.9g", json_real_value(value))
                            : plain             ? g_strdup(text)
                                                : km_json_text(value);
    g_autofree char *safe = km_printable(line);
    puts(safe);
}

/* A line for each element, under a heading if there are several parts. */
static void print_parts(const char *name, json_t *parts, bool alone) {
    const char *key, *label;
    json_t *part, *element;
    json_object_foreach(parts, key, part) {
        if (!alone || json_object_size(parts) > 1)
            printf("# %s %s\n", name, key);
        json_object_foreach(part, label, element) {
            printf("%s ", label);
            print_value(element);
        }
        for (size_t i = 0; i < json_array_size(part); i++)
            print_value(json_array_get(part, i));
        if (!json_is_object(part) && !json_is_array(part))
            print_value(part);
    }
}

static bool print_file(const km_analyze_request *request, GError **error) {
    if (pretrained)
        return km_fail_usage(error, "--pretrain learns from a dataset, not from one file");
    g_autoptr(json_t) result = km_analyze_file(request, error);
    if (!result)
        return false;
    bool alone = json_object_size(result) == 1;
    if (as_json) {
        km_print_json(
            json_incref(alone ? json_object_iter_value(json_object_iter(result)) : result));
        return true;
    }
    const char *name;
    json_t *parts;
    json_object_foreach(result, name, parts) print_parts(name, parts, alone);
    return true;
}

static bool store_in_dataset(const km_analyze_request *request, GError **error) {
    if (kernel || macros || includes)
        return km_fail_usage(error, "--kernel, -D and -I are for a .cl, .c, .cpp, .ll or .bc file");
    if (seed > UINT32_MAX)
        return km_fail_usage(error, "--seed must be from 0 to %u", UINT32_MAX);
    if (pretrained)
        km_provenance_set_seed(seed);
    g_autoptr(json_t) result = km_analyze_dataset(request, error);
    if (!result)
        return false;
    if (as_json)
        km_print_json(json_incref(result));
    for (size_t i = 0; !as_json && i < json_array_size(result); i++) {
        const json_t *counts = json_array_get(result, i);
        size_t made = (size_t)km_json_get_int(counts, "made");
        printf("%s: %zu build%s", km_json_get_text(counts, "representation"), made,
               km_plural(made));
        g_autofree char *reason = km_printable(km_json_get_text(counts, "reason"));
        if (*reason)
            printf("; %zu failed, the first with: %s", (size_t)km_json_get_int(counts, "failed"),
                   reason);
        putchar('\n');
    }
    return true;
}

static bool print_syntax_tree(const char *path, GError **error) {
    if (names || analyses || kernel || vocabulary || pretrained)
        return km_fail_usage(error, "--syntax-tree goes only with -D and -I");
    json_t *tree = km_syntax_tree(&(km_source_file){path, macros, includes, NULL}, error);
    if (tree)
        km_print_json(tree);
    return tree;
}

static bool print_dataflow(const km_analyze_request *request, GError **error) {
    if (names || vocabulary || pretrained)
        return km_fail_usage(error, "--dataflow goes with none of -r, --vocabulary and --pretrain");
    if (!km_is_code_file(request->path))
        return km_fail_usage(error,
                             "--dataflow is for a .cl, .c, .cpp, .ll or .bc file; to label a "
                             "dataset, use -r dataflow-graph,dataflow,dataflow-extra");
    km_ir_form chosen = form ? (km_ir_form)km_option_choice(options, &form) : KM_FORM_USUAL;
    g_autoptr(GBytes) report = km_analyze_dataflow(request, chosen, as_json, error);
    if (report)
        (void)fwrite(g_bytes_get_data(report, NULL), 1, g_bytes_get_size(report), stdout);
    return report;
}

static bool run(char **operands, GError **error) {
    if (form && !analyses)
        return km_fail_usage(error, "--form goes with --dataflow");
    if (syntax_tree)
        return print_syntax_tree(operands[0], error);
    km_analyze_request request = {.path = operands[0],
                                  .names = analyses ? analyses
                                           : names  ? names
                                                    : "ir-counts",
                                  .vocabulary = vocabulary,
                                  .kernel = kernel,
                                  .macros = macros,
                                  .includes = includes,
                                  .pretrained = pretrained,
                                  .seed = (uint32_t)seed,
                                  .progress = &km_terminal};
    if (analyses)
        return print_dataflow(&request, error);
    return (km_is_code_file(request.path) ? print_file : store_in_dataset)(&request, error);
}

const km_command km_analyze_command = {
    .name = "analyze",
    .operands = "FILE",
    .summary = "Print a representation or the dataflow of some code, or annotate a dataset",
    .details = "A FILE that ends in .cl, .c, .cpp, .ll or .bc is code, and the result is printed.\n"
               "Any other is a dataset, and receives the representation of each of its builds.",
    .options = options,
    .least_operands = 1,
    .most_operands = 1,
    .run = run};
