/* Traces a launch whose buffers have no size yet, sizes them, and judges whether it is valid. */
#ifndef KM_LABELER_PLAN_PROBE_H
#define KM_LABELER_PLAN_PROBE_H

#include "labeler/plan/subject.h"

/* What every OpenCL device offers. */
enum { KM_MOST_LOCAL_BYTES = 32 << 10, KM_MOST_CONSTANT_BYTES = 64 << 10 };

typedef struct {
    km_outcome outcome;
    char *reason;
    km_fault fault;
    km_sources suspects;   /* what may have caused the failure */
    km_sources inputs;     /* all that decides the output */
    km_sources conditions; /* all that decides branches */
    const km_variant *variant;
    km_launch *launch;
    bool whole;              /* every work-group ran; else the figures are estimates */
    bool real;               /* it computes with floating-point numbers */
    bool abnormal_constants; /* such as an infinity that starts a minimum */
    double payload, steps, active_share;
    double coverage; /* the share of the basic blocks that ran */
    double density;  /* the share of the bytes below its last accesses that it touches */
    unsigned unused; /* buffers that the code names and the launch left alone */
} km_probe;

/* Takes the launch. It traces as many groups as `effort` instructions allow and at least two, and
 * fails the launch if those two take more than `patience`. */
km_probe *km_probe_run(km_subject *subject, const km_variant *variant, km_launch *launch,
                       double effort, double patience);

km_probe *km_probe_failure(km_outcome outcome, const char *format, ...) G_GNUC_PRINTF(2, 3);
void km_probe_fail(km_probe *probe, km_outcome outcome, km_sources suspects, const char *format,
                   ...) G_GNUC_PRINTF(4, 5);
/* A copy without the launch. */
km_probe *km_probe_summary(const km_probe *probe);
void km_probe_free(km_probe *probe);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(km_probe, km_probe_free)

/* Grows a buffer to hold `extent` bytes, in whole elements. */
void km_allocation_cover(km_allocation *allocation, uint64_t extent);

double km_probe_tolerance(const km_probe *probe);

#endif
