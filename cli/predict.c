#include "api/predict/analyse.h"
#include "api/predict/reasons.h"
#include "base/system.h"
#include "cli/command.h"
#include "cli/grid.h"
#include "formats/launch/contents.h"
#include "formats/text/shapes.h"
#include "formats/text/text.h"
#include "harvest/tree/tree.h"
#include "labeler/plan/plan.h"

#include <stdio.h>
#include <string.h>

static char *model_path, *size_list, *global_text, *kernel_name, *build_options;
static char *packed_names, *source_folder;
static char **assignments, **defines, **include_folders;
static gboolean thorough, as_json;

static const GOptionEntry options[] = {
    {"size", 's', 0, G_OPTION_ARG_STRING, &size_list,
     "The bytes of all its buffers together, or a list (default: 16K,1M,64M)", "N"},
    {"global", 'g', 0, G_OPTION_ARG_STRING, &global_text,
     "The global size, such as 1024x768, with or instead of --size", "SHAPE"},
    {"arg", 0, 0, G_OPTION_ARG_STRING_ARRAY, &assignments,
     "A scalar argument, in place of the planner's; may be repeated", "NAME=VALUE"},
    {"kernel", 'k', 0, G_OPTION_ARG_STRING, &kernel_name, "One kernel of the file (default: each)",
     "NAME"},
    {"model", 'm', 0, G_OPTION_ARG_FILENAME, &model_path, "A file that train saved", "FILE"},
    {"define", 'D', 0, G_OPTION_ARG_FILENAME_ARRAY, &defines, "Define a macro", "NAME[=VALUE]"},
    {"include", 'I', 0, G_OPTION_ARG_FILENAME_ARRAY, &include_folders,
     "Let #include read from this folder too", "FOLDER"},
    {"options", 0, 0, G_OPTION_ARG_FILENAME, &build_options, "Options as for clBuildProgram",
     "TEXT"},
    {"thorough", 0, 0, G_OPTION_ARG_NONE, &thorough,
     "Search for a valid launch as long as plan does, which can take seconds", NULL},
    {"json", 0, 0, G_OPTION_ARG_NONE, &as_json, "Print an object for each kernel and size", NULL},
    /* The library analyses through this program, so that its own process never loads LLVM. */
    {"pack", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_STRING, &packed_names, "", NULL},
    {"folder", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_FILENAME, &source_folder, "", NULL},
    G_OPTION_ENTRY_NULL,
};

static void add_options(GString *text, const char *flag, char **values, bool are_paths) {
    for (; values && *values; values++) {
        g_autofree char *value =
            are_paths ? g_canonicalize_filename(*values, NULL) : g_strdup(*values);
        g_autofree char *quoted = g_shell_quote(value);
        g_string_append_printf(text, " %s %s", flag, quoted);
    }
}

static km_kernel_kind kind_of(const char *path) {
    return g_str_has_suffix(path, ".c") && !packed_names ? KM_KIND_OPENMP : KM_KIND_OPENCL;
}

static km_batch *analyse(const char *path, const char *representations, GError **error) {
    g_autoptr(GBytes) contents = km_read_file(path, KM_LARGEST_SOURCE >> 20, error);
    g_autofree char *text = contents ? km_plain_text(path, contents, error) : NULL;
    if (!text)
        return NULL;
    g_autoptr(GString) all = g_string_new(build_options);
    add_options(all, "-D", defines, false);
    add_options(all, "-I", include_folders, true);
    g_autofree char *beside = g_path_get_dirname(path);
    g_autofree char *folder = g_canonicalize_filename(source_folder ? source_folder : beside, NULL);
    km_source source = {.text = text,
                        .options = all->str,
                        .folder = folder,
                        .entry = kernel_name,
                        .kind = kind_of(path)};
    return km_analyse_source(&(km_analysis_request){source, representations, thorough}, error);
}

static bool print_packed(const char *path, GError **error) {
    g_autoptr(km_batch) rows = analyse(path, packed_names, error);
    if (!rows)
        return false;
    g_autoptr(GBytes) packed = km_batch_pack(rows);
    g_autofree char *text =
        g_base64_encode(g_bytes_get_data(packed, NULL), g_bytes_get_size(packed));
    printf("%s", text);
    return true;
}

