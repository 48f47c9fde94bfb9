/* A model's configuration: checked, completed, named and hashed. */
#include "eval/model.h"

#include "base/named.h"

#include <string.h>

const char *const km_preset_names[] = {"quick", "paper", NULL};

const char *km_config_get(const km_config *config, const char *name) {
    return g_environ_getenv(config->settings, name);
}

static bool check_value(const km_model *model, const km_setting *setting, const char *value,
                        GError **error) {
    if (!setting->values)
        return true;
    g_auto(GStrv) allowed = g_strsplit(setting->values, " ", -1);
    g_autofree char *list = g_strjoinv(", ", allowed);
    return g_strv_contains((const char *const *)allowed, value) ||
           km_fail_usage(error, "the model '%s' has no %s '%s'; choose from %s", model->name,
                         setting->name, value, list);
}

static bool hash_file(const char *path, km_id *hash, GError **error) {
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return km_fail(error, "there is no file %s", path);
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, error);
    if (file)
        *hash = km_id_of_bytes(g_mapped_file_get_contents(file), g_mapped_file_get_length(file));
    return file;
}

/* Names get stored and published, so a file's folder is left out. */
static bool take_setting(km_candidate *candidate, const km_setting *setting, const char *value,
                         GString *name, GError **error) {
    km_id hash = km_id_of(value, NULL);
    if (!check_value(candidate->model, setting, value, error) ||
        (setting->is_file && !hash_file(value, &hash, error)))
        return false;
    km_config *config = &candidate->config;
    config->settings = g_environ_setenv(config->settings, setting->name, value, true);
    candidate->key = km_id_of(km_hex(candidate->key).text, setting->name, km_hex(hash).text, NULL);
    g_autofree char *shown = setting->is_file ? g_path_get_basename(value) : g_strdup(value);
    if (g_strcmp0(value, setting->fallback) != 0)
        g_string_append_printf(name, ":%s=%s", setting->name, shown);
    return true;
}

static bool make_plan(km_candidate *candidate, GError **error) {
    const km_model *model = candidate->model;
    km_model_plan *plan = &candidate->plan;
    plan->one_preset = !model->plan;
    if (model->plan && !model->plan(&candidate->config, plan, error))
        return false;
    if (plan->one_preset)
        candidate->config.preset = KM_PRESET_PAPER;
    g_autofree char *numbers = g_strdup_printf("%d %d %d", model->version, candidate->config.preset,
                                               candidate->config.without_sizes);
    candidate->key = km_id_of(km_hex(candidate->key).text, KM_VERSION, model->name, numbers,
                              plan->summary ? plan->summary : "", NULL);
    return true;
}

km_candidate *km_candidate_new(const km_model *model, const km_config *config, GError **error) {
    const km_config *given = config ? config : &(km_config){0};
    g_autoptr(km_candidate) candidate = g_new(km_candidate, 1);
    *candidate = (km_candidate){.model = model, .config = *given};
    candidate->config.settings = NULL;
    g_autoptr(GString) name = g_string_new(model->name);
    for (const km_setting *setting = model->settings; setting && setting->name; setting++) {
        const char *value = km_config_get(given, setting->name);
        value = value ? value : setting->fallback;
        if (value && !take_setting(candidate, setting, value, name, error))
            return NULL;
    }
    candidate->name = g_strdup(name->str);
    return make_plan(candidate, error) ? g_steal_pointer(&candidate) : NULL;
}

static bool add_setting(const km_model *model, const char *text, km_config *config,
                        GError **error) {
    const char *equals = strchr(text, '=');
    g_autofree char *name = equals ? g_strndup(text, (size_t)(equals - text)) : NULL;
    g_autoptr(GString) known = g_string_new(NULL);
    for (const km_setting *setting = model->settings; setting && setting->name; setting++) {
        if (!name || strcmp(name, setting->name) == 0) {
            config->settings =
                g_environ_setenv(config->settings, setting->name, equals ? equals + 1 : text, true);
            return true;
        }
        g_string_append_printf(known, "\n  %s: %s", setting->name, setting->summary);
    }
    return km_fail_usage(error, "the model '%s' has no setting '%s'; it has%s", model->name,
                         name ? name : text, known->len ? known->str : " none");
}

km_candidate *km_candidate_parse(const char *text, const km_config *config, GError **error) {
    g_auto(GStrv) halves = g_strsplit(text, ":", 2);
    const char *name = *halves ? *halves : "";
    const km_model *model = km_named_find(km_models, "model", name, error);
    if (!model)
        return NULL;
    /* A value may hold colons. */
    g_auto(GStrv) parts = halves[1] ? g_regex_split_simple(":(?=[a-z-]+=)", halves[1], 0, 0) : NULL;
    km_config own = config ? *config : (km_config){0};
    own.settings = g_strdupv(own.settings);
    bool ok = true;
    for (char **part = parts; ok && part && *part; part++)
        ok = add_setting(model, *part, &own, error);
    km_candidate *candidate = ok ? km_candidate_new(model, &own, error) : NULL;
    g_strfreev(own.settings);
    return candidate;
}

const char *km_candidate_preset(const km_candidate *candidate) {
    return candidate->plan.one_preset && !candidate->model->paper
               ? NULL
               : km_preset_names[candidate->config.preset];
}

char *km_candidate_label(const km_candidate *candidate) {
    bool at_paper = !candidate->plan.one_preset && candidate->config.preset == KM_PRESET_PAPER;
    return g_strconcat(candidate->name, at_paper ? " (paper)" : "",
                       candidate->config.without_sizes ? " (no sizes)" : "", NULL);
}

void km_candidate_free(km_candidate *candidate) {
    g_strfreev(candidate->config.settings);
    g_free(candidate->plan.summary);
    g_free(candidate->name);
    g_free(candidate);
}
