/* The dataflow analyses of one file. */
#ifndef KM_API_DATAFLOW_H
#define KM_API_DATAFLOW_H

#include "analysis/dataflow.h"
#include "api/analyze.h"

/* By km_dataflow_analysis; NULL follows the last. */
extern const char *const km_analysis_names[KM_ANALYSIS_COUNT + 1];

/* `request->names` are those of analyses, or "all". The result is a listing, or JSON. */
GBytes *km_analyze_dataflow(const km_analyze_request *request, km_ir_form form, bool as_json,
                            GError **error);

#endif
