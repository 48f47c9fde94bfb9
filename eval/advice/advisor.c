#include "eval/advice/advisor.h"

#include "formats/files.h"
#include "formats/text/text.h"

#include <string.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

enum { FORMAT_VERSION = 1, MOST_MEBIBYTES = 2048 };
static const char magic[16] = "kernelmill model";

/* Little-endian. The body is a GVariant: JSON text, and what the model saved for each decision. */
typedef struct {
    char magic[sizeof magic];
    uint64_t format_version, body_bytes, body_hash;
} header;
#define BODY_TYPE "(sav)"

static bool write_body(FILE *stream, void *body, G_GNUC_UNUSED GError **error) {
    size_t size = g_variant_get_size(body);
    header first = {"", FORMAT_VERSION, size, XXH3_64bits(g_variant_get_data(body), size)};
    memcpy(first.magic, magic, sizeof magic);
    (void)fwrite(&first, sizeof first, 1, stream);
    (void)fwrite(g_variant_get_data(body), 1, size, stream);
    return true;
}

bool km_advisor_write(const char *path, const json_t *about, GVariant *fitted, GError **error) {
    g_autofree char *text = km_json_text(about);
    g_autoptr(GVariant) body = g_variant_ref_sink(g_variant_new("(s@av)", text, fitted));
    return km_file_write(path, write_body, body, error);
}

static bool check_header(GBytes *contents, GError **error) {
    size_t size;
    const char *data = g_bytes_get_data(contents, &size);
    if (size < sizeof magic || memcmp(data, magic, sizeof magic) != 0)
        return km_fail(error, "it is not a model; 'kernelmill train' makes one from a dataset");
    header first = {0};
    memcpy(&first, data, MIN(size, sizeof first));
    if (first.format_version > FORMAT_VERSION)
        return km_fail(error,
                       "its format is version %" G_GUINT64_FORMAT
                       ", and this kernelmill reads %d; use a later one",
                       first.format_version, FORMAT_VERSION);
    if (size < sizeof first || size - sizeof first < first.body_bytes)
        return km_fail(error, "it is cut short");
    return (first.format_version == FORMAT_VERSION && size - sizeof first == first.body_bytes &&
            XXH3_64bits(data + sizeof first, first.body_bytes) == first.body_hash) ||
           km_fail(error, "it is damaged: its checksum does not match");
}

static km_advised_choice read_choice(const json_t *about) {
    km_advised_choice choice = {km_json_get_text(about, "name"),
                                km_json_get_text(about, "device"),
                                km_json_get_text(about, "device_type"),
                                {{0}}};
    for (size_t d = 0; d < 3; d++)
        choice.work_group.size[d] =
            (uint64_t)json_integer_value(json_array_get(json_object_get(about, "work_group"), d));
    return choice;
}

static bool read_decision(const km_model *model, const json_t *about, GVariant *boxed,
                          km_decision *decision, GError **error) {
    const json_t *choices = json_object_get(about, "choices");
    const json_t *inputs = json_object_get(about, "inputs");
    *decision = (km_decision){
        .about = about,
        .task = km_json_get_text(about, "task"),
        .device = km_json_get_text(about, "device"),
        .choice_count = json_array_size(choices),
        .choices = g_new(km_advised_choice, json_array_size(choices)),
        .has_launch = json_is_true(json_object_get(inputs, "launch")),
        .planned = km_calibration_from_json(json_object_get(about, "calibration")),
        .guessed = km_calibration_from_json(json_object_get(about, "calibration_without_launch")),
    };
    for (size_t c = 0; c < decision->choice_count; c++)
        decision->choices[c] = read_choice(json_array_get(choices, c));
    for (size_t s = 0; s < KM_SIZE_COUNT; s++)
        decision->has_size[s] = json_is_true(json_object_get(inputs, km_size_names[s]));
    if (!decision->choice_count)
        return km_fail(error, "it has no choices");
    g_autoptr(GVariant) saved = g_variant_get_variant(boxed);
    decision->fitted = model->load(saved, decision->choice_count, error);
    return decision->fitted;
}

