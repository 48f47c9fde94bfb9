/* What commands share. Only cli/ prints or exits. */
#ifndef KM_CLI_COMMAND_H
#define KM_CLI_COMMAND_H

#include "base/json.h"
#include "base/progress.h"
#include "cli/options.h"

struct km_command {
    const char *name, *operands, *summary;
    const char *details;         /* follows the options in --help; may be NULL */
    const GOptionEntry *options; /* as cli/options.h describes; may be NULL */
    unsigned least_operands, most_operands;
    /* `operands` ends with NULL. An error of KM_ERROR_USAGE gives exit status 2, any other 1. */
    bool (*run)(char **operands, GError **error);
};

/* A bar with the time left, on a terminal only; notes always. Both go to standard error. */
extern const km_progress km_terminal;

/* The ending of a regular noun that follows a count. */
static inline const char *km_plural(size_t count) {
    return count == 1 ? "" : "s";
}

/* Prints how many of a dataset's kernels have a valid launch. */
bool km_print_coverage(const char *path, bool as_json, GError **error);

/* Prints a value on standard output and releases it. */
void km_print_json(json_t *value);

/* A copy of a dataset's text that is safe to print: control characters other than newline and tab
 * are replaced, so that it cannot drive the terminal. */
char *km_printable(const char *text);

/* Like printf, for text that includes a dataset's. */
void km_print_safely(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* The same for a line on standard error, where the result itself takes standard output. */
void km_say(const char *format, ...) G_GNUC_PRINTF(1, 2);

#endif
