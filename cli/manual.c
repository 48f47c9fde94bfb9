#include "cli/describe.h"
#include "cli/values.h"

#include <stdio.h>

/* No character of it is read as a request, or printed as one that a shell would not take. */
static void print_text(const char *text) {
    for (const char *at = text; *at; at++) {
        if (*at == '.' && (at == text || at[-1] == '\n'))
            printf("\\&");
        const char *escape = *at == '\\'   ? "\\e"
                             : *at == '-'  ? "\\-"
                             : *at == '\'' ? "\\(aq"
                             : *at == '`'  ? "\\(ga"
                                           : NULL;
        printf("%s", escape ? escape : (char[]){*at, '\0'});
    }
}

static void print_in_font(char font, const char *before, const char *text) {
    printf("\\f%c%s", font, before);
    print_text(text);
    printf("\\fR");
}

static void print_option(const GOptionEntry *option) {
    puts(".TP");
    if (option->short_name)
        printf("\\fB\\-%c\\fR, ", option->short_name);
    print_in_font('B', "\\-\\-", option->long_name);
    if (option->arg_description)
        print_in_font('I', " ", option->arg_description);
    putchar('\n');
    print_text(option->description);
    putchar('\n');
}

static void print_command(const km_command *command) {
    printf(".SS %s\n", command->name);
    print_in_font('B', "kernelmill ", command->name);
    printf(" [\\fIOPTION\\fR...]");
    print_in_font('I', " ", command->operands);
    puts("\n.PP");
    print_text(command->summary);
    puts(".");
    g_autofree char *details = km_details_with_values(command);
    g_auto(GStrv) paragraphs = g_strsplit(details, "\n\n", -1);
    for (char **paragraph = paragraphs; *paragraph; paragraph++) {
        puts(".PP");
        print_text(*paragraph);
        putchar('\n');
    }
    for (const GOptionEntry *option = command->options; option && option->long_name; option++)
        if (!(option->flags & G_OPTION_FLAG_HIDDEN))
            print_option(option);
}

void km_print_manual(const km_command *const *commands) {
    for (; *commands; commands++)
        print_command(*commands);
}