/* All zeros if none was given. */
static bool read_global(km_shape *global, GError **error) {
    km_written_shape written = {0};
    bool valid = !global_text || (km_shape_parse(global_text, &written) && written.sides);
    *global = written.shape;
    return valid ||
           km_fail_usage(error, "--global takes one to three sizes, such as 1024x768, not '%s'",
                         global_text);
}

static km_argument *find_scalar(const km_launch *launch, const char *assignment) {
    size_t length = strcspn(assignment, "=");
    for (size_t a = 0; launch && a < launch->argument_count; a++) {
        km_argument *argument = &launch->arguments[a];
        if (argument->value &&
            g_bytes_get_size(argument->value) == km_scalar_size(argument->type) &&
            strlen(argument->name) == length && strncmp(argument->name, assignment, length) == 0)
            return argument;
    }
    return NULL;
}

/* NaN if it has no number after its name. */
static double assigned_value(const char *assignment) {
    const char *equals = strchr(assignment, '=');
    char *end = NULL;
    double value = equals ? g_ascii_strtod(equals + 1, &end) : NAN;
    return end && !*end && end > equals + 1 ? value : NAN;
}

static bool check_assignments(const GPtrArray *profiles, GError **error) {
    for (char **text = assignments; text && *text; text++) {
        bool found = false, planned = false;
        for (guint i = 0; i < profiles->len; i++) {
            const GPtrArray *launches = ((km_profile *)profiles->pdata[i])->launches;
            planned |= launches->len > 0;
            found |= launches->len && find_scalar(launches->pdata[0], *text);
        }
        if (!isfinite(assigned_value(*text)))
            return km_fail_usage(error, "--arg takes NAME=NUMBER, not '%s'", *text);
        if (planned && !found)
            return km_fail_usage(error, "--arg %s names no scalar parameter", *text);
    }
    return true;
}

static km_launch *make_launch(const km_profile *profile, double size, km_shape global) {
    km_launch *launch = km_profile_launch(profile, size, global);
    for (char **text = assignments; text && *text; text++) {
        km_argument *argument = find_scalar(launch, *text);
        uint8_t bytes[sizeof(double)];
        if (!argument)
            continue;
        km_scalar_store(argument->type, assigned_value(*text), bytes);
        g_bytes_unref(argument->value);
        argument->value = g_bytes_new(bytes, km_scalar_size(argument->type));
    }
    return launch;
}

static json_t *answer(const km_advisor *advisor, const km_profile *profile, double size,
                      km_shape global) {
    g_autoptr(GError) error = NULL;
    g_autoptr(km_launch) launch = make_launch(profile, size, global);
    if (profile->failure)
        km_fail(&error, "%s", profile->failure);
    else if (!launch && size <= 0)
        km_fail(&error, "no valid launch was found (%s), so it needs --size", profile->unplanned);
    size = size > 0 || !launch ? size : (double)km_launch_payload(launch);
    json_t *made =
        error ? NULL : km_advice_explain(&(km_query){advisor, profile, launch, size}, &error);
    return made ? made
                : json_pack("{soso}", "kernel", km_json_string(profile->name), "error",
                            km_json_string(error->message));
}

static char *shape_text(const json_t *sizes) {
    GString *text = g_string_new(NULL);
    for (size_t d = 0; d < json_array_size(sizes); d++)
        g_string_append_printf(text, "%s%" JSON_INTEGER_FORMAT, d ? "x" : "",
                               json_integer_value(json_array_get(sizes, d)));
    return g_string_free(text, false);
}

static void print_confidence(const json_t *each, const char *key) {
    double confidence = km_json_get_real(each, key);
    if (!isnan(confidence))
        printf(" (confidence %.0f%%)", floor(100 * confidence));
}

static void print_sentences(const json_t *sentences, const char *mark) {
    for (size_t i = 0; i < json_array_size(sentences); i++)
        km_print_safely("  %s %s\n", mark, json_string_value(json_array_get(sentences, i)));
}

