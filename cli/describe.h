/* What the commands' tables tell to others than --help. Each list of commands ends with NULL. */
#ifndef KM_CLI_DESCRIBE_H
#define KM_CLI_DESCRIBE_H

#include "cli/command.h"

/* The man page's section on the commands, in roff. */
void km_print_manual(const km_command *const *commands);

/* For the scripts in packaging/completion/. `words` follow the program's name, and the last is
 * being typed. It prints "files", "folders" or "words", and then each word that could replace the
 * last, on a line with a tab and its description if it has one. */
void km_print_completions(const km_command *const *commands, char **words);

#endif
