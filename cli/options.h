/* Reads a command's arguments as its table declares them. The table says more than GLib needs:
 *
 * - A text option shown as "fast|slow" takes one of those words, in any letter case.
 * - A number is decimal and never negative, and one shown as SECONDS is not zero.
 * - An option that the operands name outside brackets, as in "-o FILE", is required.
 * - A value shown as a name in cli/values.c, such as MODEL, is listed and completed. */
#ifndef KM_CLI_OPTIONS_H
#define KM_CLI_OPTIONS_H

#include "base/error.h"

typedef struct km_command km_command;

/* Sets the options' variables and returns the operands. `arguments` starts with the command. */
GStrv km_options_read(const km_command *command, char **arguments, GError **error);

/* Which of an option's words was given, from 0; the first if none was. */
unsigned km_option_choice(const GOptionEntry *options, char *const *variable);

/* For a number that is declared as text, to tell whether it was given. If it was not, the value is
 * left alone. */
bool km_option_count(const char *name, const char *text, int64_t most, int64_t *value,
                     GError **error);

/* The option that a word such as "--seed", "--seed=1", "-D" or "-DN" names; NULL if none. */
const GOptionEntry *km_option_find(const km_command *command, const char *word);

/* Whether the word is an option whose value is the next word. */
bool km_option_awaits_value(const km_command *command, const char *word);

#endif