static void print_answer(const json_t *each) {
    if (json_object_get(each, "error")) {
        km_print_safely("%s: %s\n", km_json_get_text(each, "kernel"),
                        km_json_get_text(each, "error"));
        return;
    }
    g_autofree char *size = km_format_bytes(km_json_get_real(each, "size"));
    g_autofree char *group = shape_text(json_object_get(each, "work_group"));
    g_autofree char *global = shape_text(json_object_get(each, "global"));
    const char *task = km_json_get_text(each, "task");
    km_print_safely("%s, with %s of buffers\n  device:      %s", km_json_get_text(each, "kernel"),
                    size, km_json_get_text(each, "device"));
    if (strcmp(task, "device") != 0 && strcmp(task, "work-group") != 0)
        km_print_safely("\n  %s:  %s", task, km_json_get_text(each, "choice"));
    print_confidence(each, "confidence");
    if (!*group && json_is_array(json_object_get(each, "work_group"))) {
        printf("\n  iterations:  about %s\n", global);
    } else {
        printf("\n  work-group:  %s", *group ? group : "unknown");
        print_confidence(each, "work_group_confidence");
        printf("%s%s\n", *global ? ", for a global size of about " : "", global);
    }
    print_sentences(json_object_get(each, "reasons"), "-");
    print_sentences(json_object_get(each, "warnings"), "!");
}

/* Fails only if no kernel has an answer. */
static bool print_answers(json_t *answers, GError **error) {
    size_t i, failed = 0;
    json_t *each;
    json_array_foreach(answers, i, each) {
        failed += json_object_get(each, "error") != NULL;
    }
    if (failed == json_array_size(answers)) {
        each = json_array_get(answers, 0);
        return km_fail(error, "%s: %s", km_json_get_text(each, "kernel"),
                       km_json_get_text(each, "error"));
    }
    if (as_json)
        km_print_json(json_incref(answers));
    for (i = 0; !as_json && i < json_array_size(answers); i++) {
        printf("%s", i ? "\n" : "");
        print_answer(json_array_get(answers, i));
    }
    return true;
}

static km_advisor *open_model(km_kernel_kind kind, GError **error) {
    g_autofree char *folder = km_resource_path(".");
    bool released = false;
    g_autofree char *path =
        model_path ? g_strdup(model_path) : km_advisor_default_path(folder, &released);
    if (model_path && km_model_find(path) && !g_file_test(path, G_FILE_TEST_EXISTS)) {
        km_fail_usage(error,
                      "--model takes a file; 'kernelmill train DATA --model %s -o FILE' makes one",
                      path);
        return NULL;
    }
    g_autoptr(km_advisor) advisor = km_advisor_read(path, error);
    if (!advisor || !km_advisor_check(advisor, kind, error))
        return NULL;
    if (released)
        km_terminal.note("this answer is for an H100 beside a 16-core Xeon; for your own devices, "
                         "run 'kernelmill train' on a dataset labelled on them");
    return g_steal_pointer(&advisor);
}

static bool run(char **operands, GError **error) {
    if (packed_names)
        return print_packed(operands[0], error);
    km_shape global;
    g_autoptr(GArray) sizes = km_plan_parse_sizes(size_list ? size_list : "16K,1M,64M", error);
    g_autoptr(km_advisor) advisor =
        sizes && read_global(&global, error) ? open_model(kind_of(operands[0]), error) : NULL;
    if (!advisor)
        return false;
    if (global_text && !size_list)
        g_array_index(g_array_set_size(sizes, 1), int64_t, 0) = 0;
    g_autofree char *representations = km_advisor_representations(advisor);
    g_autoptr(km_batch) rows = analyse(operands[0], representations, error);
    g_autoptr(GPtrArray) profiles = rows ? km_profiles_read(rows, advisor, error) : NULL;
    if (!profiles || !check_assignments(profiles, error))
        return false;
    g_autoptr(json_t) answers = json_array();
    for (guint i = 0; i < profiles->len; i++) {
        const km_profile *profile = profiles->pdata[i];
        for (guint s = 0; s < (profile->failure ? 1 : sizes->len); s++)
            json_array_append_new(
                answers,
                answer(advisor, profile, (double)g_array_index(sizes, int64_t, s), global));
    }
    return print_answers(answers, error);
}

const km_command km_predict_command = {
    .name = "predict",
    .operands = "KERNEL.cl|LOOPS.c",
    .summary = "Say on which device a kernel should run, at what work-group size, and why",
    .details =
        "Nothing is run on any device. Without --model it takes $KERNELMILL_MODEL, then the\n"
        "model that train last saved without -o, then the one released for an H100.",
    .options = options,
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
};
