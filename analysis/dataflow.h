/* The dataflow analyses of some code, written beside its IR. Load the table "km_dataflow_reports".
 * docs/dataflow.md describes them. */
#ifndef KM_ANALYSIS_DATAFLOW_H
#define KM_ANALYSIS_DATAFLOW_H

#include "analysis/frontend.h"

typedef enum {
    KM_ANALYSIS_REACHABILITY,
    KM_ANALYSIS_DOMINANCE,
    KM_ANALYSIS_LIVENESS,
    KM_ANALYSIS_DEFINITIONS,
    KM_ANALYSIS_DEPENDENCE,
    KM_ANALYSIS_AVAILABLE,
    KM_ANALYSIS_CONSTANTS,
    KM_ANALYSIS_COPIES,
    KM_ANALYSIS_DEAD_CODE,
    KM_ANALYSIS_POINTS_TO,
    KM_ANALYSIS_COUNT
} km_dataflow_analysis;

typedef enum {
    KM_FORM_PLAIN, /* as Clang or the user wrote it */
    KM_FORM_SSA,   /* after mem2reg */
    KM_FORM_USUAL  /* plain for IR and for reaching definitions, and otherwise SSA */
} km_ir_form;

typedef struct {
    const char *names[KM_ANALYSIS_COUNT]; /* of those that are wanted; NULL for the others */
    km_ir_form form;
    bool as_json;
} km_dataflow_request;

typedef struct {
    bool (*write)(const km_code *code, const km_dataflow_request *request, GString *out,
                  GError **error);
} km_dataflow_reports_table;

#endif
