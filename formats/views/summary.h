/* What a dataset holds, in counts. docs/format.md lists the keys, under `info --json`. */
#ifndef KM_FORMATS_VIEWS_SUMMARY_H
#define KM_FORMATS_VIEWS_SUMMARY_H

#include "base/json.h"
#include "formats/views/ranking.h"

/* An object with:
 *   kernels, built, planned, three_sizes, labelled; cases, measurements (ok), attempts (all)
 *   suites: [{name, kernels, built, planned, three_sizes, labelled}]
 *   stages: {harvest, plan, label: [{outcome, count, reasons: [{reason, count}]}]}, commonest first
 *   devices: [{id, name, type, vendor, driver, platform, machine}]
 *   platforms: [{id, name, processor, cores, governor}]
 * With a ranking, which may be NULL, each platform also has `compared` (cases with two standings or
 * more), `decided` and `decided_share`, and each device `wins` and `win_share` of the decided.
 * `each_kernel` adds kernel_list: [{id, suite, program, name, reached, outcome, reason}]. */
json_t *km_summarize(km_dataset *dataset, const km_ranking *ranking, bool each_kernel,
                     GError **error);

#endif
