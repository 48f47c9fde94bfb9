/* All that a dataset has on one kernel. */
#ifndef KM_FORMATS_VIEWS_DETAIL_H
#define KM_FORMATS_VIEWS_DETAIL_H

#include "base/json.h"
#include "formats/dataset.h"

/* The kernel's row with lists of its `origins`, `builds`, `plans` and `cases`, all keyed by their
 * columns' names; missing values are null. A case has its `measurements` and `verdicts`. `wanted`
 * is as km_catalog_find_kernel takes it. */
json_t *km_kernel_detail(km_dataset *dataset, const char *wanted, bool samples, GError **error);

#endif
