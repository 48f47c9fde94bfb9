/* What the searches of `optimize` print alike. */
#ifndef KM_CLI_OPTIMIZE_H
#define KM_CLI_OPTIMIZE_H

#include "base/json.h"

/* Prints a line on standard error. */
void km_say(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Prints km_tuning_confirm's summary on standard error. */
void km_print_confirmation(const json_t *summary);

#endif
