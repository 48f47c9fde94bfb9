#include "api/kernelmill.h"

#include "api/library/library.h"
#include "api/predict/reasons.h"

#include <string.h>
#include <unistd.h>

struct kernelmill_model {
    km_advisor *advisor;
    char *program; /* the kernelmill that is installed beside this library */
};

struct kernelmill_kernel {
    const km_advisor *advisor;
    km_batch *rows;
    GPtrArray *profiles; /* of one */
};

void kernelmill_free(char *text) {
    g_free(text);
}

kernelmill_model *kernelmill_model_open(const char *path, char **error) {
    g_autoptr(GError) failure = NULL;
    g_autofree char *folder = km_library_folder();
    g_autofree char *usual = path ? NULL : km_advisor_default_path(folder, &(bool){false});
    g_autoptr(km_advisor) advisor = km_advisor_read(path ? path : usual, &failure);
    if (!advisor || !km_advisor_check(advisor, KM_KIND_OPENCL, &failure))
        return km_hand_over(failure, error);
    kernelmill_model *model = g_new(kernelmill_model, 1);
    *model =
        (kernelmill_model){g_steal_pointer(&advisor), g_build_filename(folder, "kernelmill", NULL)};
    return model;
}

void kernelmill_model_close(kernelmill_model *model) {
    if (!model)
        return;
    km_advisor_free(model->advisor);
    g_free(model->program);
    g_free(model);
}

const char *kernelmill_model_platform(const kernelmill_model *model) {
    return km_json_get_text(model->advisor->about, "platform");
}

void kernelmill_kernel_close(kernelmill_kernel *kernel) {
    if (!kernel)
        return;
    g_clear_pointer(&kernel->profiles, g_ptr_array_unref);
    g_clear_pointer(&kernel->rows, km_batch_free);
    g_free(kernel);
}

static void add_option(GStrvBuilder *words, const char *option, const char *value) {
    g_autofree char *word = g_strconcat(option, value, NULL);
    if (value)
        g_strv_builder_add(words, word);
}

/* The output alone says whether it worked: a host that ignores SIGCHLD gets no exit status. */
static km_batch *run_analysis(const kernelmill_model *model, const char *path, const char *name,
                              const char *options, const char *folder, GError **error) {
    g_autofree char *representations = km_advisor_representations(model->advisor);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, model->program, "predict", "--pack", representations, NULL);
    add_option(builder, "--kernel=", name);
    add_option(builder, "--options=", options);
    add_option(builder, "--folder=", folder);
    g_strv_builder_add_many(builder, "--", path, NULL);
    g_auto(GStrv) words = g_strv_builder_end(builder);
    g_autofree char *output = NULL, *complaint = NULL;
    if (!g_spawn_sync(NULL, words, NULL, G_SPAWN_DEFAULT, NULL, NULL, &output, &complaint, NULL,
                      error))
        return NULL;
    gsize size = 0;
    guchar *data = g_base64_decode(output, &size);
    g_autoptr(GBytes) packed = g_bytes_new_take(data, size);
    km_batch *rows = size ? km_batch_unpack(packed) : NULL;
    static const char prefix[] = "kernelmill: ";
    if (!rows)
        km_fail(error, "%s",
                g_str_has_prefix(complaint, prefix) ? g_strchomp(complaint) + strlen(prefix)
                                                    : "the analysis of the kernel crashed");
    return rows;
}

static bool check_one_kernel(const GPtrArray *profiles, GError **error) {
    if (profiles->len != 1)
        return km_fail(error, "the source has %u kernels; name one", profiles->len);
    const km_profile *profile = profiles->pdata[0];
    return !profile->failure || km_fail(error, "%s: %s", profile->name, profile->failure);
}

static kernelmill_kernel *analyse(const kernelmill_model *model, const char *path, const char *name,
                                  const char *options, const char *folder, char **error) {
    g_autoptr(GError) failure = NULL;
    kernelmill_kernel *kernel = g_new0(kernelmill_kernel, 1);
    kernel->advisor = model->advisor;
    kernel->rows = run_analysis(model, path, name, options, folder, &failure);
    kernel->profiles =
        kernel->rows ? km_profiles_read(kernel->rows, model->advisor, &failure) : NULL;
    if (kernel->profiles && check_one_kernel(kernel->profiles, &failure))
        return kernel;
    kernelmill_kernel_close(kernel);
    return km_hand_over(failure, error);
}

kernelmill_kernel *kernelmill_analyse_file(const kernelmill_model *model, const char *path,
                                           const char *name, const char *options, char **error) {
    return analyse(model, path, name, options, NULL, error);
}

