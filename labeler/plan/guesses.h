/* The settings worth trying for a kernel's knobs, ordered by what its code says about them. */
#ifndef KM_LABELER_PLAN_GUESSES_H
#define KM_LABELER_PLAN_GUESSES_H

#include "labeler/plan/rule.h"

km_space km_space_guess(const km_subject *subject, const km_signature *signature);
void km_space_clear(km_space *space);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(km_space, km_space_clear)

#endif
