#include "api/board/board.h"
#include "base/named.h"
#include "cli/describe.h"
#include "cli/values.h"

#include <stdio.h>
#include <string.h>

/* The word that is being typed; its first `kept` bytes, such as "--model=", are settled. */
typedef struct {
    const char *text;
    size_t kept;
} partial;

static void offer(partial word, const char *candidate, const char *description) {
    if (g_str_has_prefix(candidate, word.text + word.kept))
        printf("%.*s%s%s%s\n", (int)word.kept, word.text, candidate, description ? "\t" : "",
               description ? description : "");
}

static void offer_values(partial word, char **values) {
    const char *comma = strrchr(word.text + word.kept, ',');
    word.kept = comma ? (size_t)(comma + 1 - word.text) : word.kept;
    puts("words");
    for (; values && *values; values++)
        offer(word, *values, NULL);
}

static GStrv benchmark_titles(void) {
    g_autoptr(km_board) board = km_board_open(NULL, NULL);
    g_autoptr(GStrvBuilder) titles = g_strv_builder_new();
    for (guint i = 0; board && i < board->benchmarks->len; i++)
        g_strv_builder_add(titles, ((const km_benchmark *)board->benchmarks->pdata[i])->title);
    return g_strv_builder_end(titles);
}

static void complete_value(const GOptionEntry *option, partial word) {
    const char *shown = option->arg_description;
    if (option->arg == G_OPTION_ARG_FILENAME || option->arg == G_OPTION_ARG_FILENAME_ARRAY) {
        puts(!g_strcmp0(shown, "DIR") || !g_strcmp0(shown, "FOLDER") ? "folders" : "files");
        return;
    }
    g_auto(GStrv) values = g_strcmp0(shown, "BENCHMARK") ? km_values_of(shown) : benchmark_titles();
    offer_values(word, values);
}

static void complete_option(const km_command *command, partial word) {
    const GOptionEntry *named = km_option_find(command, word.text);
    const char *equals = strchr(word.text, '=');
    if (named && equals) {
        complete_value(named, (partial){word.text, (size_t)(equals + 1 - word.text)});
        return;
    }
    puts("words");
    for (const GOptionEntry *option = command->options; option && option->long_name; option++) {
        g_autofree char *name = g_strconcat("--", option->long_name, NULL);
        if (!(option->flags & G_OPTION_FLAG_HIDDEN))
            offer(word, name, option->description);
    }
    offer(word, "--help", "List the options");
}

static void complete_arguments(const km_command *command, char **words) {
    const GOptionEntry *waiting = NULL;
    bool has_operand = false;
    for (; words[1]; words++) {
        if (!waiting && strcmp(*words, "--") == 0) {
            puts("files");
            return;
        }
        has_operand |= !waiting && **words != '-';
        waiting = !waiting && km_option_awaits_value(command, *words)
                      ? km_option_find(command, *words)
                      : NULL;
    }
    partial word = {*words, 0};
    g_auto(GStrv) values = has_operand ? NULL : km_values_of_operand(command);
    if (waiting)
        complete_value(waiting, word);
    else if (**words == '-' || !command->most_operands)
        complete_option(command, word);
    else if (values)
        offer_values(word, values);
    else
        puts("files");
}

void km_print_completions(const km_command *const *commands, char **words) {
    size_t count = g_strv_length(words);
    const km_command *command = count > 1 ? km_named_find(commands, "command", *words, NULL) : NULL;
    if (command) {
        complete_arguments(command, words + 1);
        return;
    }
    puts("words");
    if (count != 1 && (count != 2 || strcmp(*words, "help") != 0))
        return;
    partial word = {words[count - 1], 0};
    for (; *commands; commands++)
        offer(word, (*commands)->name, (*commands)->summary);
    if (*word.text == '-') {
        offer(word, "--help", "List the commands");
        offer(word, "--version", "Print the version, and that of LLVM");
    }
}
