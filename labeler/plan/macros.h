/* The -D macros of a build's options. */
#ifndef KM_LABELER_PLAN_MACROS_H
#define KM_LABELER_PLAN_MACROS_H

#include "base/error.h"

/* The macro's value in the options; "" if it has none. */
char *km_macro_get(const char *options, const char *name);

/* The options with another value for the macro. */
char *km_macro_set(const char *options, const char *name, const char *value);

#endif