kernelmill_kernel *kernelmill_analyse_source(const kernelmill_model *model, const char *source,
                                             const char *name, const char *options, char **error) {
    g_autoptr(GError) failure = NULL;
    g_autofree char *path = NULL;
    int file = g_file_open_tmp("kernelmill-XXXXXX.cl", &path, &failure);
    if (file < 0)
        return km_hand_over(failure, error);
    close(file);
    kernelmill_kernel *kernel =
        g_file_set_contents_full(path, source, -1, G_FILE_SET_CONTENTS_NONE, 0600, &failure)
            ? analyse(model, path, name, options, ".", error)
            : km_hand_over(failure, error);
    unlink(path);
    return kernel;
}

static bool is_memory(const km_argument *argument) {
    return (argument->kind == KM_ARGUMENT_BUFFER || argument->kind == KM_ARGUMENT_IMAGE) &&
           argument->allocation >= 0;
}

static double payload_of(const km_profile *profile, const kernelmill_launch *given) {
    const km_launch *usual = profile->launches->len ? profile->launches->pdata[0] : NULL;
    double bytes = 0;
    for (size_t a = 0; given->arguments && a < given->argument_count; a++)
        if (usual ? a < usual->argument_count && is_memory(&usual->arguments[a])
                  : !given->arguments[a].value)
            bytes += (double)given->arguments[a].size;
    return bytes > 0 ? bytes : (double)given->bytes;
}

static bool set_arguments(km_launch *launch, const kernelmill_launch *given, GError **error) {
    if (given->argument_count != launch->argument_count)
        return km_fail(error, "the kernel takes %zu arguments, not %zu", launch->argument_count,
                       given->argument_count);
    for (size_t a = 0; a < launch->argument_count; a++) {
        km_argument *argument = &launch->arguments[a];
        kernelmill_argument own = given->arguments[a];
        if (is_memory(argument) && own.value)
            return km_fail(error, "the argument %s takes no value, but its size in bytes",
                           argument->name);
        if (is_memory(argument))
            launch->allocations[argument->allocation].bytes = own.size;
        if (!argument->value)
            continue;
        if (!own.value || own.size != g_bytes_get_size(argument->value))
            return km_fail(error, "the argument %s takes a value of %zu bytes", argument->name,
                           g_bytes_get_size(argument->value));
        g_bytes_unref(argument->value);
        argument->value = g_bytes_new(own.value, own.size);
    }
    return true;
}

/* `launch` receives what the query points to, also when this fails. */
static bool make_query(const kernelmill_kernel *kernel, const kernelmill_launch *given,
                       km_query *query, km_launch **launch, GError **error) {
    const km_profile *profile = kernel->profiles->pdata[0];
    km_shape global = {{given->global[0], MAX(given->global[1], 1), MAX(given->global[2], 1)}};
    double payload = payload_of(profile, given);
    if (payload <= 0 && !(global.size[0] && profile->launches->len))
        return km_fail(error, "the launch needs the size of its buffers");
    *launch = km_profile_launch(profile, payload, global);
    if (*launch && given->arguments && !set_arguments(*launch, given, error))
        return false;
    *query = (km_query){kernel->advisor, profile, *launch,
                        payload > 0 ? payload : (double)km_launch_payload(*launch)};
    return true;
}

int kernelmill_predict(const kernelmill_kernel *kernel, const kernelmill_launch *launch,
                       kernelmill_answer *answer, char **error) {
    g_autoptr(GError) failure = NULL;
    g_autoptr(km_launch) made = NULL;
    km_query query;
    km_advice advice;
    if (!make_query(kernel, launch, &query, &made, &failure) ||
        !km_advise(&query, &advice, &failure)) {
        km_hand_over(failure, error);
        return -1;
    }
    const uint64_t *group = advice.work_group.size;
    *answer =
        (kernelmill_answer){advice.choice->device,         advice.choice->device_type,
                            advice.choice->name,           advice.confidence,
                            advice.work_group_confidence,  made && group[0] ? made->dimensions : 0,
                            {group[0], group[1], group[2]}};
    return 0;
}

char *kernelmill_explain(const kernelmill_kernel *kernel, const kernelmill_launch *launch,
                         char **error) {
    g_autoptr(GError) failure = NULL;
    g_autoptr(km_launch) made = NULL;
    km_query query;
    g_autoptr(json_t) answer = make_query(kernel, launch, &query, &made, &failure)
                                   ? km_advice_explain(&query, &failure)
                                   : NULL;
    return answer ? km_json_text(answer) : km_hand_over(failure, error);
}
