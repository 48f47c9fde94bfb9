/* What a pass sequence is to make small. */
#ifndef KM_LABELER_PASSES_OBJECTIVE_H
#define KM_LABELER_PASSES_OBJECTIVE_H

#include "labeler/passes/environment.h"

typedef enum {
    KM_PASS_TIME, /* seconds of a confined run whose output is right */
    KM_PASS_SIZE, /* IR instructions */
    KM_PASS_TEXT, /* bytes of machine code */
    KM_PASS_OBJECTIVE_COUNT
} km_pass_objective;

typedef struct {
    const char *name, *unit;
    const char *baseline; /* the step to compare with */
    const char *level;    /* for Clang's two ends, where it is not the program's own; or NULL */
} km_pass_goal;

extern const km_pass_goal km_pass_goals[KM_PASS_OBJECTIVE_COUNT];

bool km_pass_objective_parse(const char *name, km_pass_objective *objective, GError **error);

#endif
