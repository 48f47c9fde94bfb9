/* What Clang can tell of self-contained OpenCL C. Load the table "km_frontend". */
#ifndef KM_ANALYSIS_FRONTEND_H
#define KM_ANALYSIS_FRONTEND_H

#include "base/error.h"

typedef struct {
    const char *source, *options;
    const char *entry; /* the kernel's name; the checks do not need it */
} km_code;

typedef struct {
    /* Whether the code is accepted. If not, the error holds the first diagnostic, and `unknown`
     * receives a copy of each name that was used with no declaration. */
    bool (*check)(const km_code *code, GPtrArray *unknown, GError **error);
} km_frontend_table;

/* A feature vector. Those of analysis/features/ are exported as "km_features_NAME". */
typedef struct {
    char *(*labels)(void);
    /* An array of double. */
    GArray *(*extract)(const km_code *code, GError **error);
} km_features_table;

#endif
