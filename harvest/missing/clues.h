/* What the files near a kernel's source say about the names that it lacks. */
#ifndef KM_HARVEST_MISSING_CLUES_H
#define KM_HARVEST_MISSING_CLUES_H

#include "harvest/unit/library.h"

/* A macro that host code or a build file passes with -D, or writes before the source. */
typedef struct {
    char *value;       /* NULL if it could not be worked out */
    bool is_parameter; /* the value is filled in by the host's code */
    bool varies;       /* `value` is only one of those that the host may pass */
    bool is_real;
} km_clue;

typedef struct km_clues km_clues;

km_clues *km_clues_new(void);
void km_clues_free(km_clues *clues);

/* Forgets all folders if there are many. No clue may be in use. */
void km_clues_trim(km_clues *clues);

const km_clue *km_clues_option(km_clues *clues, const km_scope *scope, const char *name);

/* Supplies the nearest definition of a name outside `own`: a host's constant or type as a macro, or
 * else the header or kernel file that has it. False if there is none. */
bool km_clues_supply_definition(km_clues *clues, const km_scope *scope, const km_text *own,
                                const char *name, GPtrArray *supplies);

#endif
