/* Everything else in analysis/ is a shared object that is loaded on first use, so that commands
 * that need no LLVM start quickly and run where there is none. It exports tables of functions. */
#ifndef KM_ANALYSIS_LOAD_H
#define KM_ANALYSIS_LOAD_H

#include "base/error.h"

#define KM_ANALYSIS_TABLE __attribute__((visibility("default")))

/* The exported table of that name. */
const void *km_analysis_load(const char *table, GError **error);

#endif
