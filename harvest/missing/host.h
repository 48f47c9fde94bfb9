/* The macros that one host or build file hands to OpenCL's compiler. */
#ifndef KM_HARVEST_MISSING_HOST_H
#define KM_HARVEST_MISSING_HOST_H

#include "harvest/missing/clues.h"

/* A table from names to km_clue, which owns both. */
GHashTable *km_host_options_new(void);

void km_host_options_read(GHashTable *options, const km_scope *scope, const km_file *file);

/* What a macro of host code stands for, if that is a constant or a type of OpenCL C; else NULL. */
char *km_host_constant(const km_scope *scope, const km_text *text, const char *name);

#endif
