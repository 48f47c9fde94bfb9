/* Representations on request: those of one file, or those of every build in a dataset. */
#ifndef KM_API_ANALYZE_H
#define KM_API_ANALYZE_H

#include "analysis/frontend.h"
#include "base/json.h"
#include "base/progress.h"

typedef struct {
    const char *path;
    const char *names;      /* of representations, with commas between */
    const char *vocabulary; /* a file that turns IR2Vec's coefficients into vectors; may be NULL */
    /* For a file. Each may be NULL. */
    const char *kernel;
    char **macros, **includes;
    /* For a dataset. */
    const char *pretrained; /* the file that receives learned vectors; may be NULL */
    uint32_t seed;
    const km_progress *progress;
} km_analyze_request;

/* Whether the path ends as OpenCL C, C, C++ or LLVM's IR does. */
bool km_is_code_file(const char *path);

/* Reads the request's file and hands it to `use`, whose error gains the file's name. */
typedef bool km_code_user(const km_code *code, void *data, GError **error);
bool km_use_code_file(const km_analyze_request *request, km_code_user *use, void *data,
                      GError **error);

/* An object with a member for each name: its "values" by label, its "vector" if there is a
 * vocabulary, and whatever describes its data. */
json_t *km_analyze_file(const km_analyze_request *request, GError **error);

/* Stores what the dataset lacks. The result has an object for each stored name: "representation",
 * how many builds are "made" and "failed", and the "reason" of the first failure. */
json_t *km_analyze_dataset(const km_analyze_request *request, GError **error);

#endif
