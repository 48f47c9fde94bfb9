/* A definition for a macro of which only its uses are known. */
#ifndef KM_HARVEST_MISSING_GUESS_H
#define KM_HARVEST_MISSING_GUESS_H

#include "harvest/missing/clues.h"

enum { KM_GUESS_ATTEMPTS = 3 };

/* Supplies one, unless nothing suggests that the name is a macro at all: a misspelt variable must
 * stay an error. `clue` may be NULL. Each attempt gives types another meaning. */
bool km_guess(const km_unit *unit, const char *name, const km_clue *clue, unsigned attempt,
              GPtrArray *supplies);

#endif
