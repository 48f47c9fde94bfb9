/* Plans one kernel, inside a child process. */
#ifndef KM_LABELER_PLAN_KERNEL_H
#define KM_LABELER_PLAN_KERNEL_H

#include "labeler/plan/subject.h"
#include "labeler/worker.h"

/* Adds a row of `plans` for each size (NULL: the default ladder), and the cases and builds that
 * they name. `captured` may be NULL. Fails only if the worker cannot run. */
bool km_plan_kernel(km_subject *subject, const km_launch *captured, const GArray *sizes,
                    km_worker *worker, km_batch *rows, GError **error);

/* Adds a row of `plans` for each size, saying that the kernel has no case. */
void km_plan_refuse(km_id kernel, const GArray *sizes, km_outcome outcome, const char *reason,
                    km_batch *rows);

#endif
