/* Makes a launch that a real program made the first rule to try. */
#ifndef KM_LABELER_PLAN_ADOPT_H
#define KM_LABELER_PLAN_ADOPT_H

#include "labeler/plan/rule.h"

void km_space_adopt(km_space *space, const km_launch *captured);

#endif
