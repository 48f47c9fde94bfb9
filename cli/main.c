#include "cli/describe.h"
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
    km_sequences_command, km_corl_command, km_train_command, km_predict_command, km_analyze_command,
    km_passes_command, km_optimize_command, km_transform_command;

static const km_command *const commands[] = {
    &km_devices_command,     &km_harvest_command,   &km_capture_command,
    &km_synth_command,       &km_plan_command,      &km_coarsen_command,
    &km_sequences_command,   &km_select_command,    &km_label_command,
    &km_parallelize_command, &km_merge_command,     &km_info_command,
    &km_show_command,        &km_import_command,    &km_export_command,
    &km_eval_command,        &km_reproduce_command, &km_audit_command,
    &km_benchmark_command,   &km_submit_command,    &km_leaderboard_command,
    &km_train_command,       &km_predict_command,   &km_report_command,
    &km_analyze_command,     &km_optimize_command,  &km_transform_command,
    &km_passes_command,      &km_corl_command,      NULL};

static void print_overview(FILE *stream) {
    (void)fputs("Usage: kernelmill COMMAND [OPTION...]\n\n"
                "Turns kernels into labelled datasets, and scores models on them.\n\n",
                stream);
    for (size_t i = 0; commands[i]; i++)
        (void)fprintf(stream, "  %-11s %s\n", commands[i]->name, commands[i]->summary);
    (void)fputs("\n'kernelmill COMMAND --help' lists a command's options.\n", stream);
}

static bool run_command(char **arguments, GError **error) {
    for (size_t i = 0; commands[i]; i++)
        if (strcmp(*arguments, commands[i]->name) == 0) {
            g_auto(GStrv) operands = km_options_read(commands[i], arguments, error);
            return operands && commands[i]->run(operands, error);
        }
    return km_fail_usage(error, "there is no command '%s'; see 'kernelmill --help'", *arguments);
}

static bool dispatch(char **arguments, GError **error) {
    const char *word = arguments[0];
    bool asks_help = g_strv_contains((const char *[]){"--help", "-h", "help", NULL}, word);
    if (asks_help && arguments[1])
        return run_command((char *[]){arguments[1], "--help", NULL}, error);
    if (asks_help)
        print_overview(stdout);
    else if (strcmp(word, "--version") == 0)
        puts("kernelmill " KM_VERSION "\nLLVM " KM_LLVM_VERSION " " KM_CLANG);
    else if (strcmp(word, "--manual") == 0)
        km_print_manual(commands);
    else if (strcmp(word, "--complete") == 0)
        km_print_completions(commands, arguments + 1);
    else
        return run_command(arguments, error);
    return true;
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
