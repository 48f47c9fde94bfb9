/* Writes a dataset's report, evaluating first where no stored result is of the present data. */
#ifndef KM_API_REPORT_H
#define KM_API_REPORT_H

#include "base/progress.h"

#include <stdio.h>

/* With no `page_path`, the page goes to `stream`. */
bool km_report_write(const char *dataset_path, const char *page_path, FILE *stream,
                     const km_progress *progress, GError **error);

#endif
