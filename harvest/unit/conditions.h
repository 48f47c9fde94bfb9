/* Decides an #if as a plain OpenCL 1.2 driver would, and notes in the unit what it depended on. */
#ifndef KM_HARVEST_UNIT_CONDITIONS_H
#define KM_HARVEST_UNIT_CONDITIONS_H

#include "harvest/unit/unit.h"

typedef struct {
    bool holds;
    bool from_outside;        /* a macro that the source does not define had a say */
    const km_supply *chooser; /* an open macro whose value had a say */
} km_verdict;

/* `directive` is the word if, elif, ifdef or ifndef; `end` starts the next line. */
km_verdict km_condition(km_unit *unit, const km_token *directive, const km_token *end);

#endif
