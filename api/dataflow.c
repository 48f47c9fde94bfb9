#include "api/dataflow.h"

#include "analysis/load.h"
#include "base/pool.h"

#include <string.h>

enum { DEADLINE_S = 120 };
static const uint64_t memory_bytes = 4ULL << 30;

const char *const km_analysis_names[KM_ANALYSIS_COUNT + 1] = {
    [KM_ANALYSIS_REACHABILITY] = "reachability", [KM_ANALYSIS_DOMINANCE] = "dominance",
    [KM_ANALYSIS_LIVENESS] = "liveness",         [KM_ANALYSIS_DEFINITIONS] = "definitions",
    [KM_ANALYSIS_DEPENDENCE] = "dependence",     [KM_ANALYSIS_AVAILABLE] = "available",
    [KM_ANALYSIS_CONSTANTS] = "constants",       [KM_ANALYSIS_COPIES] = "copies",
    [KM_ANALYSIS_DEAD_CODE] = "dead-code",       [KM_ANALYSIS_POINTS_TO] = "points-to"};

typedef struct {
    km_dataflow_request request;
    const km_code *code;
    GBytes *report;
} inquiry;

static bool choose(km_dataflow_request *request, const char *name, GError **error) {
    bool known = false;
    for (size_t i = 0; i < KM_ANALYSIS_COUNT; i++) {
        if (strcmp(name, "all") == 0 || strcmp(name, km_analysis_names[i]) == 0) {
            request->names[i] = km_analysis_names[i];
            known = true;
        }
    }
    g_autofree char *names = g_strjoinv(", ", (char **)km_analysis_names);
    return known ||
           km_fail_usage(error, "there is no analysis '%s'; there are %s, and all", name, names);
}

/* In the child. */
static GBytes *write_report(G_GNUC_UNUSED GBytes *request, void *data, GError **error) {
    const inquiry *asked = data;
    const km_dataflow_reports_table *table = km_analysis_load("km_dataflow_reports", error);
    g_autoptr(GString) out = g_string_new(NULL);
    return table && table->write(asked->code, &asked->request, out, error)
               ? g_string_free_to_bytes(g_steal_pointer(&out))
               : NULL;
}

static bool inquire(const km_code *code, void *data, GError **error) {
    inquiry *asked = data;
    asked->code = code;
    g_autoptr(km_aide) child = km_aide_new("the analysis", write_report, asked, memory_bytes);
    asked->report = km_aide_ask(child, "", 0, DEADLINE_S, error);
    return asked->report;
}

GBytes *km_analyze_dataflow(const km_analyze_request *request, km_ir_form form, bool as_json,
                            GError **error) {
    inquiry asked = {.request = {.form = form, .as_json = as_json}};
    g_auto(GStrv) names = g_strsplit(*request->names ? request->names : ",", ",", -1);
    for (char **name = names; *name; name++)
        if (!choose(&asked.request, *name, error))
            return NULL;
    km_use_code_file(request, inquire, &asked, error);
    return asked.report;
}
