/* Plans one kernel, inside a child process. */
#ifndef KM_LABELER_PLAN_KERNEL_H
#define KM_LABELER_PLAN_KERNEL_H

#include "labeler/plan/subject.h"
#include "labeler/worker.h"

/* A row of `plans` for each size (NULL: the default ladder), and the cases and builds that they
 * name. `captured` may be NULL. Fails only if the worker cannot run. */
km_batch *km_plan_kernel(km_subject *subject, const km_launch *captured, const GArray *sizes,
                         km_worker *worker, GError **error);

/* A row of `plans` for each size, saying that the kernel has no case. */
km_batch *km_plan_refusal(km_id kernel, const GArray *sizes, km_outcome outcome,
                          const char *reason);

#endif