static bool read_decisions(GVariant *fitted, km_advisor *advisor, GError **error) {
    if (json_object_get(advisor->about, "actions"))
        return km_fail(error, "it is an agent, which 'optimize --passes --search corl' takes");
    const json_t *decisions = json_object_get(advisor->about, "decisions");
    size_t count = json_array_size(decisions);
    if (!count || count != g_variant_n_children(fitted) ||
        json_array_size(json_object_get(advisor->about, "representations")) >
            KM_MOST_REPRESENTATIONS)
        return km_fail(error, "it is damaged: its description does not fit its contents");
    const char *method = km_json_get_text(advisor->about, "method");
    advisor->model = km_model_find(method);
    if (!advisor->model || !advisor->model->load)
        return km_fail(error, "this kernelmill has no model '%s'; use a later one", method);
    int64_t version = km_json_get_int(advisor->about, "method_version");
    if (version != advisor->model->version)
        return km_fail(error,
                       "it holds version %" G_GINT64_FORMAT
                       " of '%s', and this kernelmill has version %d; train it again",
                       version, method, advisor->model->version);
    advisor->decisions = g_new0(km_decision, count);
    for (size_t i = 0; i < count; i++) {
        g_autoptr(GVariant) boxed = g_variant_get_child_value(fitted, i);
        if (!read_decision(advisor->model, json_array_get(decisions, i), boxed,
                           &advisor->decisions[advisor->decision_count++], error))
            return false;
    }
    return true;
}

GVariant *km_model_file_read(const char *path, json_t **about, GError **error) {
    g_autoptr(GBytes) contents = km_read_file(path, MOST_MEBIBYTES, error);
    if (!contents)
        return NULL;
    if (!check_header(contents, error)) {
        g_prefix_error(error, "cannot use the model %s: ", path);
        return NULL;
    }
    g_autoptr(GBytes) bytes = g_bytes_new_from_bytes(contents, sizeof(header),
                                                     g_bytes_get_size(contents) - sizeof(header));
    g_autoptr(GVariant) body =
        g_variant_ref_sink(g_variant_new_from_bytes(G_VARIANT_TYPE(BODY_TYPE), bytes, false));
    const char *text;
    GVariant *fitted = NULL;
    g_variant_get(body, "(&s@av)", &text, &fitted);
    *about = json_loads(text, 0, NULL);
    return fitted;
}

km_advisor *km_advisor_read(const char *path, GError **error) {
    g_autoptr(km_advisor) advisor = g_new0(km_advisor, 1);
    g_autoptr(GVariant) fitted = km_model_file_read(path, &advisor->about, error);
    if (!fitted)
        return NULL;
    if (read_decisions(fitted, advisor, error))
        return g_steal_pointer(&advisor);
    g_prefix_error(error, "cannot use the model %s: ", path);
    return NULL;
}

void km_advisor_free(km_advisor *advisor) {
    for (size_t i = 0; i < advisor->decision_count; i++) {
        g_clear_pointer(&advisor->decisions[i].fitted, advisor->model->release);
        g_free(advisor->decisions[i].choices);
    }
    g_free(advisor->decisions);
    json_decref(advisor->about);
    g_free(advisor);
}

char *km_advisor_representations(const km_advisor *advisor) {
    GString *names = g_string_new(NULL);
    size_t i;
    const json_t *each;
    json_array_foreach(json_object_get(advisor->about, "representations"), i, each) {
        g_string_append_printf(names, "%s%s", i ? "," : "", km_json_get_text(each, "name"));
    }
    return g_string_free(names, false);
}

char *km_advisor_own_path(void) {
    return g_build_filename(g_get_user_data_dir(), "kernelmill", "default.model", NULL);
}

char *km_advisor_default_path(const char *program_folder, bool *released) {
    const char *named = g_getenv("KERNELMILL_MODEL");
    g_autofree char *own = km_advisor_own_path();
    *released = !(named && *named) && !g_file_test(own, G_FILE_TEST_EXISTS);
    return *released ? g_build_filename(program_folder, "datasets/h100-xeon/h100-xeon.model", NULL)
                     : g_strdup(named && *named ? named : own);
}
