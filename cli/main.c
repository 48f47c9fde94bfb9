#include "cli/command.h"
#include "formats/writer.h"

#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

extern const km_command km_devices_command, km_harvest_command, km_capture_command,
    km_synth_command, km_plan_command, km_coarsen_command, km_select_command, km_label_command,
    km_parallelize_command, km_merge_command, km_info_command, km_show_command, km_import_command,
    km_export_command, km_eval_command, km_reproduce_command, km_audit_command,
    km_benchmark_command, km_submit_command, km_leaderboard_command, km_report_command,
    km_train_command, km_predict_command, km_analyze_command, km_passes_command;

static const km_command *const commands[] = {
    &km_devices_command,     &km_harvest_command,   &km_capture_command, &km_synth_command,
    &km_plan_command,        &km_coarsen_command,   &km_select_command,  &km_label_command,
    &km_parallelize_command, &km_merge_command,     &km_info_command,    &km_show_command,
    &km_import_command,      &km_export_command,    &km_eval_command,    &km_reproduce_command,
    &km_audit_command,       &km_benchmark_command, &km_submit_command,  &km_leaderboard_command,
    &km_train_command,       &km_predict_command,   &km_report_command,  &km_analyze_command,
    &km_passes_command};

static void print_overview(FILE *stream) {
    (void)fputs("Usage: kernelmill COMMAND [OPTION...]\n\n"
                "Turns kernels into labelled datasets, and scores models on them.\n\n",
                stream);
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        (void)fprintf(stream, "  %-11s %s\n", commands[i]->name, commands[i]->summary);
    (void)fputs("\n'kernelmill COMMAND --help' lists a command's options.\n", stream);
}

static bool has_attached_value(const km_command *command, const char *word) {
    for (const GOptionEntry *option = command->options; option && option->long_name; option++)
        if (word[0] == '-' && word[1] && word[1] == option->short_name)
            return option->arg != G_OPTION_ARG_NONE && word[2];
    return false;
}

static bool awaits_value(const km_command *command, const char *word) {
    for (const GOptionEntry *option = command->options; option && option->long_name; option++)
        if (g_str_has_prefix(word, "--") && strcmp(word + 2, option->long_name) == 0)
            return option->arg != G_OPTION_ARG_NONE;
    return false;
}

/* People write -DN=4, as they do for compilers, and GLib reads only -D N=4. */
static GStrv split_attached_values(const km_command *command, char **arguments) {
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    for (bool is_value = false; *arguments && strcmp(*arguments, "--") != 0; arguments++) {
        bool attached = !is_value && has_attached_value(command, *arguments);
        is_value = !is_value && awaits_value(command, *arguments);
        if (attached)
            g_strv_builder_add(words, (char[]){'-', (*arguments)[1], '\0'});
        g_strv_builder_add(words, *arguments + (attached ? 2 : 0));
    }
    g_strv_builder_addv(words, (const char **)arguments);
    return g_strv_builder_end(words);
}

static bool run_command(const km_command *command, char **arguments, GError **error) {
    g_autofree char *name = g_strconcat("kernelmill ", command->name, NULL);
    g_set_prgname(name);
    g_autoptr(GOptionContext) context = g_option_context_new(command->operands);
    g_option_context_set_summary(context, command->summary);
    g_option_context_set_description(context, command->details);
    if (command->options)
        g_option_context_add_main_entries(context, command->options, NULL);

    g_auto(GStrv) words = split_attached_values(command, arguments);
    if (!g_option_context_parse_strv(context, &words, error))
        return false;
    /* GLib leaves "--" in place when an operand after it looks like an option. */
    g_autoptr(GPtrArray) operands = g_ptr_array_new();
    bool separated = false;
    for (char **word = words + 1; *word; word++) {
        if (!separated && strcmp(*word, "--") == 0)
            separated = true;
        else
            g_ptr_array_add(operands, *word);
    }
    if (operands->len < command->least_operands || operands->len > command->most_operands)
        return km_fail_usage(error, "usage: %s [OPTION...] %s", name, command->operands);
    g_ptr_array_add(operands, NULL);
    return command->run((char **)operands->pdata, error);
}

static bool dispatch(char **arguments, GError **error) {
    const char *word = arguments[0];
    if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0) {
        print_overview(stdout);
        return true;
    }
    if (strcmp(word, "--version") == 0) {
        puts("kernelmill " KM_VERSION);
        return true;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++)
        if (strcmp(word, commands[i]->name) == 0)
            return run_command(commands[i], arguments, error);
    return km_fail_usage(error, "there is no command '%s'; see 'kernelmill --help'", word);
}

/* Datasets get published, so the folders in absolute paths are left out. */
static void record_command(char **arguments) {
    g_autoptr(GRegex) folders =
        g_regex_new("^(-[A-Za-z]|[^/]*=)?/.*/(?=[^/])", G_REGEX_RAW | G_REGEX_DOTALL, 0, NULL);
    g_autoptr(GString) line = g_string_new(NULL);
    for (char **argument = arguments; *argument; argument++) {
        g_autofree char *word = g_regex_replace(folders, *argument, -1, 0, "\\1.../", 0, NULL);
        g_string_append_printf(line, "%s%s", line->len ? " " : "", word);
    }
    km_provenance_set_command(line->str);
}

int main(int argc, char **argv) {
    if (argc < 2) {
        print_overview(stderr);
        return 2;
    }
    /* Arguments are UTF-8, as a dataset's text is, and numbers are written one way everywhere. */
    (void)setlocale(LC_CTYPE, "C.UTF-8");
    /* Reaching a limit on file size should be an error with a message. */
    (void)signal(SIGXFSZ, SIG_IGN);
    record_command(argv + 1);

    g_autoptr(GError) error = NULL;
    if (dispatch(argv + 1, &error) && (fflush(stdout) != 0 || ferror(stdout)))
        km_fail_errno(&error, "cannot write the output");
    if (!error)
        return 0;
    km_terminal.note(error->message);
    return error->domain == G_OPTION_ERROR || g_error_matches(error, KM_ERROR, KM_ERROR_USAGE) ? 2
                                                                                               : 1;
}
