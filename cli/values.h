/* The words that an option or an operand takes, known by how its value is shown in --help. */
#ifndef KM_CLI_VALUES_H
#define KM_CLI_VALUES_H

#include "cli/command.h"

/* The words of "fast|slow"; NULL for any other form. */
GStrv km_choices_of(const char *shown);

/* Those, or the names in a registry for "MODEL", "MODEL[,..]" and so on; NULL if any text goes. */
GStrv km_values_of(const char *shown);

/* Likewise for a command's first operand. */
GStrv km_values_of_operand(const km_command *command);

/* A command's details, and a paragraph on each registry that it draws on. */
char *km_details_with_values(const km_command *command);

#endif
