/* The search for the macros and files that make a source whole. */
#ifndef KM_HARVEST_MISSING_SEARCH_H
#define KM_HARVEST_MISSING_SEARCH_H

#include "harvest/missing/clues.h"

typedef struct {
    const km_scope *scope;
    const km_text *text;
    km_clues *clues;     /* NULL: nothing is sought */
    GPtrArray *supplies; /* grows and shrinks at its end */
    km_unit *unit;       /* the text with those supplies */
} km_search;

/* Makes the first unit, with what the host passes to its conditions and what ends its #errors. */
void km_search_begin(km_search *search);

/* Goes back to the first `count` supplies. */
void km_search_undo(km_search *search, guint count);

/* Each of these says whether it supplied something; the unit is then a new one. */
bool km_search_find(km_search *search, const GPtrArray *unknown);
bool km_search_guess(km_search *search, const GPtrArray *unknown, unsigned attempt);
bool km_search_reveal(km_search *search, const char *kernel);

/* The kernel of that name, on that line unless `line` is 0; or NULL. */
const km_entry *km_search_entry(const km_search *search, const char *name, unsigned line);

#endif
