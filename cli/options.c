#include "cli/options.h"

#include "cli/command.h"
#include "cli/values.h"

#include <string.h>

const GOptionEntry *km_option_find(const km_command *command, const char *word) {
    if (word[0] != '-' || !word[1])
        return NULL;
    g_autofree char *name = g_strndup(word + 2, strcspn(word + 2, "="));
    for (const GOptionEntry *option = command->options; option && option->long_name; option++)
        if (word[1] == '-' ? strcmp(name, option->long_name) == 0 : word[1] == option->short_name)
            return option;
    return NULL;
}

static bool takes_value(const GOptionEntry *option) {
    return option && option->arg != G_OPTION_ARG_NONE && !(option->flags & G_OPTION_FLAG_NO_ARG);
}

bool km_option_awaits_value(const km_command *command, const char *word) {
    return takes_value(km_option_find(command, word)) &&
           (word[1] == '-' ? !strchr(word, '=') : !word[2]);
}

/* People write -DN=4, as they do for compilers, and GLib reads only -D N=4. */
static GStrv split_attached_values(const km_command *command, char **arguments) {
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    for (bool is_value = false; *arguments && strcmp(*arguments, "--") != 0; arguments++) {
        const char *word = *arguments;
        bool attached =
            !is_value && takes_value(km_option_find(command, word)) && word[1] != '-' && word[2];
        is_value = !is_value && km_option_awaits_value(command, word);
        if (attached)
            g_strv_builder_add(words, (char[]){'-', word[1], '\0'});
        g_strv_builder_add(words, word + (attached ? 2 : 0));
    }
    g_strv_builder_addv(words, (const char **)arguments);
    return g_strv_builder_end(words);
}

bool km_option_count(const char *name, const char *text, int64_t most, int64_t *value,
                     GError **error) {
    return !text || g_ascii_string_to_signed(text, 10, 0, most, value, NULL) ||
           km_fail_usage(error,
                         "--%s takes a whole number from 0 to %" G_GINT64_FORMAT ", not '%s'", name,
                         most, text);
}

static bool is_number(const GOptionEntry *option) {
    return option->arg == G_OPTION_ARG_INT || option->arg == G_OPTION_ARG_INT64 ||
           option->arg == G_OPTION_ARG_DOUBLE;
}

static bool read_real(const GOptionEntry *option, const char *text, GError **error) {
    bool seconds = g_strcmp0(option->arg_description, "SECONDS") == 0;
    char *end;
    double value = g_ascii_strtod(text, &end);
    *(double *)option->arg_data = value;
    return (end != text && !*end && (seconds ? value > 0 : value >= 0)) ||
           km_fail_usage(error, "--%s takes a %s, not '%s'", option->long_name,
                         seconds ? "positive number of seconds" : "number from 0", text);
}

static bool read_number(const GOptionEntry *option, const char *text, GError **error) {
    if (option->arg == G_OPTION_ARG_DOUBLE)
        return read_real(option, text, error);
    if (option->arg == G_OPTION_ARG_INT64)
        return km_option_count(option->long_name, text, G_MAXINT64, option->arg_data, error);
    int64_t value;
    if (!km_option_count(option->long_name, text, G_MAXINT, &value, error))
        return false;
    *(int *)option->arg_data = (int)value;
    return true;
}

/* Leaves the word spelled as in the table. */
static bool read_choice(const GOptionEntry *option, char *text, GError **error) {
    g_auto(GStrv) words = km_choices_of(option->arg_description);
    for (char *letter = text; words && *letter; letter++)
        *letter = g_ascii_tolower(*letter);
    if (!words || g_strv_contains((const char *const *)words, text))
        return true;
    g_autofree char *all = g_strjoinv(", ", words);
    return km_fail_usage(error, "--%s takes one of %s; not '%s'", option->long_name, all, text);
}

unsigned km_option_choice(const GOptionEntry *options, char *const *variable) {
    while (options->arg_data != (const void *)variable)
        options++;
    g_auto(GStrv) words = km_choices_of(options->arg_description);
    unsigned choice = 0;
    while (*variable && strcmp(words[choice], *variable) != 0)
        choice++;
    return choice;
}

static bool is_required(const km_command *command, const GOptionEntry *option) {
    g_auto(GStrv) words = g_strsplit(command->operands, " ", -1);
    return option->short_name &&
           g_strv_contains((const char *const *)words, (char[]){'-', option->short_name, '\0'});
}

static bool read_value(const km_command *command, const GOptionEntry *option, char *number,
                       GError **error) {
    bool is_text = option->arg == G_OPTION_ARG_STRING || option->arg == G_OPTION_ARG_FILENAME;
    char *text = is_text ? *(char **)option->arg_data : number;
    if (text)
        return is_text ? read_choice(option, text, error) : read_number(option, text, error);
    return !is_required(command, option) ||
           km_fail_usage(error, "%s needs -%c %s: %c%s", command->name, option->short_name,
                         option->arg_description, g_ascii_tolower(*option->description),
                         option->description + 1);
}

/* GLib would read 010 as eight, so it is given each number as text, to put in `numbers`. */
static void add_options(GOptionContext *context, const GOptionEntry *options, GPtrArray *numbers) {
    for (guint i = 0; i < numbers->len; i++) {
        GOptionEntry entries[] = {options[i], G_OPTION_ENTRY_NULL};
        if (is_number(entries)) {
            entries->arg = G_OPTION_ARG_STRING;
            entries->arg_data = (void *)&numbers->pdata[i];
        }
        g_option_context_add_main_entries(context, entries, NULL);
    }
}

/* GLib leaves "--" in place when an operand after it looks like an option. */
static GStrv without_separator(char **words) {
    g_autoptr(GStrvBuilder) operands = g_strv_builder_new();
    for (bool separated = false; *words; words++) {
        if (!separated && strcmp(*words, "--") == 0)
            separated = true;
        else
            g_strv_builder_add(operands, *words);
    }
    return g_strv_builder_end(operands);
}

GStrv km_options_read(const km_command *command, char **arguments, GError **error) {
    g_autofree char *name = g_strconcat("kernelmill ", command->name, NULL);
    g_set_prgname(name);
    g_autofree char *details = km_details_with_values(command);
    g_autoptr(GOptionContext) context = g_option_context_new(command->operands);
    g_option_context_set_summary(context, command->summary);
    g_option_context_set_description(context, *details ? details : NULL);
    g_autoptr(GPtrArray) numbers = g_ptr_array_new_with_free_func(g_free);
    while (command->options && command->options[numbers->len].long_name)
        g_ptr_array_add(numbers, NULL);
    add_options(context, command->options, numbers);

    g_auto(GStrv) words = split_attached_values(command, arguments);
    if (!g_option_context_parse_strv(context, &words, error))
        return NULL;
    g_auto(GStrv) operands = without_separator(words + 1);
    guint count = g_strv_length(operands);
    bool ok = (count >= command->least_operands && count <= command->most_operands) ||
              km_fail_usage(error, "usage: %s [OPTION...] %s", name, command->operands);
    for (guint i = 0; ok && i < numbers->len; i++)
        ok = read_value(command, &command->options[i], numbers->pdata[i], error);
    return ok ? g_steal_pointer(&operands) : NULL;
}
