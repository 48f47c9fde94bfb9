/* Notes as text for people: the IR, with what is known in comments. */
#ifndef KM_ANALYSIS_DATAFLOW_PRINT_H
#define KM_ANALYSIS_DATAFLOW_PRINT_H

#include "base/json.h"

/* A comment line for each member of the object that is a fact. */
void km_print_facts(GString *out, const char *indent, json_t *object);

void km_print_function(GString *out, json_t *function);

#endif
