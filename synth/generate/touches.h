/* Single statements that a search adds to a kernel's result, in any numbers. Each adds nearly fixed
 * amounts to the counts in the IR, so the numbers that bring it to a target can be solved for. */
#ifndef KM_SYNTH_GENERATE_TOUCHES_H
#define KM_SYNTH_GENERATE_TOUCHES_H

#include "synth/generate/draft.h"

enum { KM_TOUCH_COUNT = 81, KM_TOUCH_ENDINGS = 3 };

typedef struct {
    uint16_t counts[KM_TOUCH_COUNT];
    uint16_t ending; /* how the integers reach the output of a kernel of reals */
} km_touches;

/* The most of each that this kernel can take. */
km_touches km_touches_allowed(const km_draft *draft);

/* Writes them, up to those limits, and returns the result with their values joined in. */
km_value km_write_touches(km_draft *draft, const km_touches *touches, km_value result);

#endif
