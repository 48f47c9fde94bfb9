/* What the searches of `optimize` print alike. */
#ifndef KM_CLI_OPTIMIZE_H
#define KM_CLI_OPTIMIZE_H

#include "base/json.h"

/* Prints km_tuning_confirm's summary on standard error. */
void km_print_confirmation(const json_t *summary);

#endif
