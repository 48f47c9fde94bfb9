/* What the preprocessor has to know of C that OpenCL C lacks: OpenMP's directives, and the headers
 * that every system has. */
#ifndef KM_HARVEST_UNIT_DIRECTIVES_H
#define KM_HARVEST_UNIT_DIRECTIVES_H

#include "formats/c/tokens.h"

/* A quick look for what may be a directive. */
bool km_mentions_openmp(const char *text);

/* Whether the directive at `hash` shares out or vectorizes the loop after it. */
bool km_is_loop_directive(const km_token *hash);

/* The same for the string of a _Pragma. */
bool km_is_loop_pragma(const km_token *string);

bool km_is_system_header(const char *name);

#endif
