#include "cli/values.h"

#include "api/dataflow.h"
#include "api/optimize/passes.h"
#include "api/represent.h"
#include "api/reproduce.h"
#include "eval/scores/published.h"
#include "formats/export/export.h"
#include "formats/import/import.h"
#include "reports/tabular.h"
#include "synth/generate/generate.h"

#include <string.h>

enum { LINE_WIDTH = 80 };

/* Each entry starts with its name, and the last is null. */
typedef struct {
    const char *shown;
    const void *entries;
    size_t entry_bytes; /* 0 for pointers to entries, as in base/named.h */
} registry;

static const registry registries[] = {
    {"MODEL", km_models, 0},
    {"TASK", km_axes, 0},
    {"OBJECTIVE", km_objectives, 0},
    {"SPLIT", km_split_methods, 0},
    {"SEARCH", km_pass_searches, 0},
    {"FORMAT", km_exporters, 0},
    {"SOURCE", km_importers, 0},
    {"STYLE", km_media, 0},
    {"TABLE", km_published_tables, 0},
    {"REPRESENTATION", km_representation_kinds, sizeof *km_representation_kinds},
    {"ANALYSIS", km_analysis_names, sizeof *km_analysis_names},
    {"FAMILY", km_family_names, sizeof *km_family_names},
    {"RUN", km_way_names, sizeof *km_way_names},
};

static const char *name_at(const registry *from, size_t index) {
    const void *entry = from->entry_bytes ? (const char *)from->entries + index * from->entry_bytes
                                          : ((const void *const *)from->entries)[index];
    return entry ? *(const char *const *)entry : NULL;
}

static bool shows(const char *shown, const registry *from) {
    return shown && g_str_has_prefix(shown, from->shown) &&
           !g_ascii_isalpha(shown[strlen(from->shown)]);
}

GStrv km_choices_of(const char *shown) {
    bool has_choices = shown && strchr(shown, '|') &&
                       !shown[strspn(shown, "abcdefghijklmnopqrstuvwxyz0123456789-|")];
    return has_choices ? g_strsplit(shown, "|", -1) : NULL;
}

GStrv km_values_of(const char *shown) {
    for (size_t r = 0; r < G_N_ELEMENTS(registries); r++)
        if (shows(shown, &registries[r])) {
            g_autoptr(GStrvBuilder) names = g_strv_builder_new();
            for (size_t i = 0; name_at(&registries[r], i); i++)
                g_strv_builder_add(names, name_at(&registries[r], i));
            return g_strv_builder_end(names);
        }
    return km_choices_of(shown);
}

static char *first_operand(const km_command *command) {
    const char *start = command->operands + strspn(command->operands, "[");
    return g_strndup(start, strcspn(start, " ]"));
}

GStrv km_values_of_operand(const km_command *command) {
    g_autofree char *shown = first_operand(command);
    return km_values_of(shown);
}

static bool draws_on(const km_command *command, const registry *from) {
    for (const GOptionEntry *option = command->options; option && option->long_name; option++)
        if (shows(option->arg_description, from))
            return true;
    g_autofree char *shown = first_operand(command);
    return shows(shown, from);
}

static void append_names(GString *text, const registry *from) {
    size_t line_start = text->len;
    g_string_append_printf(text, "%s is one of:", from->shown);
    for (size_t i = 0; name_at(from, i); i++) {
        bool fits = text->len - line_start + strlen(name_at(from, i)) + strlen(" ,") <= LINE_WIDTH;
        line_start = fits ? line_start : text->len + 1;
        g_string_append_printf(text, "%c%s%c", fits ? ' ' : '\n', name_at(from, i),
                               name_at(from, i + 1) ? ',' : '.');
    }
}

char *km_details_with_values(const km_command *command) {
    g_autofree char *details = g_strdup(command->details ? command->details : "");
    GString *text = g_string_new(g_strchomp(details));
    for (size_t r = 0; r < G_N_ELEMENTS(registries); r++)
        if (draws_on(command, &registries[r]))
            append_names(g_string_append(text, text->len ? "\n\n" : ""), &registries[r]);
    return g_string_free(text, false);
}
