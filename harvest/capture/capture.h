/* Runs an unmodified OpenCL program under the capture layer, and stores its launches as cases. */
#ifndef KM_HARVEST_CAPTURE_CAPTURE_H
#define KM_HARVEST_CAPTURE_CAPTURE_H

#include "base/progress.h"
#include "harvest/layer/spool.h"

typedef struct {
    char **command; /* the program and its arguments, ending with NULL */
    km_capture_limits limits;
    const char *suite, *program; /* for the kernels' origins */
    const km_progress *progress; /* hears why each launch that is not a case was refused */
} km_capture_options;

typedef struct {
    int wait_status; /* the program's */
    bool reached;    /* whether any of its processes loaded the layer */
    size_t cases, kernels;
    size_t refused;                     /* launches that cannot be replayed */
    uint64_t past_shapes, past_repeats; /* launches left out for these limits */
    uint64_t unwritten;                 /* launches that did not fit in the temporary folder */
} km_capture_summary;

/* What was recorded is stored however the program ends; with no launch, no dataset is made. The
 * caller must not have started threads. */
bool km_capture(const char *path, const km_capture_options *options, km_capture_summary *summary,
                GError **error);

#endif
